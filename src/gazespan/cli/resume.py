from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from gazespan.cli import options, terminal
from gazespan.cli.in_person import run_in_person
from gazespan.cli.options import option
from gazespan.core.errors import InputError

if TYPE_CHECKING:
    from gazespan.core.devices import Tracker
    from gazespan.lab.apparatus import TrackerChoice
    from gazespan.store.reader import StoredSession

_HARDWARE = ("model", "host_version", "configuration")  # as a tracker describes itself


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
    from gazespan.core.settings import sha256
    from gazespan.lab.enrolment import Part, battery_of
    from gazespan.lab.folder import rig_to_resume
    from gazespan.lab.pilot import run_virtually
    from gazespan.lab.scoring.session import report_session
    from gazespan.lab.script_version import as_one_series
    from gazespan.lab.tasks import task_to_resume
    from gazespan.store.reader import read_session
    from gazespan.store.writer import locked

    named = read_session(session)
    battery, lacking = battery_of(named)
    terminal.notes(
        f"The battery's session {name} is not there. Run that task separately." for name in lacking
    )
    if not (to_run := [each for each in battery if not each.finished]):
        terminal.notes([f"{session} is finished already. Here is its report."])
        return terminal.summary(report_session(session, task=task))
    tasks = []
    for stored in to_run:
        with locked(stored.folder):  # before a second window opens over a session that is running
            tasks.append(found := task_to_resume(stored, task if stored is named else None))
        then, now = as_one_series(
            [stored.scripts, {sha256(found.script)[:8]: found.script_version}]
        )
        if then and then[-1:] != now:
            terminal.notes([f"{found.script} has changed since this session was last run."])
    if named.header.truth is not None:
        run_virtually(session, found)
        return terminal.summary(report_session(session, task=str(found.script)))

    choice = _tracker_choice(to_run[0], tracker)
    today, rig_file = rig_to_resume(to_run[0], rig)
    parts, changes = [], {}
    for stored, found in zip(to_run, tasks, strict=True):
        changes[stored.folder] = today.changes_from(stored.latest_rig, choice.kind != "none")
        _require_consent(changes[stored.folder], rig_file, rig_changed)
        # Without the tracker its settings are kept, to be compared when it is next used.
        kept = {"tracker": stored.latest_rig.tracker} if choice.kind == "none" else {}
        header = stored.header.model_copy(update={"rig": today.model_copy(update=kept)})
        found.build(header.condition).check(today.screen)
        parts.append(Part(found, header, stored.plan, stored.folder))

    def when_ready(part: Part, connected: Tracker | None) -> dict[str, Any]:
        stored = next(each for each in to_run if each.folder == part.folder)
        every = changes[part.folder] + _hardware_changes(stored, connected)
        _require_consent(every, rig_file, rig_changed)
        return {"rig_changes": every}

    first = to_run[0]
    terminal.out.print(f"Resuming after {first.n_done} of {first.n_planned} trials.")
    if len(battery) > 1:
        terminal.out.print(f"Still to do: {', '.join(each.header.task for each in to_run)}.")
    return run_in_person(parts, choice, rig_file, allow_no_vsync, no_console, when_ready)


def _tracker_choice(stored: StoredSession, given: str | None) -> TrackerChoice:
    from gazespan.lab.apparatus import TrackerChoice

    began_with = stored.header.tracker
    files = [s["recording"] for s in stored.logged("segment") if s.get("recording")]
    if began_with == "replay" and not (files or given):
        raise InputError("Name the recording again, with --tracker replay:FILE.")
    choice = TrackerChoice.parse(given or (f"replay:{files[-1]}" if files else began_with))
    if choice.kind not in (began_with, "none"):
        raise InputError(
            f"This session began with the tracker '{began_with}', and can go on only with that or "
            "with --tracker none."
        )
    return choice


def _hardware_changes(stored: StoredSession, tracker: Tracker | None) -> list[str]:
    used = [segment["tracker"] for segment in stored.logged("segment") if segment["tracker"]]
    if not (tracker and used):
        return []
    before, now = used[-1], tracker.describe()
    changed = [name for name in _HARDWARE if before.get(name) != now.get(name)]
    return [f"the tracker's {name} from {before.get(name)} to {now.get(name)}" for name in changed]


def _require_consent(changes: list[str], rig_file: Path, consented: bool) -> None:
    if changes and not consented:
        raise InputError(
            f"The rig ({rig_file}) has changed since this session was last run: "
            f"{'; '.join(changes)}. Put it back, or name the right rig file with --rig. To go on "
            "as it is now, run gazespan resume with --rig-changed: the change is then recorded for "
            "the trials to come, and the session is marked for review."
        )
