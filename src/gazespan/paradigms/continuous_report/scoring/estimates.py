"""From one person's trials to their result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, chdtrc

from gazespan.paradigms.continuous_report.model import likelihood
from gazespan.paradigms.continuous_report.model.capacity import fit_capacity, fit_rivals
from gazespan.paradigms.continuous_report.model.likelihood import Errors, Parameters, by_size
from gazespan.paradigms.continuous_report.model.mixture import fit_mixture
from gazespan.paradigms.continuous_report.model.search import Fit, best_of, interval
from gazespan.paradigms.continuous_report.scoring.result import SetSizeFit, WheelResult

MIN_TRIALS = 10  # for any fit
CHANCE_Z = 2.33  # one guesser in a hundred does better
_DOUBT_Z, _SURE_Z = 1.28, 2.58  # that the answers on unseen trials are not guesses
_AT_EDGE = 0.01  # items


@dataclass(frozen=True)
class Estimate:
    values: WheelResult
    errors: Errors
    period_deg: float
    at: Parameters | None = None  # of the model across set sizes


def errors_of(trials: pd.DataFrame, period_deg: float) -> Errors:
    """The errors of answered `trials`, whose angles repeat every `period_deg`."""
    items = trials[["target", *trials.filter(regex=r"^non_target_\d+$")]].to_numpy(float, copy=True)
    items[:, 1:].sort(axis=1)  # which puts the empty cells last
    turns = (trials[["response"]].to_numpy(float) - items) / period_deg
    radians = ((turns + 0.5) % 1 - 0.5) * math.tau
    return Errors(trials["set_size"].to_numpy(np.int64), radians)


def estimate(trials: pd.DataFrame, period_deg: float, n_missed: int = 0) -> Estimate:
    """Fit one person.

    Parameters
    ----------
    trials
        The answered ones, with `set_size`, `target`, `response`, `non_target_1` and so on, and
        `unseen` if gaze was recorded.
    period_deg
        360, or 180 for orientations.
    n_missed
        The number that had no answer.
    """
    values: dict[str, Any] = {"n_trials": len(trials), "n_missed": n_missed, "by_set_size": []}
    if trials.empty:
        nothing = Errors(np.zeros(0, np.int64), np.zeros((0, 1)))
        return Estimate(WheelResult(**values, k_status="no fit"), nothing, period_deg)
    errors, to_degrees = errors_of(trials, period_deg), period_deg / math.tau
    each = [_at_one_size(errors.take(errors.set_size == n), to_degrees) for n in errors.sizes]
    sizes, mixtures = [size for size, _ in each], [fit for _, fit in each]
    values["by_set_size"] = sizes
    values["mean_absolute_error_deg"] = round(fmean(s.mean_absolute_error_deg for s in sizes), 4)
    if len(errors) < MIN_TRIALS:
        return Estimate(WheelResult(**values, k_status="no fit"), errors, period_deg)

    # Vague swaps around many items look just like guesses, and would give a guesser a capacity.
    at_chance = errors.z_above_chance < CHANCE_Z
    fitted = Errors(errors.set_size, errors.radians[:, :1]) if at_chance else errors
    fits = fit_capacity(fitted)
    best = best_of(fits)
    values |= _with_interval("k_effective", fitted, fits, lambda at: at.attention * at.k)
    memory, _, swaps = by_size(best.at, errors.sizes)
    values["p_guess"] = round(1 - memory.mean(), 4)
    if at_chance:
        return Estimate(WheelResult(**values, k_status="chance"), errors, period_deg)

    def memory_sd(at: Parameters) -> float:
        return float(likelihood.sd_of_kappa(by_size(at, errors.sizes)[1]).mean() * to_degrees)

    values |= _with_interval("memory_sd_deg", errors, fits, memory_sd) | _capacity(errors, fits)
    values["nll"] = round(best.nll, 4)
    if errors.sizes[0] == 1:
        values["kappa_1"] = round(math.exp(best.at.log_kappa), 4)
    if errors.can_swap:
        values["p_swap"] = round((memory * swaps)[errors.sizes > 1].mean(), 4)
        values["swap_rate"] = round(best.at.swaps / (errors.sizes[-1] - 1), 4)
    if len(sizes) > 1:
        values |= _comparison(errors, best, mixtures)
    if "unseen" in trials:
        values |= _with_gaze(errors, trials["unseen"].eq(True).to_numpy(bool))
    return Estimate(WheelResult(**values), errors, period_deg, best.at)


def _at_one_size(errors: Errors, to_degrees: float) -> tuple[SetSizeFit, Fit | None]:
    size, radians, fit = int(errors.sizes[0]), errors.radians[:, 0], None
    values = {
        "circular_sd_deg": likelihood.circular_sd(abs(np.exp(1j * radians).mean())) * to_degrees,
        "mean_absolute_error_deg": abs(radians).mean() * to_degrees,
    }
    if len(errors) >= MIN_TRIALS:
        fit = fit_mixture(errors)
        memory, kappa, swaps = fit.at.attention, math.exp(fit.at.log_kappa), fit.at.swaps
        values |= {"kappa": kappa, "p_target": memory * (1 - swaps), "p_guess": 1 - memory}
        values |= {"nll": fit.nll, "memory_sd_deg": likelihood.sd_of_kappa(kappa) * to_degrees}
        if errors.can_swap or size == 1:
            values["p_swap"] = memory * swaps
    rounded: dict[str, Any] = {name: round(float(value), 6) for name, value in values.items()}
    return SetSizeFit(set_size=size, n_trials=len(errors), **rounded), fit


def _with_interval(
    name: str, errors: Errors, fits: list[Fit], value: Callable[[Parameters], float]
) -> dict[str, Any]:
    found = value(best_of(fits).at), *interval(errors, fits, value)
    names = name, f"{name}_low", f"{name}_high"
    return {key: round(number, 4) for key, number in zip(names, found, strict=True)}


def _capacity(errors: Errors, fits: list[Fit]) -> dict[str, Any]:
    """K and attention, as far as the set sizes can tell them."""
    values = _with_interval("k", errors, fits, lambda at: at.k)
    values |= _with_interval("attention", errors, fits, lambda at: at.attention)
    smallest, largest, status = errors.sizes[0], errors.sizes[-1], "estimate"
    if values["k_low"] < smallest + _AT_EDGE:  # then a lower K with more attention fits as well
        least, _ = interval(errors, fits, lambda at: at.attention * at.k)
        values |= {"k_low": round(least, 4), "attention_high": 1.0}
        status = "range"
    if smallest == largest:
        values |= {"k": None, "attention": None}
    elif values["k"] < smallest + _AT_EDGE:
        values |= {"k": round(values["k"] * values["attention"], 4), "attention": 1.0}
    else:
        values["falloff"] = round(best_of(fits).at.falloff, 4)
    if values["k_high"] > largest - _AT_EDGE:
        values["k_high"], status = None, "lower bound"
    return values | {"k_status": status}


def _comparison(errors: Errors, best: Fit, mixtures: list[Fit | None]) -> dict[str, Any]:
    accounts = {"capacity": best} | fit_rivals(errors)
    aic = {name: round(2 * (fit.nll + len(fit.limits)), 2) for name, fit in accounts.items()}
    values: dict[str, Any] = {"aic": aic, "best_account": min(aic, key=aic.__getitem__)}
    fitted = list(filter(None, mixtures))
    spare = sum(len(fit.limits) for fit in fitted) - len(best.limits)
    if len(fitted) == len(mixtures) and spare > 0:
        deviance = 2 * (best.nll - sum(fit.nll for fit in fitted))
        values["fit_p"] = float(chdtrc(spare, max(deviance, 0)))
    return values


def _with_gaze(errors: Errors, unseen: np.ndarray) -> dict[str, Any]:
    """Attention as the share of trials seen, times the model's attention on those trials."""
    n_unseen, n_seen = int(unseen.sum()), int((~unseen).sum())
    values = {"n_unseen": n_unseen, "unseen_rate": round(n_unseen / len(errors), 4)}
    if not n_unseen or n_seen < MIN_TRIALS:
        return values | {"verified_status": "too few seen" if n_unseen else "too few"}
    if (z := errors.take(unseen).z_above_chance) > _DOUBT_Z:
        return values | {"verified_status": "not guessing" if z > _SURE_Z else "partly seen"}
    seen = errors.take(~unseen)
    own = _capacity(seen, fit_capacity(seen))
    share, attention = n_seen / len(errors), own["attention"] or 1.0
    least, most = betaincinv(n_seen + 0.5, n_unseen + 0.5, [0.025, 0.975])
    # The two estimates are independent, so their relative errors add in quadrature.
    down = math.hypot(1 - least / share, 1 - own["attention_low"] / attention)
    up = math.hypot(most / share - 1, own["attention_high"] / attention - 1)
    found = {"_low": max(1 - down, 0), "_high": min(1 + up, most / share / attention), "": 1}
    if own["attention"] is None:  # one set size cannot show the lapses among the seen trials
        del found[""]
    return values | {
        "verified_status": "estimate" if "" in found else "range",
        **{
            f"verified_attention{end}": round(share * attention * by, 4)
            for end, by in found.items()
        },
    }
