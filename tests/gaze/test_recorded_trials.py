"""`gazespan dwell` on recordings with trials and interest areas."""

import json

import numpy as np
import pytest

from gazespan.core.samples import SAMPLE
from gazespan.gaze.areas import Area, Areas
from gazespan.gaze.dwell import DwellCounter
from gazespan.gaze.fixations import FIXATION
from gazespan.gaze.looks import Showing, looks_in
from gazespan.gaze.recordings import edf_samples
from gazespan.gaze.recordings.reader import read_recording
from tests.support import command, real_recording, rows

HALVES = ("--aoi", "left=0,0,512,768", "--aoi", "right=512,0,1024,768", "--blink-margin", 0)


def dwell(capsys, *arguments):
    done = command(capsys, "dwell", *arguments, "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def recording(path, areas, places):
    """One trial, which rests for 200 ms on each place. The picture comes on after the first."""
    lines = [
        "MSG 990 TRIALID a",
        *(f"MSG 995 !V IAREA {area}" for area in areas),
        "START 1000 LEFT",
    ]
    lines += ["SAMPLES GAZE LEFT RATE 500.00", "MSG 1205 5 picture on"]
    lines += [
        f"{1000 + 2 * n} {x} {y} 900.0 ..."
        for n, (x, y) in enumerate(np.repeat(places, 100, axis=0))
    ]
    path.write_text("\n".join([*lines, "END 9000", "MSG 9001 TRIAL_RESULT 0", ""]))
    return path


@pytest.mark.parametrize("name", ["two_trials", "decimal_comma", "samples_only"])
def test_the_reference_recordings(reference_data, capsys, name):
    found = dwell(capsys, reference_data.parent / f"cases/recordings/{name}.asc", *HALVES)
    assert (found["dwell_ms"]["left"], found["dwell_ms"]["right"], "trials" in found) == (
        60,
        120,
        False,
    )


def test_trials_and_areas_come_from_the_file(reference_data, capsys):
    path = reference_data.parent / "cases/recordings/two_trials.asc"
    trials = dwell(capsys, path, "--by", "trial", "--blink-margin", 0)["trials"]
    found = [
        (each["trial"], each["dwell_ms"]["left"], each["dwell_ms"]["right"]) for each in trials
    ]
    assert found == [("1", 60, 20), ("2", 0, 100)]
    assert (
        "time runs backwards"
        in command(capsys, "dwell", path.with_stem("pasted_twice"), *HALVES).err
    )


def test_shapes_visits_and_a_message_of_the_users(tmp_path, capsys):
    areas = ["ELLIPSE 1 100 100 300 300 face", "FREEHAND 2 500,100 700,100 500,300 toy"]
    # The second and fifth places lie within the shapes' bounds, and outside the shapes.
    places = [(200, 200), (110, 110), (520, 120), (200, 200), (690, 290)]
    path = recording(tmp_path / "a.asc", areas, places)
    whole = dwell(capsys, path, "--by", "trial", "--csv", tmp_path / "a.csv")["dwell_ms"]
    assert (whole["face"], whole["toy"], whole["elsewhere"]) == (400, 200, 400)
    face, toy, *_ = rows(tmp_path / "a.csv")
    assert [face[name] for name in ("n_fixations", "n_visits", "n_transitions")] == ["2", "2", "1"]
    assert float(toy["first_look_ms"]) == pytest.approx(400, abs=10)
    assert dwell(capsys, path, "--start", "picture on")["trials"][0]["dwell_ms"]["face"] == 200
    assert (
        "no message that begins with SYNCTIME"
        in command(capsys, "dwell", path, "--by", "SYNCTIME").err
    )


def test_a_folder_and_a_file_of_areas(tmp_path, capsys):
    (tmp_path / "areas.ias").write_text(
        "RECTANGLE 1 0 0 300 300 the\nRECTANGLE 2 300 0 600 300 the\n"
    )
    for name, x in (("a", 100), ("b", 400)):
        recording(tmp_path / f"{name}.asc", ["FILE areas.ias"], [(x, 100)])
    files = dwell(capsys, tmp_path)["files"]
    assert [(f["file"], f["dwell_ms"]["the"], f["dwell_ms"]["the (2)"]) for f in files] == [
        ("a.asc", 200, 0),
        ("b.asc", 0, 200),
    ]
    (tmp_path / "areas.ias").unlink()
    assert "give the areas with --aoi" in command(capsys, "dwell", tmp_path).err


def test_recordings_in_subfolders_are_named_and_not_read(tmp_path, capsys):
    (tmp_path / "late" / "p2").mkdir(parents=True)
    for name in ("p1.asc", "late/p2/p2.ASC"):
        recording(tmp_path / name, ["RECTANGLE 1 0 0 200 200 face"], [(100, 100)])
    done = command(capsys, "dwell", tmp_path)
    assert "Not read, as they are in subfolders: late/p2/p2.ASC." in done.err
    assert done.code == 0 and "p2" not in done.out


def test_an_edf_keeps_its_true_times(reference_data):
    first, second = read_recording(real_recording(reference_data, "test_raw.edf")).blocks
    assert len(first.samples) + len(second.samples) == 66_827
    assert second.start_s - first.end_s > 1


def test_an_edf_that_is_shared_between_cores_reads_the_same(reference_data, monkeypatch):
    path = real_recording(reference_data, "test_raw.edf")
    monkeypatch.setattr(edf_samples, "_LEAST_SHARE_BYTES", 1)
    whole, shared = read_recording(path), read_recording(path, cores=3)
    assert shared.messages == whole.messages
    for ours, theirs in zip(shared.blocks, whole.blocks, strict=True):
        assert ours.samples.tobytes() == theirs.samples.tobytes()


@pytest.mark.parametrize("edge", [200, 200.1, 333.3, 700.7])
def test_a_sample_on_an_edge_belongs_to_the_area_that_begins_there(edge):
    areas = Areas({"before": Area((0, 0, edge, 10)), "after": Area((edge, 0, 1000, 10))})
    samples = np.array([(0, 0, edge, 5, 9, np.nan, np.nan, 0)], SAMPLE)
    screen = (0, 0, 1024, 768)
    assert DwellCounter(screen, 500, 0).between(samples, 0, 0.002, areas)["after"] == 2
    (look,) = looks_in(np.array([(0, 1, edge, 5, 0)], FIXATION), [Showing(0, 1, areas, 0)], screen)
    assert look.aoi == "after"


def test_a_polygon_holds_the_points_that_matplotlib_puts_in_it():
    from matplotlib.path import Path

    rng = np.random.default_rng(0)
    corners, points = rng.uniform(0, 100, (9, 2)).tolist(), rng.integers(0, 100, (500, 2))
    # With more corners than the polygon, so that its row of corners is padded.
    unseen = Area.polygon(rng.uniform(200, 300, (12, 2)).tolist())
    areas = Areas({"shape": Area.polygon(corners), "unseen": unseen})
    fixations = np.array([(0, 1, x, y, 0) for x, y in points], FIXATION)
    looks = looks_in(fixations, [Showing(0, 1, areas, 0)], (0, 0, 400, 400))
    assert [look.aoi == "shape" for look in looks] == Path(corners).contains_points(points).tolist()


def test_a_trial_that_lacks_the_message_does_not_renumber_the_rest(tmp_path, capsys):
    path = recording(tmp_path / "a.asc", [], [(100, 100)] * 2)
    path.write_text("MSG 900 TRIALID aborted\n" + path.read_text())
    found = dwell(capsys, path, *HALVES, "--by", "picture on")
    assert [(t["trial"], t["dwell_ms"]["left"]) for t in found["trials"]] == [("a", 200)]


@pytest.mark.parametrize("heading", [True, False])
def test_another_trackers_table_is_told_which_columns_are_needed(
    reference_data, tmp_path, capsys, heading
):
    lines = (reference_data.parent / "cases/recordings/other_tracker.tsv").read_text().splitlines()
    (tmp_path / "a.tsv").write_text("\n".join(lines if heading else lines[1:]) + "\n")
    done = command(capsys, "dwell", tmp_path / "a.tsv", *HALVES)
    assert (done.code, done.out) == (2, "")
    assert "time in milliseconds; x, y and pupil" in " ".join(done.err.split())


@pytest.mark.parametrize(
    "options",
    [
        ("--start", "never"),
        ("--start", ""),
        ("--end", "never"),
        ("--by", "trial", "--end", "never"),
        ("--start", "TRIAL_RESULT", "--end", "picture on"),  # it only comes before the start
        ("--aoi", "huge=0,0,1e300,1e300"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(tmp_path, capsys, options):
    path = recording(tmp_path / "a.asc", [], [(100, 100)] * 2)
    done = command(capsys, "dwell", path, *HALVES, *options)
    assert done.code == 2 and options[-2] in done.err


def test_an_end_alone_splits_at_trialid_and_trials_that_lack_it_are_named(tmp_path, capsys):
    path = recording(tmp_path / "a.asc", [], [(100, 100)] * 2)
    path.write_text("MSG 900 TRIALID early\n" + path.read_text())
    done = command(capsys, "dwell", path, *HALVES, "--end", "picture on", "--json")
    assert [each["dwell_ms"]["left"] for each in json.loads(done.out)["trials"]] == [0, 200]
    assert "1 trial(s), such as early, have no picture on" in " ".join(done.err.split())


def test_an_aborted_trial_is_told_from_its_rerun(reference_data, tmp_path, capsys):
    path = reference_data.parent / "cases/recordings/rerun_trial.asc"
    found = dwell(capsys, path, *HALVES, "--by", "trial", "--csv", tmp_path / "a.csv")["trials"]
    assert [(t["trial"], t["aborted"], t["dwell_ms"]["right"]) for t in found] == [
        ("1 (aborted)", True, 20),
        ("1", False, 100),
    ]
    saved = [(row["trial"], row["aborted"]) for row in rows(tmp_path / "a.csv")]
    assert list(dict.fromkeys(saved)) == [("1 (aborted)", "true"), ("1", "false")]

    (tmp_path / "twice.asc").write_text(path.read_text().replace("RESULT 1", "RESULT 0"))
    found = dwell(capsys, tmp_path / "twice.asc", "--by", "trial")["trials"]
    assert [(t["trial"], t["occurrence"]) for t in found] == [("1", 1), ("1", 2)]
