"""The mouse as a tracker, for trying gaze-contingent settings by hand."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gazespan.core.devices import Clock, Tracker, TrackerSetup
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.samples import NO_SAMPLES, SAMPLE, Samples
from gazespan.core.scene import Point


def pointer(window: Any, screen: Screen) -> Callable[[], Point]:
    """Reads the mouse in the tracker's pixels. Any button held down shuts the eye."""
    from psychopy import event

    mouse = event.Mouse(visible=True, win=window)

    def read() -> Point:
        if any(mouse.getPressed()):
            return math.nan, math.nan
        x, y = mouse.getPos()
        return screen.width_px / 2 + x, screen.height_px / 2 - y

    return read


class MouseTracker(Tracker):
    """The mouse is read once a frame, and that position fills the frame's samples."""

    def __init__(self, read: Callable[[], Point], now: Clock, rate_hz: float) -> None:
        self._read, self._now, self.rate_hz = read, now, rate_hz
        self._next_tick: int | None = None

    def describe(self) -> dict[str, Any]:
        return {"kind": "mouse", "rate_hz": self.rate_hz, "eye": "right"}

    def start_trial(self, trial: int, aois: Mapping[str, PixelBox]) -> None:
        self._next_tick = math.ceil(self._now() * self.rate_hz)

    def drain(self) -> Samples:
        if self._next_tick is None:
            return NO_SAMPLES
        ticks = np.arange(self._next_tick, math.floor(self._now() * self.rate_hz) + 1)
        self._next_tick += len(ticks)
        samples = np.empty(len(ticks), SAMPLE)
        samples[:] = (0, 0, math.nan, math.nan, 0, *self._read(), 1)
        samples["time_s"] = ticks / self.rate_hz
        samples["tracker_ms"] = samples["time_s"] * 1000
        return samples

    def stop_trial(self, variables: Mapping[str, object]) -> None:
        self._next_tick = None


def connect(setup: TrackerSetup) -> MouseTracker:
    read = pointer(setup.window, setup.rig.screen)
    return MouseTracker(read, setup.now, setup.rig.tracker.rate_hz)
