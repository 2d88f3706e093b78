from pathlib import PureWindowsPath
from typing import Annotated

import typer

from gazespan.cli import ask, options, terminal
from gazespan.cli.options import option
from gazespan.cli.resume import resume
from gazespan.core.errors import InputError
from gazespan.core.locks import sole_use_of_rig

_TASK_HELP = (
    "The name of a task in experiments/, or the path of a protocol. Several make a battery. "
    "Asked for, if none is given."
)


@sole_use_of_rig()
def run(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help=_TASK_HELP)] = None,
    participant: Annotated[str | None, option("ID", "Asked for, if it is not given.")] = None,
    visit: options.Visit = "1",
    tracker: options.TrackerName = None,
    out: options.DataFolder = None,
    rig: options.RigFile = None,
    seed: options.Seed = None,
    allow_no_vsync: options.AllowNoVsync = False,
    no_console: options.NoConsole = False,
) -> None:
    """Run a person in a PsychoPy window, then score and report."""
    from gazespan.cli.in_window import run_in_person
    from gazespan.lab.apparatus import TrackerChoice
    from gazespan.lab.enrolment import battery_of, enrol, resolve_id, unfinished_session
    from gazespan.lab.folder import find_rig, lab_folder, lab_tasks
    from gazespan.lab.tasks import find_task, resume_command
    from gazespan.store.identity import checked_visit

    found = [find_task(name) for name in tasks or ask.which_tasks(lab_tasks())]
    out = out or lab_folder() / "data"
    settings, rig_file = find_rig(rig, found[0].source)
    choice = TrackerChoice.parse(tracker or settings.tracker.kind)
    can_ask = participant is None or ask.at_terminal()
    if participant is None:
        participant, visit = ask.who(", ".join(task.name for task in found), visit)
    participant, today = resolve_id(participant, out), checked_visit(visit)

    for task in found:
        if not (unfinished := unfinished_session(out, participant, task, today)):
            continue
        before = unfinished.header
        offer = (
            f"{participant} has an unfinished {'SIMULATED ' if before.simulated else ''}session of "
            f"{task.name}: visit {before.visit}, begun on {before.created[:10]} with the tracker "
            f"'{before.tracker}', {unfinished.n_done} of {unfinished.n_planned} trials."
        )
        # A hurried Enter must not add today's visit to another, or to a rehearsal.
        likely = (before.visit, before.tracker) == (today, choice.kind)
        if can_ask and ask.confirm(f"{offer} Resume it?", default=likely):
            same_script = PureWindowsPath(before.script).name == task.script.name
            script = str(task.script) if same_script else None
            resume(unfinished.folder, tracker, allow_no_vsync, script, rig_file, False, no_console)
            resumed = {each.header.protocol_name for each in battery_of(unfinished)[0]}
            if others := [t for t in found if t is not task and t.protocol_name not in resumed]:
                names = " ".join(f'"{each.source}"' for each in others)
                command = f"gazespan run {names} --participant {participant} --visit {today}"
                terminal.notes(
                    [f"The other tasks that you named have not been run. Give: {command}"]
                )
            return
        how = f"{offer} To go on with it: {resume_command(unfinished.folder, task)}"
        if before.visit == today:
            raise InputError(
                f"{how}\nIt is never overwritten. To start afresh, use another --visit."
            )
        terminal.notes([how])

    parts = enrol(found, settings, out, participant, today, choice.kind, seed)
    for part in parts:
        terminal.out.print(f"Protocol: {part.task.source}")
        terminal.notes(part.notes)
    terminal.out.print(f"Rig: {rig_file}")
    run_in_person(parts, choice, rig_file, allow_no_vsync, no_console)
