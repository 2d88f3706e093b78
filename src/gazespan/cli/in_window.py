"""Sessions in a real window, with the console: for `run`, `resume` and `pilot --watch`.

This loads the scientific libraries, so commands import it only when they run.
"""

import contextlib
import os
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gazespan.cli import terminal
from gazespan.core.errors import InputError
from gazespan.core.locks import sole_use_of_rig
from gazespan.core.waiting import waiting
from gazespan.devices.window import count_monitors
from gazespan.lab.apparatus import Apparatus, TrackerChoice
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.enrolment import Part
from gazespan.lab.folder import is_lab_rig
from gazespan.lab.pilot import Pilot, watch_pilot
from gazespan.lab.resuming import rig_changes
from gazespan.lab.running import run_segment
from gazespan.lab.scoring.session import Reported, report_session, warm_up
from gazespan.lab.tasks import resume_command
from gazespan.runtime.signals import stop_on_signals
from gazespan.store.reader import read_session
from gazespan.store.writer import create_session


@sole_use_of_rig()
def run_in_person(
    parts: Sequence[Part],
    choice: TrackerChoice,
    rig_file: Path,
    allow_no_vsync: bool,
    no_console: bool,
    rig_changed: bool = False,
) -> None:
    """Run a person through these parts. With `rig_changed`, they may resume on another rig."""
    screen = parts[0].header.rig.screen
    with contextlib.ExitStack() as stack:
        # The browser comes first, so that the task's window ends up with the focus.
        console = stack.enter_context(_console(not no_console, screen.fullscreen))
        with waiting("Loading the models. The first time, this takes a while."):
            for part in parts:
                warm_up(part.task)
        apparatus = Apparatus(stack, parts, choice, allow_no_vsync, console)
        devices = apparatus.ready()
        terminal.checks(apparatus.checks)
        with stop_on_signals() as stop:
            for part in parts:  # all at once, so that resuming any of them finds the rest
                if not part.resumes:
                    create_session(part.folder, part.header, part.plan)
            for number, part in enumerate(parts, 1):
                task, folder, who = part.task, part.folder, part.header.participant
                title = f"SIMULATED {who}" if part.header.simulated else who
                devices = devices if number == 1 else apparatus.devices_for(part)
                about, rig = dict(devices.about), part.header.rig
                if part.resumes:
                    changes = rig_changes(part.resumes, rig, devices.tracker, rig_file, rig_changed)
                    about["rig_changes"] = changes
                about["rig_file"] = None if is_lab_rig(rig_file) else str(rig_file.resolve())
                if console:
                    to_come = [each.task.name for each in parts[number:]]
                    console.begin(folder, task, screen, devices.display.now, to_come)
                devices, followed = replace(devices, about=about), number < len(parts)
                try:
                    with terminal.live_progress(title) as on_trial:
                        stopped = run_segment(
                            folder,
                            task,
                            devices,
                            on_trial,
                            apparatus.in_real_time,
                            stop,
                            rig,
                            followed,
                        )
                    # The farewell stays on the screen meanwhile.
                    reported = _scored(part, may_fail=followed and not stopped)
                finally:
                    with contextlib.suppress(OSError):  # the terminal may have been closed
                        terminal.out.print(f"The data are in {folder}")
                if reported:
                    _show(reported, console)
                is_unfinished = reported and not reported.result.finished
                if is_unfinished or (followed and (stopped or stop.reason)):
                    return terminal.out.print(f"To go on: {resume_command(folder, task)}")


@sole_use_of_rig()
def watch_pilots(pilots: Sequence[Pilot], no_console: bool) -> None:
    with _console(not no_console, fullscreen=False) as console:
        for pilot in pilots:
            with terminal.live_progress(f"SIMULATED {pilot.participant}") as on_trial:
                folder = watch_pilot(pilot, on_trial, console)
            with waiting("Scoring"):
                reported = report_session(folder, task=pilot.protocol)
            _show(reported, console)
            if not reported.result.finished:
                break


def _show(reported: Reported, console: ConsoleLink | None) -> None:
    if console:
        console.report(reported)
    terminal.summary(reported)


def _scored(part: Part, may_fail: bool) -> Reported | None:
    """With `may_fail`, a failure does not cost the tasks to come: scoring can be done again."""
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


@contextlib.contextmanager
def _console(wanted: bool, fullscreen: bool) -> Iterator[ConsoleLink | None]:
    """A console that cannot start costs the session nothing."""
    try:
        link = ConsoleLink() if wanted else None
    except (InputError, OSError) as error:
        terminal.notes([f"{error} The session goes on without it."])
        link = None
    if link is None:
        yield None
        return
    with contextlib.closing(link):
        terminal.out.print(f"Console: {link.url}")
        # Behind a full screen, the page would take the prompts to where nobody can read them.
        monitors = count_monitors()
        if "BROWSER" in os.environ or monitors > fullscreen:
            threading.Thread(target=webbrowser.open, args=[link.url], daemon=True).start()
        elif monitors:
            terminal.notes(["There is one monitor, so the console's page was not opened."])
        yield link
