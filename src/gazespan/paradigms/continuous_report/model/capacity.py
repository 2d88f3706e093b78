"""One model across set sizes, with capacity, lapses, precision and swaps; and its rivals."""

import math
from itertools import pairwise

import numpy as np

from gazespan.paradigms.continuous_report.model.likelihood import Errors, Parameters
from gazespan.paradigms.continuous_report.model.search import SLOTS, Fit, Limits, best_of, descend

_FALLOFF = {"falloff": (0, 2)}


def fit_capacity(errors: Errors, limits: Limits = SLOTS | _FALLOFF) -> list[Fit]:
    """Fit `errors` once for each stretch of K between two set sizes, where the likelihood bends.

    K stays within the set sizes. Every K above them fits alike. One below them fits as the smallest
    set size does with less attention, so only the product of the two is known there.
    """
    sizes, start = errors.sizes.tolist(), _start(errors)
    if len(sizes) == 1:
        return [descend(errors, start._replace(k=sizes[0]), SLOTS)]
    return [
        descend(errors, start._replace(k=(low + high) / 2), {"k": (low, high - 1e-6), **limits})
        for low, high in pairwise(sizes)
    ]


def effective_capacity(errors: Errors) -> float:
    """Attention x K, at the best fit to `errors`."""
    at = best_of(fit_capacity(errors)).at
    return at.attention * at.k


def fit_rivals(errors: Errors) -> dict[str, Fit]:
    """Fit `errors` by the other accounts. All have lapses and swaps, so that the test is fair."""
    resource = descend(errors, _start(errors), SLOTS | _FALLOFF)
    varied = {**SLOTS, **_FALLOFF, "spread": (0.01, 2)}
    return {
        "slots": best_of(fit_capacity(errors, SLOTS)),
        "resource": resource,
        "variable_resource": descend(errors, resource.at._replace(spread=1), varied),
    }


def _start(errors: Errors) -> Parameters:
    """A rough kappa, from the answers near the target at the smallest set size."""
    nearness = errors.nearness[errors.size_index == 0, 0]
    kappa = 0.1 / max(-np.quantile(nearness, 0.3), 1e-4)
    return Parameters(log_kappa=math.log(kappa), swaps=0.1 if errors.can_swap else 0)
