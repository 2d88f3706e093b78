"""What the experimenter's keys, and the console's controls, do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from gazespan.core.devices import (
    CONSOLE,
    CONSOLE_PAUSE,
    CONTROLS,
    END,
    INSTRUCTIONS,
    NOTE,
    PAUSE,
    RECALIBRATE,
    RECENTRE,
)
from gazespan.core.protocol import Protocol
from gazespan.core.scene import Scene
from gazespan.runtime.inputs import ESCAPE, Request
from gazespan.runtime.outcome import ENDINGS, REASONS, STOP, Stop
from gazespan.runtime.progress import History
from gazespan.runtime.stage import Stage
from gazespan.runtime.tracking import Tracking
from gazespan.store.writer import SessionWriter


class Experimenter:
    """Deals with requests between trials, and with some of them while a trial is held."""

    def __init__(
        self,
        stage: Stage,
        tracking: Tracking,
        writer: SessionWriter,
        protocol: Protocol,
        history: History,
        answer_names: Mapping[str, str],
    ) -> None:
        self._stage, self._tracking, self._writer, self._history = stage, tracking, writer, history
        self._keys, self._messages, self._names = protocol.keys, protocol.messages, answer_names
        self._keeps_first = protocol.repeats_first_instructions
        self._instructions: Sequence[Scene] = ()  # those that the console can repeat
        self._is_paused = False
        stage.on_hold = self._handle_requests

    def note_instructions(self, screens: Sequence[Scene]) -> None:
        if screens and not (self._keeps_first and self._instructions):
            self._instructions = screens

    def present(self, scene: Scene) -> None:
        """Show a scene until the advance key, dealing with other keys as they come."""
        self._wait([scene], [self._keys.advance])

    def attend(self) -> None:
        """Deal with all that was asked for during the trial that has just ended."""
        stage = self._stage
        self.store_notes()
        if stage.stop.reason:
            raise Stop(stage.stop.reason)
        self._handle_requests()
        while stage.inputs.keyboard_was_lost:
            stage.menus.pause_if_keyboard_was_lost()
            self._handle_requests()

    def store_notes(self) -> None:
        console = self._stage.devices.console
        while console and console.notes:
            self._writer.log("note", text=console.notes[0])
            console.notes.pop(0)

    def offer_recalibration(self, wording: str) -> None:
        if self._wait([self._menu(wording)], [self._keys.advance, "c"]) == "c":
            self._tracking.recalibrate()

    def _wait(self, pictures: Sequence[Scene], choices: Collection[str]) -> str | None:
        """The choice that was made; None if the trial that is held must end first."""
        stage = self._stage
        while True:
            self._handle_requests()
            if stage.inputs.requested(ENDINGS):
                return None
            if (key := stage.menus.choose(pictures, choices, stage.request_keys)) in choices:
                return key

    def _handle_requests(self) -> None:
        inputs = self._stage.inputs
        while ready := list(filter(self._can_handle, inputs.requests)):
            request = min(ready, key=self._turn)
            inputs.requests = [each for each in inputs.requests if each != request]
            self._handle(request)

    def _can_handle(self, request: Request) -> bool:
        """A trial that is held is still recording, and its own answer is not stored yet."""
        if not self._stage.frames.recorder:
            return True
        if request.key == self._keys.correction_key:
            return request.up_to_trial <= len(self._history.attempts)
        return request.key in (PAUSE, NOTE, ESCAPE)

    def _turn(self, request: Request) -> int:
        """First comes what a stop would lose, then a stop, and then the rest."""
        if request.key in (NOTE, self._keys.correction_key):
            return 0
        return 1 if request.key in (ESCAPE, *ENDINGS) else 2

    def _handle(self, request: Request) -> None:
        key, stage = request.key, self._stage
        if key in CONTROLS and key != NOTE:
            self._writer.log("console", control=key.removeprefix(CONSOLE))
        if key == ESCAPE:
            if self._confirmed(self._messages.confirm_stop):
                stage.inputs.requests.append(Request(STOP))
        elif key in ENDINGS:
            raise Stop(REASONS[key])
        elif key == NOTE:
            self.store_notes()
        elif key == INSTRUCTIONS:
            for screen in self._instructions:
                self.present(screen)
        elif key in (self._keys.recalibrate, RECALIBRATE):
            self._tracking.recalibrate()
        elif key == RECENTRE:
            self._tracking.recentre()
        elif key in (self._keys.pause, PAUSE):
            self._pause(CONSOLE_PAUSE if key == PAUSE else "menu")
        elif key in stage.asides:
            self._wait(stage.asides[key], [self._keys.advance, key])
        else:
            self._correct(request.up_to_trial)

    def _pause(self, name: str) -> None:
        if self._is_paused:
            return
        self._writer.log("pause")
        menu = replace(self._menu(self._messages.paused), name=name)
        self._is_paused = True
        try:
            key = self._wait([menu], [self._keys.advance, self._keys.pause, "c"])
        finally:
            self._is_paused = False
        if key == "c":
            self._stage.inputs.requests.append(Request(self._keys.recalibrate))

    def _menu(self, wording: str) -> Scene:
        return self._messages.menu(wording.format(advance_key=self._keys.advance.upper()))

    def _confirmed(self, question: str) -> bool:
        """The console's End, which leaves the question open, counts as no."""
        menu = self._messages.menu(question)
        return self._stage.menus.choose([menu], ["y", "n"], [END]) == "y"

    def _correct(self, up_to_trial: float) -> None:
        """Offer each other response in place of the last answer that had been given."""
        attempt = self._history.last_answered(up_to_trial)
        if attempt is None or attempt.answer is None:
            return
        trial, old = attempt.trial, attempt.answer.response
        for new in (option for option in attempt.answer.options if option != old):
            question = self._messages.confirm_correction.format(
                trial=trial, old=self._names.get(old, old), new=self._names.get(new, new)
            )
            if self._confirmed(question):
                self._writer.log("correction", trial=trial, response=new, was=old)
                self._history.replace(attempt.corrected(new))
                return
