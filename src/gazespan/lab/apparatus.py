"""Opens and checks the real devices, for a person's session or for `gazespan check`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from gazespan.core.devices import Devices, Tracker, TrackerSetup
from gazespan.core.errors import InputError
from gazespan.core.records import Header
from gazespan.core.scene import Scene, Text
from gazespan.core.words import listed
from gazespan.devices import trackers
from gazespan.devices.keyboard import PtbKeyboard
from gazespan.devices.pointer import WindowPointer
from gazespan.devices.speaker import SoundCard
from gazespan.devices.system import TrialPriority
from gazespan.devices.trigger_port import PulsedPort, open_port
from gazespan.devices.window import Window
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.enrolment import Part
from gazespan.lab.preview import Preview
from gazespan.lab.running import simulated_devices
from gazespan.lab.screens import check_screens
from gazespan.runtime import preflight
from gazespan.runtime.preflight import Check
from gazespan.runtime.stage import Stage, in_real_time
from gazespan.store.layout import is_session

_NO_HURRY = "Take the time you need"  # in several bundled protocols


@dataclass(frozen=True)
class TrackerChoice:
    kind: str
    recording: Path | None = None

    @classmethod
    def parse(cls, text: str) -> TrackerChoice:
        kind, _, file = text.partition(":")
        if kind.lower() not in (kinds := [*trackers(), "mock", "none"]):
            raise InputError(f"There is no tracker '{kind}'. Use {listed(kinds, 'or')}.")
        return cls(kind.lower(), Path(file) if file else None)


class Apparatus:
    """Every part is checked before the first begins. Each has its own connection to the tracker.

    The `stack` closes the devices.
    """

    def __init__(
        self,
        stack: contextlib.ExitStack,
        parts: Sequence[Part],
        choice: TrackerChoice,
        allow_no_vsync: bool,
        console: ConsoleLink | None = None,
    ) -> None:
        self._stack, self._choice, first = stack, choice, parts[0]
        self._console = console
        self._port: PulsedPort | None = None
        self._speaker: SoundCard | None = None
        self._tracker: Tracker | None = None
        self.checks = [preflight.check_disk(first.folder)]
        self.devices: Devices | None = None  # the first part's; None if a check failed
        screen, previews = first.header.rig.screen, []
        for part in parts:
            text, found = check_text(part)
            self.checks += [preflight.check_durations(screen, part.task.protocol), text]
            previews.append(found)
        if triggered := [part for part in parts if part.task.protocol.triggers]:
            self.checks.append(_tried("triggers", lambda: self._open_port(triggered[0].header)))
        if sounds := {sound for found in previews for sound in found.sounds}:
            self.checks.append(_tried("sound", lambda: self._open_speaker(sounds)))
        try:
            self._window = window = Window(screen, first.task.protocol.background)
            stack.callback(window.close)
            named = first.header.rig.participant_keyboard
            self.keyboard = keyboard = PtbKeyboard(window.window, console, named)
            has_cursor = first.header.rig.pointer == "mouse"
            self._pointer = WindowPointer(window.window, screen, window.now, has_cursor)
            window.console = console
        except InputError as error:
            self.checks.append(Check("display", "failed", str(error)))
            return
        self.checks += [
            preflight.check_resolution(screen, window.size_px),
            # A simulated session is a rehearsal, and is marked as one already.
            preflight.check_refresh(
                screen, window.refresh_hz, allow_no_vsync or first.header.simulated
            ),
            preflight.check_keyboard(keyboard.backend),
        ]
        for part, found in zip(parts, previews, strict=True):
            self.checks.append(preflight.check_layout(part.task.name, found.keys, keyboard.names))
            if found.stimuli:
                self.checks.append(_tried(f"{part.task.name} stimuli", partial(self._build, found)))
        stack.callback(self._close_tracker)
        try:
            devices = self.devices_for(first)
        except InputError as error:
            self.checks.append(Check("tracker", "failed", str(error)))
        if not any(check.status == "failed" for check in self.checks):
            self.devices = devices

    def ready(self) -> Devices:
        if self.devices is None:
            failures = (f"\n  {c.name}: {c.finding}" for c in self.checks if c.status == "failed")
            raise InputError("The rig is not ready, so nothing was started." + "".join(failures))
        return self.devices

    def devices_for(self, part: Part) -> Devices:
        window, choice = self._window, self._choice
        self._close_tracker()
        window.set_up(part.task.protocol, part.header.rig)
        devices = Devices(window, self.keyboard, None)
        if choice.kind == "mock":
            devices = simulated_devices(part.task, part.header, window)
        elif choice.kind != "none":
            rig, gaze, focused = part.header.rig, part.task.protocol.gaze, self.keyboard.peek
            setup = TrackerSetup(rig, gaze, window.now, window.window, focused, choice.recording)
            devices = replace(devices, tracker=trackers()[choice.kind](setup))
        self._tracker = devices.tracker
        self.checks = [check for check in self.checks if check.name != "tracker"]
        self.checks.append(_tracker_check(self._tracker, part.header))
        about = {
            "vsync": window.refresh_hz is not None,
            "measured_hz": window.refresh_hz,
            "checks": [asdict(check) for check in self.checks],
            "recording": choice.recording and str(choice.recording.resolve()),
        }
        return replace(
            devices,
            keyboard=self.keyboard,
            about=about,
            port=self._port,
            speaker=self._speaker,
            pointer=self._pointer,
            console=self._console,
            has_two_keyboards=bool(part.header.rig.participant_keyboard),
        )

    def check_calibration(self, part: Part) -> Check:
        """Connect as a later part will, which draws that part's calibration target."""
        name = f"{part.task.name} calibration"
        try:
            self.devices_for(part)
        except InputError as error:
            return Check(name, "failed", str(error))
        return Check(name, "ok", "its target can be drawn")

    @contextlib.contextmanager
    def in_real_time(self, stage: Stage) -> Iterator[None]:
        """Keep garbage collection and other programs from delaying a trial's frames."""
        with in_real_time(stage), contextlib.closing(TrialPriority()) as priority:
            # Without vsync the frame loop spins, and would starve the keyboard's thread.
            if self._window.refresh_hz:
                stage.frames.listeners.append(priority.follow)
            yield

    def _close_tracker(self) -> None:
        tracker, self._tracker = self._tracker, None
        if tracker:
            tracker.close()

    def _open_port(self, header: Header) -> Check | str:
        settings = header.rig.triggers
        if settings and settings.kind != "none":
            self._port = self._stack.enter_context(contextlib.closing(open_port(settings)))
            return f"{settings.kind} port {settings.address}"
        if settings or header.simulated:
            return Check("triggers", "warning", "There is no port, so codes are only stored.")
        raise InputError(
            "The protocol has triggers, and the rig file has no port. Add [triggers] to it, with "
            'its kind and address (see docs/rig.md); or kind = "none", to run without EEG.'
        )

    def _open_speaker(self, sounds: Collection[str]) -> Check:
        self._speaker = self._stack.enter_context(contextlib.closing(SoundCard()))
        self._speaker.prepare(sounds)
        return preflight.check_sound(len(sounds), self._speaker.delay_ms)

    def _build(self, found: Preview) -> str:
        for stimulus in found.stimuli.values():
            self._window.prepare([Scene("check", (stimulus,))])
        return "PsychoPy can make them"


def check_text(part: Part) -> tuple[Check, Preview]:
    task, header, name = part.task, part.header, f"{part.task.name} text"
    is_new = not is_session(part.folder)
    try:
        found = check_screens(task, part.plan, header.condition, header.rig.screen, True, is_new)
    except InputError as error:
        return Check(name, "failed", str(error)), Preview(task.protocol)
    if found.failure:
        problem = f"Only part was checked, as a walk through the script ended: {found.failure!r}"
        return Check(name, "warning", problem), found
    words = (shape.text for shapes in found.screens for shape in shapes if isinstance(shape, Text))
    if any(ms for _, ms in found.deadlines_ms) and any(_NO_HURRY in each for each in words):
        problem = f'It says "{_NO_HURRY}", but there is a deadline. Reword it under [text].'
        return Check(name, "warning", problem), found
    return Check(name, "ok", "it all fits the screen"), found


def _tried(name: str, action: Callable[[], Check | str]) -> Check:
    try:
        found = action()
    except InputError as error:
        return Check(name, "failed", str(error))
    return Check(name, "ok", found) if isinstance(found, str) else found


def _tracker_check(tracker: Tracker | None, header: Header) -> Check:
    if tracker is None:
        return Check("tracker", "ok", "none: no gaze will be recorded")
    found = "{kind} at {rate_hz:g} Hz".format(**tracker.describe())
    if header.simulated:
        return Check("tracker", "warning", f"{found}: the session will be marked SIMULATED.")
    if doubts := tracker.describe().get("doubts"):
        return Check("tracker", "warning", f"{found}. {' '.join(doubts)}")
    return Check("tracker", "ok", found)
