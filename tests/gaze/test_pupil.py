"""Cleaning the pupil, and `gazespan trace`."""

import lzma

import numpy as np
import pandas as pd
import pytest

from gazespan.core.samples import SAMPLE
from gazespan.gaze.courses.epochs import grid
from gazespan.gaze.courses.pupil import PupilTrial, clean_pupil, faults, pupil_trial
from tests.support import command, real_recording

EVERY_10_MS = grid((0, 2990), 10)


def ramp(rate_hz=500):
    """Three seconds in which the left pupil grows from 1000 by 1 every 10 ms."""
    samples = np.zeros(3 * rate_hz, SAMPLE)
    samples["time_s"] = np.arange(len(samples)) / rate_hz
    samples["left_pupil"], samples["right_x"] = 1000 + 100 * samples["time_s"], np.nan
    return samples


def lose(samples, first_s, last_s, lid_s=0.0, eye="left"):
    times = samples["time_s"]
    samples[f"{eye}_pupil"][(times >= first_s - lid_s) & (times < last_s + lid_s)] *= 0.5
    lost = (times >= first_s) & (times < last_s)
    samples[f"{eye}_x"][lost], samples[f"{eye}_pupil"][lost] = np.nan, 0
    return samples


@pytest.mark.parametrize("rate_hz", [60, 500])
@pytest.mark.parametrize("rows_omitted", [False, True])
def test_a_blink_and_its_lid_leave_no_mark(rate_hz, rows_omitted):
    samples = lose(ramp(rate_hz), 1.0, 1.2, lid_s=0.08)
    if rows_omitted:
        samples = samples[samples["left_pupil"] > 0]
    pupil = clean_pupil(samples, 0, rate_hz)
    assert pupil.size.around(EVERY_10_MS, 10) == pytest.approx(1000 + EVERY_10_MS / 10, abs=1)
    assert pupil.measured.mean((0, 3000)) == pytest.approx(1 - 0.4 / 3, abs=0.015)


def test_a_long_loss_and_one_at_the_edge_are_not_bridged():
    size = clean_pupil(lose(lose(ramp(), 1.0, 2.0), 0, 0.2), 0, 500).size.around(EVERY_10_MS, 10)
    assert set(EVERY_10_MS[np.isnan(size)]) == {*range(0, 300, 10), *range(910, 2100, 10)}


def test_a_childs_short_losses_do_not_cost_the_trial():
    samples = ramp()
    for start in np.arange(0.1, 2.9, 0.25):
        lose(samples, start, start + 0.02)
    assert faults([pupil_trial(clean_pupil(samples, 0, 500), (0, 3000), (0, 200))]) == [""]


def test_losing_the_larger_eye_makes_no_step():
    samples = ramp()
    samples["right_x"], samples["right_pupil"] = 0, samples["left_pupil"] + 200
    size = clean_pupil(lose(samples, 1, 2.5, eye="right"), 0, 500).size.around(EVERY_10_MS, 10)
    assert size == pytest.approx(1100 + EVERY_10_MS / 10, abs=1)


def test_each_bad_trial_has_its_reason():
    trials = [(1000, 1), (400, 0.6), (1100, 0.4), (np.nan, 0.9), (100, 1), (1000, np.nan)]
    expected = ["", "", "over half lost", "no baseline", "an odd baseline", "over half lost"]
    assert faults([PupilTrial(*each) for each in trials]) == expected


def write_asc(path, measure="AREA", right_px=0):
    """After its cue, a high load's pupil is 10% up. Trial 0 is practice, and 5 is mostly lost."""
    lines = []
    for trial in range(8):
        start, is_high, size = 10_000 * (trial + 1), trial % 2, 800 + 100 * trial
        lines += [f"MSG\t{start} TRIALID {trial}", f"START\t{start} \tLEFT\tSAMPLES\tEVENTS"]
        lines += [f"PUPIL\t{measure}", "SAMPLES\tGAZE\tLEFT\tRATE\t 250.00\tTRACKING\tCR"]
        for ms in range(0, 1500, 4):
            if ms == 500:
                lines.append(f"MSG\t{start + ms} cue")
            pupil = size * (1.1 if is_high and ms >= 600 else 1)
            eye = f"{500 + is_high * right_px:.1f}\t400.0\t{pupil:.1f}"
            lost = trial == 5 and ms > 600
            lines.append(f"{start + ms}\t" + (".\t.\t0.0" if lost else eye) + "\t...")
        lines.append(f"END\t{start + 1500} \tSAMPLES\tEVENTS\tRES\t 35.00\t 35.00")
        lines.append(f"MSG\t{start + 1501} !V TRIAL_VAR load {('low', 'high')[is_high]}")
        lines.append(f"MSG\t{start + 1502} !V TRIAL_VAR block {min(trial, 1)}.0")
        lines.append(f"MSG\t{start + 1503} TRIAL_RESULT 0")
    path.write_text("\n".join(lines) + "\n")
    return path


def trace(capsys, source, csv, *more):
    return command(capsys, "trace", source, "--at", "cue", "--to", 1200, "--csv", csv, *more)


def test_trace_writes_each_conditions_change_and_names_a_confound(tmp_path, capsys):
    source, csv = write_asc(tmp_path / "a.asc", right_px=70), tmp_path / "out.csv"
    (tmp_path / "out.png").write_bytes(b"mine")
    ran = trace(capsys, source, csv, "--percent", "--by", "load", "--where", "block=1")
    table = pd.read_csv(csv)
    assert list(table) == ["file", "load", "time_ms", "value", "n_trials"]
    at = table.set_index(["time_ms", "load"])[["value", "n_trials"]]
    assert at.loc[500].to_numpy().tolist() == [[10, 3], [0, 3]]
    assert at.loc[-100, "value"].tolist() == [0, 0]
    assert at.loc[1100, "n_trials"].tolist() == [0, 0]  # the trials have ended
    assert "1 (over half lost)" in ran.out and "Pupil area" in ran.out
    assert "gaze position (2.00° further right for load=high than for load=low)" in ran.err
    assert (tmp_path / "out.png").read_bytes() == b"mine"
    assert (tmp_path / "out-2.png").read_bytes().startswith(b"\x89PNG")


def test_trace_subtracts_the_baseline_in_the_trackers_units(tmp_path, capsys):
    ran = trace(capsys, write_asc(tmp_path / "a.asc"), tmp_path / "out.csv", "--by", "load")
    table = pd.read_csv(tmp_path / "out.csv").set_index(["time_ms", "load"])
    assert table.loc[(500, "high"), "value"] == pytest.approx((90 + 110 + 150) / 3, abs=0.01)
    assert "gaze position" not in ran.err and "brightness (which was not stored" in ran.err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--by", "Load"], "no trial variable called 'Load'. It has load"),
        (["--where", "load=medium"], "Its values: high, low"),
        (["--at", "probe"], "begins with 'probe'"),
        (["--baseline=-0.1,0"], "no span in ms"),
        (["--baseline=-900,-800"], "No trial is left"),
        (["--from", "-0.1", "--to", "2.5"], "in milliseconds"),
        (["--to", "nan"], "in milliseconds"),
        (["--signal", "x", "--percent"], "--percent is for the pupil"),
    ],
)
def test_trace_refuses_and_writes_nothing(tmp_path, capsys, more, message):
    ran = trace(capsys, write_asc(tmp_path / "a.asc"), tmp_path / "out.csv", *more)
    assert ran.code == 2 and message in ran.err
    assert not list(tmp_path.glob("out*"))


def test_trace_says_when_a_table_has_no_pupil(tmp_path, capsys):
    source, csv = tmp_path / "a.csv", tmp_path / "out.csv"
    table = pd.DataFrame({"time_ms": range(0, 1000, 2), "x": 500, "y": 400, "size": 4})
    table.to_csv(source, index=False)
    ran = command(capsys, "trace", source, "--csv", csv)
    assert ran.code == 2 and "has no pupil sizes" in ran.err
    ran = command(capsys, "trace", source, "--csv", csv, "--column", "pupil=size")
    assert ran.code == 0 and "has no pupil sizes" not in ran.err


@pytest.mark.parametrize("by", ["trial", "Item"])
def test_trace_keeps_a_tables_trials_apart(tmp_path, capsys, by):
    source, csv = tmp_path / "a.csv", tmp_path / "out.csv"
    item, step = np.divmod(np.arange(300), 100)
    table = {"Item": item + 7, "time_ms": 10 * step, "x": 100 * (item + 1), "y": 400}
    pd.DataFrame(table).to_csv(source, index=False)
    options = "--signal", "x", "--by", by, "--column", "trial=Item"
    assert command(capsys, "trace", source, "--csv", csv, *options).code == 0
    at = pd.read_csv(csv).query("time_ms == 500")
    assert at[[by, "value", "n_trials"]].to_numpy().tolist() == [
        [7, 100, 1],
        [8, 200, 1],
        [9, 300, 1],
    ]


def test_trace_does_not_average_areas_with_diameters(tmp_path, capsys):
    write_asc(tmp_path / "a.asc"), write_asc(tmp_path / "b.asc", "DIAMETER")
    assert "some its diameter" in trace(capsys, tmp_path, tmp_path / "out.csv").err


@pytest.mark.long
def test_trace_reproduces_the_published_effect(reference_data, tmp_path, capsys):
    real_recording(reference_data, "any.edf")
    for packed in (reference_data / "pupil").glob("*.xz"):
        (tmp_path / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    options = (
        "--signal pupil --start start_trial --end stop_trial --from -100 --to 2500 "
        "--baseline=-100,0 --percent --by cueSide --by brightSide --where soa=2445"
    )
    csv, at = tmp_path / "pupil.csv", ("--at", "start_phase cue")
    assert command(capsys, "trace", tmp_path, *options.split(), *at, "--csv", csv).code == 0
    table = pd.read_csv(csv).query("476 <= time_ms <= 893")
    means = table.groupby(["file", table["cueSide"] != table["brightSide"]])["value"].mean()
    effects = means.unstack().diff(axis=1)[True]
    expected = pd.read_csv(reference_data / "pupil/expected.csv")["effect_percent"]
    assert effects.tolist() == pytest.approx(expected.tolist(), abs=0.3)
