"""How far an outcome repeats: between halves of a session, between visits and between tasks."""

import itertools
from collections.abc import Sequence
from typing import Any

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
    "With 95% intervals. ICC(A,1) measures absolute agreement. Groups are pooled, so a difference "
    "between them raises both coefficients."
)


def split_half(cohort: Cohort[Any], outcomes: Sequence[Outcome]) -> tuple[Content, str]:
    """Return the table, and in words the first outcome's reliability at the first visit."""
    if not any(member.parts.halves for member in cohort.members):
        return "Split-half reliability needs single trials that can be scored in two halves.", ""
    rows, words = [], ""
    for (visit, members), outcome in itertools.product(cohort.visits.items(), outcomes):
        halves = [[half.get(outcome.name) for half in m.parts.halves] for m in members]
        x, y = statistics.complete_pairs([pair for pair in halves if pair])
        between = statistics.correlation(x, y)
        whole = between and statistics.spearman_brown(between)
        rows.append([visit, outcome.heading, str(len(x)), _cell(between, x), str(whole or "–")])
        effect = cohort.at("split-half reliability", visit)
        _record(cohort, outcome, effect, "Spearman-Brown", whole)
        if whole and len(rows) == 1:
            words = f"Split-half reliability of {outcome.label} was {whole} (n = {len(x)})."
    caption = (
        "Split-half reliability, with 95% intervals. Alternate trials of each kind are scored "
        "apart, with any conditions pooled. Those with a half that gives no value are left out."
    )
    header = ["Visit", "Measure", "People", "r between halves", "Spearman-Brown"]
    return Table(header, rows, caption), words


def retest(cohort: Cohort[Any], values: Values) -> tuple[Content, list[str]]:
    """Return the agreement between each visit and the next, and in words the first outcome's."""
    rows, words = [], []
    for visits, outcome in itertools.product(itertools.pairwise(cohort.visits), values):
        both = values[outcome][values[outcome]["visit"].isin(visits)]
        people = over_conditions(both).pivot(index="person", columns="visit", values="value")
        x, y = statistics.complete_pairs(people.reindex(columns=visits).to_numpy())
        rows.append([name := " and ".join(visits), outcome.heading, *_agreement(x, y)])
        icc = statistics.intraclass(x, y)
        _record(cohort, outcome, f"retest reliability, visits {name}", "ICC(A,1)", icc)
        if icc and outcome == next(iter(values)):
            words.append(
                f"Between visits {name}, the retest reliability of {outcome.label} was "
                f"ICC(A,1) = {icc} (n = {len(x)})."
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
            first = _values_at(one, visit, outcome)
            second = _values_at(other, visit, theirs[outcome.name])
            x, y = statistics.complete_pairs(
                [[value, second.get(who)] for who, value in first.items()]
            )
            if x.any() or y.any():
                tasks = f"{one.title} and {other.title}"
                rows.append([tasks, visit, outcome.heading, *_agreement(x, y)])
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


def _values_at(cohort: Cohort[Any], visit: str, outcome: Outcome) -> dict[str, float | None]:
    return {member.person: outcome.of(member.result) for member in cohort.visits.get(visit, [])}


def _agreement(x: Floats, y: Floats) -> list[str]:
    r, icc = _cell(statistics.correlation(x, y), x), statistics.intraclass(x, y)
    return [str(len(x)), r, str(icc or "–"), statistics.mean_interval(y - x)]


def _cell(coefficient: Correlation | None, values: Floats) -> str:
    if coefficient:
        return str(coefficient)
    return f"too few: it takes {MIN_PAIRS}" if len(values) < MIN_PAIRS else "no variation"
