"""From rows of trials or counts to a result for each person or condition."""

from collections import defaultdict

import numpy as np
import pandas as pd

from gazespan.models.capacity.counts import Counts
from gazespan.models.capacity.design import Design, Ints
from gazespan.models.capacity.goodness import discrimination
from gazespan.models.capacity.verified import MAX_UNSEEN_Z, MIN_UNSEEN, verified_attention
from gazespan.paradigms.change_detection.change_rates import guess_levels
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.scoring.counting import CELL, count_responses, sum_cells
from gazespan.paradigms.change_detection.scoring.fits import (
    Estimate,
    analyse,
    no_estimate,
    unfitted,
)
from gazespan.paradigms.change_detection.scoring.result import MIN_TRIALS, CapacityResult
from gazespan.paradigms.change_detection.scoring.speed_and_confidence import add_roc_area, add_speed

_TRIALS = ["set_size", "n_changes", "n_trials", "n_change_responses"]


def estimate_each(
    rows: pd.DataFrame, group: Ints, task: str, options: CapacityOptions
) -> list[Estimate]:
    """Fit the rows of each `group` apart. The groups are numbered from 0, with no gaps."""
    if rows.empty:
        return [no_estimate(task, _obstacle(np.empty(0, int), 0))]
    rows = rows.reset_index(drop=True)
    levels = guess_levels(rows, group, options)
    cells = sum_cells(rows, group, levels)
    counts = count_responses(cells, task)

    # Groups with the same cells are fitted in one batch.
    batches = defaultdict(list)
    for number, trials in enumerate(counts.design.n_trials):
        batches[(trials > 0).tobytes(), min(trials.sum(), MIN_TRIALS)].append(number)
    found: dict[int, Estimate] = {}
    for (_, n_trials), members in batches.items():
        found.update(zip(members, _fit(counts, members, n_trials, options), strict=True))
    estimates = [found[number] for number in range(len(found))]

    results, as_array = [each.values for each in estimates], cells.to_numpy()
    for number, places in cells.groupby("person").indices.items():
        results[number].counts = as_array[places].tolist()
    answered = rows["n_trials"].to_numpy() > 0
    if levels is not None:
        for number, names in levels[answered].groupby(group[answered]).unique().items():
            if (guesses := found[number].guesses) and (options.guess_by or len(guesses) > 1):
                results[number].guesses = dict(zip(sorted(names), guesses, strict=True))
    if "unseen" in rows:
        watched = rows[[*_TRIALS, "unseen"]].assign(level="" if levels is None else levels)
        for number, own in watched[answered].groupby(group[answered]):
            if own["unseen"].notna().any():
                _add_lapses(results[number], own, options)
    add_speed(results, rows, group)
    add_roc_area(results, rows, group, levels)
    return estimates


def _fit(
    everyone: Counts, members: list[int], n_trials: int, options: CapacityOptions
) -> list[Estimate]:
    """`members` have the same cells, and `n_trials` trials or more."""
    if not n_trials:
        task, why = everyone.design.task, "no trial was answered in time"
        missed = everyone.n_missed[members].tolist()
        return [no_estimate(task, why, n_missed=n, missed_rate=1.0) for n in missed]
    counts = everyone.of(members)
    if obstacle := _obstacle(counts.design.n_changes, n_trials):
        return unfitted(counts, obstacle)
    return analyse(counts, options.guessing, options.detection, options.method)


def _obstacle(n_changes: Ints, n_trials: int) -> str:
    """Why no model can be fitted, or ""."""
    if n_trials < MIN_TRIALS:
        return f"capacity needs at least {MIN_TRIALS} trials, and there are {n_trials or 'none'}"
    if n_changes.all():
        return "there are no trials without a change, so guessing cannot be measured"
    return "" if n_changes.any() else "there are no trials with a change"


def _pooled(rows: pd.DataFrame, task: str) -> tuple[Design, Ints]:
    counts = rows.groupby(CELL, as_index=False).sum()
    level = pd.factorize(counts["level"])[0]
    design = Design(task, counts["set_size"], counts["n_changes"], counts["n_trials"], level)
    return design, counts["n_change_responses"].to_numpy()


def _add_lapses(result: CapacityResult, rows: pd.DataFrame, options: CapacityOptions) -> None:
    """The gaze-verified lapses among one person's trials, and what they say about attention."""
    is_unseen = rows.pop("unseen").astype("boolean").fillna(False)  # no gaze shows no lapse
    seen, unseen, task = rows[~is_unseen], rows[is_unseen], result.model
    n_unseen, yes = int(unseen["n_trials"].sum()), int(unseen["n_change_responses"].sum())
    attention = low = high = None
    if n_unseen < MIN_UNSEEN:
        status = "too few"
    elif discrimination(*_pooled(unseen, task)) > MAX_UNSEEN_Z:
        status = "not guessing"
    elif task == "partial-report":
        status = "not needed"
    elif _obstacle(seen["n_changes"].to_numpy(), seen["n_trials"].sum()):
        status = "too few seen"
    else:
        counts = *_pooled(seen, task), *_pooled(unseen, task)
        status, attention, low, high = verified_attention(*counts, options.detection)
    result.n_unseen, result.unseen_rate = n_unseen, round(n_unseen / result.n_trials, 6)
    result.unseen_guess = round(yes / n_unseen, 6) if n_unseen else None
    result.verified_status, result.verified_attention = status, attention
    result.verified_attention_low, result.verified_attention_high = low, high
