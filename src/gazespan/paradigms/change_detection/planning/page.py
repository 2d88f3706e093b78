"""A change-detection forecast in words, tables and plots."""

from collections.abc import Iterator

from gazespan.core.words import listed
from gazespan.group.cohort import Findings
from gazespan.paradigms.change_detection.planning.precision import CapacityForecast, DesignForecast
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.scoring.wording import separating_sizes
from gazespan.planning import page as display
from gazespan.planning.page import headcount
from gazespan.planning.question import Question
from gazespan.report.charts import INK
from gazespan.report.section import Section, Stat, Table, number

_COLUMNS = display.ERROR_COLUMNS | {
    "Width": ("interval_width", ".2f"),
    "Covers": ("coverage", ".0%"),
    "Separable": ("separable", ".0%"),
}
_NAMES = {
    "k": "K",
    "attention": "attention",
    "k_effective": "effective capacity",
    "formula_k": "the classic formula",
}
_KEY = (
    f"{display.SETTING} "
    "Bias is the mean of estimated less true K, and RMSE the root mean squared error. Width is the "
    "95% interval's mean width, and Covers how often it holds the true K. Separable is the share "
    "of people whose K can be told from their attention."
)


def findings(
    values: CapacityForecast, question: Question, protocol: ChangeDetectionProtocol
) -> Findings:
    whole_display = protocol.design.test == "whole"
    change = f"a difference of {values.difference:+g} in {_NAMES[values.differs_in]}"
    precision = display.growth_chart(
        values,
        {"RMSE": "rmse", "Bias": "bias", "Interval width": "interval_width"},
        "Items",
        "One person's K.",
        lambda axes: axes.axhline(0, color=INK, linewidth=0.6),
    )
    needed = display.participants_chart(values, f"To detect {change}.", values.better_design)
    sections = [display.growth_section(values, [precision, needed], _COLUMNS, _KEY)]
    if better := values.better_design:
        designs = values, better
        both = display.growth_table(designs, better, _COLUMNS)
        rows = [
            [f"{design.set_sizes} × {design.changes}", *cells]
            for design, cells in zip(designs, both.rows, strict=True)
        ]
        table = Table(["Set sizes × changes", *both.header], rows, highlight=[1])
        sections.append(Section("A better design", [table]))
    if values.measure != "attention":
        change += f", tested on {_NAMES[values.measure]}"
    cautions = list(_cautions(values))
    if whole_display and values.differs_in == "attention":
        cautions.append(
            "With a whole array at test, a difference in attention may be one in guessing. This "
            "count assumes that people guess by one of the model's rules. Partial report does not."
        )
    return Findings(
        cautions=cautions,
        headline=[values.length, _error(values), display.participants_stat(values, change)],
        summary=[
            _population(values),
            f"{_comparison(values, question)} {_by_measure(values)}".strip(),
            *_scope(protocol),
        ],
        sections=[*sections, Section("Assumptions", list(_assumptions(values, whole_display)))],
    )


def _scope(protocol: ChangeDetectionProtocol) -> Iterator[str]:
    """What the figures are of, where that is not simply the whole session."""
    every = protocol.by_condition()
    if protocol.varied.keys() - protocol.guessing_settings:
        yield (
            "The precision and the participants are for one condition, and the length is for them "
            "all. A study also tests the mean over conditions, which needs fewer participants if "
            "the groups differ in every one."
        )
    if any(each.design.item_cue for each in every):
        yield "K is that of the neutral trials. The length counts every trial."
    if any(each.design.distractors for each in every):
        yield "K is the targets held, after whatever the distractors cost."
    if any(each.timing.deadline_ms for each in every):
        yield "Every trial is taken to be answered in time. Add trials for those that are missed."


def _error(values: CapacityForecast) -> Stat:
    if values.measure != "k_effective":
        note = f"RMSE, with a bias of {number(values.bias, '+.2f')}"
        return Stat("Error in one person's K", number(values.rmse), note)
    note = f"RMSE; that of K itself is {number(values.rmse)}"
    return Stat("Error in effective capacity", number(values.effective_rmse), note)


def _by_measure(values: CapacityForecast) -> str:
    needs = values.per_group_by_measure
    parts = [f"{headcount(n)} for {_NAMES[name]}" for name, n in needs.items() if n]
    return f"A group needs {listed(parts)}." if parts and len(needs) > 1 else ""


def _cautions(values: CapacityForecast) -> Iterator[str]:
    if values.at_chance > 0.05:
        yield f"{values.at_chance:.0%} of people would be at chance, and get no K."
    if values.inseparable:
        low_k = values.population["k"]["mean"] - values.population["k"]["sd"]
        yield (
            f"This design cannot separate capacity K from attention A in "
            f"{1 - values.separable:.0%} of people. For them, a difference in attention can "
            f"pass for one in K. {separating_sizes(min(values.set_sizes), low_k)}"
        )
    if values.ceiling:
        yield f"For {values.lower_bound:.0%} of people, the data would set no upper limit on K."
    if better := values.better_design:
        yield (
            f"Do better in no more trials: under [design], put set_sizes = {better.set_sizes}, "
            f"changes = {better.changes} and trials_per_cell = {better.trials_per_cell}. "
            f"{_gains(values, better)}"
        )
    elif values.inseparable or values.ceiling:
        yield (
            "None of the other designs tried is clearly better at this length. Add trials, or "
            "plan another of the change-detection tasks."
        )
    if values.completed < 0.98:
        yield (
            f"Fixation control left only {values.completed:.0%} of a simulated session's trials "
            "completed, and the forecast assumes all. Raise fixation.max_repeats."
        )


def _gains(own: DesignForecast, better: DesignForecast) -> str:
    """Only the figures that change, as they are written."""
    figures = {
        "the RMSE": ("rmse", ".2f"),
        "the interval's width": ("interval_width", ".2f"),
        "the share of people who get a value for K": ("estimated", ".0%"),
    }
    gains = []
    for name, (field, form) in figures.items():
        before, after = (number(getattr(each, field), form) for each in (own, better))
        if before != after:
            gains.append(f"{name} from {before} to {after}")
    return f"That takes {listed(gains)}." if gains else ""


def _population(values: CapacityForecast) -> str:
    people, labels = values.population, {"guess": "guessing"}
    if people["uninformed"] != people["guess"]:
        labels["uninformed"] = "guessing in lapses"
    ideal = [f"{share:.0%} ideal guessers"] if (share := people["ideal"]["mean"]) else []
    return display.population_text(people, labels, *ideal)


def _comparison(values: CapacityForecast, question: Question) -> str:
    first, second = values.groups
    text = (
        f"This sample size gives {display.test_text(question)} in the study's test, where true "
        f"{_NAMES[values.differs_in]} has an SD of {values.group_sd:.2f} within each group."
    )
    if not (first.kept and second.kept):
        return text
    return (
        f"{text} The true difference of {values.difference:+g} shows as "
        f"{second.mean - first.mean:+.2f} in the estimates, with an SD of "
        f"{((first.variance + second.variance) / 2) ** 0.5:.2f}. Perfect measurement would "
        f"need {headcount(values.per_group_without_error)} a group."
    )


def _assumptions(values: CapacityForecast, whole_display: bool) -> Iterator[str]:
    yield (
        f"Each row rests on {values.simulations:,} simulated people a group, who follow the "
        "model, never tire, and are scored as real people are by default. People who are at "
        "chance are left out, and the count of participants allows for them. Add your own "
        "allowance for those who drop out."
    )
    yield (
        f"The two groups differ in {_NAMES[values.differs_in]} alone, and are compared as "
        "`gazespan study` compares them."
    )
    if whole_display:
        yield (
            "Whatever its design, this task gives attention only as a range, since lapses and "
            "guessing trade off. Partial report measures it."
        )
    yield f"{display.LENGTH} It has one round of practice."
