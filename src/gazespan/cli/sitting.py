"""A person's time in the chair, whether it begins a session or resumes one."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from gazespan.cli import terminal

if TYPE_CHECKING:
    from gazespan.core.records import Header
    from gazespan.lab.bench import TrackerChoice
    from gazespan.lab.tasks import Task


def sit(
    task: Task,
    header: Header,
    folder: Path,
    choice: TrackerChoice,
    allow_no_vsync: bool,
    when_ready: Callable[[], None] = lambda: None,
) -> None:
    from gazespan.lab.bench import open_bench
    from gazespan.lab.conduct import conduct, in_real_time
    from gazespan.lab.scoring import report_session, warm_up

    title = ("SIMULATED " if header.simulated else "") + header.participant
    terminal.err.print("Loading the models. The first time, this takes a while.")
    warm_up(task)
    with open_bench(task, header, choice, folder, allow_no_vsync) as bench:
        devices = bench.ready()
        terminal.checks(bench.checks)
        when_ready()
        try:
            with terminal.live_progress(title) as on_trial:
                conduct(folder, task, devices, on_trial, in_real_time)
        finally:
            terminal.out.print(f"The data are in {folder}")
        # The farewell stays on the screen meanwhile.
        reported = report_session(folder, task=str(task.script))
    terminal.summary(reported)
    if not reported.result["finished"]:
        terminal.out.print(f'To go on: gazespan resume "{folder}"')
