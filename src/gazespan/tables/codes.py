"""Words, codes and numbers in the cells of users' tables, read in one way for tasks and rosters."""

import re
from collections.abc import Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazespan.tables.reading import BLANKS, described, each_text, refuse

Floats = NDArray[np.float64]

NOT_GIVEN = BLANKS - {"none"}  # which can name a group, or a level such as no medication
TRUTH = dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0)
TRUTH |= dict.fromkeys(("0", "false", "f", "no", "n"), 0.0)
RIGHT = TRUTH | {"correct": 1.0, "right": 1.0, "incorrect": 0.0, "wrong": 0.0, "error": 0.0}
DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{4}_\w{3}_\d\d"
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?")
_SUMMARY = re.compile(r"(?i)((.+ |sub)?totals?|sum|mean|average|median|summe|gesamt|n ?= ?\d+):?")
_SPREAD = re.compile(r"(?i)(sd|sem?|st\.? ?dev|min|max|count|n):?")
_KINDS_OF_STRAY = 5
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def plain_label(text: str) -> str:
    """One spelling of `text` for 2, 2.00 and 2.0e+00. Leading zeros, fractions and 2,000 stay."""
    if re.fullmatch(r"-?\d\.\d+[eE][-+]\d\d", text) and float(text).is_integer():
        return str(int(float(text)))
    whole = re.fullmatch(r"(?!-?[1-9]\d{0,2},000$)(-?\d*)[.,]0+", text)
    if not whole:
        return text
    return whole[1] if whole[1].strip("-") else "0"


def group_label(text: str) -> str:
    """As `plain_label`, but 02 is 2 as well: unlike IDs, groups are numbered by hand."""
    return re.sub(r"^0+(?=\d+$)", "", plain_label(text))


def plain_code(text: str) -> str:
    """One spelling of a code, whatever its case, and for PsychoPy's ['f'] and f. A blank is ""."""
    code = re.sub(r"""^\[['"](.*)['"]\]$""", r"\1", normalize("NFKC", text).strip().casefold())
    return "" if code in NOT_GIVEN else group_label(code)


def is_blank(cells: pd.Series) -> NDArray[np.bool_]:
    """Which `cells` are empty, or hold R's, Excel's or PsychoPy's word for empty."""
    return each_text(cells, lambda text: text.lower() in BLANKS)


def is_summary(ids: pd.Series) -> NDArray[np.bool_]:
    """Which `ids` name no person, but a spreadsheet's row of totals or means."""
    found = each_text(ids, lambda text: bool(_SUMMARY.fullmatch(text)))
    if found.any():  # alone, SD may be someone's initials
        found |= each_text(ids, lambda text: bool(_SPREAD.fullmatch(text)))
    return found


def decode(cells: pd.Series, meanings: Mapping[str, float]) -> Floats:
    """The number that `meanings` gives to each cell's `plain_code`, or NaN if it gives none."""
    return each_text(cells, lambda text: float(meanings.get(plain_code(text), np.nan)))


def truths(cells: pd.Series) -> Floats:
    """1, 0, or NaN for a blank. An unknown word is refused, never taken for false."""
    values = decode(cells, TRUTH)
    refuse(cells, np.isnan(values) & ~is_blank(cells), "is neither true nor false. Recode it.")
    return values


def to_number(text: str) -> float:
    """`text` as a number, with a point or a comma for its decimal mark. Other text gives NaN."""
    return float(text.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(text) else np.nan


def numbers(cells: pd.Series) -> Floats:
    """Read a column of numbers.

    Parameters
    ----------
    cells
        A column from `read_table`. Text is refused. So is a number such as 1,200, which may be
        about one or about a thousand, unless other cells show that its mark is a decimal one.

    Returns
    -------
    numpy.ndarray
        The numbers, with NaN for blanks.
    """
    values = each_text(cells, to_number)
    refuse(cells, ~np.isfinite(values) & ~is_blank(cells), "is not a number. Correct or empty it.")
    texts = set(cells[np.isfinite(values)].unique().tolist())
    doubtful = set(filter(_MAYBE_THOUSANDS.fullmatch, texts))
    others = texts - doubtful
    decimal_marks = set(re.findall(r"[.,]", "".join(others)))
    # A point is the usual decimal mark, but not among whole numbers such as 900 and 950.
    if not decimal_marks and not any(abs(to_number(text)) >= 100 for text in others):
        decimal_marks = {"."}
    refuse(
        cells,
        cells.isin([text for text in doubtful if text[-4] not in decimal_marks]),
        "may hold a decimal mark or a thousands separator. Save the column without thousands "
        "separators, as in 1200, or with other than three decimals, as in 1.2000.",
    )
    return values


def numbers_among_strays(cells: pd.Series, most: float, notes: list[str]) -> Floats:
    """As `numbers`, for a column that scoring can do without. A stray such as "timeout" is a blank.

    Parameters
    ----------
    cells
        A column from `read_table`.
    most
        The share of cells that may be strays. With more, or of many kinds, the text means
        something, and is refused.
    notes
        Gets a note of the strays.
    """
    stray = np.isnan(each_text(cells, to_number)) & ~is_blank(cells)
    if not 0 < stray.mean() <= most or cells[stray].nunique() > _KINDS_OF_STRAY:
        return numbers(cells)
    values = numbers(cells.astype(str).mask(stray, ""))
    notes.append(described(cells, stray, "is not a number, and was read as a blank."))
    return values
