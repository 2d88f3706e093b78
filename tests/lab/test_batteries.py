"""Batteries, together with rename, visits, rosters, counterbalancing and export."""

import pytest

from gazespan.lab.enrolment import enrol
from gazespan.lab.tasks import find_task
from gazespan.store.reader import read_session
from gazespan.store.writer import create_session, locked
from tests.support import RIG, command, short_protocol

TASKS = ("canonical", "partial-report")


@pytest.fixture
def seat(tmp_path):
    def begin(participant, *protocols, visit=1):
        protocols = protocols or [short_protocol(tmp_path, task) for task in TASKS]
        tasks = [find_task(str(protocol)) for protocol in protocols]
        planned = enrol(tasks, RIG, tmp_path / "data", participant, visit, "none", 1)
        for each in planned:
            create_session(each.folder, each.header, each.plan)
        return [each.folder for each in planned]

    return begin


def owners(data):
    folders = (path.parent for path in data.glob("*/*/*/session.json"))
    return {f.relative_to(data).as_posix(): read_session(f).header.participant for f in folders}


@pytest.mark.parametrize("named", [0, 1])
def test_rename_moves_a_battery_whole_and_resume_goes_on_with_it(
    tmp_path, seat, capsys, monkeypatch, named
):
    seat("Typo", visit=2)
    assert command(capsys, "rename", seat("Typo")[named], "P1").code == 0
    assert owners(tmp_path / "data") == {
        f"{who}/{task}/visit-{visit}": who
        for who, visit in (("P1", 1), ("Typo", 2))
        for task in TASKS
    }
    moved, resumed = [tmp_path / "data/P1" / task / "visit-1" for task in TASKS], []
    monkeypatch.setattr(
        "gazespan.cli.in_window.run_in_person", lambda parts, *_: resumed.extend(parts)
    )
    assert command(capsys, "resume", moved[0]).code == 0
    assert [(part.folder, part.header.participant) for part in resumed] == [
        (f, "P1") for f in moved
    ]
    assert all((folder / "derived/report.html").is_file() for folder in moved)


def test_nothing_moves_unless_the_whole_battery_can(tmp_path, seat, capsys):
    seat("P1", short_protocol(tmp_path, "canonical"))
    first, second = seat("Typo")
    before = owners(tmp_path / "data")
    assert "already exists" in command(capsys, "rename", second, "P1").err
    with locked(second):
        assert "in use" in command(capsys, "rename", second, "P2").err
    assert owners(tmp_path / "data") == before and not read_session(first).events


def test_a_session_moved_by_hand_takes_nobody_elses_battery_with_it(tmp_path, seat, capsys):
    (ours, _), (theirs, _) = seat("P1"), seat("P2")
    theirs.rename(tmp_path / "elsewhere")
    assert command(capsys, "rename", ours.rename(theirs), "P3").code == 0
    assert owners(tmp_path / "data")["P2/partial-report/visit-1"] == "P2"


def test_a_renamed_session_goes_beside_the_visits_other_protocol(tmp_path, seat, capsys):
    slow = short_protocol(tmp_path, "canonical", delay_ms=2000).rename(tmp_path / "slow.toml")
    seat("P1", short_protocol(tmp_path, "canonical"))
    assert command(capsys, "rename", *seat("Typo", slow), "P1").code == 0
    assert owners(tmp_path / "data") == {
        f"P1/canonical/visit-1{end}": "P1" for end in ("", "_slow")
    }
