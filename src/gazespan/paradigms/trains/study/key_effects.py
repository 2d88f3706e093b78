"""The key effects of Weichart et al. (2024), in observed or fitted responses."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from gazespan.group.cohort import Member
from gazespan.models.gcm import STRATEGY_MODELS
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.scoring.result import ChildResult
from gazespan.paradigms.trains.study.strategy_tests import sums_of_squares
from gazespan.paradigms.trains.vocabulary import SCORED_TYPES, TESTS, KeyEffect, Rate

RESPONSE_RATES = list(itertools.product(TESTS, SCORED_TYPES))
OBSERVED = "Observed"

Child = Member[ChildResult]
Children = Mapping[str, Sequence[Child]]  # by strategy


def by_strategy(entries: Sequence[Child]) -> dict[str, list[Child]]:
    return {name: [e for e in entries if e.result.strategy == name] for name in STRATEGY_MODELS}


def with_gaze_models(entries: Sequence[Child]) -> list[Child]:
    return [entry for entry in entries if not entry.result.no_gaze_models_because]


def rates_of(entries: Sequence[Child], which: Sequence[Rate], source: str = OBSERVED) -> Floats:
    """A row for each child, and a column for each rate. `source` is OBSERVED, or a model."""
    tables = (e.result.predicted | {OBSERVED: e.result.observed} for e in entries)
    rates = [[table[source][part][key] for part, key in which] for table in tables]
    return np.array(rates, float).reshape(-1, len(which))


def scores(effect: KeyEffect, children: Children, source: str = OBSERVED) -> dict[str, Floats]:
    """By strategy, a row for each child who has both of the `effect`'s levels."""
    rates = {name: rates_of(own, effect.rates, source) for name, own in children.items()}
    return {name: both[~np.isnan(both).any(axis=1)] for name, both in rates.items()}


def differences(effect: KeyEffect, children: Children, source: str = OBSERVED) -> dict[str, Floats]:
    """Each child's first level less the second, by the strategies that any child has."""
    found = scores(effect, children, source)
    return {name: both[:, 0] - both[:, 1] for name, both in found.items() if len(both)}


def interaction(groups: Mapping[str, Floats]) -> tuple[float | None, float | None]:
    """The mixed ANOVA's η² and mean square for strategy by level, from the groups' `differences`.

    The groups are made from the responses, so a p would mean nothing.
    """
    if len(groups) < 2 or not any(np.ptp(own) for own in groups.values()):
        return None, None
    between, within = sums_of_squares(groups)
    return between / (between + within), between / 2 / (len(groups) - 1)
