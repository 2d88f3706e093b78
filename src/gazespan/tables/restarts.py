"""Finds the runs in a user's table that were cut short and begun again.

A sitting is one person's trials at one visit that a column names. It has several runs where it
has several files or start times, or where its trial count begins again.
"""

import re

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import some
from gazespan.tables.codes import DATE
from gazespan.tables.labels import CONDITION
from gazespan.tables.reading import each_text
from gazespan.tables.trial_table import Ints, TrialTable, combined, total_within, varies_within

_STAMP = r"(session|start|exp|experiment|test)?(date|datetime|starttime|start|time|timestamp)|runid"
_BLOCK_IN_NAME = r"(?i)(block|blk|part)[-_ ]?\d+"
_WHOLE, _CUT_SHORT, _UNCLEAR = range(3)  # verdicts on a run
_MOST_STARTS = 3  # in one person's file, on average; a stamp with more is a running clock
_FULL = 0.95  # of the longest file
_FULL_COUNT = 0.8  # of the highest trial number


def read_runs(table: TrialTable, sitting: Ints, part: np.ndarray) -> None:
    """Leave out the runs that were clearly cut short, and ask about those that may be blocks.

    Parameters
    ----------
    table
        The table. Its values get `full_run`, which counts each sitting's full runs from 1.
    sitting
        A number for each row's sitting.
    part
        Values that a lab may give a file to each level of, such as set sizes.
    """
    launch, day = _launches(table, sitting, part)
    runs = _runs(table, sitting, launch, day=day)
    if runs["day"].str.match(r"\d{4}\D\d\d").all():  # other dates keep the table's order
        runs = runs.sort_values("day", kind="stable")
    is_short = runs["n"] < _FULL * runs.groupby(["sitting", "day"])["n"].transform("max")
    is_short |= runs["n"] < 2 / 3 * _longest_to_come(runs, "n")
    is_short &= ~runs["has_own_condition"]
    full_so_far = (~is_short).groupby(runs["sitting"]).cumsum().sort_index()
    table.values["full_run"] = full_so_far.clip(1).to_numpy()[launch]
    if "restarts" in table.options.keep:
        return
    verdict = _judge(runs, is_short)[launch]
    verdict = np.where(verdict == _WHOLE, _before_a_new_count(table, launch), verdict)
    sources = table.file_names if table.path.is_dir() else table.values["participant"]
    if (verdict == _UNCLEAR).any() and "restarts" not in table.options.drop:
        raise InputError(
            "A short run of trials may be a block, or a start that was given up, in: "
            f"{some(sources[verdict == _UNCLEAR].unique())}. To score such runs with the rest, "
            "give --keep restarts --pool visit. To leave them out, give --drop restarts. If they "
            "are visits, name those with --column visit=NAME or --id-from-name."
        )
    which = some(sources[verdict != _WHOLE].unique())
    why = f"of runs that were cut short and run again: {which} (--keep restarts scores them)"
    table.drop(verdict != _WHOLE, why)


def _found_in(cells: pd.Series, pattern: str) -> np.ndarray:
    return each_text(cells, lambda text: match[0] if (match := re.search(pattern, text)) else "")


def _launches(table: TrialTable, sitting: Ints, part: np.ndarray) -> tuple[Ints, np.ndarray]:
    """For each row, a number for the start of the task that it is from, and its day or ""."""
    launch, day = combined(sitting, table.files), _found_in(table.file_names, DATE)
    most_starts = _MOST_STARTS * (launch.max() + 1)
    for name in table.named_like(_STAMP):
        codes = table.codes(name)
        if not table.is_pooled(name) and table.are_few(combined(sitting, codes).max()):
            own_day = _found_in(table.frame[name], DATE)
            day = np.where(own_day == "", day, own_day)
            is_start = np.count_nonzero(np.diff(codes)) < most_starts
            launch = combined(launch, codes if is_start else day)
    # Files of one day that share no block, trial number or the like are parts of one session.
    session, block = combined(sitting, day), table.block_column
    parts = [part, table.counter(), _found_in(table.file_names, _BLOCK_IN_NAME)]
    for values in (*parts, table.codes(block) if block else None):
        if values is not None and launch.max() > session.max():
            overlap = total_within(session, varies_within(combined(session, values), launch))
            launch = combined(session, np.where(overlap, launch, -1))
    return launch, day


def _runs(table: TrialTable, sitting: Ints, run: Ints, **others: np.ndarray) -> pd.DataFrame:
    """A row for each run, with its sitting, its `n` trials, and its last value of the `others`."""
    rows = pd.DataFrame({"sitting": sitting, "has_own_condition": False, **others})
    for column in table.named_like(CONDITION) if run.max() > sitting.max() else ():
        level = combined(sitting, table.codes(column))
        rows["has_own_condition"] |= ~varies_within(level, run) & ~varies_within(run, level)
    return rows.groupby(run).last().assign(n=np.bincount(run, table.values["n_trials"]))


def _longest_to_come(runs: pd.DataFrame, length: str) -> pd.Series:
    return runs[::-1].groupby("sitting")[length].cummax()[::-1]


def _judge(runs: pd.DataFrame, is_short: pd.Series) -> Ints:
    """The verdict on each run, by its number.

    A short run was clearly given up if a longer one follows, and the trials that remain are as
    many as in other sittings that have no such run.
    """
    remaining = runs["n"].mask(is_short, 0).groupby(runs["sitting"]).sum()
    verdict = np.where(is_short.sort_index(), _UNCLEAR, _WHOLE)
    followed = runs["n"] < _longest_to_come(runs, "n")
    for run, sitting, n in runs.loc[is_short & followed, ["sitting", "n"]].itertuples():
        have_one = remaining.index.isin(runs["sitting"][is_short & (runs["n"] == n)])
        alike = np.isclose(remaining, remaining[sitting], rtol=1 - _FULL)
        if (alike & ~have_one).sum() >= have_one.sum():
            verdict[run] = _CUT_SHORT
    return verdict


def _before_a_new_count(table: TrialTable, launch: Ints) -> Ints:
    """The verdict on each row, where the trial count breaks off and begins again in one file."""
    if (counter := table.counter()) is None:
        return np.full(len(launch), _WHOLE)
    steps = pd.Series(counter).groupby(launch).diff()
    in_order = steps.value_counts().max() > 0.8 * len(steps)  # not sorted, nor thinned out
    numbers_repeat = total_within(launch, pd.Series(combined(launch, counter)).duplicated()) > 0
    begins = (steps < 0) & numbers_repeat & in_order
    if table.block_column:  # the count may begin again in each block, but the blocks do not
        block = pd.Series(table.codes(table.block_column))
        begins &= block == block.groupby(launch).transform("first")
    stretch = combined(launch, begins.groupby(launch).cumsum())
    runs = _runs(table, launch, stretch, trial=counter)
    is_short = runs["trial"] < _FULL_COUNT * _longest_to_come(runs, "trial")
    return _judge(runs, is_short & ~runs["has_own_condition"])[stretch]
