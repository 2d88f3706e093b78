"""Cluster permutation tests of time courses (Maris & Oostenveld, 2007).

A cluster is a run of times at which t passes its 5% threshold, and its mass is their sum. The test
says that the data differ somewhere. It does not say when that begins or ends.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gazespan.core.parallel import slices
from gazespan.gaze.courses.epochs import average
from gazespan.group.statistics import ALPHA, MIN_GROUP, Floats

# For each test that p is corrected for, which lets a corrected p fall below .001.
MOST_FLIPS_PER_TEST = 2000
# Once this many flips have matched the largest cluster, its p is known to about a tenth of itself.
_ENOUGH_MATCHES = 100
_BATCH = 32  # flips, whose t values fit in the processor's cache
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
    # Side by side, with an empty column after each course so that no cluster spans two.
    starts = np.cumsum([0, *(course.shape[1] + 1 for course in samples[0])])
    arrays = [
        np.hstack([np.pad(c, ((0, 0), (0, 1)), constant_values=np.nan) for c in courses])
        for courses in samples
    ]
    threshold = scipy.stats.t.isf(ALPHA / 2, sum(map(len, arrays)) - len(arrays))
    if len(arrays) > 1:
        # A wild bootstrap, of each person's distance from the mean of all. Shuffling people would
        # mix the groups' spreads, and find too much where the smaller group varies more.
        centre = average(np.vstack(arrays))[0]
        arrays = [each - centre for each in arrays]
    reach, counts = zip(*(average(abs(each)) for each in arrays), strict=True)
    enough = [n >= max(len(each) / 2, MIN_GROUP) for each, n in zip(arrays, counts, strict=True)]
    # Rare looks cannot pass the threshold however they are flipped, so need not be.
    tested = np.all(enough, axis=0) & (sum(reach) > threshold * least_error)
    # Of each run of untested times, one is enough to keep clusters apart.
    kept = np.flatnonzero(tested | np.roll(tested, 1))
    arrays = [np.where(tested[kept], each[:, kept], np.nan) for each in arrays]
    test = _FlippedTest(arrays, threshold, least_error)

    firsts, lasts, masses = test.clusters(np.ones((1, test.n_people)))
    if not len(masses):
        return []
    with threadpool_limits(1):  # on such small matrices, more threads only wait for one another
        ps = test.p_values(abs(masses), MOST_FLIPS_PER_TEST * n_tests)
    clusters = []
    for first, last, mass, p in zip(kept[firsts], kept[lasts], masses, ps, strict=True):
        course = int(starts.searchsorted(first, "right")) - 1
        columns = slice(first - starts[course], last + 1 - starts[course])
        clusters.append(Cluster(course, columns, float(mass), float(p)))
    return sorted(clusters, key=lambda cluster: -abs(cluster.mass))


class _Sample:
    """Flipping people's signs changes neither the counts nor the sums of squares."""

    def __init__(self, values: Floats) -> None:
        n = np.maximum((~np.isnan(values)).sum(axis=0), 2)
        self.shares, self.df = np.nan_to_num(values) / n, n - 1.0
        self.mean_square = np.nansum(values**2, axis=0) / n

    def mean_and_its_variance(self, signs: Floats) -> tuple[Floats, Floats]:
        mean = signs @ self.shares
        return mean, (self.mean_square - mean**2) / self.df


class _FlippedTest:
    """One sample's t, or Welch's t of two, for many flips at once. The last column is empty."""

    def __init__(self, arrays: Sequence[Floats], threshold: float, least_error: float) -> None:
        self.samples = [_Sample(values) for values in arrays]
        self.n_first, self.n_people = len(arrays[0]), sum(map(len, arrays))
        self.least_variance = max(least_error, _ROUNDING) ** 2
        self.threshold = threshold

    def t(self, signs: Floats) -> Floats:
        """A row for each row of `signs`, which has a column for each person."""
        mean, variance = self.samples[0].mean_and_its_variance(signs[:, : self.n_first])
        for other in self.samples[1:]:
            its_mean, its_variance = other.mean_and_its_variance(signs[:, self.n_first :])
            mean, variance = mean - its_mean, variance + its_variance
        return mean / np.sqrt(np.maximum(variance, self.least_variance))

    def clusters(self, signs: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        """Each one's first and last place, with the rows of t laid end to end, and its mass."""
        t = self.t(signs).ravel()
        side = (t > self.threshold).astype(np.int8) - (t < -self.threshold)
        # Between these edges, t stays above the threshold, below it, or within it.
        edges = np.flatnonzero(np.diff(side, prepend=np.int8(0)) != 0)
        beyond = np.flatnonzero(side[edges])
        return edges[beyond], edges[beyond + 1] - 1, np.add.reduceat(t, edges)[beyond]

    def p_values(self, sizes: Floats, most_flips: int) -> Floats:
        """The share of flips whose largest cluster is at least each of these `sizes`."""
        matches, n_flips = np.ones(len(sizes)), 1  # the data as they are count as one
        for signs in _flips(self.n_people, most_flips):
            firsts, _, masses = self.clusters(signs)
            largest = np.zeros(len(signs))
            np.maximum.at(largest, firsts // len(self.samples[0].df), abs(masses))
            matches += (largest[:, None] >= sizes * (1 - _ROUNDING)).sum(axis=0)
            n_flips += len(signs)
            if matches.min() >= _ENOUGH_MATCHES:
                break
        return matches / n_flips


def _flips(n_people: int, most: int) -> Iterator[Floats]:
    """Batches of rows of signs: `most` at random, or all there are, in a random order."""
    rng = np.random.default_rng(0)
    # Flipping everyone gives the same clusters, so half of the ways stand for all.
    n_ways = 2 ** (n_people - 1)
    if n_ways <= most:
        ways = rng.permutation(np.arange(1, n_ways))  # whose bits say who is flipped
        for batch in slices(ways, _BATCH):
            yield 1.0 - 2 * (ways[batch, None] >> np.arange(n_people) & 1)
    else:
        for _ in range(0, most, _BATCH):
            yield rng.choice([-1.0, 1.0], (_BATCH, n_people))
