import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from gazespan.core.errors import InputError
from gazespan.lab.pilot import run_virtually
from gazespan.lab.scoring.session import report_session
from gazespan.store import writer
from gazespan.store.reader import read_session
from tests.reference.durability import faults, kill_and_resume
from tests.support import TASKS, command, new_session, raw_files, rows, short_protocol

RECORD_BYTES = 40


class Crash(BaseException):
    pass


def crash_after(trials):
    def on_trial(progress):
        if progress.done == trials:
            raise Crash

    return on_trial


@pytest.fixture
def tiny(tmp_path):
    """Four trials, with events.jsonl ending on the second one's line."""
    fast = {"fixation_ms": 50, "sample_ms": 50, "delay_ms": 50, "trials_per_cell": 1}
    session = new_session(tmp_path, short_protocol(tmp_path, "multiple-change", **fast), {})
    with pytest.raises(Crash):
        run_virtually(session.folder, session.task, crash_after(2))
    events = session.folder / "events.jsonl"
    events.write_bytes(b"".join(events.read_bytes().splitlines(keepends=True)[:-1]))
    return session


@pytest.mark.parametrize(
    "task",
    [
        *TASKS,
        *(pytest.param(n, marks=pytest.mark.long) for n in ("whole-report", "change-localization")),
    ],
)
@pytest.mark.slow
def test_kills_at_random_moments_lose_and_double_nothing(tmp_path, task):
    more = {} if task == "trains" else {"trials_per_cell": 8, "trials": 4}
    protocol = short_protocol(tmp_path, task, **more)
    landed, found = kill_and_resume([str(protocol)], tmp_path, kills=2, seed=5)
    assert landed > 0
    assert found == []


@pytest.mark.slow
@pytest.mark.parametrize("step", [13, pytest.param(1, marks=pytest.mark.long)])
def test_the_last_line_cut_at_any_byte_is_an_interrupted_trial(tiny, step):
    events = tiny.folder / "events.jsonl"
    whole = events.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for length in (*range(start, len(whole) - 20, step), *range(len(whole) - 20, len(whole))):
        events.write_bytes(whole[:length])
        second = "completed" if length == len(whole) - 1 else "interrupted"
        assert [a.status for a in read_session(tiny.folder).attempts] == ["completed", second]


@pytest.mark.parametrize(
    ("name", "cuts"),
    [("events.jsonl", [1, 2, 3, 500, 1500]), ("gaze.bin", range(1, RECORD_BYTES + 1))],
)
@pytest.mark.slow
def test_a_torn_record_is_set_aside_and_the_session_resumes(tmp_path, tiny, name, cuts):
    whole = (tiny.folder / name).read_bytes()
    for cut in cuts:
        folder = shutil.copytree(tiny.folder, tmp_path / f"cut-{cut}")
        (folder / name).write_bytes(whole[:-cut])
        run_virtually(folder, tiny.task)
        assert faults(folder) == []
        aside = b"".join(path.read_bytes() for path in folder.glob(f"{name}.torn*"))
        kept = len(whole) - cut - len(aside)
        assert (folder / name).read_bytes()[:kept] + aside == whole[:-cut]


def test_zeros_left_by_a_power_cut_are_set_aside(tiny):
    for name in ("events.jsonl", "gaze.bin"):
        with (tiny.folder / name).open("ab") as file:
            file.write(bytes(4096))
    run_virtually(tiny.folder, tiny.task)
    assert faults(tiny.folder) == []


@pytest.mark.parametrize("room", [0, 1, 150, 700, 9_000, 17_001, 24_000])
def test_a_disk_that_fills_mid_write_loses_no_stored_trial(tiny, monkeypatch, room):
    append = writer._append

    def until_full(path, data, sync=True):
        nonlocal room
        append(path, data[:room], sync)
        if len(data) > room:
            room = 0
            raise OSError(errno.ENOSPC, "No space left on device")
        room -= len(data)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "_append", until_full)
        with pytest.raises(InputError, match=r"No space left.*gazespan resume"):
            run_virtually(tiny.folder, tiny.task)
    assert len(read_session(tiny.folder).scored) >= 2
    run_virtually(tiny.folder, tiny.task)
    assert faults(tiny.folder) == []


def test_a_persons_gaze_reaches_the_disk_before_the_line_that_points_at_it(tmp_path, monkeypatch):
    session = new_session(tmp_path, short_protocol(tmp_path, "multiple-change", trials_per_cell=1))
    names = {path.stat().st_ino: path.name for path in session.folder.iterdir()}
    synced = []
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append(names[os.fstat(handle).st_ino]))
    run_virtually(session.folder, session.task, lambda progress: synced.append("trial over"))
    assert " ".join(synced).count("gaze.bin events.jsonl trial over") == 4


def test_a_nearly_full_disk_stops_the_session_between_trials(tiny, monkeypatch):
    monkeypatch.setattr(writer, "MIN_FREE_BYTES", 2**62)
    with pytest.raises(InputError, match="all but full"):
        run_virtually(tiny.folder, tiny.task)
    assert [a.status for a in read_session(tiny.folder).attempts] == ["completed"] * 2


def without_line(data, number):
    lines = data.splitlines(keepends=True)
    return b"".join(lines[: number - 1] + lines[number:])


@pytest.mark.parametrize(
    ("name", "spoil", "place"),
    [
        ("events.jsonl", lambda data: data.replace(b'"line":3,', b'"line":3;'), "line 3 cannot"),
        ("events.jsonl", lambda data: without_line(data, 2), "line 2 was written as line 3"),
        ("events.jsonl", lambda data: data.replace(b'"completed"', b'"done"'), "line 8, status"),
        (
            "gaze.bin",
            lambda data: data[:990] + b"spoilt" + data[996:],
            "trial 1's samples, bytes 0",
        ),
        ("gaze.bin", lambda data: data[:-400], "before trial 2's samples"),
        ("plan.json", lambda data: data[:50], "line 1 column"),
        ("session.json", lambda data: data.replace(b'"seed"', b'"s"'), "seed"),
    ],
)
def test_damage_is_named_with_its_place(tiny, capsys, name, spoil, place):
    path = tiny.folder / name
    path.write_bytes(spoil(path.read_bytes()))
    result = command(capsys, "score", tiny.folder)
    assert result.code == 2
    assert f"{name} is damaged" in result.err
    assert place in result.err


@pytest.mark.parametrize("verb", ["score", "resume", "fetch"])
def test_a_newer_format_is_refused_untouched(tiny, capsys, verb):
    header = tiny.folder / "session.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"format_version": 3}))
    before = raw_files(tiny.folder), sorted(tiny.folder.iterdir())
    result = command(capsys, verb, tiny.folder)
    assert (result.code, "Upgrade gazespan" in result.err) == (2, True)
    assert (raw_files(tiny.folder), sorted(tiny.folder.iterdir())) == before


def test_scoring_a_torn_session_touches_no_raw_file(tiny):
    with (tiny.folder / "events.jsonl").open("ab") as file:
        file.write(b'{"line":')
    before = raw_files(tiny.folder)
    assert report_session(tiny.folder).result.finished is False
    assert raw_files(tiny.folder) == before


def test_a_table_held_open_by_a_spreadsheet_does_not_lose_the_report(tiny, monkeypatch):
    replace = Path.replace

    def as_on_windows(path, target):
        if target.name == "trials.csv":
            raise PermissionError(errno.EACCES, "in use")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    reported = report_session(tiny.folder)
    (beside,) = reported.report.parent.glob("trials-*.csv")
    assert len(rows(beside)) == 2
    assert beside.name in reported.notes[0]
    assert reported.report.stat().st_size > 0


def test_a_line_holds_a_path_that_is_not_valid_unicode():
    values = {"rig_file": b"/labs/caf\xe9/rig.toml".decode(errors="surrogateescape")}
    assert json.loads(writer.as_line(values)) == values
