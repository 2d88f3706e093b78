"""Workbooks, JSON, and the data files of SPSS, R and MATLAB."""

import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.tables.matlab import read_matlab

WORKBOOKS = (".xlsx", ".xlsm")
MAX_UNPACKED_MEGABYTES = 500
MAX_JSON_MEGABYTES = 100  # parsed, it takes many times as much
_MAX_SHEET_COLUMNS = 2000

Record = dict[str, Any]
CountWanted = Callable[[Iterable[str]], int]


class NoTable(InputError):
    """A file that gives no table. In a folder, it is skipped."""


class Unreadable(NoTable):
    """One that may yet hold someone's trials, so the user is told why it was skipped."""


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None or value is pd.NA else str(value)


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Each sheet of a workbook as text, indexed by row number. Empty rows are left out."""
    import openpyxl
    from openpyxl.cell.cell import ERROR_CODES

    def grid(sheet: Any) -> pd.DataFrame:
        sheet.reset_dimensions()  # or every row would be padded to the widest
        rows = {}
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            # Cells such as #DIV/0! must not pass for blanks.
            cells = ["#ERROR" if c in ERROR_CODES else _text(c) for c in row[:_MAX_SHEET_COLUMNS]]
            if any(cells):
                rows[number] = dict(enumerate(cells))
        return pd.DataFrame(list(rows.values()), list(rows), dtype=object).fillna("")

    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            if sum(each.file_size for each in archive.infolist()) <= MAX_UNPACKED_MEGABYTES * 1e6:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                return {sheet.title: grid(sheet) for sheet in book.worksheets}
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(
            f"{path.name} is not a readable .xlsx workbook. Save it again, without a password."
        ) from None
    raise InputError(f"{path.name} unpacks to over {MAX_UNPACKED_MEGABYTES} MB. Save it as CSV.")


def read_json(path: Path, text: str, n_wanted: CountWanted) -> list[Record]:
    """The records in `text`, which may have a list or a record on each line.

    `n_wanted` counts the names that a trial may have, among a record's keys.
    """
    if len(text) > MAX_JSON_MEGABYTES * 1e6:
        raise InputError(f"{path.name} is over {MAX_JSON_MEGABYTES} MB. Split it, or save a CSV.")
    listed = "[" + re.sub(r"(?<=[\]}])([ \t]*\n\s*)(?=[\[{])", r",\1", text) + "]"
    try:
        parts = enumerate(json.loads(listed, parse_int=str), 1)
        lists = [found for n, part in parts for found in _lists(part, str(n), n_wanted)]
    except (ValueError, RecursionError) as error:
        # A broken list may be someone's trials, so it is never skipped.
        kind = InputError if re.search(r"\[\s*[\[{]", text) else NoTable
        raise kind(f"{path.name} is not whole JSON ({error}). Mend it, or move it away.") from None
    if sum(len(rows) for _, rows in lists) < 2:
        raise NoTable(f"{path.name} holds no list of trials. Save one, as jsPsych does, or a CSV.")
    if sum(len(rows) > 1 for _, rows in lists) > 1:  # they may be different people's
        return [row | {"json_list": place} for place, rows in lists for row in rows]
    return [row for _, rows in lists for row in rows]


def _lists(node: object, place: str, n_wanted: CountWanted) -> list[tuple[str, list[Record]]]:
    """The lists of records in `node`, by their place, with the values that stand beside them."""
    if isinstance(node, list):
        if records := [row for row in node if isinstance(row, dict)]:
            return [(place, records)]
        node = dict(enumerate(node, 1)) if any(type(each) is list for each in node) else None
    if not isinstance(node, dict):
        return []
    beside = {key: value for key, value in node.items() if not isinstance(value, list | dict)}
    found = [
        (inner, [beside | row for row in rows])
        for key, value in node.items()
        for inner, rows in _lists(value, f"{place}/{key}", n_wanted)
        # A trial may hold a list too, such as its mouse's path.
        if len(rows) > 1 and n_wanted(set().union(*rows)) >= n_wanted(beside)
    ]
    return found or [(place, [node])]


def _spss(path: Path) -> dict[str, Any]:
    import pyreadstat

    frame, about = pyreadstat.read_sav(str(path))
    for column, labels in about.variable_value_labels.items():
        # A label says what a code means, unless it only spells the number out, as "4 items" does.
        if not all(_text(code) in re.findall(r"\d+", label) for code, label in labels.items()):
            frame[column] = [labels.get(code, code) for code in frame[column]]
    return {path.stem: frame}


def _r(path: Path) -> dict[str, Any]:
    import rdata

    if path.suffix.lower() == ".rds":
        return {path.stem: rdata.read_rds(path, default_encoding="utf-8")}
    return dict(rdata.read_rda(path, default_encoding="utf-8"))


READERS = {".sav": _spss, ".mat": read_matlab, ".rds": _r, ".rdata": _r, ".rda": _r}


def read_objects(path: Path) -> dict[str, pd.DataFrame]:
    """Each table in a statistics program's file, longest first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes of object that are not tables
            found = READERS[path.suffix.lower()](path)
    except ImportError as error:
        raise InputError(
            f"Reading {path.name} needs {error.name}. Install gazespan with its `tables` extra, or "
            "save the table as CSV."
        ) from None
    except Exception as error:  # each library has its own kinds
        raise Unreadable(f"{path.name} cannot be read ({error}). Save the table as CSV.") from None
    tables = {name: each for name, each in found.items() if isinstance(each, pd.DataFrame)}
    if all(table.empty for table in tables.values()):
        raise NoTable(
            f"{path.name} holds no flat table: a data frame, a matrix, or arrays of one size. "
            "Save the trials as CSV; in MATLAB, with writetable."
        )
    return dict(sorted(tables.items(), key=lambda pair: -len(pair[1])))


def as_grid(table: pd.DataFrame) -> pd.DataFrame:
    """The cells of `table` as text. Row 0 is its header."""
    columns = [[str(head), *map(_text, cells.tolist())] for head, cells in table.items()]
    return pd.DataFrame(columns, dtype=object).T
