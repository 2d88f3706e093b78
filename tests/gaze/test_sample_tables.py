"""Tables of samples from any tracker."""

import csv
import gzip
import json
from collections import Counter

import numpy as np
import pytest

from gazespan.core.errors import InputError
from gazespan.gaze.recordings.reader import read_recording
from gazespan.gaze.recordings.trials import find_trials
from tests.support import command, rows

HALVES = ("--aoi", "left=0,0,512,768", "--aoi", "right=512,0,1024,768", "--blink-margin", 0)
GAZE = ("--column", "x=Gaze point X", "--column", "y=Gaze point Y")
STEADY = [f"{4 * n},100,200" for n in range(20)]


def table(folder, lines, header="time_ms,x,y", name="a.csv"):
    (folder / name).write_text("\n".join([header, *lines, ""]))
    return folder / name


def dwell(capsys, *arguments):
    done = command(capsys, "dwell", *arguments, *HALVES, "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_microseconds_are_refused_as_milliseconds_and_read_when_named(reference_data, capsys):
    path = reference_data.parent / "cases/recordings/other_tracker.tsv"
    done = command(capsys, "dwell", path, *HALVES, *GAZE, "--column", "time_ms=Recording timestamp")
    assert done.code == 2
    assert '500 Hz, give --column "time_us=Recording timestamp"' in done.err
    found = dwell(capsys, path, *GAZE, "--column", "time_us=Recording timestamp")["dwell_ms"]
    assert (found["left"], found["right"]) == (60, 120)


def test_real_trials_that_each_have_their_own_clock(reference_data, capsys):
    path = reference_data / "coded_fixations/samples.csv.gz"
    left = Counter()
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            left[row["trial"]] += bool(
                row["x"] and 0 <= float(row["x"]) < 512 and 0 <= float(row["y"]) < 768
            )
    found = {
        t["trial"]: t["dwell_ms"]["left"] for t in dwell(capsys, path, "--by", "trial")["trials"]
    }
    assert len(found) == 70
    assert found == pytest.approx({name: n * 1000 / 300 for name, n in left.items()}, abs=0.1)


def test_a_pupil_with_three_decimals_has_the_decimal_mark_of_gaze(tmp_path):
    path = table(tmp_path, [f"{2 * n};300,25;400,5;3,764" for n in range(20)], "time_ms;x;y;pupil")
    assert read_recording(path).blocks[0].samples["left_pupil"] == pytest.approx(3.764)
    path = table(tmp_path, [f"{2 * n};300;400;3,764" for n in range(20)], "time_ms;x;y;pupil")
    with pytest.raises(InputError, match="thousands separator"):
        read_recording(path)


@pytest.mark.parametrize("event_ms", [16, 17, 18, 20])
def test_an_events_row_is_not_a_lost_sample(tmp_path, event_ms):
    lines = [f"{line}," for line in STEADY]
    lines[12] = "48,,,"
    lines[5:5] = [f"{event_ms},,,ImageStart", f"{event_ms},,,KeyPress"]
    read = read_recording(table(tmp_path, lines, "time_ms,x,y,Event"))
    (block,) = read.blocks
    assert block.samples["tracker_ms"].tolist() == list(range(0, 80, 4))
    assert np.flatnonzero(np.isnan(block.samples["left_x"])).tolist() == [12]
    assert block.rate_hz == 250 and "Left out 2 rows" in read.notes[0]


def test_trials_have_their_messages_variables_and_pupil(tmp_path):
    lines = []
    for trial, side in (("1.0", "left"), ("", ""), ("2.0", "right")):
        lines += [f"{line},3.5,{trial},{side},{n}," for n, line in enumerate(STEADY)]
        lines.insert(-10, f"40,,,,{trial},,,cue on")
    path = table(tmp_path, lines, "Time (ms),X,Y,Pupil diameter,trial,side,frame,message")
    read = read_recording(path, {"time_ms": "Time (ms)", "pupil": "Pupil diameter"}, 40)
    assert read.n_samples == 60
    trials = find_trials(read)
    assert [(t.name, t.variables, t.time_of("cue")) for t in trials] == [
        ("1", {"trial": "1", "side": "left"}, 0.04),
        ("2", {"trial": "2", "side": "right"}, 0.04),
    ]
    (block,) = trials[1].parts()
    assert (block.rate_hz, block.px_per_deg, block.pupil_measure) == (250, 40, "diameter")
    assert block.samples["left_pupil"].tolist() == [3.5] * 20


def test_looks_are_measured_by_trial_where_the_clock_starts_again(tmp_path, capsys):
    places = {"a": [100] * 100, "b": [100] * 50 + [800] * 50}
    lines = [f"{4 * n},{x},200,{name}" for name in places for n, x in enumerate(places[name])]
    path = table(tmp_path, lines, "time_ms,x,y,trial")
    dwell(capsys, path, "--px-per-deg", 40, "--csv", tmp_path / "out.csv")
    saved = {(row["trial"], row["aoi"]): row for row in rows(tmp_path / "out.csv")}
    assert float(saved["b", "right"]["first_look_ms"]) == pytest.approx(200, abs=15)


def test_messages_can_mark_the_trials(tmp_path, capsys):
    lines = [f"{line},{ {5: 'go', 15: 'stop'}.get(n, '') }" for n, line in enumerate(STEADY)]
    path = table(tmp_path, lines, "time_ms,x,y,message")
    (trial,) = dwell(capsys, path, "--start", "go", "--end", "stop")["trials"]
    assert trial["dwell_ms"]["left"] == 40


@pytest.mark.parametrize("lost", [",", "NaN,NaN", ".,.", "0,0", "-1,-1", "100,", None])
def test_a_loss_is_lost_however_it_is_written(tmp_path, capsys, lost):
    gap = [] if lost is None else [f"{ms},{lost}" for ms in (20, 24)]
    found = dwell(capsys, table(tmp_path, [*STEADY[:5], *gap, *STEADY[7:]]))["dwell_ms"]
    assert found == {"left": 72, "right": 0, "elsewhere": 0, "off_screen": 0, "lost": 8}


@pytest.mark.parametrize("rate_hz", [30, 60, 120, 300, 600, 1000])
def test_the_rate_is_found_from_times_in_whole_milliseconds(tmp_path, capsys, rate_hz):
    times = np.round(np.arange(3 * rate_hz) * 1000 / rate_hz)
    path = table(tmp_path, [f"{ms:.0f},100,200" for ms in times])
    assert read_recording(path).blocks[0].rate_hz == pytest.approx(rate_hz, rel=0.001)
    assert dwell(capsys, path)["dwell_ms"]["left"] == pytest.approx(3000, abs=1)


def test_rounded_times_do_not_pass_for_lost_samples(tmp_path, capsys):
    rounded = [f"{ms:.0f},100,200" for ms in np.arange(1500) * 1000 / 750]
    with pytest.raises(InputError, match="fractions of a millisecond"):
        read_recording(table(tmp_path, rounded))
    kept = np.flatnonzero(np.random.default_rng(0).random(2000) > 0.1)
    found = dwell(capsys, table(tmp_path, [f"{ms},100,200" for ms in kept]))
    assert found["dwell_ms"]["left"] == len(kept)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{line},1" for line in STEADY * 2], r"row 22: '0'.*not after the time"),
        ([f"{line},{trial}" for trial in (1, 2, 1, 2) for line in STEADY], "trial 1 twice"),
        ([f"{line},{trial}" for line in STEADY for trial in (1, 2)], "sorted by trial"),
        ([f"{n / 250},100,200,1" for n in range(20)], "250 Hz, give --column time_s=time_ms"),
        ([f"{4 * n},0.4,0.5,1" for n in range(20)], "fractions of the screen"),
        (["0,1,2,1", ",1,2,1"], "row 3: .*is no time"),
        (["0,1,2,1", "4,left,2,1"], "row 3: .*is not a number"),
    ],
)
def test_a_table_that_would_mislead_is_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_recording(table(tmp_path, lines, "time_ms,x,y,trial"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--column", "z=x"), "no role 'z'"),
        (("--column", "pupil=size"), "no column 'size'"),
        (("--by", "trial"), "--column trial=NAME"),
        (("--px-per-deg", "nan"), "fits no screen"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(tmp_path, capsys, options, message):
    done = command(capsys, "dwell", table(tmp_path, STEADY), *HALVES, *options)
    assert done.code == 2 and message in done.err


def test_a_folders_other_tables_are_skipped_and_named(tmp_path, capsys):
    for n in range(1, 8):
        table(tmp_path, STEADY[: 10 + n], name=f"p{n}.csv")
    (tmp_path / "p1.csv.gz").write_bytes(gzip.compress((tmp_path / "p1.csv").read_bytes()))
    table(tmp_path, ["p1,4"], "participant,age", "roster.csv")
    done = command(capsys, "dwell", tmp_path, *HALVES, "--json")
    found = [(each["file"], each["n_samples"]) for each in json.loads(done.out)["files"]]
    assert found == [(f"p{n}.csv", 10 + n) for n in range(1, 8)]
    assert "Skipped: roster.csv" in done.err
