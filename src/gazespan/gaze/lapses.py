"""Trials on which gaze shows that a display cannot have been seen.

A shut eye and a tracker dropout both leave samples missing. They differ at the edges: a lid covers
the pupil gradually, so its measured area collapses on the way in and out, whereas a dropout
begins and ends with the pupil whole. Whatever is in doubt does not count as a lapse.
"""

import numpy as np
from numpy.typing import NDArray

from gazespan.core.records import Phase
from gazespan.core.rig import Screen
from gazespan.core.samples import Samples, both_eyes

UNSEEN_SHARE = 0.9  # of the phase
AWAY_DEG = 8.0  # beyond the outermost AOI; colour is still seen well into the periphery
LID_PUPIL_SHARE = 0.5  # of the trial's median


def unseen(samples: Samples, phase: Phase, screen: Screen, rate_hz: float) -> bool:
    """Whether the eyes were shut, or far away, for nearly all of the phase.

    `samples` are the whole trial's, since a closure's edges may lie outside the phase.
    """
    (during,) = ((samples["time_s"] >= phase.onset) & (samples["time_s"] < phase.offset)).nonzero()
    x, y = (both_eyes(samples.take(during), axis) for axis in "xy")
    boxes = np.array(list(phase.aois.values()))
    reach = AWAY_DEG * screen.px_per_deg
    left, top = boxes[:, :2].min(axis=0) - reach
    right, bottom = boxes[:, 2:].max(axis=0) + reach
    away = (x < left) | (x > right) | (y < top) | (y > bottom)
    needed = UNSEEN_SHARE * (phase.offset - phase.onset) * rate_hz
    if np.count_nonzero(away | np.isnan(x)) < needed:
        return False
    return bool(np.count_nonzero(away | _shut(both_eyes(samples, "pupil"))[during]) >= needed)


def _shut(pupil: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Runs of missing samples with a collapsed pupil at every edge that was recorded."""
    missing = np.isnan(pupil)
    shut = np.zeros_like(missing)
    if missing.all():
        return shut
    covered = LID_PUPIL_SHARE * np.nanmedian(pupil)
    for start, end in np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2):
        edges = [pupil[edge] for edge in (start - 1, end) if 0 <= edge < len(pupil)]
        shut[start:end] = max(edges) < covered
    return shut
