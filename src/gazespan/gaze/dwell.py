"""Dwell: the time that valid gaze lay in each area of interest, phase by phase.

It is counted in whole microseconds. This counts samples that have been recorded already;
`gaze.accumulator` reaches the same figures during a trial.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gazespan.core.records import Attempt, Phase
from gazespan.core.rig import PixelBox
from gazespan.core.samples import Samples, both_eyes
from gazespan.gaze.areas import ELSEWHERE, OFF_SCREEN, Area, Areas, locate, places

LOST = "lost"
NOT_AOIS = (ELSEWHERE, OFF_SCREEN, LOST)
NEVER = 2**62  # microseconds


def dwell_among(
    samples: Samples,
    spans: Sequence[tuple[float, float, Areas]],
    screen: PixelBox,
    rate_hz: float,
    blink_margin_ms: float,
) -> list[dict[str, float]]:
    """For each (onset, offset, areas): milliseconds by area, `elsewhere`, `off_screen`, `lost`."""
    x, y = both_eyes(samples, "x"), both_eyes(samples, "y")
    starts, ends = _valid_stretches(samples["time_s"], np.isnan(x), rate_hz, blink_margin_ms)
    dwell = []
    for onset, offset, areas in spans:
        first, last, names = round(onset * 1e6), round(offset * 1e6), places(areas)
        within = np.minimum(ends, last) - np.maximum(starts, first)
        (own,) = (within > 0).nonzero()
        totals = np.bincount(locate(x[own], y[own], areas, screen), within[own], len(names))
        by_name = dict(zip(names, totals.tolist(), strict=True))
        by_name[LOST] = last - first - sum(by_name.values())
        dwell.append({name: us / 1000 for name, us in by_name.items()})
    return dwell


def _valid_stretches(
    times_s: NDArray[np.float64], missing: NDArray[np.bool_], rate_hz: float, margin_ms: float
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The microseconds that each sample stands for, less the margins around missing ones."""
    period, margin = round(1e6 / rate_hz), round(margin_ms * 1000)
    starts = np.floor(times_s * 1e6 + 0.5).astype(np.int64)
    steps = np.diff(starts, append=starts[-1:] + period)
    ends = starts + np.where(2 * steps <= 3 * period, steps, period)  # anything longer is a gap
    next_missing = np.append(starts[missing], NEVER)[missing.cumsum() - missing]
    valid_ends = np.minimum(ends, next_missing - margin)
    # No time counts twice, even if the stamps go backwards.
    reached = np.where(missing, ends + margin, np.where(starts < valid_ends, valid_ends, -NEVER))
    starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(reached)[:-1])
    return starts, valid_ends


def dwell_in(
    samples: Samples,
    phases: Sequence[Phase],
    screen: PixelBox,
    rate_hz: float,
    blink_margin_ms: float,
) -> list[dict[str, float]]:
    """Dwell among the phases' own AOIs."""
    spans = [(p.onset, p.offset, {n: Area(box) for n, box in p.aois.items()}) for p in phases]
    return dwell_among(samples, spans, screen, rate_hz, blink_margin_ms)


def lost_and_tracked_ms(attempts: Iterable[Attempt]) -> tuple[float, float]:
    """Track loss is the first over the second. Only phases that have AOIs count."""
    dwells = [p.dwell_ms for attempt in attempts for p in attempt.phases if p.dwell_ms and p.aois]
    return sum(dwell[LOST] for dwell in dwells), sum(sum(dwell.values()) for dwell in dwells)
