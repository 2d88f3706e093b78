"""Any lab's continuous-report table, checked and reduced to the columns that scoring needs."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import listed
from gazespan.paradigms.arrays.protocol import MAX_SET_SIZE
from gazespan.paradigms.arrays.tables import SET_SIZE_NAME
from gazespan.paradigms.continuous_report.options import WheelOptions
from gazespan.tables.cleaning import CleanRows, finish, require_roles, select_trials
from gazespan.tables.codes import Floats, numbers, to_number, truths
from gazespan.tables.files import column_key
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.responses import NO_ANSWER_HINT, read_unanswered
from gazespan.tables.trial_table import Flags, TrialTable

_LIKELY_NAMES = {
    "target": r"(?!non|.*(pos|loc)).*(target|probe|true).*",
    "response": r"(?!.*(rt|time)).*(resp|report|answer|choice).*",
    "set_size": SET_SIZE_NAME,
}
_HINT = "If the table has only errors, give --constant target=0 and --column response=NAME."
_RADIANS_REACH = 3 * math.pi  # a target of up to one turn, with an error of up to half a turn
_ENOUGH = 20  # trials, for the range of their values to show a unit


def clean_rows(path: Path, task: str, options: WheelOptions) -> CleanRows:
    """Read the table at `path`, for this `task`, with the user's `options`.

    The rows have `set_size`, `period_deg` (360, or 180 for orientations), and in degrees the
    `target`, the `response`, and `non_target_1` and so on.
    """
    table = TrialTable(path, options, ("target", "response", "set_size"))
    require_roles(table, task, ("target", "response"), _LIKELY_NAMES, _HINT)
    select_trials(table, ["response" if "target" in table.added else "target"], ["response"])
    answered = read_unanswered(table, "response")

    cells = [table.cells("response").astype(str).where(answered, ""), table.cells("target")]
    cells += [table.frame[name] for name in _non_target_columns(table, options.non_targets)]
    angles = np.column_stack([numbers(column) for column in cells])
    refuse(cells[0], answered & np.isnan(angles[:, 0]), f"is no angle. {NO_ANSWER_HINT}")
    refuse(cells[1], np.isnan(angles[:, 1]), "is no angle. Fill it in, or leave the row out.")
    table.values["set_size"] = _set_sizes(table, angles[:, 2:])

    unit = _unit(table, angles, answered, options.unit)
    in_radians = unit.startswith("radians")
    for column, values in zip(cells, angles.T, strict=True):
        problem = f"is too large for {unit}. Check --unit. {NO_ANSWER_HINT}"
        refuse(column, abs(values) > (_RADIANS_REACH if in_radians else 720), problem)
        if not in_radians and np.isfinite(values).sum() >= _ENOUGH and _like_radians(values):
            raise InputError(
                f"Column '{column.name}' stays as small as radians do, but the unit is {unit}. "
                "Correct --unit, or give every angle in one unit."
            )
    if in_radians:
        angles = np.degrees(angles)
    period = 180 if unit.endswith("180") else 360
    _refuse_codes(table, *angles.T[:2])
    _refuse_relative_non_targets(angles, period)
    names = ["response", "target", *(f"non_target_{n}" for n in range(1, len(cells) - 1))]
    table.values[names] = angles
    table.values["period_deg"] = period
    table.values["wrong"] = answered & (angles[:, 0] != angles[:, 1])
    if table.find("unseen"):
        table.values["unseen"] = truths(table.cells("unseen")) == 1
    return finish(table, ["set_size"], ["response"])


def _non_target_columns(table: TrialTable, prefix: str | None) -> list[str]:
    """Numbered ones are preferred, since the others may hold the non-targets' places."""
    start = re.escape(column_key(prefix or "non_target"))
    columns = table.named_like(start + r"s?\d*") or table.named_like(start + ".*")
    if not all(re.fullmatch(start + r"\d+", column_key(name)) for name in columns):
        table.notes.append(f"The non-targets are taken from {listed(columns)}.")
    if not columns and prefix:
        raise InputError(f"No column begins with '{prefix}'. Correct --non-targets.")
    if not columns:
        table.notes.append(
            "No column begins with non_target, so swaps cannot be fitted and count as guesses. If "
            "the table has the non-targets, give --non-targets PREFIX."
        )
    return columns


def _set_sizes(table: TrialTable, non_targets: Floats) -> np.ndarray:
    """Read or count them. A filler in the unused cells of `non_targets`, such as 0, is emptied."""
    ranks = np.arange(non_targets.shape[1]) + 1
    if not table.find("set_size"):
        if not len(ranks):
            raise InputError(
                "The table has no set_size, and no non_target columns to count. Give --column "
                "set_size=NAME, --constant set_size=N or --non-targets PREFIX."
            )
        commonest = pd.Series(non_targets[:, -1]).value_counts().head(1)
        if commonest.sum() > max(0.3 * len(non_targets), _ENOUGH):
            raise InputError(
                f"The last non-target is {commonest.index[0]:g} in {commonest.sum():,} rows. Those "
                "may be fillers, so set sizes cannot be counted. Give --column set_size=NAME."
            )
        return 1 + np.isfinite(non_targets).sum(axis=1)
    sizes = table.whole("set_size", 1, MAX_SET_SIZE)
    beyond = ranks >= sizes[:, None]
    if len(np.unique(non_targets[beyond])) == 1:
        non_targets[beyond] = np.nan
    if len(ranks):
        problem = "is not one more than the row's non-targets. Correct either, or --non-targets."
        refuse(table.cells("set_size"), np.isfinite(non_targets).sum(axis=1) != sizes - 1, problem)
    return sizes


def _unit(table: TrialTable, angles: Floats, answered: Flags, given: str | None) -> str:
    """The unit that was `given`, or else the only one that the `angles` fit."""
    if answered.sum() < _ENOUGH:
        if given:
            return given
        raise InputError("The trials are too few to show the unit of their angles. Give --unit.")
    # Targets hold no codes for a missing answer. Where they are constant, there are only errors.
    has_targets = np.ptp(angles[:, 1]) > 0
    shown = angles[:, 1] if has_targets else angles[answered, 0]
    small = abs(shown).max() <= _RADIANS_REACH
    kind, half_turn = ("radians", math.pi) if small else ("degrees", 180)
    found = f"The angles run from {shown.min():.4g} to {shown.max():.4g}"
    if has_targets:
        _require_one_unit(table, shown)
    if given:
        if small and has_targets and not given.startswith("radians"):
            raise InputError(f"{found}, as radians do. Correct --unit.")
        if has_targets and (over_half := np.ptp(shown) > 1.01 * half_turn) == given.endswith("180"):
            much = "more than" if over_half else "at most"
            table.notes.append(f"{found}, which is {much} half a circle. Check --unit {given}.")
        return given
    # Bars may be stored as 0 to 360. Their errors then gather at half a turn as well as at 0.
    opposite = -np.cos((angles[:, 0] - angles[:, 1]) * math.pi / half_turn)
    far, beside = int((opposite > 0.87).sum()), int((abs(opposite) < 0.26).sum())  # equal arcs
    if not (has_targets and _goes_round(shown, 2 * half_turn)) or far - beside > 3 * math.sqrt(
        far + beside
    ):
        raise InputError(
            f"{found}, which fits more than one unit. Give --unit degrees or radians for a full "
            "circle, such as a colour wheel; or degrees-180 or radians-180 for orientations. "
            "Convert the steps of any other wheel to degrees first."
        )
    table.notes.append(f"{found}, so they are taken as {kind} on a full circle.")
    return kind


def _like_radians(values: Floats) -> bool:
    return bool(np.nanmax(abs(values)) <= _RADIANS_REACH and np.nanmax(values % 1))


def _goes_round(targets: Floats, turn: float) -> bool:
    """Whether the arc between the `targets`' two ends is no more than a gap among them could be."""
    left = turn - np.ptp(targets)
    return bool(-0.01 * turn < left < min(3 * np.diff(np.sort(targets)).max(), 0.49 * turn))


def _refuse_codes(table: TrialTable, responses: Floats, targets: Floats) -> None:
    """Refuse one of these `responses`, in degrees, that looks like a code for no answer.

    It is the only value off the `targets`' circle, or it is far commoner than any other.
    """
    cells = table.cells("response")
    real = [to_number(code) for code, means in table.options.responses.items() if means == "angle"]
    # Answers that equal the target are common in a table of errors.
    doubted = np.isfinite(responses) & (responses != targets)
    doubted &= ~np.isin(each_text(cells, to_number), real)
    least = -181 if targets.min() < 0 else 0
    suspects = set(responses[doubted & ((responses < least) | (responses > 361))])
    if len(counts := pd.Series(responses[doubted]).value_counts()) >= _ENOUGH:
        most, second = counts.iloc[:2]
        if most - second > max(second / 2, 4 * math.sqrt(second + 2)):  # 4 SDs of a count
            suspects = {counts.index[0]}
    if len(suspects) == 1:
        problem = f"looks like a code for no answer. {NO_ANSWER_HINT} If it is real, CODE=angle."
        refuse(cells, responses == suspects.pop(), problem)


def _refuse_relative_non_targets(angles: Floats, period: int) -> None:
    """If they are measured from the target while the response is not, swaps pass for guesses."""

    def are_near(first: Floats, second: Floats) -> Flags:
        return np.cos((first - second) * 2 * math.pi / period) > 0.9  # within 26° of 360

    far = angles[~are_near(angles[:, 0], angles[:, 1])]
    response, target, others = far[:, :1], far[:, 1:2], far[:, 2:]
    as_given, from_target = (are_near(response, each).sum() for each in (others, others + target))
    if from_target - as_given > 4 * math.sqrt(from_target + as_given):  # 4 SDs of a count
        raise InputError(
            "The non-targets seem to be measured from the target, though the responses are not: "
            "wrong answers gather at the target plus a non-target. Add the target to each of them."
        )


def _require_one_unit(table: TrialTable, targets: Floats) -> None:
    """Refuse a person or a file whose `targets` span half as much as the table's, or less."""
    source = pd.Series(targets).groupby([table.people, table.files])
    spans = source.transform("max") - source.transform("min")
    narrow = (source.transform("nunique") >= _ENOUGH) & (spans <= 0.51 * spans.max())
    problem = (
        f"is among targets that span {spans[narrow].max():.4g}, where others span "
        f"{spans.max():.4g}. The table may mix units. Score each part by itself, with --where."
    )
    refuse(table.cells("target"), narrow, problem)
