"""Screens that wait for a key, between trials or while one is held."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from gazespan.core.devices import CONTROLS
from gazespan.core.protocol import Protocol
from gazespan.core.scene import Scene, Text
from gazespan.runtime.frames import FrameLoop
from gazespan.runtime.inputs import ESCAPE, Awaited

_KEYBOARD_LOST = "Paused, because the keyboard was used for another window."


class Menus:
    def __init__(self, frames: FrameLoop, protocol: Protocol, log: Callable[[str], None]) -> None:
        self._frames, self._inputs, self._log = frames, frames.inputs, log
        self._keys, self._messages = protocol.keys, protocol.messages

    def choose(
        self, pictures: Sequence[Scene], keys: Collection[str], requests: Collection[str] = ()
    ) -> str:
        """Loop these pictures, and return the key pressed.

        That is one of `keys`, or of `requests`. The latter is also kept as a request.
        """
        while True:
            # The console says who has the keyboard. Without it, only the screen can.
            if not self._inputs.console_is_open:
                self.pause_if_keyboard_was_lost()
            self._inputs.keyboard_was_lost = False
            # While the console has the keyboard, its buttons must stay as they are.
            if key := self._choose(pictures, keys, requests, not self._inputs.console_is_open):
                return key

    def typed(self, scene: Scene) -> list[str]:
        """Between trials: show a scene until keys come, and give them all, even the earliest."""
        frames = self._frames
        while True:
            self.pause_if_keyboard_was_lost()
            frames.load([scene])
            frames.awaited, frames.offered = Awaited(requests=CONTROLS), ()
            while not self._inputs.keyboard_was_lost:
                if presses := frames.go_on(scene):
                    return [press.name for press in presses]

    def pause_if_keyboard_was_lost(self) -> None:
        """Wait for the advance key. Escape or a control also ends the wait, as a request."""
        if not self._inputs.keyboard_was_lost:
            return
        self._log("focus_lost")
        advance = self._keys.advance
        wording = self._messages.focus_lost.format(advance_key=advance.upper())
        if self._inputs.console_is_open:
            wording = f"{_KEYBOARD_LOST}\n\n{advance.upper()}: go on"
        pause = replace(self._messages.menu(wording), name="pause")
        requests = filter(None, [ESCAPE, self._keys.correction_key, *CONTROLS])
        self._choose([pause], [advance], list(requests), ends_without_keyboard=False)
        self._log("focus_regained")

    def _choose(
        self,
        pictures: Sequence[Scene],
        keys: Collection[str],
        requests: Collection[str],
        ends_without_keyboard: bool,
    ) -> str:
        frames = self._frames
        if frames.recorder:
            for picture in pictures:
                frames.recorder.add_scene(picture)
        frames.load(frames.recorder.scenes if frames.recorder else pictures)
        is_menu = any(isinstance(s, Text) and s.audience == "waiting" for s in pictures[0].shapes)
        frames.offered = choices = [*keys, *requests]
        awaited = Awaited((), choices, {*requests, *CONTROLS} - set(keys), is_menu)
        try:
            press, _ = frames.loop(pictures, awaited, ends_without_keyboard=ends_without_keyboard)
        finally:
            self._inputs.keyboard_was_lost &= ends_without_keyboard
            frames.offered = None
        return press.name
