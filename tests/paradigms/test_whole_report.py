"""Whole report: its model against people simulated here, real data, tables and sessions."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.errors import InputError
from gazespan.core.scoring import ScoringOptions
from gazespan.lab.tasks import find_task
from gazespan.models.capacity.number_right import Kind, fit
from gazespan.paradigms.whole_report.model import GradedAttention
from gazespan.store.reader import read_session
from tests.reference.number_right import covers, whole_report_trials
from tests.support import Hands, command, merged_protocol, new_session, plain, rows, score_table

MODEL, NINE = GradedAttention(), ScoringOptions(constants={"n_choices": "9"})


def scored(tmp_path, options=NINE, **columns):
    pd.DataFrame({"participant": "a", "set_size": 6} | columns).to_csv(
        tmp_path / "t.csv", index=False
    )
    return plain(score_table(tmp_path / "t.csv", "whole-report", options))


def fitted(by_size):
    counts = {
        Kind(size, 9): (right[..., None] == np.arange(size + 1)).sum(axis=1)
        for size, right in by_size.items()
    }
    return fit(MODEL, counts)


@pytest.mark.parametrize(("k", "attention", "size"), [(3, 0.6, 6), (2.25, 0.9, 6), (5.5, 0.3, 4)])
def test_the_chances_are_a_beta_binomial_with_guesses_added(k, attention, size):
    expected = np.zeros(size + 1)
    for slots, weight in ((int(k), 1 - k % 1), (int(k) + 1, k % 1)):
        stored = stats.betabinom(min(slots, size), attention / (1 - attention), 1)
        for held in range(size + 1):
            guessed = stats.binom.pmf(np.arange(size + 1) - held, size - held, 1 / 9)
            expected += weight * stored.pmf(held) * guessed
    assert MODEL.chances(Kind(size, 9), np.array(k), np.array(attention)) == pytest.approx(expected)


@pytest.mark.parametrize("attending", ["graded", "binomial", "all or none"])
@pytest.mark.parametrize(("sizes", "n_trials"), [((6,), 24), ((6,), 150), ((2, 4, 6), 40)])
def test_intervals_cover_and_effective_capacitys_does_under_any_attention(
    attending, sizes, n_trials
):
    rng = np.random.default_rng(1)
    k, attention = rng.uniform(1.5, 5, 800), rng.uniform(0.5, 0.97, 800)
    found = fitted(
        {n: whole_report_trials(k, attention, n_trials, n, attending, rng) for n in sizes}
    )
    assert 0.92 <= covers(found, "k_effective", k * attention) <= 0.98
    assert (found["k_effective"] - k * attention).mean() == pytest.approx(0, abs=0.04)
    if attending == "graded":
        assert 0.92 <= covers(found, "k", k) <= 0.98
        assert 0.92 <= covers(found, "attention", attention) <= 0.98


def test_groups_that_differ_only_in_attention_do_not_differ_in_k():
    rng = np.random.default_rng(2)
    alert, drowsy = (
        fitted({6: whole_report_trials(rng.normal(3.4, 0.8, 1500), a, 24, 6, "graded", rng)})
        for a in (rng.beta(13.5, 1.5, 1500), rng.beta(10.5, 4.5, 1500))
    )
    assert alert["attention"].mean() - drowsy["attention"].mean() > 0.15
    assert alert["k"].mean() == pytest.approx(drowsy["k"].mean(), abs=0.1)


def test_real_people_get_the_reference_values(reference_data):
    path = reference_data / "whole_report/debettencourt2019.csv"
    found = pd.DataFrame(plain(score_table(path, "whole-report", NINE)))
    assert (len(found), found["n_trials"].sum()) == (99, 14_921)
    means = found[["k", "attention", "k_effective"]].mean().tolist()
    assert means == pytest.approx([2.99, 0.61, 1.86], abs=0.05)
    assert (found["fit_p"] < 0.01).mean() == pytest.approx(0.06, abs=0.02)
    assert "below chance" not in set(found["k_status"])  # an unlucky guesser stays in a study
    right = pd.read_csv(path).groupby("participant", sort=False)["n_correct"].mean()
    assert found["mean_correct"].tolist() == pytest.approx(right.tolist(), abs=1e-4)
    assert np.corrcoef(found["k_effective"], right)[0, 1] > 0.999  # so it is as reliable


def test_a_small_table_by_hand(tmp_path):
    (found,) = scored(tmp_path, n_correct=[3, 0, 4, 1, 3, 2, 5, 2])
    assert (found["mean_correct"], found["lapse_rate"]) == (2.5, 0.25)
    assert found["k_effective"] == pytest.approx((2.5 - 6 / 9) / (8 / 9), abs=1e-4)


def test_a_guesser_has_no_k_and_a_perfect_person_only_a_lower_bound(tmp_path):
    (guesser,) = scored(tmp_path, n_correct=[0] * 15 + [1] * 11 + [2] * 3 + [3])
    assert (guesser["k_status"], guesser["k"], guesser["attention"]) == ("chance", None, None)
    assert guesser["k_effective"] == pytest.approx(0, abs=1e-3)
    (perfect,) = scored(tmp_path, n_correct=[6] * 30)
    assert (perfect["k_status"], perfect["k_effective"]) == ("lower bound", 6)
    assert 5.5 < perfect["k_effective_low"] < 6


def test_few_trials_give_only_the_plain_mean(tmp_path):
    (found,) = scored(tmp_path, n_correct=[3, 2])
    assert (found["k_status"], found["k_effective"], found["mean_correct"]) == ("no fit", None, 2.5)


def test_rows_with_no_report_are_left_out(tmp_path):
    (whole,) = scored(tmp_path, n_correct=[2, 3, 4] * 3)
    (missing,) = scored(tmp_path, n_correct=[2, 3, 4] * 3 + [None] * 4)
    assert (missing["n_trials"], missing["n_missed"]) == (9, 4)
    assert missing["k_effective"] == whole["k_effective"]


@pytest.mark.parametrize(
    ("options", "right", "problem"),
    [
        (ScoringOptions(), [3, 2], "--constant n_choices=9"),
        (NINE, [3, 7], "more than the row's set size"),
        (NINE, [0.5, 0.33], "not a whole number"),
        (NINE, [1, 1, 0] * 40, "one answer and not one trial"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(tmp_path, options, right, problem):
    with pytest.raises(InputError, match=problem):
        scored(tmp_path, options, n_correct=right)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"design": {"set_sizes": [10]}, "display": {"region_deg": [26, 22]}}, "needs 10 colours"),
        ({"display": {"choice_deg": 1.2}}, "grids of colours could overlap"),
    ],
)
def test_an_impossible_protocol_is_refused(tmp_path, change, problem):
    with pytest.raises(InputError, match=problem):
        find_task(str(merged_protocol(tmp_path, "whole-report", change)))


def test_a_session_stores_each_answer_in_order_and_its_table_scores_the_same(tmp_path, capsys):
    changes = {
        "design": {"trials_per_cell": 3},
        "practice": {"trials": 1},
        "vary": {"timing.mask_ms": [0, 100]},
        "triggers": {"answer correct=true": 1, "answer correct=false": 2},
    }
    protocol = merged_protocol(tmp_path, "whole-report", changes)
    truth = "--set", "k=4", "--set", "attention=1"
    assert command(capsys, "pilot", protocol, "--seed", 1, "--out", tmp_path, *truth).code == 0
    derived = tmp_path / "sim-001/whole-report/visit-1/derived"
    for trial in rows(derived / "trials.csv"):
        shown = json.loads(trial["sample_colours"])
        given = [trial[f"report_{n}_response"].split(":") for n in range(1, 7)]
        right = [shown[int(item) - 1] == colour for item, colour in given]
        assert sorted(item for item, _ in given) == [*"123456"]
        assert right[:4] == [True] * 4
        assert [trial[f"report_{n}_correct"] == "true" for n in range(1, 7)] == right
        assert json.loads(trial["triggers"]) == [1 if each else 2 for each in right]
        assert int(trial["n_correct"]) == sum(right)
        times = [float(trial[f"report_{n}_rt_s"]) for n in range(1, 7)]
        assert float(trial["rt_s"]) == pytest.approx(sum(times))
    (session,) = json.loads((derived / "scores.json").read_bytes())["results"]
    (table,) = plain(score_table(derived / "trials.csv", "whole-report", ScoringOptions()))
    assert table["k_effective"] == session["k_effective"] >= 3.75
    assert len(table["conditions"]) == len(session["conditions"]) == 2

    task = find_task(str(protocol))
    on_console = task.paradigm.analysis.running_estimate(
        task.protocol, read_session(derived.parent).scored
    )
    assert float(on_console[0].value) == pytest.approx(session["k_effective"], abs=0.006)


def test_a_simulated_participant_knows_grids_of_each_size(tmp_path):
    changes = {"design": {"trials_per_cell": 2}, "vary": {"display.choice_deg": [0.4, 0.6]}}
    protocol = merged_protocol(tmp_path, "whole-report", changes, {"practice": {"trials": 0}})
    stored = Hands(new_session(tmp_path, protocol, {"k": "9", "attention": "1"})).run()
    assert [attempt.item["n_correct"] for attempt in stored.scored] == [6] * 4


@pytest.mark.parametrize("task", ["whole-report", "change-localization", "continuous-report"])
@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"buttons": {"same": "buttons/same.png"}}, "Remove [buttons]"),
        ({"vary": {"timing.feedback_ms": [500, 1000]}}, "timing.feedback_ms is"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(tmp_path, capsys, task, change, problem):
    done = command(capsys, "pilot", merged_protocol(tmp_path, task, change), "--out", tmp_path)
    assert done.code and problem in " ".join(done.err.split())
