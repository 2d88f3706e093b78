"""What a plan leaves out for speed changes nothing, and its simulation error is as it says."""

from dataclasses import replace

import numpy as np
import pytest

from gazespan.lab.tasks import find_task
from gazespan.models.capacity.adaptive import Chooser, simulate_sessions
from gazespan.models.capacity.bayes import fit_bayes
from gazespan.models.capacity.design import Design
from gazespan.models.capacity.hierarchy import MEASURES, evidence, fit_population
from gazespan.models.capacity.people import People, simulate_fits
from gazespan.paradigms.change_detection.planning.forecast import forecast
from gazespan.paradigms.change_detection.planning.precision import scores_of
from gazespan.planning.question import Question, Rehearsal
from tests.reference.observers import population


@pytest.mark.parametrize(
    "design",
    [
        Design.crossed("canonical", range(1, 8), (0, 1), 8),
        Design.crossed("canonical", [6], (0, 1), 40),
        Design.crossed("partial-report", range(1, 8), (0, 1), 30),
        Design.crossed("multiple-change", [5], (0, 1, 2, 5), 60),
    ],
)
def test_simulated_people_are_scored_as_real_ones_are(design):
    rng = np.random.default_rng(0)
    k, attention, guess = rng.uniform(2, 5, 100), rng.beta(20, 5, 100), rng.beta(5, 9, 100)
    people = People(k, attention, guess, guess, ideal=rng.integers(2, size=100))
    (planned,) = simulate_fits(design, [people], rng, None)
    real = fit_bayes(design, planned.responses)
    for name in ("k", "k_low", "k_high", "k_effective"):
        assert np.abs(getattr(planned, name) - getattr(real, name)).mean() < 0.01

    kept = ~real.at_chance
    in_a_study = fit_population(*evidence(design, real.best.responses[kept])).scores
    scores = np.column_stack([scores_of(planned)[name][kept] for name in MEASURES])
    assert scores.mean(axis=0) == pytest.approx(in_a_study.mean(axis=0), rel=0.005)
    assert scores.std(axis=0) == pytest.approx(in_a_study.std(axis=0), rel=0.05)


@pytest.mark.parametrize("task", ["canonical", "partial-report"])
def test_simulated_people_are_at_chance_where_real_ones_would_be(task):
    design, rng = Design.crossed(task, [2, 6], (0, 1), 20), np.random.default_rng(0)
    k, attention, guess = rng.uniform(0, 4, 500), rng.random(500), rng.random(500)
    (planned,) = simulate_fits(design, [People(k, attention, guess, guess, 0 * k)], rng, None)
    assert 100 < planned.at_chance.sum() < 400
    assert (planned.at_chance == fit_bayes(design, planned.responses).at_chance).all()


def test_intervals_cover_k_in_the_longest_sessions():
    design, rng = (
        Design.crossed("partial-report", range(1, 8), (0, 1), 1400),
        np.random.default_rng(0),
    )
    k, attention, guess = rng.uniform(2, 5, 300), rng.beta(20, 5, 300), rng.beta(9, 9, 300)
    (fits,) = simulate_fits(design, [People(k, attention, guess, guess, 0 * k)], rng, None)
    assert np.mean((fits.k_low < k) & (k < fits.k_high)) == pytest.approx(0.95, abs=0.035)


@pytest.mark.long
def test_simulated_adaptive_sessions_are_as_precise_as_those_chosen_trial_by_trial():
    design, rng = Design.crossed("canonical", range(1, 8), (0, 1), 8), np.random.default_rng(0)
    chooser, everyone = Chooser(design), np.arange(1500)
    rates = population(design, "ideal", 1500, rng)[2]
    (trials, yes), reason = np.zeros((2, 1500, 14), int), np.zeros(1500, int)
    for _ in range(112):
        cell, reason = chooser.choose(trials, yes, reason, rng)
        trials[everyone, cell] += 1
        yes[everyone, cell] += rng.random(1500) < rates[everyone, cell]
    real, planned = (
        fit_bayes(design.with_trials(shown), said)
        for shown, said in ((trials, yes), simulate_sessions(chooser, rates, 1))
    )
    widths = [np.mean(each.k_high - each.k_low) for each in (real, planned)]
    assert widths[1] == pytest.approx(widths[0], rel=0.03)


@pytest.mark.long
@pytest.mark.parametrize(
    ("design", "measure"),
    [
        ({"trials_per_cell": 15}, "attention"),
        ({"set_sizes": [2, 4, 6], "trials_per_cell": 20}, "k"),
    ],
)
def test_the_range_of_simulation_error_is_that_between_seeds(design, measure):
    task = find_task("canonical")
    paradigm = replace(task, protocol=task.protocol.revised(design=design)).build()
    asked = Question("", 0, lambda *_: Rehearsal(300, 100, 1, 3), measure=measure)
    plans = [forecast(paradigm, replace(asked, seed=n, simulations=400)) for n in range(20)]
    counts = np.log([each.per_group for each in plans])
    stated = np.diff(np.log([each.per_group_range for each in plans])).mean() / 3.92
    assert 0.6 < counts.std(ddof=1) / stated < 1.4  # an SD from 20 seeds errs by about a sixth
