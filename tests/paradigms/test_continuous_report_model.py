"""The models of continuous report: on real people, and on people simulated apart from them."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import circstd, vonmises

from gazespan.lab.tasks import find_task
from gazespan.paradigms.continuous_report.model.mixture import fit_mixture
from gazespan.paradigms.continuous_report.options import WheelOptions
from gazespan.paradigms.continuous_report.scoring.estimates import errors_of, estimate
from gazespan.paradigms.continuous_report.scoring.report import score_of
from tests.reference.wheels import differences, mixtur, person
from tests.support import plain, score_table


def in_degrees(trials):
    angles = trials.filter(regex="response|target")
    return trials.assign(**np.degrees(angles))


def scored(seed=0, **truth):
    return score_of(estimate(in_degrees(person(np.random.default_rng(seed), **truth)), 360))


@pytest.fixture(scope="module")
def bays(reference_data):
    path = reference_data / "continuous_report/bays2009.csv"
    return plain(score_table(path, "continuous-report", WheelOptions(unit="radians")))


def test_the_mixtures_of_real_people_are_those_of_mixtur(bays, reference_data):
    expected = pd.read_csv(reference_data / "continuous_report/expected_fits.csv")
    found = pd.DataFrame(size for result in bays for size in result["by_set_size"])
    assert found[["set_size", "n_trials"]].equals(expected[["set_size", "n_trials"]])
    for name in ("nll", "p_target", "p_swap", "p_guess"):
        assert found[name].tolist() == pytest.approx(expected[name].tolist(), abs=0.002)
    assert found["kappa"].tolist() == pytest.approx(expected["kappa"].tolist(), rel=0.005)

    trials = pd.read_csv(reference_data / "continuous_report/bays2009.csv")
    errors = differences(trials.query("id == 1 and set_size == 4"))[:, 0]
    assert found["circular_sd_deg"][2] == pytest.approx(np.degrees(circstd(errors)))
    mean_size = np.degrees(np.arccos(np.cos(errors))).mean()
    assert found["mean_absolute_error_deg"][2] == pytest.approx(mean_size)


def test_the_model_across_set_sizes_matches_an_independent_fit_to_real_people(bays):
    aic = pd.DataFrame(result["aic"] for result in bays).sum()
    assert aic["capacity"] == pytest.approx(10_992, abs=1)
    assert aic["capacity"] < aic["resource"] < aic["slots"]
    assert np.mean([result["k"] for result in bays]) == pytest.approx(4.3, abs=0.05)
    assert np.mean([result["attention"] for result in bays]) == pytest.approx(0.97, abs=0.005)


@pytest.mark.parametrize(
    "truth",
    [
        {"sizes": [8], "n": 15, "k": 1},
        {"sizes": [4], "n": 60, "attention": 0},
        {"sizes": [3], "n": 40, "kappa": 1},
        {"sizes": [2], "n": 60, "kappa": 500, "attention": 1, "swap": 0.5},
    ],
)
def test_the_mixture_is_no_worse_than_27_starts_on_hard_data(truth):
    trials = person(np.random.default_rng(1), **truth)
    assert fit_mixture(errors_of(trials, 2 * np.pi)).nll < mixtur(trials) + 0.01


def independent_nll(trials):
    cells = [(size, differences(own)) for size, own in trials.groupby("set_size")]

    def nll(x, k):
        attention, kappa, falloff, swap = x
        total = 0
        for size, errors in cells:
            held, share = min(k, size), swap * (size - 1)
            near = vonmises.pdf(errors, kappa * held**-falloff)
            recalled = (1 - share) * near[:, 0] + swap * near[:, 1:].sum(axis=1)
            memory = attention * held / size
            total -= np.log(memory * recalled + (1 - memory) / (2 * np.pi)).sum()
        return total

    return nll


def test_the_interval_of_k_is_where_an_independent_profile_rises_by_1_92():
    trials = person(np.random.default_rng(2), sizes=(1, 3, 6), n=100, k=2.4)
    found, nll = estimate(in_degrees(trials), 360).values, independent_nll(trials)

    def rise(k):
        bounds = [(0.1, 0.9999), (1, 100), (0, 2), (0, 0.2)]
        return minimize(nll, [0.9, 20, 0.6, 0.03], (k,), bounds=bounds).fun - found.nll

    assert rise(found.k) == pytest.approx(0, abs=0.01)
    assert [rise(found.k_low), rise(found.k_high)] == pytest.approx([1.92, 1.92], abs=0.03)
    assert found.k_low < found.k < found.k_high and found.k_status == "estimate"


def imprecise_person(seed, sizes, n):
    rng = np.random.default_rng(seed)
    k, attention, kappa = rng.uniform(1, 6), rng.uniform(0.5, 1), rng.lognormal(2.7, 0.8)
    return person(rng, sizes, n, k, attention, kappa, swap=0.05)


@pytest.mark.parametrize(("seed", "sizes", "n"), [(107, (1, 3, 8), 25), (117, (3, 6), 50)])
def test_imprecision_is_not_taken_for_guessing_where_it_fits_better(seed, sizes, n):
    """With K at the largest set size, the capacity model is the resource model."""
    values = estimate(in_degrees(imprecise_person(seed, sizes, n)), 360).values
    assert values.aic["capacity"] <= values.aic["resource"] + 2.011


def test_the_interval_of_effective_capacity_reaches_as_far_as_an_independent_profile():
    trials = imprecise_person(60, (1, 2, 4, 6), 50)
    found, nll = estimate(in_degrees(trials), 360).values, independent_nll(trials)
    held = found.k_effective_high
    bounds = [(held / 6, 0.9999), (1, 100), (0, 2), (0, 0.2)]
    best = minimize(lambda x: nll(x, held / x[0]), [0.8, 10, 0.6, 0.03], bounds=bounds)
    assert best.fun - found.nll == pytest.approx(1.92, abs=0.03)


def test_a_long_session_gives_back_the_truth():
    values = scored(n=500, k=3, attention=0.85, kappa=20, falloff=0.6, swap=0.04).values
    assert (values.k, values.kappa_1) == pytest.approx((3, 20), rel=0.1)
    assert (values.attention, values.swap_rate) == pytest.approx((0.85, 0.04), abs=0.025)
    assert values.falloff == pytest.approx(0.6, abs=0.15)
    assert values.best_account == "capacity" and values.list_caveats() == []


@pytest.mark.parametrize(
    ("truth", "account"),
    [
        ({"falloff": 0}, "slots"),
        ({"k": 99, "falloff": 1}, "resource"),
        ({"k": 99, "falloff": 1.2, "spread": 0.9, "attention": 1}, "variable_resource"),
    ],
)
def test_a_rival_account_is_found_where_it_is_true(truth, account):
    score = scored(n=200, **truth)
    assert score.values.aic[account] < min(score.values.aic.values()) + 2
    assert ("no item limit" in " ".join(score.summary)) == ("resource" in account)


@pytest.mark.parametrize(
    ("truth", "status"),
    [
        ({"sizes": (1, 2, 3), "k": 5}, "lower bound"),
        ({"sizes": (6,), "k": 3}, "lower bound"),
    ],
)
def test_it_says_when_k_is_not_determined(truth, status):
    score = scored(1, n=200, attention=0.9, **truth)
    values, held = score.values, 0.9 * min(truth["k"], max(truth["sizes"]))
    assert values.k_status == status and "K was not determined" in " ".join(score.summary)
    assert values.k_low <= truth["k"] <= (values.k_high or np.inf)
    assert values.attention_low <= 0.9 <= values.attention_high
    assert values.k_effective_low < held < values.k_effective_high


@pytest.mark.long
def test_a_k_below_the_set_sizes_is_seldom_taken_for_a_higher_one():
    found = [scored(seed, sizes=(3, 12), n=100, k=2).values for seed in range(8)]
    covering = [each for each in found if each.k_low < 2 and each.attention_high == 1]
    assert len(covering) >= 6 and {each.k_status for each in covering} == {"range", "lower bound"}


def test_guesses_do_not_pass_for_swaps_and_so_for_capacity():
    guessers = [scored(seed, sizes=(6,), n=100, attention=0).values for seed in range(15)]
    # Even at kappa 1, holding 2.3 of six items would put the V test's z past its cut-off.
    assert max(each.k_effective for each in guessers) < 2.3
    assert np.median([each.k_effective for each in guessers]) < 0.4


def test_a_guesser_a_perfect_performer_and_a_few_trials():
    guesser = scored(attention=0)
    assert (guesser.values.k, guesser.values.k_status) == (None, "chance")
    assert guesser.values.exclusion() and guesser.concerns
    perfect = scored(k=9, attention=1, kappa=1e9, swap=0).values
    assert (perfect.k_status, perfect.k, perfect.attention) == ("lower bound", 8, 1)
    assert [size.p_target for size in perfect.by_set_size] == pytest.approx([1] * 5, abs=1e-5)
    for n in (0, 1):
        trials = in_degrees(person(np.random.default_rng(0), n=1)).head(5 * n)
        few = score_of(estimate(trials, 360))
        assert few.values.k_status == "no fit" and len(few.sections()) == n


def test_unseen_trials_narrow_the_lapse_rate_unless_they_were_seen_after_all():
    trials = in_degrees(person(np.random.default_rng(3), (3, 6), 150, 4, 0.7, unseen=0.3))
    values = estimate(trials, 360).values
    assert values.n_unseen == trials["unseen"].sum() and values.verified_status == "estimate"
    assert values.verified_attention_low < 0.7 < values.verified_attention_high < 0.8
    alone = values.attention_high - values.attention_low
    assert values.verified_attention_high - values.verified_attention_low < 0.9 * alone
    assert values.k == estimate(trials.drop(columns="unseen"), 360).values.k

    misread = score_of(estimate(trials.assign(unseen=trials.index % 5 == 0), 360))
    assert misread.values.verified_status == "not guessing" and misread.concerns
    assert misread.values.verified_attention is None


def test_a_plan_simulates_the_people_that_it_is_given():
    task, rng = find_task("continuous-report"), np.random.default_rng(0)
    k, attention = np.array([1.5, 3, 5]), np.array([1, 0.7, 0.9])
    found = task.paradigm.analysis.simulate_capacity(task.protocol, k, attention, 6000, rng)
    assert found == pytest.approx(k * attention, rel=0.08)


def test_a_plan_gives_each_condition_only_its_share_of_the_trials():
    task, people = find_task("continuous-report"), (np.full(3, 3.0), np.full(3, 0.9))
    varied = task.protocol.revised(vary={"timing.delay_ms": [500, 1000]})
    alone, shared = (
        task.paradigm.analysis.simulate_capacity(protocol, *people, n, np.random.default_rng(0))
        for protocol, n in ((task.protocol, 100), (varied, 200))
    )
    assert shared == pytest.approx(alone)


def test_attention_is_a_proportion_as_in_the_other_tasks():
    score = scored(attention=0.85)
    assert (score.headline[-1].label, score.headline[-1].value[:2]) == ("Attention", "0.")
