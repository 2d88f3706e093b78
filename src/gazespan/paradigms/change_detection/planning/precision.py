"""How well a change-detection design measures K, and which would do it better."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.results import Result
from gazespan.group.statistics import MIN_GROUP
from gazespan.models.capacity.adaptive import Chooser
from gazespan.models.capacity.design import Floats
from gazespan.models.capacity.equations import mean_formula_k
from gazespan.models.capacity.hierarchy import (
    MEASURES,
    evidence,
    fit_population,
    has_one_kind_of_change,
)
from gazespan.models.capacity.people import People, SimulatedFits, simulate_fits
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.planning.estimates import GroupsForecast, accuracy, rounded_mean


class Precision(Result):
    """The errors are of people above chance, since nobody else is given a K."""

    bias: float | None
    rmse: float | None
    interval_width: float | None  # the mean
    coverage: float | None
    reliability: float | None  # the squared correlation of estimated with true K
    effective_rmse: float | None  # of attention x K
    separable: float
    lower_bound: float
    at_chance: float
    estimated: float  # the share whose report gives a value, and not a range or a bound


class DesignForecast(Precision, GroupsForecast):
    set_sizes: list[int]
    changes: list[int]
    trials_per_cell: int
    measure: str  # the one that `groups` and `per_group` are for: k, k_effective or attention
    per_group_by_measure: dict[str, int | None]


class CapacityForecast(DesignForecast):
    simulations: int
    population: dict[str, dict[str, float]]  # each true value's mean and SD
    differs_in: str  # the true value in which the two groups differ: k or attention
    group_k_sd: float
    group_sd: float  # of that value
    difference: float
    per_group_without_error: int | None
    completed: float  # the share of trials that fixation control let through
    inseparable: bool
    ceiling: bool
    better_design: DesignForecast | None
    by_trials: list[DesignForecast]


def sessions(
    protocol: ChangeDetectionProtocol, groups: Sequence[People], rng: np.random.Generator
) -> list[SimulatedFits]:
    """Simulate one or two groups in one of the protocol's conditions."""
    design = protocol.design
    chooser = Chooser(protocol.crossed, design.stop_at_width) if design.adaptive else None
    return simulate_fits(protocol.crossed, groups, rng, chooser)


def measure(
    protocol: ChangeDetectionProtocol, people: People, rng: np.random.Generator
) -> Precision:
    return precision_of(sessions(protocol, [people], rng)[0], people)


def scores_of(fits: SimulatedFits) -> dict[str, Floats]:
    """What `study` would test, and the formula. NaN for those who would be left out."""
    design, responses, kept = fits.design, fits.responses, ~fits.at_chance
    scores = np.full((len(kept), len(MEASURES)), np.nan)
    if kept.sum() >= MIN_GROUP:
        grid, likelihoods = fits.grid, fits.likelihoods
        if has_one_kind_of_change(design):  # a study then has a model of its own
            grid, likelihoods = evidence(design, responses)
        scores[kept] = fit_population(grid, likelihoods[kept]).scores
    formula = np.where(kept, mean_formula_k(design, responses), np.nan)
    return dict(zip(MEASURES, scores.T, strict=True), formula_k=formula)


def precision_of(fits: SimulatedFits, people: People) -> Precision:
    kept = ~fits.at_chance
    true, k, low, high = (each[kept] for each in (people.k, fits.k, fits.k_low, fits.k_high))
    effective = accuracy(true * people.attention[kept], fits.k_effective[kept])
    return Precision(
        **accuracy(true, k),
        interval_width=rounded_mean(high - low) if len(k) > 1 else None,
        coverage=rounded_mean((low <= true) & (true <= high)) if len(k) > 1 else None,
        effective_rmse=effective["rmse"],
        separable=rounded_mean(fits.separable),
        lower_bound=rounded_mean(fits.lower_bound & fits.separable),
        at_chance=rounded_mean(fits.at_chance),
        estimated=rounded_mean(fits.separable & ~fits.lower_bound),
    )


_SCREENED = 400  # people, for each candidate
_LEAST_GAIN = 0.05  # in error or width, as a share of it; and in the share of people given a value


def better_design(
    protocol: ChangeDetectionProtocol, own: Precision, people: People, rng: np.random.Generator
) -> ChangeDetectionProtocol | None:
    def gains(found: Precision) -> bool:
        # With one set size, K is read as if attention were perfect. That can err little in an
        # attentive population, while its interval shows how little is known.
        closer = _less(found.rmse, own.rmse) or _less(found.interval_width, own.interval_width)
        return closer and found.estimated > own.estimated + _LEAST_GAIN

    few = People(**{name: values[:_SCREENED] for name, values in vars(people).items()})
    screened = [(each, measure(each, few, rng)) for each in _candidates(protocol, people)]
    # Error alone would favour designs whose ceiling stops an estimate from straying.
    ranked = sorted(
        (pair for pair in screened if gains(pair[1])),
        key=lambda pair: (pair[1].rmse or 0) / pair[1].estimated,
    )
    for candidate, _ in ranked[:2]:
        found = measure(candidate, people, rng)  # again, since the best of many is flattered
        if gains(found):
            return candidate
    return None


def _less(new: float | None, old: float | None) -> bool:
    return new is not None and (old is None or new < (1 - _LEAST_GAIN) * old)


def _candidates(
    protocol: ChangeDetectionProtocol, people: People
) -> Iterator[ChangeDetectionProtocol]:
    """Small arrays fix attention, and arrays well above K fix K. Only valid protocols come out."""
    own = protocol.design
    above = math.ceil(np.quantile(people.k, 0.95))
    layouts = [({small, *own.set_sizes}, {0, 1}) for small in (1, 2)]
    for top in sorted({max(own.set_sizes), *range(above + 1, above + 5)}):
        layouts += [({1, math.ceil(top / 2), top}, {0, 1}), ({1, top}, {0, 1})]
        if protocol.model == "multiple-change":
            layouts += [({top}, {0, 1, top}), ({top}, {0, 1, 2, top})]
    if own.adaptive:  # an adaptive session picks among its set sizes, so offer it more
        layouts = [({1, 2, *own.set_sizes, above + more}, set(own.changes)) for more in (1, 3)]
    for sizes, changes in layouts:
        design = {
            "set_sizes": sorted(sizes),
            "changes": sorted(changes),
            "trials_per_cell": own.n_trials // (len(sizes) * len(changes)),
        }
        with contextlib.suppress(InputError):  # too few colours, or no room
            yield protocol.revised(design=design)
