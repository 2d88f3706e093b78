"""Scored gaze where trials are not all alike: phases in parts, pauses, resumptions, other AOIs.

Gaze is laid down here, so each right value follows from the phases' stored times.
"""

import io

import numpy as np
import pandas as pd
import pytest

from gazespan.core.scene import Box, Rect, stored_shape
from gazespan.gaze.courses.facts import courses_table
from gazespan.lab.scoring.session import score_session, write_derived
from gazespan.report.data_viewer import write_viewer_files
from gazespan.store.reader import StoredSession
from tests.runtime.test_responses import little_task
from tests.support import RIG, Hands, at, merged_protocol, new_session, short_protocol

PERFECT = {"offset_deg": 0, "noise_deg": 0, "blinks_per_min": 0, "dropouts_per_min": 0}
BRIEF = {
    "design": {"set_sizes": [2], "trials_per_cell": 2, "blocks": 1},
    "practice": {"trials": 0},
    "timing": {"sample_ms": 200, "delay_ms": 1000},
}


def run(folder, *changes, keys=None):
    session = new_session(
        folder, merged_protocol(folder, "partial-report", BRIEF, *changes), PERFECT
    )
    return Hands(session, at(keys or {})).run()


def scored_with(monkeypatch, stored, gaze, **options):
    """`gaze(attempt, times)` gives x in degrees or places as x + iy, and the pupil's area."""
    read = StoredSession.samples

    def laid_down(session, attempt):
        samples = read(session, attempt)
        place, samples["right_pupil"] = gaze(attempt, samples["time_s"])
        samples["right_x"], samples["right_y"] = RIG.screen.to_pixels(place.real, place.imag)
        return samples

    with monkeypatch.context() as patch:
        patch.setattr(StoredSession, "samples", laid_down)
        return score_session(stored.folder, {"raw_gaze": True} | options)


def glide(times, start, seconds=0.03):
    return ((times - start) / seconds).clip(0, 1)


def table(found, name):
    return pd.read_csv(io.StringIO(found.tables[f"{name}.csv"]))


def measure(found, name):
    return next(each for each in found.result.gaze_measures if each.name == name)


def test_a_delay_that_a_mask_cuts_in_two_is_one_phase(tmp_path, monkeypatch):
    def to_the_first_item(attempt, times):
        start = attempt.first_phase("delay").onset + 0.6
        return complex(*attempt.item["places"][0]) * glide(times, start), 900

    stored = run(tmp_path, {"timing": {"mask_ms": 200, "mask_after_ms": 100}})
    found = scored_with(monkeypatch, stored, to_the_first_item)
    dwell = table(found, "dwell").query("phase == 'delay'").set_index(["aoi", "trial"])
    assert dwell.loc["fixation", ["n_fixations", "n_visits"]].to_numpy().tolist() == [[1, 1]] * 4
    assert dwell.loc["fixation", "fixation_ms"].tolist() == pytest.approx([400] * 4, abs=10)
    assert dwell.loc["item_1", "first_look_ms"].tolist() == pytest.approx([630] * 4, abs=10)
    assert dwell.loc["item_1", "n_transitions"].tolist() == [1] * 4
    assert table(found, "saccades")["onset_ms"].tolist() == pytest.approx([600] * 4, abs=10)
    fixations = table(found, "fixations").query("phase == 'delay' and trial == 1")
    assert fixations["aoi"].tolist() == ["fixation", "item_1"]
    began = fixations["time_s"] - stored.attempts[0].first_phase("delay").onset
    assert began.tolist() == pytest.approx([0, 0.63], abs=0.01)


def test_a_pause_is_no_part_of_rates_latencies_or_windows(tmp_path, monkeypatch):
    def restless_while_paused(attempt, times):
        if not (pause := attempt.first_phase("pause")):
            return 0 * times, 900
        steps = [glide(times, pause.onset + 0.2 + 0.3 * n) * (-1) ** n for n in range(6)]
        is_paused = (pause.onset < times) & (times < pause.offset)
        return 5 * sum(steps) + 3 * glide(times, pause.offset + 0.15), 900 + 300 * is_paused

    protocol = short_protocol(tmp_path, "trains", training_trials=2, test_trials_per_type=2)
    window = '\n[gaze.windows.all]\nsignal = "pupil"\nphase = "stimulus"\n'
    protocol.write_text(protocol.read_text() + window)
    keys = {("stimulus", 1): ["x", "x", "p"], ("pause", 1): ["x"] * 25 + ["space"]}
    stored = Hands(new_session(tmp_path, protocol, PERFECT), at(keys)).run()
    found = scored_with(monkeypatch, stored, restless_while_paused)
    phases = [phase for attempt in stored.attempts for phase in attempt.phases]
    seconds = sum(phase.measured_ms for phase in phases if phase.name != "pause") / 1000
    assert measure(found, "saccade_rate").value == pytest.approx(1 / seconds, rel=0.05)
    saccades = table(found, "saccades")
    assert saccades["phase"].tolist() == ["pause"] * 6 + ["stimulus"]
    before = stored.attempts[0].first_phase("stimulus").measured_ms
    assert saccades["onset_ms"].iloc[-1] == pytest.approx(before + 150, abs=10)
    assert not measure(found, "window.all").value
    answer = table(found, "keys").query("trial == 1 and phase == 'stimulus'").iloc[-1]
    assert answer["since_onset_s"] == pytest.approx(stored.attempts[0].answer.rt_s, abs=0.04)


def test_each_sitting_has_its_own_pupil_units(tmp_path, monkeypatch):
    def a_tenth_wider(attempt, times):
        later = times > attempt.first_phase("delay").onset
        return 0 * times, ((20 if attempt.segment == 1 else 50) * (1 + later / 10)) ** 2

    window = {"late": {"signal": "pupil", "phase": "delay", "from_ms": 500}}
    changes = BRIEF, {"gaze": {"windows": window}}
    session = new_session(tmp_path, merged_protocol(tmp_path, "partial-report", *changes), PERFECT)
    Hands(session, at({("delay", 3): ["escape"], ("Stop the session", None): ["y"]})).run()
    found = scored_with(monkeypatch, Hands(session).run(), a_tenth_wider, by=("segment",))
    assert measure(found, "window.late").conditions == pytest.approx({"1": 10, "2": 10}, abs=0.01)


def test_conditions_of_unlike_lengths_and_phases(tmp_path, monkeypatch):
    look = {"signal": "look", "aoi": "fixation"}
    windows = {
        "late": {**look, "phase": "delay", "from_ms": 995},
        "long": {**look, "phase": "test", "to_ms": 20_000},
    }
    vary = {"vary": {"design": {"item_cue": ["pre", "retro"]}}, "gaze": {"windows": windows}}
    vary["timing"] = {"item_cue_ms": 200, "item_cue_gap_ms": 400}
    found = scored_with(monkeypatch, run(tmp_path, vary), lambda _, times: (0 * times, 900))
    assert measure(found, "window.late").value is measure(found, "window.long").value is None
    assert found.result.time_course.phase == "sample"  # so no baseline lies in the delay
    numbers = courses_table(found.courses.courses).groupby("time_ms")["phase_number"].nunique()
    assert (numbers[1100], numbers[1300]) == (1, 2)  # the delay in both; then the test or the cue


def test_other_aois_change_only_dwell_and_looks(tmp_path, monkeypatch):
    def far_to_the_right(attempt, times):
        return 15 + 0 * times, 900

    (aois := tmp_path / "aois.toml").write_text("[aois.right]\ncentre = [12, 0]\nsize = [12, 9]\n")
    stored = run(tmp_path)
    for options in ({}, {"aoi_margin": 5}, {"aois": str(aois)}):
        found = scored_with(monkeypatch, stored, far_to_the_right, **options)
        assert found.trials["unseen"].all()
    on_it = table(found, "dwell").query("aoi == 'right' and trial == 1")
    assert on_it["phase"].tolist() == [phase.name for phase in stored.attempts[0].phases]


def test_gaze_in_practice_is_no_reason_to_doubt_the_scored_trials(tmp_path, monkeypatch):
    def away_in_practice(attempt, times):
        return 9 * attempt.practice + 0 * times, 900

    stored = run(tmp_path, {"practice": {"trials": 8, "max_rounds": 1}})
    found = scored_with(monkeypatch, stored, away_in_practice)
    assert (found.result.quality.on_stimulus, found.result.time_course.gaze_fault) == (1, None)


def test_a_task_with_no_aois_has_its_track_loss(tmp_path):
    script = (
        'TARGETS = [0]\ndef display():\n    return Scene("plain", (Rect(Box(0, 0, 1, 1)),))\n'
        "def react(cue, shapes):\n"
        "    return Reaction([Look(0, 0, 1), Look(0, 0, 9, shut=True)])\n"
        "def ask(stage, scene, target):\n    stage.show(scene, 4000)\n"
    )
    stored = Hands(new_session(tmp_path, little_task(tmp_path, script), PERFECT)).run()
    samples, phases = stored.samples(stored.attempts[0]), stored.attempts[0].phases
    during = (samples["time_s"] >= phases[0].onset) & (samples["time_s"] < phases[-1].offset)
    found = score_session(stored.folder, task=str(little_task(tmp_path, script)))
    lost = np.isnan(samples["right_x"][during]).mean()
    assert found.result.quality.track_loss == pytest.approx(lost, abs=0.03)
    assert any("of gaze was lost" in reason for reason in found.result.review_reasons)
    assert "No gaze was recorded in the" not in write_derived(found).report.read_text("utf-8")


def test_a_colour_that_an_earlier_release_stored_by_name_reaches_data_viewer(tmp_path):
    stored = run(tmp_path)
    shapes = [stored_shape(Rect(Box(0, 0, 1, 1), each)) for each in ("red", "no such colour")]
    stored.attempts[0].phases[0].shapes.extend(shapes)
    stored.events.append({"event": "tracker_file"})
    write_viewer_files(stored)
    assert "FILLBOX 255 0 0 " in (stored.folder / "derived/viewer/1.dlf").read_text()


def test_gaze_that_follows_an_arrow_is_no_fault_of_the_calibration(tmp_path, monkeypatch):
    def to_the_cued_side(attempt, times):
        side = 1 if attempt.item["side"] == "right" else -1
        return 5 * side * glide(times, attempt.first_phase("cue").onset + 0.1), 900

    design = {"design": {"hemifield": True, "trials_per_cell": 4}}
    stored = run(tmp_path, design, {"display": {"region_deg": [5, 8]}})
    result = scored_with(monkeypatch, stored, to_the_cued_side).result
    assert (result.quality.on_stimulus, result.time_course.gaze_fault) == (1, None)


def test_an_aoi_within_another_keeps_its_dwell(tmp_path, monkeypatch):
    def either_side(attempt, times):  # since rounding puts one centre a hair nearer to one side
        return 11.3 + 0.7j + (1 + 1j) * (-1) ** attempt.trial + 0 * times, 900

    sizes = {"outer": 9, "inner": 4}
    text = "".join(
        f"[aois.{k}]\ncentre = [11.3, 0.7]\nsize = [{n}, {n}]\n" for k, n in sizes.items()
    )
    (aois := tmp_path / "aois.toml").write_text(text)
    found = scored_with(monkeypatch, run(tmp_path), either_side, aois=str(aois))
    dwell = table(found, "dwell").query("phase == 'delay'").groupby("aoi")["dwell_ms"].mean()
    assert dwell[list(sizes)].tolist() == pytest.approx([0, 1000], abs=1)


def test_an_offset_that_was_allowed_for_is_not_blamed_for_aborts(tmp_path):
    changes = {"design": {"trials_per_cell": 10}, "fixation": {"enabled": True, "radius_deg": 2}}
    protocol = merged_protocol(
        tmp_path, "partial-report", BRIEF, changes, {"review": {"max_aborted": 0.01}}
    )
    truth = PERFECT | {"offset_deg": 1.4, "blinks_per_min": 25}
    stored = Hands(new_session(tmp_path, protocol, truth)).run()
    result = score_session(stored.folder).result
    assert result.quality.offset_deg == pytest.approx(1.4, abs=0.3)
    reasons = " ".join(result.review_reasons)
    assert "Fixation control aborted" in reasons and "likely cause" not in reasons
