"""What a study of arrays may compare, where set sizes or numbers of trials differ."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean, median
from typing import TypeVar

import pandas as pd

from gazespan.core.results import Outcome
from gazespan.group.cohort import Member, grouped
from gazespan.group.designs import BETWEEN, cells_of, unlike_designs
from gazespan.group.effects import Effect, Test
from gazespan.group.summary import Rival, Summary
from gazespan.paradigms.arrays.result import ArrayResult

R = TypeVar("R", bound=ArrayResult)

NEARLY_ALL = 0.8
_UNBIASED_TRIALS = 400  # with fewer, the bias of a model's estimates depends on their number
_UNLIKE_LENGTHS = 1.5  # times as many trials
_UNLIKE_MISSES = 0.05  # a difference in their share of the trials
_OF_CAPACITY = ("k", "k_effective", "attention", "formula_k")


class ArraySummary(Summary[R], ABC):
    @abstractmethod
    def free_of_length(self) -> list[str]:
        """The outcomes that having few trials does not bias."""

    @abstractmethod
    def free_of_set_size(self, fits: Sequence[R]) -> list[str]:
        """The outcomes on which these `fits` can be compared, though their set sizes differ."""

    def free_of_misses(self) -> Sequence[str]:
        """The outcomes that allow for trials with no answer."""
        return ()

    @cached_property
    def conditions_are_set_sizes(self) -> bool:
        """Whether no set size is common to them. A small array's ceiling is then no capacity."""
        pairs = (pair for member in self.cohort.members for pair in member.conditions.items())
        own = grouped(pairs, lambda pair: pair[0]).values()
        sizes = list(filter(None, (_sizes([fit for _, fit in each]) for each in own)))
        return bool(self.cohort.conditions and sizes) and not frozenset.intersection(*sizes)

    def fits(self, member: Member[R]) -> list[R]:
        return [member.result] if self.conditions_are_set_sizes else super().fits(member)

    def own_values(self, outcome: Outcome) -> pd.DataFrame:
        is_whole = self.conditions_are_set_sizes and outcome.name in _OF_CAPACITY
        return self.cohort.values(outcome, by_condition=not is_whole)

    def remarks(self, visit: str) -> Iterator[str]:
        if self.conditions_are_set_sizes:
            yield "The conditions share no set size, so capacity was fitted to them together."
        yield from super().remarks(visit)

    def rival(self, effect: Effect, tests: Sequence[Test]) -> Rival | None:
        cells, causes = cells_of(self.cohort, effect, self.fits), dict[str, Sequence[str]]()
        fits = [[fit for person in cell for fit in person] for cell in cells]

        sizes = [list(map(_sizes, cell)) for cell in cells]
        ((usual, _),) = Counter(each for cell in sizes for each in cell).most_common(1)
        is_meant = self.conditions_are_set_sizes and not set(effect.factors) <= BETWEEN
        if not is_meant and any(cell.count(usual) < NEARLY_ALL * len(cell) for cell in sizes):
            answered = [fit for cell in fits for fit in cell if fit.n_trials]
            causes["the set sizes"] = self.free_of_set_size(answered)
        lengths = [median(fit.n_trials for fit in cell) for cell in fits]
        if min(lengths) < min(_UNBIASED_TRIALS, max(lengths) / _UNLIKE_LENGTHS):
            causes["the numbers of trials"] = self.free_of_length()
        missed = [fmean(f.n_missed / (f.n_trials + f.n_missed) for f in cell) for cell in fits]
        if max(missed) - min(missed) > _UNLIKE_MISSES:
            causes["the shares of trials with no answer"] = self.free_of_misses()
        return unlike_designs(self.cohort.title, effect, tests, causes)


def _sizes(fits: Sequence[ArrayResult]) -> frozenset[int]:
    return frozenset(size for fit in fits for size in fit.set_sizes)
