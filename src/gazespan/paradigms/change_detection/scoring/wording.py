"""A capacity result in words."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from gazespan.core.words import count, listed, span
from gazespan.models.capacity.goodness import look_like_other_task
from gazespan.models.capacity.verified import MIN_UNSEEN
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.report.section import Stat, number

SOLUTIONS = {"equal": "Equal guessing", "ideal": "Ideal guesser"}
PROBLEMS = {
    "reversed": "'Change' was answered more often when nothing changed than when something did. "
    "The response keys or codes may be reversed.",
    "gives up": "Accuracy at the largest set size is lower than the model allows, as when a "
    "person gives up on large arrays. K is then an underestimate.",
    "false alarms": "False alarms rise with set size more than the model allows.",
    "other task": "The answers look like another task's: a whole array at test and a single probe "
    "need different models. Check which was run, and that the instructions were understood.",
    "other": "The responses depart from the model by more than chance would explain, so K and "
    "its interval are approximate.",
}
MISSES_ALLOWED_FOR = (
    "Slow answers are worse ones, so capacity and d' count a missed trial as half as sensitive as "
    "an answered one."
)
FORMULA_POOLS = "The classic formula pools blocks that differ in guessing, which can raise its K."
CUED_K = (
    "After a cue to one item, K is not the number of items held. It is the capacity that would "
    "give the same accuracy with no cue, and so it shows the cue's benefit or cost. Only trials "
    "with a neutral cue, or none, measure capacity itself."
)
PRIOR_AT_WORK = (
    "The prior is doing much of the work: without it, K's interval would be over twice as wide."
)


def separating_sizes(smallest: int, k_low: float) -> str:
    """Advice for a design that cannot tell K from attention."""
    if sizes := [size for size in (1, 2) if size < smallest and size <= max(k_low, 1)]:
        noun = "set sizes" if len(sizes) > 1 else "set size"
        return f"Adding {noun} {listed(sizes)} would separate them."
    return "It would take more trials at set sizes 1 and 2 to separate them."


def advice(results: Sequence[CapacityResult]) -> str:
    smallest = min((int(size) for each in results for size in each.by_set_size), default=3)
    return separating_sizes(smallest, median(each.k_low for each in results))


def formula_sizes(results: Sequence[CapacityResult]) -> list[str]:
    """The set sizes behind these people's formula, in words, for each set that occurs."""
    return sorted({each.formula_sizes_text() for each in results if each.formula_k is not None})


def _without_k(values: CapacityResult) -> tuple[str, str] | None:
    """Where there is nothing to say of K: why, in a few words and in a sentence."""
    if values.k_status == "no fit":
        trials = count(values.n_trials, "scored trial")
        return trials, f"No capacity was estimated: {values.no_fit}."
    if values.k_status == "chance" and values.fit_problem == "reversed":
        return "responses look reversed", PROBLEMS["reversed"]
    if values.k_status == "chance":
        return "responses are no better than chance", (
            "Guessing alone explains these responses, so they say nothing about capacity."
        )
    if values.k_status == "lower bound" and values.k_low < 0.1:
        return "any capacity fits these trials", (
            "Any capacity fits these responses. It takes more trials, or more kinds of them."
        )
    return None


def headline(values: CapacityResult) -> list[Stat]:
    descriptive = [] if values.k_status == "chance" else _descriptive(values)
    if why := _without_k(values):
        value = "not estimated" if values.k_status == "no fit" else "not measurable"
        return [Stat("Capacity K", value, why[0]), *descriptive]
    interval = span(values.k_effective_low, values.k_effective_high, ".1f")
    effective = Stat(
        "Effective capacity", f"{values.k_effective:.1f}", f"attention × K; 95% interval {interval}"
    )
    lead, second = (_k(values), effective) if values.separable else (effective, _k(values))
    if problem := values.fit_problem:
        is_other = problem == "other task"
        doubt = "the answers look like another task's" if is_other else "the model fits poorly"
        lead = replace(lead, note=f"{lead.note}; {doubt}")
    return [lead, second, *descriptive, _attention(values)]


def _descriptive(values: CapacityResult) -> list[Stat]:
    """The measures that need no model."""
    stats = []
    if values.formula_k is not None:
        stats.append(Stat(values.formula, f"{values.formula_k:.1f}", values.formula_sizes_text()))
    if values.d_prime is not None:
        note = f"criterion {values.criterion:+.2f}; means over all set sizes"
        stats.append(Stat("Sensitivity d'", f"{values.d_prime:.2f}", note))
    return stats


def _k(values: CapacityResult) -> Stat:
    interval = span(values.k_low, values.k_high, ".1f")
    if values.has_value:
        doubt = {"range": "; not separable from attention", "lower bound": "; may be higher"}
        note = doubt.get(values.k_status, "")
        if values.leans_on_prior:
            note += "; leans on the prior"
        return Stat("Capacity K", f"{values.k:.1f}", f"95% interval {interval}{note}")
    if values.k_status == "lower bound":
        return Stat("Capacity K", values.at_least(1), "95% lower bound")
    return Stat("Capacity K", interval, "95% range; not separable from attention")


def _attention(values: CapacityResult) -> Stat:
    interval = span(values.attention_low, values.attention_high)
    if values.attention_identified:
        return Stat("Attention A", number(values.attention), f"95% interval {interval}")
    return Stat("Attention A", interval, "the 95% range; these data give no single value")


def summary(values: CapacityResult) -> list[str]:
    if why := _without_k(values):
        return [why[1]]
    status, sentences = values.k_status, []
    if status == "estimate":
        sentences.append(f"This participant held about {values.k:.1f} items in memory.")
    if status == "lower bound":
        sentences.append(
            f"This participant held {values.at_least(1)} items. The data set no upper limit: "
            "that takes larger arrays or more trials."
        )
    if not values.separable:
        sentences.append(
            "Holding few items attentively and holding more with lapses fit about equally well "
            f"here. Their product is better known: {values.k_effective:.1f} items on an "
            f"average trial. {advice([values])}"
        )
    elif values.attention_identified:
        sentences.append(f"They were on task on about {values.attention:.0%} of trials.")
    else:
        sentences.append("This task cannot tell lapses from guessing, so attention is a range.")
    if values.leans_on_prior:
        sentences.append(PRIOR_AT_WORK)
    return sentences


def missed_text(values: CapacityResult) -> list[str]:
    if not values.n_missed:
        return []
    shown = values.n_missed + values.n_trials
    return [
        f"{values.n_missed} of {shown} trials ({values.missed_rate:.0%}) had no answer in time. "
        + MISSES_ALLOWED_FOR
    ]


def guessing_text(values: CapacityResult) -> str:
    chance = max(values.p_ideal, 1 - values.p_ideal)
    how_sure = f"{chance:.0%}" if chance < 0.995 else "over 99%"
    habit = {
        "equal": "equal guessing: the same on task and off",
        "ideal": "an ideal guesser, who says 'change' less the more of the array is held",
    }[str(values.guessing)]
    verb = "favour" if chance > 0.75 else "lean only slightly towards"
    return f"The data {verb} {habit} ({how_sure}). The estimates weigh both rules."


def concerns(values: CapacityResult) -> list[str]:
    found, problem, other = [], values.fit_problem, values.other_solution
    # Many people's false alarms rise with set size; that alone is no reason to review a session.
    if problem and not (problem == "false alarms" and other and not other.fit_problem):
        found.append(PROBLEMS[problem])
    if values.k_status == "no fit":
        found += summary(values)
    if values.k_status == "chance" and problem != "reversed":
        found.append("Responses are at chance. Check that the instructions were understood.")
    if values.verified_status == "not guessing":
        found.append(verified_text(values))
    return found


def fit_text(values: CapacityResult) -> str:
    if values.fit_p is None:
        test = "There are too few kinds of trial, or too few of each, to test the model's fit."
    else:
        p = "p < 0.001" if values.fit_p < 0.001 else f"p = {values.fit_p:.3f}"
        test = f"Test of fit: G²({values.fit_df}) = {values.fit_deviance:.1f}, {p}."
    if not values.fit_problem:
        if values.fit_p is None:
            return test
        how = "well" if values.fit_p >= 0.05 else "loosely, though not badly enough to reject"
        return f"The model describes these responses {how}. {test}"
    text = f"{PROBLEMS[values.fit_problem]} {test}"
    if (other := values.other_solution) and not other.fit_problem:
        text += f" The '{other.guessing}' solution does fit, with K {other.k_text()}."
    return text


def verified_text(values: CapacityResult) -> str:
    status = values.verified_status
    if values.verified_attention_low is not None:
        interval = span(values.verified_attention_low, values.verified_attention_high)
        finding = {
            "estimate": "Answers on them were at chance, and the other trials show next to no "
            f"lapses, so attention is about {number(values.verified_attention)}.",
            "hidden lapses": "The other trials may hold lapses too, so gaze gives no single value.",
            "partly seen": "Answers on them were a little above chance, so some may have been "
            "seen, and gaze gives no single value.",
        }[status]
        return f"{finding} With gaze, the range of attention is {interval}. K does not use gaze."
    return {
        "too few": f"It takes {MIN_UNSEEN} such trials to test that they are lapses.",
        "too few seen": "Too few trials were seen to estimate attention from them.",
        "not needed": "This task measures attention from the responses alone.",
        "not guessing": "Answers were better than chance on trials that gaze marks as unseen, so "
        "some of them were seen. Check the calibration; attention is not estimated from gaze.",
    }[status]


def other_task_warning(results: Sequence[CapacityResult]) -> list[str]:
    gains = [each.other_task_gain for each in results if each.other_task_gain is not None]
    if not look_like_other_task(np.array(gains)):
        return []
    other = "canonical" if results[0].model == "partial-report" else "partial-report"
    return [
        f"Taken together, these answers look like the {other} task's: its model fits them better, "
        f"by a G² of {sum(gains):.0f}. Check whether the whole array or one item was tested."
    ]
