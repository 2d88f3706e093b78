"""Every key, click and console control comes through here, and is given its one role."""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple

from gazespan.core.devices import CLICK, CONTROLS, Devices, KeyPress, Responder
from gazespan.core.protocol import Keys
from gazespan.core.records import Keystroke
from gazespan.core.responses import nearest
from gazespan.core.scene import Aoi

ESCAPE = "escape"
_SHORTCUT_KEYS = {"lctrl", "rctrl", "lcommand", "rcommand"}
_GRACE_S = 1.0  # from a click on the console until the task has the keyboard back
_REFOCUS_S = 0.25  # a click this soon after the task has the keyboard back may be what gave it


class Role(Enum):
    ANSWER = "answers the question on the screen"
    CONTROL = "may move on, or ask for something such as a pause"
    IGNORED = "came from the wrong person, or at the wrong moment; it is only stored"
    TYPING = "was meant for another window; it is not even stored"


class Awaited(NamedTuple):
    """The keys that mean something at the screen that is up."""

    answers: Collection[str] = ()
    choices: Collection[str] = ()  # those that end the screen, without being answers
    requests: Collection[str] = ()  # those that are kept until they can be dealt with
    is_menu: bool = False  # whether it waits for the experimenter


class Request(NamedTuple):
    """An experimenter's key or control that is still to be dealt with."""

    key: str
    up_to_trial: float = float("inf")  # the trials up to this one were answered when it was pressed


class Inputs:
    """Reads all the devices as one, and keeps what the session must store or act on later."""

    def __init__(self, devices: Devices, keys: Keys) -> None:
        self._keyboard, self._console = devices.keyboard, devices.console
        self._now, self._advance = devices.display.now, keys.advance
        # The console is first: its click has asked for the keyboard by the time that is read.
        sources = (devices.console, devices.keyboard, devices.pointer)
        self._sources: list[Responder] = list(dict.fromkeys(filter(None, sources)))
        self._shortcut_keys = _SHORTCUT_KEYS - keys.names
        # Where the experimenter keys in the answers, the participant has no keyboard.
        self._tells_apart = devices.has_two_keyboards and not keys.correction_key
        self._keystrokes: list[Keystroke] = []
        self._counts_from = self._had_keyboard_at = self._clicks_count_from = 0.0
        self.requests: list[Request] = []
        self.keyboard_was_lost = False  # so an answer may have gone astray; the Stage clears it

    @property
    def console_is_open(self) -> bool:
        return bool(self._console and self._console.is_open)

    def accept(self, responder: Responder) -> None:
        self._sources.append(responder)

    def read(
        self, awaited: Awaited, buttons: Sequence[Aoi] = (), answered: float = float("inf")
    ) -> list[KeyPress]:
        """The answers and controls since the last call, oldest first.

        A click is named after its button. `answered` is the last trial that has its answer.
        """
        presses: list[KeyPress] = []
        for source in self._sources:
            presses += source.poll()
        if not self._keyboard.focused:
            self._clicks_count_from = self._now() + _REFOCUS_S
        if not presses:  # as on nearly every frame
            self._watch_keyboard(typed=False, clicked=False)
            return presses
        counted, typed = [], False
        for press in sorted(presses, key=lambda each: each.time):
            press = _on_button(press, buttons)
            role = self._role(press, awaited, typed)
            if role is Role.TYPING:
                typed = True
                continue
            time = round(press.time, 6)
            self._keystrokes.append(Keystroke(key=press.name, time=time, place=press.place))
            if role is Role.IGNORED:
                continue
            counted.append(press)
            if role is Role.CONTROL and (key := press.among(awaited.requests)):
                self.requests.append(Request(key, answered))
        self._watch_keyboard(typed, clicked=any(each.is_from_console for each in counted))
        return counted

    def _role(self, press: KeyPress, awaited: Awaited, follows_typing: bool) -> Role:
        if press.is_from_console:
            return Role.CONTROL
        is_answer = press.among(awaited.answers) is not None
        if press.place and (press.elsewhere or press.time < self._clicks_count_from):
            return Role.IGNORED
        is_participants = self._tells_apart and press.keyboard == "participant"
        if is_participants:
            is_typing = press.elsewhere and awaited.is_menu  # a note is written during a pause
        else:
            # Ctrl-F, say, is meant for the browser, although the task has the keyboard.
            is_shortcut = press.name in self._shortcut_keys and self.console_is_open
            is_typing = press.elsewhere or follows_typing or (is_shortcut and not is_answer)
        if is_typing:
            return Role.TYPING
        if press.time < self._counts_from:
            return Role.IGNORED
        is_experimenters = self._tells_apart and press.keyboard == "other"
        if is_answer:
            return Role.IGNORED if is_experimenters else Role.ANSWER
        # Participants press this key whenever they wait, so the experimenter has other ways on.
        if awaited.is_menu and press.among([self._advance]) and not is_experimenters:
            return Role.IGNORED if is_participants or self.console_is_open else Role.CONTROL
        return Role.CONTROL

    def _watch_keyboard(self, typed: bool, clicked: bool) -> None:
        """A click on the console borrows the keyboard, which is harmless if no key comes."""
        if self._tells_apart:  # the participant's keys count in whichever window
            return
        if self._keyboard.focused or clicked:
            self._had_keyboard_at = self._now()
        elif not self.console_is_open or self._now() > self._had_keyboard_at + _GRACE_S:
            self.keyboard_was_lost = True
        if typed:
            self.keyboard_was_lost = True

    def forget(self) -> None:
        """Act on no key pressed so far, such as those meant for the tracker's set-up screen."""
        self._counts_from = self._had_keyboard_at = self._now()
        self.read(Awaited(requests=CONTROLS))
        self.keyboard_was_lost = False

    def take_keystrokes(self) -> list[Keystroke]:
        """All that was pressed since this was last called, answers or not."""
        keystrokes, self._keystrokes = self._keystrokes, []
        return keystrokes

    def requested(self, keys: Collection[str]) -> str | None:
        """The earliest of these keys that is still to be dealt with."""
        return next((request.key for request in self.requests if request.key in keys), None)

    def drop_requests(self, keys: Collection[str]) -> None:
        self.requests = [request for request in self.requests if request.key not in keys]


def _on_button(press: KeyPress, buttons: Sequence[Aoi]) -> KeyPress:
    if press.place is None:
        return press
    button = nearest(buttons, press.place)
    return press._replace(name=CLICK + (button.name if button else ""))
