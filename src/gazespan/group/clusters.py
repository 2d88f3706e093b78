"""Cluster permutation tests of time courses (Maris & Oostenveld, 2007), by MNE-Python.

A cluster is a run of times at which t passes its 5% threshold, and its mass is their sum. The test
says that the data differ somewhere. It does not say when that begins or ends.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import NamedTuple

import numpy as np
import scipy

from gazespan.gaze.courses.epochs import average
from gazespan.group.statistics import ALPHA, MIN_GROUP, Floats

_FEW_PERMUTATIONS = 256
# For each test that p is corrected for. A p near the corrected limit rests on dozens of them.
_ENOUGH_PER_TEST, _MANY_PER_TEST = 400, 2000
_ROUNDING = 1e-6


class Cluster(NamedTuple):
    course: int  # its place among those that were tested together
    columns: slice
    mass: float  # its sign is the difference's
    p: float  # corrected for all the times and courses of this test


def least_p(sizes: Sequence[int]) -> float:
    """The least p that one sample, or two, of these `sizes` can support."""
    if min(sizes) < MIN_GROUP:
        return 1.0
    return 2 / (2 ** sizes[0] if len(sizes) == 1 else math.comb(sum(sizes), sizes[0]))


def cluster_test(
    samples: Sequence[Sequence[Floats]], n_tests: int = 1, least_error: float = 0
) -> list[Cluster]:
    """Test several time courses at once. Returns the clusters, with the largest first.

    Parameters
    ----------
    samples
        One sample, to test against 0; or two, to compare. Each is a list of courses, with a row
        for each person. NaN is missing, and a time that under half of a sample has is not tested.
    n_tests
        The number of tests for which the caller will correct p, which sets its precision.
    least_error
        A floor for the standard error of t, so that a tiny difference cannot make a cluster.
    """
    from mne.stats import permutation_cluster_1samp_test as flip_signs

    # Side by side, with an empty column after each course so that no cluster spans two.
    starts = np.cumsum([0, *(course.shape[1] + 1 for course in samples[0])])
    arrays = [
        np.hstack([np.pad(c, ((0, 0), (0, 1)), constant_values=np.nan) for c in courses])
        for courses in samples
    ]
    pooled = np.vstack(arrays)
    untested = (~np.isnan(pooled)).sum(axis=0) < max(len(pooled) / 2, MIN_GROUP)
    pooled[:, untested] = np.nan
    # Of each run of untested times, one is enough to keep clusters apart.
    kept = np.flatnonzero(~untested | np.append(True, ~untested[:-1]))
    pooled = pooled.take(kept, axis=1)

    floor = max(least_error, _ROUNDING) ** 2
    seed_name = "rng" if "rng" in signature(flip_signs).parameters else "seed"  # 1.13
    if len(arrays) == 1:
        values, stat_fun = np.nan_to_num(pooled), _t_against_zero(pooled, floor)
    else:
        # A wild bootstrap, of each person's distance from the mean of all. Shuffling people would
        # mix the groups' spreads, and find too much where the smaller group varies more.
        values = pooled - average(pooled)[0]
        stat_fun = partial(_welchs_t, n_first=len(arrays[0]), floor=floor)

    def run(n_permutations: int) -> list[Cluster]:
        settings = {
            "threshold": scipy.stats.t.isf(ALPHA / 2, len(pooled) - len(arrays)),
            "n_permutations": n_permutations,
            seed_name: 0,
            "buffer_size": None,
            "verbose": "error",
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # it warns when there is no cluster
            t, runs, ps, _ = flip_signs(values, stat_fun=stat_fun, **settings)
        clusters = []
        for (columns,), p in zip(runs, ps, strict=True):
            first, last = kept[columns[[0, -1]]]
            course = int(starts.searchsorted(first, "right")) - 1
            own = slice(first - starts[course], last + 1 - starts[course])
            clusters.append(Cluster(course, own, float(t[columns].sum()), float(p)))
        return sorted(clusters, key=lambda cluster: -abs(cluster.mass))

    clusters = run(_FEW_PERMUTATIONS)
    # A p is worked out more closely if it might survive correction, and again if that is in doubt.
    if clusters and clusters[0].p <= 2 * ALPHA / n_tests + 2 / _FEW_PERMUTATIONS:
        clusters = run(_ENOUGH_PER_TEST * n_tests)
        if ALPHA / 5 < clusters[0].p * n_tests < ALPHA:
            clusters = run(_MANY_PER_TEST * n_tests)
    return clusters


def _t_against_zero(values: Floats, floor: float) -> Callable[[Floats], Floats]:
    """Flipping signs changes neither the counts nor the sums of squares."""
    n, squares = np.maximum((~np.isnan(values)).sum(axis=0), 2), np.nansum(values**2, axis=0)

    def t(flipped: Floats) -> Floats:
        mean = flipped.sum(axis=0) / n
        variance = (squares - n * mean**2) / (n - 1) / n
        return np.asarray(mean / np.sqrt(np.maximum(variance, floor)))

    return t


def _welchs_t(people: Floats, n_first: int, floor: float) -> Floats:
    """Unlike the pooled t, it keeps its level when the smaller group varies more."""
    means, variance, enough = [], 0, True
    for group in (people[:n_first], people[n_first:]):
        known = ~np.isnan(group)
        values, n = np.where(known, group, 0), known.sum(axis=0)
        enough, n = enough & (n >= max(len(group) / 2, MIN_GROUP)), np.maximum(n, 2)
        means.append(mean := values.sum(axis=0) / n)
        variance = variance + ((values**2).sum(axis=0) - n * mean**2) / (n - 1) / n
    return np.where(enough, (means[0] - means[1]) / np.sqrt(np.maximum(variance, floor)), 0)
