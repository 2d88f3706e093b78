"""The Tracker: the order in which an EyeLink is set up, records trials and hands over its files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from gazespan.core.devices import Calibration, Clock, Tracker, Transfer
from gazespan.core.errors import TrackerError
from gazespan.core.protocol import GazeSettings
from gazespan.core.rig import PixelBox, Rig
from gazespan.core.samples import NO_SAMPLES, Samples
from gazespan.devices.eyelink import calibration, edf, messages
from gazespan.devices.eyelink.configuration import configure, confirm_rate, pixel_coords
from gazespan.devices.eyelink.graphics import calibration_graphics
from gazespan.devices.eyelink.link import Link
from gazespan.devices.eyelink.stream import Stream
from gazespan.devices.eyelink.vendor import load_graphics, load_pylink

_FIRST_SAMPLE_WAIT_MS = 1000
_LEAD_IN_MS = 100
_BLACK, _WHITE = 0, 15  # of the host's palette


class EyeLinkTracker(Tracker):
    """`window` is PsychoPy's. Without one, no calibration targets are drawn."""

    def __init__(self, rig: Rig, gaze: GazeSettings, now: Clock, window: Any = None) -> None:
        self._rig, self._gaze, self._now, self._window = rig, gaze, now, window
        self.rate_hz = rig.tracker.rate_hz
        self._link = Link(load_pylink(), str(rig.tracker.address))
        if window is not None:
            load_graphics()  # fail now, not at the first calibration
        self._last_name: str | None = None
        self._file_open = False
        self._stream: Stream | None = None
        self._trouble: Exception | None = None  # met in a timed phase, kept for stop_trial
        self.reconnect()

    def describe(self) -> dict[str, Any]:
        return {**self._rig.tracker.model_dump(mode="json"), "kind": "eyelink", **self._host}

    def reconnect(self) -> None:
        self.close()
        self._link.open()
        try:
            self._host = configure(self._link, self._rig, self._gaze)
        except BaseException:
            self._link.close()
            raise

    def begin_file(self) -> str:
        self._last_name = name = edf.new_name(self._last_name)
        self._file_open = False
        edf.open_file(self._link, name)
        self._link.write(f"DISPLAY_COORDS {pixel_coords(self._rig.screen)}")
        self._file_open = True
        return name

    def calibrate(self) -> Calibration:
        self._link.go_offline()
        with self._graphics():
            result = calibration.calibrate(self._link)
        confirm_rate(self._link, self._rig.tracker)  # the set-up screen has buttons for it
        return result

    def check_drift(self) -> Calibration:
        self._link.go_offline()
        with self._graphics():
            return calibration.check_drift(self._link, self._rig.screen)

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
            if not eyelink.waitForBlockStart(_FIRST_SAMPLE_WAIT_MS, 1, 0):
                eyelink.stopRecording()
                raise link.failure("start recording", "no samples came over the link")
            pylink.pumpDelay(_LEAD_IN_MS)
            self._stream = Stream(pylink, eyelink, self.rate_hz, self._now)

    def mark(self, phase: str, onset: float) -> None:
        if self._stream is None or self._trouble:
            return
        try:
            with self._link.asked_to("take a message") as eyelink:
                if code := eyelink.sendMessage(messages.phase_onset(phase, self._now() - onset)):
                    raise self._link.failure("take a message", f"code {code}")
        except Exception as error:  # whatever it is, the participant finishes the trial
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
                self._link.open()  # not configured: a file can be had whatever the settings
            except Exception as error:
                return [
                    Transfer(each.name, error=str(error)) if each.error else each
                    for each in transfers
                ]
            self._end_file()
            return [self._transfer(each.name, folder) if each.error else each for each in transfers]
        return transfers

    def close(self) -> None:
        if self._file_open:
            self._end_file()
        self._stream = None
        self._link.close()

    def _graphics(self) -> AbstractContextManager[None]:
        if self._window is None:
            return nullcontext()
        return calibration_graphics(self._link, self._window, self._rig.screen, self._gaze)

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
