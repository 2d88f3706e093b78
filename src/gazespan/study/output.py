"""Writes a study's folder, and never over a file that it did not write itself."""

import hashlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from filelock import FileLock

from gazespan.core.errors import InputError
from gazespan.core.settings import sha256
from gazespan.lab.scoring.session_tables import DWELL, SHARED, TRIALS
from gazespan.lab.scoring.table_map import map_used
from gazespan.report.page import Page
from gazespan.store.derived import replace_file
from gazespan.store.layout import DERIVED, STUDY_MANIFEST, is_session
from gazespan.study import manuscript, tidy
from gazespan.study.entries import Entry, Study

REPORT = "report.html"
_TABLES: dict[str, Callable[[Study], Iterable[str]]] = {
    "participants.csv": tidy.participants_csv,
    **{table.file: partial(tidy.derived_csv, table) for table in SHARED},
    "statistics.csv": manuscript.statistics_csv,
}
_NEED_SAMPLES = [table.file for table in SHARED if table not in (TRIALS, DWELL)]
_DICTIONARY = "dictionary.csv"
_TEXT, _FIGURES, _SESSIONS = "manuscript.txt", "figures", "sessions"
_MAP = "map.toml"  # only of a table
_FILES = (*_TABLES, _DICTIONARY, REPORT, _MAP, _TEXT)


def folder_for_table(table: Path, out: Path | None) -> Path:
    source = table.resolve()
    if out is None:
        suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
        names = (Path(f"{source.stem}-study{suffix}") for suffix in suffixes)
        return next(name for name in names if not name.exists())
    if out.resolve() == (source if source.is_dir() else source.parent):
        raise InputError(f"{out} holds the source data. Give --out a folder of its own.")
    return out


def session_report(study: Study, entry: Entry, out: Path) -> Path:
    """The way from `out` to a session's report, which must hold wherever folders are moved.

    A study within the data folder moves with it. One elsewhere gets copies of the reports.
    """
    if not _is_among_data(study, out):
        return Path(_SESSIONS, f"{entry.source}.html")
    report = study.source.resolve() / entry.source / DERIVED / REPORT
    return Path(os.path.relpath(report, out.resolve()))


def _is_among_data(study: Study, out: Path) -> bool:
    return out.resolve().is_relative_to(study.source.resolve())


def _session_reports(study: Study, out: Path) -> Iterator[tuple[str, bytes]]:
    for entry in () if _is_among_data(study, out) else study.entries:
        if entry.folder and entry.folder.report:
            yield f"{entry.source}.html", entry.folder.report.read_bytes()


def _written(out: Path) -> list[str]:
    try:
        return list(json.loads((out / STUDY_MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []


def check_folder(out: Path) -> list[str]:
    """Refuses a folder where writing would lose something; returns the digests of what is there."""
    if out.is_file() or is_session(out):
        what = "a file" if out.is_file() else "a session"
        raise InputError(f"{out} is {what}. Give --out a folder of its own.")
    nearest = next(folder for folder in (out, *out.resolve().parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only. Give --out a folder elsewhere.")
    written = _written(out)
    digests = {name: sha256(out / name) for name in _FILES if (out / name).exists()}
    for name, digest in digests.items():
        if digest not in written:
            raise InputError(
                f"{out / name} was not written by gazespan study, or has been edited since, so it "
                "is not overwritten. Move it, or give --out another folder."
            )
    return list(digests.values())


def write_study(study: Study, page: Page, out: Path) -> None:
    """Write the study's folder, waiting for any other command that is doing so."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".lock"):
        _write_files(study, page, out)


def _write_files(study: Study, page: Page, out: Path) -> None:
    """All the files are finished before the first is put in place."""
    # We avoid tempfile: on Windows, files moved out of its folders stay private to their owner.
    temporary = out / f".temporary-{uuid.uuid4().hex[:8]}"
    temporary.mkdir()
    try:
        tables = [file for file in _TABLES if not (study.table and file in _NEED_SAMPLES)]
        for file in tables:
            _write(temporary / file, _TABLES[file](study))
        columns = {file: tidy.column_names(temporary / file) for file in tables}
        _write(temporary / _DICTIONARY, tidy.dictionary_csv(study, columns))
        _write(temporary / REPORT, [page.html()])
        _write(temporary / _TEXT, [manuscript.text(page)])
        placed = _place(list(manuscript.figures(page)), out, _FIGURES)
        placed += _place(_session_reports(study, out), out, _SESSIONS)
        if study.table:
            _write(
                temporary / _MAP,
                [map_used(study.entries[0].task, study.options, study.table.columns)],
            )
        written = [file for file in _FILES if (temporary / file).exists()]
        # Old and new are both listed, in case this is cut short.
        digests = check_folder(out) + placed + [sha256(temporary / file) for file in written]
        replace_file(out / STUDY_MANIFEST, json.dumps(digests))
        for file in set(_FILES) - set(written):  # an earlier study's
            (out / file).unlink(missing_ok=True)
        for file in written:
            try:
                (temporary / file).replace(out / file)
            except PermissionError as error:
                raise InputError(
                    f"Cannot replace {out / file}, so that folder is partly out of date. Close "
                    "the file in any other program, and run the study again."
                ) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _place(files: Iterable[tuple[str, bytes]], out: Path, folder: str) -> list[str]:
    """The last run's files go, unless they have been edited. Returns the new ones' digests."""
    written, digests = _written(out), []
    for path in list((out / folder).rglob("*.*")):
        is_ours = path.suffix in (".svg", ".pdf", ".html") and path.parent.name != DERIVED
        if is_ours and path.is_file() and sha256(path) in written:
            path.unlink()
    for name, content in files:
        path = out / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        while path.exists():
            path = path.with_stem(f"{path.stem}-new")
        path.write_bytes(content)
        digests.append(hashlib.sha256(content).hexdigest())
    return digests


def _write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(pieces)
