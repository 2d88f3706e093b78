"""The capacity part of a session's report."""

import pandas as pd

from gazespan.core.words import span
from gazespan.models.capacity.fitting import Fits
from gazespan.models.capacity.grid import PRIOR_TEXT
from gazespan.paradigms.change_detection.scoring import figures, wording
from gazespan.paradigms.change_detection.scoring.fits import Estimate
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.paradigms.change_detection.scoring.speed_and_confidence import rated_trials
from gazespan.report.section import Caution, Content, Section, Table, number

_ASSUMPTIONS = {
    "equal": "guesses the same way on task and off",
    "ideal": "guesses 'change' less when more of the array is held",
}


def capacity_sections(estimate: Estimate) -> list[Section]:
    values = estimate.values
    if estimate.fits is None:
        return [Section("Capacity", [*wording.summary(values), *_set_size_table(values)])]
    sections = [_capacity(estimate)]
    if values.k_status != "chance":
        sections.append(_attention(values, estimate.solutions["equal"]))
    if values.n_unseen is not None:
        sections.append(_lapses(values))
    return sections


def speed_and_confidence(values: CapacityResult, rows: pd.DataFrame) -> list[Section]:
    """`rows` are the trials that gave these `values`."""
    times, areas = values.rt_ms_by_size or {}, values.roc_area_by_size or {}
    sizes = sorted(times | areas, key=int)
    if not sizes:
        return []
    cells = [["Response time (ms)", *(number(ms, ".0f") for ms in map(times.get, sizes))]]
    cells[0].append(number(values.rt_ms, ".0f"))
    if areas:
        cells.append(
            ["Area under the ROC", *map(number, [*map(areas.get, sizes), values.roc_area])]
        )
    table = Table(["Set size", *sizes, "All"], cells, "Times are medians of the right answers.")
    if not areas:
        return [Section("Speed", [table])]
    return [Section("Speed and confidence", [figures.roc_curves(rated_trials(rows), areas), table])]


def _capacity(estimate: Estimate) -> Section:
    values, fits, solutions = estimate.values, estimate.fits, estimate.solutions
    blocks: list[Content] = [figures.observed_and_fitted(solutions[values.guessing or "equal"])]
    if isinstance(fits, Fits):
        blocks.append(figures.capacity_profile(fits, solutions))
    elif fits and values.measured:
        blocks.append(figures.prior_and_posterior(fits))
        blocks.append(
            f"The prior is {PRIOR_TEXT}. It gives {values.prior_share:.0%} of K's precision."
            + (f" {wording.guessing_text(values)}" if values.p_ideal is not None else "")
        )
    if values.n_missed:
        blocks.append("The observed rates above include the allowance for missed trials.")
    fit = wording.fit_text(values)
    blocks.append(Caution(fit) if values.fit_problem else fit)
    if values.k_status == "range":
        blocks.append(
            "K's interval reaches the smallest set size, below which only attention × K affects "
            "the responses."
        )
    if values.detection == "published":
        blocks.append(
            "The detection rule is the published one. It jumps at whole numbers, which draws "
            "estimates to them and makes the interval too narrow."
        )
    if values.other_solution:
        blocks.append(_solutions(values))
    if values.guesses:
        rows = [(level, number(guess)) for level, guess in values.guesses.items()]
        blocks.append(
            Table(("Level, or change rate", "Guessing rate"), rows, "K and A are shared.")
        )
    return Section("Capacity", [*blocks, *_set_size_table(values)])


def _solutions(values: CapacityResult) -> Table:
    rows = [
        (
            wording.SOLUTIONS[str(each.guessing)],
            _ASSUMPTIONS[str(each.guessing)],
            each.k_text(),
            *map(number, (each.attention, each.guess, each.nll)),
        )
        for each in filter(None, (values, values.other_solution))
    ]
    return Table(
        ("Solution", "Assumes that the person", "K (95%)", "A, if so", "U", "−log L"),
        rows,
        "The two solutions of Feuerstahler et al. (2019); the headline uses the first row. U is "
        "the rate of guessing 'change' in a lapse. A lower −log L is a better fit.",
        highlight=(0,),
    )


def _set_size_table(values: CapacityResult) -> list[Table]:
    if not values.d_prime_by_size:
        return []
    measures = [
        ("Sensitivity d'", values.d_prime_by_size, values.d_prime),
        ("Criterion", values.criterion_by_size, values.criterion),
    ]
    caption = (
        "d' and the criterion have the log-linear correction. A criterion above 0 is a reluctance "
        "to say 'change'."
    )
    if values.formula_k is not None:
        label = f"{values.formula} ({values.formula_sizes_text()})"
        measures.insert(0, (label, values.by_set_size, values.formula_k))
        caption += (
            f" {values.formula} is for comparison with other studies. It ignores lapses and cannot "
            "exceed the set size, so its mean leaves out small arrays."
        )
        if values.guesses:
            caption += f" {wording.FORMULA_POOLS}"
        if values.model == "multiple-change":
            caption += " It uses only single changes, and d' uses all."
    if any(None in by_size.values() for _, by_size, _ in measures):
        caption += " A dash means undefined; the mean leaves that size out."
    rows = [(name, *map(number, (*by_size.values(), mean))) for name, by_size, mean in measures]
    return [Table(("Set size", *values.d_prime_by_size, "Mean"), rows, caption)]


def _attention(values: CapacityResult, equal_guessing: Fits) -> Section:
    if values.model == "partial-report":
        text = (
            "With one item probed, all guessing is uninformed, so errors on small arrays measure "
            "lapses. The share of trials on task, with its 95% interval"
        )
        if not values.separable:
            text = "Attention trades off against capacity here. Its 95% range"
        return Section("Attention", [f"{text}: {values.attention_text()}."])
    text = (
        "More lapses can be offset by different guessing, so a range of attention rates predicts "
        "exactly the same responses, and more trials would not close it. With sampling error, that "
        f"range is {values.attention_text()}."
    )
    advice = " To measure attention itself, use the partial-report task."
    if values.method == "bayes":
        return Section("Attention", [text + advice])
    text += f" Without, it is {span(values.attention_min, values.attention_max)}."
    equal = values if values.guessing == "equal" else values.other_solution
    if equal and equal.fit_problem:
        text += " The range is rough here, since it comes from a model that fits poorly."
    charts = figures.equally_good_triples(equal_guessing), figures.attention_estimates(values)
    return Section("Attention", [text + advice, *charts])


def _lapses(values: CapacityResult) -> Section:
    count = (
        f"Gaze shows that the sample cannot have been seen on {values.n_unseen} of "
        f"{values.n_trials} trials ({values.unseen_rate:.1%}): the eyes were closed or away "
        "for nearly all of it. Tracker dropouts are not counted, and nor is a mind that wanders "
        "with the eyes on the screen."
    )
    text = wording.verified_text(values)
    doubtful = values.verified_status == "not guessing"
    return Section("Gaze-verified lapses", [count, Caution(text) if doubtful else text])
