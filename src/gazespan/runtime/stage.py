"""The Stage: what a trial asks of the frame loop, and what may hold it or cut it short."""

import contextlib
import gc
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from gazespan.core.devices import CLICK, CONTROLS, PAUSE, Devices, KeyPress, Tracker
from gazespan.core.errors import InputError, TrackerError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Answer, Attempt
from gazespan.core.responses import GazeButton
from gazespan.core.rig import Screen
from gazespan.core.scene import Aoi, Point, Scene
from gazespan.gaze.live.centre import GazeCentre
from gazespan.gaze.live.fixation_control import FixationControl, FixationMonitor
from gazespan.runtime.answers import answer_from
from gazespan.runtime.frames import TOO_LATE, FrameLoop
from gazespan.runtime.inputs import ESCAPE, Awaited
from gazespan.runtime.live_gaze import LiveGaze
from gazespan.runtime.looks import Watch, aois_named, dwell_on, look_at
from gazespan.runtime.menus import Menus
from gazespan.runtime.outcome import (
    ENDINGS,
    FOCUS_LOST,
    REASONS,
    FixationBroken,
    Interrupted,
    Outcome,
)
from gazespan.runtime.signals import StopRequest
from gazespan.runtime.triggers import ANSWER, answer_values

_REMINDER_MS = 1000


class Stage:
    """What a script's `trial` talks to: first `prepare`, then `show`, `fixate`, `ask` and `wait`.

    Parameters
    ----------
    devices, screen, protocol
        What it runs on, and the task's settings.
    asides : mapping
        By an experimenter's key, pictures that loop in place of a display that is waiting for a
        key. Their time is a phase of its own, and no part of the response time. A task that has one
        for the pause key is held whenever it is disturbed. Any other's trial is cut short.
    log : callable
        Gets the name of an event to store.
    stop : StopRequest, optional
        Checked on every frame.
    """

    def __init__(
        self,
        devices: Devices,
        screen: Screen,
        protocol: Protocol,
        asides: Mapping[str, Sequence[Scene]],
        log: Callable[[str], None] = lambda event: None,
        stop: StopRequest | None = None,
    ) -> None:
        keys, self._advance = protocol.keys, protocol.keys.advance
        own_keys = filter(None, (keys.pause, keys.recalibrate, keys.correction_key))
        self.request_keys = {ESCAPE, *own_keys, *asides, *CONTROLS}
        self.devices, self.asides, self.stop = devices, asides, stop or StopRequest()
        frames = FrameLoop(devices, screen, protocol, self.request_keys, self.stop, self._check)
        self.frames, self.inputs, self.menus = frames, frames.inputs, Menus(frames, protocol, log)
        self.centre = GazeCentre(screen)
        self.on_hold: Callable[[], None] = lambda: self.inputs.drop_requests([PAUSE, ESCAPE])
        self._screen, self._correction_key = screen, keys.correction_key
        self._can_hold = keys.pause in asides

        # The trial under way.
        self._attempt: Attempt | None = None
        self._tracker: Tracker | None = None
        self._answer_stands = False  # then Escape waits for the trial's end
        self._was_held_for: str | None = None
        self._reminder: Scene | None = None  # set while a departure would abort the trial

    # What a trial calls.

    @property
    def practice(self) -> bool:
        """Whether the trial under way is practice."""
        return bool(self._attempt and self._attempt.practice)

    def prepare(self, *scenes: Scene) -> None:
        """Build every scene that the trial may show, and start recording.

        Parameters
        ----------
        *scenes : Scene
            The trial may show these, and others that it makes from their shapes and AOIs.
        """
        assert self._attempt
        if self.frames.recorder and self.frames.recorder.flips:  # which would be lost
            raise InputError("Call stage.prepare once in a trial, with every scene that it shows.")
        every = [*scenes, *itertools.chain(*self.asides.values())]
        self.frames.start_trial(self._attempt, self._tracker, every)
        self._answer_stands, self._was_held_for = False, None

    def show(self, scene: Scene, ms: float) -> None:
        """Show a scene for a time.

        Parameters
        ----------
        scene : Scene
            Its name is the phase's.
        ms : float
            Milliseconds, which are rounded to whole frames. With 0 it is not shown at all.
        """
        if round(ms, 6) > 0:  # a difference of two equal durations may not be exactly 0
            self._prepared(scene)
            self.frames.begin(scene, ms)
            self.frames.hold(ms)

    def fixate(self, scene: Scene, ms: float, control: FixationControl, reminder: Scene) -> None:
        """Like `show`; under fixation control, it also waits for steady gaze on the centre.

        Parameters
        ----------
        scene, ms
            As for `show`.
        control : FixationControl
            If it is enabled, looking away between now and `ask` aborts the trial.
        reminder : Scene
            Shown when the trial is aborted.
        """
        if not (control.enabled and self._tracker):
            return self.show(scene, ms)
        frames, recorder = self.frames, self._prepared(scene).recorder
        now, offset = self.devices.display.now(), self.centre.capped(control.max_offset_deg)
        monitor = FixationMonitor(control, self._screen, self._tracker.rate_hz, now, offset)
        frames.monitor = monitor
        if control.max_offset_deg:
            recorder.allow_for(offset, control)
        frames.begin(scene)
        give_up = frames.flip + (ms + control.timeout_ms) / 1000
        frames.hold(ms)
        while not monitor.steady:
            if frames.flip > give_up:
                self._abort("no fixation", control, reminder)
            frames.go_on(scene)
        monitor.departures, self._reminder = 0, reminder

    def ask(
        self,
        scene: Scene,
        keys: Mapping[str, str] | None = None,
        expected: str | float | Mapping[str, str] | None = None,
        name: str = "",
        deadline_ms: float | None = None,
    ) -> Answer:
        """Show a scene until it is answered: by a key, a click or a look.

        Parameters
        ----------
        scene : Scene
            Each of its `buttons` is a way to answer.
        keys : mapping, optional
            The response that each key means.
        expected : str, float or mapping, optional
            The right response; for a scale or a wheel, the right value. Where the participant
            picks which of several questions to answer, the right response for each possible one.
        name : str, optional
            The answer is stored under this, or else under the scene's name.
        deadline_ms : float, optional
            With no answer by then, the answer is `missed`.

        Returns
        -------
        Answer
        """
        self._end_fixation_control()
        recorder, keys = self._prepared(scene).recorder, keys or {}
        choices = {**keys, **{CLICK + each.name: each.name for each in scene.buttons}}
        if not (choices or deadline_ms):
            raise InputError(f"Nothing can answer '{scene.name}'. Give it keys or buttons.")
        # A follow-up, such as a rating, does not undo the answer before it. Escape skips it.
        self._answer_stands = expected is None and bool(recorder.marked)
        limit_s = deadline_ms / 1000 if deadline_ms else math.inf
        self.devices.on_question(keys)
        try:
            press, rt_s = self._until(scene, choices, (), limit_s)
        finally:
            self.devices.on_question(None)
        answer = answer_from(press, choices, scene.buttons, expected, rt_s)
        name, self._answer_stands = name or scene.name, True
        if not answer.missed:
            values = answer_values(name, answer.response, answer.expected)
            now = round(self.devices.display.now(), 6)
            self.frames.trigger(self.frames.codes.find(ANSWER, self._attempt, values), now)
        recorder.add_answer(name, answer)
        return answer

    def wait(self, scene: Scene) -> None:
        """Show a scene until the advance key is pressed.

        Parameters
        ----------
        scene : Scene
            Its name is the phase's.
        """
        self._prepared(scene)
        self._until(scene, (), [self._advance])

    @property
    def has_tracker(self) -> bool:
        """Whether gaze is recorded in this trial. The experimenter may go on without it."""
        return self._tracker is not None

    def gaze(self) -> Point | None:
        """Where gaze is, as (x, y) in degrees. None if it is lost, or off the screen."""
        live = self._prepared()
        seen = live.latest(self.frames.flip)
        place = seen.place if seen else None
        live.recorder.add_gaze_use("gaze", self.frames.flip, place)
        return place

    def dwell(self, phase: str | None = None) -> dict[str, float]:
        """The milliseconds on each AOI so far in this trial. It lags by the blink margin.

        Parameters
        ----------
        phase : str, optional
            Count only the phases of this name.
        """
        live = self._prepared()
        if phase and phase not in {scene.name for scene in live.recorder.scenes}:
            raise InputError(f"stage.dwell was asked for {phase!r}, and no scene has that name.")
        dwell_ms = live.dwell_ms(phase)
        told = dict(dwell_ms) if self._tracker else None
        live.recorder.add_gaze_use("dwell", self.frames.flip, told)
        return dwell_ms

    def wait_for_look(
        self, scene: Scene, *at: str, hold_ms: float = 100, timeout_ms: float = 10_000
    ) -> bool:
        """Show a scene until gaze rests on an AOI. Return False if the time ran out first.

        Parameters
        ----------
        scene : Scene
            Its name is the phase's.
        *at : str
            The names of its AOIs that count. By default, all.
        hold_ms : float
            How long gaze must stay on one. With no tracker, the scene is shown for this long.
        timeout_ms : float
            The longest wait.
        """
        aois, live = aois_named(scene, at), self._prepared(scene)
        watch = look_at([GazeButton(aoi.name, aoi.box, hold_ms) for aoi in aois], live)
        return self._wait_for(scene, hold_ms, timeout_ms, aois, watch, "wait_for_look")

    def wait_for_dwell(
        self, scene: Scene, *on: str, total_ms: float, timeout_ms: float = 10_000
    ) -> bool:
        """Show a scene until it has been looked at enough. Return False if the time ran out first.

        Parameters
        ----------
        scene : Scene
            Dwell in the trial's earlier phases of the same name counts too.
        *on : str
            The names of its AOIs that count. By default, all.
        total_ms : float
            The dwell that they need together. With no tracker, the scene is shown for this long.
        timeout_ms : float
            The longest wait.
        """
        aois, live = aois_named(scene, on), self._prepared(scene)
        watch = dwell_on(aois, scene.name, total_ms, live)
        return self._wait_for(scene, total_ms, timeout_ms, aois, watch, "wait_for_dwell")

    # What the session calls.

    def run(
        self, attempt: Attempt, tracker: Tracker | None, trial: Callable[[], Answer | None]
    ) -> Outcome:
        """Run `trial` as this attempt, with gaze from this tracker, and blank the screen."""
        self._attempt, self._tracker = attempt, tracker
        answer = failure = None
        try:
            try:
                answer = trial()
            except (Interrupted, FixationBroken, TrackerError) as error:
                failure = error
            if answer and not isinstance(answer, Answer):
                raise InputError(
                    f"`trial` returned {answer!r:.40}. Return the one answer that is scored, as "
                    "stage.ask gave it, or nothing. Put other values in `item`."
                )
            self._end_fixation_control()
            self.frames.finish_trial()
            return Outcome(answer, failure, self.frames.recorder)
        finally:
            self._attempt = self._tracker = None
            self.frames.forget_trial()

    def _prepared(self, scene: Scene | None = None) -> LiveGaze:
        """Refuse a trial that has not prepared this `scene`, or has not prepared at all."""
        live = self.frames.live
        if scene and not (live and live.recorder.is_prepared(scene)):
            raise InputError(f"Pass the scene {scene.name!r} to stage.prepare before showing it.")
        if not live:
            raise InputError("Gaze is recorded from stage.prepare on, so call that first.")
        return live

    def _wait_for(
        self,
        scene: Scene,
        needed_ms: float,
        timeout_ms: float,
        aois: Sequence[Aoi],
        watch: Watch,
        call: str,
    ) -> bool:
        """Only a timeout gives False, so a script's loop ends with no tracker, or on Escape."""
        self._end_fixation_control()  # a look elsewhere is now wanted
        self.devices.on_look_awaited(aois)
        looks, looked = [CLICK + aoi.name for aoi in aois], None
        try:
            if self._tracker:
                press, _ = self._until(scene, looks, (), timeout_ms / 1000, watch)
                looked = None if press.name == ESCAPE else press.name != TOO_LATE
            else:
                self.show(scene, needed_ms)
        finally:
            self.devices.on_look_awaited(())
        self._prepared().recorder.add_gaze_use(call, self.frames.flip, looked)
        return looked is not False

    def _until(
        self,
        scene: Scene,
        answers: Collection[str],
        choices: Collection[str],
        limit_s: float = math.inf,
        watch: Watch | None = None,
    ) -> tuple[KeyPress, float]:
        """The press that ends the wait, and how long the scene itself was shown."""
        inputs, shown_s, holds = self.inputs, 0.0, (PAUSE, ESCAPE)
        urgent = [*holds, *ENDINGS, *self.asides]
        while True:
            self.frames.check()  # what waited while an earlier answer stood may end the trial now
            if inputs.requested(ENDINGS) or (self._answer_stands and inputs.requested([ESCAPE])):
                return KeyPress(ESCAPE, self.frames.flip), shown_s
            if hold := inputs.requested(holds):
                self.on_hold()
                self._was_held_for = REASONS[hold]
            elif inputs.keyboard_was_lost:
                self.menus.pause_if_keyboard_was_lost()
                self.on_hold()
                self._was_held_for = FOCUS_LOST
            elif aside := inputs.requested(self.asides):
                self._show_aside(aside)
            else:
                awaited = Awaited(answers, [*choices, *urgent], self.request_keys)
                press, seconds = self.frames.loop([scene], awaited, limit_s - shown_s, watch)
                shown_s += seconds
                if press.name in (*answers, *choices, TOO_LATE):
                    return press, shown_s

    def _show_aside(self, key: str) -> None:
        """Until it is ended, or something else is asked for. In that case it comes back."""
        awaited = Awaited((), [self._advance, *self.request_keys], self.request_keys)
        pressed = self.frames.loop(self.asides[key], awaited)[0].name
        if pressed in (self._advance, key):
            self.inputs.drop_requests(self.asides)
        elif pressed == self._correction_key:
            self.on_hold()

    def _check(self) -> None:
        """Raise for whatever cuts the trial short at this frame."""
        if not self._answer_stands:
            cutting_short = ENDINGS if self._can_hold else REASONS
            if self.inputs.requests and (key := self.inputs.requested(cutting_short)):
                raise Interrupted(REASONS[key])
            if self.inputs.keyboard_was_lost and not self._can_hold:
                raise Interrupted(FOCUS_LOST)
            if self._was_held_for and not self._can_hold:  # memory would not last through a pause
                raise Interrupted(self._was_held_for)
        if self._reminder and (monitor := self.frames.monitor) and monitor.departures:
            reason = f"gaze left fixation in {self.frames.scene.name}"
            self._abort(reason, monitor.control, self._reminder)

    def _abort(self, reason: str, control: FixationControl, reminder: Scene) -> None:
        self._end_fixation_control()
        self.show(reminder, _REMINDER_MS)
        raise FixationBroken(reason, control)

    def _end_fixation_control(self) -> None:
        self.frames.monitor = self._reminder = None


@contextlib.contextmanager
def in_real_time(stage: Stage) -> Iterator[None]:
    """Freeze PsychoPy's objects, so that garbage collection between trials is quick."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
