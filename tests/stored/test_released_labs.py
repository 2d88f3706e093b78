"""Lab folders as each release wrote them, with its Sternberg example. Never remake one.

The later one also has two short Sternberg sessions that its release ran and scored.
"""

import json
import shutil
import zipfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.errors import InputError
from gazespan.lab.pilot import plan_pilots
from gazespan.lab.tasks import find_task
from gazespan.store.reader import read_session
from tests.support import (
    RIG,
    ROOT,
    TASKS,
    Hands,
    command,
    merged_protocol,
    new_session,
    rows,
    short_protocol,
)

FIRST, SECOND = LABS = "lab-0.1.0.zip", "lab-format-2.zip"
QUICK = ("multiple-change", "trains")  # the three change-detection scripts are one


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def unpack(archive):
        with zipfile.ZipFile(Path(__file__).with_name(archive)) as stored:
            stored.extractall(tmp_path / "lab")
        monkeypatch.chdir(tmp_path / "lab")

    return unpack


def succeeds(capsys, *arguments):
    done = command(capsys, *arguments)
    assert done.code == 0, done.err
    return done


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "tasks"),
    [
        (SECOND, QUICK),
        pytest.param(FIRST, TASKS, marks=pytest.mark.long),
        pytest.param(SECOND, (*TASKS, "cda", "quick-k"), marks=pytest.mark.long),
    ],
)
def test_its_tasks_run_unchanged_and_pool_with_todays(unpack, capsys, archive, tasks):
    unpack(archive)
    for number, task in enumerate(tasks):
        today = ROOT / f"experiments/{task.replace('-', '_')}.toml"
        for protocol in (task, today):
            succeeds(capsys, "pilot", protocol, "--seed", 1, "--out", f"pilots/{number}")
        old, new = map(read_session, sorted(Path(f"pilots/{number}").glob("*/*/visit-1")))
        assert [(a.item, a.answer, a.flips) for a in old.attempts] == [
            (a.item, a.answer, a.flips) for a in new.attempts
        ]
    succeeds(capsys, "study", "pilots")
    samples = [row["sample"] for row in rows(Path("pilots/study/participants.csv"))]
    assert samples[::2] == samples[1::2] and len(set(samples)) == len(tasks)
    assert not any("script" in sample for sample in samples)


@pytest.mark.slow
@pytest.mark.parametrize("archive", LABS)
@pytest.mark.parametrize("task", QUICK)
def test_its_scripts_still_run_once_edited(unpack, capsys, archive, task):
    """An unedited script runs as today's bundled one, so only an edited one tests the old calls."""
    unpack(archive)
    protocol = short_protocol(Path("experiments"), task)
    with protocol.with_suffix(".py").open("a") as script:
        script.write("print('our own')\n")
    succeeds(capsys, "pilot", task, "--seed", 1)
    session = read_session(f"pilots/sim-001/{task}/visit-1")
    assert session.finished and all(session.scripts.values())
    assert len(session.scored) == session.plan.n_trials


def slope(trials):
    rt_s = trials[trials["correct"]].groupby("length")["rt_s"].median()
    return 1000 * np.polyfit(rt_s.index, rt_s, 1)[0]


@pytest.mark.slow
@pytest.mark.parametrize("archive", LABS)
def test_its_example_runs_scores_and_plans(unpack, capsys, archive):
    unpack(archive)
    succeeds(capsys, "pilot", "sternberg", "--seed", 1)
    session = Path("pilots/sim-001/sternberg/visit-1")
    (result,) = json.loads(succeeds(capsys, "score", session, "--json").out)["results"]
    assert result["scan_ms"] == pytest.approx(slope(pd.read_csv(session / "derived/trials.csv")))
    assert result["scan_ms"] == pytest.approx(38, abs=12)
    succeeds(capsys, "study", "pilots")
    assert list(pd.read_csv("pilots/study/participants.csv")["scan_ms"]) == [
        pytest.approx(result["scan_ms"])
    ]

    asked = ("--sd", "scan_ms=20", "--difference", 10) if archive == SECOND else ()
    plan = json.loads(succeeds(capsys, "plan", "sternberg", *asked, "--json").out)
    assert (plan["n_trials"], plan["minutes"]) == (72, pytest.approx(4.41, abs=0.1))  # as released
    assert not asked or plan["per_group"] == 64  # Cohen's table, for d = 0.5


@pytest.mark.slow
def test_a_study_of_the_example_goes_on_across_the_upgrade(unpack, capsys):
    unpack(SECOND)
    first, second = sorted(Path("released").glob("*/*/*"))
    was = json.loads((first / "derived/scores.json").read_bytes())["results"][0]["scan_ms"]
    log = second / "events.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:6]))
    shutil.rmtree(second / "derived")
    resumed = succeeds(capsys, "resume", second)
    assert "changed" not in resumed.out + resumed.err
    succeeds(capsys, "pilot", "brief", "--participants", 4, "--seed", 2, "--out", "released")
    groups = [f"sim-00{n},{'ab'[n > 3]}" for n in range(1, 7)]
    Path("roster.csv").write_text("\n".join(["participant,group", *groups]))

    done = succeeds(capsys, "study", "released")
    methods = Path("released/study/manuscript.txt").read_text(encoding="utf-8")
    assert "gazespan 0.1.0" in methods
    assert f"analysed with gazespan {version('gazespan')}." in methods
    people = pd.read_csv("released/study/participants.csv")
    slopes = pd.read_csv("released/study/trials.csv").query("status == 'completed'")
    slopes = [slope(own.astype({"correct": bool})) for _, own in slopes.groupby("participant")]
    assert people["included"].all() and people["sample"].nunique() == 1
    assert list(people["scan_ms"]) == pytest.approx([was, *slopes[1:]])
    assert f"Mean scanning rate: {np.mean(slopes):.0f} ms" in done.out
    test = stats.ttest_ind(slopes[3:], slopes[:3], equal_var=False)
    assert pytest.approx(test.pvalue) in list(pd.read_csv("released/study/statistics.csv")["p"])
    succeeds(capsys, "export", "released", "--bids", "bids")


RETRO = {"design": {"item_cue": "retro"}}


def lab_session(tmp_path, *changes):
    short = {"design": {"set_sizes": [2], "trials_per_cell": 1, "blocks": 1}}
    changes = short, {"practice": {"trials": 0}}, *changes
    path = merged_protocol(Path("experiments"), "partial-report", *changes)
    plan_pilots([find_task(str(path))], RIG, tmp_path, 1, 1, {})  # it checks as `run` does
    return new_session(tmp_path, path, {})


def edit(old="", new=""):
    script = Path("experiments/partial_report.py")
    assert old in script.read_text()
    script.write_text(script.read_text().replace(old, new) + "print('our own')\n")


@pytest.mark.parametrize("archive", LABS)
def test_its_unedited_script_shows_a_cue_that_it_has_no_line_for(unpack, tmp_path, archive):
    unpack(archive)
    session = Hands(lab_session(tmp_path, RETRO)).run()
    assert not any(session.scripts.values())
    assert [phase.name for phase in session.scored[0].phases][-3:-1] == ["item_cue", "item_cue_gap"]


@pytest.mark.parametrize(
    ("archive", "replaced", "changes", "cause"),
    [
        (SECOND, (), RETRO, "never uses design.item_cue"),
        (SECOND, (), {"design": {"sequential": True}}, "never uses design.sequential"),
        (SECOND, (), {"vary": {"design.distractors": [0, 2]}}, "task.explanations"),
        (FIRST, (), RETRO, "task.explanations"),  # it has no `trial`, so it runs the bundled one
        (FIRST, (), {"design": {"change_rate": 0.5}}, "task.announcement"),
        (SECOND, ("timing.delay_ms", "900"), {"jitter": {"delay_ms": 50}}, "timing.delay_ms"),
        (SECOND, ("timing.sample_ms", "250"), {"timing": {"sample_ms": 500}}, "timing.sample_ms"),
        (SECOND, ("timing.mask_ms", "0"), {"timing": {"mask_ms": 100}}, "timing.mask_ms"),
        (SECOND, ("timing.deadline_ms", "None"), {"timing": {"deadline_ms": 900}}, "deadline_ms"),
    ],
)
def test_a_setting_that_its_edited_script_would_ignore_is_refused(
    unpack, tmp_path, archive, replaced, changes, cause
):
    unpack(archive)
    edit(*replaced)
    with pytest.raises(InputError, match=cause):
        lab_session(tmp_path, changes)


@pytest.mark.parametrize(
    ("archive", "replaced", "changes"),
    [
        (SECOND, (), {"design": {"distractors": 2}, "text": {"distractors": ""}}),
        (FIRST, (), RETRO | {"text": {"item_cue": "", "cue_validity": ""}}),
        (FIRST, (), {"timing": {"mask_ms": 100}, "jitter": {"delay_ms": 50}}),
        (SECOND, ("timing.sample_ms", "500"), {"timing": {"sample_ms": 500}}),
        (SECOND, ("timing.sample_ms", "500"), {}),  # a protocol cannot leave sample_ms out
    ],
)
def test_its_edited_script_runs_with_settings_that_it_honours(
    unpack, tmp_path, archive, replaced, changes
):
    unpack(archive)
    edit(*replaced)
    assert Hands(lab_session(tmp_path, changes)).run().finished
