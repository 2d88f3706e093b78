"""Checks all that a session will show, play and signal, before the session starts."""

from gazespan.core.errors import InputError
from gazespan.core.records import Plan
from gazespan.core.rig import Screen
from gazespan.lab.scripts import variables_restored
from gazespan.lab.tasks import Task
from gazespan.paradigms.paradigm import require_room
from gazespan.runtime.preview import Preview, preview
from gazespan.runtime.session import Session
from gazespan.text.fit import require_fit


def walk_through(task: Task, plan: Plan, condition: int) -> Preview:
    paradigm, experiment = task.build(condition), task.load_experiment()

    def walk(session: Session) -> None:
        with variables_restored(task.script):
            experiment(session, paradigm)

    return preview(walk, paradigm, plan.model_copy(deep=True), paradigm.asides())


def check_screens(
    task: Task, plan: Plan, condition: int, screen: Screen, with_fonts: bool
) -> Preview:
    """Raises InputError for text that cannot be read. Gives the keys that the session needs."""
    found = walk_through(task, plan, condition)
    try:
        if not task.script_version:
            task.build(condition).check_for_bundled_script()
        for shapes in found.screens:
            require_fit(shapes, screen, with_fonts)
        for button in found.buttons:
            require_room(screen, button.box, f"The button for '{button.name}'")
        if not found.failure:
            _require_used(task, plan, found)
    except InputError as error:
        raise InputError(f"{task.source.name}: {error}") from error
    return found


def _require_used(task: Task, plan: Plan, found: Preview) -> None:
    """A name that never comes up is a typing error, and would cost a recording its triggers."""
    protocol = task.protocol
    unused = (protocol.triggers.keys() | protocol.speech.keys()) - found.used
    for condition in range(task.build().n_conditions) if unused else ():
        unused -= walk_through(task, plan, condition).used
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
