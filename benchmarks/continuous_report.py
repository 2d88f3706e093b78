"""Continuous report: speed against mixtur's procedure, real people's fits, and coverage."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.result import Result, show
from gazespan.paradigms.continuous_report.model.capacity import fit_capacity
from gazespan.paradigms.continuous_report.model.likelihood import by_size, sd_of_kappa
from gazespan.paradigms.continuous_report.model.mixture import fit_mixture
from gazespan.paradigms.continuous_report.model.search import best_of
from gazespan.paradigms.continuous_report.scoring.estimates import errors_of, estimate
from tests.reference.wheels import mixtur, person

DATA = Path(__file__).parents[2] / "shared/data/continuous_report"
TURN = 2 * np.pi
SIZES, PER_SIZE = (1, 2, 4, 6), 50  # the default protocol's
TRIAL_S = 4.2  # likewise, with an answer after 2.1 s; the real data have no times


def timed(work, cells):
    start = time.process_time()
    found = np.array([work(cell) for cell in cells])
    return found, time.process_time() - start


def speed(trials) -> Iterable[Result]:
    cells = [own for _, own in trials.groupby(["id", "set_size"])]
    expected = pd.read_csv(DATA / "expected_fits.csv")["nll"].to_numpy()
    fit_mixture(errors_of(cells[0], TURN))  # loads scipy.optimize
    nll, seconds = timed(lambda cell: fit_mixture(errors_of(cell, TURN)).nll, cells)
    slow_nll, baseline = timed(mixtur, cells)
    yield Result(
        "Continuous report: 48 mixture fits",
        f"{seconds:.2f} s, {baseline / seconds:.0f} times faster",
        f"{baseline:.1f} s for 27 Nelder-Mead starts",
        "20 times",
        baseline / seconds >= 20,
    )
    yield Result(
        "Their worst nll, above the expected fits",
        f"{max(nll - expected):.5f}",
        f"{max(slow_nll - expected):.5f} for those starts",
        "0.01",
        bool(max(nll - expected) <= 0.01),
    )


def outcomes(trials):
    errors = errors_of(trials, TURN)
    at = best_of(fit_capacity(errors)).at
    memory_sd = sd_of_kappa(by_size(at, errors.sizes)[1]).mean()
    return abs(errors.radians[:, 0]).mean(), memory_sd, at.attention * at.k


def real_people(trials, n_splits, rng) -> Iterable[Result]:
    people = [own for _, own in trials.groupby("id")]
    aic = pd.DataFrame(estimate(own, TURN).values.aic for own in people).sum()
    yield Result("Summed AIC", ", ".join(f"{name} {each:,.0f}" for name, each in aic.items()))

    # Two random halves of 300 trials each, stepped up or down by the Spearman-Brown formula.
    correlations = []
    for _ in range(n_splits):
        shuffled = [own.sample(frac=1, random_state=rng).groupby("set_size") for own in people]
        first = np.array([outcomes(own.head(75)) for own in shuffled])
        second = np.array([outcomes(own.tail(75)) for own in shuffled])
        correlations.append(np.corrcoef(first.T, second.T).diagonal(3))
    names = "absolute error", "SD of memory", "effective capacity"
    for name, r in zip(names, np.mean(correlations, axis=0), strict=True):
        needed = 300 * (0.85 / 0.15) * (1 - r) / r
        yield Result(
            f"Reliability of {name}, in 12 real people",
            f"{r:.2f} at 300 trials; .85 at {needed:.0f}, or {needed * TRIAL_S / 60:.0f} min",
        )


def coverage(n_people, rng) -> Iterable[Result]:
    rows = []
    for _ in range(n_people):
        k, attention = np.clip(rng.normal(3.4, 0.8), 1, 6), rng.beta(13.5, 1.5)
        kappa, unseen = rng.lognormal(2.9, 0.28), (1 - attention) / 2
        trials = person(rng, SIZES, PER_SIZE, k, attention, kappa, swap=0.05, unseen=unseen)
        found = estimate(trials, TURN).values
        memory_sd = sd_of_kappa(kappa * np.minimum(SIZES, k) ** -0.6).mean()
        truth = {"k": k, "k_effective": attention * k, "memory_sd_deg": memory_sd}
        truth |= {"attention": attention, "verified_attention": attention}
        row = {"determined": found.k_status == "estimate", "no limit": found.needs_no_limit}
        for name, value in truth.items():
            if (low := getattr(found, f"{name}_low")) is not None:
                row[name] = low <= value <= (getattr(found, f"{name}_high") or np.inf)
        rows.append(row)
    shares = pd.DataFrame(rows).astype(float).mean()
    for name in truth:
        yield Result(f"Coverage of the 95% interval of {name}", f"{shares[name]:.1%}")
    yield Result("K is determined", f"{shares['determined']:.0%} of {n_people}")
    yield Result("With an item limit, said to need none", f"{shares['no limit']:.0%}")

    unlimited = {"k": 99, "kappa": 25, "falloff": 1.2, "spread": 0.9, "swap": 0.05}
    found = [
        estimate(person(rng, SIZES, PER_SIZE, **unlimited), TURN).values
        for _ in range(n_people // 4)
    ]
    yield Result(
        "With no limit and variable precision, said to need none",
        f"{np.mean([each.needs_no_limit for each in found]):.0%} of {len(found)}",
        f"K seems determined in {np.mean([each.k_status == 'estimate' for each in found]):.0%}",
    )


def measure(quick: bool) -> Iterable[Result]:
    rng = np.random.default_rng(1)
    if DATA.is_dir():
        trials = pd.read_csv(DATA / "bays2009.csv")
        yield from speed(trials)
        yield from real_people(trials, 3 if quick else 20, rng)
    yield from coverage(40 if quick else 400, rng)


if __name__ == "__main__":
    show(measure(quick=False))
