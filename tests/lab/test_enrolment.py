from collections import Counter

import pytest

from gazespan.core.errors import InputError
from gazespan.lab.enrolment import enrol, resolve_id
from gazespan.lab.pilot import run_virtually
from gazespan.lab.tasks import find_task
from gazespan.store.reader import read_session
from gazespan.store.writer import create_session
from tests.support import RIG, command, new_session, raw_files, rows, short_protocol


@pytest.fixture
def seat(tmp_path):
    def begin(participant, task="canonical", visit=1, tracker="none", seed=None, **settings):
        found, out = find_task(str(short_protocol(tmp_path, task, **settings))), tmp_path / "data"
        (new,) = enrol([found], RIG, out, resolve_id(participant, out), visit, tracker, seed)
        create_session(new.folder, new.header, new.plan)
        return new

    return begin


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "../x",
        "a/b",
        "a\\b",
        ".",
        "a.b",
        "a b",
        "<b>x",
        "=1+1",
        "-rf",
        "NUL",
        "com1",
        "Study",
        "x" * 41,
        "a\0",
    ],
)
def test_unsafe_ids_are_refused_with_the_reason(tmp_path, typed):
    with pytest.raises(InputError, match="cannot be a participant ID: "):
        resolve_id(typed, tmp_path)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [("007", "007"), (" P-1_a ", "P-1_a"), ("Zoe\u0308", "Zoë"), ("被试1", "被试1")],
)
def test_other_ids_are_kept_as_text(seat, typed, kept):
    new = seat(typed)
    assert new.folder.parts[-3] == read_session(new.folder).header.participant == kept


def test_ids_that_differ_in_case_are_one_person_and_nothing_is_overwritten(seat):
    first = seat("Ab1")
    before = raw_files(first.folder)
    with pytest.raises(InputError, match="never overwritten"):
        seat("aB1")
    with pytest.raises(InputError, match="already exists"):
        create_session(first.folder, first.header, first.plan)
    assert raw_files(first.folder) == before
    assert seat("AB1", visit=2).header.participant == "Ab1"


def test_conditions_go_in_turn_and_stay_with_the_person(seat):
    assert [seat(name, "trains").header.condition for name in "abcd"] == [0, 1, 2, 0]
    assert seat("c", "trains", visit=2).header.condition == 2
    seat("rehearsal", "trains", tracker="mock")
    assert seat("e", "trains").header.condition == 1
    assert [seat(name).header.condition for name in "ab"] == [0, 1]
    assert seat("b", "partial-report").header.condition == 1


def test_a_later_visit_gets_fresh_trials_even_with_the_same_seed(seat):
    assert seat("a", seed=1).plan == seat("b", seed=1).plan != seat("a", visit=2, seed=1).plan


def test_a_protocol_changed_mid_study_is_pointed_out(seat):
    assert seat("a").notes == seat("b").notes == []
    assert "timing.sample_ms" in seat("c", sample_ms=500).notes[0]


def test_fixation_control_needs_a_tracker(seat):
    with pytest.raises(InputError, match="needs a tracker"):
        seat("a", enabled=True)


def test_a_roster_catches_typos(tmp_path, seat):
    (tmp_path / "roster.csv").write_text("Our study\n\nParticipant;Group\nP010;a\n007;b\n")
    assert [seat(typed).header.participant for typed in ("p010", "007")] == ["P010", "007"]
    with pytest.raises(InputError, match="Did you mean P010"):
        seat("P01O")


def test_starting_an_unfinished_participant_offers_to_resume(tmp_path, seat, capsys, monkeypatch):
    folder = seat("P1").folder
    arguments = [
        "run",
        "canonical",
        "--participant",
        "p1",
        "--tracker",
        "none",
        "--out",
        tmp_path / "data",
    ]
    result = command(capsys, *arguments)
    assert (result.code, f'gazespan resume "{folder}"' in result.err) == (2, True)

    resumed = []
    monkeypatch.setattr("gazespan.cli.ask.at_terminal", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda question, default: "Resume it?" in question)
    monkeypatch.setattr(
        "gazespan.cli.in_window.run_in_person", lambda parts, *rest: resumed.append(parts[0].folder)
    )
    assert command(capsys, *arguments).code == 0
    assert resumed == [folder]

    monkeypatch.setattr("typer.confirm", lambda question, default: default)
    monkeypatch.setattr(
        "gazespan.cli.in_window.run_in_person", lambda parts, *rest: resumed.append(parts[0].folder)
    )
    assert command(capsys, *arguments, "--visit", 2).code == 0
    assert resumed[-1].name == "visit-2"  # Enter alone does not pour one visit into another


def test_a_real_session_cannot_go_on_with_simulated_gaze(seat, capsys):
    result = command(capsys, "resume", seat("P1").folder, "--tracker", "mock")
    assert (result.code, "began with the tracker 'none'" in result.err) == (2, True)


@pytest.mark.slow
def test_a_wrong_id_is_corrected_by_a_logged_command(tmp_path, seat, capsys):
    session = new_session(tmp_path, short_protocol(tmp_path, "canonical"), {})
    run_virtually(session.folder, session.task)
    before, taken = raw_files(session.folder), seat("P3").folder
    assert command(capsys, "rename", session.folder, "p3").code == 2
    assert command(capsys, "rename", session.folder, "P2", "--reason", "<i>typo</i>").code == 0

    moved = taken.parents[2] / "P2/canonical/visit-1"
    assert not session.folder.parents[1].exists()
    assert all(data.startswith(before[name]) for name, data in raw_files(moved).items())
    (logged,) = read_session(moved).logged("rename")
    assert (logged["was"], logged["participant"]) == ("P1", "P2")
    assert {row["participant"] for row in rows(moved / "derived/trials.csv")} == {"P2"}
    assert "&lt;i&gt;typo" in (moved / "derived/report.html").read_text(encoding="utf-8")


def test_a_rename_that_cannot_move_the_folder_changes_nothing(seat, capsys):
    folder = seat("P1").folder
    (folder.parents[2] / "P9").mkdir()
    (folder.parents[2] / "P9/canonical").write_text("in the way")
    assert "It is still P1's" in command(capsys, "rename", folder, "P9").err
    assert read_session(folder).header.participant == "P1"


def test_a_rename_across_conditions_is_pointed_out_and_the_first_one_holds(seat, capsys):
    seat("P1")
    mistyped = seat("P2", "partial-report")
    assert "counterbalancing differs" in command(capsys, "rename", mistyped.folder, "P1").err
    assert seat("P1", "multiple-change").header.condition == 0


def test_a_session_resumes_with_its_own_script_and_pictures_after_the_lab_moves(tmp_path, capsys):
    old, new = tmp_path / "old", tmp_path / "new"
    command(capsys, "init", old)
    with (old / "stimuli/trains/cab_a.png").open("ab") as picture:
        picture.write(b"the lab's own")
    protocol = short_protocol(old / "experiments", "trains").rename(old / "experiments/own.toml")
    script = (old / "experiments/trains.py").read_text()
    protocol.with_suffix(".py").write_text(
        script.replace('session.run(plan.block("recognition"))', "")
    )
    session = new_session(old, protocol, {})
    old.rename(new)
    (new / "experiments/own.toml").unlink()
    moved = new / session.folder.relative_to(old)
    assert "name the script with --task" in command(capsys, "resume", moved).err
    assert command(capsys, "resume", moved, "--task", new / "experiments/own.py").code == 0
    assert {attempt.block for attempt in read_session(moved).scored} == {
        "training",
        "categorization",
    }


def test_a_script_that_runs_a_block_twice_is_stopped(tmp_path, capsys):
    command(capsys, "init", tmp_path)
    protocol = short_protocol(tmp_path / "experiments", "canonical")
    script = protocol.with_suffix(".py")
    script.write_text(script.read_text().replace("session.run(block)", "session.run(blocks[0])"))
    assert "runs 'block-1' twice" in command(capsys, "pilot", protocol, "--out", tmp_path).err


def test_counterbalancing_is_even_within_each_roster_group(tmp_path, seat):
    people = {f"P{n}": "ab"[n % 2] for n in range(8)}  # by turns, as the conditions would go
    lines = ["participant,group", *map(",".join, people.items())]
    (tmp_path / "roster.csv").write_text("\n".join(lines))
    found = Counter((group, seat(name).header.condition) for name, group in people.items())
    assert list(found.values()) == [2] * 4


@pytest.mark.long
def test_two_protocols_of_one_task_share_a_named_visit(tmp_path, capsys):
    first = short_protocol(tmp_path, "canonical", trials_per_cell=3)
    second = short_protocol(tmp_path / "b", "canonical", delay_ms=500, trials_per_cell=3)
    second = second.rename(tmp_path / "Short delay.toml")
    out = tmp_path / "data"
    for name in ("visit-pre", "visit-pre_short-delay"):
        task = find_task(str(second if "_" in name else first))
        (new,) = enrol([task], RIG, out, "P1", "pre", "none", 1)
        create_session(new.folder, new.header, new.plan)
        assert new.folder == out / "P1/canonical" / name
        with pytest.raises(InputError, match="already exists"):
            enrol([task], RIG, out, "P1", "pre", "none", 1)

    pilots = tmp_path / "pilots"
    for visit in ("Pre", "post"):
        options = ("--visit", visit, "--out", pilots, "--seed", 1, "--set", "k=6")
        assert command(capsys, "pilot", first, second, *options).code == 0
    studied = command(capsys, "study", pilots).out
    assert studied.index("visit pre") < studied.index("visit post")
    assert [row["included"] for row in rows(pilots / "study/participants.csv")] == ["true"] * 4
    assert command(capsys, "export", pilots, "--bids", tmp_path / "bids").code == 0
    assert len(list(tmp_path.glob("bids/sub-*/ses-pre/beh/*_acq-*_beh.tsv"))) == 2
    assert "cannot be a visit" in command(capsys, "pilot", first, "--visit", "../x").err
