"""A trains forecast in words, tables and plots."""

from collections.abc import Iterator

from gazespan.group.cohort import Findings
from gazespan.paradigms.trains.planning.forecast import TrainsForecast
from gazespan.planning import page as display
from gazespan.planning.page import headcount
from gazespan.planning.question import Question
from gazespan.report.section import Section, Stat, Table, number

_MANY_EXCLUDED, _POOR_RECOVERY = 0.4, 0.7
_COLUMNS = {
    "test_trials_per_type": ("test_trials_per_type", "d"),
    "Included": ("included", ".0%"),
    "Recovered": ("recovered", ".0%"),
    "Undetermined": ("undetermined", ".0%"),
}
_KEY = (
    "For a row's length, put its test_trials_per_type under [design] in the protocol. "
    "Of the included children, Recovered have the lowest "
    "AIC for their own strategy, and Undetermined have a margin under 1."
)


def findings(values: TrainsForecast, question: Question) -> Findings:
    compared = values.compare
    change = f"{values.mix[compared]:.0%} against {values.second_mix[compared]:.0%} {compared}"
    recovery = display.growth_chart(
        values,
        {"Recovered": "recovered", "Included": "included"},
        "Share of children",
        "One child's strategy.",
        lambda axes: axes.set_ylim(0, 1.03),
    )
    needed = display.participants_chart(values, f"To recruit, for {change}.")
    mix = ", ".join(f"{share:.0%} {name}" for name, share in values.mix.items() if share)
    among = f"among the {values.included:.0%} who are included"
    recovered = Stat("Strategy recovered", number(values.recovered, ".0%"), among)
    population = f"The population: {mix}. Change it with --mix and --set."
    return Findings(
        cautions=list(_cautions(values)),
        headline=[values.length, recovered, display.participants_stat(values, change)],
        summary=[population, _comparison(values, question)],
        sections=[
            display.growth_section(values, [recovery, needed], _COLUMNS, _KEY),
            Section("What each strategy is taken for", [_confusions(values)]),
            Section("Assumptions", list(_assumptions(values))),
        ],
    )


def _confusions(values: TrainsForecast) -> Table:
    found = [*values.outcomes, "excluded"]
    rows = [
        [name, *(f"{outcomes[each]:.0%}" for each in found)]
        for name, outcomes in values.outcomes.items()
    ]
    return Table(["True strategy", *found], rows, "With this protocol.")


def _cautions(values: TrainsForecast) -> Iterator[str]:
    if values.included_if_model_true < 1 - _MANY_EXCLUDED:
        yield (
            f"Even of children who follow the model, {1 - values.included_if_model_true:.0%} "
            "would be excluded. The table shows what longer tests would do."
        )
    if values.recovered is not None and values.recovered < _POOR_RECOVERY:
        yield f"{1 - values.recovered:.0%} of included children would get the wrong strategy."


def _comparison(values: TrainsForecast, question: Question) -> str:
    first, second = values.groups
    text = (
        f"Recruit this many per group for {display.test_text(question)} in the study's chi-square "
        "test."
    )
    if not values.per_group:
        return text
    return (
        f"{text} After exclusions and wrong strategies, the groups show {first.mean:.0%} and "
        f"{second.mean:.0%} {values.compare}. Perfect measurement would need "
        f"{headcount(values.per_group_without_error)} a group."
    )


def _assumptions(values: TrainsForecast) -> Iterator[str]:
    yield (
        f"This protocol's row rests on {values.simulations:,} simulated children, and the "
        "others on half as many. Children of one strategy share their parameters, follow the "
        "model and never tire. Real children vary more, so take these figures as a best case."
    )
    yield (
        f"{values.included:.0%} of those recruited are taken to be included. The paper kept 110 of "
        "219, where simulated children pass far more often; --inclusion sets your own rate."
    )
    yield (
        f"In the second group, the strategies other than {values.compare} keep their "
        "proportions. The test is Pearson's, with no continuity correction."
    )
    yield display.LENGTH
