"""Runs a real participant, for both `gazespan run` and `gazespan resume`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazespan.cli import terminal
from gazespan.cli.console import console_for
from gazespan.core.waiting import waiting

if TYPE_CHECKING:
    from gazespan.core.devices import Tracker
    from gazespan.lab.apparatus import TrackerChoice
    from gazespan.lab.enrolment import Part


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
    from gazespan.lab.scoring.session import report_session, warm_up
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
                    with waiting("Scoring"):
                        reported = report_session(folder, task=str(task.script))
                finally:
                    with contextlib.suppress(OSError):  # the terminal may have been closed
                        terminal.out.print(f"The data are in {folder}")
                if console:
                    console.report(reported)
                terminal.summary(reported)
                if not reported.result.finished or (followed and (stopped or stop.reason)):
                    return terminal.out.print(f"To go on: {resume_command(folder, task)}")
