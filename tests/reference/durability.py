"""Kills sessions at random moments, resumes them, and audits what is on the disk."""

import multiprocessing
import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from gazespan.core.settings import BUNDLED
from gazespan.gaze.live.accumulator import DwellAccumulator
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.enrolment import Part, as_battery, battery_of, plan_session
from gazespan.lab.folder import find_rig
from gazespan.lab.pilot import true_values
from gazespan.lab.running import run_segment, simulated_devices
from gazespan.lab.tasks import find_task, task_to_resume
from gazespan.simulate.display import VirtualDisplay
from gazespan.store.reader import read_session
from gazespan.store.writer import create_session
from tests.reference.dwell import dwell_in


def faults(folder: Path) -> list[str]:
    """What is wrong with a session that should be complete."""
    session = read_session(folder)
    found = [] if session.finished else ["unfinished"]
    planned = {
        (b.name, slot): item for b in session.plan.main_blocks for slot, item in enumerate(b.items)
    }
    if Counter((a.block, a.slot) for a in session.scored) != Counter(planned.keys()):
        found.append("a planned trial is missing or doubled")
    adaptive = session.header.protocol.get("design", {}).get("adaptive")
    cut_short = {(a.block, a.slot) for a in session.attempts if not a.scored}

    def is_as_planned(attempt) -> bool:
        """An array that was cut short is drawn afresh, as the same kind of trial."""
        item = planned[attempt.block, attempt.slot]
        is_redrawn = (attempt.block, attempt.slot) in cut_short and "set_size" in item
        names = ("set_size", "n_changes", "condition") if is_redrawn else item
        return all(attempt.item.get(name) == item.get(name) for name in names)

    if not adaptive and not all(map(is_as_planned, session.scored)):
        found.append("a trial is not the one planned")
    if [a.trial for a in session.attempts] != list(range(1, len(session.attempts) + 1)):
        found.append("trial numbers are not unique")
    screen, margin = session.header.rig.screen, session.header.protocol["gaze"]["blink_margin_ms"]
    for attempt in session.scored:
        samples, rate = session.samples(attempt), attempt.gaze.rate_hz
        again = dwell_in(samples, attempt.phases, screen.bounds, rate, margin)
        if again != [phase.dwell_ms for phase in attempt.phases]:
            found.append(f"trial {attempt.trial}'s dwell differs from that recomputed")
    return found


def _finish(folder: Path, with_console: bool = False, ready=None, finished=None) -> None:
    """Go on with a session and the rest of its battery, as `gazespan resume` does."""
    battery, _ = battery_of(read_session(folder))
    DwellAccumulator((0, 0, 1, 1), 500, 0)
    console, before = ConsoleLink() if with_console else None, 0
    for stored in battery:

        def count(progress, before=before) -> None:
            if finished is not None:
                finished.value = before + progress.done
            if console and random.random() < 0.01:
                console._process.kill()

        if not stored.finished:
            task, screen = task_to_resume(stored), stored.header.rig.screen
            devices = simulated_devices(task, stored.header, VirtualDisplay(screen.refresh_hz))
            if console:
                console.begin(stored.folder, task, screen, devices.display.now)
            if ready is not None:
                ready.value = 1
            run_segment(stored.folder, task, replace(devices, console=console), count)
        before += stored.plan.n_trials


def kill_and_resume(
    protocols: list[str], out: Path, kills: int, seed: int, with_console=False, start="spawn"
) -> tuple[int, list[str]]:
    """How many of the kills landed on a running battery, and the faults found."""
    rig, rng, planned = find_rig(BUNDLED / "experiments/rig.toml")[0], random.Random(seed), []
    for task in map(find_task, protocols):
        truth = true_values(task, None, seed, {})
        header, plan = plan_session(task, rig, "sim", 1, "mock", 0, seed, truth)
        planned.append(Part(task, header, plan, out / "sim" / task.name / "visit-1"))
    for each in as_battery(planned):
        create_session(each.folder, each.header, each.plan)
    folders, n_trials = [each.folder for each in planned], sum(e.plan.n_trials for e in planned)
    context, landed, found = multiprocessing.get_context(start), 0, []
    for goal in sorted(rng.randrange(n_trials - 1) for _ in range(kills)):
        # No locks in these, for a killed process could leave one held.
        ready, finished = context.RawValue("i", 0), context.RawValue("i", 0)
        arguments = (rng.choice(folders), with_console, ready, finished)
        process = context.Process(target=_finish, args=arguments)
        process.start()
        while process.is_alive() and not (ready.value and finished.value >= goal):
            time.sleep(0.0005)
        time.sleep(rng.uniform(0, 0.01))  # a trial or two, on the virtual clock
        rng.choice([process.kill, process.terminate])()
        process.join()
        landed += process.exitcode != 0
        if process.exitcode == 1:
            found.append("the session failed by itself")
        if sum(len(read_session(folder).scored) for folder in folders) < finished.value:
            found.append("a finished trial was lost")
    before = list(map(read_session, folders))
    _finish(folders[0])
    for stored in before:
        if read_session(stored.folder).attempts[: len(stored.attempts)] != stored.attempts:
            found.append("resuming changed a stored trial")
        found += faults(stored.folder)
    return landed, found
