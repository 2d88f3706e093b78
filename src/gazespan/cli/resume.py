from typing import Annotated

from gazespan.cli import options, terminal
from gazespan.cli.options import option


def resume(
    session: options.SessionFolder,
    tracker: Annotated[str | None, option("none", "Go on without the session's tracker.")] = None,
    allow_no_vsync: options.AllowNoVsync = False,
    task: Annotated[
        str | None, option("FILE", "Its protocol or script, if not in the lab folder.")
    ] = None,
    rig: options.RigFile = None,
    rig_changed: Annotated[
        bool, option(None, "Go on with another screen or tracker, and record it.", "--rig-changed")
    ] = False,
    no_console: options.NoConsole = False,
) -> None:
    """Go on with an unfinished session, and the rest of its battery."""
    from gazespan.cli.in_window import run_in_person
    from gazespan.core.settings import sha256
    from gazespan.lab.enrolment import battery_of
    from gazespan.lab.folder import rig_to_resume
    from gazespan.lab.pilot import run_virtually
    from gazespan.lab.resuming import part_to_resume, rig_changes, tracker_to_resume
    from gazespan.lab.scoring.session import report_session
    from gazespan.lab.script_version import as_one_series
    from gazespan.lab.tasks import task_to_resume
    from gazespan.store.reader import read_session

    named = read_session(session)
    battery, lacking = battery_of(named)
    terminal.notes(
        f"The battery's session {name} is not there. Run that task separately." for name in lacking
    )
    if not (to_run := [each for each in battery if not each.finished]):
        terminal.notes([f"{session} is finished already. Here is its report."])
        return terminal.summary(report_session(session, task=task))
    tasks = [task_to_resume(stored, task if stored is named else None) for stored in to_run]
    for stored, found in zip(to_run, tasks, strict=True):
        then, now = as_one_series(
            [stored.scripts, {sha256(found.script)[:8]: found.script_version}]
        )
        if then and then[-1:] != now:
            terminal.notes([f"{found.script} has changed since this session was last run."])
    if named.header.truth is not None:
        run_virtually(session, found)
        return terminal.summary(report_session(session, task=str(found.script)))

    first, parts = to_run[0], []
    choice = tracker_to_resume(first, tracker)
    today, rig_file = rig_to_resume(first, rig)
    for stored, found in zip(to_run, tasks, strict=True):
        parts.append(part := part_to_resume(stored, found, today, choice))
        rig_changes(stored, part.header.rig, None, rig_file, rig_changed)  # before a window opens
        found.build(stored.header.condition).check(today.screen)
    terminal.out.print(f"Resuming after {first.n_done} of {first.n_planned} trials.")
    terminal.out.print("It keeps the protocol that it began with. Later edits do not apply.")
    if len(battery) > 1:
        terminal.out.print(f"Still to do: {', '.join(each.header.task for each in to_run)}.")
    return run_in_person(parts, choice, rig_file, allow_no_vsync, no_console, rig_changed)
