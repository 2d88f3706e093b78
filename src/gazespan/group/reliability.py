"""How far an outcome repeats: between halves of a session, between visits and between tasks."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from gazespan.core.results import Outcome
from gazespan.group import statistics
from gazespan.group.cohort import Cohort
from gazespan.group.comparisons import over_conditions
from gazespan.group.descriptives import Values
from gazespan.group.effects import Test
from gazespan.group.statistics import MIN_PAIRS, Correlation, Floats, Statistic
from gazespan.report.section import Content, Section, Table

_AGREEMENT = ("People", "Pearson r", "ICC(A,1)", "Second − first")
_CAPTION = (
    "With 95% intervals. ICC(A,1) measures absolute agreement. Both coefficients are within "
    "any groups."
)


class _Pairs(NamedTuple):
    x: Floats
    y: Floats
    n_groups: int

    @property
    def size(self) -> str:
        return f"n = {len(self.x)}, within groups" if self.n_groups > 1 else f"n = {len(self.x)}"


def _within_groups(rows: Iterable[Sequence[Any]]) -> _Pairs:
    """Of rows (group, x, y), the complete ones, with each group moved to everyone's mean.

    Groups that differ would otherwise make a measure look reliable, even among identical people.
    """
    table = pd.DataFrame(rows, columns=["group", "x", "y"]).set_index("group")
    table = table.astype(float).dropna()
    moved = (table - table.groupby("group").transform("mean") + table.mean()).to_numpy()
    return _Pairs(moved[:, 0], moved[:, 1], table.index.nunique())


def split_half(cohort: Cohort[Any], outcomes: Sequence[Outcome]) -> tuple[Content, str]:
    """Return the table, and in words the first outcome's reliability at the first visit."""
    if not any(member.parts.halves for member in cohort.members):
        return "Split-half reliability needs single trials that can be scored in two halves.", ""
    rows, words = [], ""
    for (visit, members), outcome in itertools.product(cohort.visits.items(), outcomes):
        halves = [(m.group, *(half.get(outcome.name) for half in m.parts.halves)) for m in members]
        pairs = _within_groups([each for each in halves if len(each) == 3])
        between, n = statistics.correlation(*pairs), len(pairs.x)
        whole = between and statistics.spearman_brown(between)
        rows.append([visit, outcome.heading, str(n), _cell(between, pairs), str(whole or "–")])
        effect = cohort.at("split-half reliability", visit)
        _record(cohort, outcome, effect, "Spearman-Brown", whole)
        if between and len(rows) == 1:
            found = whole or f"nil, as the halves gave r = {between}"
            words = f"Split-half reliability of {outcome.label} was {found} ({pairs.size})."
    caption = (
        "Split-half reliability, with 95% intervals. Alternate trials of each kind are scored "
        "apart, with any conditions pooled. Those with a half that gives no value are left out. "
        "r is within any groups."
    )
    header = ["Visit", "Measure", "People", "r between halves", "Spearman-Brown"]
    return Table(header, rows, caption), words


def retest(cohort: Cohort[Any], values: Values) -> tuple[Content, list[str]]:
    """Return the agreement between each visit and the next, and in words the first outcome's."""
    rows, words = [], []
    for visits, outcome in itertools.product(itertools.pairwise(cohort.visits), values):
        both = values[outcome][values[outcome]["visit"].isin(visits)]
        people = over_conditions(both).set_index(["group", "person", "visit"])["value"].unstack()
        pairs = _within_groups(people.reindex(columns=visits).droplevel("person").itertuples())
        rows.append([name := " and ".join(visits), outcome.heading, *_agreement(pairs)])
        icc = statistics.intraclass(*pairs)
        _record(cohort, outcome, f"retest reliability, visits {name}", "ICC(A,1)", icc)
        if icc and outcome == next(iter(values)):
            words.append(
                f"Between visits {name}, the retest reliability of {outcome.label} was "
                f"ICC(A,1) = {icc} ({pairs.size})."
            )
    if not rows:
        return "Retest reliability needs a second visit.", []
    return Table(["Visits", "Measure", *_AGREEMENT], rows, f"Retest reliability. {_CAPTION}"), words


def between_tasks(cohorts: Sequence[Cohort[Any]]) -> list[Section]:
    """Return how cohorts agree in the outcomes that they name alike, over the people in both."""
    rows = []
    for one, other in itertools.combinations(cohorts, 2):
        theirs = {each.name: each for each in other.members[0].result.list_outcomes()}
        shared = [each for each in one.members[0].result.list_outcomes() if each.name in theirs]
        for visit, outcome in itertools.product(one.visits, shared):
            second = {
                m.person: theirs[outcome.name].of(m.result) for m in other.visits.get(visit, [])
            }
            pairs = _within_groups(
                (m.group, outcome.of(m.result), second.get(m.person)) for m in one.visits[visit]
            )
            if pairs.x.any() or pairs.y.any():
                tasks = f"{one.title} and {other.title}"
                rows.append([tasks, visit, outcome.heading, *_agreement(pairs)])
    if not rows:
        return []
    origin = cohorts[0].origin
    title = f"Agreement between tasks ({origin.upper()})" if origin else "Agreement between tasks"
    table = Table(["Tasks", "Visit", "Measure", *_AGREEMENT], rows, _CAPTION)
    return [Section(title, [table], folded=True)]


def _record(
    cohort: Cohort[Any], outcome: Outcome, effect: str, method: str, found: Correlation | None
) -> None:
    if found:
        coefficient = Statistic(method, found.r, found.low, found.high)
        cohort.tests.append(Test(outcome, effect, coefficient))


def _agreement(pairs: _Pairs) -> list[str]:
    r, icc = _cell(statistics.correlation(*pairs), pairs), statistics.intraclass(*pairs)
    return [str(len(pairs.x)), r, str(icc or "–"), statistics.mean_interval(pairs.y - pairs.x)]


def _cell(coefficient: Correlation | None, pairs: _Pairs) -> str:
    if coefficient:
        return str(coefficient)
    least = MIN_PAIRS + max(pairs.n_groups - 1, 0)
    return f"too few: it takes {least}" if len(pairs.x) < least else "no variation"
