"""Settings that each work alone must work together, or be refused."""

import json
from collections import Counter
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from gazespan.core.devices import CLICK, END
from gazespan.core.errors import InputError
from gazespan.core.scene import Polygon
from gazespan.lab.scoring.session import score_session
from gazespan.lab.tasks import find_task
from gazespan.models.capacity.design import Design
from gazespan.models.capacity.sensitivity import sensitivity_by_size
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.running.design import draw_item
from gazespan.paradigms.change_detection.scoring.score import score_trials
from gazespan.runtime.preflight import check_durations
from gazespan.runtime.progress import Progress
from tests.support import RIG, Hands, at, command, merged_protocol, new_session

SHORT = {
    "design": {"set_sizes": [2, 4], "trials_per_cell": 4, "blocks": 1},
    "practice": {"trials": 0},
    "timing": {"fixation_ms": 50, "delay_ms": 100},
}
RATED = {"design": {"confidence_levels": 2}}
JITTERED = {"vary": {"timing.delay_ms": [100, 300]}, "jitter": {"delay_ms": 50}}


def protocol(folder, *changes):
    return merged_protocol(folder, "canonical", SHORT, *changes)


def run(folder, *changes, moments=None):
    return Hands(new_session(folder, protocol(folder, *changes), {}), at(moments or {})).run()


def test_an_adaptive_session_does_not_show_a_missed_array_again(tmp_path):
    changes = {"design": {"adaptive": True}, "timing": {"deadline_ms": 3000}}
    stored = run(tmp_path, changes, moments={("test", 2): []})
    missed, following = stored.attempts[1:3]
    assert missed.status == "missed"
    assert missed.item["places"] != following.item["places"]

    progress = Progress(1)
    progress.add(missed)
    assert progress.statuses == {"missed": 1}


def test_an_adaptive_session_cues_each_side_alike(tmp_path):
    stored = run(tmp_path, {"design": {"adaptive": True, "hemifield": True, "trials_per_cell": 8}})
    lead = Counter()
    for item in (attempt.item for attempt in stored.scored):
        lead[item["set_size"], item["n_changes"]] += 1 if item["side"] == "left" else -1
    assert set(lead.values()) <= {-1, 0, 1}


def test_a_trigger_can_name_the_level_of_a_jittered_duration(tmp_path):
    codes = {"sample delay_ms_level=100": 1, "sample delay_ms_level=300": 2}
    for attempt in run(tmp_path, JITTERED, {"triggers": codes}).scored:
        assert [t.code for t in attempt.triggers] == [1 + (attempt.item["delay_ms"] > 200)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (JITTERED | {"triggers": {"sample delay_ms=100": 1}}, "delay_ms_level"),
        ({"vary": {"timing.sample_ms": [26, 40]}}, "same number of frames"),
        (RATED | {"keys": {"pause": "1"}}, "confidence rating"),
    ],
)
def test_a_combination_that_would_go_wrong_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        new_session(tmp_path, protocol(tmp_path, changes), {})


def test_each_level_of_a_duration_is_checked_against_the_frames(tmp_path):
    task = find_task(str(protocol(tmp_path, {"vary": {"timing.sample_ms": [40, 100]}})))
    assert "sample_ms = 40 will last 33.3" in check_durations(RIG.screen, task.protocol).finding


@pytest.mark.parametrize(
    ("keys", "rating"), [(["escape"], ""), (["another window", "space", "2"], "2")]
)
def test_an_answer_stands_when_its_rating_is_interrupted(tmp_path, keys, rating):
    moments = {("confidence", 1): keys[:1], ("Stop the session", None): ["n"]}
    moments |= {("another window took", None): keys[1:]}
    first = run(tmp_path, RATED, moments=moments).attempts[0]
    assert first.scored and first.answer.response in ("change", "same")
    assert first.answers["confidence"].response == rating


def test_a_rating_has_buttons_where_the_answers_have(tmp_path):
    picture = "trains/target.png"
    changes = RATED | {"buttons": {"change": picture, "same": picture}}
    stored = run(tmp_path, changes, moments={("confidence", 1): [CLICK + "2"]})
    assert stored.attempts[0].answers["confidence"].response == "2"
    assert len(stored.scored) == 16


def test_the_methods_give_the_levels_that_were_shown(tmp_path):
    varied = {"vary": {"display.item_deg": [0.4, 0.5], "timing.deadline_ms": [1500, 3000]}}
    task = find_task(str(protocol(tmp_path, varied))).build()
    text = " ".join(task.procedure(lambda *parts: f"{sum(parts):g} ms"))
    assert "squares of 0.4° or 0.5°" in text and "for at most 1500 or 3000 ms" in text
    assert "'same', for at most" in text


def test_a_stop_during_the_last_trial_is_reported_so_that_a_battery_ends(tmp_path):
    rated = protocol(tmp_path, {"design": {"confidence_levels": 3}})  # so the answer is in
    hands = Hands(new_session(tmp_path, rated, {}), at({("confidence", 16): [END]}))
    assert hands.run().finished and hands.was_stopped


def methods(folder, *changes):
    task = find_task(str(protocol(folder, *changes))).build()
    return " ".join(task.procedure(lambda *parts: f"{sum(parts):g} ms"))


def test_the_methods_give_the_change_rate_that_was_run_and_the_word_on_late_answers(tmp_path):
    changes = {"design": {"change_rate": 0.3}, "timing": {"deadline_ms": 900}}
    text = methods(tmp_path, changes)  # 2 of each set size's 8 trials
    assert "a change on 25% of the trials; participants were told" in text
    assert "too slow" in text and "too slow" not in methods(tmp_path)


@pytest.mark.parametrize(
    "display", [{"max_alike": 2}, {"feature": "orientation", "max_alike": 3}], ids=str
)
def test_a_repeat_does_not_hint_at_a_change(tmp_path, display):
    own = find_task(str(merged_protocol(tmp_path, "partial-report", {"display": display}))).protocol
    rng, alike = np.random.default_rng(0), []
    for n_changes in (0, 1):
        items = [draw_item(own, (7, n_changes), rng) for _ in range(1000)]
        for array in ("sample", "test"):
            alike.append(np.mean([i[array].count(i[array][i["probe"] - 1]) for i in items]))
    assert np.ptp(alike) < 0.08  # its standard error is 0.03


def test_an_adaptive_session_is_the_same_in_any_order_of_set_sizes(tmp_path):
    def shown(sizes):
        (folder := tmp_path / str(sizes[0])).mkdir()
        stored = run(folder, {"design": {"adaptive": True, "set_sizes": sizes}})
        return [attempt.item["set_size"] for attempt in stored.scored]

    assert shown([7, 1, 4]) == shown([1, 4, 7])


def test_the_example_shows_items_that_the_session_has(tmp_path):
    varied = {"vary": {"display.feature": ["orientation", "shape"]}}
    example = find_task(str(protocol(tmp_path, varied))).build().example()
    assert sum(isinstance(shape, Polygon) for shape in example.shapes) == 6


def matching_trials(held, n=80):
    """Of someone who knows this share of the answers, and guesses to match each block's rate."""
    rows = []
    for rate in (0.25, 0.75):
        for changed, total in ((1, round(n * rate)), (0, round(n * (1 - rate)))):
            yes = round(total * (held * changed + (1 - held) * rate))
            rows += [(4, changed, "change" if i < yes else "same", rate) for i in range(total)]
    return pd.DataFrame(rows, columns=["set_size", "n_changes", "response", "change_rate"])


@pytest.mark.parametrize("options", [{}, {"method": "ml", "guessing": "equal"}], ids=str)
def test_guessing_to_match_the_change_rate_is_no_memory(options):
    found = score_trials(matching_trials(0), "partial-report", CapacityOptions(**options)).values
    assert found.k_status == "chance"
    assert (found.d_prime, found.criterion) == pytest.approx((0, 0), abs=0.03)  # pooled, 0.63


def test_d_prime_is_the_mean_over_change_rates():
    def z(yes, total):
        return NormalDist().inv_cdf((yes + 0.5) / (total + 1))

    found = score_trials(matching_trials(0.6), "partial-report", CapacityOptions()).values
    assert found.d_prime == pytest.approx((z(14, 20) - z(6, 60) + z(54, 60) - z(6, 20)) / 2)


def test_guesses_that_match_the_change_rate_do_not_make_unseen_trials_seen():
    seen, unseen = matching_trials(0.6), matching_trials(0)
    trials = pd.concat([seen.assign(unseen=False), unseen.assign(unseen=True)])
    score = score_trials(trials, "canonical", CapacityOptions())
    assert score.values.n_unseen == 160 and score.values.verified_status != "not guessing"
    assert score.values.verified_attention_low < 0.5 < score.values.verified_attention_high + 0.05


def test_conditions_are_headed_by_like_measures(tmp_path):
    changes = {
        "design": {"set_sizes": [2, 6], "trials_per_cell": 16},
        "vary": {"design.distractors": [0, 6]},
        "display": {"max_alike": 2, "region_deg": [14, 12]},
    }
    truth = {"k": 3, "attention": 1, "guess": 0.1, "filtering": 0}
    session = new_session(tmp_path, protocol(tmp_path, changes), truth, tracker="none")
    labels = [stat.label for stat in score_session(Hands(session).run().folder).page.headline]
    assert labels == [
        f"{measure}, design_distractors={n}"
        for measure in ("Capacity K", "Effective capacity")
        for n in (0, 6)
    ]


def test_larger_arrays_for_those_who_hold_more_do_not_make_them_slower(tmp_path, capsys):
    rng, rows = np.random.default_rng(0), []
    for person in range(8):
        group, k, pace = "ab"[person // 4], 2 + person // 4, 0.01 * (person % 4)
        for size in (1, 3, 6):
            for n in range(120 if size == (3, 6)[person // 4] else 20):
                said = n % 2 if rng.random() < k / size else rng.integers(2)
                response = "change" if said else "same"
                rows.append((person, group, size, n % 2, response, 0.5 + size / 20 + pace))
    names = ["participant", "group", "set_size", "n_changes", "response", "rt_s"]
    pd.DataFrame(rows, columns=names).to_csv(table := tmp_path / "t.csv", index=False)
    options = "--task", "partial-report", "--out", tmp_path / "out"
    assert command(capsys, "study", table, *options).code == 0
    tests = pd.read_csv(tmp_path / "out/statistics.csv")
    row = tests[tests["measure"].eq("rt_ms") & tests["effect"].str.startswith("group")]
    assert row["estimate"].item() == pytest.approx(0, abs=1e-6)


def test_a_plan_does_not_lay_missed_deadlines_to_fixation_control(tmp_path, capsys):
    changes = {
        "design": {"set_sizes": [1, 6], "trials_per_cell": 8},
        "vary": {"timing.deadline_ms": [600, 700]},
    }
    options = "--simulations", 100, "--out", tmp_path / "plan.html", "--json"
    done = command(capsys, "plan", protocol(tmp_path, changes), *options)
    assert json.loads(done.out)["completed"] == 1
    page = (tmp_path / "plan.html").read_text("utf-8")
    assert "answered in time" in page and "are for one condition" in page


def test_a_plan_times_a_design_whose_invalid_cues_are_rare(tmp_path):
    design = {"set_sizes": [2, 4, 6], "trials_per_cell": 50, "item_cue": "pre"}
    path = merged_protocol(tmp_path, "partial-report", {"design": design | {"cue_validity": 0.98}})
    short, n_left_out = find_task(str(path)).build().abridged()
    assert short.n_trials + n_left_out == 300


def test_z_of_fewer_trials_is_the_mean_over_every_way_of_keeping_them():
    answers = {"change": [1] * 6 + [0], "same": [1, 1, 0, 0, 0]}
    hits, false_alarms = (
        np.mean([NormalDist().inv_cdf((sum(kept) + 0.5) / 4) for kept in combinations(own, 3)])
        for own in answers.values()
    )
    design = Design("partial-report", [4, 4], [1, 0], [7, 5])
    _, d_prime, criterion = sensitivity_by_size(design, np.array([[6, 2]]), np.array(3))
    assert d_prime.item() == pytest.approx(hits - false_alarms)
    assert criterion.item() == pytest.approx(-(hits + false_alarms) / 2)


@pytest.mark.parametrize(("n_invalid", "is_matched"), [(6, True), (60, False)])
def test_rare_trials_alone_make_no_difference_in_d_prime(tmp_path, capsys, n_invalid, is_matched):
    """Unmatched, 6 trials against 60 would differ by 0.5 at these rates."""
    rng = np.random.default_rng(0)
    rows = [
        (person, validity, size, changed, n, rng.binomial(n, 0.95 if changed else 0.05))
        for person in range(60)
        for validity, n in (("valid", 60), ("invalid", n_invalid))
        for size in (2, 4)
        for changed in (0, 1)
    ]
    names = ["participant", "validity", "set_size", "n_changes", "n_trials", "n_change_responses"]
    pd.DataFrame(rows, columns=names).to_csv(table := tmp_path / "t.csv", index=False)
    options = "--task", "partial-report", "--by", "validity", "--out", tmp_path / "out"
    assert command(capsys, "study", table, *options).code == 0
    tests = pd.read_csv(tmp_path / "out/statistics.csv")
    assert abs(tests.loc[tests["measure"] == "d_prime", "estimate"].item()) < 0.15
    methods = (tmp_path / "out/manuscript.txt").read_text("utf-8")
    assert ("every way of keeping" in methods) == is_matched
