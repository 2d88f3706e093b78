"""`plan` with several tasks, against classical test theory."""

import json

import numpy as np
import pytest

from gazespan.planning.between_tasks import Candidate, compare_tasks
from gazespan.planning.question import Question, Rehearsal
from tests.support import command, merged_protocol, short_protocol

ONE_SIZE = {"design": {"set_sizes": [8], "trials_per_cell": 30}, "practice": {"trials": 0}}


def noisy_task(name, error_of_one_trial, trial_s):
    """A task of 50 trials, with a minute of instructions, whose score is the truth plus noise."""

    def simulate(k, attention, n_trials, rng):
        return attention * k + rng.normal(0, error_of_one_trial / n_trials**0.5, len(k))

    return Candidate(name, lambda: Rehearsal(60 + 50 * trial_s, 50, 1, trial_s), simulate)


def test_minutes_to_a_reliability_follow_the_spearman_brown_formula():
    people = {"given": {"attention": "1"}, "sd": {"k": "0.8"}, "simulations": 100_000}
    tasks = [noisy_task("slow", 4, 3), noisy_task("quick", 0.8, 9), noisy_task("hopeless", 20, 3)]
    slow, quick, hopeless = compare_tasks(tasks, Question("", 1, None, **people)).tasks

    # Reliability is .64 / (.64 + error² / n), which reaches .85 at 142 trials, and at 6.
    assert slow.minutes_to_reliable == pytest.approx(1 + 142 * 3 / 60, rel=0.03)
    assert quick.minutes_to_reliable == pytest.approx(1 + 6 * 9 / 60, rel=0.03)
    assert hopeless.minutes_to_reliable is None
    assert (slow.n_trials, slow.minutes) == (50, 3.5)
    assert slow.rmse == pytest.approx(4 / 50**0.5, rel=0.02)
    assert [each.minutes for each in slow.by_length] == [2, 3.5, 4, 8, 16, 32]


def test_two_protocols_are_compared_on_the_same_people(tmp_path, capsys):
    one = merged_protocol(tmp_path, "partial-report", ONE_SIZE).rename(tmp_path / "one_delay.toml")
    two = merged_protocol(
        tmp_path, "partial-report", ONE_SIZE, {"vary": {"timing.delay_ms": [500, 1000]}}
    )
    page = tmp_path / "plan.html"
    options = ["--set", "attention=1", "--simulations", 400, "--seed", 1, "--out", page, "--json"]
    plain, varied = json.loads(command(capsys, "plan", one, two, *options).out)["tasks"]
    assert (plain["task"], varied["task"]) == ("one_delay", "partial_report")
    assert "to a reliability of 0.85" in page.read_text()

    # Cowan's K is 8 (hits - false alarms), whose variance is binomial.
    rng = np.random.default_rng(0)
    held, guess = rng.normal(3.4, 0.8, 10_000) / 8, rng.beta(22, 14, 10_000)
    hits, false_alarms = held + (1 - held) * guess, (1 - held) * guess
    longest = plain["by_length"][-1]
    variance = (hits * (1 - hits) + false_alarms * (1 - false_alarms)) / (longest["n_trials"] / 2)
    assert longest["rmse"] == pytest.approx(8 * variance.mean() ** 0.5, rel=0.12)
    # Two conditions take twice the trials to measure each as well.
    assert varied["n_trials"] == 2 * plain["n_trials"]
    assert varied["rmse"] == pytest.approx(plain["rmse"], rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["canonical", "canonical"], "same name"),
        (["canonical", "partial-report", "--difference", 1], "--difference does not apply"),
        (["canonical", "partial-report", "--set", "guess=0.3"], "cannot take 'guess'"),
        (["canonical", "partial-report", "--set", "attention=90"], "from 0 to 1"),
        (["canonical", "partial-report", "--set", "k=0"], "same capacity"),
    ],
)
def test_a_comparison_that_means_nothing_is_refused(tmp_path, capsys, arguments, says):
    done = command(capsys, "plan", *arguments, "--out", tmp_path / "plan.html")
    assert done.code and says in " ".join(done.err.split())


def test_a_task_without_capacity_is_named(tmp_path, capsys):
    trains = short_protocol(tmp_path, "trains")
    done = command(capsys, "plan", trains, "canonical", "--out", tmp_path / "plan.html")
    assert done.code and "trains gives no estimate of capacity" in done.err


def test_a_childs_protocol_is_named_and_too_easy_for_adults(capsys, tmp_path):
    asked = "plan", "whole-report", "change-localization-child", "--simulations", 200, "--seed", 1
    done = command(capsys, *asked, "--out", tmp_path / "plan.html")
    said = " ".join((done.out + done.err).split())
    assert "change-localization-child understates" in said
    assert "whole-report understates" not in said
