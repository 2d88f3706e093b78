"""One file as a grid of text, with its header found."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path

import pandas as pd

from gazespan.core.decoding import read_text
from gazespan.core.errors import InputError
from gazespan.core.words import quoted, some
from gazespan.tables import formats
from gazespan.tables.formats import READERS, WORKBOOKS, NoTable

_HEAD_ROWS = 200  # how far down a header is looked for
_DELIMITERS = ("\t", ";", ",", "|", " ")
_NUMBER = r"-?\d*[.,]?\d+([eE][-+]?\d+)?"
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *WORKBOOKS, *READERS)
MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000

Rows = Sequence[Sequence[str]]


def column_key(name: str) -> str:
    """What is left of a column's name when case, spaces, dots and underscores are ignored."""
    return re.sub(r"[\s._-]+", "", name).casefold()


def n_wanted(names: Iterable[object], wanted: Set[str]) -> int:
    """How many of the `wanted` keys are among these `names`."""
    return len(wanted & {column_key(str(name)) for name in names})


def check_size(path: Path, n_rows: int, n_columns: int) -> None:
    """Refuse the table at `path` if its `n_rows` and `n_columns` are past the limits."""
    if n_rows > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it by participant.")
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(f"{path} has more than {MAX_CELLS:,} cells. Remove unused columns.")


def count_lines(path: Path) -> int:
    """The lines of a text file, counted without holding it in memory; 0 for other files."""
    if path.suffix.lower() in (*WORKBOOKS, *READERS, ".json"):
        return 0
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(2**20), b""))


def read_file(
    path: Path, wanted: Set[str], chosen: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Read the table in one file.

    Parameters
    ----------
    path
        A text file, JSON, a workbook, or a statistics program's file.
    wanted
        The `column_key` of each column that may be there. They tell the header from a title,
        and the sheet of trials from other sheets.
    chosen
        The sheet or table to read, where the file has several.

    Returns
    -------
    table
        The text under the header, indexed by row number. A name's second use gets " (2)".
    notes
        What the user should check.
    """
    notes: list[str] = []
    # Where columns are given by number, a cell that says "correct" is no heading.
    wanted = {key for key in wanted if re.fullmatch(r"column\d+", key)} or wanted
    if path.suffix.lower() in WORKBOOKS:
        sheets = {name: _headed(grid, wanted) for name, grid in formats.read_sheets(path).items()}
        hits = {name: _find_header(_head(grid), wanted)[1] for name, grid in sheets.items()}
        filled = {name: n for name, n in hits.items() if len(sheets[name])}
        grid = sheets[_choose(path, filled or hits, chosen, notes)]
    elif path.suffix.lower() in READERS:
        tables = formats.read_objects(path)
        hits = {name: n_wanted(table, wanted) for name, table in tables.items()}
        table = tables[_choose(path, hits, chosen, notes)]
        check_size(path, *table.shape)
        grid = formats.as_grid(table)
    else:
        text, notes = read_text(path)
        text = text.replace("\ufeff", "")  # files that were joined keep their byte-order marks
        if path.suffix.lower() == ".json" or re.match(r'\s*(\[\s*)?\{\s*"', text):
            records = formats.read_json(path, text, lambda names: n_wanted(names, wanted))
            check_size(path, len(records), len(set().union(*records)))
            grid = formats.as_grid(pd.DataFrame(records, dtype=object))
        else:
            grid = _headed(_text_grid(path, text, wanted), wanted)
    if grid.empty:
        return grid, notes
    grid = _from_header(path, grid, wanted)
    header = grid.iloc[0].str.strip()
    if (header.str.endswith("_raw") & header.shift(-1).eq("")).any():
        raise NoTable(
            f"{path.name} is PsychoPy's summary of a loop, with a row for each condition. Give "
            "the CSV file that has a row for each trial."
        )
    header = header[header != ""]
    uses = header.groupby(header).cumcount() + 1
    names = header.where(uses == 1, [f"{name} ({uses[place]})" for place, name in header.items()])
    return grid[header.index].iloc[1:].set_axis(names.tolist(), axis=1), notes


def _n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _find_header(rows: Rows, wanted: Set[str]) -> tuple[int, int]:
    """The header's position, and how many wanted names show it to be the header."""
    hits = [n_wanted(row, wanted) for row in rows]
    # One wanted name in several rows is a value, such as "correct".
    if sum(hits) == 1 or max(hits, default=0) > 1:
        # A line such as "participant,007" may stand above a wider, true header.
        best = max(range(len(rows)), key=lambda row: (hits[row], _n_filled(rows[row])))
        return best, hits[best]
    widest = max(map(_n_filled, rows), default=0)
    return next((i for i, row in enumerate(rows) if _n_filled(row) > widest / 2), 0), 0


def _has_number(row: Sequence[str]) -> bool:
    return any(re.fullmatch(_NUMBER, cell.strip()[:40]) for cell in row)


def _head(grid: pd.DataFrame) -> Rows:
    return list(grid[:_HEAD_ROWS].to_numpy().tolist())


def _headed(grid: pd.DataFrame, wanted: Set[str]) -> pd.DataFrame:
    """`grid`, under column1, column2 and so on if it has a number where its header would be."""
    top, hits = _find_header(rows := _head(grid), wanted)
    if hits or not rows or not _has_number(rows[top]):
        return grid
    names = [f"column{n + 1}" for n in range(grid.shape[1])]
    return pd.concat([pd.DataFrame([names], columns=grid.columns, dtype=object), grid.iloc[top:]])


def _choose(path: Path, hits: Mapping[str, int], chosen: str | None, notes: list[str]) -> str:
    """The sheet or table that the user has `chosen`, or that has the most wanted columns."""
    if chosen:
        # A MATLAB struct has a table for each size of array, named as in stim:40x3.
        named = {name: n for name, n in hits.items() if chosen in (name, name.partition(":")[0])}
        if not named:
            raise NoTable(f"{path.name} has no '{chosen}'. Give --table one of: {some([*hits])}.")
        hits = named
    most = max(hits.values())
    best = [name for name, n in hits.items() if n == most]
    best = [name for name in best if name.rpartition(":")[0] not in best]  # the plainer reading
    if most and len(best) > 1:
        raise InputError(
            f"{path.name} has the same columns in several sheets or tables ({some(best)}). Choose "
            f"one, as in --table {quoted(best[0])}, or save each as a file of its own."
        )
    if others := [name for name, n in hits.items() if name != best[0] and n >= min(most, 2)]:
        notes.append(f"Read '{best[0]}' in {path.name}. --table chooses another: {some(others)}.")
    return best[0]


def _from_header(path: Path, grid: pd.DataFrame, wanted: Set[str]) -> pd.DataFrame:
    top, _ = _find_header(rows := _head(grid), wanted)
    filled = list(map(_n_filled, rows))
    if sum(n > max(2, 0.7 * filled[top]) for n in filled[:top]) > 1:
        raise InputError(
            f"{path.name} has data above the header in row {grid.index[top]}. Put the header first."
        )
    return grid.iloc[top:]


def _split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a stray quote under the wrong delimiter swallows the lines after it
        return []


def _plausibility(rows: Rows, wanted: Set[str]) -> tuple[int, bool]:
    """How many wanted names a delimiter finds, and whether it gives rows of one width."""
    top, hits = _find_header(rows, wanted)
    widths = [len(row) for row in rows[top:] if _n_filled(row)]
    regular = sum(0 <= width - widths[0] <= 1 for width in widths) > 0.8 * len(widths)
    return hits, regular and widths[0] > 1


def _text_grid(path: Path, text: str, wanted: Set[str]) -> pd.DataFrame:
    """The cells, indexed by row number."""
    if "\0" in text:
        raise InputError(f"{path.name} is not a text table or a workbook. Save it as CSV (UTF-8).")
    head = text[:2_000_000].split("\n")[:_HEAD_ROWS]
    lines = [re.sub(r"^[#%] *", "", line) for line in head]  # numpy puts its header behind a #
    delimiter = max(_DELIMITERS, key=lambda mark: _plausibility(_split(lines, mark), wanted))
    rows = _split(lines, delimiter)
    if not any(map(_n_filled, rows)):
        return pd.DataFrame()
    top, hits = _find_header(rows, wanted)
    header, below = rows[top], [row for row in rows[top + 1 :] if _n_filled(row)]
    # R's write.table gives row names no heading. With commas, unquoted decimal commas look alike.
    one_more = all(len(row) == len(header) + 1 for row in below) and any(r[-1] for r in below)
    if one_more and (delimiter != "," or lines[top + 1].startswith('"')):
        header = ["", *header]
    try:
        grid = _parse(path, text, delimiter, max(len(header) + 1, *map(len, rows)))
        _check_rows(path, text, grid.iloc[top + 1 :], delimiter, len(header))
    except InputError as error:
        if hits or _has_number(header):
            raise
        raise NoTable(str(error)) from None  # prose, such as a README
    grid.iloc[top, : len(header)] = header
    return grid.iloc[:, : len(header)]


def _parse(path: Path, text: str, delimiter: str, width: int) -> pd.DataFrame:
    check_size(path, text.count("\n") - 1, width - 1)
    # pandas takes the table's width from the first line, which may be a short title.
    source = io.BytesIO(f"{delimiter.join('x' * width)}\n{text}".encode())
    as_typed = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    separator = r"\s+" if delimiter == " " else delimiter
    try:
        return pd.read_csv(source, sep=separator, header=None, dtype=object, **as_typed).drop(0)
    except pd.errors.ParserError as error:
        place = re.search(r"(line|row) (\d+)", str(error))
        row = f", row {int(place[2]) - (place[1] == 'line')}" if place else ""
        raise InputError(
            f"{path.name}{row} has too many cells or an unclosed quote. Mend that row."
        ) from None


def _check_rows(path: Path, text: str, body: pd.DataFrame, delimiter: str, width: int) -> None:
    """Refuse a row whose cells may not be under their headings."""

    def refuse(bad: pd.Series, problem: str) -> None:
        if bad.any():
            raise InputError(f"{path.name}, row {bad.idxmax()} {problem}")

    def holds_rows(cell: str) -> bool:
        """A cell may have line breaks, but not with a row's separators on each line."""
        n_lines = len(re.findall(r"\n+", cell)) if "\n" in cell else 0
        return n_lines > 0 and cell.count(delimiter) >= max(width - 1, n_lines * (width - 2))

    if '"' in text:
        swallowing = set(filter(holds_rows, pd.unique(body.to_numpy().ravel())))
        problem = "has a quotation mark that takes the next rows into one cell. Remove it."
        refuse(body.isin(swallowing).any(axis=1), problem)
    refuse(
        body.iloc[:, width:].ne("").any(axis=1),
        f"has more cells than the header's {width}. Name every column, and put quotes round cells "
        "that contain the separator.",
    )
    if delimiter == " ":  # an empty cell leaves no trace, so the cells after it move left
        ends_empty = [n for n, line in enumerate(text.split("\n"), 1) if line.rstrip()[-2:] == '""']
        refuse(
            body[width - 1].eq("") & body[0].ne("") & ~body.index.isin(ends_empty),
            f"has fewer cells than the header's {width}, so the empty one cannot be told. Write NA "
            "there, or save the file with tabs or commas.",
        )
