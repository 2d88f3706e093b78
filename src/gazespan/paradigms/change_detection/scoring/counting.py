"""From rows of trials to each person's counts, which every fit of the capacity model starts from.

Rows have `set_size`, `n_changes`, `n_trials`, `n_change_responses` and perhaps `n_missed`. A trial
that was not answered in time has n_trials = 0 and n_missed = 1.
"""

import numpy as np
import pandas as pd

from gazespan.models.capacity.counts import Counts, counts_of
from gazespan.models.capacity.design import Design, Ints

COUNTS = ["n_trials", "n_change_responses", "n_missed"]
CELL = ["level", "set_size", "n_changes"]


def with_counts(trials: pd.DataFrame) -> pd.DataFrame:
    """A session's completed and missed trials as such rows. A missed one has no `response`."""
    missed = trials["response"].isna()
    return trials.assign(
        set_size=trials["set_size"].astype(int),
        n_changes=trials["n_changes"].astype(int),
        n_trials=(~missed).astype(int),
        n_change_responses=trials["response"].eq("change").astype(int),
        n_missed=missed.astype(int),
    )


def sum_cells(rows: pd.DataFrame, person: Ints, levels: pd.Series | None) -> pd.DataFrame:
    """Sum each person's rows into cells. The columns are CELL and COUNTS; the index is the person.

    `levels` names each row's guessing rate, if there are several. A person's rates are their own,
    so each person's names are numbered from 0 in sorted order.
    """
    level = np.zeros(len(rows), int)
    if levels is not None:
        codes = pd.Series(pd.factorize(levels, sort=True, use_na_sentinel=False)[0])
        level = codes.groupby(person).rank(method="dense").to_numpy(int) - 1
    cells = rows.reindex(columns=[*CELL, *COUNTS], fill_value=0).astype(int)
    cells["level"], cells["person"] = level, person
    return cells.groupby(["person", *CELL], as_index=False).sum().set_index("person")


def count_responses(cells: pd.DataFrame, task: str) -> Counts:
    """Put everyone's cells in one design, and allow for missed trials.

    Parameters
    ----------
    cells
        As `sum_cells` gives them. People are numbered from 0, with no gaps.
    task
        canonical, partial-report or multiple-change.
    """
    kinds, kind = np.unique(cells[CELL].to_numpy(int), axis=0, return_inverse=True)
    summed = np.zeros((cells.index.max() + 1, len(kinds), len(COUNTS)), int)
    np.add.at(summed, (cells.index, kind.ravel()), cells[COUNTS].to_numpy(int))
    (level, set_size, n_changes), (trials, responses, missed) = kinds.T, summed.transpose(2, 0, 1)
    design = Design(task, set_size, n_changes, 1, level).with_trials(trials)
    return counts_of(design, responses, missed)
