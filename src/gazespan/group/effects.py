"""A study's tests as records. They become text only when a file is written."""

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gazespan.core.results import Column, Columns, Outcome
from gazespan.core.words import listed
from gazespan.group.statistics import Statistic
from gazespan.report.section import Table

STATISTICS_TABLE: Columns = {
    "measure": Column("What was measured."),
    "effect": Column("What was compared. A difference is the first named less the second."),
    "estimate": Column("The difference, slope or coefficient."),
    "low": Column("The lower end of its 95% interval, not corrected."),
    "high": Column("The upper end of its 95% interval."),
    "method": Column("The test."),
    "statistic": Column("t, F or chi-square."),
    "df": Column("Degrees of freedom; of the numerator, for F. Empty if p is by permutation."),
    "df2": Column("Those of the denominator."),
    "p": Column(
        "The p to report, two-sided unless the method says not. Pairs are Sidak-corrected, and an "
        "effect's exploratory tests are then Holm-corrected."
    ),
    "effect_size": Column("Cohen's d for t, and partial eta squared for F."),
    "p_uncorrected": Column("p before either correction."),
    "exploratory": Column("true if the measure is not one of the task's primary ones."),
    "supported": Column(
        "false if something else, such as response bias, better explains a difference in this "
        "measure. true does not mean that there is a difference: see p."
    ),
}


@dataclass(frozen=True)
class Contrast:
    """Levels of one factor. Two make a difference, and none means all of them."""

    factor: str  # "group", "visit", "condition", "covariate", or one of a task's own
    levels: tuple[str, ...] = ()
    covariate: str = ""  # its name. With no levels, the contrast is its slope

    def __str__(self) -> str:
        if len(self.levels) == 2:
            difference = " - ".join(self.levels)
            return f"{self.covariate} ({difference})" if self.covariate else difference
        return self.covariate or (listed(self.levels) if self.levels else "all")


@dataclass(frozen=True)
class Effect:
    """What a test compares, and in whom. Several contrasts make an interaction."""

    contrasts: tuple[Contrast, ...]
    group: str = ""  # if the test is within one group
    adjusted_for: str = ""  # a covariate
    visit: str = ""  # if the test is at one of several visits

    @property
    def factors(self) -> list[str]:
        return [contrast.factor for contrast in self.contrasts]

    @property
    def family(self) -> Hashable:
        """Equal for effects that differ only in their levels, such as the pairs of three groups."""
        kinds = tuple((c.factor, c.covariate, len(c.levels) == 2) for c in self.contrasts)
        return kinds, bool(self.group), self.adjusted_for, self.visit

    @property
    def compared(self) -> str:
        parts = [", in ".join(map(str, self.contrasts))]
        limits = {"in": self.group, "adjusted for": self.adjusted_for, "at visit": self.visit}
        return ", ".join(parts + [f"{words} {name}" for words, name in limits.items() if name])

    def __str__(self) -> str:
        return f"{' x '.join(self.factors)}: {self.compared}"


@dataclass
class Test:
    """A row of statistics.csv."""

    __test__ = False  # for pytest

    outcome: Outcome
    effect: Effect | str  # text for what compares no factor's levels, such as a reliability
    found: Statistic  # with the p to report
    p_uncorrected: float | None = None  # None if `found` needed no correction
    supported: bool = True

    def row(self) -> dict[str, Any]:
        cells = asdict(self.found) | {
            "measure": self.outcome.name,
            "effect": str(self.effect),
            "p_uncorrected": self.found.p if self.p_uncorrected is None else self.p_uncorrected,
            "exploratory": not self.outcome.primary,
            "supported": self.supported,
        }
        return {name: cells[name] for name in STATISTICS_TABLE}


def tests_table(tests: Sequence[Test], caption: str) -> Table:
    """A row for each test. One that another account explains better says so."""
    rows = [
        [
            test.outcome.heading if test.supported else f"{test.outcome.heading}: not supported",
            str(test.effect),
            test.found.interval_text,
            test.found.test_text,
        ]
        for test in tests
    ]
    return Table(["Measure", "Effect", "Estimate [95% interval]", "Test"], rows, caption)
