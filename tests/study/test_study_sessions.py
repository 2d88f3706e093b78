"""`gazespan study` on a folder of short sessions, in the states that labs leave them in."""

import html
import json
import re
import shutil
from urllib.parse import unquote

import pandas as pd
import pytest

from gazespan.lab.pilot import plan_pilots, run_pilot
from gazespan.lab.scoring import session as scoring
from gazespan.lab.tasks import find_task
from gazespan.store import derived
from gazespan.study import tidy
from tests.support import RIG, command, raw_files, short_protocol

VISIT = "canonical/visit-1"
KEEN = {"k": "3", "attention": "1", "guess": "0.05"}
BRISK = {"fixation_ms": 100, "delay_ms": 200}
OWN_TASK = """
from gazespan.core.records import Block, Plan
from gazespan.core.scene import Scene
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.score import Score
from gazespan.simulate.observer import Reaction

class Tapper:
    def see(self, shapes):
        return Reaction(key="space", after_s=0.4)

class Tapping(Paradigm):
    def design(self, rng):
        return Plan(blocks=[Block(name="main", items=[{"group": "left", "x": -1.5}] * 3)])

    def trial(self, stage, item):
        stage.prepare(go := Scene("go"))
        return stage.ask(go, {"space": "tap"})

    def observer(self, truth, rng):
        return Tapper()

    def score(self, trials, session, options):
        return Score({"taps": len(trials)})

def experiment(session, task):
    session.run(session.plan.block("main"))

PARADIGM = Tapping
"""


@pytest.fixture(scope="module")
def piloted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("piloted")
    protocol = short_protocol(
        folder, "canonical", set_sizes=[2, 6], trials_per_cell=10, sample_ms=110, **BRISK
    )
    for pilot in plan_pilots([find_task(str(protocol))], RIG, folder / "data", 3, 1, KEEN):
        scoring.report_session(run_pilot(pilot))
    return folder / "data"


@pytest.fixture
def data(piloted, tmp_path):
    return shutil.copytree(piloted, tmp_path / "my data #1")


def study(capsys, data, *more, out=None):
    done = command(capsys, "study", data, *more, *(("--out", out) if out else ()))
    assert done.code == 0, done.err
    done.folder = out or data / "study"
    done.page = html.unescape((done.folder / "report.html").read_text(encoding="utf-8"))
    done.people = pd.read_csv(done.folder / "participants.csv", index_col="session")
    done.trials = pd.read_csv(done.folder / "trials.csv")
    return done


def edit_header(session, change):
    header = json.loads((session / "session.json").read_bytes())
    change(header)
    (session / "session.json").write_text(json.dumps(header))


def test_a_pilots_fits_are_reused_and_its_tables_stacked(data, tmp_path, capsys):
    sessions = sorted(data.glob(f"*/{VISIT}"))
    before = list(map(raw_files, sessions))
    done = study(capsys, data, out=tmp_path / "out")
    assert "scored: 0; reused: 3" in done.err
    assert list(map(raw_files, sessions)) == before
    for name in ("trials.csv", "dwell.csv"):
        parts = pd.concat([pd.read_csv(s / "derived" / name) for s in sessions], ignore_index=True)
        pd.testing.assert_frame_equal(pd.read_csv(done.folder / name)[parts.columns], parts)
    dictionary = pd.read_csv(done.folder / "dictionary.csv")
    assert not dictionary["meaning"].str.contains("your own").any()
    for name, rows in dictionary.groupby("file"):
        assert list(rows["column"]) == list(pd.read_csv(done.folder / name))
    links = set(re.findall(r'href="(.*?)"', done.page))
    assert len(links) == 3
    assert all("#" not in link and (done.folder / unquote(link)).is_file() for link in links)


@pytest.mark.parametrize("aoi", ["item_1", '"left, ""upper""\nhalf"'])
def test_stacked_rows_get_the_studys_labels_and_columns(aoi):
    own = "participant,task,visit,simulated"
    text = f"trial,aoi,{own}\n1,{aoi},p1,canonical,1,true\n2,lost,p1,canonical,1,true\n"
    rows = tidy._relabelled(text, ["p1", "5, or 6"], ["trial", "aoi", "condition"])
    assert rows == f'p1,"5, or 6",1,{aoi},\np1,"5, or 6",2,lost,\n'


def test_the_methods_follow_the_stored_protocol(data, capsys):
    page = study(capsys, data).page
    for words in (
        "These data were simulated",
        "3 simulated participants",
        "2 or 6 squares",
        "appeared for 117 ms",  # 110 ms is 7 frames at 60 Hz
        "40 trials in 2 blocks",
        "simulated by a mock tracker",
    ):
        assert words in page
    assert "Practice" not in page and "EyeLink" not in page


@pytest.mark.slow
def test_edited_or_missing_derived_files_are_not_trusted(data, capsys):
    first = study(capsys, data)
    trials = data / "sim-001" / VISIT / "derived/trials.csv"
    trials.write_text(trials.read_text().replace("same", "change"))
    scores = data / "sim-002" / VISIT / "derived/scores.json"
    scores.write_text(re.sub(r'"k": [\d.]+', '"k": 9.0', scores.read_text()))
    (data / "sim-003" / VISIT / "derived/report.html").unlink()
    again = study(capsys, data)
    assert "scored: 3; reused: 0" in again.err
    assert again.people.equals(first.people) and again.trials.equals(first.trials)


@pytest.mark.long
def test_only_the_tasks_own_options_or_a_new_scorer_refit(data, capsys, monkeypatch):
    for other in ("sim-002", "sim-003"):
        shutil.rmtree(data / other)
    assert "reused: 1" in study(capsys, data, "--thorough").err
    monkeypatch.setattr("gazespan.lab.scoring.stamp.SCORING_VERSION", 0)
    assert "reused: 0" in study(capsys, data).err
    ideal = study(capsys, data, "--guessing", "ideal", "--guess-by", "Block")
    assert list(ideal.people["guessing"]) == ["ideal"] and "ideal informed guesser" in ideal.page


@pytest.mark.slow
def test_damaged_and_unfinished_sessions_are_listed_and_left_out(data, capsys):
    gaze, log = data / "sim-001" / VISIT / "gaze.bin", data / "sim-002" / VISIT / "events.jsonl"
    gaze.write_bytes(bytes(4000) + gaze.read_bytes()[4000:])
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:-8]))
    (data / "lost" / VISIT).mkdir(parents=True)
    (data / "lost" / VISIT / "session.json").write_text("{")
    done = study(capsys, data)
    assert list(done.people["included"]) == [False, False, False, True]
    assert "gaze.bin is damaged" in done.page and "unfinished: 1" in done.page
    assert "1 of 4 sessions analysed" in done.out
    assert set(done.trials.query("included")["participant"]) == {"sim-003"}


def test_copies_and_capitals_are_not_more_people(data, capsys):
    shutil.copytree(data / "sim-001", data / "backup/sim-001")
    edit_header(data / "sim-003" / VISIT, lambda header: header.update(participant="SIM-002"))
    done = study(capsys, data)
    kept = [f"sim-001/{VISIT}", f"sim-002/{VISIT}"]
    assert list(done.people.query("included").index) == kept
    assert "Simulated participants: 2 (" in done.out
    assert (done.trials["participant"] == "sim-001").sum() == 40


@pytest.mark.slow
def test_real_simulated_and_other_protocols_are_kept_apart(data, capsys):
    def real(header):
        header.update(simulated=False, truth=None, tracker="eyelink")

    for name in ("sim-001", "sim-002"):
        edit_header(data / name / VISIT, real)
    edit_header(data / "sim-002" / VISIT, lambda h: h["protocol"]["timing"].update(delay_ms=300))
    done = study(capsys, data)
    assert done.people["sample"].nunique() == 3
    assert "Participants: 2 (2 of 2" in done.out and done.out.count("  Mean ") == 2
    assert "<b>SIMULATED</b>" in done.page and "They differ in timing.delay_ms" in done.page
    assert "by an EyeLink" in done.page and "delay of 300 ms" in done.page
    assert "Agreement between tasks" not in done.page


@pytest.mark.long
def test_wording_and_keys_do_not_split_a_sample_but_another_screen_does(data, capsys):
    def reworded(header):
        texts, keys = header["protocol"]["text"], header["protocol"]["keys"]
        texts["welcome"] += " Thank you."
        keys["responses"] = ["a", "l"]

    edit_header(data / "sim-002" / VISIT, reworded)
    assert study(capsys, data).people["sample"].nunique() == 1
    edit_header(data / "sim-003" / VISIT, lambda h: h["rig"]["screen"].update(distance_cm=90))
    assert study(capsys, data).people["sample"].nunique() == 2
    pooled = study(capsys, data, "--pool", "rig")
    assert pooled.people["sample"].nunique() == 1 and "90 cm" in pooled.page


@pytest.mark.slow
def test_a_plain_study_keeps_thorough_fits(tmp_path, capsys):
    task = find_task(str(short_protocol(tmp_path, "trains")))
    (session,) = map(run_pilot, plan_pilots([task], RIG, tmp_path / "data", 1, 1, {}))
    assert command(capsys, "score", session, "--thorough").code == 0
    thorough = (session / "derived/scores.json").read_bytes()
    assert "reused: 1" in study(capsys, tmp_path / "data").err
    assert (session / "derived/scores.json").read_bytes() == thorough


def test_review_keeps_a_session_unless_asked(data, capsys):
    shutil.rmtree(data / "sim-003")
    strict = data / "sim-001" / VISIT
    edit_header(strict, lambda header: header["protocol"]["review"].update(min_accuracy=1))
    done = study(capsys, data)
    assert done.people["included"].all() and "under 100%" in done.page
    done = study(capsys, data, "--exclude-review", "--exclude", "SIM-002")
    assert not done.people["included"].any()
    assert "marked for review: 1" in done.page and "on request: 1" in done.page


def test_sessions_that_cannot_be_written_to_are_still_analysed(data, capsys, monkeypatch):
    first, write = study(capsys, data), derived.replace_file
    (data / "sim-001" / VISIT / "derived/trials.csv").write_text("edited")

    def read_only(path, text):
        if "derived" in path.parts:
            raise PermissionError(13, "Permission denied")
        return write(path, text)

    monkeypatch.setattr(derived, "replace_file", read_only)
    again = study(capsys, data)
    assert again.trials.equals(first.trials) and 'href="../sim-001' not in again.page


@pytest.mark.long
def test_a_labs_own_task_gets_its_values_summarised(data, tmp_path, capsys):
    protocol = tmp_path / "tapping.toml"
    protocol.write_text('task = "tapping"')
    protocol.with_suffix(".py").write_text(OWN_TASK)
    assert command(capsys, "pilot", protocol, "--participants", 2, "--out", data).code == 0
    assert "Give its protocol with --task" in study(capsys, data).page
    done = study(capsys, data, "--task", protocol)
    assert "<th>Taps</th>" in done.page and "<td>2</td><td>3.00 (0.00)</td>" in done.page
    assert list(done.people["taps"].dropna()) == [3, 3]
    taps = done.trials.query("task == 'tapping'")
    assert set(taps["task_group"]) == {"left"} and set(taps["x"]) == {-1.5}


@pytest.mark.long
def test_tasks_are_compared_over_the_same_people(data, tmp_path, capsys):
    protocol = short_protocol(tmp_path, "multiple-change", trials_per_cell=5, **BRISK)
    for pilot in plan_pilots([find_task(str(protocol))], RIG, data, 2, 1, KEEN):
        run_pilot(pilot)
    (data / "roster.csv").write_text("participant,group\nsim-001,a\nsim-002,b\n")
    done = study(capsys, data)
    k = done.people.pivot(index="participant", columns="task", values="k_effective")
    difference = (k["multiple-change"] - k["canonical"]).mean()
    # Five pairs, and one more because the correlation is within two groups.
    row = f"<td>2</td><td>too few: it takes 6</td><td>–</td><td>{difference:.2f}</td>"
    assert row in done.page and "Too small for a test" in done.page
    assert set(study(capsys, data, "--task", "canonical").people["task"]) == {"canonical"}
