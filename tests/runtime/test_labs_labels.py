"""What a lab adds to its items stays true of the trials that are drawn during the session."""

import json
from collections import Counter

import pytest

from tests.support import ROOT, Hands, at, command, merged_protocol, new_session, rows

SHORT = {
    "design": {"set_sizes": [2, 4], "trials_per_cell": 8, "blocks": 1},
    "practice": {"trials": 0},
    "timing": {"fixation_ms": 50, "sample_ms": 100, "delay_ms": 300},
    "fixation": {"enabled": True, "max_repeats": 200},
}
ADAPTIVE = {"design": {"adaptive": True}}
LABELLED = """
def labelled(item):
    changed = [x for (x, _), a, b in zip(item["places"], item["sample"], item["test"]) if a != b]
    return item | {"where": "none" if not changed else "left" if changed[0] < 0 else "right"}

def with_labels(block):
    items = [labelled(item) | {"reward": n % 2} for n, item in enumerate(block.items)]
    return Block(name=block.name, items=items)
"""
IN_DESIGN = """
class Ours(ChangeDetection):
    def design(self, rng):
        return Plan(blocks=[with_labels(block) for block in super().design(rng).blocks])
PARADIGM = Ours
"""
IN_NEXT_ITEM = """
class Ours(ChangeDetection):
    def next_item(self, block, planned, history, rng):
        return labelled(super().next_item(block, planned, history, rng))
PARADIGM = Ours
"""
IN_SCRIPT = """
def experiment(session, task):
    session.show(task.instructions("Begin"))
    session.run(with_labels(session.plan.blocks[0]))
"""
IN_PLACE = """
def experiment(session, task):
    session.show(task.instructions("Begin"))
    for item in session.plan.blocks[0].items:
        item.update(labelled(item))
    session.run(session.plan.blocks[0])
"""
IN_TRIAL = """
plain_trial = trial
def trial(stage, task, item):
    item.setdefault("where", labelled(item)["where"])
    return plain_trial(stage, task, item)
"""


def labs_protocol(folder, code, *changes):
    protocol = merged_protocol(folder, "canonical", SHORT, *changes)
    script = (ROOT / "experiments/canonical.py").read_text().split("if __name__")[0]
    protocol.with_suffix(".py").write_text(
        "from gazespan.experiment import *\n" + script + LABELLED + code
    )
    return protocol


def piloted(capsys, folder, code, *changes):
    protocol = labs_protocol(folder, code, *changes)
    blinking = "--set", "blinks_per_min=60", "--seed", 1
    done = command(capsys, "pilot", protocol, "--out", folder / "out", *blinking)
    assert done.code == 0, done.err
    return rows(folder / "out/sim-001/canonical/visit-1/derived/trials.csv")


def where(row):
    if not (changed := json.loads(row["changed"])):
        return "none"
    return "left" if json.loads(row["places"])[changed[0] - 1][0] < 0 else "right"


@pytest.mark.parametrize(
    ("code", "changes", "is_redrawn"),
    [
        (IN_DESIGN, {}, True),
        (IN_DESIGN, ADAPTIVE, True),
        (IN_DESIGN, {"vary": {"timing.sample_ms": [50, 100]}, "jitter": {"delay_ms": 50}}, True),
        (IN_NEXT_ITEM, {}, True),
        (IN_NEXT_ITEM, ADAPTIVE, None),
        (IN_TRIAL, {}, True),
        (IN_SCRIPT, {}, False),
        (IN_PLACE, {}, False),
    ],
    ids=["design", "adaptive", "varied", "next_item", "both", "trial", "script", "in place"],
)
def test_labels_are_true_after_an_abort(tmp_path, capsys, code, changes, is_redrawn):
    trials = piloted(capsys, tmp_path, code, changes)
    assert Counter(row["status"] for row in trials)["aborted"] >= 5
    assert [row["where"] for row in trials] == [where(row) for row in trials]
    for name in ("reward", "set_size", "n_changes", "condition"):
        assert len({(row["slot"], row.get(name)) for row in trials}) == len(
            {row["slot"] for row in trials}
        )
    if "reward" in trials[0]:
        assert all(int(row["reward"]) == (int(row["slot"]) - 1) % 2 for row in trials)
    if is_redrawn is not None:
        assert (len({row["places"] for row in trials}) == len(trials)) == is_redrawn


def test_labels_are_true_after_a_stop_and_a_resume(tmp_path, capsys):
    protocol = labs_protocol(tmp_path, IN_DESIGN)
    moments = {("test", "always"): ["escape"], ("Stop the session", None): ["y"]}
    stopped = Hands(new_session(tmp_path, protocol, {}), at(moments)).run()
    assert stopped.attempts[-1].status == "interrupted"
    assert command(capsys, "resume", stopped.folder, "--task", protocol).code == 0
    trials = rows(stopped.folder / "derived/trials.csv")
    assert [row["where"] for row in trials] == [where(row) for row in trials]
    assert Counter(row["reward"] for row in trials if row["response"]) == {"0": 16, "1": 16}


def test_an_adaptive_session_keeps_a_label_of_the_block_and_refuses_one_of_a_trial(
    tmp_path, capsys
):
    code = IN_PLACE.replace("labelled(item)", "room='dark'")
    assert {row["room"] for row in piloted(capsys, tmp_path, code, ADAPTIVE)} == {"dark"}
    protocol = labs_protocol(tmp_path, IN_SCRIPT, ADAPTIVE)
    done = command(capsys, "pilot", protocol, "--out", tmp_path / "refused")
    assert done.code == 2 and "`design`" in done.err and not (tmp_path / "refused").exists()
