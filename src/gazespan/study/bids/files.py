"""BIDS's TSV and JSON files, and what is kept out of them."""

import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from gazespan.store.derived import as_cell, spreadsheet_safe

MISSING = "n/a"
_MACHINE_PATH = re.compile(r"(~?/|\\\\|[A-Za-z]:[\\/]).*[^\\/]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?")


def impersonal(value: Any) -> Any:
    """A setting or a trial's value, with paths cut to their file names and dates taken out."""
    if isinstance(value, dict):
        return {impersonal(key): impersonal(each) for key, each in value.items()}
    if isinstance(value, list):
        return [impersonal(each) for each in value]
    if not isinstance(value, str):
        return value
    # A Windows path splits at both kinds of slash, whichever system wrote it.
    text = PureWindowsPath(value).name if _MACHINE_PATH.fullmatch(value) else value
    return _DATE.sub("DATE", text)


def write_json(path: Path, values: dict[str, Any]) -> None:
    known = {key: value for key, value in values.items() if value is not None}
    path.write_bytes(json.dumps(known, indent=1, ensure_ascii=False).encode() + b"\n")


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    cells = table.convert_dtypes()  # whole numbers lose their .0
    for name in cells.select_dtypes(exclude="number"):
        cells[name] = cells[name].astype(object).map(_cell, na_action="ignore")
    cells[cells.select_dtypes("floating").columns] += 0.0  # which turns -0.0 into 0.0
    path.parent.mkdir(parents=True, exist_ok=True)
    spreadsheet_safe(cells).to_csv(path, sep="\t", index=False, na_rep=MISSING, lineterminator="\n")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return " ".join(value.split()) or MISSING  # many readers split at every tab and line end
    return as_cell(value)
