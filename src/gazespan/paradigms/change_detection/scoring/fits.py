"""From the counts of people on one design to their results, by either method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import chdtrc

from gazespan.models.capacity.attention import attention_interval, equally_good_attention
from gazespan.models.capacity.bayes import BayesFits, fit_bayes
from gazespan.models.capacity.counts import Counts
from gazespan.models.capacity.design import Detection, Floats, Guessing, Ints, Method, check_method
from gazespan.models.capacity.equations import formula_k, formula_k_to_average
from gazespan.models.capacity.fitting import Fits, fit_batch, k_effective_interval
from gazespan.models.capacity.goodness import OTHER_TASK_GAIN, POOR_FIT_P, goodness, other_task_gain
from gazespan.models.capacity.sensitivity import mean_over_sizes, sensitivity_by_size
from gazespan.paradigms.change_detection.scoring.result import CapacityResult, Solution

Columns = dict[str, Any]  # each has an entry per person, or one value for all


@dataclass(frozen=True, eq=False)
class Estimate:
    """One person's result. The fits are those of everyone who has the same cells."""

    values: CapacityResult
    fits: Fits | BayesFits | None = None
    solutions: dict[str, Fits] = field(default_factory=dict)  # the best fit under each rule
    guesses: Sequence[float] = ()  # this person's rate at each level


def analyse(
    counts: Counts,
    guessing: Guessing | None = None,
    detection: Detection = "continuous",
    method: Method = "bayes",
) -> list[Estimate]:
    check_method(method)
    design, responses = counts.design, counts.responses
    fits: Fits | BayesFits
    if method == "bayes":
        fits = fit_bayes(design, responses, guessing, detection)
        first = fits.best
    else:
        fits = first = fit_batch(design, responses, guessing or "equal", detection)
    solutions: dict[str, Fits] = {first.guessing: first}
    if design.whole_display:
        rule: Guessing = "ideal" if first.guessing == "equal" else "equal"
        solutions[rule] = fit_batch(design, responses, rule, detection, method == "bayes")
    columns = _bayes(fits, solutions) if isinstance(fits, BayesFits) else _ml(fits, solutions)
    gain = other_task_gain(list(solutions.values()))
    least = np.min([each.nll for each in solutions.values()], axis=0)
    other_deviance = columns["fit_deviance"] - 2 * (columns["nll"] - least) - gain
    other_fits = chdtrc(columns["fit_df"], other_deviance.clip(0)) > POOR_FIT_P
    # A model that passes its own test of fit is not doubted because another happens to fit better.
    odd = (columns["fit_p"] < POOR_FIT_P) & other_fits & (gain > OTHER_TASK_GAIN)
    columns |= {
        "method": method,
        "model": design.task,
        "fit_problem": np.where(odd, "other task", columns["fit_problem"]),
        "other_task_gain": gain,
    }
    for name in ("k_effective", "k_effective_low", "k_effective_high"):
        columns[name] = np.where(fits.at_chance, np.nan, columns[name])
    rows = _rows(columns | _description(counts), len(fits.k))
    return [
        Estimate(CapacityResult.model_validate(row), fits, solutions, guesses)
        for row, guesses in zip(rows, fits.guesses.round(6).tolist(), strict=True)
    ]


def unfitted(counts: Counts, why: str) -> list[Estimate]:
    """What can be said of each person when the model cannot be fitted."""
    rows = _rows(_description(counts), len(counts.responses))
    return [no_estimate(counts.design.task, why, **row) for row in rows]


def no_estimate(model: str, why: str, **known: Any) -> Estimate:
    nothing = {"k_status": "no fit", "no_fit": why, "separable": False}
    no_trials = {"n_trials": 0, "n_missed": 0, "missed_rate": 0.0}
    values = {"model": model, "attention_identified": False} | nothing | no_trials | known
    return Estimate(CapacityResult.model_validate(values))


def _description(counts: Counts) -> Columns:
    """The figures that need no fit."""
    design, responses = counts.design, counts.responses
    trials = np.broadcast_to(design.n_trials, responses.shape)
    n_trials = trials.sum(axis=1)
    sizes, d_prime, criterion = sensitivity_by_size(design, responses)
    columns: Columns = {
        "n_trials": n_trials,
        "n_missed": counts.n_missed,
        "missed_rate": counts.n_missed / (counts.n_missed + n_trials),
        "d_prime": mean_over_sizes(d_prime),
        "criterion": mean_over_sizes(criterion),
        "d_prime_by_size": _by_size(sizes, d_prime),
        "criterion_by_size": _by_size(sizes, criterion),
    }
    with np.errstate(invalid="ignore"):
        for name, cells in (("hit", design.is_change), ("false_alarm", ~design.is_change)):
            columns[f"{name}_rate"] = counts.answered_change @ cells / (trials @ cells)
    if design.task != "multiple-change" or 1 in design.n_changes:
        name = "pashler_k" if design.whole_display else "cowan_k"
        columns[name] = _by_size(*formula_k(design, responses))
        averaged = formula_k_to_average(design, responses)[1]
        columns["formula_k"] = mean_over_sizes(averaged)
        names = sizes.astype(str)
        columns["formula_sizes"] = [names[used].tolist() for used in np.isfinite(averaged)]
    return columns


def _by_size(sizes: Ints, values: Floats) -> list[dict[str, float | None]]:
    return _rows(dict(zip(map(str, sizes), values.T, strict=True)), len(values))


def _bayes(fits: BayesFits, solutions: dict[str, Fits]) -> Columns:
    """The test of fit is of whichever rule fits better, so that it fails only if both do."""
    one, other = solutions[fits.rules[0]], solutions[fits.rules[-1]]
    first, last = (goodness(each) | {"nll": each.nll} for each in (one, other))
    columns: Columns = {n: np.where(one.nll <= other.nll, first[n], last[n]) for n in first}
    # On a ridge the interval's upper end is the prior's, so the ridge is what to report.
    columns |= _estimates(fits, fits.best.guessing, fits.lower_bound & fits.separable)
    same = ("k_effective_low", "k_effective_high", "attention_low", "attention_high", "prior_share")
    columns |= {name: getattr(fits, name) for name in same}
    columns |= {"attention_min": fits.attention_low, "attention_max": fits.attention_high}
    if len(fits.rules) > 1:
        columns["guessing"] = np.where(fits.p_ideal > 0.5, "ideal", "equal")
        columns["p_ideal"] = fits.p_ideal
    return columns


def _ml(fits: Fits, solutions: dict[str, Fits]) -> Columns:
    def solution(own: Fits) -> Columns:
        return goodness(own) | {"nll": own.nll} | _estimates(own, own.guessing, own.lower_bound)

    columns, equal = solution(fits), solutions["equal"]
    for other in (solution(each) for each in solutions.values() if each is not fits):
        rows = _rows({name: other[name] for name in Solution.model_fields}, len(fits.k))
        columns["other_solution"] = list(map(Solution.model_validate, rows))
    columns["attention_min"], columns["attention_max"] = equally_good_attention(equal)
    columns["attention_low"], columns["attention_high"] = attention_interval(equal)
    columns["k_effective_low"], columns["k_effective_high"] = k_effective_interval(fits)
    return columns


def _estimates(fits: Fits | BayesFits, guessing: str, lower_bound: np.ndarray) -> Columns:
    whole_display = fits.design.whole_display
    return {
        "k": np.where(fits.at_chance, np.nan, fits.k),  # or a guesser would be averaged in
        "k_determined": np.where(fits.separable & ~lower_bound, fits.k, np.nan),
        "k_low": fits.k_low,
        "k_high": fits.k_high,
        "k_status": np.select(
            [fits.at_chance, lower_bound, ~fits.separable],
            ["chance", "lower bound", "range"],
            "estimate",
        ),
        "k_effective": fits.k_effective,
        "separable": fits.separable,
        "attention": fits.attention,
        "attention_identified": fits.separable & (not whole_display),
        "guess": fits.guess,
        "guessing": guessing if whole_display else None,
        "detection": fits.detection if whole_display else None,
    }


def _plain(values: Floats | list[Any] | str | int | None, n: int) -> list[Any]:
    """NaN and empty text become None."""
    if isinstance(values, list):
        return values
    array = np.broadcast_to(np.asarray(values), n)
    if array.dtype.kind == "f":
        return [None if math.isnan(value) else value for value in array.round(6).tolist()]
    return [None if value == "" else value for value in array.tolist()]


def _rows(columns: Columns, n: int) -> list[dict[str, Any]]:
    cells = zip(*(_plain(values, n) for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]
