"""From rows of trials or counts to a result for each person or condition.

Rows have `set_size`, `n_changes`, `n_trials` and `n_change_responses`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazespan.core.scoring import ScoringOptions
from gazespan.models.capacity.analysis import (
    KEYS,
    Analysis,
    Values,
    analyse,
    no_estimates,
    unfitted,
)
from gazespan.models.capacity.attention import MIN_UNSEEN, verified_attention
from gazespan.models.capacity.design import Design, Ints
from gazespan.models.capacity.goodness import discrimination

MIN_TRIALS = 20
_COUNTS = ["n_trials", "n_change_responses"]


@dataclass(frozen=True)
class Estimate:
    labels: dict[str, str]  # its level of each grouping column
    values: Values
    analysis: Analysis | None = None  # shared by all the groups that have the same cells


def label_key(column: str) -> str:
    """The key for a grouping column in a result: a condition may well be called "attention"."""
    return f"{column}_level" if column in (*KEYS, "task") else column


def estimate_groups(
    rows: pd.DataFrame, columns: Sequence[str], task: str, options: ScoringOptions
) -> list[Estimate]:
    """An estimate for each combination of `columns`, in order of appearance."""
    if rows.empty:
        return [] if columns else [Estimate({}, no_estimates() | {"no_fit": _too_few(0)})]
    rows = rows.reset_index(drop=True)
    group = np.zeros(len(rows), dtype=int)
    if columns:
        group = rows.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
    levels, level_names = pd.factorize(
        rows[options.guess_by].map(str) if options.guess_by else np.zeros(len(rows)), sort=True
    )
    counts = rows.groupby([group, levels, "set_size", "n_changes"])[_COUNTS].sum()
    index = counts.index.to_frame().to_numpy()
    starts = np.flatnonzero(np.diff(index[:, 0])) + 1
    cells, totals = np.split(index[:, 1:], starts), np.split(counts.to_numpy(), starts)

    # Groups with the same cells are fitted in one batch.
    batches = defaultdict(list)
    for number, (own, total) in enumerate(zip(cells, totals, strict=True)):
        batches[own.tobytes(), _obstacle(own[:, 2], total[:, 0].sum())].append(number)
    firsts = rows.iloc[np.unique(group, return_index=True)[1]]
    names = {label_key(column): firsts[column].map(str).tolist() for column in columns}
    estimates = {}
    for (_, obstacle), members in batches.items():
        level, set_size, n_changes = cells[members[0]].T
        present, level = np.unique(level, return_inverse=True)
        n_trials, responses = np.stack([totals[number] for number in members]).transpose(2, 0, 1)
        design = Design(task, set_size, n_changes, n_trials, level)
        analysis = None
        if obstacle:
            results = [values | {"no_fit": obstacle} for values in unfitted(design, responses)]
        else:
            analysis = analyse(design, responses, options.guessing, options.detection)
            results = analysis.values
            if options.guess_by:
                guesses = analysis.fits.guesses.round(6).tolist()
                for values, own_guesses in zip(results, guesses, strict=True):
                    values["guesses"] = dict(zip(level_names[present], own_guesses, strict=True))
        for number, values in zip(members, results, strict=True):
            labels = {key: texts[number] for key, texts in names.items()}
            estimates[number] = Estimate(labels, values, analysis)
    if "unseen" in rows:
        for number, own_rows in rows.groupby(group):
            if own_rows["unseen"].notna().any():
                estimates[number].values.update(_lapses(own_rows, task, options))
    return [estimates[number] for number in range(len(estimates))]


def _too_few(n_trials: int) -> str:
    return f"capacity needs at least {MIN_TRIALS} trials, and there are {n_trials or 'none'}"


def _obstacle(n_changes: Ints, n_trials: int) -> str:
    """Why no model can be fitted, or ""."""
    if n_trials < MIN_TRIALS:
        return _too_few(n_trials)
    if n_changes.all():
        return "there are no trials without a change, so guessing cannot be measured"
    return "" if n_changes.any() else "there are no trials with a change"


def _pooled(rows: pd.DataFrame, task: str) -> tuple[Design, Ints]:
    counts = rows.groupby(["set_size", "n_changes"], as_index=False)[_COUNTS].sum()
    design = Design(task, counts["set_size"], counts["n_changes"], counts["n_trials"])
    return design, counts["n_change_responses"].to_numpy()


def _lapses(rows: pd.DataFrame, task: str, options: ScoringOptions) -> Values:
    """The gaze-verified lapses among one person's trials, and what they say about attention."""
    is_unseen = rows["unseen"].astype("boolean").fillna(False)  # no gaze shows no lapse
    seen, unseen = rows[~is_unseen], rows[is_unseen]
    n_unseen, yes = (int(unseen[column].sum()) for column in _COUNTS)
    verified = None
    if n_unseen < MIN_UNSEEN:
        status = "too few"
    elif discrimination(*_pooled(unseen, task)) > 2.58:
        status = "not guessing"
    elif task == "partial-report":
        status = "not needed"
    elif _obstacle(seen["n_changes"].to_numpy(), seen["n_trials"].sum()):
        status = "too few seen"
    else:
        status = "estimate"
        verified = verified_attention(*_pooled(seen, task), n_unseen, yes, options.detection)
    return {
        "n_unseen": n_unseen,
        "unseen_rate": round(n_unseen / int(rows["n_trials"].sum()), 6),
        "unseen_guess": round(yes / n_unseen, 6) if n_unseen else None,
        "verified_status": status,
        "verified_attention": verified and verified.attention,
        "verified_attention_low": verified and verified.low,
        "verified_attention_high": verified and verified.high,
    }
