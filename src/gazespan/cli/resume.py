"""gazespan resume"""

from __future__ import annotations

from typing import Annotated

import typer

from gazespan.cli import options, terminal
from gazespan.cli.sitting import sit
from gazespan.core.errors import InputError


def resume(
    session: options.SessionFolder,
    tracker: Annotated[
        str | None, typer.Option(metavar="none", help="Go on without the session's tracker.")
    ] = None,
    allow_no_vsync: options.AllowNoVsync = False,
) -> None:
    """Go on with an unfinished session, real or simulated."""
    from gazespan.core.settings import sha256
    from gazespan.lab.bench import TrackerChoice
    from gazespan.lab.pilot import run_virtually
    from gazespan.lab.scoring import report_session
    from gazespan.lab.tasks import task_to_resume
    from gazespan.store.reader import read_session
    from gazespan.store.writer import locked

    stored = read_session(session)
    header = stored.header
    with locked(session):  # before a second window opens over a session that is running
        task = task_to_resume(header, session)
    if any(s["script_sha256"] != sha256(task.script) for s in stored.logged("segment")[-1:]):
        terminal.notes([f"{task.script} has changed since this session was last run."])
    if stored.finished:
        terminal.notes([f"{session} is finished already. Here is its report."])
    elif header.truth is not None:
        run_virtually(session, task)
    else:
        files = [s["recording"] for s in stored.logged("segment") if s.get("recording")]
        choice = TrackerChoice.parse(
            tracker or (f"replay:{files[-1]}" if files else header.tracker)
        )
        if choice.kind not in (header.tracker, "none"):
            raise InputError(
                f"This session began with the tracker '{header.tracker}', and can go on only with "
                "that or with --tracker none."
            )
        terminal.out.print(f"Resuming after {len(stored.scored)} of {stored.plan.n_trials} trials.")
        return sit(task, header, session, choice, allow_no_vsync)
    terminal.summary(report_session(session, task=str(task.script)))
