"""A table of trials from anywhere, as a study."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.scoring import ScoringOptions
from gazespan.lab.tables import table_task
from gazespan.paradigms.change_detection import table as change_detection
from gazespan.paradigms.change_detection.estimates import estimate_groups
from gazespan.paradigms.change_detection.wording import concerns
from gazespan.paradigms.trains import table as trains
from gazespan.store.identity import first_spellings
from gazespan.store.tables import BLANKS, find_column, read_table, require_column
from gazespan.study.children import condense
from gazespan.study.entries import REAL, SIMULATED, Entry, Study
from gazespan.study.reliability import half_counts

_LABELS = ("group", "visit", "protocol")


def read_study_table(path: Path, task: str | None, options: ScoringOptions) -> Study:
    name = table_task(path, task)
    return _trains(path, options) if name == "trains" else _change_detection(path, name, options)


def _change_detection(path: Path, task: str, options: ScoringOptions) -> Study:
    rows = change_detection.read_trials(path, task, options)
    study = Study(path, options, [], list(rows.attrs["notes"]))
    rows.attrs = {}
    if "simulated" in rows:
        rows["simulated"] = rows["simulated"].fillna(False).astype(bool)
    keys = [name for name in ("participant", "visit", "protocol", "simulated") if name in rows]
    number = rows.groupby(keys, sort=False).ngroup().to_numpy()
    estimates = estimate_groups(rows, keys, task, options)
    for (_, own), estimate in zip(rows.groupby(number), estimates, strict=True):
        entry = _entry(path, task, own["participant"].iloc[0], own)
        entry.values, entry.review_reasons = estimate.values, concerns(estimate.values)
        entry.halves = half_counts(own, options)
        study.entries.append(entry)
    study.trials = rows.set_axis(number)
    return study


def _trains(path: Path, options: ScoringOptions) -> Study:
    # The trains reader knows nothing of groups and visits, so they are read here.
    columns = {role: name for role, name in options.columns.items() if role not in _LABELS}
    cells = read_table(path, ["participant", "response", *options.columns.values()])
    labels = pd.DataFrame(index=cells.index)
    for role in ("participant", *_LABELS):
        if role in options.columns or find_column(cells, role):
            labels[role] = cells[require_column(cells, options.columns.get(role, role))]
    if "participant" in labels:
        labels["participant"] = labels["participant"].map(first_spellings(labels["participant"]))
    else:
        labels["participant"] = [Path(file).stem for file, _ in cells.index]

    own_options = replace(options, columns=columns)
    trials = trains.read_trials(path, own_options)
    scores = trains.score_table(path, own_options)
    study = Study(path, options, [])
    trials.attrs = {}
    remarks = list(scores.notes)
    by_child = labels.groupby("participant")
    for result in scores.results:
        name = result["participant"]
        own = by_child.get_group(name).assign(simulated=result.get("simulated", False))
        entry = _entry(path, "trains", name, own)
        values = {k: v for k, v in result.items() if k not in ("participant", "task", "simulated")}
        entry.values, entry.fits = condense(values)
        prefix = f"{name}: "
        entry.review_reasons = [r.removeprefix(prefix) for r in remarks if r.startswith(prefix)]
        remarks = [remark for remark in remarks if not remark.startswith(prefix)]
        study.entries.append(entry)
    study.notes = remarks
    study.trials = trials.set_axis(pd.factorize(trials["participant"])[0])
    return study


def _entry(path: Path, task: str, participant: str, rows: pd.DataFrame) -> Entry:
    def label(role: str) -> str:
        texts = rows[role].unique() if role in rows else ()
        given = {
            text.casefold(): text for text in texts if text.lower() not in (*BLANKS, "(blank)")
        }
        if len(given) > 1:
            raise InputError(
                f"{path} gives {participant} more than one {role}: {', '.join(given.values())}. "
                f"Give each participant one, or rename the column if it means something else."
            )
        return next(iter(given.values()), "")

    return Entry(
        path.name,
        participant=participant,
        task=task,
        visit=label("visit").removesuffix(".0") or ("(blank)" if "visit" in rows else "1"),
        group=label("group"),
        protocol=label("protocol"),
        origin=SIMULATED if "simulated" in rows and rows["simulated"].any() else REAL,
    )
