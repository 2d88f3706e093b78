"""The study's CSV files, as pieces of text: trials and dwell come a session at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gazespan.core.gaze_measures import gaze_columns
from gazespan.core.results import Column, cells, columns_of, find_meaning, unclashed
from gazespan.group.effects import STATISTICS_TABLE
from gazespan.lab.scoring.session import SessionResult
from gazespan.lab.scoring.session_tables import DWELL, SHARED, TRIALS, DerivedTable
from gazespan.store.derived import to_csv
from gazespan.study.entries import Entry, Labels, Study
from gazespan.study.selection import COPY

_OWN_LABELS = ("participant", "task", "visit", "simulated")  # a session's tables have these too


LABELS = list(Labels.model_fields)
_OF_SESSION = {"verdict", "counterbalancing", "quality", "time_course"}
_ANY_FILE = {"roster.*": Column("From the roster."), "condition": Column("The trial's condition.")}
_PARTICIPANTS = {
    "exclusion_reason": Column("Why the session is not included."),
    "true.*": Column("The value that a simulated participant was given."),
}


def _labels(study: Study) -> list[str]:
    return list(dict.fromkeys(name for entry in study.entries for name in entry.labels))


def participants_csv(study: Study) -> Iterator[str]:
    def row(entry: Entry) -> dict[str, Any]:
        ours = entry.labels | {"exclusion_reason": entry.exclusion_reason}
        ours["review_reasons"] = entry.review_reasons
        if folder := entry.folder:
            ours |= folder.scored.model_dump(include=_OF_SESSION)
            ours["true"] = folder.header.truth or {}
        own = unclashed(entry.result.plain(details=False), ours, "task_{}")
        parts = cells(entry.parts.columns()) | gaze_columns(entry.gaze_measures)
        return cells(ours | own | entry.pooled) | parts

    table = pd.DataFrame(map(row, study.entries))
    yield to_csv(table.convert_dtypes())  # or a gap would turn a column of counts into 420.0


def derived_csv(table: DerivedTable, study: Study) -> Iterator[str]:
    """Everyone's rows of a derived table. A table from elsewhere has trials, and perhaps dwell."""
    if study.table is None:
        return _stacked(study, table.file)
    rows, kind = None, study.entries[0].paradigm
    if table is TRIALS:
        rows = _numbered(study.table.trials)
    elif table is DWELL and kind:
        rows = kind.analysis.dwell_table(study.table.trials)
    if rows is None:
        return iter([to_csv(pd.DataFrame(columns=[*_labels(study), *table.columns]))])
    return _from_table(study, rows)


def _numbered(trials: pd.DataFrame) -> pd.DataFrame:
    own = trials.drop(columns=[name for name in (*LABELS, "protocol", "trial") if name in trials])
    own.insert(0, "trial", own.groupby(level=0).cumcount().to_numpy() + 1)
    return own


def _from_table(study: Study, rows: pd.DataFrame) -> Iterator[str]:
    for number, own in rows.groupby(level=0):
        labels = study.entries[number].labels
        yield to_csv(own.assign(**labels)[[*labels, *rows.columns]], header=number == 0)


def _stacked(study: Study, name: str) -> Iterator[str]:
    """The sessions' cells have been through `to_csv`, and are copied as they are."""
    files = {e: e.folder.tables / name for e in study.entries if e.folder and e.exclusion != COPY}
    files = {entry: path for entry, path in files.items() if path.exists()}
    headers = (column for path in files.values() for column in column_names(path))
    columns = [column for column in dict.fromkeys(headers) if column not in _OWN_LABELS]
    # A lab's own task may have a variable called "group".
    names = [f"task_{name}" if name in LABELS else name for name in columns]
    yield to_csv(pd.DataFrame(columns=[*_labels(study), *names]))
    labelled = pd.DataFrame([e.labels for e in files], columns=_labels(study), dtype=object)
    all_labels = to_csv(labelled, header=False)
    for path, labels in zip(files.values(), csv.reader(io.StringIO(all_labels)), strict=True):
        yield _relabelled(path.read_bytes().decode(), labels, columns)


def _relabelled(text: str, labels: list[str], columns: list[str]) -> str:
    """A session's rows with the study's `labels` in place of its own, and these `columns`."""
    header, _, body = text.partition("\n")
    own = header.split(",")
    n = len(own) - len(_OWN_LABELS)
    # Most rows differ only at their ends, and a study has millions. These need no parsing.
    if body and '"' not in text and own == [*columns[:n], *_OWN_LABELS]:
        old_end = "," + body[: body.index("\n") + 1].split(",", n)[n]
        start, end = _as_csv([[*labels, ""]])[:-1], "," * (len(columns) - n) + "\n"
        return start + body.replace(old_end, end + start).removesuffix(start)
    rows = csv.reader(io.StringIO(text, newline=""))
    own = next(rows)
    places = [own.index(column) if column in own else None for column in columns]
    return _as_csv(labels + ["" if at is None else row[at] for at in places] for row in rows)


def _as_csv(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def column_names(path: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file))


def dictionary_csv(study: Study, columns: Mapping[str, Sequence[str]]) -> Iterable[str]:
    """A row for each column of each file."""
    results, trials = columns_of(SessionResult) | _PARTICIPANTS, dict(TRIALS.columns)
    measures = (each for entry in study.entries for each in entry.gaze_measures)
    gaze = {each.column: Column(each.meaning, each.unit) for each in measures}
    for kind in (pool.paradigm for pool in study.pools):
        own = gaze | columns_of(kind.result_model)
        apart = {
            f"conditions.*.{name}": Column(f"In this condition alone. {each.meaning}", each.unit)
            for name, each in own.items()
        }
        results = {**own, **apart, **kind.analysis.pooled_columns, **results}
        trials = {**kind.trial_columns, **trials}
    known = {table.file: table.columns for table in SHARED}
    known |= {"participants.csv": results, TRIALS.file: trials, "statistics.csv": STATISTICS_TABLE}
    rows = [
        [file, name, *find_meaning(name, {**_ANY_FILE, **known[file], **columns_of(Labels)})[:2]]
        for file, names in columns.items()
        for name in names
    ]
    return [to_csv(pd.DataFrame(rows, columns=["file", "column", "meaning", "unit"]))]
