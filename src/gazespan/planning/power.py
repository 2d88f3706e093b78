"""Participants needed to tell two groups apart, from how their estimates are distributed."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy

T = TypeVar("T", bound=float | None)

MOST_PER_GROUP = 100_000
RESAMPLES = 200
_FEWEST_ANALYSED = 4  # in each group; with fewer, neither test keeps its level


@dataclass(frozen=True)
class Group:
    """The estimates of those who are kept: their mean (or share) and variance."""

    mean: float
    variance: float
    kept: float = 1.0  # of those recruited

    @staticmethod
    def of(scores: np.ndarray) -> "Group":
        """From people's `scores`, which are NaN for those who are left out."""
        kept = scores[~np.isnan(scores)]
        if len(kept) < 2:
            return Group(0.0, 0.0, kept=0.0)
        mean, variance = float(kept.mean()), float(kept.var(ddof=1))
        return Group(round(mean, 4), round(variance, 6), round(len(kept) / len(scores), 4))


def welch_power(n: int, first: Group, second: Group, alpha: float) -> float:
    """With `n` recruited to each group, and counting only a finding in the right direction."""
    sizes = n * first.kept, n * second.kept
    errors = first.variance / sizes[0], second.variance / sizes[1]
    if not sum(errors):
        return float(second.mean > first.mean)
    df = sum(errors) ** 2 / sum(e**2 / (size - 1) for e, size in zip(errors, sizes, strict=True))
    shift = (second.mean - first.mean) / math.sqrt(sum(errors))
    miss = scipy.special.nctdtr(df, shift, scipy.special.stdtrit(df, 1 - alpha / 2))
    return float(shift > 0) if math.isnan(miss) else float(1 - miss)  # NaN far out in a tail


def proportions_power(n: int, first: Group, second: Group, alpha: float) -> float:
    """The same for Pearson's chi-square test, whose standard error pools the two shares."""
    n1, n2 = n * first.kept, n * second.kept
    pooled = (n1 * first.mean + n2 * second.mean) / (n1 + n2)
    null_error = math.sqrt(pooled * (1 - pooled) * (1 / n1 + 1 / n2))
    error = math.sqrt(first.variance / n1 + second.variance / n2)
    margin = second.mean - first.mean - scipy.special.ndtri(1 - alpha / 2) * null_error
    return float(scipy.special.ndtr(margin / error) if error else margin > 0)


def per_group(
    power_at: Callable[[int, Group, Group, float], float],
    groups: tuple[Group, Group],
    difference: float,
    power: float,
    alpha: float,
) -> int | None:
    """Return the fewest to recruit (None if too many). `difference` is the true one."""
    lower, higher = groups if difference > 0 else groups[::-1]
    kept = min(lower.kept, higher.kept)
    if not kept:
        return None
    sizes = range(math.ceil(_FEWEST_ANALYSED / kept), MOST_PER_GROUP + 1)
    first = bisect.bisect_left(
        sizes, True, key=lambda n: power_at(n, lower, higher, alpha) >= power
    )
    return sizes[first] if first < len(sizes) else None


def middle_95(resampled: Iterable[T]) -> list[T]:
    """The range of a figure's simulation error. None counts as larger than any number."""
    ordered = sorted(resampled, key=lambda value: math.inf if value is None else value)
    tail = len(ordered) // 40
    return [ordered[tail], ordered[-tail - 1]]
