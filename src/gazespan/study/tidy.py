"""The study's CSV files, as pieces of text: trials and dwell come a session at a time."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pandas as pd

from gazespan.core.settings import read_toml
from gazespan.lab.tables import results_table
from gazespan.models.capacity.design import TASKS
from gazespan.paradigms.trains.measures import DWELL_COLUMNS
from gazespan.store.derived import to_csv
from gazespan.study.entries import Entry, Study
from gazespan.study.measures import DETERMINED
from gazespan.study.selection import COPY

_OWN_LABELS = ("participant", "task", "visit", "simulated")  # a session's tables have these too
_DWELL = ["trial", "phase", "aoi", "dwell_ms"]


def _labels(entry: Entry) -> dict[str, Any]:
    return {
        "participant": entry.participant,
        "group": entry.group,
        "task": entry.task,
        "visit": entry.visit,
        "simulated": bool(entry.origin) if entry.task else None,
        "sample": entry.sample,
        "session": entry.source,
        "included": entry.included,
    }


LABELS = list(_labels(Entry("")))


def _unclashed(name: str) -> str:
    """A task of a lab's own may have a variable called "group"."""
    return f"task_{name}" if name in LABELS else name


def participants_csv(study: Study) -> Iterator[str]:
    def row(entry: Entry) -> dict[str, Any]:
        cells = _labels(entry) | {
            "exclusion_reason": entry.exclusion_reason,
            "review_reasons": entry.review_reasons,
        }
        if entry.task in TASKS:
            cells["k_determined"] = entry.values["k"] if DETERMINED.takes(entry) else None
        return cells | {_unclashed(name): value for name, value in entry.values.items()}

    table = results_table([row(entry) for entry in study.entries])
    yield to_csv(table.convert_dtypes())  # or a gap would turn a column of counts into 420.0


def trials_csv(study: Study) -> Iterator[str]:
    if study.trials is None:
        return _stacked(study, "trials.csv")
    return _from_table(study, _numbered(study.trials))


def dwell_csv(study: Study) -> Iterator[str]:
    if study.trials is None:
        return _stacked(study, "dwell.csv")
    if DWELL_COLUMNS[0] not in study.trials:
        return iter([to_csv(pd.DataFrame(columns=LABELS + _DWELL))])
    long = _numbered(study.trials).melt("trial", DWELL_COLUMNS, "aoi", "s", ignore_index=False)
    long = long.assign(
        phase="stimulus",
        aoi=long["aoi"].str.removeprefix("dwell_"),
        dwell_ms=(1000 * long["s"]).round(3),
    )
    return _from_table(study, long.sort_values("trial", kind="stable")[_DWELL])


def _numbered(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials.drop(columns=[name for name in (*LABELS, "protocol", "trial") if name in trials])
    own.insert(0, "trial", own.groupby(level=0).cumcount().to_numpy() + 1)
    return own


def _from_table(study: Study, rows: pd.DataFrame) -> Iterator[str]:
    for number, own in rows.groupby(level=0):
        labelled = own.assign(**_labels(study.entries[number]))
        yield to_csv(labelled[[*LABELS, *rows.columns]], header=number == 0)


def _stacked(study: Study, name: str) -> Iterator[str]:
    """The sessions' cells have been through `to_csv`, and are copied as they are."""
    files = {e: e.tables / name for e in study.entries if e.tables and e.exclusion != COPY}
    headers = (column for path in files.values() for column in column_names(path))
    columns = [column for column in dict.fromkeys(headers) if column not in _OWN_LABELS]
    yield to_csv(pd.DataFrame(columns=[*LABELS, *map(_unclashed, columns)]))
    all_labels = to_csv(pd.DataFrame(map(_labels, files), dtype=object), header=False)
    for path, labels in zip(files.values(), csv.reader(io.StringIO(all_labels)), strict=True):
        text = io.StringIO()
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            own = next(rows)
            places = [own.index(column) if column in own else None for column in columns]
            csv.writer(text, lineterminator="\n").writerows(
                labels + ["" if place is None else row[place] for place in places] for row in rows
            )
        yield text.getvalue()


def column_names(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file))


def dictionary_csv(columns: Mapping[str, Sequence[str]]) -> Iterable[str]:
    """A row for each column of each file."""
    meanings = read_toml(Path(__file__).with_name("dictionary.toml"))
    rows = []
    for file, names in columns.items():
        patterns = meanings["all"] | meanings[Path(file).stem]
        for name in names:
            matches = (text for pattern, text in patterns.items() if fnmatchcase(name, pattern))
            rows.append([file, name, next(matches, "Defined by your own task or table.")])
    return [to_csv(pd.DataFrame(rows, columns=["file", "column", "meaning"]))]
