"""Finds the files of trials in a folder, or in the folders inside it."""

from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import some
from gazespan.store.layout import STUDY_MANIFEST
from gazespan.tables.files import SUFFIXES, check_size, count_lines, n_wanted, read_file
from gazespan.tables.formats import NoTable, Unreadable

MAX_MEGABYTES = 500
MAX_DEPTH = 5  # folders between the one that is given and a file
MAX_ENTRIES = 50_000  # files and folders, of any kind
_MAY_BE_TABLES = (*SUFFIXES, ".json")
_OTHER_TABLES = (".xls", ".ods", ".numbers", ".gz", ".xz")
_SECOND_COPIES = (".mat", ".json")  # scripts often save these beside a text file


@dataclass
class _Found:
    """What some files hold, by their paths within the folder."""

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    problems: dict[str, NoTable] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_files(
    path: Path, wanted: Set[str], chosen: str | None
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables at `path` by name, and notes. `wanted` and `chosen` are as for `read_file`.

    The folders inside are read only where the folder itself has no trials, since labs keep what
    they have set aside in them.
    """

    def n_roles(*tables: pd.DataFrame) -> int:
        """Up to the two that make a table of trials. A list of people has an ID as well."""
        return min(2, max((n_wanted(t, wanted - {"participant"}) for t in tables), default=0))

    def merit(found: _Found) -> tuple[int, int]:
        n = n_roles(*found.tables.values())
        return n, 0 if n else sum(map(len, found.tables.values()))

    entries = _entries(path) if path.is_dir() else [path]
    found, unread = _read(path, entries, wanted, chosen), list(filter(Path.is_dir, entries))
    if unread and merit(found)[0] < 2:
        nested = _nested_entries(path, unread)
        problems = found.problems | (inner := _read(path, nested, wanted, chosen)).problems
        if merit(inner) > merit(found):
            most = merit(inner)[0]
            inner.tables = {name: t for name, t in inner.tables.items() if n_roles(t) == most}
            read = list(dict.fromkeys(name.split("/")[0] for name in inner.tables))
            inner.notes.insert(0, f"Read the tables in these folders: {some(read)}.")
            found, entries, unread = inner, entries + nested, []
        found.problems = problems
    names = [_name(path, file) for file in _files(path, entries)]
    if not names and not found.problems:
        kinds = ", ".join(_MAY_BE_TABLES)
        raise InputError(f"{path} holds no tables ({kinds}). Give their folder.")
    tables = {name: table for name, table in found.tables.items() if n_wanted(table, wanted)}
    if not tables and found.problems and (chosen or not found.tables):
        raise next(iter(found.problems.values()))
    tables, notes = tables or found.tables, found.notes[:3]
    failed = [name for name, problem in found.problems.items() if isinstance(problem, Unreadable)]
    failed += [_name(path, e) for e in entries if e != path and e.suffix.lower() in _OTHER_TABLES]
    if failed:
        notes.append(f"Could not read: {some(failed)}. If they hold trials, save them as CSV.")
    if skipped := [name for name in names if name not in tables and name not in failed]:
        notes.append(f"Skipped, as no trials were found in them: {some(skipped)}.")
    stems = {
        Path(name).with_suffix("")
        for name, table in tables.items()
        if not name.endswith(_SECOND_COPIES) and n_roles(table) == 2
    }
    twins = [n for n in tables if n.endswith(_SECOND_COPIES) and Path(n).with_suffix("") in stems]
    if twins:
        notes.append(f"Skipped, as another table has the same name: {some(twins)}.")
    if unread:
        notes.append(f"The folders inside were not read: {some([each.name for each in unread])}.")
    return {name: table for name, table in tables.items() if name not in twins}, notes


def _entries(folder: Path) -> list[Path]:
    hidden = (".", "~$", "__MACOSX")
    return sorted(each for each in folder.iterdir() if not each.name.startswith(hidden))


def _files(path: Path, entries: list[Path]) -> list[Path]:
    """Those that may be tables. A file that was given by its own `path` may have any name."""
    named = (each for each in entries if each == path or each.suffix.lower() in _MAY_BE_TABLES)
    return [each for each in named if not each.is_dir()]


def _nested_entries(path: Path, folders: list[Path]) -> list[Path]:
    entries, waiting = list[Path](), list(folders)
    while waiting:
        folder = waiting.pop()
        if (folder / STUDY_MANIFEST).exists():  # a report made from these very tables
            continue
        entries += (inside := _entries(folder))
        waiting += filter(Path.is_dir, inside)
        if len(folder.relative_to(path).parts) > MAX_DEPTH or len(entries) > MAX_ENTRIES:
            raise InputError(
                f"{path} has folders over {MAX_DEPTH} deep, or over {MAX_ENTRIES:,} files. Give a "
                "folder that is nearer to the trials."
            )
    return sorted(entries)


def _name(path: Path, file: Path) -> str:
    return file.name if file == path else file.relative_to(path).as_posix()


def _read(path: Path, entries: list[Path], wanted: Set[str], chosen: str | None) -> _Found:
    files = _files(path, entries)
    if sum(file.stat().st_size for file in files) > MAX_MEGABYTES * 1_000_000:
        raise InputError(f"{path} is over {MAX_MEGABYTES} MB. Split it, or remove unused columns.")
    check_size(path, sum(map(count_lines, files)) - len(files), 1)
    found = _Found()
    for file in files:
        try:
            table, notes = read_file(file, wanted, chosen)
        except NoTable as problem:  # a folder may hold other things, such as a script's settings
            found.problems[_name(path, file)] = problem
        except InputError as error:  # everyone's file may have the same name
            if path in (file, file.parent):
                raise
            raise InputError(f"In {file.parent}: {error}") from None
        else:
            if table.size:
                found.tables[_name(path, file)] = table
                found.notes += notes
    return found
