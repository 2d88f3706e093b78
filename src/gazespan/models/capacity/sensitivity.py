"""Signal detection's d' and criterion, which tell sensitivity from response bias."""

import numpy as np
import scipy
from scipy.special import ndtri

from gazespan.models.capacity.design import Design, Floats, Ints


def z_of_rate(n_yes: Floats | Ints, n_trials: Floats | Ints) -> Floats:
    """The z score of a rate, with the log-linear correction, which keeps 0 and 1 finite."""
    return np.asarray(ndtri((n_yes + 0.5) / (n_trials + 1)))


def _z_of_fewer(n_yes: Floats, n_trials: Floats, most: Floats) -> Floats:
    """The mean of `z_of_rate` over every way of keeping at `most` so many of the trials."""
    kept, mean = np.minimum(n_trials, most), np.zeros(n_yes.shape)
    for kept_yes in range(int(kept.max()) + 1):
        chance = np.exp(scipy.stats.hypergeom.logpmf(kept_yes, n_trials, n_yes.round(), kept))
        mean += chance * z_of_rate(np.minimum(kept_yes, kept), kept)
    return np.where(kept < n_trials, mean, z_of_rate(n_yes, n_trials))


def by_stratum(design: Design, counts: Floats | Ints) -> Floats:
    """Sum `counts` within `Design.strata`. A new first axis has change trials, then the others."""
    kinds = design.is_change, ~design.is_change
    return np.array([np.atleast_2d(counts * cells) @ design.strata for cells in kinds])


def z_by_stratum(design: Design, responses: Floats | Ints, most: Floats | None = None) -> Floats:
    """z(H) and z(F) in each pair of set size and guessing level, as `by_stratum` has them.

    The correction draws z further towards 0 where trials are fewer. So where unlike numbers of
    trials are compared, `most` gives the number of each kind that is to count.
    """
    n_yes, n_trials = by_stratum(design, responses), by_stratum(design, design.n_trials)
    return z_of_rate(n_yes, n_trials) if most is None else _z_of_fewer(n_yes, n_trials, most)


def sensitivity_by_size(
    design: Design, responses: Floats, most: Floats | None = None
) -> tuple[Ints, Floats, Floats]:
    """The set sizes, and d' and the criterion at each, with set sizes as the last axis.

    A positive criterion is a reluctance to say "change". The hit rate is over all of a size's
    change trials, however many items changed. Both are NaN where a size lacks either kind of trial.

    Each is found within a guessing level, and averaged. Pooled, the hits would come from blocks
    with many changes and the false alarms from those with few, and guessing would pass for memory.
    `most` is as in `z_by_stratum`.
    """
    within = design.strata
    trials, changes = design.n_trials @ within, (design.n_trials * design.is_change) @ within
    weights = np.where((changes > 0) & (changes < trials), trials, 0)
    in_size = design.sum_by_size(within.T) > 0
    with np.errstate(invalid="ignore"):
        hits, false_alarms = (
            (z * weights) @ in_size / (weights @ in_size)
            for z in z_by_stratum(design, responses, most)
        )
    return np.unique(design.set_size), hits - false_alarms, -(hits + false_alarms) / 2


def mean_over_sizes(values: Floats) -> Floats:
    """The mean of the last axis, without its NaNs. NaN if there is nothing else."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1))
