"""The one frame loop. Lab runs, pilots and previews differ only in its devices."""

import gc
import math
from collections.abc import Callable, Collection, Sequence

from gazespan.core.devices import Devices, KeyPress, Listener, PhaseOnset, Tracker
from gazespan.core.protocol import Protocol
from gazespan.core.records import Attempt
from gazespan.core.responses import GazeButton
from gazespan.core.rig import Screen
from gazespan.core.scene import Aoi, Scene
from gazespan.gaze.live.fixation_control import FixationMonitor
from gazespan.runtime.inputs import Awaited, Inputs
from gazespan.runtime.live_gaze import LiveGaze
from gazespan.runtime.looks import Watch, look_at
from gazespan.runtime.outcome import Interrupted, Stop
from gazespan.runtime.recorder import Moved, TrialRecorder
from gazespan.runtime.signals import StopRequest
from gazespan.runtime.soundtrack import Soundtrack
from gazespan.runtime.triggers import TriggerCodes

BLANK, END = Scene("blank"), Scene("end")
TOO_LATE = "too late"  # the name of the press that ends a wait which has run out
_PICTURE_S = 0.1  # how long each picture of a loop stays
_LATE_SAMPLES_S = 0.5  # the longest wait for a trial's last samples


class FrameLoop:
    """Each frame it flips, drains the tracker, tells the console, and reads the keys."""

    def __init__(
        self,
        devices: Devices,
        screen: Screen,
        protocol: Protocol,
        request_keys: Collection[str],
        stop: StopRequest,
        check_trial: Callable[[], None],
    ) -> None:
        """`check_trial` is called on each frame of a trial, and raises to cut it short."""
        self.devices, self.inputs, self.stop = devices, Inputs(devices, protocol.keys), stop
        self._screen, self._margin_ms = screen, protocol.gaze.blink_margin_ms
        self.codes, self._soundtrack = TriggerCodes(protocol.triggers), Soundtrack(protocol)
        self.listeners: list[Listener] = []
        self.counts_dwell = bool(devices.console)  # the running count is only for showing

        # What is on the screen.
        self.scene, self.flip = BLANK, 0.0
        self.awaited = self._running = Awaited(requests=request_keys)
        self.offered: Collection[str] | None = None  # to the console; None while a trial runs
        self._told_of_requests = False
        self._clickable: Sequence[Aoi] = ()
        self._watch: Watch | None = None
        self._followed: Moved | None = None  # the shapes that follow the pointer or gaze

        # The trial under way.
        self.recorder: TrialRecorder | None = None
        self.live: LiveGaze | None = None
        self.monitor: FixationMonitor | None = None
        self._check_trial = check_trial
        self._phase_triggers: dict[str, tuple[str, int] | None] = {}

    def start_trial(self, attempt: Attempt, tracker: Tracker | None, scenes: list[Scene]) -> None:
        self.load(scenes)
        names = {"pause", *(scene.name for scene in (*scenes, END))}
        self._phase_triggers = {name: self.codes.find(name, attempt) for name in names}
        recorder = TrialRecorder(attempt.trial, scenes, self._screen, tracker, self._margin_ms)
        if tracker:
            tracker.start_trial(attempt.trial, recorder.aois)
        self.recorder, self.live = recorder, LiveGaze(recorder, self._screen, self._margin_ms)
        self.awaited, self.offered = self._running, None
        gc.disable()  # a collection could drop a frame

    def finish_trial(self) -> None:
        """Blank the screen, and wait for the samples that can still bear on the trial's dwell."""
        if not ((recorder := self.recorder) and recorder.flips):
            return
        self._offer_pointer(BLANK, ())
        self._watch = None
        self._flip_to(BLANK)
        self._announce(recorder.trial, END)
        self._play(BLANK)
        recorder.end(self.flip)
        settled = self.flip + self._margin_ms / 1000
        self._collect()
        while recorder.awaits_samples(settled) and self.flip < settled + _LATE_SAMPLES_S:
            self._flip_to(BLANK)
            self._collect()

    def forget_trial(self) -> None:
        self.recorder = self.live = None
        gc.enable()

    def load(self, scenes: Sequence[Scene]) -> None:
        devices = self.devices
        devices.display.prepare(scenes)
        if devices.console:
            devices.console.prepare([*scenes, BLANK])
        if devices.speaker:
            devices.speaker.prepare([each for s in scenes for each in self._soundtrack.of(s)])

    def begin(
        self, scene: Scene, requested_ms: float | None = None, watch: Watch | None = None
    ) -> Sequence[KeyPress]:
        """The first frame of a phase. With no `watch`, gaze is watched for the scene's buttons."""
        recorder = self.recorder
        tracker = recorder and recorder.tracker
        looked_at = [each for each in scene.buttons if tracker and isinstance(each, GazeButton)]
        self._offer_pointer(scene, [each for each in scene.buttons if each not in looked_at])
        moved = self._flip_to(scene)
        if recorder:
            self._announce(recorder.trial, scene)
            recorder.begin_phase(scene, self.flip, requested_ms, self._play(scene))
            if moved:
                recorder.add_move(self.flip, moved)
        else:
            self._play(scene)
        self._watch = watch or (look_at(looked_at, self.live) if self.live and looked_at else None)
        presses = self._collect(is_busy=True)
        self.check()
        return presses

    def go_on(self, scene: Scene) -> Sequence[KeyPress]:
        """Any later frame of a phase."""
        moved = self._flip_to(scene)
        if moved and self.recorder:
            self.recorder.add_move(self.flip, moved)
        presses = self._collect()
        self.check()
        return presses

    def hold(self, ms: float) -> None:
        """Keep the scene that has just begun on the screen, until its last frame is up."""
        # Counting refreshes, not flips, keeps a dropped frame from lengthening the phase.
        last = self.flip + (self._screen.frames(ms) - 1.5) / self._screen.refresh_hz
        while self.flip < last:
            self.go_on(self.scene)

    def loop(
        self,
        pictures: Sequence[Scene],
        awaited: Awaited,
        limit_s: float = math.inf,
        watch: Watch | None = None,
        ends_without_keyboard: bool = True,
    ) -> tuple[KeyPress, float]:
        """The press that ends the loop, named as it is awaited, and its time from the onset.

        The loss of the keyboard ends the loop as a press with no name.
        """
        self.awaited, keys = awaited, {*awaited.answers, *awaited.choices}
        try:
            presses = self.begin(pictures[0], watch=watch)
            onset = self.flip
            while True:
                shown_s = self.flip - onset
                for press in presses:
                    name = press.among(keys)
                    # An answer must follow the onset. A request made just before it still holds.
                    is_request = name in awaited.requests and name not in awaited.answers
                    if name and (is_request or 0 <= press.time - onset <= limit_s):
                        return press._replace(name=name), max(0.0, press.time - onset)
                if self.inputs.keyboard_was_lost and ends_without_keyboard:
                    return KeyPress("", self.flip), shown_s
                if shown_s >= limit_s:
                    return KeyPress(TOO_LATE, self.flip), limit_s
                presses = self.go_on(pictures[int(shown_s / _PICTURE_S) % len(pictures)])
        finally:
            self.awaited = self._running

    def check(self) -> None:
        """Raise for whatever ends the trial or the session at this frame."""
        if self.stop.reason:
            raise Interrupted(self.stop.reason) if self.recorder else Stop(self.stop.reason)
        if self.recorder:
            self._check_trial()

    def leave_up(self, scene: Scene) -> None:
        """Show the `scene` and return at once. It stays until the next display."""
        self.load([scene])
        self._flip_to(scene)
        self._play(scene)
        self.tell_console(scene)

    def tell_console(self, scene: Scene) -> None:
        """Tell the console which `scene` is on the screen while the loop is not running."""
        if self.devices.console:
            self.devices.console.update(scene, (), None)
            self.devices.console.tell(waiting=[])

    def trigger(self, found: tuple[str, int] | None, time: float) -> None:
        if found and self.devices.port:
            self.devices.port.pulse(found[1])
        if found and self.recorder:
            self.recorder.add_trigger(*found, time)

    def _offer_pointer(self, scene: Scene, clickable: Sequence[Aoi]) -> None:
        """Show the pointer if the coming scene has a use for it."""
        self._clickable, self._followed = clickable, None
        if not (pointer := self.devices.pointer):
            return
        has_tracker = self.recorder and self.recorder.tracker
        if not (clickable or scene.follow or (scene.follow_gaze and not has_tracker)):
            pointer.hide()
        elif not (pointer.is_shown and scene.name == self.scene.name):
            # It starts at the centre, so that the last answer's button is no nearer than another.
            # Between several clicks on one display, it stays where it is.
            pointer.show_at_centre()

    def _flip_to(self, scene: Scene) -> Moved | None:
        """If shapes have moved with the pointer or gaze, this gives them."""
        display = self.devices.display
        moved = self._moved(scene) if scene.follow or scene.follow_gaze else None
        if moved:
            self._followed = moved
            display.follow(moved.shapes)
            if self.devices.console:
                self.devices.console.follow(moved.shapes)
        self.flip, self.scene = round(display.flip(scene), 6), scene
        if self.recorder:
            self.recorder.flips.append(self.flip)
        return moved

    def _moved(self, scene: Scene) -> Moved | None:
        before, pointer = self._followed, self.devices.pointer
        if scene.follow_gaze and self.live and self.live.recorder.tracker:
            place, time = self.live.latest(self.flip) or (None, None)
            shapes = tuple(scene.follow_gaze(place))
            # Gaze is never still, and is stored anyway, so only a change of the picture counts.
            return None if before and shapes == before.shapes else Moved(place, shapes, time)
        if (follow := scene.follow or scene.follow_gaze) and pointer:
            at = pointer.place
            return None if before and at == before.place else Moved(at, tuple(follow(at)))
        return None

    def _collect(self, is_busy: bool = False) -> Sequence[KeyPress]:
        """Drain every queued sample, and read the keys."""
        recorder, console, inputs = self.recorder, self.devices.console, self.inputs
        looks, counted, answered = [], None, math.inf
        if recorder:
            answered = recorder.trial if recorder.answers else recorder.trial - 1
        if recorder and recorder.tracker:
            batch = recorder.tracker.drain()
            # A phase's first frame has enough to do.
            counted = recorder.add_samples(batch, may_count=self.counts_dwell and not is_busy)
            if self.monitor:
                self.monitor.add(batch, self.flip)
            if self._watch:
                looks = self._watch(batch)
        if console:
            console.update(self.scene, self.offered, counted)
        presses = inputs.read(self.awaited, self._clickable, answered)
        if recorder and not self.devices.keyboard.focused:
            recorder.behind_another_window = True
        if console and (inputs.requests or self._told_of_requests):
            self._told_of_requests = bool(inputs.requests)
            console.tell(waiting=[request.key for request in inputs.requests])
        return presses + looks

    def _announce(self, trial: int, scene: Scene) -> None:
        self.trigger(self._phase_triggers.get(scene.name), self.flip)
        for listener in self.listeners:
            listener(PhaseOnset(trial, scene, self.flip))

    def _play(self, scene: Scene) -> list[str]:
        marked = self.recorder and self.recorder.marked
        sounds = self._soundtrack.of(scene, marked.correct if marked else None)
        if self.devices.speaker:
            self.devices.speaker.play(sounds)
        return sounds
