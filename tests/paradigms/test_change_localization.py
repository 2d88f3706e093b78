"""Change localization: its two rules, other labs' tables, sessions, studies and plans."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.errors import InputError
from gazespan.core.scene import Text
from gazespan.core.scoring import ScoringOptions
from gazespan.lab.tasks import find_task
from tests.reference.number_right import covers, localization_trials
from tests.support import command, merged_protocol, plain, rows, score_table

TASK = "change-localization"
TARGETS = [1, 2, 3, 4, 5, 6] * 5
RESPONSES = TARGETS[:18] + [2, 3, 4, 5, 6, 1] * 2  # 60% are right


def saved(tmp_path, **columns):
    pd.DataFrame({"participant": "a", "set_size": 6} | columns).to_csv(
        tmp_path / "t.csv", index=False
    )
    return tmp_path / "t.csv"


def scored(tmp_path, options=None, **columns):
    return plain(score_table(saved(tmp_path, **columns), TASK, options or ScoringOptions()))


def simulated(k, attention, sizes, n_trials, rng):
    right = np.hstack([localization_trials(k, attention, n_trials, size, rng) for size in sizes])
    person, trial = np.indices(right.shape).reshape(2, -1)
    size = np.repeat(sizes, n_trials)[trial]
    return {"participant": person, "trial": trial, "set_size": size, "correct": right.ravel()}


@pytest.mark.parametrize(
    "columns",
    [
        {"correct": [1] * 18 + [0] * 12},
        {"correct": ["Correct"] * 18 + ["incorrect"] * 12},
        {"response": RESPONSES, "target": TARGETS},
        {"response": [f"['num_{n}']" for n in RESPONSES], "target": np.array(TARGETS, float)},
        {"response": np.array(RESPONSES) - 1, "target": np.array(TARGETS) - 1},
    ],
)
def test_one_set_size_gives_both_rules_and_no_attention(tmp_path, columns):
    (found,) = scored(tmp_path, **columns)
    assert (found["accuracy"], found["k"], found["formula_k"]) == (0.6, 2.6, 3.12)
    jeffreys = 6 * stats.beta(18.5, 12.5).ppf([0.025, 0.975]) - 1
    assert [found["k_low"], found["k_high"]] == pytest.approx(jeffreys, abs=0.06)
    assert (found["k_effective"], found["attention"]) == (2.6, None)


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"response": RESPONSES, "target": np.array(TARGETS) - 1}, "counts from 0"),
        ({"response": [-1, *RESPONSES[1:]], "target": TARGETS}, "CODE=missed"),
        ({"response": RESPONSES, "correct": TARGETS}, "--column target=correct"),
        ({"n_changes": [0, 1] * 15, "correct": 1}, "this is change detection"),
        ({"response": RESPONSES}, "can stand in for correct"),
        ({"set_size": 1, "correct": [1, 1]}, "from 2 to 40"),
    ],
)
def test_a_table_in_doubt_is_refused(tmp_path, columns, problem):
    with pytest.raises(InputError, match=problem):
        scored(tmp_path, **columns)


def test_a_time_out_is_a_missed_trial_and_not_a_wrong_one(tmp_path):
    options = ScoringOptions(responses={"-1": "missed"})
    (found,) = scored(tmp_path, options, response=[*RESPONSES, -1, None], target=[*TARGETS, 1, 2])
    assert (found["n_missed"], found["accuracy"]) == (2, 0.6)
    assert found["k"] == pytest.approx(2.6 * 31 / 32, abs=1e-3)


@pytest.mark.parametrize(
    ("n_right", "status", "k"), [(0, "below chance", 0), (10, "chance", 0), (60, "lower bound", 5)]
)
def test_the_ends_of_the_scale_are_named(tmp_path, n_right, status, k):
    (found,) = scored(tmp_path, correct=np.arange(60) < n_right)
    assert (found["k_status"], found["k"]) == (status, k)


def test_attention_is_given_only_where_the_set_sizes_separate_it(tmp_path):
    rng = np.random.default_rng(1)
    k, attention = rng.uniform(2, 4.5, 400), rng.beta(8, 1.5, 400)
    found = pd.DataFrame(scored(tmp_path, **simulated(k, attention, [2, 6], 50, rng)))
    for name, true in (("k", k), ("attention", attention), ("k_effective", k * attention)):
        assert 0.92 <= covers(found, name, true) <= 0.98
    (ridge,) = scored(tmp_path, **simulated(np.array([2.0]), np.array([0.9]), [6, 8], 200, rng))
    assert (ridge["k_status"], ridge["attention"]) == ("range", None)
    assert ridge["k_effective_low"] < 1.8 < ridge["k_effective_high"]


def test_a_study_keeps_children_at_chance_so_that_the_mean_is_right(tmp_path, capsys):
    rng = np.random.default_rng(2)
    k = np.repeat([0.6, 1.6], 40)
    trials = simulated(k, np.ones(80), [4], 48, rng)
    table = saved(tmp_path, **trials, group=np.where(trials["participant"] < 40, "four", "six"))
    assert command(capsys, "study", table, "--task", TASK, "--out", tmp_path / "study").code == 0
    tests = rows(tmp_path / "study/statistics.csv")
    (between,) = (t for t in tests if t["measure"] == "k" and t["method"] == "Welch's t")
    assert abs(float(between["estimate"])) == pytest.approx(1, abs=0.15)
    assert "k_effective" not in {test["measure"] for test in tests}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"design": {"set_sizes": [1, 6]}}, "nothing to choose"),
        ({"design": {"set_sizes": [10]}, "display": {"region_deg": [20, 16]}}, "digits = false"),
        ({"keys": {"pause": "3"}}, "'3' names an item"),
        ({"practice": {"set_size": 7}}, "practice.set_size"),
    ],
)
def test_an_impossible_protocol_is_refused(tmp_path, change, problem):
    with pytest.raises(InputError, match=problem):
        find_task(str(merged_protocol(tmp_path, TASK, change)))


def test_one_item_changes_anywhere_and_a_childs_trial_has_nothing_to_read():
    task = find_task("change-localization-child").build()
    rng = np.random.default_rng(1)
    items = [task.draw_item(task.protocol, 4, rng) | {"set_size": 4} for _ in range(400)]
    for item in items:
        changed = [n + 1 for n in range(4) if item["sample"][n] != item["test"][n]]
        assert changed == [item["target"]]
        assert len({*item["sample"], *item["test"]}) == 5
    assert np.bincount([item["target"] for item in items])[1:] == pytest.approx([100] * 4, abs=25)
    shown = (*task.scenes(items[0]), task.test(items[0])[0], *task.feedback(items[0]))
    assert not [shape for scene in shown for shape in scene.shapes if isinstance(shape, Text)]


def test_holding_all_but_one_is_enough_in_a_session_and_late_answers_are_missed(tmp_path, capsys):
    changes = {"design": {"trials_per_cell": 18}, "timing": {"deadline_ms": 1600, "mask_ms": 100}}
    protocol = merged_protocol(tmp_path, TASK, changes)
    truth = "--set", "k=5", "--set", "attention=1"
    assert command(capsys, "pilot", protocol, "--seed", 1, "--out", tmp_path, *truth).code == 0
    derived = tmp_path / "sim-001" / TASK / "visit-1/derived"
    answered = [each for each in rows(derived / "trials.csv") if each["status"] == "completed"]
    assert all(each["response"] == each["target"] for each in answered)
    assert {bool(each["click_x"]) for each in answered} == {True, False}
    (session,) = json.loads((derived / "scores.json").read_bytes())["results"]
    (table,) = plain(score_table(derived / "trials.csv", TASK, ScoringOptions()))
    assert table["n_missed"] == session["n_missed"] > 0
    assert table["k"] == session["k"] == pytest.approx(5 - 2.5 * session["n_missed"] / 18, abs=1e-3)


def test_a_plan_has_the_binomial_error(tmp_path, capsys):
    protocol = merged_protocol(tmp_path, TASK, {"design": {"trials_per_cell": 16}})
    truth = "--set", "k=2", "--sd", "k=0", "--set", "attention=1"
    done = command(
        capsys, "plan", protocol, *truth, "--json", "--seed", 1, "--out", tmp_path / "p.html"
    )
    longest = json.loads(done.out)["by_trials"][-1]
    error = 6 * np.sqrt(0.5 * 0.5 / 64)
    assert (longest["n_trials"], longest["rmse"]) == (64, pytest.approx(error, rel=0.05))
    assert longest["per_group"] == pytest.approx(15.7 * (error / 0.5) ** 2 + 1, abs=1.5)


def test_missed_trials_count_against_their_own_set_size(tmp_path):
    # Two squares are always right. Of 100 trials with six, 40 are missed and 40 are right.
    correct = [1] * 100 + [1] * 40 + [0] * 20 + [None] * 40
    (found,) = scored(tmp_path, set_size=np.repeat([2, 6], 100), correct=correct)
    held = 0.6 * 3 + 0.4 * 1.5
    assert (found["k_effective"], found["formula_k"]) == pytest.approx((held, held * 6 / 5))
    assert found["k"] == pytest.approx(held, abs=0.2) and found["attention"] > 0.95
    assert found["accuracy"] == pytest.approx((1 + 2 / 3) / 2, abs=1e-4)
