"""Gaze as a script reads it during a trial: where it is, and the dwell so far."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from gazespan.core.rig import Screen
from gazespan.core.scene import Point, Scene
from gazespan.gaze.areas import Areas
from gazespan.runtime.recorder import TrialRecorder

_HELD_S = 0.1  # a place outlasts a flicker, or a late batch of samples, for this long


class Sighting(NamedTuple):
    place: Point  # in degrees
    time: float  # of its sample


class LiveGaze:
    """Reads a trial's samples only when it is asked, so a script that never asks pays nothing."""

    def __init__(self, recorder: TrialRecorder, screen: Screen, blink_margin_ms: float) -> None:
        self.recorder, self.screen, self._margin_s = recorder, screen, blink_margin_ms / 1000
        self._dwell_ms: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._phase, self._counted_to = 0, -math.inf
        self._areas: Areas | None = None  # of that phase

    @property
    def offset(self) -> Point:
        """The calibration's error, as far as fixation control has learnt it."""
        allowance = self.recorder.allowance
        return allowance.offset if allowance else (0.0, 0.0)

    def latest(self, now: float) -> Sighting | None:
        """The newest sample that has an eye. None if that is too old, or off the screen."""
        if not self.recorder.dwell:
            return None
        screen = self.screen
        for sample in self.recorder.dwell.samples[::-1]:
            time, _, left_x, left_y, _, x, y, _ = sample.item()
            if time < now - _HELD_S:
                break
            if math.isnan(x + y):
                x, y = left_x, left_y
            elif not math.isnan(left_x + left_y):
                x, y = (x + left_x) / 2, (y + left_y) / 2
            if math.isnan(x + y):
                continue
            if not (0 <= x < screen.width_px and 0 <= y < screen.height_px):
                break
            (x, y), (right, up) = screen.to_degrees(x, y), self.offset
            return Sighting((round(x - right, 3), round(y - up, 3)), time)
        return None

    def dwell_ms(self, phase: str | None) -> dict[str, float]:
        """By AOI, in the phases of this name, or in all."""
        self._count_new_samples()
        totals = dict.fromkeys(self.recorder.aois, 0.0)
        for name, own in self._dwell_ms.items():
            if phase in (name, None):
                for aoi in own.keys() & totals.keys():
                    totals[aoi] = round(totals[aoi] + own[aoi], 3)
        return totals

    def _count_new_samples(self) -> None:
        counter, begun = self.recorder.dwell, self.recorder.begun
        if not (counter and begun and len(counter.samples)):
            return
        times = counter.samples["time_s"]
        settled = float(times[-1]) - self._margin_s  # a blink may yet spoil what is later
        while True:
            phase, is_last = begun[self._phase], self._phase == len(begun) - 1
            offset = math.inf if is_last else begun[self._phase + 1].onset
            start, end = max(self._counted_to, phase.onset), min(offset, settled)
            if start < end:
                if self._areas is None:
                    self._areas = self._as_measured(phase.scene)
                # A loss just before the start also takes from what follows it.
                first = max(0, bisect_left(times, start - self._margin_s) - 2)
                found = counter.between(counter.samples[first:], start, end, self._areas)
                for aoi, ms in found.items():
                    self._dwell_ms[phase.scene.name][aoi] += ms
                self._counted_to = end
            if offset > settled:
                return
            self._phase, self._areas = self._phase + 1, None

    def _as_measured(self, scene: Scene) -> Areas:
        """The scene's AOIs, moved to where the tracker puts gaze that is on them."""
        right, up = self.offset
        boxes = {a.name: replace(a.box, x=a.box.x + right, y=a.box.y + up) for a in scene.aois}
        return Areas({name: self.screen.pixel_box(box) for name, box in boxes.items()})
