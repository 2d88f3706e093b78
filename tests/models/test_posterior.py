"""The posterior against sampling from the prior, real people, and people of known capacity."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx

from gazespan import capacity
from gazespan.capacity import Design
from gazespan.models.capacity.bayes import fit_bayes
from gazespan.models.capacity.goodness import look_like_other_task
from tests.reference.capacity import DESIGNS, covers, people
from tests.reference.observers import (
    counted,
    population,
    real_trials,
    sampled_posterior,
    slot_rates,
    split_half,
)

CANONICAL = DESIGNS["canonical"]
RIDGE = Design.crossed("canonical", (4, 6, 8), (0, 1), 60)
LEVELS = Design("canonical", [2, 2, 6, 6] * 2, [0, 1] * 4, 12, [0] * 4 + [1] * 4)


def quantiles(values, weights):
    order = np.argsort(values)
    return np.interp([0.025, 0.975], weights[order].cumsum(), values[order])


@pytest.mark.parametrize(
    ("design", "responses"),
    [
        (CANONICAL, [7, 5, 8, 7, 8, 6, 8, 30, 28, 24, 20, 25, 18, 13]),
        (RIDGE, [6, 48, 12, 38, 13, 33]),
        (Design("partial-report", [2, 2, 6, 6], [0, 1] * 2, 25), [1, 24, 8, 20]),
        (Design("partial-report", 4, [0, 1], 20), [3, 18]),
        (LEVELS, [0, 11, 1, 6, 2, 12, 6, 10]),
    ],
)
def test_the_grid_agrees_with_sampling_from_the_prior(design, responses):
    if design is CANONICAL:
        responses = np.reshape(responses, (2, 7)).T.ravel()
    k, attention, ideal, weight = sampled_posterior(design, np.array(responses))
    fit = capacity.fit(design, responses).iloc[0]
    assert (fit.k, fit.k_effective) == approx((k @ weight, k * attention @ weight), abs=0.02)
    assert (fit.k_low, fit.k_high) == approx(quantiles(k, weight), rel=0.03)
    effective = quantiles(k * attention, weight)
    assert (fit.k_effective_low, fit.k_effective_high) == approx(effective, rel=0.03)
    if design.whole_display:
        assert fit.p_ideal == approx(ideal @ weight, abs=0.03)
    else:
        interval = quantiles(attention, weight)
        assert (fit.attention_low, fit.attention_high) == approx(interval, abs=0.015)


@pytest.mark.parametrize("n_trials", [150, 1000, 10**6])
def test_with_many_trials_the_prior_drops_out(n_trials):
    design = Design.crossed("canonical", range(1, 8), (0, 1), n_trials)
    counts = (slot_rates(design, [2.6], [0.85], [0.3]) * n_trials).round()
    bayes, best = (capacity.fit(design, counts, method=each).iloc[0] for each in ("bayes", "ml"))
    width = best.k_high - best.k_low
    assert (bayes.k_low, bayes.k_high) == approx((best.k_low, best.k_high), abs=0.1 * width)
    assert bayes.k == approx(2.6, abs=0.1 * width)


def test_a_result_does_not_depend_on_who_else_is_scored():
    rng, cells = np.random.default_rng(0), DESIGNS["multiple-change"]
    trials = rng.integers(20, 300, (6, 4))
    counts = rng.binomial(trials, [0.2, 0.6, 0.8, 0.95])

    def k(who):
        design = Design(cells.task, cells.set_size, cells.n_changes, trials[who])
        return capacity.fit_batch(design, counts[who]).k

    assert k(slice(None)) == approx([k([n])[0] for n in range(6)], abs=1e-3)


@pytest.mark.parametrize(("kind", "most"), [("equal", 0.45), ("ideal", 0.3), ("children", 0.35)])
def test_k_is_recovered_and_the_intervals_hold_the_truth(kind, most):
    rng = np.random.default_rng(1)
    k, attention, rates = population(CANONICAL, kind, 1500, rng)
    fits = capacity.fit_batch(CANONICAL, rng.binomial(30, rates))
    assert np.sqrt(np.mean((fits.k - k) ** 2)) < most
    assert abs(np.mean(fits.k - k)) < 0.15
    assert 0.92 < covers(fits.k_low, k, fits.k_high) < 0.98
    assert 0.92 < covers(fits.k_effective_low, attention * k, fits.k_effective_high) < 0.98
    assert covers(fits.attention_low, attention, fits.attention_high) > 0.92


def test_the_profile_interval_of_effective_capacity_holds_the_truth():
    k, attention, counts = people(RIDGE, 600, np.random.default_rng(2))
    table = capacity.fit(RIDGE, counts, method="ml").fillna({"k_effective_low": 0})
    assert 0.92 < covers(table.k_effective_low, attention * k, table.k_effective_high) < 0.98


def test_the_prior_is_said_to_work_where_it_does():
    def share(design):
        counts = (slot_rates(design, [2.5], [0.9], [0.2]) * design.n_trials).round()
        return capacity.fit_batch(design, counts, "equal").prior_share[0]

    assert share(CANONICAL) < 0.4 < 0.75 < share(RIDGE)


@pytest.mark.parametrize(
    ("name", "pooled_k", "least"), [("Rouder", 3.55, (0.83, 0.91)), ("Rhodes", 3.59, (0.6, 0.78))]
)
def test_real_people(reference_data, name, pooled_k, least):
    """The means are those of a separately written prototype, with one guessing rate."""
    task, trials = real_trials(reference_data, name)
    pooled = capacity.fit_batch(*counted(task, trials.assign(rate=0)))
    assert pooled.k.mean() == approx(pooled_k, abs=0.01)

    def score(design, counts):
        fits = capacity.fit_batch(design, counts)
        return {"k": fits.k, "effective": fits.k_effective}

    assert all(split_half(task, trials, score, 10, np.random.default_rng(0)) > np.array(least))


@pytest.mark.parametrize("name", ["Rouder", "Rhodes"])
@pytest.mark.parametrize("scored_as", ["canonical", "partial-report"])
def test_real_people_scored_as_the_wrong_task_are_noticed(reference_data, name, scored_as):
    task, trials = real_trials(reference_data, name)
    gains = capacity.fit(*counted(scored_as, trials))["other_task_gain"]
    assert look_like_other_task(gains.to_numpy()) == (scored_as != task)


@pytest.mark.parametrize(
    ("task", "kind"), [("canonical", "equal"), ("canonical", "ideal"), ("partial-report", "ideal")]
)
@pytest.mark.parametrize("sizes", [(2, 5, 8), (4, 6, 8)])
def test_the_right_task_is_seldom_doubted(task, kind, sizes):
    rng, design = np.random.default_rng(3), Design.crossed(task, sizes, (0, 1), 60)
    table = capacity.fit(design, rng.binomial(60, population(design, kind, 900, rng)[2]))
    assert (table["fit_problem"] == "other task").mean() < 0.01
    assert not any(map(look_like_other_task, table["other_task_gain"].to_numpy().reshape(30, -1)))


@pytest.mark.parametrize("n_levels", [60, 300])
def test_many_guessing_levels_give_finite_estimates(n_levels):
    level = np.arange(4 * n_levels) // 4
    design = Design("partial-report", [2, 2, 6, 6] * n_levels, [0, 1] * 2 * n_levels, 2, level)
    # At K = 3 with full attention and even guessing, these are about the expected answers.
    responses = np.tile([0, 2, 0, 1, 0, 2, 1, 2], n_levels // 2)
    found = fit_bayes(design, responses)
    assert found.k_low < 3 < found.k_high and 0.8 < found.attention_low < found.attention_high
    assert ((found.guesses > 0.1) & (found.guesses < 0.9)).all()


def test_a_very_long_session_takes_little_memory():
    design = Design.crossed("canonical", range(1, 8), (0, 1), 300)
    responses = capacity.simulate(design, k=3, attention=0.9, guess=0.3, seed=1)
    fit_bayes(design.with_trials(30), responses // 10)  # loads the compiled search
    tracemalloc.start()
    try:
        fit_bayes(design, responses)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
