"""Runs a script on virtual devices, to learn what it will show and which keys it will need."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from gazespan.core.devices import TONES, Listener, PhaseOnset, Responder
from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Answer, Attempt, Block, Plan
from gazespan.core.responses import followers
from gazespan.core.rig import Screen
from gazespan.core.scene import Aoi, Picture, Ring, Scene, Shape, Stimulus, Text, message
from gazespan.gaze.live.fixation_control import FixationControl
from gazespan.lab.scripts import variables_restored
from gazespan.lab.tasks import Task
from gazespan.paradigms.paradigm import Paradigm
from gazespan.runtime.replacement import Dealer
from gazespan.runtime.session import Session, count_block, perform
from gazespan.runtime.soundtrack import Soundtrack
from gazespan.runtime.stage import Stage
from gazespan.runtime.tracking import MAX_PROBLEM_CHARACTERS
from gazespan.runtime.triggers import ANSWER, answer_values
from gazespan.simulate.display import VirtualDisplay
from gazespan.simulate.eye import Eye
from gazespan.simulate.observer import Reaction
from gazespan.simulate.participant import SimulatedParticipant

# A script may sleep, or wait for answers that chance never gives. A trial takes about 1 ms.
_MAX_S, _MAX_TRIAL_S = 5, 0.01
_FLIPS_PER_S = 0.2  # so few that nearly every phase is over in one frame


class Preview:
    """What a walk through a script has found."""

    def __init__(self, protocol: Protocol, n_trials: int = 0) -> None:
        self.screens: dict[tuple[Shape, ...], None] = {}  # the shapes of each scene that has text
        self.stimuli: dict[str, Stimulus] = {}  # one for each kind, and each file that it names
        self.pictures: set[str] = set()
        self.colours: set[Any] = set()
        self.aois: set[tuple[Aoi, ...]] = set()  # each scene's
        self.buttons: set[Aoi] = set()
        self.sounds = set(TONES if protocol.feedback_tones else ())
        self.keys = protocol.keys.names
        self.only_keys = True  # whether every answer must come from the keyboard
        self.phases = {"end"}
        self.used: set[str] = set()  # the names in [speech] and [triggers] that came up
        self.shown_ms: dict[str, list[float]] = defaultdict(list)  # by phase
        self.deadlines_ms: set[tuple[str, float]] = set()
        self.waits_ms: set[tuple[str, float, float]] = set()  # for gaze: needed, and the timeout
        self.controls: set[FixationControl] = set()
        self.main_blocks: set[str] = set()
        self.attempts: dict[str, list[Attempt]] = {}  # by their block's repr, so none runs twice
        self.failure: Exception | None = None  # what ended the walk early
        self._soundtrack = Soundtrack(protocol)
        self._deadline = time.monotonic() + _MAX_S + _MAX_TRIAL_S * n_trials
        problem = ("mistake " * MAX_PROBLEM_CHARACTERS)[:MAX_PROBLEM_CHARACTERS]
        values = dict.fromkeys(("trial", "old", "new", "average", "maximum"), "000")
        values |= {"problem": problem, "advance_key": protocol.keys.advance.upper()}
        self.note(*(message(wording.format(**values)) for _, wording in protocol.messages))

    def note(self, *scenes: Scene) -> None:
        """Take note of these scenes. This also ends a walk that has taken too long."""
        if time.monotonic() > self._deadline:
            raise TimeoutError("it took too long")
        for scene in scenes:
            if any(isinstance(shape, Text) for shape in scene.shapes):
                self.screens[scene.shapes] = None
            for shape in (*scene.shapes, *followers(scene)):
                if isinstance(shape, Stimulus):
                    words = [v for v in shape.settings.values() if isinstance(v, str | Path)]
                    self.stimuli.setdefault(repr([shape.name, *shape.settings, *words]), shape)
                drawn = shape.simplified if isinstance(shape, Stimulus) else shape
                if isinstance(drawn, Picture):
                    self.pictures.add(str(drawn.path))
                else:
                    self.colours.update(
                        drawn.colours if isinstance(drawn, Ring) else [drawn.colour]
                    )
            self.aois.add(scene.aois)
            self.buttons.update(scene.buttons)
            self.sounds.update(self._soundtrack.of(scene))
            self.used.update(self._soundtrack.spoken(scene))


def walk_through(task: Task, plan: Plan, condition: int, screen: Screen) -> Preview:
    """Walk twice, passing every block and then failing it, to see both sides of a criterion."""
    paradigm, experiment = task.build(condition), task.load_experiment()
    found = Preview(task.protocol, plan.n_trials)
    for passing in (True, False):
        try:
            with variables_restored(task.script):
                walk = _Walk(found, paradigm, plan, screen, passing)
                experiment(cast(Session, walk), paradigm)
        except InputError:
            raise
        except SystemExit:
            continue
        except Exception as error:  # the script may depend on something that only a real run has
            found.failure = error
    return found


class _Guesser:
    """An observer who knows no question, and so answers each at once and at random."""

    def see(self, shapes: Sequence[Shape]) -> Reaction:
        return Reaction(after_s=0)


class _NotingStage(Stage):
    """The real Stage. It also notes what a trial asks for that one run of it does not show."""

    def __init__(self, found: Preview, task: Paradigm[Protocol], screen: Screen) -> None:
        clock, eye = VirtualDisplay(_FLIPS_PER_S), Eye(np.random.default_rng(0))
        self._found = found
        self._hand = SimulatedParticipant(_Guesser(), eye, clock.now, task.protocol)
        super().__init__(self._hand.devices(clock, None), screen, task.protocol, task.asides())
        self.frames.listeners.append(self._note_phase)

    def _note_phase(self, onset: PhaseOnset) -> None:
        self._found.note()
        # A script that polls gaze shows one scene many times, and here each time takes seconds.
        self._hand.went_on_at = onset.time

    def prepare(self, *scenes: Scene) -> None:
        self._found.note(*scenes)
        super().prepare(*scenes)

    def fixate(self, scene: Scene, ms: float, control: FixationControl, reminder: Scene) -> None:
        self._found.controls.add(control)
        super().fixate(scene, ms, control, reminder)
        self.note_event(reminder.name)

    def ask(
        self,
        scene: Scene,
        keys: Mapping[str, str] | None = None,
        expected: str | float | Mapping[str, str] | None = None,
        name: str = "",
        deadline_ms: float | None = None,
    ) -> Answer:
        self._found.buttons.update(scene.buttons)
        self._found.deadlines_ms.add((scene.name, deadline_ms or 0))
        if self._found.only_keys:
            self._found.keys.update(keys or ())
        answer = super().ask(scene, keys, expected, name, deadline_ms)
        for option in answer.options:
            self.note_event(ANSWER, answer_values(name or scene.name, option, answer.expected))
        return answer

    def _wait_for(self, scene: Scene, needed_ms: float, timeout_ms: float, *how: Any) -> bool:
        self._found.waits_ms.add((scene.name, needed_ms, timeout_ms))
        return super()._wait_for(scene, needed_ms, timeout_ms, *how)

    def note_event(self, event: str, values: Mapping[str, object] | None = None) -> None:
        self._found.phases.add(event)
        if trigger := self.frames.codes.find(event, self._attempt, values):
            self._found.used.add(trigger[0])


class _Walk:
    """Stands in for the Session: it has the calls that a script may make, and stores nothing."""

    def __init__(
        self, found: Preview, task: Paradigm[Protocol], plan: Plan, screen: Screen, passing: bool
    ) -> None:
        self.plan, self._dealer = plan.model_copy(deep=True), Dealer(task, plan)
        self._found, self._task, self._passing = found, task, passing
        self._stage = _NotingStage(found, task, screen)
        self._run_before: set[str] = set()
        self._main_blocks: set[str] = set()
        self.completed: list[Attempt] = []
        found.keys.update(self._stage.asides)
        for pictures in self._stage.asides.values():
            found.note(*pictures)
            self._stage.note_event(pictures[0].name)

    def listen(self, listener: Listener) -> None:
        """A listener may drive hardware, so it is not called."""

    def accept(self, responder: Responder) -> None:
        self._found.only_keys = False

    def now(self) -> float:
        return self._stage.devices.display.now()

    def calibrate(self) -> None:
        self._found.note()

    def show(self, *screens: Scene) -> None:
        self._found.note(*screens)

    def run(self, block: Block) -> float:
        """A block that is run again passes, so that a loop of practice ends."""
        self._found.note()
        count_block(block, self._main_blocks)
        self._found.main_blocks |= self._main_blocks
        if (key := repr(block)) not in self._found.attempts:
            if block.items:
                self._dealer.next_item(block, 0, self.completed, np.random.default_rng(0))
            attempts = [self._try_out(block, slot) for slot in range(len(block.items))]
            self._found.attempts[key] = [each for each in attempts if each.status == "completed"]
        passed = self._passing or block.name in self._run_before
        self._run_before.add(block.name)
        guessed = self._found.attempts[key]
        self.completed = [*self.completed, *(map(_put_right, guessed) if passed else guessed)]
        return float(passed)

    def practise(self, criterion: float, again: Scene) -> None:
        for block in self.plan.practice_rounds:
            self.run(block)
        self.show(again)

    def finish(self, farewell: Scene) -> None:
        self.show(farewell)

    def _try_out(self, block: Block, slot: int) -> Attempt:
        begun = Attempt.begun(len(self.completed) + slot + 1, 1, block, slot, block.items[slot])
        outcome = perform(self._task, self._stage, begun, None)
        if recorder := outcome.recorder:
            self._found.used.update(name for name, *_ in recorder.triggers)
            for phase in recorder.begun:
                self._found.phases.add(phase.scene.name)
                if phase.requested_ms:
                    self._found.shown_ms[phase.scene.name].append(phase.requested_ms)
        return outcome.applied_to(begun)


def _put_right(attempt: Attempt) -> Attempt:
    expected = attempt.answer and attempt.answer.expected
    return attempt.corrected(expected) if expected else attempt
