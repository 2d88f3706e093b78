"""Dwell: the time that valid gaze lay in each area of interest. `kernel` has the rules."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from gazespan.core.samples import Samples
from gazespan.gaze.areas import ELSEWHERE, OFF_SCREEN, Areas

if TYPE_CHECKING:  # settings are slow to load, and recordings need none
    from gazespan.core.records import Attempt, Phase
    from gazespan.core.rig import PixelBox

LOST = "lost"
NOT_AOIS = (ELSEWHERE, OFF_SCREEN, LOST)


class DwellCounter:
    """Counts dwell in one tracker's samples.

    Parameters
    ----------
    screen
        Gaze outside this box is `off_screen`.
    rate_hz
        The sampling rate.
    blink_margin_ms
        The time that is lost either side of missing gaze.
    """

    def __init__(self, screen: PixelBox, rate_hz: float, blink_margin_ms: float) -> None:
        from gazespan.gaze import kernel  # numba is slow to load, and most commands need none

        self._kernel, self._screen = kernel, np.array(screen, float)
        self._period, self._margin = round(1e6 / rate_hz), round(blink_margin_ms * 1000)

    def between(
        self, samples: Samples, onset: float, offset: float, areas: Areas
    ) -> dict[str, float]:
        """Return the milliseconds by area, `elsewhere`, `off_screen` and `lost`."""
        first, last = round(onset * 1e6), round(offset * 1e6)
        totals = np.zeros(len(areas.places), np.int64)
        progress = self._kernel.begin_count(self._period, self._margin, first, last)
        arrays = areas.boxes, areas.corners, self._screen, totals
        samples = np.require(samples, requirements=["C", "W"])  # as the kernel was compiled for
        self._kernel.count_dwell(samples, math.inf, progress, *arrays)
        dwell = [*totals.tolist(), last - first - int(totals.sum())]
        return {name: us / 1000 for name, us in zip([*areas.places, LOST], dwell, strict=True)}


def watched_phases(attempt: Attempt) -> list[Phase]:
    """The phases in which gaze matters: those that have AOIs, or all if none has."""
    return [phase for phase in attempt.phases if phase.aois] or attempt.phases


def lost_and_tracked_ms(attempts: Iterable[Attempt]) -> tuple[float, float]:
    """Track loss is the first over the second."""
    dwells = [p.dwell_ms for attempt in attempts for p in watched_phases(attempt) if p.dwell_ms]
    return sum(dwell[LOST] for dwell in dwells), sum(sum(dwell.values()) for dwell in dwells)
