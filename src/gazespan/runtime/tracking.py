"""Looks after the tracker between trials: calibration, trouble, and its own files."""

import contextlib
import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from gazespan.core.devices import Calibration, Stopped, Tracker, Transfer
from gazespan.core.errors import SetUpRequested, TrackerError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Attempt, GazeSpan
from gazespan.core.scene import Scene
from gazespan.gaze.live.centre import TRIALS_KEPT
from gazespan.runtime.outcome import Stop
from gazespan.runtime.recorder import TrialRecorder
from gazespan.runtime.stage import Stage
from gazespan.runtime.validation_entry import ask_for_validation
from gazespan.store.writer import DiskError, SessionWriter

MAX_PROBLEM_CHARACTERS = 360
_NO_SAMPLES = "The tracker sent no samples during the last trial."
_CHOICES = {"r": "reconnect", "c": "recalibrate", "w": "without_gaze", "s": "stop"}


class Tracking:
    """`active` is the tracker that trials record from: None while the session goes without gaze."""

    def __init__(
        self, stage: Stage, writer: SessionWriter, protocol: Protocol, unfetched: Sequence[str]
    ) -> None:
        self._stage, self._writer, self._protocol = stage, writer, protocol
        self._tracker = self.active = stage.devices.tracker
        self._files = list(unfetched)
        self._calibrated = False
        self._reports = False  # whether this connection's tracker has reported a calibration
        self._max_offset_deg = math.inf  # as in the last trial under fixation control
        self._trials_until_asking = 0  # again, after the experimenter chose not to calibrate

    def begin(self) -> None:
        if console := self._stage.devices.console:
            console.tell(has_tracker=bool(self._tracker), offset_deg=None)
        self._guarded(self._begin_file)

    def calibrate(self) -> None:
        if self.active:
            self._guarded(self._calibrate)

    def recalibrate(self) -> None:
        """Calibrate at the experimenter's request. If gaze was turned off, reconnect first."""
        if not self.active:
            self._guarded(self._reconnect)
        self.calibrate()

    def check_drift(self) -> None:
        if self.active and self._protocol.gaze.drift_check:
            self._guarded(self._check_drift)

    def stop_trial(
        self, recorder: TrialRecorder, attempt: Attempt
    ) -> tuple[GazeSpan | None, TrackerError | None]:
        """Stop recording, and store the gaze. With tracker trouble, that gaze counts as absent."""
        if not (recorder.tracker and recorder.dwell):
            return None, None
        tracker, samples, span = recorder.tracker, recorder.dwell.samples, None
        trouble = None if len(samples) else TrackerError(_NO_SAMPLES)
        try:
            tracker.stop_trial(attempt.variables())
        except TrackerError as error:
            trouble = error
        if recorder.offset is not None:
            span = self._writer.store_gaze(samples, recorder.offset, tracker.rate_hz)
        if recorder.allowance and not trouble:  # note where gaze rested, for the trials to come
            self._stage.centre.learn(recorder.gaze_before_cue())
            self._max_offset_deg = recorder.allowance.control.max_offset_deg
            self._trials_until_asking -= 1
            self._tell_offset()
        return span, trouble

    def recentre(self) -> None:
        """The experimenter vouches that the participant looked at the cross in the last trial."""
        self._writer.log("recentre", offset_deg=self._stage.centre.recentre())
        self._trials_until_asking = 0
        self._tell_offset()

    def should_ask_to_calibrate(self) -> bool:
        """Whether the offset is past its cap. It says so once, and again some trials later."""
        centre = self._stage.centre
        if self._trials_until_asking > 0 or not centre.is_beyond(self._max_offset_deg):
            return False
        self._writer.log("large_offset", offset_deg=centre.offset)
        self._trials_until_asking = TRIALS_KEPT
        return True

    def recover(self, error: TrackerError) -> None:
        """Ask the experimenter what to do, until something works."""
        while self._tracker:
            # A long message would push the menu off the screen. The log has the full text.
            problem = textwrap.shorten(str(error), MAX_PROBLEM_CHARACTERS)
            messages = self._protocol.messages
            menu = messages.menu(messages.tracker_trouble.format(problem=problem))
            choice = _CHOICES[self._stage.menus.choose([menu], _CHOICES)]
            self._writer.log("tracker_trouble", problem=str(error), choice=choice)
            if choice == "stop":
                raise Stop("tracker trouble")
            if choice == "without_gaze":
                self.active = None
                return
            try:
                if choice == "reconnect" or not self.active:  # or it would calibrate for nothing
                    self._reconnect(self._tracker)
                # A host that has restarted has lost its calibration, which a drift check shows.
                if choice == "reconnect" and self._calibrated:
                    self._check_drift(self._tracker)
                else:
                    self._calibrate(self._tracker)
                return
            except TrackerError as another:
                error = another

    def end(self) -> None:
        if self._tracker:
            fetch_files(self._tracker, self._files, self._writer)

    def _tell_offset(self) -> None:
        """Give the console what the next trial will allow for, once there is fixation control."""
        if (console := self._stage.devices.console) and self._max_offset_deg < math.inf:
            console.tell(offset_deg=math.hypot(*self._stage.centre.capped(self._max_offset_deg)))

    def _guarded(self, action: Callable[[Tracker], None]) -> None:
        try:
            if self._tracker:
                action(self._tracker)
        except TrackerError as error:
            self.recover(error)

    def _begin_file(self, tracker: Tracker) -> None:
        if name := tracker.begin_file():
            self._files.append(name)
            self._writer.log("tracker_file", name=name)

    def _reconnect(self, tracker: Tracker) -> None:
        self._reports = False
        tracker.reconnect()
        self._begin_file(tracker)
        self.active = tracker

    def _calibrate(self, tracker: Tracker) -> None:
        self._calibrated = False
        while not self._calibrated:
            with contextlib.suppress(SetUpRequested):
                before = tracker.describe()
                if result := self._in_set_up(tracker.calibrate):
                    self._log_changes(before, tracker.describe())
                    self._store_calibration(tracker, result)
                self._calibrated = True
        self._stage.centre.reset()
        self._trials_until_asking = 0
        self._tell_offset()

    def _log_changes(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        """During set-up, the operator may choose another eye or calibration type."""
        if changed := {name: value for name, value in after.items() if value != before.get(name)}:
            self._writer.log("tracker_changed", settings=changed)

    def _store_calibration(self, tracker: Tracker, result: Calibration) -> None:
        """Its errors come from the link, else from the tracker's file, else from the experimenter.

        The file is read now, because the numbers will not stay on the tracker's screen.
        """
        silent = result.mean_error_deg is None and result.source is None
        in_file = None
        if silent and self._files:
            (transfer,) = fetch_files(tracker, self._files[-1:], self._writer)
            if not transfer.error:
                in_file = tracker.read_file(self._writer.folder / self._files.pop())
            self._begin_file(tracker)
        if in_file and not in_file.calibration and self._reports:
            return  # set-up was left without calibrating, so the last calibration stands
        result = (in_file and in_file.calibration) or result
        self._reports = self._reports or result.source is not None
        if result.mean_error_deg is None:
            try:
                typed = ask_for_validation(self._stage.menus, self._protocol.messages)
            except SetUpRequested:
                self._reports = False  # this calibration has no validation, so ask again after it
                raise
            result = typed or result
        self._log(result)

    def _check_drift(self, tracker: Tracker) -> None:
        while True:
            try:
                result = self._in_set_up(tracker.check_drift)
            except SetUpRequested:
                self._calibrate(tracker)
            else:
                return self._log(result) if result else None

    def _in_set_up(self, action: Callable[[Stopped], Calibration | None]) -> Calibration | None:
        self._stage.frames.tell_console(Scene("calibration"))
        try:
            result = action(lambda: bool(self._stage.stop.reason))
        finally:
            self._stage.inputs.forget()
        if self._stage.stop.reason:
            raise Stop(self._stage.stop.reason)
        return result

    def _log(self, result: Calibration) -> None:
        fields = asdict(result)
        self._writer.log(fields.pop("kind"), **fields)


def fetch_files(tracker: Tracker, names: Sequence[str], writer: SessionWriter) -> list[Transfer]:
    transfers = tracker.fetch(names, writer.folder)
    for transfer in transfers:
        # On a full disk, the error that ended the session is the one to report.
        with contextlib.suppress(DiskError):
            writer.log("transfer", **asdict(transfer))
    return transfers
