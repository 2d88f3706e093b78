"""The key effects of Weichart et al. (2024), in observed or fitted responses."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazespan.group import statistics
from gazespan.group.cohort import Member
from gazespan.models.gcm import STRATEGY_MODELS
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.scoring.result import ChildResult
from gazespan.paradigms.trains.study.strategy_tests import sums_of_squares
from gazespan.paradigms.trains.vocabulary import SCORED_TYPES, TESTS

Rate = tuple[str, str]  # the two keys of a value in `Rates`
RATES = [*itertools.product(TESTS, SCORED_TYPES), ("d_prime", "d"), ("d_prime", "p")]
OBSERVED = "Observed"

Child = Member[ChildResult]
Children = Mapping[str, Sequence[Child]]  # by strategy


@dataclass(frozen=True)
class KeyEffect:
    """The within-child factor of one test's ANOVA."""

    test: str
    levels: tuple[str, str]
    rates: tuple[Rate, Rate]
    wider_in: str  # the strategies in which the first level should exceed the second by more
    paper_table: int

    def scores(self, children: Children, source: str) -> dict[str, Floats]:
        """By strategy, a row for each child who has both levels."""
        rates = {name: rates_of(own, source, self.rates) for name, own in children.items()}
        return {name: both[~np.isnan(both).any(axis=1)] for name, both in rates.items()}

    def differences(self, children: Children, source: str) -> dict[str, Floats]:
        return {name: both @ [1, -1] for name, both in self.scores(children, source).items()}


CONTRASTS = (
    KeyEffect(
        "recognition",
        ("novel-D d′", "novel-P d′"),
        (("d_prime", "d"), ("d_prime", "p")),
        "SelR",
        3,
    ),
    KeyEffect(
        "categorization",
        ("high-match", "conflict"),
        (("categorization", "high_match"), ("categorization", "conflict")),
        "DistC",
        4,
    ),
)


@dataclass(frozen=True)
class Effects:
    """Sizes only. The groups are made from the responses, so a p would mean nothing."""

    eta2: float | None  # of the interaction
    mean_square: float | None
    pairs: dict[tuple[str, str], float | None]  # Cohen's d of the difference between the two levels
    key_pairs: list[tuple[str, str]]  # the first should show the larger difference


def by_strategy(entries: Sequence[Child]) -> dict[str, list[Child]]:
    return {name: [e for e in entries if e.result.strategy == name] for name in STRATEGY_MODELS}


def rates_of(entries: Sequence[Child], source: str, which: Sequence[Rate] = RATES) -> Floats:
    """A row for each child, and a column for each rate. `source` is OBSERVED, or a model."""
    tables = (e.result.predicted | {OBSERVED: e.result.observed} for e in entries)
    rates = [[table[source][part][key] for part, key in which] for table in tables]
    return np.array(rates, float).reshape(-1, len(which))


def effects(children: Children, contrast: KeyEffect, source: str) -> Effects:
    """Of every child who has both levels. Cohen's d is None for a group of one."""
    order = sorted(children, key=lambda name: contrast.wider_in not in name)
    differences = contrast.differences({name: children[name] for name in order}, source)
    groups = {name: own for name, own in differences.items() if len(own)}
    pairs = list(itertools.combinations(groups, 2))
    key = [(a, b) for a, b in pairs if contrast.wider_in in a and contrast.wider_in not in b]
    sizes = {(a, b): statistics.cohens_d(groups[a], groups[b]) for a, b in (*key, *pairs)}
    if not pairs or not any(np.ptp(own) for own in groups.values()):
        return Effects(None, None, sizes, key)
    # With two levels, the mixed ANOVA's interaction is that between the groups' differences.
    between, within = sums_of_squares(groups)
    return Effects(between / (between + within), between / 2 / (len(groups) - 1), sizes, key)
