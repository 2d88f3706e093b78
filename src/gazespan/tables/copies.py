"""Finds trials that a table holds twice: in two files, or pasted twice in one.

Trials in a fixed order can repeat by chance. So equal rows are copies only if they also share
something that would not: a trial's number, response times, or the same mistakes.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from gazespan.core.words import some
from gazespan.tables.codes import plain_code, to_number
from gazespan.tables.reading import FOLDER, each_text
from gazespan.tables.trial_table import (
    Flags,
    Ints,
    TrialTable,
    combined,
    distinct_within,
    total_within,
)

_COPY_NAME = re.compile(r"conflict|copy|kopie|copie|\(\d+\)", re.IGNORECASE)
_MEASUREMENT = r".*(rt|time|latency|onset|started)(s|ms)?"
_SHORT_RUN, _LONG_RUN = 8, 32  # rows, with and without a measurement
_LEAST_ERRORS = 5


def drop_copies(table: TrialTable, scored: Sequence[str]) -> None:
    """Leave out the copies, unless `--keep repeats` is given.

    Parameters
    ----------
    table
        The table. Its values have `wrong`, which is true for a mistake.
    scored
        The values that say what a trial showed and how it was answered.
    """
    if "repeats" in table.options.keep:
        return
    for find, why in ((_in_other_files, "another file holds too"), (_pasted_again, "come twice")):
        copies = find(table, combined(*(table.values[name] for name in scored)))
        files = some(table.file_names[copies].unique())
        table.drop(copies, f"of {files} that {why} (--keep repeats scores them)")


def _hashed(rows: Ints) -> np.ndarray:
    """One number for each row of a matrix."""
    weights = np.random.default_rng(0).integers(2**63, size=rows.shape[1])
    return np.asarray(rows @ weights)


def _comparable(cells: pd.Series) -> Ints:
    """Codes with 0 for a blank. Numbers are rounded, as the program that merged them may have."""

    def plain(text: str) -> str:
        number = to_number(text)
        return plain_code(text) if np.isnan(number) else f"{number:.3f}"

    return combined(np.append("", each_text(cells, plain)))[1:]


def _in_other_files(table: TrialTable, kinds: Ints) -> Flags:
    copies, names = np.zeros(len(kinds), bool), table.file_names.to_numpy()
    sources = pd.Series(kinds).groupby([table.people, table.files]).indices
    rivals: dict[object, list[Ints]] = {}
    for (person, _), rows in sources.items():
        # Where each file is a person, a copy has another ID, but it begins in the same way.
        rivals.setdefault(person if table.id_column else kinds[rows[:4]].tobytes(), []).append(rows)
    if len(rivals) == len(sources):
        return copies
    own = [name for name in table.frame if not re.fullmatch(f"file|{FOLDER}", name)]
    cells = np.column_stack([_comparable(table.frame[name]) for name in own])
    wrong = table.values["wrong"].to_numpy()
    for alike in rivals.values():
        alike.sort(key=lambda rows: (-len(rows), len(names[rows[0]])))  # the one to keep is first
        for whole, part in itertools.combinations(alike, 2):
            varied = np.count_nonzero(np.diff(kinds[part])) >= _LONG_RUN
            same_answers = varied and kinds[part].tobytes() in kinds[whole].tobytes()
            original, name = Path(names[whole[0]]).stem, names[part[0]]
            if same_answers and wrong[part].sum() >= _LEAST_ERRORS:
                copies[part] |= not _labelled_apart(cells[whole], cells[part])
            elif table.id_column or same_answers or (original in name and _COPY_NAME.search(name)):
                copies[part] |= _holds(cells[whole], cells[part])
    return copies


def _labelled_apart(one: Ints, other: Ints) -> bool:
    """Whether a column, such as a day, has one value in each source, and they differ."""
    constant = (np.ptp(one, axis=0) == 0) & (np.ptp(other, axis=0) == 0)
    return bool((constant & (one[0] > 0) & (other[0] > 0) & (one[0] != other[0])).any())


def _holds(whole: Ints, part: Ints) -> bool:
    """Whether one source has all of another's rows, in the columns that both fill."""
    shared = whole.any(axis=0) & part.any(axis=0)
    whole, part = _hashed(whole[:, shared]), _hashed(part[:, shared])
    if len(np.unique(part)) > 0.9 * len(part):  # rows so distinct can be known in any order
        return Counter(part.tolist()) <= Counter(whole.tolist())
    return part.tobytes() in whole.tobytes()


def _pasted_again(table: TrialTable, kinds: Ints) -> Flags:
    source = combined(table.people, table.files)
    row = combined(source, *(cells for _, cells in table.frame.items()))
    again = pd.Series(row).duplicated().to_numpy()
    copies = np.zeros(len(row), bool)
    if not again.any():
        return copies

    # Rows are distinctive where they hold more than a few labels, such as a response time.
    n_rows, n_distinct = np.bincount(source)[source], distinct_within(source, row)
    distinctive = (n_distinct > 3 * distinct_within(source, kinds)) & (n_distinct >= n_rows / 4)
    if (counter := table.counter()) is not None:
        n_numbers = distinct_within(source, counter)
        copies |= again & (n_numbers == n_distinct)  # nothing else repeats a trial's number
        distinctive &= (2 * n_numbers > n_distinct) | bool(table.named_like(_MEASUREMENT))
    has_counts = total_within(source, table.values["n_trials"] > 1) > 0
    all_doubled = total_within(source, np.bincount(row)[row] == 1) == 0
    copies |= again & all_doubled & (distinctive | has_counts)
    order, wrong = np.argsort(source, kind="stable"), table.values["wrong"].to_numpy()
    for rows in _repeated_runs(row, order, _SHORT_RUN):
        copies[rows] |= distinctive[rows]
    for rows in _repeated_runs(row, order, _LONG_RUN):
        copies[rows] |= wrong[rows].sum() >= _LEAST_ERRORS
    return copies


def _repeated_runs(row: Ints, order: Ints, width: int) -> list[Ints]:
    """The places of each stretch of `width` or more rows that came before in the same order."""
    if len(row) < 2 * width:
        return []
    windows = sliding_window_view(row[order], width)
    # In a sorted table, long runs of equal rows are natural.
    varied = (windows[:, 1:] != windows[:, :-1]).sum(axis=1) >= width / 2
    lags = pd.Series(np.arange(len(windows))).groupby(_hashed(windows), sort=False).diff()
    starts = np.flatnonzero(varied & (lags >= width))  # a shorter lag is a cycle of the design
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > 1) + 1)
    return [order[run[0] : run[-1] + width] for run in runs if len(run)]
