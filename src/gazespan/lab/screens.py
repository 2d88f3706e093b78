"""Checks all that a session will show, play and signal, before the session starts."""

import glob
from pathlib import Path

from gazespan.core import durations
from gazespan.core.errors import InputError
from gazespan.core.records import Plan
from gazespan.core.responses import GazeButton
from gazespan.core.rig import Screen
from gazespan.lab.preview import Preview, walk_through
from gazespan.lab.tasks import Task
from gazespan.paradigms.screens import require_room
from gazespan.text.fit import require_fit

_FURTHEST_AOI_DEG = 1000


def check_screens(
    task: Task, plan: Plan, condition: int, screen: Screen, with_fonts: bool, is_new: bool = True
) -> Preview:
    """Raises InputError for text that cannot be read. Gives the keys that the session needs.

    A session that is resumed (not `is_new`) goes on with the durations that it began with.
    """
    found = walk_through(task, plan, condition, screen)
    try:
        if is_new:
            task.protocol.require_sensible(screen)
        if is_new and task.script_version:
            _require_sensible_calls(found, screen)
            _require_sensible_scenes(found)
        if not task.script_version:
            task.protocol.require_used_by_bundled_script()
        for shapes in found.screens:
            require_fit(shapes, screen, with_fonts)
        for button in found.buttons:
            require_room(screen, button.box, f"The button for '{button.name}'")
        if not found.failure:
            if is_new and task.script_version:
                shown_ms = {phase: found.shown_ms.get(phase, []) for phase in found.phases}
                task.protocol.require_used_by_edited_script(task.names_used(), shown_ms)
            _require_used(task, plan, found, screen)
    except InputError as error:
        raise InputError(f"{task.source.name}: {error}") from error
    return found


def _require_sensible_calls(found: Preview, screen: Screen) -> None:
    for phase, shown_ms in found.shown_ms.items():
        short = [ms for ms in shown_ms if durations.is_too_short(ms, screen)]
        if len(short) > len(shown_ms) / 4:  # a random duration may be short now and then
            durations.require_showable(f"The duration of '{phase}'", short[0], screen)
    for phase, ms in found.deadlines_ms:
        durations.require_time_to_respond(f"The deadline of '{phase}'", ms)
    for phase, needed_ms, timeout_ms in found.waits_ms:
        durations.require_time_to_respond(f"The timeout of '{phase}'", timeout_ms)
        if needed_ms >= timeout_ms:
            raise InputError(
                f"'{phase}' waits for {needed_ms:g} ms of looking, and gives up after "
                f"{timeout_ms:g} ms. Give it a longer timeout_ms."
            )
    for control in found.controls:
        durations.require_showable("fixation.hold_ms", control.hold_ms, screen)
        durations.require_time_to_respond("fixation.timeout_ms", control.timeout_ms)
        durations.require_time_to_hold(control.hold_ms, control.timeout_ms)
    for button in found.buttons:
        if isinstance(button, GazeButton):
            durations.require_showable(f"hold_ms of '{button.name}'", button.hold_ms, screen)


def _require_sensible_scenes(found: Preview) -> None:
    for aois in found.aois:
        for aoi in aois:
            is_near = all(abs(deg) <= _FURTHEST_AOI_DEG for deg in vars(aoi.box).values())
            if not is_near or min(aoi.box.width, aoi.box.height) < 0:
                raise InputError(
                    f"The AOI '{aoi.name}' is {aoi.box}. Give it in degrees: its centre, and then "
                    "its width and height."
                )
            if len({each.box for each in aois if each.name == aoi.name}) > 1:
                raise InputError(
                    f"A scene has several AOIs called '{aoi.name}', and only the last would count "
                    "dwell. Give each its own name."
                )
    for colour in filter(None, found.colours):
        if (
            not isinstance(colour, tuple)
            or len(colour) != 3
            or min(colour) < 0
            or max(colour) > 255
        ):
            raise InputError(f"A shape's colour is {colour!r}. Give (red, green, blue), 0 to 255.")
    for path in map(Path, sorted(found.pictures)):
        # PsychoPy makes up for a suffix that is wrong or left out.
        if not (path.is_file() or any(path.parent.glob(f"{glob.escape(path.stem)}.*"))):
            raise InputError(
                f"The script shows the picture {path.resolve()}, which is not there. For a file "
                'beside the script, write Path(__file__).with_name("NAME").'
            )


def _require_used(task: Task, plan: Plan, found: Preview, screen: Screen) -> None:
    """A name that never comes up is a typing error, and would cost a recording its triggers."""
    protocol = task.protocol
    unused = (protocol.triggers.keys() | protocol.speech.keys()) - found.used
    for condition in range(task.build().n_conditions):
        if unused:  # another condition of the counterbalancing may have other words
            unused -= walk_through(task, plan, condition, screen).used
    phases = ", ".join(sorted(found.phases))
    for name in sorted(unused):
        if name in protocol.speech:
            raise InputError(
                f"[speech] has {name!r}, which no screen shows. Give a name from [text], or a "
                "whole line as it is shown."
            )
        fields = dict.fromkeys(
            name for block in plan.blocks for item in block.items[:1] for name in item
        )
        raise InputError(
            f"[triggers] has {name!r}, which no trial would send. The events are: {phases}. The "
            f"conditions are: {', '.join(fields)}, practice; for an answer also response, correct "
            "and question."
        )
    if unknown := set(protocol.photodiode) - found.phases:
        raise InputError(f"photodiode has {unknown.pop()!r}. The phases are: {phases}.")
    if unknown := protocol.buttons.keys() - {button.name for button in found.buttons}:
        raise InputError(f"[buttons] has {unknown.pop()!r}, which is no answer in this task.")
