"""Sessions that may be pooled, each reduced to what a group analysis needs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import pandas as pd

from gazespan.core.gaze_measures import GazeMeasure
from gazespan.core.parts import MAX_CONDITIONS, Parts, in_order
from gazespan.core.results import Outcome, Result, unclashed
from gazespan.core.words import listed
from gazespan.group.comparisons import compare
from gazespan.group.effects import Test, tests_table
from gazespan.group.statistics import MIN_GROUP
from gazespan.report.section import Caution, Content, Section, Stat
from gazespan.store.identity import person

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
R = TypeVar("R", bound=Result)

REAL, SIMULATED, SIMULATED_GAZE = "", "simulated", "simulated gaze"
EVERYONE, NO_GROUP = "(everyone)", "(no group)"
_COLUMNS = ["person", "group", "visit", "condition", "value"]


@dataclass(eq=False, kw_only=True)
class Member(Generic[R]):
    """One participant at one visit of one task."""

    participant: str
    visit: str
    result: R
    trials: Callable[[], pd.DataFrame]  # the scored ones, read when they are asked for
    parts: Parts = field(default_factory=Parts)
    gaze_measures: Sequence[GazeMeasure] = ()
    group: str = ""
    began: str = ""  # a session's time
    review_reasons: Sequence[str] = ()
    covariates: Mapping[str, str] = field(default_factory=dict)  # the roster's other columns
    pooled: dict[str, float] = field(default_factory=dict)  # set by a group analysis

    @property
    def person(self) -> str:
        return person(self.participant)

    @property
    def conditions(self) -> dict[str, R]:
        """The result of each condition that this session had, by the condition's name."""
        return cast(dict[str, R], self.parts.by_name)

    def results(self, by_condition: bool) -> dict[str, R]:
        """As `conditions`; or unless `by_condition`, the whole session's result, named ""."""
        return self.conditions if by_condition else {"": self.result}


@dataclass(frozen=True, eq=False)
class Cohort(Generic[R]):
    """The included sessions of one task, protocol and script, all real or all simulated.

    Parameters
    ----------
    title
        What the report calls it.
    members
        One for each participant and visit.
    options
        An instance of the paradigm's `options_model`.
    origin
        "simulated" or "simulated gaze". It is empty for real data.
    from_table
        Whether the trials came from a table, and not from sessions.
    set_aside
        Those whom their own result's `exclusion` left out.
    tests
        An analysis adds to these, for statistics.csv.
    """

    title: str
    members: list[Member[R]]
    options: Any
    origin: str = REAL
    from_table: bool = False
    set_aside: list[Member[R]] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)

    @cached_property
    def visits(self) -> dict[str, list[Member[R]]]:
        """A person appears once in each. Named visits go by date, or as a table has them."""
        ordered = sorted(self.members, key=lambda member: member.began)
        if all(member.visit.isdecimal() for member in ordered):
            ordered = sorted(ordered, key=lambda member: int(member.visit))
        by_visit = grouped(self.members, lambda member: member.visit)
        return {member.visit: by_visit[member.visit] for member in ordered}

    @cached_property
    def conditions(self) -> list[str]:
        """The conditions to compare. There are none unless some person has more than one."""
        had = {(m.person, name): None for m in self.members for name in m.conditions}
        names = in_order(name for _, name in had)
        within_people = len(had) > len({who for who, _ in had})
        return names if within_people and len(names) <= MAX_CONDITIONS else []

    @cached_property
    def crossed(self) -> pd.DataFrame:
        """Each condition's level of each factor. It is empty unless there are several."""
        factors = max(member.parts.factors for member in self.members)
        if len(factors) < 2 or not self.conditions:
            return pd.DataFrame()
        parts = (member.parts for member in self.members if member.parts.factors == factors)
        levels = {"/".join(each): each for own in parts for each in own.conditions}
        names = unclashed(dict.fromkeys(factors), (*_COLUMNS, "covariate"), "{} level")
        return pd.DataFrame.from_dict(levels, "index", columns=list(names))

    @cached_property
    def covariates(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict({m.person: m.covariates for m in self.members}, "index")

    def at(self, name: str, visit: str) -> str:
        """Add the `visit` to a `name`, if there are several visits."""
        return f"{name}, visit {visit}" if len(self.visits) > 1 else name

    def said_of(self, visit: str, text: str) -> str:
        """Begin a `text` with its `visit`, if there are several visits."""
        return f"At visit {visit}: {text}" if len(self.visits) > 1 else text

    def values(self, outcome: Outcome, by_condition: bool = True) -> pd.DataFrame:
        """Return people's own values of an `outcome`, by person, group, visit and condition.

        They are of whole sessions if `by_condition` is false, or if most conditions lack the
        outcome, as they lack a contrast between them.
        """
        split = by_condition and bool(self.conditions)
        rows = [
            (member.person, member.group, member.visit, condition, outcome.of(result))
            for member in self.members
            for condition, result in member.results(split).items()
        ]
        table = pd.DataFrame(rows, columns=_COLUMNS)
        if split and table["value"].isna().mean() > 0.5:
            return self.values(outcome, by_condition=False)
        return self.in_order(table.astype({"value": float}).dropna())

    def in_order(self, table: pd.DataFrame) -> pd.DataFrame:
        """Sort a `table` by visit and then condition."""
        places = {
            name: {level: place for place, level in enumerate(levels)}
            for name, levels in (("visit", self.visits), ("condition", self.conditions))
        }
        ordered = table.sort_values(list(places), key=lambda cells: cells.map(places[cells.name]))
        return ordered.reset_index(drop=True)

    def compare(self, outcome: Outcome, values: pd.DataFrame) -> list[Test]:
        """Run every test that the design allows on these `values` of an `outcome`."""
        levels = {"group": list(roster_groups(self.members)), "visit": list(self.visits)}
        levels["condition"] = self.conditions
        levels |= {str(factor): in_order(own) for factor, own in self.crossed.items()}
        if not self.crossed.empty:
            values = values[_COLUMNS].join(self.crossed, "condition")
        return compare(outcome, values, levels, self.covariates)

    def compare_groups(self, measures: Mapping[str, Callable[[R], float | None]]) -> list[Content]:
        """Test between the roster's groups, visits and conditions, and the roster's covariates.

        Parameters
        ----------
        measures
            By name, a function that takes the value from a result. None leaves a person out.

        Returns
        -------
        Blocks for a Section. The tests also reach statistics.csv.
        """
        outcomes = [Outcome(name, primary=True, compute=of) for name, of in measures.items()]
        tests = [test for each in outcomes for test in self.compare(each, self.values(each))]
        self.tests.extend(tests)
        blocks: list[Content] = [Caution(text) for text in self.small_groups(outcomes)]
        if tests:
            caption = "Two-sided. A pair's p is Sidak-corrected; its interval is not."
            blocks.append(tests_table(tests, caption))
        return blocks

    def small_groups(self, outcomes: Sequence[Outcome]) -> list[str]:
        """Say which groups have too few values of the `outcomes` at a visit for a test."""
        groups, small = roster_groups(self.members), []
        known = [o for o in outcomes if any(o.of(m.result) is not None for m in self.members)]
        for name, own in groups.items() if len(groups) > 1 else ():
            if (n := len({member.person for member in own})) < MIN_GROUP:
                small.append(f"{name} (n = {n})")
                continue
            for visit, members in grouped(own, lambda member: member.visit).items():
                sizes = {o.label: sum(o.of(m.result) is not None for m in members) for o in known}
                if few := [label for label, n in sizes.items() if n < MIN_GROUP]:
                    which = "" if len(few) == len(sizes) else f" for {listed(few)}"
                    small.append(f"{self.at(name, visit)} (n = {min(sizes.values())}{which})")
        text = f"Too small for a test, which takes {MIN_GROUP} in a group: {'; '.join(small)}."
        return [text] if small else []


@dataclass
class Findings:
    """A task's part of a study's report, or of a plan.

    Parameters
    ----------
    headline, summary
        The figures and sentences at the top of the page.
    sections
        The rest of the page.
    cautions
        They top the page, and end the manuscript.
    methods, results
        For a manuscript, sentences on how the data were analysed and on what was found.
    """

    headline: list[Stat] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        """Put the findings of some `other` analysis after these."""
        for name, more in vars(other).items():
            getattr(self, name).extend(more)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return dict(found)


def roster_groups(members: Iterable[Member[R]]) -> dict[str, list[Member[R]]]:
    """By name, and without those who have no group."""
    named = sorted((each for each in members if each.group), key=lambda each: each.group)
    return grouped(named, lambda each: each.group)
