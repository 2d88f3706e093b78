"""The best parameters within limits, and how far a value can stray from them and still fit."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.optimize only when it is used

from gazespan.paradigms.continuous_report.model import likelihood
from gazespan.paradigms.continuous_report.model.likelihood import Errors, Floats, Parameters

Limits = Mapping[str, tuple[float, float]]  # by parameter: its least and its most

MAX_KAPPA = 2000  # an SD of 1.3 degrees; with no limit, one exact answer would be the best fit
_ALMOST_1 = 1 - 1e-7  # the most attention, so that no answer is impossible
# What every model fits. Under a kappa of 1, memory looks like guessing.
SLOTS = {"attention": (0, _ALMOST_1), "log_kappa": (0, math.log(MAX_KAPPA)), "swaps": (0, 1)}
_CUTOFF = 1.92  # the rise in nll at the ends of a 95% interval
# Steps that change the likelihood about equally. In these units, a search needs a third fewer.
_UNITS = Parameters(k=4, attention=0.5, log_kappa=2, falloff=2, swaps=1, spread=1)


class Fit(NamedTuple):
    nll: float
    at: Parameters
    limits: Limits


class _Search:
    """The likelihood of `errors` as a function of those parameters that `limits` leave free."""

    def __init__(self, errors: Errors, start: Parameters, limits: Limits) -> None:
        self.errors, self.start = errors, start
        # The search for an interval's end asks for the nll and its gradient in separate calls.
        self.nll_at = lru_cache(1)(partial(likelihood.nll_and_gradient, errors=errors))
        self.limits = {n: each for n, each in limits.items() if n != "swaps" or errors.can_swap}
        self.free = [Parameters._fields.index(name) for name in self.limits]
        self.units = np.take(_UNITS, self.free)
        self.bounds = np.array(list(self.limits.values())) / self.units[:, None]
        self.first = np.clip(np.take(start, self.free) / self.units, *self.bounds.T)

    def place(self, free: Floats) -> Parameters:
        """All the parameters, given the `free` ones in the search's units."""
        values = zip(self.limits, (free * self.units).tolist(), strict=True)
        return self.start._replace(**dict(values))

    def __call__(self, free: Floats) -> tuple[float, Floats]:
        """The mean nll of a trial and its gradient. Their scale suits the optimiser's steps."""
        nll, gradient = self.nll_at(self.place(free))
        return nll / len(self.errors), gradient[self.free] * self.units / len(self.errors)


def descend(errors: Errors, start: Parameters, limits: Limits) -> Fit:
    """The best fit to `errors` near `start`. Only the parameters that have `limits` move."""
    search = _Search(errors, start, limits)
    options = {"ftol": 1e-7 / len(errors), "maxiter": 200}
    found = scipy.optimize.minimize(
        search, search.first, jac=True, method="SLSQP", bounds=search.bounds, options=options
    )
    return Fit(found.fun * len(errors), search.place(found.x), search.limits)


def best_of(fits: list[Fit]) -> Fit:
    return min(fits, key=lambda fit: fit.nll)


def interval(
    errors: Errors, fits: list[Fit], value: Callable[[Parameters], float]
) -> tuple[float, float]:
    """The 95% profile-likelihood interval of a `value`, given a fit to `errors` at each peak.

    Its ends are the least and the most value among the parameters that fit well enough.
    """
    worst, found = best_of(fits).nll + _CUTOFF, []
    for fit in (each for each in fits if each.nll < worst):
        search = _Search(errors, fit.at, fit.limits)
        found.append(value(_furthest(search, worst, value)))
        found.append(value(_furthest(search, worst, lambda at: -value(at))))
    return min(found), max(found)


def _furthest(search: _Search, worst: float, cost: Callable[[Parameters], float]) -> Parameters:
    """The parameters of least `cost`, among those whose nll is no more than `worst`."""
    allowed = [search.start]

    def room(free: Floats) -> float:
        nll, _ = search.nll_at(at := search.place(free))
        if nll < worst + 0.01:
            allowed.append(at)
        return (worst - nll) / len(search.errors)

    scipy.optimize.minimize(
        lambda free: 0.02 * cost(search.place(free)),  # long first steps would lose the peak
        search.first,
        method="SLSQP",
        bounds=search.bounds,
        constraints={"type": "ineq", "fun": room, "jac": lambda free: -search(free)[1]},
    )
    return min(allowed, key=cost)
