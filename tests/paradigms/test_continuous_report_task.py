"""Continuous report as it is run: its wheel, its design, and whole pilots."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms

from gazespan.core.errors import InputError
from gazespan.lab.tasks import find_task
from tests.reference.durability import kill_and_resume
from tests.support import command, merged_protocol

TASK = "continuous-report"
CITED = {"lab_centre": [70, 20, 38], "lab_radius": 60}  # Zhang and Luck's


def task_with(folder, **changes):
    return find_task(str(merged_protocol(folder, TASK, changes)))


def test_the_wheel_is_a_circle_in_cielab_by_another_colour_engine():
    colours = np.array([find_task(TASK).protocol.wheel.colours], np.uint8)
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.buildTransform(*profiles, "RGB", "LAB").apply(Image.fromarray(colours))
    lightness, a, b = (np.array(channel, float)[0] for channel in lab.split())
    turns = np.radians(np.arange(360))
    # That engine's white is D50, which moves saturated colours by a few units.
    assert lightness / 2.55 == pytest.approx(54, abs=1.5)
    assert a - 128 == pytest.approx(21.5 + 49 * np.cos(turns), abs=8)
    assert b - 128 == pytest.approx(11.5 + 49 * np.sin(turns), abs=3)


def test_a_circle_outside_srgb_runs_only_with_clipping_which_the_methods_state(tmp_path):
    with pytest.raises(InputError, match=r"56% of this circle is outside sRGB.*allow_clipping"):
        task_with(tmp_path, wheel=CITED)
    for wheel, is_stated in (CITED, True), ({}, False):
        task = task_with(tmp_path, wheel=wheel | {"allow_clipping": True}).build()
        assert ("56% lay outside sRGB" in " ".join(task.procedure(str))) == is_stated


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wheel": {"separation_deg": 60}}, "60° apart"),
        ({"wheel": {"radius_deg": 5}}, "cover the array"),
        ({"wheel": {"lab_centre": [54, 0, 0], "lab_radius": 12}}, "too like the background"),
        ({"vary": {"display.feature": ["colour", "orientation"]}}, "two protocols"),
    ],
)
def test_an_impossible_wheel_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        task_with(tmp_path, **changes)


@pytest.mark.parametrize(("feature", "period"), [("colour", 360), ("orientation", 180)])
def test_items_keep_their_spacing_and_favour_no_value(tmp_path, feature, period):
    task = task_with(tmp_path, display={"feature": feature}, design={"trials_per_cell": 200})
    blocks = task.build().design(np.random.default_rng(0)).main_blocks
    trials = pd.DataFrame(item for block in blocks for item in block.items)
    assert trials["set_size"].value_counts().to_dict() == dict.fromkeys((1, 2, 4, 6), 200)
    angles = trials.filter(like="target").astype(float)
    assert angles.count(axis=1).equals(trials["set_size"])
    gaps = pd.concat(
        [(angles[a] - angles[b]) % period for a, b in itertools.permutations(angles, 2)]
    )
    assert gaps.min() == 15
    assert abs(np.exp(2j * np.pi * trials["target"] / period).mean()) < 0.08
    turned = abs(np.exp(1j * np.radians(trials["rotation"])).mean()) < 0.08
    assert turned == (feature == "colour")


def pilot(tmp_path, capsys, changes, *truth):
    brisk = {"timing": {"fixation_ms": 400, "delay_ms": 100}, "practice": {"trials": 1}}
    protocol = merged_protocol(tmp_path, TASK, brisk, changes)
    given = [word for each in truth for word in ("--set", each)]
    done = command(capsys, "pilot", protocol, "--seed", 1, "--out", tmp_path / "pilots", *given)
    assert done.code == 0, done.err
    derived = tmp_path / f"pilots/sim-001/{TASK}/visit-1/derived"
    (result,) = json.loads((derived / "scores.json").read_text("utf-8"))["results"]
    return result, derived / "trials.csv"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("feature", "unit"), [("colour", "degrees"), ("orientation", "degrees-180")]
)
def test_a_perfect_memory_finds_the_target_and_the_table_scores_alike(
    tmp_path, capsys, feature, unit
):
    changes = {"display": {"feature": feature}, "timing": {"mask_ms": 50}}
    changes["design"] = {"set_sizes": [6], "trials_per_cell": 10, "blocks": 1}
    truth = "k=6", "attention=1", "kappa=3000", "falloff=0", "swap_rate=0"
    result, path = pilot(tmp_path, capsys, changes, *truth)
    trials, period = pd.read_csv(path), 360 if feature == "colour" else 180
    assert trials["response_error"].abs().between(1e-4, 4).all()
    clicked = np.degrees(np.arctan2(trials["click_x"], trials["click_y"])) - trials["rotation"]
    signed = (clicked - trials["target"] + period / 2) % period - period / 2
    assert trials["response_error"].tolist() == pytest.approx(signed.tolist(), abs=1e-4)
    done = command(capsys, "score", path, "--task", TASK, "--unit", unit, "--json")
    assert json.loads(done.out)["results"][0]["by_set_size"] == result["by_set_size"]
    again = command(capsys, "score", path.parents[1], "--json")
    assert json.loads(again.out)["results"][0]["by_set_size"] == result["by_set_size"]


@pytest.mark.long
def test_a_pilot_gives_back_its_truth_and_gaze_shows_its_lapses(tmp_path, capsys):
    changes = {"design": {"trials_per_cell": 100}}
    result, _ = pilot(tmp_path, capsys, changes, "k=3", "attention=0.8", "unseen=0.2")
    assert result["k_effective_low"] < 0.8 * 3 < result["k_effective_high"] < 5
    assert result["kappa_1"] == pytest.approx(18, rel=0.3)
    assert result["unseen_rate"] == pytest.approx(0.2, abs=0.06)
    assert result["verified_attention_low"] < 0.8 < result["verified_attention_high"]


@pytest.mark.long
def test_conditions_and_missed_answers(tmp_path, capsys):
    changes = {"design": {"trials_per_cell": 10}, "timing": {"deadline_ms": 2200}}
    result, path = pilot(tmp_path, capsys, changes | {"vary": {"timing.delay_ms": [100, 300]}})
    trials = pd.read_csv(path).query("not practice")
    missed = trials["status"].eq("missed").groupby(trials["condition"]).sum()
    assert missed.all() and result["n_missed"] == missed.sum() == 80 - result["n_trials"]
    assert [each["n_missed"] for each in result["conditions"]] == missed.tolist()


@pytest.mark.long
def test_kills_at_random_moments_lose_and_double_nothing(tmp_path):
    protocol = merged_protocol(tmp_path, TASK, {"design": {"trials_per_cell": 20}})
    landed, found = kill_and_resume([str(protocol)], tmp_path, kills=2, seed=5)
    assert landed > 0 and found == []


@pytest.mark.parametrize(("feature", "size", "scale"), [("colour", 6, 1), ("orientation", 2, 0.5)])
def test_a_plan_has_the_sd_of_real_people_in_its_own_design(
    tmp_path, capsys, reference_data, feature, size, scale
):
    trials = pd.read_csv(reference_data / "continuous_report/bays2009.csv").query(
        "set_size == @size"
    )
    errors = abs(np.angle(np.exp(1j * (trials["response"] - trials["target"]).to_numpy()), True))
    rng = np.random.default_rng(0)
    means = [
        rng.choice(errors[trials["id"] == who], (500, 10)).mean(1) for who in set(trials["id"])
    ]
    changes = {
        "design": {"set_sizes": [size], "trials_per_cell": 10},
        "display": {"feature": feature},
    }
    protocol = merged_protocol(tmp_path, TASK, changes)
    done = command(capsys, "plan", protocol, "--json", "--out", tmp_path / "p.html")
    expected = scale * np.sqrt(np.var(means, axis=0, ddof=1).mean())
    assert json.loads(done.out)["sd"] == pytest.approx(expected, rel=0.05)
