"""Runs a real participant, for both `gazespan run` and `gazespan resume`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazespan.cli import terminal
from gazespan.cli.console import console_for
from gazespan.core.errors import InputError
from gazespan.core.waiting import waiting

if TYPE_CHECKING:
    from gazespan.core.devices import Tracker
    from gazespan.lab.apparatus import TrackerChoice
    from gazespan.lab.enrolment import Part
    from gazespan.lab.scoring.session import Reported


def run_in_person(
    parts: Sequence[Part],
    choice: TrackerChoice,
    rig_file: Path,
    allow_no_vsync: bool,
    no_console: bool,
    when_ready: Callable[[Part, Tracker | None], dict[str, Any] | None],
) -> None:
    """`when_ready` is called before each part, once the rig is ready. Its result is logged."""
    from gazespan.lab.apparatus import Apparatus
    from gazespan.lab.folder import is_lab_rig
    from gazespan.lab.running import run_segment
    from gazespan.lab.scoring.session import warm_up
    from gazespan.lab.tasks import resume_command
    from gazespan.runtime.signals import stop_on_signals

    screen = parts[0].header.rig.screen
    with contextlib.ExitStack() as stack:
        # The browser comes first, so that the task's window ends up with the focus.
        console = stack.enter_context(console_for(not no_console, screen.fullscreen))
        with waiting("Loading the models. The first time, this takes a while."):
            for part in parts:
                warm_up(part.task)
        apparatus = Apparatus(stack, parts, choice, allow_no_vsync, console)
        devices = apparatus.ready()
        terminal.checks(apparatus.checks)
        with stop_on_signals() as stop:
            for number, part in enumerate(parts, 1):
                task, folder, who = part.task, part.folder, part.header.participant
                title = f"SIMULATED {who}" if part.header.simulated else who
                devices = devices if number == 1 else apparatus.devices_for(part)
                about = devices.about | (when_ready(part, devices.tracker) or {})
                about["rig_file"] = None if is_lab_rig(rig_file) else str(rig_file.resolve())
                if console:
                    to_come = [each.task.name for each in parts[number:]]
                    console.begin(folder, task, screen, devices.display.now, to_come)
                devices, followed = replace(devices, about=about), number < len(parts)
                around, rig = apparatus.in_real_time, part.header.rig
                try:
                    with terminal.live_progress(title) as on_trial:
                        stopped = run_segment(
                            folder, task, devices, on_trial, around, stop, rig, followed
                        )
                    # The farewell stays on the screen meanwhile.
                    reported = _scored(part, may_fail=followed and not stopped)
                finally:
                    with contextlib.suppress(OSError):  # the terminal may have been closed
                        terminal.out.print(f"The data are in {folder}")
                if reported:
                    if console:
                        console.report(reported)
                    terminal.summary(reported)
                is_unfinished = reported and not reported.result.finished
                if is_unfinished or (followed and (stopped or stop.reason)):
                    return terminal.out.print(f"To go on: {resume_command(folder, task)}")


def _scored(part: Part, may_fail: bool) -> Reported | None:
    """With `may_fail`, a failure does not cost the tasks to come: scoring can be done again."""
    from gazespan.lab.scoring.session import report_session
    from gazespan.store.reader import read_session

    try:
        with waiting("Scoring"):
            return report_session(part.folder, task=str(part.task.script))
    except Exception as error:  # a lab's own scorer may raise anything
        if not (may_fail and read_session(part.folder).finished):
            raise
        cause = error if isinstance(error, InputError) else repr(error)
        later = f'The battery goes on. Afterwards, run: gazespan score "{part.folder}"'
        terminal.notes([f"{part.task.name} is stored, but was not scored. {cause}", later])
        return None
