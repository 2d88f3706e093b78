"""Finds fixations in samples from any tracker: the rests between movements.

A short loss does not end a fixation (Wass et al., 2013), and nor does a movement too small to be a
saccade (Hooge et al., 2022).
"""

import numpy as np
from numpy.typing import NDArray

from gazespan.core.samples import Samples
from gazespan.gaze.gaps import joined, sums, within
from gazespan.gaze.motion import Motion, mean_and_spread

# Positions are pixels. `noise` is the RMS distance of the samples from their mean, in degrees.
FIXATION = np.dtype([(name, float) for name in ("start_s", "end_s", "x", "y", "noise")])
Fixations = NDArray[np.void]

_LONGEST_GAP_S = 0.1
LEAST_STEP_DEG = 0.3
_LEAST_FIXATION_S = 0.05


def find_fixations(samples: Samples, rate_hz: float, px_per_deg: float) -> Fixations:
    """Find the fixations in one trial.

    Parameters
    ----------
    samples
        The trial's, in order.
    rate_hz
        Their sampling rate.
    px_per_deg
        The screen's pixels to a degree.
    """
    return fixations_in(Motion(samples, rate_hz, px_per_deg))


def fixations_in(motion: Motion) -> Fixations:
    rests, times, n = motion.rests, motion.times, len(motion.gaze)
    between = motion.movements.spans
    is_brief = times[between[:, 1]] - times[between[:, 0]] <= _LONGEST_GAP_S
    has_blink = sums(within(motion.blinks, n), between) > 0
    spans = joined(rests, is_brief & ~has_blink & ~motion.movements.went_further(LEAST_STEP_DEG))

    at_rest = within(rests, n)
    gaze = np.where(at_rest, motion.measured, np.nan)
    is_cut_short = (spans[:, 0] == 0) | (spans[:, 1] == n)  # by the recording, so it was longer
    least = _LEAST_FIXATION_S * motion.rate_hz / np.where(is_cut_short, 2, 1)
    spans = spans[(sums(at_rest, spans) >= least) & (sums(~np.isnan(gaze), spans) > 0)]

    found = np.empty(len(spans), FIXATION)
    place, found["noise"] = mean_and_spread(gaze, spans)
    found["start_s"], found["end_s"] = times[spans.T]
    found["x"], found["y"] = place.real * motion.px_per_deg, place.imag * motion.px_per_deg
    return found
