"""Runs one segment of a stored session on whatever devices it is given."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gazespan.core.devices import Devices, Display
from gazespan.core.errors import InputError
from gazespan.core.records import Header
from gazespan.core.rig import Rig
from gazespan.core.settings import sha256
from gazespan.core.streams import Stream, stream
from gazespan.lab.enrolment import versions
from gazespan.lab.preview import walk_through
from gazespan.lab.tasks import Task
from gazespan.runtime.progress import Progress
from gazespan.runtime.session import Session
from gazespan.runtime.signals import StopRequest
from gazespan.runtime.stage import Stage
from gazespan.simulate.eye import Eye
from gazespan.simulate.participant import SimulatedParticipant
from gazespan.simulate.tracker import MockTracker
from gazespan.store.reader import read_session
from gazespan.store.writer import SessionWriter, locked

OnTrial = Callable[[Progress], None]


def simulated_devices(task: Task, header: Header, display: Display) -> Devices:
    """Make a simulated participant who watches this display, and a mock tracker for them."""
    truth = task.paradigm.truth_model.model_validate(header.truth or {})
    behaviour, gaze, camera = (
        stream(header.seed, purpose, header.visit)
        for purpose in (Stream.BEHAVIOUR, Stream.EYE, Stream.CAMERA)
    )
    # The observer gets no condition, so it must read the keys or the D feature off the screen.
    observer = task.build().observer(truth, behaviour)
    eye = Eye(gaze, truth)
    tracker = MockTracker(eye, header.rig.screen, header.rig.tracker, display.now, camera)
    return SimulatedParticipant(observer, eye, display.now, task.protocol).devices(display, tracker)


def run_segment(
    folder: Path,
    task: Task,
    devices: Devices,
    on_trial: OnTrial = lambda progress: None,
    around: Callable[[Stage], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext,
    stop: StopRequest | None = None,
    rig: Rig | None = None,
    is_followed: bool = False,
) -> bool:
    """Begin the session, or go on with it, and return whether it was stopped.

    `rig` is today's, where that may not be the header's.
    """
    with locked(folder):
        stored = read_session(folder)
        if stored.finished:
            raise InputError(f"{folder} is finished. `gazespan score` makes its report again.")
        paradigm = task.build(stored.header.condition)
        rig = rig or stored.header.rig
        writer = SessionWriter(folder, sync=stored.header.truth is None)  # a pilot can be run again
        stage = Stage(devices, rig.screen, task.protocol, paradigm.asides(), writer.log, stop)
        ends_with_plan, pictures = True, {}
        if task.script_version:
            found = walk_through(task, stored.plan, stored.header.condition, rig.screen)
            planned = {block.name for block in stored.plan.blocks}
            ends_with_plan = found.main_blocks <= planned and not found.failure
            # Replay knows a script's own pictures by their contents.
            pictures = {path: sha256(Path(path)) for path in found.pictures if Path(path).is_file()}
        names = paradigm.trial_reader(paradigm).answer_names()
        session = Session(
            paradigm, stage, stored, writer, on_trial, ends_with_plan, is_followed, names
        )
        experiment = task.load_experiment()
        with around(stage):
            return session.run_segment(
                lambda session: experiment(session, paradigm),
                tracker=devices.tracker.describe() if devices.tracker else None,
                script_sha256=sha256(task.script),
                script_version=task.script_version,
                pictures=pictures,
                versions=versions(),
                rig=rig.model_dump(mode="json"),
                **devices.about,
            )
