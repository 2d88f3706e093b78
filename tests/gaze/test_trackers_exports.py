"""Files with the headings and habits of trackers' own exports, and of labs' EyeLink scripts."""

import numpy as np
import pytest

from gazespan.core.errors import InputError
from gazespan.gaze.recordings.analysis import analyse_recording
from gazespan.gaze.recordings.reader import read_recording
from gazespan.gaze.recordings.trials import find_trials
from tests.gaze.test_sample_tables import STEADY, dwell, table

TOBII = {"time_us": "Recording timestamp", "x": "Gaze point X", "y": "Gaze point Y"}


def lost(recording):
    return np.flatnonzero(np.isnan(recording.blocks[0].samples["left_x"])).tolist()


@pytest.mark.parametrize("has_sensor", [True, False])
def test_tobiis_rows_for_the_mouse_are_not_lost_samples(tmp_path, has_sensor):
    """At 50 Hz, with seven rows of the mouse after each sample."""
    blink = list(range(40, 50)) if has_sensor else []
    rows = [(0, "", "\t\t\t")] if has_sensor else []
    for n in range(100):
        gaze = "\t\t\t" if n in blink else "300\t200\t2,989\t559,9"
        rows += [(200_000 + 20_000 * n, "Eye Tracker", gaze)]
        rows += [(200_000 + 20_000 * n + 2500 * k, "Mouse", "\t\t\t") for k in range(7) if n < 99]
    heading = [*TOBII.values(), "Pupil diameter left", "Eye position left Z"]
    lines = [f"{us}\t{gaze}\t{sensor if has_sensor else ''}" for us, sensor, gaze in rows]
    path = table(tmp_path, lines, "\t".join([*heading, "Sensor"]), "a.tsv")
    read = read_recording(path, TOBII | {"pupil": "Pupil diameter left"})
    assert (read.n_samples, read.blocks[0].rate_hz, lost(read)) == (100, 50, blink)
    assert read.blocks[0].samples["left_pupil"][0] == pytest.approx(2.989)


def test_smis_messages_are_not_samples(tmp_path):
    lines = [f"{10**10 + 4000 * n}\tSMP\t1\t850.71\t717.53\t0" for n in range(20)]
    lines[12] = f"{10**10 + 48_000}\tSMP\t1\t0.00\t0.00\t0"
    lines.insert(5, f"{10**10 + 17_000}\tMSG\t1\t# Message: face.bmp")
    heading = "## [iView]\n## Sample Rate:\t250\n##\nTime\tType\tTrial\tL X\tL Y\tTiming"
    path = table(tmp_path, lines, heading, "a.txt")
    read = read_recording(path, {"time_us": "Time", "x": "L X", "y": "L Y"})
    assert (read.n_samples, read.blocks[0].rate_hz, lost(read)) == (20, 250, [12])


@pytest.mark.parametrize("column", ["Participant name", "RECORDING_SESSION_LABEL", "eye_id"])
def test_two_sources_on_one_clock_are_not_pooled(tmp_path, column):
    lines = [f"{line},{n // 10}" for n, line in enumerate(STEADY)]
    with pytest.raises(InputError, match=f"'{column}' is 0, 1"):
        read_recording(table(tmp_path, lines, f"time_ms,x,y,{column}"))


@pytest.mark.parametrize("code", ["-1920,-1080", "100000000,100000000", "9999,9999"])
def test_a_code_for_a_loss_is_no_place(tmp_path, code):
    lines = [*STEADY[:5], f"20,{code}", f"24,{code}", "28,-3,-40", *STEADY[8:]]
    assert lost(read_recording(table(tmp_path, lines))) == [5, 6]


@pytest.mark.parametrize(
    ("column", "good", "bad", "named"),
    [("BPOGV", 1, 0, {}), ("confidence", 0.93, 0.2, {}), ("V", "Valid", "Invalid", {"valid": "V"})],
)
def test_a_position_that_is_marked_as_invalid_is_lost(tmp_path, column, good, bad, named):
    lines = [f"{line},{bad if n in (5, 6) else good}" for n, line in enumerate(STEADY)]
    assert lost(read_recording(table(tmp_path, lines, f"time_ms,x,y,{column}"), named)) == [5, 6]


def test_a_rating_of_confidence_loses_no_gaze(tmp_path):
    lines = [f"{line},{n // 5}" for n, line in enumerate(STEADY)]
    path = table(tmp_path, lines, "time_ms,x,y,confidence")
    assert lost(read_recording(path)) == []
    by_trial = table(
        tmp_path, [f"{line},0.2,1" for line in STEADY], "time_ms,x,y,confidence,trial", "b.csv"
    )
    assert lost(read_recording(by_trial)) == []
    with pytest.raises(InputError, match="from 0 to 1"):
        read_recording(path, {"valid": "confidence"})


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [(-15, 15, "degrees"), (-0.1, 1.2, "fractions"), (-500, 500, "centre")],
)
def test_gaze_that_is_not_in_pixels_from_the_corner_is_refused(tmp_path, low, high, message):
    places = np.random.default_rng(0).uniform(low, high, (200, 2))
    lines = [f"{4 * n},{x:.2f},{y:.2f}" for n, (x, y) in enumerate(places)]
    with pytest.raises(InputError, match=message):
        read_recording(table(tmp_path, lines))


def test_fixations_are_not_taken_for_samples(tmp_path):
    starts = np.random.default_rng(0).integers(100, 280, 200).cumsum()
    with pytest.raises(InputError, match="like fixations"):
        read_recording(table(tmp_path, [f"{ms},300,200" for ms in starts]))


def test_data_viewer_joins_the_messages_of_one_sample(tmp_path, capsys):
    sent = {5: "flip;go", 15: "stop;key"}
    lines = [f"{line},{sent.get(n, '.')}" for n, line in enumerate(STEADY)]
    path = table(tmp_path, lines, "time_ms,x,y,message")
    (trial,) = dwell(capsys, path, "--start", "go", "--end", "stop")["trials"]
    assert trial["dwell_ms"]["left"] == 40


def asc(folder, endings, start="TRIALID"):
    lines = []
    for n, messages in enumerate(endings, 1):
        lines += [f"MSG {n}000 {start} {n}", f"START {n}000 LEFT", "SAMPLES GAZE LEFT RATE 500.00"]
        lines += [f"{1000 * n + 2 * k} 100.0 200.0 900.0 ..." for k in range(20)]
        lines += [f"END {n}040", *(f"MSG {n}050 {text}" for text in messages.split(";"))]
    return read_recording(table(folder, lines, "** CONVERTED FROM a.edf", "a.asc"))


OK, ONE, TWO = (f"TRIAL_RESULT {n}" for n in range(3))


@pytest.mark.parametrize("start", ["TRIALID", "start_trial"])
@pytest.mark.parametrize(
    ("endings", "aborted"),
    [
        ([ONE, TWO, TWO, OK, ONE], []),  # buttons
        ([ONE, OK, ONE, ONE, "TRIAL_RESULT -1"], [5]),  # accuracy
        ([OK, OK, OK, OK, ONE], [5]),
        ([f"{TWO};TRIAL OK", f"{OK};TRIAL REPEATED", ONE, ONE, ONE], [2]),
        ([*[f"!V TRIAL_VAR status aborted;{ONE}"] * 4, OK], [1, 2, 3, 4]),
    ],
)
def test_an_answer_in_the_result_aborts_no_trial(tmp_path, endings, aborted, start):
    trials = find_trials(asc(tmp_path, endings, start), start)
    assert [n for n, trial in enumerate(trials, 1) if trial.announced.aborted] == aborted


def test_areas_that_move_or_come_and_go_are_refused(tmp_path):
    moving = [f"!V IAREA RECTANGLE 1 {left} 0 {left + 200} 300 face" for left in (0, 300)]
    (tmp_path / "a.ias").write_text(
        "0 -500 RECTANGLE 1 0 0 200 300 cue\n-500 -900 RECTANGLE 2 0 0 200 300 face\n"
    )
    for read, message in (
        (asc(tmp_path, [";".join(moving)]), "two places"),
        (asc(tmp_path, moving, "start_trial"), "two places"),
        (asc(tmp_path, ["!V IAREA FILE a.ias"]), "come and go"),
    ):
        with pytest.raises(InputError, match=message):
            analyse_recording(read, {}, 0)
