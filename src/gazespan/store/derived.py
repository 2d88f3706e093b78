"""The tables in a session's derived/ folder, all of which can be rebuilt from its raw files."""

import csv
import io
import json
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.records import Attempt, Item
from gazespan.core.results import Column, Columns, unclashed
from gazespan.store.reader import StoredSession

TRIALS_TABLE: Columns = {
    "trial": Column("The attempt's number in its session, from 1. It links the tables."),
    "block": Column("The block's name."),
    "practice": Column("true for practice, which is never scored."),
    "status": Column(
        "completed, missed, aborted or interrupted. Only completed trials are scored."
    ),
    "response": Column("The answer, after any correction by the experimenter."),
    "correct": Column("Whether the answer was right. Empty if there was none, or none is right."),
    "rt_s": Column("From the question's onset to the key, less any pause.", "s", "response_time"),
    "click_x": Column("Where the answer was clicked, to the right of the centre.", "deg"),
    "click_y": Column("Where the answer was clicked, above the centre.", "deg"),
    "response_error": Column(
        "The value given on a scale or a wheel, less the right one. On a wheel, the shorter way."
    ),
    "original_response": Column("The answer first keyed in, if it was corrected."),
    "reason": Column("Why the attempt was cut short."),
    "shown_again": Column("true where an attempt that was cut short had the same display."),
    "slot": Column("The planned trial of its block that this attempt stands for, from 1."),
    "segment": Column("1, and one more after each resumption."),
    "dropped_frames": Column("Screen refreshes that were missed during the attempt."),
    "behind_another_window": Column("true if another window had the focus during the attempt."),
    "gaze": Column("recorded; or absent, with no tracker or one that failed during the attempt."),
    "fixation_offset_x": Column("How far right of the cross fixation control was centred.", "deg"),
    "fixation_offset_y": Column("How far above the cross fixation control was centred.", "deg"),
    "triggers": Column("The trigger codes, in order, as JSON."),
    "sounds": Column("The sounds that were started, in order, as JSON."),
    "participant": Column("The ID. Spellings that differ only in case are one person."),
    "task": Column("The task's name."),
    "visit": Column("Which visit this was."),
    "simulated": Column("true where the gaze, or the whole participant, was simulated."),
    "*_response": Column("The answer to the question of this name."),
    "*_correct": Column("Whether the answer to the question of this name was right."),
    "*_click_x": Column("Where this question's answer was clicked, right of the centre.", "deg"),
    "*_click_y": Column("Where this question's answer was clicked, above the centre.", "deg"),
    "*_response_error": Column("The error in the value given to the question of this name."),
    "*_rt_s": Column("The response time to the question of this name.", "s"),
}
_ONLY_IF_USED = {"click_x", "click_y", "response_error", "triggers", "sounds", "shown_again"}
_ONLY_IF_USED |= {"fixation_offset_x", "fixation_offset_y", "behind_another_window"}
DWELL_TABLE: Columns = {
    "trial": TRIALS_TABLE["trial"],
    "phase": Column("What was on the screen, within the trial."),
    "aoi": Column("An area of interest; or elsewhere on the screen, off_screen, or lost."),
    "dwell_ms": Column("The time that gaze lay there. A phase's rows sum to its length.", "ms"),
}


def trials_table(session: StoredSession, own: Callable[[Attempt], Item]) -> pd.DataFrame:
    """`own` gives the task's columns. One that has a name of ours gets _item after it."""
    present = {name for a in session.attempts for name in (*a.outcome(), *_signals(a), *_offset(a))}
    if again := session.shown_again:
        present.add("shown_again")
    if was_behind := any(attempt.behind_another_window for attempt in session.attempts):
        present.add("behind_another_window")
    ours = TRIALS_TABLE.keys() - (_ONLY_IF_USED - present)

    def row(attempt: Attempt) -> dict[str, Any]:
        outcome = attempt.outcome()
        return {
            "trial": attempt.trial,
            **unclashed(own(attempt), {*ours, *outcome}, "{}_item"),
            **outcome,
            "original_response": attempt.original_response,
            "reason": attempt.reason,
            **({"shown_again": attempt.trial in again} if again else {}),
            "slot": attempt.slot + 1,
            "segment": attempt.segment,
            "dropped_frames": attempt.dropped_frames,
            **({"behind_another_window": attempt.behind_another_window} if was_behind else {}),
            "gaze": "recorded" if attempt.has_gaze else "absent",
            **_offset(attempt),
            **_signals(attempt),
        }

    if session.attempts:
        return labelled(session, pd.DataFrame(map(row, session.attempts)))
    # A session stopped before its first trial still has the task's columns.
    item = next((item for block in session.plan.blocks for item in block.items), {})
    unrun = Attempt(
        trial=0, segment=0, block="", slot=0, practice=False, item=item, status="aborted"
    )
    return labelled(session, pd.DataFrame(columns=list(row(unrun))))


def _offset(attempt: Attempt) -> dict[str, float]:
    names = "fixation_offset_x", "fixation_offset_y"
    return dict(zip(names, attempt.fixation_offset or (), strict=False))


def _signals(attempt: Attempt) -> dict[str, list[Any]]:
    signals: dict[str, list[Any]] = {
        "triggers": [trigger.code for trigger in attempt.triggers],
        "sounds": [PureWindowsPath(s).name for phase in attempt.phases for s in phase.sounds],
    }
    return {name: values for name, values in signals.items() if values}


def labelled(session: StoredSession, table: pd.DataFrame) -> pd.DataFrame:
    """Label every row with its session, so that tables can be stacked safely."""
    labels = session.header.model_dump(include={"participant", "task", "visit", "simulated"})
    return table.assign(**labels)


def as_cell(value: object) -> object:
    """A list or a dict goes into a table as JSON."""
    nested = isinstance(value, list | tuple | dict)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False) if nested else value


def _defused(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_risky else cell


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy whose text cannot be taken for a formula: cells starting = + - @ get an apostrophe."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude="number"):
        safe[name] = frame[name].astype(object).map(_defused)
    return safe.rename(columns=_defused)


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Text for a CSV file, with true and false in lower case, lists as JSON, and no formulas."""
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    if header:
        writer.writerow(map(_defused, table.columns))
    writer.writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))
    return file.getvalue()


def _cells(column: pd.Series) -> Iterable[object]:
    if column.dtype.kind == "f":
        column = column + 0.0  # which turns -0.0 into 0.0
    values = column.to_numpy(object, na_value=None).tolist()
    return values if column.dtype.kind in "fiu" else map(_cell, values)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _defused(value)
    return str(value).lower() if isinstance(value, bool | np.bool_) else as_cell(value)


def replace_file(path: Path, text: str) -> Path:
    """Write whole or not at all, and return where.

    Windows will not replace a file that a spreadsheet holds open; it then goes beside it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}.tmp")
    try:
        temporary.write_bytes(text.encode())
        try:
            return temporary.replace(path)
        except PermissionError:
            return temporary.replace(path.with_stem(f"{path.stem}-{datetime.now():%Y%m%d-%H%M%S}"))
    finally:
        temporary.unlink(missing_ok=True)
