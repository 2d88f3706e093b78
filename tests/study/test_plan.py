"""The forecasts, against full pilots, published tables and simulated studies."""

import contextlib
import io
import json
import math
import re

import numpy as np
import pytest
from scipy import stats

from gazespan.capacity import fit_batch
from gazespan.cli import main
from gazespan.lab.tasks import find_task
from gazespan.models.capacity.design import Design
from gazespan.models.capacity.people import People
from gazespan.planning.power import Group, per_group, proportions_power, welch_power
from tests.reference.pilots import figures, run_pilots
from tests.study.test_export import OWN_TASK
from tests.support import command, protocol_file, short_protocol

BRISK = {"fixation_ms": 100, "sample_ms": 50, "delay_ms": 50, "trials": 2, "max_rounds": 1}
STRATEGIES = ["SelR-SelC", "SelR-DistC", "DistR-SelC", "DistR-DistC"]


def plan(protocol, *options):
    page = protocol.with_suffix(".html")
    arguments = ["plan", protocol, "--seed", 1, "--json", "--out", page, *options]
    with contextlib.redirect_stdout(io.StringIO()) as out, pytest.raises(SystemExit) as stopped:
        main([str(each) for each in arguments])
    assert stopped.value.code == 0
    return json.loads(out.getvalue())


def respond(sizes, n_trials, k, attention, guess, rng):
    """Counts of "change" on same trials and then change trials, for one change in a whole array."""
    k, sizes = k[:, None], np.array(sizes)
    fewer, more = (np.minimum(held / sizes, 1) for held in (np.floor(k), np.floor(k) + 1))
    noticed = attention * (fewer + k % 1 * (more - fewer))
    rates = np.hstack([np.full_like(noticed, guess), noticed + (1 - noticed) * guess])
    design = Design("canonical", [*sizes, *sizes], np.repeat([0, 1], len(sizes)), n_trials)
    return fit_batch(design, rng.binomial(n_trials, rates))


@pytest.fixture(scope="module")
def trains(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trains")
    protocol = protocol_file(folder, "trains", training_trials=20, test_trials_per_type=4)
    return protocol, plan(protocol, "--simulations", 100, "--difference", 0.4)


@pytest.mark.long
def test_capacity_forecast_agrees_with_full_pilots(tmp_path):
    protocol = protocol_file(tmp_path, "multiple-change", trials_per_cell=10, blocks=2, **BRISK)
    planned, pilots = plan(protocol, "--simulations", 1000), run_pilots(protocol, 14, seed=2)
    assert planned["minutes"] == pytest.approx(pilots["minutes"].mean(), rel=0.05)
    assert [figure for figure in figures(planned, pilots) if not figure.agrees(4)] == []


@pytest.mark.slow
def test_strategy_forecast_agrees_with_full_pilots(trains):
    protocol, planned = trains
    pilots = run_pilots(protocol, 6, seed=2)
    assert planned["n_trials"] == 20 + 2 * 5 * 4
    assert planned["minutes"] == pytest.approx(pilots["minutes"].mean(), rel=0.08)
    assert [figure for figure in figures(planned, pilots) if not figure.agrees(4)] == []


@pytest.mark.slow
def test_length_holds_beyond_the_trials_that_were_timed(tmp_path):
    protocol = protocol_file(tmp_path, "partial-report", trials_per_cell=16, **BRISK)
    planned = plan(protocol, "--simulations", 100)
    assert planned["minutes"] == pytest.approx(run_pilots(protocol, 1, 2)["minutes"][0], rel=0.05)


def test_a_fractional_k_is_a_mixture_of_whole_numbers():
    def missed(held):  # both changed items of five lie outside memory
        return math.comb(3, held) / math.comb(5, held)

    person = People(*(np.array([value]) for value in (1.25, 0.8, 0.2, 0.6, 0)))
    noticed = 1 - 0.75 * missed(1) - 0.25 * missed(2)
    expected = [0.8 * 0.2 + 0.2 * 0.6, 0.8 * (noticed + (1 - noticed) * 0.2) + 0.2 * 0.6]
    assert person.rates(Design("multiple-change", 5, [0, 2], 1))[0] == pytest.approx(expected)


@pytest.mark.parametrize(("d", "n"), [(0.5, 64), (0.8, 26), (-0.8, 26)])
def test_sample_sizes_for_means_are_cohens(d, n):
    assert per_group(welch_power, (Group(0, 1), Group(d, 1)), d, 0.8, 0.05) == n


def test_sample_size_for_shares_follows_the_textbook_formula_and_allows_for_exclusions():
    # (1.96 * sqrt(2 * 0.25) + 0.8416 * sqrt(2 * 0.24)) ** 2 / 0.2 ** 2 = 96.92
    for kept, n in ((1, 97), (0.5, 194)):
        groups = Group(0.4, 0.24, kept), Group(0.6, 0.24, kept)
        assert per_group(proportions_power, groups, 0.2, 0.8, 0.05) == n


def test_no_number_of_people_finds_a_difference_that_the_estimates_reverse():
    assert per_group(welch_power, (Group(3, 1), Group(2.9, 1)), 0.5, 0.8, 0.05) is None


@pytest.mark.long
def test_studies_of_the_planned_size_have_the_planned_power(tmp_path):
    """In a short design with a low ceiling, where estimates are both noisy and shrunk."""
    protocol = protocol_file(
        tmp_path, "canonical", set_sizes=[2, 4], trials_per_cell=10, blocks=1, **BRISK
    )
    planned = plan(
        protocol,
        *("--set", "k=2.5", "--sd", "k=0.6", "--set", "attention=0.85", "--set", "guess=0.3"),
        *("--difference", 0.8, "--simulations", 800),
    )
    n, studies, rng = planned["per_group"], 600, np.random.default_rng(0)
    groups = []
    for mean in (2.5, 3.3):
        fits = respond([2, 4], 10, rng.normal(mean, 0.6, studies * n).clip(0), 0.85, 0.3, rng)
        groups.append(
            np.where(fits.at_chance, np.nan, getattr(fits, planned["measure"])).reshape(studies, n)
        )
    p = stats.ttest_ind(*groups, axis=1, equal_var=False, nan_policy="omit").pvalue
    assert np.mean(p < 0.05) == pytest.approx(0.8, abs=0.06)
    assert n > 1.5 * planned["per_group_without_error"]


def test_trains_studies_of_the_planned_size_have_the_planned_power(trains):
    planned, rng = trains[1], np.random.default_rng(0)
    outcomes = np.array(
        [[planned["outcomes"][true][found] for found in STRATEGIES] for true in STRATEGIES]
    )
    paper = np.array([43, 30, 20, 17]) / 110
    other = np.array([paper[0] + 0.4, *(paper[1:] * (0.6 - paper[0]) / paper[1:].sum())])
    found = 0
    for _ in range(600):
        passing = rng.binomial(planned["per_group"], 110 / 219, 2)  # as in the paper
        shares = (mix @ outcomes / (mix @ outcomes).sum() for mix in (paper, other))
        children = list(map(rng.multinomial, passing, shares))
        table = [[group[0], group[1:4].sum()] for group in children]
        found += stats.chi2_contingency(table, correction=False).pvalue < 0.05
    assert found / 600 == pytest.approx(0.8, abs=0.06)
    assert planned["included"] == pytest.approx(110 / 219, abs=0.001)
    assert planned["per_group"] > planned["per_group_without_error"]


@pytest.mark.long
def test_large_arrays_alone_bring_a_warning_and_a_design_that_is_better(tmp_path):
    design = {"set_sizes": [4, 6, 8], "changes": [0, 1], "trials_per_cell": 60}
    protocol = protocol_file(tmp_path, "canonical", **design, **BRISK)
    planned = plan(protocol, "--simulations", 600)
    better = {name: planned["better_design"][name] for name in design}
    assert "cannot separate capacity K from attention A" in " ".join(planned["warnings"])
    assert f"set_sizes = {better['set_sizes']}" in protocol.with_suffix(".html").read_text("utf-8")
    accepted = find_task(str(protocol_file(tmp_path, "canonical", **better))).protocol.design
    assert len(accepted.cells) * accepted.trials_per_cell <= 360

    rng = np.random.default_rng(0)
    k = rng.normal(3, 0.8, 500).clip(1, 6)
    before, after = (
        respond(each["set_sizes"], each["trials_per_cell"], k, 0.9, 0.3, rng)
        for each in (design, better)
    )
    assert np.mean((after.k - k) ** 2) < np.mean((before.k - k) ** 2)
    assert before.separable.mean() < 0.1 < 0.7 < after.separable.mean()
    assert planned["measure"] == "k_effective"


@pytest.mark.slow
def test_a_single_set_size_is_given_a_design_with_a_narrower_interval(tmp_path):
    protocol = protocol_file(tmp_path, "canonical", set_sizes=[6], trials_per_cell=40, **BRISK)
    planned = plan(protocol, "--simulations", 300)
    better = planned["better_design"]
    assert planned["separable"] == 0 and better["separable"] > 0.6
    assert better["interval_width"] < planned["interval_width"]
    page = protocol.with_suffix(".html").read_text("utf-8")
    assert "<th>trials_per_cell</th>" in page and "That takes the" in page
    assert not re.search(r"(?<![\d.])([\d.]+%?) to \1(?!\d|\.\d)", page)


@pytest.mark.long
def test_one_k_for_all_does_not_shrink_the_sample(tmp_path, capsys):
    protocol = protocol_file(
        tmp_path, "canonical", set_sizes=[1, 3, 6], trials_per_cell=12, **BRISK
    )
    page = tmp_path / "plan.html"
    arguments = ["plan", protocol, "--set", "k=2.5", "--seed", 1, "--simulations", 400]
    done = command(capsys, *arguments, "--out", page)
    text = " ".join(done.out.split())
    assert "K 2.50 (SD 0.00)" in text
    assert float(text.split("true K has an SD of ")[1][:4]) == pytest.approx(0.8, abs=0.1)
    assert all(word in text for word in ("SIMULATED", "Bias", "RMSE", "Width"))
    assert page.read_text("utf-8").count("<img") == 2
    assert command(capsys, *arguments, "--out", page).out == done.out  # and replaces its own page


@pytest.mark.slow
def test_the_sd_of_attention_is_a_true_one_when_attention_is_planned_for(tmp_path):
    protocol = protocol_file(
        tmp_path, "partial-report", set_sizes=[1, 3, 6], trials_per_cell=10, blocks=1, **BRISK
    )
    planned = plan(
        protocol,
        *("--measure", "attention", "--set", "attention=0.8", "--sd", "attention=0.1"),
        *("--difference", -0.08, "--simulations", 400),
    )
    # The second group's SD is 0.09, so d = 0.84, for which Cohen's table gives 23 or 24.
    assert planned["per_group_without_error"] == pytest.approx(24, abs=3)
    assert planned["measure"] == "attention"
    assert planned["per_group"] > 1.3 * planned["per_group_without_error"]


@pytest.mark.parametrize(
    ("measure", "n"),  # Cohen's table, for d = 0.5 at an alpha of .05, and of .01
    [("high-match - conflict", [64]), ("training_accuracy", [95, 96])],
)
def test_trains_outcomes_are_planned_for_as_its_study_tests_them(measure, n, tmp_path):
    protocol = protocol_file(tmp_path, "trains", training_trials=4, test_trials_per_type=2)
    alpha = 0.03 if measure == "training_accuracy" else 0.05  # one of three exploratory outcomes
    planned = plan(protocol, "--measure", measure, "--sd", f"{measure}=0.2", "--alpha", alpha)
    assert planned["per_group"] in n


def test_people_who_only_guess_get_no_figures(tmp_path):
    protocol = short_protocol(tmp_path, "canonical", **BRISK)
    planned = plan(protocol, "--set", "attention=0", "--set", "guess=0", "--simulations", 100)
    assert (planned["rmse"], planned["per_group"], planned["better_design"]) == (None, None, None)
    assert "at chance" in planned["warnings"][0]


def test_a_task_of_ones_own_gets_its_length(tmp_path):
    (tmp_path / "naming.py").write_text(OWN_TASK)
    (tmp_path / "naming.toml").write_text('task = "word-naming"')
    planned = plan(tmp_path / "naming.toml")
    assert planned["n_trials"] == 3
    assert 3 * 0.3 <= planned["minutes"] * 60 < 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("canonical --set kk=3", "knows no 'kk'"),
        ("canonical --set attention=90", "attention"),
        ("canonical --sd k=0,8", "takes a number"),
        ("canonical --sd k=5", "too wide"),
        ("canonical --sd attention=0.4", "too wide"),
        ("canonical --sd phi=1", "knows no 'phi'"),
        ("canonical --power 80", "give 0.8"),
        ("canonical --alpha 5", "Try 0.05"),
        ("canonical --difference 0", "No study detects"),
        ("canonical --difference nan", "No study detects"),
        ("canonical --difference -4", "below 0"),
        ("whole-report --difference -4", "below 0"),
        ("canonical --mix SelR-SelC=1", "does not apply"),
        ("canonical --out plan.png", "plan.html"),
        ("canonical --out mine.html", "is not a plan"),
        ("canonical --measure attention --difference 0.5", "cannot change by 0.5"),
        ("canonical --measure d_prime --sd k=1", "only the SD of its scores"),
        ("canonical --measure missed_rate --sd missed_rate=5", "runs from 0 to 1"),
        ("canonical --measure d_prime --simulations 500", "does not apply"),
        ("trains --difference 20", "from -0.39 to 0.61"),
        ("trains --mix SelR-SelC=0.5", "add up to 1"),
        ("trains --set strategy=C-B", "can be recovered"),
        ("trains --set alpha_d_r=0.1", "above 1/7"),
        ("trains --sd k=1", "does not apply"),
    ],
)
def test_bad_input_is_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.html").write_text("notes")
    done = command(capsys, "plan", *arguments.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["notes"]
