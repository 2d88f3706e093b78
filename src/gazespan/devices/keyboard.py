"""The Keyboard, through PsychoPy's psychtoolbox backend, which stamps keys as they are pressed."""

from __future__ import annotations

from collections import deque

from gazespan.core.devices import KeyPress
from gazespan.core.errors import InputError

_ALIASES = {"num_enter": "return"}


class PtbKeyboard:
    """`backend` is the one that PsychoPy really chose; preflight refuses any but "ptb"."""

    def __init__(self) -> None:
        from psychopy.hardware import keyboard

        try:
            self._keyboard = keyboard.Keyboard(backend="ptb" if keyboard.havePTB else "event")
        except OSError as error:
            raise InputError(
                f"Cannot read the keyboard: {error}\n"
                "On macOS, allow Input Monitoring for the terminal in System Settings."
            ) from error
        self.backend: str = self._keyboard.getBackend()
        self._reported: deque[KeyPress] = deque(maxlen=64)

    def poll(self) -> list[KeyPress]:
        # Either way of asking alone misses keys: those still held, or those already released.
        keys = self._keyboard.getKeys(waitRelease=False) + self._keyboard.getKeys(waitRelease=True)
        if not keys:
            return []
        # PsychoPy's key times are on the clock that flips are stamped with.
        presses = {KeyPress(_ALIASES.get(key.name, key.name), key.tDown) for key in keys}
        new = sorted(presses.difference(self._reported), key=lambda press: press.time)
        self._reported.extend(new)
        return new
