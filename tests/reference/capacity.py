"""A slow fit that shares no code with the package, for the benchmarks and tests to compare with."""

import math

import numpy as np
import pandas as pd
from numba import njit
from scipy.stats import binom

from gazespan.models.capacity.design import Design
from gazespan.models.capacity.equations import predict
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.scoring.score import score_trials

DESIGNS = {
    "canonical": Design.crossed("canonical", range(1, 8), (0, 1), 30),
    "partial-report": Design.crossed("partial-report", range(1, 8), (0, 1), 30),
    "multiple-change": Design.crossed("multiple-change", (5,), (0, 1, 2, 5), 60),
}


def people(design, n, rng, guessing="equal", detection="continuous"):
    """True K, true A and response counts of `n` plausible adults."""
    k, attention = rng.uniform(1.2, 4.8, n), rng.uniform(0.7, 1, n)
    guess = rng.uniform(0.05, 0.5, n) if design.whole_display else rng.uniform(0.3, 0.7, n)
    rates = predict(design, k, attention, guess, guessing=guessing, detection=detection)
    return k, attention, rng.binomial(design.n_trials, rates.clip(0, 1))


@njit(cache=True)
def _detected(k, size, changes, published):
    if changes and published and changes > size - k:
        return 1.0
    missed = 1.0
    for i in range(size - changes + 1, size + 1):
        missed *= max(0.0, (i - k) / i)
    return 1 - missed


@njit(cache=True)
def _nll(x, cells, partial, ideal, published):
    k, a, u = x
    total = 0.0
    for size, changes, trials, yes in cells:
        d, g = _detected(k, size, changes, published), u
        if ideal:
            weighted = weight = 0.0
            for other_size, other_changes, other_trials, _ in cells:
                if other_size == size and other_changes:
                    weighted += other_trials * _detected(k, size, other_changes, published)
                    weight += other_trials
            missed = 1 - weighted / weight
            g = missed * u / (missed * u + 1 - u + 1e-300)
        p = a * (d + (1 - d) * g) + (1 - a) * u
        if partial:
            m = a * min(k / size, 1.0)
            p = m * changes + (1 - m) * u
        p = min(max(p, 1e-13), 1 - 1e-13)
        total -= yes * math.log(p) + (trials - yes) * math.log(1 - p)
    return total


@njit(cache=True)
def _evolve(cells, partial, ideal, published, top, n_starts):
    """Differential evolution on a ring: each start meets only its neighbours, so niches last."""
    np.random.seed(0)
    starts, scores, trial = np.empty((n_starts, 3)), np.full(n_starts, np.inf), np.empty(3)
    for generation in range(250):
        reach = 4 if generation < 150 else n_starts // 2
        for i in range(n_starts):
            base = (i + np.random.randint(-reach, reach + 1)) % n_starts
            one = (i + np.random.randint(1, reach + 1)) % n_starts
            two = (i - np.random.randint(1, reach + 1)) % n_starts
            scale = np.random.uniform(0.3, 0.9)
            for j in range(3):
                if generation:
                    value = starts[base, j] + scale * (starts[one, j] - starts[two, j])
                else:
                    value = np.random.random() if j else top * (i + np.random.random()) / n_starts
                trial[j] = min(max(value, 0.0), 1.0 if j else top)
            score = _nll((trial[0], trial[1], trial[2]), cells, partial, ideal, published)
            if score < scores[i]:
                scores[i] = score
                for j in range(3):
                    starts[i, j] = trial[j]
    return scores.min()


def many_start_nll(design, responses, guessing="equal", detection="continuous", n_starts=60):
    """The best nll, binomial coefficients included, that `n_starts` evolving starts reach."""
    cells = np.column_stack([design.set_size, design.n_changes, design.n_trials, responses])
    best = _evolve(
        np.ascontiguousarray(cells),
        design.task == "partial-report",
        guessing == "ideal",
        detection == "published",
        float(design.set_size.max()),
        n_starts,
    )
    return (
        best - (binom.logpmf(responses, design.n_trials, 0.5) + design.n_trials * np.log(2)).sum()
    )


CASES = (
    ("canonical", "equal", "continuous"),
    ("canonical", "ideal", "continuous"),
    ("partial-report", "equal", "continuous"),
    ("multiple-change", "equal", "continuous"),
    ("multiple-change", "ideal", "continuous"),
    ("canonical", "equal", "published"),
)


def covers(low, truth, high):
    return float(np.mean((low <= truth) & (truth <= high)))


def session_with_lapses(task, k, attention, informed, uninformed, unseen_rate, rng):
    """Trial by trial: the unseen trials are some of the lapses, and the rest leave no trace."""
    design = DESIGNS[task]
    cell = np.repeat(np.arange(len(design.set_size)), design.n_trials)
    draw = rng.random(len(cell))
    on_task = predict(design, k, 1, uninformed, informed=informed)[cell]
    said = rng.random(len(cell)) < np.where(draw < 1 - attention, uninformed, on_task)
    return pd.DataFrame(
        {
            "set_size": design.set_size[cell],
            "n_changes": design.n_changes[cell],
            "response": np.where(said, "change", "same"),
            "unseen": draw < unseen_rate,
        }
    )


# The share of seen trials that are lapses, the rate of guessing in those and on unseen trials, and
# the share of unseen trials that were attended after all.
LAPSES = {
    "only unseen trials are lapses": (0, 0.5, 0.5, 0),
    "hidden lapses, guessed alike": (0.15, 0.6, 0.6, 0),
    "hidden lapses, guessed otherwise": (0.15, 0.6, 0.1, 0),
    "half the unseen trials were seen": (0.1, 0.5, 0.5, 0.5),
}


def verified_sessions(case, n, rng):
    hidden, hidden_guess, unseen_guess, attended = LAPSES[case]
    design, found = DESIGNS["canonical"], []
    cell = np.repeat(np.arange(14), 30)
    for number in range(n):
        rule = {"guessing": "ideal"} if number % 2 else {"informed": 0.1}
        on_task = predict(design, rng.uniform(2, 4.5), 1, 0.4, **rule)[cell]
        unseen = rng.random(420) < 0.1
        lapse = rng.random(420) < np.where(unseen, 1 - attended, hidden)
        said = rng.random(420) < np.where(
            lapse, np.where(unseen, unseen_guess, hidden_guess), on_task
        )
        trials = pd.DataFrame(
            {
                "set_size": design.set_size[cell],
                "n_changes": design.n_changes[cell],
                "unseen": unseen,
            }
        )
        trials["response"] = np.where(said, "change", "same")
        truth = 0.9 * (1 - hidden) + 0.1 * attended
        found.append(
            score_trials(trials, "canonical", CapacityOptions()).values.plain() | {"truth": truth}
        )
    return pd.DataFrame(found)
