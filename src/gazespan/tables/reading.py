"""Tables as users save them, in one file or a folder of them."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazespan.core.errors import InputError
from gazespan.core.words import count
from gazespan.tables.files import check_size, column_key
from gazespan.tables.folders import read_files

FOLDER = r"folder\d"  # the columns that hold the names of nested folders
BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", ".", "[]"})


def read_table(path: Path, wanted: Collection[str] = (), chosen: str | None = None) -> pd.DataFrame:
    """Read a file, or all the tables in a folder.

    Parameters
    ----------
    path
        The file or folder. A folder's table gets a `file` column, and `folder1`, `folder2` and
        so on for the folders inside.
    wanted
        Columns that may be there. They tell the header from a title, and a table from other files.
    chosen
        The sheet or table to read, in a file that has several.

    Returns
    -------
    pandas.DataFrame
        Categories of stripped text, with "" for an empty cell. The index holds the file's name
        and the row number that a spreadsheet shows. `attrs["notes"]` has notes for the user.
    """
    try:
        tables, notes = read_files(path, set(map(column_key, wanted)), chosen)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror}. Check the path, and that no "
            "other program has the file open."
        ) from None
    if not tables or (frame := _joined(path, tables)).empty:
        raise InputError(f"{path} has no rows of data. A table needs a header with rows under it.")
    if path.is_dir():
        frame["file"] = as_labels(frame.index.get_level_values(0))
        paths = frame.index.levels[0]
        folders = pd.DataFrame(dict(enumerate(name.split("/")[:-1])) for name in paths)
        for depth, names in folders.fillna("").items():
            frame[f"folder{depth + 1}"] = as_labels(names.to_numpy()[frame.index.codes[0]])
    frame.attrs["notes"] = notes
    return frame


def _joined(path: Path, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    spellings: dict[str, str] = {}  # so that "SetSize" in one file meets "setsize" in the next
    for table in tables.values():
        if table.columns.map(column_key).is_unique:
            table.columns = [spellings.setdefault(column_key(name), name) for name in table]
    check_size(path, sum(map(len, tables.values())), len(set().union(*tables.values())))
    frame = pd.concat(tables).fillna("")
    frame = frame.apply(lambda cells: as_labels(each_text(cells, str.strip)))
    # Files that were pasted end to end repeat their header.
    is_heading = frame.apply(lambda cells: cells.isin(["", cells.name.removesuffix(" (2)")]))
    frame = frame[~is_heading.all(axis=1)]
    return frame.set_axis(frame.index.remove_unused_levels())


def each_text(cells: pd.Series, read: Callable[[str], object]) -> np.ndarray:
    """The result of `read` for each of the `cells`. It is called once for each distinct text."""
    codes, texts = pd.factorize(cells)
    results = [read(text) for text in texts.tolist()]
    return np.array(results, object if results and isinstance(results[0], str) else None)[codes]


def as_labels(texts: ArrayLike) -> pd.Categorical:
    """`texts` as categories, in order of appearance."""
    return pd.Categorical.from_codes(*pd.factorize(texts))


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """The column of `frame` called `name`, whatever its case, spaces, dots and underscores."""
    matches = [column for column in frame.columns if column_key(column) == column_key(name)]
    if name in matches:
        matches = [name]
    matches += [twin for column in matches if (twin := f"{column} (2)") in frame.columns]
    if any(frame[other].tolist() != frame[matches[0]].tolist() for other in matches[1:]):
        raise InputError(f"Different columns could be '{name}': {', '.join(matches)}. Keep one.")
    return matches[0] if matches else None


def require_column(frame: pd.DataFrame, name: str, remedy: str = "Add or rename it.") -> str:
    """As `find_column`, but a missing column is refused, listing those present and `remedy`."""
    if column := find_column(frame, name):
        return column
    present = ", ".join(frame.columns)
    raise InputError(f"The table has no column '{name}'. Its columns are: {present}. {remedy}")


def locate(rows: pd.DataFrame | pd.Series, mask: ArrayLike) -> str:
    """Where the first of the `rows` that `mask` picks is, such as "data.csv, row 12"."""
    file, row = rows.index[int(np.argmax(np.asarray(mask)))]
    return f"{file}, row {row}"


def described(cells: pd.Series, mask: ArrayLike, problem: str) -> str:
    """A sentence that quotes the first of the `cells` that `mask` picks, and its `problem`."""
    picked = cells[np.asarray(mask)]
    found = f"'{picked.iloc[0]}' in column '{cells.name}' ({count(len(picked), 'such row')})"
    return f"{locate(cells, mask)}: {found} {problem}"


def refuse(rows: pd.DataFrame | pd.Series, bad: ArrayLike, problem: str) -> None:
    """Raise an InputError if any row is bad, naming the first.

    Parameters
    ----------
    rows
        A table from `read_table`, or one of its columns. With a column, the cell is quoted too.
    bad
        True for each row that is refused.
    problem
        The rest of the sentence, and what to do.
    """
    if np.any(bad):
        if isinstance(rows, pd.Series):
            raise InputError(described(rows, bad, problem))
        raise InputError(f"{locate(rows, bad)}: {problem}")
