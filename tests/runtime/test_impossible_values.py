"""Values that cannot be meant are refused in a new session, and still open in a stored one."""

import json

import pytest

from tests.support import ROOT, command, merged_protocol

SHORT = {
    "design": {"set_sizes": [2, 4], "trials_per_cell": 2, "blocks": 1},
    "practice": {"trials": 0},
}


def refusal(capsys, protocol):
    done = command(capsys, "pilot", protocol, "--out", protocol.parent / "out")
    assert done.code == 2 and not (protocol.parent / "out").exists()
    return " ".join(done.err.split())


@pytest.mark.parametrize(
    ("task", "table", "name", "value"),
    [
        ("canonical", "timing", "sample_ms", 0.15),
        ("canonical", "timing", "delay_ms", 4),
        ("canonical", "timing", "mask_ms", 0.2),
        ("canonical", "timing", "iti_ms", 1),
        ("canonical", "timing", "deadline_ms", 10),
        ("canonical", "jitter", "delay_ms", 0.5),
        ("canonical", "fixation", "hold_ms", 0.2),
        ("canonical", "fixation", "timeout_ms", 5),
        ("canonical", "gaze", "blink_margin_ms", 0.05),
        ("canonical", "review", "anticipation_ms", 0.15),
        ("trains", "timing", "blank_ms", 0.5),
    ],
)
def test_a_duration_in_seconds_is_refused(tmp_path, capsys, task, table, name, value):
    message = refusal(capsys, merged_protocol(tmp_path, task, {table: {name: value}}))
    assert f"{table}.{name}" in message and f"seconds, write {value * 1000:g}." in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"vary": {"timing.delay_ms": [0.5, 2000]}}, "seconds, write 500."),
        ({"fixation": {"hold_ms": 6000}}, "longer than fixation.timeout_ms"),
        ({"vary": {"fixation.timeout_ms": [100, 900]}}, "longer than fixation.timeout_ms"),
        ({"display": {"aoi_margin_deg": 1e9}}, "aoi_margin_deg"),
        ({"vary": {"display.aoi_margin_deg": [0.5, 40]}}, "aoi_margin_deg is 40"),
    ],
)
def test_an_impossible_setting_is_refused_at_any_level(tmp_path, capsys, changes, cause):
    assert cause in refusal(capsys, merged_protocol(tmp_path, "canonical", changes))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("task.protocol.study_ms", "2", "'study' is 2 ms"),
        ("KEYS, expected", "KEYS, deadline_ms=1.5, expected", "deadline of 'probe' is 1.5 ms"),
        ("gs.Box(x, 0, 2.5, 2.5)", "gs.Box(x, 0, 1e9, 2.5)", "Give it in degrees"),
        ("gs.Box(x, 0, 2.5, 2.5)", "gs.Box(x, 0, 2.5, -2.5)", "its width and height"),
        ('f"digit_{n}"', '"digit"', "several AOIs called 'digit'"),
        ('gs.Text("+")', 'gs.Text("+", colour="red")', "colour is 'red'"),
        ('gs.Text("+")', 'gs.Text("+", colour=[1, -1, -1])', "colour is (1, -1, -1)"),
        ('gs.Text("+")', 'gs.Picture(gs.Box(0, 0, 1, 1), "cat.png")', "cat.png, which is not"),
        ('else "no")', 'else "no").response', "`trial` returned '"),
        ("delay_ms = 1000", "delay_ms = 1", "'delay' is 1 ms"),
    ],
)
def test_a_scripts_own_calls_are_checked(tmp_path, capsys, old, new, cause):
    for path in (ROOT / "docs/examples/sternberg").glob("sternberg.*"):
        (tmp_path / path.name).write_text(path.read_text().replace(old, new))
    assert cause in refusal(capsys, tmp_path / "sternberg.toml")


def test_a_script_in_place_of_its_protocol_is_named_as_the_mistake(tmp_path, capsys):
    (tmp_path / "ours.py").write_text("import numpy")
    assert "is a script. Give its protocol" in refusal(capsys, tmp_path / "ours.py")


def test_one_frame_of_a_fast_monitor_is_accepted(tmp_path, capsys):
    rig = (ROOT / "experiments/rig.toml").read_text().replace("refresh_hz = 60", "refresh_hz = 240")
    (tmp_path / "rig.toml").write_text(rig)
    protocol = merged_protocol(tmp_path, "canonical", SHORT, {"timing": {"sample_ms": 4.17}})
    options = "--out", tmp_path / "out", "--rig", tmp_path / "rig.toml"
    assert command(capsys, "pilot", protocol, *options).code == 0


def test_a_session_that_ran_with_such_values_is_still_scored(tmp_path, capsys):
    protocol = merged_protocol(tmp_path, "canonical", SHORT)
    assert command(capsys, "pilot", protocol, "--out", tmp_path).code == 0
    path = tmp_path / "sim-001/canonical/visit-1/session.json"
    header = json.loads(path.read_text())
    header["protocol"]["timing"]["sample_ms"] = 0.15
    header["protocol"]["fixation"]["hold_ms"] = 6000
    header["protocol"]["display"]["aoi_margin_deg"] = 40
    path.write_text(json.dumps(header))
    assert command(capsys, "score", path.parent).code == 0
    assert command(capsys, "study", tmp_path).code == 0
