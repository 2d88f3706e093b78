"""What leaves a whole session on the fake EyeLink: Data Viewer's files, the methods, and BIDS."""

import html
import json
import re
import shutil
import statistics
from itertools import pairwise

import pytest
from PIL import Image
from pylink._host import Host, install

from gazespan.core.rig import Rig
from gazespan.devices.eyelink import EyeLinkTracker
from gazespan.gaze.recordings.reader import read_recording
from gazespan.gaze.recordings.trials import find_trials
from tests.support import RIG, Hands, command, new_session, rows, short_protocol

GOOD = {"k": 5, "attention": 1, "guess": 0.1}


def run(folder, task, truth, **settings):
    """The host's calls take time, as a real one's do. Gaze is 0.8° to the right of the cross.

    The operator turns to the left eye, and to five points.
    """
    session = new_session(folder, short_protocol(folder, task, **settings), truth, "eyelink")
    hands = Hands(session)
    eye = (*RIG.screen.to_pixels(0.8, 0), 900.0)

    def wait(seconds):
        hands.clock._frame += round(seconds * RIG.screen.refresh_hz)

    host = install(Host(folder / "host", hands.clock.now, wait, gaze=lambda time: (eye, eye)))
    host.changed_in_set_up = {"active_eye": "LEFT", "calibration_type": "HV5"}
    rig = Rig(screen=RIG.screen, tracker={"pupil": "diameter"})
    try:
        hands.tracker = EyeLinkTracker(rig, session.task.protocol.gaze, hands.clock.now)
        return hands.run(), next(host.folder.glob("*.asc"))
    finally:
        install(None)


@pytest.fixture(scope="module")
def canonical(tmp_path_factory):
    quick = {"fixation_ms": 300, "delay_ms": 100, "enabled": True}
    return run(tmp_path_factory.mktemp("lab"), "canonical", GOOD, **quick)


def named_files(stored, asc, kind):
    """For each trial, the lines of the file that the EDF names, timed on the tracker's clock."""
    for ms, text in read_recording(asc).messages:
        if text.startswith(f"!V {kind} "):
            lines = (stored.folder / text.split()[-1]).read_text().splitlines()
            yield [(ms - int(line.split()[0]), *line.split()[1:]) for line in lines]


def test_data_viewer_gets_each_area_and_square_from_its_phases_onset(canonical, capsys):
    stored, asc = canonical
    assert command(capsys, "score", stored.folder).code == 0
    onsets = [ms for ms, text in read_recording(asc).messages if text == "PHASE sample"]
    files = (named_files(stored, asc, kind) for kind in ("IAREA FILE", "DRAW_LIST"))
    for attempt, onset, areas, drawn in zip(stored.attempts, onsets, *files, strict=True):
        areas = [line for line in areas if abs(line[0] - onset) <= 1.5]
        assert {line[-1]: tuple(map(int, line[4:8])) for line in areas} == attempt.phases[1].aois
        assert {int(line[1]) for line in areas} <= {-549, -550}  # 300 ms, then 250
        clear, *boxes = [line for line in drawn if abs(line[0] - onset) <= 1.5]
        assert clear[1:] == ("CLEAR", "128", "128", "128")
        middles = [(int(b[5]) + int(b[7]), int(b[6]) + int(b[8])) for b in boxes]
        for x, y in attempt.item["places"]:
            wanted = 2 * (640 + 35.65 * x), 2 * (512 - 35.65 * y)
            assert any(middle == pytest.approx(wanted, abs=2) for middle in middles)


def test_the_edf_gives_its_areas_without_those_files(canonical):
    stored, asc = canonical
    trials = find_trials(read_recording(asc), "TRIALID", "TRIAL_RESULT", with_areas=True)
    for trial, attempt in zip(trials, stored.attempts, strict=True):
        assert trial.announced.areas.keys() == {name for p in attempt.phases for name in p.aois}


def test_the_rigs_acceptance_check_compares_every_trial(canonical, capsys):
    stored, asc = canonical
    done = command(capsys, "dwell", asc, "--session", stored.folder, "--json")
    compared = json.loads(done.out)["rows"]
    assert {row["trial"] for row in compared} == {attempt.trial for attempt in stored.attempts}
    assert max(abs(row["live_ms"] - row["file_ms"]) for row in compared) <= 2


@pytest.mark.long
def test_a_trains_pictures_travel_with_the_session(tmp_path, capsys):
    stored, asc = run(tmp_path, "trains", {})
    assert command(capsys, "score", stored.folder).code == 0
    first = next(named_files(stored, asc, "DRAW_LIST"))
    pictures = [line[3] for line in first if line[1] == "IMGLOAD"]
    assert len(set(pictures)) >= 7
    for picture in pictures:
        Image.open(stored.folder / picture).verify()


@pytest.mark.slow
def test_the_methods_give_the_measured_blank_the_offset_and_the_operators_changes(
    canonical, tmp_path, capsys
):
    stored, asc = canonical
    shutil.copytree(stored.folder.parents[2], tmp_path / "data")
    done = command(capsys, "study", tmp_path / "data", "--out", tmp_path / "study")
    assert done.code == 0, done.err
    text = " ".join(path.read_text("utf-8") for path in (tmp_path / "study").glob("*.html"))
    marks = [each for each in read_recording(asc).messages if each.text.startswith("PHASE")]
    gaps = [b.tracker_ms - a.tracker_ms for a, b in pairwise(marks) if a.text == "PHASE end"]
    stated = int(re.search(r"blank for a further (\d+) ms", text)[1])
    assert stated > 160 and stated == pytest.approx(statistics.median(gaps), abs=1.5)
    assert "before any cue" in text and "at most 0.8°" in text
    changed = "operator changed the eye to left and calibration type to HV5."
    assert f"In 1 session, the tracker's {changed}" in html.unescape(text)
    assert changed in next((tmp_path / "data").rglob("report.html")).read_text("utf-8")
    table = rows(next((tmp_path / "data").rglob("trials.csv")))
    assert [float(row["fixation_offset_x"]) for row in table[:5]] == [0, 0, 0, 0.8, 0.8]


def test_bids_says_what_the_pupil_column_measures(canonical, tmp_path, capsys):
    done = command(capsys, "export", canonical[0].folder, "--bids", tmp_path / "bids")
    assert done.code == 0, done.err
    sidecar = json.loads(next((tmp_path / "bids").rglob("*physio.json")).read_text("utf-8"))
    assert sidecar["pupil_size"]["Description"] == "The pupil's diameter."
    assert sidecar["RecordedEye"] == "left"
