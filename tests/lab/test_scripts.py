"""What a script can change, and what the session then stores."""

import html
import inspect
import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from scipy import stats

from gazespan.core.errors import InputError
from gazespan.core.scene import Rect
from gazespan.lab.pilot import run_virtually
from gazespan.lab.preview import _Walk, walk_through
from gazespan.lab.script_version import script_version
from gazespan.lab.scripts import load_script
from gazespan.lab.tasks import find_task
from gazespan.runtime.session import Session
from gazespan.store.reader import read_session
from tests.support import RIG, ROOT, Hands, at, command, new_session, rows, short_protocol

SMALL = {"set_sizes": [2, 4], "trials_per_cell": 6, "fixation_ms": 50, "delay_ms": 50}
GOOD = {"k": 4, "attention": 1, "guess": 0.1}
STOP = {("Stop the session", None): ["y"]}


def edited(folder, *edits, after="", task="canonical"):
    """A short protocol, beside the bundled script with each (old, new) pair replaced."""
    protocol = short_protocol(folder, task, **SMALL)
    script = (ROOT / "experiments" / protocol.with_suffix(".py").name).read_text()
    for old, new in edits:
        assert old in script
        script = script.replace(old, new)
    script = "from gazespan.experiment import *\n" + script.split("if __name__")[0] + after
    protocol.with_suffix(".py").write_text(script)
    return protocol


def run(folder, protocol, script=lambda scene, trial: None):
    return Hands(new_session(folder, protocol, GOOD), script).run()


def scored(capsys, stored, *more):
    done = command(capsys, "score", stored.folder, "--json", *more)
    assert done.code == 0, done.err
    return json.loads(done.out)["results"][0], rows(stored.folder / "derived/trials.csv")


LONGER = ("sample, timing.sample_ms", "sample, 500")


def test_an_edited_trial_runs_and_is_analysed_and_described_apart(tmp_path, capsys):
    protocols = {
        "plain": edited(tmp_path / "plain"),
        "comment": edited(tmp_path / "comment", ("# Practice gives", "# Our practice gives")),
        "longer": edited(tmp_path / "longer", LONGER),
    }
    for protocol in protocols.values():
        assert (
            command(capsys, "pilot", protocol, "--out", tmp_path / "data", "--set", "k=5").code == 0
        )
    (_, sample, *_) = read_session(tmp_path / "data/sim-003/canonical/visit-1").scored[0].phases
    assert sample.measured_ms == pytest.approx(500, abs=0.01)
    assert "They differ in the script" in command(capsys, "study", tmp_path / "data").err
    samples = [row["sample"] for row in rows(tmp_path / "data/study/participants.csv")]
    assert samples[0] == samples[1] != samples[2]
    page = html.unescape((tmp_path / "data/study/report.html").read_text(encoding="utf-8"))
    assert (page.count("appeared for 250 ms"), page.count("sample (500 ms)")) == (1, 1)


def test_a_scripts_version_ignores_its_scoring_and_follows_its_helpers(tmp_path):
    source, script = (ROOT / "docs/examples/sternberg/sternberg.py").read_text(), tmp_path / "s.py"

    def version(old, new):
        assert old in source
        script.write_bytes(source.replace(old, new).encode())
        return script_version(script)

    same = [("\n", "\r\n"), (".median()", ".mean()"), ("400 +", "500 +"), ("Memory scan", "Scan")]
    other = [
        ('"f": "yes"', '"d": "yes"'),
        ("permutation(10)", "permutation(9)"),
        ("[2.5 *", "[3 *"),
    ]
    assert {version(*edit) for edit in same} == {version("", "")}
    assert len({version(*edit) for edit in [("", ""), *other]}) == 4


OWN_DESIGN = """
class Short(ChangeDetection):
    def design(self, rng):
        return Plan(blocks=super().design(rng).blocks[:1])
PARADIGM = Short
"""


def test_a_scripts_paradigm_is_used_under_a_built_in_name(tmp_path, capsys):
    protocol = edited(tmp_path, after=OWN_DESIGN)
    stored = run(tmp_path, protocol)
    assert len(stored.scored) == 12
    assert "--task" in command(capsys, "score", stored.folder).err
    assert scored(capsys, stored, "--task", protocol)[0]["n_trials"] == 12


def test_a_copy_under_a_new_name_is_scored_by_its_design_with_no_script(tmp_path, capsys):
    protocol = edited(tmp_path, task="partial-report")
    protocol.write_text(protocol.read_text().replace('"partial-report"', '"my-probe"'))
    result, _ = scored(capsys, run(tmp_path, protocol))
    assert (result["task"], result["model"], "cowan_k" in result) == (
        "my-probe",
        "partial-report",
        True,
    )


def test_every_answer_is_stored_by_name(tmp_path, capsys):
    second = """    stage.ask(sure, {"1": "unsure", "2": "sure"})
    stage.ask(sure, {"1": "unsure", "2": "sure"})
    return answer"""
    prepare = (
        "    stage.prepare(",
        '    sure = task.words("confidence", "Sure?")\n    stage.prepare(sure, ',
    )
    protocol = edited(tmp_path, prepare, ("\n    return answer", "\n" + second))
    stored = run(tmp_path, protocol, at({("confidence", "always"): ["2", "1"]}))
    _, trials = scored(capsys, stored)
    assert {(row["confidence_response"], row["confidence_2_response"]) for row in trials} == {
        ("sure", "unsure")
    }
    assert all(row["response"] == row["test_response"] in ("change", "same") for row in trials)


def test_what_was_shown_can_be_drawn_again_and_is_in_the_table(tmp_path, capsys):
    hands = Hands(new_session(tmp_path, edited(tmp_path), GOOD))
    stored = hands.run()
    shown = [scene.shapes for scene in hands.shown if scene.name == "test"]
    assert [attempt.phases[-1].scene.shapes for attempt in stored.attempts] == shown
    for row, attempt in zip(scored(capsys, stored)[1], stored.attempts, strict=True):
        before, after = (attempt.phases[n].scene.shapes[2:] for n in (1, -1))
        assert all(isinstance(shape, Rect) for shape in after)
        assert json.loads(row["places"]) == [[shape.box.x, shape.box.y] for shape in after]
        changed = [
            n for n, pair in enumerate(zip(before, after, strict=True), 1) if pair[0] != pair[1]
        ]
        assert json.loads(row["changed"]) == changed


CLASHING = """
class Clashing(ChangeDetection):
    def design(self, rng):
        plan = super().design(rng)
        for item in (item for block in plan.blocks for item in block.items):
            item.update(task="mine", trial=0, correct="f")
        return plan
PARADIGM = Clashing
"""


def test_an_items_fields_never_replace_ours(tmp_path, capsys):
    protocol = edited(tmp_path, after=CLASHING)
    first = scored(capsys, run(tmp_path, protocol), "--task", protocol)[1][0]
    assert (first["task"], first["trial"], first["correct"] in ("true", "false")) == (
        "canonical",
        "1",
        True,
    )
    assert (first["task_item"], first["trial_item"], first["correct_item"]) == ("mine", "0", "f")


@pytest.mark.parametrize("stop", [False, True])
def test_blocks_chosen_as_the_session_runs_end_as_a_whole_session(tmp_path, capsys, stop):
    choice = "    some = session.plan.blocks[1].items[:7]\n"
    choice += "    blocks = [Block(name=f'own-{n}', items=some) for n in range(3)]"
    session = new_session(
        tmp_path, edited(tmp_path, ("    blocks = session.plan.main_blocks", choice)), GOOD
    )
    if stop:
        assert not Hands(session, at({("test", 10): ["escape"]} | STOP)).run().finished
    result, _ = scored(capsys, Hands(session).run())
    assert (result["finished"], result["n_trials"]) == (True, 21)
    assert "planned" not in " ".join(result["review_reasons"])


STAIRCASE = """
class Staircase(ChangeDetection):
    def next_item(self, block, planned, history, rng):
        if sum(attempt.block == block.name for attempt in history) == 5:
            return None
        return self.redraw(planned | {"set_size": 1 + len(history) % 7}, rng)
PARADIGM = Staircase
"""


def test_a_design_may_choose_each_trial_and_resuming_gives_the_same_ones(tmp_path):
    protocol = edited(tmp_path, after=STAIRCASE)
    whole = run(tmp_path / "whole", protocol)
    assert [a.item["set_size"] for a in whole.scored] == [1, 2, 3, 4, 5, 6, 7, 1, 2, 3]
    session = new_session(tmp_path / "cut", protocol, GOOD)
    Hands(session, at({("block 1 of 2", None): ["escape"]} | STOP)).run()
    resumed = Hands(session).run()
    assert [a.item for a in resumed.scored] == [a.item for a in whole.scored]
    assert (resumed.finished, resumed.n_planned) == (True, 10)


BUTTON_BOX = """
class ButtonBox:
    def __init__(self, session):
        self.due, self.now = [], session.now
    def hear(self, onset):
        HEARD.append((onset.trial, onset.scene.name, onset.time))
        if onset.scene.name == "test":
            self.due = [KeyPress("left button", onset.time + 0.2)]
    def poll(self):
        return [self.due.pop()] if self.due and self.due[0].time <= self.now() else []
HEARD = []
"""


def test_a_listener_hears_each_flip_and_another_device_answers(tmp_path):
    start = "    box = ButtonBox(session)\n    session.listen(box.hear)\n    session.accept(box)\n"
    edits = ("    session.calibrate()\n", start), ("task.keys,", '{"left button": "same"},')
    protocol = edited(tmp_path, *edits, after=BUTTON_BOX)
    stored = run(tmp_path, protocol)
    assert {(a.answer.response, a.answer.rt_s) for a in stored.scored} == {("same", 0.2)}
    assert [
        (a.trial, name, time)
        for a in stored.attempts
        for name, time in [*((p.name, p.onset) for p in a.phases), ("end", a.phases[-1].offset)]
    ] == load_script(protocol.with_suffix(".py").resolve()).HEARD


@pytest.mark.long
def test_the_example_has_a_group_analysis_a_plan_and_bids_columns(tmp_path, capsys, monkeypatch):
    command(capsys, "init", tmp_path)
    shutil.copytree(ROOT / "docs/examples/sternberg", tmp_path / "experiments", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for ms in (30, 60):
        command(
            capsys,
            "pilot",
            "sternberg",
            "--participants",
            3,
            "--set",
            f"scan_ms={ms}",
            "--seed",
            ms,
        )
    lines = [f"sim-00{n},{'ab'[n > 3]}" for n in range(1, 7)]
    (tmp_path / "roster.csv").write_text("\n".join(["participant,group", *lines]))
    done = command(capsys, "study", "pilots")
    people = pd.read_csv("pilots/study/participants.csv")
    test = stats.ttest_ind(people.scan_ms[3:], people.scan_ms[:3], equal_var=False)
    assert f"{people.scan_ms[3:].mean() - people.scan_ms[:3].mean():.2f} ms" in done.out
    assert f"= {test.statistic:.2f}, p" in (tmp_path / "pilots/study/report.html").read_text(
        "utf-8"
    )
    assert "your own" not in (tmp_path / "pilots/study/dictionary.csv").read_text("utf-8")

    plan = command(capsys, "plan", "sternberg", "--sd", "scan_ms=20", "--difference", 10, "--json")
    assert json.loads(plan.out)["per_group"] == 64  # Cohen's table, for d = 0.5

    assert command(capsys, "export", "pilots", "--bids", "bids").code == 0
    about = json.loads(next(tmp_path.glob("bids/sub-*/*/beh/*_beh.json")).read_text("utf-8"))
    assert about["length"]["Units"] == "digits"
    assert {about["CounterbalancingCondition"]} == set(people.counterbalancing) == {1}


def test_a_simulated_participant_answers_an_added_question(tmp_path, capsys):
    ask = '    stage.ask(right, {"1": "low", "2": "high"}, name="sure")\n    if stage.practice:'
    protocol = edited(tmp_path, ("    if stage.practice:", ask))
    done = command(capsys, "pilot", protocol, "--out", tmp_path / "data", "--seed", 1)
    assert done.code == 0, done.err
    trials = rows(tmp_path / "data/sim-001/canonical/visit-1/derived/trials.csv")
    assert {row["sure_response"] for row in trials} == {"low", "high"}


def test_a_stop_before_an_added_block_can_be_resumed(tmp_path):
    extra = """    session.show(message("One more"))
    session.run(Block(name="extra", items=blocks[0].items[:3]))
    session.finish("""
    session = new_session(tmp_path, edited(tmp_path, ("    session.finish(", extra)), GOOD)
    stopped = Hands(session, at({("One more", None): ["escape"]} | STOP)).run()
    assert (stopped.finished, len(stopped.scored)) == (False, 24)
    resumed = Hands(session).run()
    assert (resumed.finished, len(resumed.scored)) == (True, 27)


def test_an_imported_trial_is_another_version(tmp_path):
    plain = edited(tmp_path / "a").with_suffix(".py")
    other = edited(tmp_path / "b", after="from mine import trial\n").with_suffix(".py")
    unused = edited(tmp_path / "c", after="import math\n").with_suffix(".py")
    assert script_version(other) != script_version(plain) == script_version(unused)


SCORER = """
class Mine(ChangeDetection):
    def score(self, trials, session, options):
        return {}

PARADIGM = Mine
"""


def test_a_scorer_named_with_task_applies_to_an_earlier_session(tmp_path, capsys):
    stored = run(tmp_path, edited(tmp_path))
    own = (
        "PARADIGM = ChangeDetection",
        SCORER.format("super().score(trials[2:], session, options)"),
    )
    script = edited(tmp_path / "own", own).with_suffix(".py")
    assert scored(capsys, stored, "--task", script)[0]["n_trials"] == 22
    assert script_version(script) == script_version(tmp_path / "canonical.py")
    own = ("PARADIGM = ChangeDetection", SCORER.format('Score({"mean_rt": 1})'))
    done = command(capsys, "score", stored.folder, "--task", edited(tmp_path / "odd", own))
    assert done.code == 2
    assert "'mean_rt' does not fit its result_model" in done.err


def test_a_correction_reaches_the_script_at_once(tmp_path):
    protocol = short_protocol(tmp_path, "trains")
    protocol.with_suffix(".py").write_text(
        "from pathlib import Path\n"
        "def experiment(session, task):\n"
        "    share = session.run(session.plan.main_blocks[0])\n"
        "    answers = [each.answer.response for each in session.completed]\n"
        "    Path(__file__).with_suffix('.txt').write_text(repr((share, answers)))\n"
    )
    moments = {("stimulus", 2): ["m"], ("feedback", 2): ["backspace", "space"]}
    script = at(moments | {("Change the", None): ["y"]})
    answers = [a.answer for a in Hands(new_session(tmp_path, protocol, {}), script).run().attempts]
    assert answers[1].response == "A"
    expected = sum(a.correct for a in answers) / len(answers), [a.response for a in answers]
    assert protocol.with_suffix(".txt").read_text() == repr(expected)


def test_the_three_change_detection_scripts_are_one_program():
    names = ("canonical", "partial_report", "multiple_change")
    assert len({script_version(ROOT / f"experiments/{name}.py") for name in names}) == 1


def walked(folder, *edits):
    session = new_session(folder, edited(folder, *edits))
    return walk_through(session.task, session.plan, 0, RIG.screen)


def test_the_walk_through_takes_every_call_that_a_session_does():
    calls = {name for name, each in vars(Session).items() if callable(each) and name[0] != "_"}
    for name in calls - {"run_segment"}:
        assert inspect.signature(getattr(_Walk, name)).parameters.keys() == (
            inspect.signature(getattr(Session, name)).parameters.keys()
        )


COUNTERS = {
    "a number": ("n = 0", "global n; n += 1", "n"),
    "a list": ("seen = {'items': []}", "seen['items'].append(1)", "len(seen['items'])"),
    "an array": ("import numpy; n = numpy.zeros(1)", "n[0] += 1", "int(n[0])"),
    "an object": ("class Steps: pass\nsteps = Steps(); steps.n = 0", "steps.n += 1", "steps.n"),
    "a class": ("class Steps: n = 0", "Steps.n += 1", "Steps.n"),
    "another file": ("import our_steps", "our_steps.n += 1", "our_steps.n"),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_every_session_finds_the_scripts_variables_as_they_were_loaded(tmp_path, kind):
    """Neither the walk through it nor an earlier participant may move a staircase."""
    define, step, value = COUNTERS[kind]
    (tmp_path / "our_steps.py").write_text("n = 0")
    counting = f"    {step}; item['n'] = {value}\n    stage.prepare("
    protocol = edited(tmp_path, ("    stage.prepare(", counting), after=define)
    protocol.write_text(protocol.read_text().replace("trials_per_cell = 6", "trials_per_cell = 1"))
    for person in ("first", "second"):
        session = new_session(tmp_path / person, protocol, GOOD)
        run_virtually(session.folder, session.task)
        counts = [attempt.item["n"] for attempt in read_session(session.folder).attempts]
        assert counts == list(range(1, len(counts) + 1))


def test_psychopys_staircases_are_put_back_too(tmp_path):
    (tmp_path / "stairs.py").write_text(
        "from psychopy.data import QuestHandler, StairHandler\n"
        "both = StairHandler(5, stepSizes=1, nTrials=99), QuestHandler(0.5, 0.2, nTrials=99)"
    )
    code = """if True:
        from pathlib import Path
        from gazespan.lab.scripts import load_script, variables_restored
        for _ in range(2):
            with variables_restored(script := Path("stairs.py").resolve()):
                both = load_script(script).both
                print([(next(s), s.addResponse(min(n % 4, 1))) for s in both for n in range(9)])
    """
    env = os.environ | {"HOME": str(tmp_path)}  # PsychoPy writes its preferences there
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    first, second = (line for line in output.splitlines() if line.startswith("["))
    assert first == second


def test_the_walk_through_has_completed_trials_and_sees_both_sides_of_them(tmp_path):
    report = """session.run(block)
        own = [each.answer.correct for each in session.completed if each.block == block.name]
        session.show(message(f"{len(own)} trials, {'all' if all(own) else 'not all'} right"))"""
    found = walked(tmp_path, ("session.run(block)", report))
    assert found.failure is None
    texts = {shapes[0].text for shapes in found.screens if len(shapes) == 1}
    assert {"12 trials, all right", "12 trials, not all right"} <= texts


def test_a_block_that_would_run_twice_is_found_before_the_session(tmp_path):
    again = "if session.run(block) < 0.6:\n            session.run(block)"
    with pytest.raises(InputError, match="runs 'block-1' twice"):
        walked(tmp_path, ("session.run(block)", again))


def test_a_long_plan_gets_the_time_to_be_walked_through(tmp_path, monkeypatch):
    session = new_session(tmp_path, edited(tmp_path))
    monkeypatch.setattr("gazespan.lab.preview._MAX_S", 0)
    monkeypatch.setattr("gazespan.lab.preview._MAX_TRIAL_S", 10)
    assert walk_through(session.task, session.plan, 0, RIG.screen).failure is None


def test_a_missing_number_in_an_item_is_stored_as_missing(tmp_path):
    note = ("    if answer.missed:", "    item['ratio'] = float('nan')\n    if answer.missed:")
    stored = run(tmp_path, edited(tmp_path, note))
    assert stored.finished and [each.item["ratio"] for each in stored.scored] == [None] * 24


def test_a_protocol_is_found_by_its_own_name_and_by_no_other_folders(tmp_path, monkeypatch):
    protocol = edited(tmp_path / "experiments")
    shutil.copy(ROOT / "experiments/rig.toml", protocol.parent)
    own = shutil.copy(protocol, protocol.with_name("My-Study.toml"))
    monkeypatch.chdir(tmp_path)
    assert find_task("My-Study").source == own.resolve()
    with pytest.raises(InputError, match="There is no task"):
        find_task("elsewhere/canonical")
