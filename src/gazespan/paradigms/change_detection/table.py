"""Scoring a change-detection table from any lab."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gazespan.core.scoring import ScoringOptions
from gazespan.models.capacity.analysis import Values
from gazespan.paradigms.change_detection.estimates import Estimate, estimate_groups, label_key
from gazespan.paradigms.change_detection.table_rows import clean_rows, some
from gazespan.paradigms.change_detection.wording import PROBLEMS
from gazespan.paradigms.score import TableScores

_STATUS_NOTES = {
    "chance": "Responses are no better than chance, so there is no k.",
    "lower bound": "The data set no upper limit on K: report 'at least k_low'.",
}


def read_trials(path: Path, task: str, options: ScoringOptions) -> pd.DataFrame:
    """The rows that `score_table` scores, in order; `attrs["notes"]` says what was left out.

    Columns: `participant`, `set_size`, `n_changes`, `n_trials`, `n_change_responses`, those named
    in `options.by` and `options.guess_by`, and any `visit`, `group`, `simulated` and `unseen`.
    """
    rows, notes = clean_rows(path, task, options)
    rows.attrs["notes"] = notes
    return rows


def score_table(path: Path, task: str, options: ScoringOptions) -> TableScores:
    rows, notes = clean_rows(path, task, options)
    columns = list(dict.fromkeys(("participant", *options.by)))
    for label in ("group", "protocol"):  # IDs often start again from 1 in each group
        if label in rows and (rows.groupby(columns)[label].nunique() > 1).any():
            columns.append(label)
            notes.append(f"Some IDs come under more than one {label}, so each is fitted apart.")
    estimates = estimate_groups(rows, columns, task, options)
    results = [
        {"participant": each.labels["participant"], "task": task} | each.labels | each.values
        for each in estimates
    ]
    shown = [*map(label_key, columns), "n_trials", "k", "k_low", "k_high", "k_status"]
    if any(result["k"] is not None and not result["separable"] for result in results):
        shown.append("k_effective")
    if task == "partial-report":
        shown += ["attention", "attention_low", "attention_high"]
        if (options.guessing, options.detection) != ("equal", "continuous"):
            notes.append("Partial report has one model: --guessing and --detection do not apply.")
    else:
        shown += ["attention_min", "attention_max"]
        notes.append(
            "This task does not identify attention: every value from attention_min to "
            "attention_max fits equally well."
        )

    people = rows.groupby(columns, sort=False, dropna=False)
    if "simulated" in rows and "simulated" not in columns:
        for result, simulated in zip(results, people["simulated"].any(), strict=True):
            result["simulated"] = bool(simulated)
        if rows["simulated"].any():
            shown.append("simulated")
            notes.append("The table holds simulated participants.")
    if "visit" in rows and (people["visit"].nunique() > 1).any():
        notes.append("Each participant's visits are pooled. To fit them apart, give --by visit.")
    return TableScores(results, shown, notes + _cautions(estimates))


def _cautions_of(values: Values) -> list[str]:
    status, problem = values["k_status"], values["fit_problem"]
    if status == "no fit":
        return [f"Not fitted: {values['no_fit']}."]
    found = [_STATUS_NOTES[status]] if status in _STATUS_NOTES else []
    if status != "chance" and not values["separable"]:
        found.append(
            "K cannot be told from attention, for want of set sizes below it: report k_low to "
            "k_high, or k_effective (attention × K)."
        )
    if problem:
        try_ideal = problem == "false alarms" and values["guessing"] == "equal"
        found.append(PROBLEMS[problem] + " Compare --guessing ideal." * try_ideal)
    return found


def _cautions(estimates: Sequence[Estimate]) -> list[str]:
    concerned = defaultdict(list)
    for each in estimates:
        for caution in _cautions_of(each.values):
            concerned[caution].append("/".join(each.labels.values()))
    return [f"{caution} Applies to: {some(names)}." for caution, names in concerned.items()]
