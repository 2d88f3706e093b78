"""The forecast for a task whose study tests effective capacity, which is attention x K."""

import math

from gazespan.core.errors import InputError
from gazespan.core.streams import Stream, stream
from gazespan.group.cohort import Findings
from gazespan.planning import page
from gazespan.planning.estimates import SCALES, GroupsForecast, Length, sample_needed
from gazespan.planning.population import Population, Simulate, described, draw_people, shifted
from gazespan.planning.question import Question, Rehearsal
from gazespan.report.section import Section, Stat, number

_PEOPLE = 2000
_DIFFERENCE = 0.5  # in K
_LEAST_SHOWN = 0.85  # of the true difference; a design that shows less has a ceiling or a floor
_COLUMNS = page.ERROR_COLUMNS | {"Reliability": ("reliability", ".2f")}
_KEY = (
    f"{page.SETTING} "
    "Bias is the mean of estimated less true effective capacity, and RMSE the root mean squared "
    "error. Reliability is the squared correlation of the two."
)


class LengthForecast(Length, GroupsForecast):
    """A row of the plan."""


class EffectiveForecast(LengthForecast):
    measure: str = "k_effective"
    simulations: int
    population: dict[str, dict[str, float]]  # each true value's mean and SD
    difference: float  # in K
    per_group_without_error: int | None
    by_trials: list[LengthForecast]


def forecast_effective(
    question: Question, timed: Rehearsal, usual: Population, simulate: Simulate, fewest_trials: int
) -> tuple[EffectiveForecast, Findings]:
    """Plan a comparison of two groups that differ in K.

    Parameters
    ----------
    question
        The planner's.
    timed
        A session of the protocol.
    usual
        The people whom the task is for.
    simulate
        Simulates and fits people.
    fewest_trials
        A shorter session gives no estimate.
    """
    question.refuse("mix", "compare", "inclusion")
    if timed.n_trials < fewest_trials:
        raise InputError(f"A fit takes {fewest_trials} trials. Raise design.trials_per_cell.")
    people = draw_people(question, usual, n_people := question.simulations or _PEOPLE)
    difference, rng = question.difference or _DIFFERENCE, stream(question.seed, Stream.BEHAVIOUR)
    attention, ks = people["attention"], (people["k"], shifted("k", people["k"], difference))
    true = attention * ks[0], attention * ks[1]

    def length(n_trials: int) -> LengthForecast:
        one, other = (simulate(k, attention, n_trials, rng) for k in ks)
        return LengthForecast(
            **dict(Length.of(n_trials, timed, true[0], one)),
            **sample_needed(one, other, difference, question, rng),
        )

    counts = {timed.nearest(math.ceil(timed.n_trials * scale)) for scale in SCALES}
    lengths = {n: length(n) for n in sorted({*counts, timed.n_trials}) if n >= fewest_trials}
    found = EffectiveForecast(
        **dict(lengths[timed.n_trials]),
        simulations=n_people,
        population=described(people),
        difference=difference,
        per_group_without_error=question.per_group_for(*true, difference),
        by_trials=list(lengths.values()),
    )
    return found, _findings(found, question)


def _findings(found: EffectiveForecast, question: Question) -> Findings:
    attention = found.population["attention"]
    change = f"a difference of {found.difference:+g} in K"
    true, shown = found.difference * attention["mean"], found.groups[1].mean - found.groups[0].mean
    cautions = []
    if true and shown / true < _LEAST_SHOWN:
        cautions.append(
            f"The estimates show only {shown / true:.0%} of the true difference, since many people "
            "would hold a whole array, or next to nothing. Check design.set_sizes against --set k=."
        )
    summary = [
        page.population_text(found.population, {}),
        f"This sample size gives {page.test_text(question)} in the study's test of effective "
        f"capacity, which is attention times K. There, {change} shows as {shown:+.2f}. Perfect "
        f"measurement would need {page.headcount(found.per_group_without_error)} a group.",
    ]
    error = Stat(
        "Error in effective capacity",
        number(found.rmse),
        f"RMSE, with a reliability of {number(found.reliability)}",
    )
    precision = page.growth_chart(
        found,
        {"": "rmse"},
        "RMSE (items)",
        "One person's effective capacity.",
        lambda axes: axes.set_ylim(bottom=0),
    )
    needed = page.participants_chart(found, f"To detect {change}.")
    growth = page.growth_section(found, [precision, needed], _COLUMNS, _KEY)
    assumed = (
        f"Each row rests on {found.simulations:,} simulated people a group, who follow the model, "
        "never tire, and are scored as real people are. With conditions, the precision is that of "
        "one, and the length that of them all. Add your own allowance for those who drop out."
    )
    return Findings(
        headline=[found.length, error, page.participants_stat(found, change)],
        summary=summary,
        sections=[growth, Section("Assumptions", [assumed, page.LENGTH])],
        cautions=cautions,
    )
