from contextlib import ExitStack

from gazespan.cli import options, terminal
from gazespan.core.errors import InputError
from gazespan.core.locks import sole_use_of_rig
from gazespan.core.waiting import waiting

_TEST_KEY = "z"  # French, German and US keyboards each have it somewhere else


@sole_use_of_rig()
def check(
    tasks: options.Tasks = None,
    tracker: options.TrackerName = None,
    out: options.DataFolder = None,
    rig: options.RigFile = None,
    allow_no_vsync: options.AllowNoVsync = False,
) -> None:
    """Test the screen, keyboard, tracker, disk and tasks. It asks for one key press."""
    from gazespan.lab.apparatus import Apparatus, TrackerChoice
    from gazespan.lab.enrolment import Part, plan_session
    from gazespan.lab.folder import find_rig, lab_folder
    from gazespan.lab.pilot import check_rehearsal
    from gazespan.lab.tasks import BUILT_IN, find_task
    from gazespan.runtime.round_trip import check_key, check_recording

    found = [find_task(name) for name in tasks or BUILT_IN]
    settings, rig_file = find_rig(rig, found[0].source)
    choice = TrackerChoice.parse(tracker or settings.tracker.kind)
    terminal.out.print(f"Rig: {rig_file}")
    data = out or lab_folder() / "data"
    parts = [
        Part(task, *plan_session(task, settings, "check", 1, choice.kind, 0, None), data)
        for task in found
    ]
    with ExitStack() as stack:
        apparatus = Apparatus(stack, parts, choice, allow_no_vsync)
        checks = list(apparatus.checks)
        if devices := apparatus.devices:
            checks.append(check_key(devices.display, devices.keyboard, _TEST_KEY))
            checks += check_recording(devices.display, devices.tracker) if devices.tracker else ()
            for part in parts[1:]:
                if choice.kind == "eyelink" and part.task.protocol.gaze.calibration_picture:
                    checks.append(apparatus.check_calibration(part))
    terminal.checks(checks)
    for task in found:
        with waiting(f"Rehearsing {task.name}"):
            checks.append(check_rehearsal(task, settings))
        terminal.checks(checks[-1:])
    if failed := [check.name for check in checks if check.status == "failed"]:
        raise InputError(f"The rig is not ready: see {', '.join(failed)} above.")
    verdict = "The rig is ready."
    if warned := [check.name for check in checks if check.status == "warning"]:
        verdict += f" But read the warnings: {', '.join(warned)}."
    terminal.out.print(verdict)
