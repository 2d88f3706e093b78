"""The names of the train game's phases, items and columns, for running and scoring alike."""

from collections.abc import Container
from typing import NamedTuple

from gazespan.models.gcm.catalogue import FEATURE_COUNTS, PAPERS_FEATURES

# The paper's children, by strategy.
GROUP_SIZES = {"SelR-SelC": 43, "SelR-DistC": 30, "DistR-SelC": 20, "DistR-DistC": 17}
PHASES = ("training", "recognition", "categorization")
TESTS = PHASES[1:]
SCORED_TYPES = ("high_match", "conflict", "one_new_p", "new_d")
ITEM_TYPES = (*SCORED_TYPES, "all_new_p")


Rate = tuple[str, str]  # the two keys of a value in a result's `observed`


class KeyEffect(NamedTuple):
    """The contrast within a child that the paper tests in one of the two tests."""

    test: str
    levels: tuple[str, str]
    rates: tuple[Rate, Rate]
    wider_in: str  # the strategies in which the first level should exceed the second by more
    paper_table: int


_D_PRIMES = ("d_prime", "d"), ("d_prime", "p")
_FOLLOWED_D = ("categorization", "high_match"), ("categorization", "conflict")
NOVELTY = KeyEffect("recognition", ("novel-D d′", "novel-P d′"), _D_PRIMES, "SelR", 3)
CONFLICT = KeyEffect("categorization", ("high-match", "conflict"), _FOLLOWED_D, "DistC", 4)
KEY_EFFECTS = NOVELTY, CONFLICT


def feature_columns(prefix: str, n: int) -> list[str]:
    """Such as f_d, f_p1 and f_p2."""
    return [f"{prefix}_d", *(f"{prefix}_p{number}" for number in range(1, n))]


def count_features(columns: Container[str]) -> int:
    return next((n for n in FEATURE_COUNTS[::-1] if f"f_p{n - 1}" in columns), PAPERS_FEATURES)


def feature_columns_in(table: Container[str], prefix: str) -> list[str]:
    """As `feature_columns`, for as many features as the `table` has forms of."""
    return feature_columns(prefix, count_features(table))
