"""The Tracker: the order in which an EyeLink is set up, records trials and hands over its files."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from gazespan.core.devices import Calibration, Clock, Stopped, Tracker, TrackerFile, Transfer, never
from gazespan.core.errors import SetUpRequested, TrackerError
from gazespan.core.protocol import GazeSettings
from gazespan.core.rig import PixelBox, Rig
from gazespan.core.samples import NO_SAMPLES, Samples
from gazespan.devices.eyelink import calibration, configuration, edf, messages
from gazespan.devices.eyelink.callbacks import set_up_display
from gazespan.devices.eyelink.graphics import calibration_graphics, rehearse
from gazespan.devices.eyelink.link import Link
from gazespan.devices.eyelink.stream import Stream
from gazespan.devices.eyelink.vendor import load_graphics, load_pylink
from gazespan.gaze.recordings.edf import after_trial, calibration_in, read_messages, recorded_trials

_FIRST_SAMPLE_WAIT_MS = 1000
_LEAD_IN_MS = 100
_EYES = {0: "left", 1: "right", 2: "both"}  # as eyeAvailable numbers them
_BLACK, _WHITE = 0, 15  # of the host's palette


class EyeLinkTracker(Tracker):
    """`window` is PsychoPy's. Without one, no calibration targets are drawn.

    `focused` is asked throughout set-up, whose keys count only while it is true.
    """

    def __init__(
        self,
        rig: Rig,
        gaze: GazeSettings,
        now: Clock,
        window: Any = None,
        focused: Callable[[], bool] = lambda: True,
    ) -> None:
        self._focused = focused
        self._rig, self._gaze, self._now, self._window = rig, gaze, now, window
        self.rate_hz = rig.tracker.rate_hz
        self._calibration_type = f"HV{gaze.points_on(rig.tracker.mount)}"
        self._link = Link(load_pylink(), str(rig.tracker.address))
        if window is not None:
            load_graphics()  # before any connection is made
        self._last_name: str | None = None
        self._file_open = False
        self._stream: Stream | None = None
        self._trouble: Exception | None = None  # met in a timed phase, kept for stop_trial
        self._unmarked: int | None = None  # the trial under way, until its first phase
        self.reconnect()
        if window is not None:
            try:
                rehearse(self._link, window, rig.screen, gaze)
            except BaseException:
                self.close()
                raise

    def describe(self) -> dict[str, Any]:
        settings = self._rig.tracker.model_dump(mode="json")
        return (
            settings | {"kind": "eyelink", "calibration_type": self._calibration_type} | self._host
        )

    def reconnect(self) -> None:
        self.close()
        self._link.open()
        try:
            self._host = configuration.configure(
                self._link, self._rig, self._gaze, self._calibration_type
            )
        except BaseException:
            self._link.close()
            raise
        self._configured = True

    def begin_file(self) -> str:
        if not self._configured:
            self.reconnect()
        self._last_name = name = edf.new_name(self._last_name)
        self._file_open = False
        edf.open_file(self._link, name)
        self._link.write(f"DISPLAY_COORDS {configuration.pixel_coords(self._rig.screen)}")
        self._file_open = True
        return name

    def calibrate(self, stopped: Stopped = never) -> Calibration | None:
        result = self._set_up(lambda: calibration.calibrate(self._link), stopped)
        if result:
            self._keep(configuration.read_after_set_up(self._link, self._rig.tracker))
        return result

    def _keep(self, chosen: Mapping[str, str]) -> None:
        """The calibration holds for the operator's choices, so a reconnection must repeat them."""
        self._calibration_type = chosen.get("calibration_type", self._calibration_type)
        if eye := chosen.get("eye"):
            tracker = self._rig.tracker.model_copy(update={"eye": eye})
            self._rig = self._rig.model_copy(update={"tracker": tracker})

    def check_drift(self, stopped: Stopped = never) -> Calibration | None:
        return self._set_up(lambda: calibration.check_drift(self._link, self._rig.screen), stopped)

    def start_trial(self, trial: int, aois: Mapping[str, PixelBox]) -> None:
        link, pylink = self._link, self._link.pylink
        self._stream = self._trouble = None
        link.go_offline()
        if not self._file_open:
            raise TrackerError("The EyeLink has no file open to record in. Reconnect.")
        self._draw_on_host(trial, aois)
        link.write(*messages.trial_start(trial, aois))
        link.discard_queue()  # the last trial's tail
        with link.asked_to("start recording") as eyelink:
            if code := eyelink.startRecording(1, 1, 1, 1):
                raise link.failure("start recording", f"code {code}")
            try:
                began = eyelink.waitForBlockStart(_FIRST_SAMPLE_WAIT_MS, 1, 0)
            except RuntimeError:  # pylink raises on a time-out, though its docstring promises 0
                began = False
            if not began:
                eyelink.stopRecording()
                raise link.failure("start recording", "no samples came over the link")
            if (eye := _EYES.get(eyelink.eyeAvailable())) and eye != self._rig.tracker.eye:
                eyelink.stopRecording()
                raise TrackerError(
                    f'The Host PC sends eye = "{eye}", and the session is set to eye = '
                    f'"{self._rig.tracker.eye}". Reconnect to set it back, or stop, change the '
                    "rig file, and resume."
                )
            pylink.pumpDelay(_LEAD_IN_MS)
            self._unmarked = trial
            self._stream = Stream(pylink, eyelink, self.rate_hz, self._now)

    def mark(self, phase: str, onset: float) -> None:
        self._send_now(messages.phase_onset(phase, self._now() - onset))
        if self._unmarked is not None:
            for message in messages.viewer_files(self._unmarked, self._now() - onset):
                self._send_now(message)
            self._unmarked = None

    def mark_trigger(self, code: int, time: float) -> None:
        self._send_now(messages.trigger(code, self._now() - time))

    def _send_now(self, message: str) -> None:
        if self._stream is None or self._trouble:
            return
        try:
            self._link.send(message)
        except Exception as error:  # the participant finishes the trial, whatever the error
            self._trouble = error

    def drain(self) -> Samples:
        if self._stream is None or self._trouble:
            return NO_SAMPLES
        try:
            return self._stream.drain()
        except Exception as error:  # as in `mark`
            self._trouble = error
            return NO_SAMPLES

    def stop_trial(self, variables: Mapping[str, object]) -> None:
        stream, self._stream = self._stream, None
        if stream is None:
            return
        with self._link.asked_to("stop recording") as eyelink:
            stopped_early = eyelink.isRecording()  # 0 means that it is recording
            eyelink.stopRecording()
        self._link.write(*messages.trial_end(variables))
        if stopped_early:
            raise TrackerError(
                "Recording was stopped on the Host PC during the trial. Recalibrate, or reconnect."
            )
        if isinstance(self._trouble, TrackerError):
            raise self._trouble
        if self._trouble or stream.stalled:
            cause = self._trouble or "samples stopped coming, or their times were wrong"
            raise self._link.failure("record the whole trial", cause)

    def fetch(self, names: Sequence[str], folder: Path) -> list[Transfer]:
        self._end_file()
        transfers = [self._transfer(name, folder) for name in names]
        if any(each.error for each in transfers) and not self._link.alive:
            try:
                self._configured = False  # fetching a file needs no settings
                self._link.open()
            except Exception as error:
                return [Transfer(t.name, error=str(error)) if t.error else t for t in transfers]
            self._end_file()
            return [self._transfer(each.name, folder) if each.error else each for each in transfers]
        return transfers

    def read_file(self, path: Path) -> TrackerFile:
        found = read_messages(path)
        latest = calibration_in(after_trial(found, math.inf), in_file=True)
        return TrackerFile(recorded_trials(found), latest)

    def close(self) -> None:
        if self._file_open:
            self._end_file()
        self._stream = None
        self._link.close()

    def _set_up(self, action: Callable[[], Calibration], stopped: Stopped) -> Calibration | None:
        link = self._link
        link.go_offline()
        try:
            with ExitStack() as stack:
                display = link.blank_display()
                if self._window is not None:
                    display = stack.enter_context(
                        calibration_graphics(link, self._window, self._rig.screen, self._gaze)
                    )
                stack.enter_context(set_up_display(link, display, stopped, self._focused))
                result = action()
        except (SetUpRequested, TrackerError):
            if stopped():  # pylink reports being told to stop as a failure
                return None
            raise
        return None if stopped() else result

    def _draw_on_host(self, trial: int, aois: Mapping[str, PixelBox]) -> None:
        self._link.offer(f"record_status_message 'Trial {trial}'")
        self._link.offer(f"clear_screen {_BLACK}")
        for box in aois.values():
            corners = " ".join(str(max(0, round(edge))) for edge in box)
            self._link.offer(f"draw_box {corners} {_WHITE}")

    def _end_file(self) -> None:
        """Also ends what a killed session left open on the host. Never raises."""
        with suppress(Exception):
            self.stop_trial({"status": "interrupted"})
        with suppress(Exception):
            edf.close_file(self._link)
        self._file_open = False

    def _transfer(self, name: str, folder: Path) -> Transfer:
        try:
            return Transfer(name, edf.receive(self._link, name, folder))
        except OSError as error:
            return Transfer(name, error=f"Cannot write {name} in {folder}: {error.strerror}.")
        except Exception as error:  # this runs on every way out, and must not hide the first error
            return Transfer(name, error=str(error))
