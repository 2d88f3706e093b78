"""A session's time courses, from samples whose truth is laid down here."""

import math

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gazespan.core.errors import InputError
from gazespan.core.records import Move, Phase
from gazespan.core.scene import Box, Picture, Polygon, Rect, Ring, stored_shape
from gazespan.gaze.courses.brightness import Photometer
from gazespan.gaze.scoring.session import GazeSession
from gazespan.lab.scoring.session import score_session, write_derived
from gazespan.lab.tasks import find_task
from tests.support import RIG, Hands, merged_protocol, new_session

BRIEF = {
    "design": {"set_sizes": [2, 6], "trials_per_cell": 3, "blocks": 1},
    "practice": {"trials": 0},
    "timing": {"sample_ms": 200, "delay_ms": 1000},
}
WINDOWS = {
    "late_pupil": {"signal": "pupil", "phase": "delay", "from_ms": 500},
    "on_target": {"signal": "look", "aoi": "target", "phase": "delay", "from_ms": 300},
    "misspelt": {"signal": "bias", "phase": "dealy"},
}


def known_samples(session, attempt):
    """From 400 ms, gaze is on the probed item, and the pupil's diameter 1% up for each item."""
    samples = super(GazeSession, session).samples(attempt)
    later = samples["time_s"] >= attempt.first_phase("sample").onset + 0.4
    place = np.outer(attempt.item["places"][attempt.item["probe"] - 1], later)
    samples["right_x"], samples["right_y"] = RIG.screen.to_pixels(*place)
    samples["right_pupil"] = (30 * (1 + later * attempt.item["set_size"] / 100)) ** 2
    if attempt.trial == 1:
        samples["right_x"] = np.nan
    return samples


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder, gaze = tmp_path_factory.mktemp("courses"), {"gaze": {"windows": WINDOWS}}
    protocol = merged_protocol(folder, "partial-report", BRIEF, gaze)
    Hands(session := new_session(folder, protocol, {"offset_deg": 0})).run()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GazeSession, "raw_samples", known_samples)
        found = score_session(session.folder, {"by": ("set_size",), "raw_gaze": True})
        write_derived(found)
    return found


def table_at(scored, time_ms):
    table = pd.read_csv(scored.session.folder / "derived/time_courses.csv")
    return table[table["time_ms"] == time_ms].set_index("condition")


def test_the_pupil_is_a_diameter_by_condition_and_a_bad_trial_is_counted(scored):
    assert table_at(scored, 380)["pupil"].tolist() == pytest.approx([0, 0], abs=0.01)
    assert table_at(scored, 420)["pupil"].to_dict() == pytest.approx({2: 2, 6: 6}, abs=0.01)
    assert table_at(scored, 420)["n_pupil_trials"].sum() == 11
    assert table_at(scored, 420)["phase_number"].tolist() == [1, 1]
    facts = scored.result.time_course
    assert (facts.phase, facts.pupil_left_out) == ("sample", {"over half lost": 1})
    assert facts.phases_ms == {"delay": 200, "test": 1200}


def test_looks_and_bias_follow_the_tested_item(scored):
    columns = ["look_fixation", "look_items", "look_target"]
    assert table_at(scored, 300)[columns].to_numpy().tolist() == [[100, 0, 0]] * 2
    assert table_at(scored, 600)[columns].to_numpy().tolist() == [[0, 100, 100]] * 2
    shifts = []
    for item in (each.item for each in scored.session.scored[1:] if each.item["set_size"] == 2):
        target, other = (
            complex(*item["places"][n]) for n in (item["probe"] - 1, 2 - item["probe"])
        )
        shifts.append(abs(target) * (1 - math.cos(np.angle(target / other))))
    assert table_at(scored, 600).loc[2, "bias"] == pytest.approx(np.mean(shifts), abs=0.03)
    assert table_at(scored, 300)["bias"].tolist() == pytest.approx([0, 0], abs=0.001)


def test_a_look_at_the_only_item_is_no_bias_towards_it(tmp_path):
    design = {"design": {"set_sizes": [1, 2]}}
    protocol = merged_protocol(tmp_path, "partial-report", BRIEF, design)
    Hands(session := new_session(tmp_path, protocol, {"offset_deg": 0})).run()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GazeSession, "raw_samples", known_samples)
        write_derived(found := score_session(session.folder, {"raw_gaze": True}))
    table = table_at(found, 600)
    assert table["look_target"].tolist() == [100, 100]
    assert table["bias"].isna().to_dict() == {"set size 1": True, "set size 2": False}


def test_windows_are_declared_measures(scored):
    measures = {each.name: each for each in scored.result.gaze_measures}
    assert measures["window.late_pupil"].conditions == pytest.approx({"2": 2, "6": 6}, abs=0.01)
    assert measures["window.on_target"].value == 100
    assert measures["window.misspelt"].value is None
    page = (scored.session.folder / "derived/report.html").read_text("utf-8")
    assert "has no usable trial" in page and "Late pupil (%)" in page
    assert "Left out: 1 of 12 trials" in page and "square root of the area" in page


def test_a_window_runs_to_the_end_of_a_delay_that_a_mask_cuts_in_two(tmp_path):
    masked = {"timing": {"mask_ms": 100, "mask_after_ms": 100}, "gaze": {"windows": WINDOWS}}
    protocol = merged_protocol(tmp_path, "partial-report", BRIEF, masked)
    Hands(session := new_session(tmp_path, protocol, {"offset_deg": 0})).run()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GazeSession, "raw_samples", known_samples)
        found = score_session(session.folder, {"by": ("set_size",), "raw_gaze": True})
    (late,) = (each for each in found.result.gaze_measures if each.name == "window.late_pupil")
    assert late.conditions == pytest.approx({"2": 2, "6": 6}, abs=0.01)


def test_brightness_is_that_of_the_shapes(tmp_path):
    def percent(*shapes):
        stored = list(map(stored_shape, shapes))
        phase = Phase(name="a", onset=0, offset=1, requested_ms=None, aois={}, shapes=stored)
        return Photometer((0, 0, 0), {"half": tmp_path / "half.png"}.get).of(phase, screen, False)

    screen, picture = RIG.screen, Image.new("RGBA", (64, 64))
    picture.paste((255, 255, 255, 255), (0, 0, 32, 64))
    picture.save(tmp_path / "half.png")
    whole = Box(0, 0, screen.width_px / screen.px_per_deg, screen.height_px / screen.px_per_deg)
    assert percent(Rect(whole, (255, 255, 255))) == pytest.approx(100)
    assert percent(Rect(whole, (0, 255, 0))) == pytest.approx(71.5, abs=0.1)
    assert percent(Polygon(whole, ((-0.5, -0.5), (0.5, -0.5), (0, 0.5)))) == pytest.approx(50)
    assert percent(Picture(whole, "half")) == pytest.approx(50)
    assert math.isnan(percent(Picture(whole, "gone")))
    assert all(math.isnan(percent(Rect(whole, each))) for each in ("red", (1, -1, -1)))


def test_brightness_counts_a_mask_that_follows_gaze_for_as_long_as_it_is_up():
    screen = RIG.screen
    hole = math.pi * 5**2 / (screen.width_px * screen.height_px / screen.px_per_deg**2)
    mask = stored_shape(Ring(Box(0, 0, 200, 200), ((255, 255, 255),), hole=10 / 200))
    moves = [Move(time=2, place=(0, 0), shapes=[mask]), Move(time=3, place=None, shapes=[])]
    phase = Phase(name="a", onset=2, offset=6, requested_ms=None, aois={}, shapes=[], moves=moves)
    found = Photometer((0, 0, 0), {}.get).of(phase, screen, False)
    assert found == pytest.approx(100 * (1 - hole) / 4)


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"signal": "pupil", "from_ms": 0.5, "to_ms": 1.5}, "in milliseconds"),
        ({"signal": "look"}, "needs an aoi"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(tmp_path, window, message):
    gaze = {"gaze": {"windows": {"late": {"phase": "delay", **window}}}}
    with pytest.raises(InputError, match=message):
        find_task(str(merged_protocol(tmp_path, "canonical", gaze)))
