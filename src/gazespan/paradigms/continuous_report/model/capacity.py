"""One model across set sizes, with capacity, lapses, precision and swaps; and its rivals."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from gazespan.paradigms.continuous_report.model.likelihood import Errors, Parameters
from gazespan.paradigms.continuous_report.model.search import SLOTS, Fit, Limits, best_of, descend

_WITH_FALLOFF = SLOTS | {"falloff": (0, 2)}
# Errors that spread with set size may be guesses or imprecision, and each can have a peak of the
# likelihood. So a fit starts from both a flat and a steep falloff.
_FLAT, _STEEP = 0.0, 1.2


def fit_capacity(
    errors: Errors, limits: Limits = _WITH_FALLOFF, falloffs: Sequence[float] = (_FLAT, _STEEP)
) -> list[Fit]:
    """The peaks that `falloffs` lead to, in each stretch of K between two set sizes of `errors`.

    The likelihood bends at each set size, and K stays within them. Every K above them fits alike.
    One below them fits as the smallest set size does with less attention, so only the product of
    the two is known there. The other parameters stay within `limits`.
    """
    sizes, start = errors.sizes.tolist(), _start(errors)
    if len(sizes) == 1:
        return [descend(errors, start._replace(k=sizes[0]), SLOTS)]
    peaks = {}
    for (low, high), falloff in product(pairwise(sizes), falloffs):
        own = start._replace(k=(low + high) / 2, falloff=falloff)
        fit = descend(errors, own, {"k": (low, high - 1e-6), **limits})
        peaks[low, round(fit.nll, 4)] = fit
    return list(peaks.values())


def effective_capacity(errors: Errors) -> float:
    """Attention x K from `errors`, for a plan. Its people are precise, so one start will do."""
    at = best_of(fit_capacity(errors, falloffs=[_STEEP])).at
    return at.attention * at.k


def fit_rivals(errors: Errors) -> dict[str, Fit]:
    """Fit `errors` by the other accounts. All have lapses and swaps, so that the test is fair."""
    starts = (_start(errors)._replace(falloff=each) for each in (_FLAT, _STEEP))
    resource = best_of([descend(errors, start, _WITH_FALLOFF) for start in starts])
    varied = _WITH_FALLOFF | {"spread": (0.01, 2)}
    return {
        "slots": best_of(fit_capacity(errors, SLOTS, [_FLAT])),
        "resource": resource,
        "variable_resource": descend(errors, resource.at._replace(spread=1), varied),
    }


def _start(errors: Errors) -> Parameters:
    """A rough kappa, from the answers near the target at the smallest set size."""
    nearness = errors.nearness[errors.size_index == 0, 0]
    kappa = 0.1 / max(-np.quantile(nearness, 0.3), 1e-4)
    return Parameters(log_kappa=math.log(kappa), swaps=0.1 if errors.can_swap else 0)
