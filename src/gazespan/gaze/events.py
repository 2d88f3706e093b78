"""All the events in one trial's gaze: fixations, saccades, microsaccades and blinks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazespan.core.samples import Samples
from gazespan.gaze.fixations import Fixations, fixations_in
from gazespan.gaze.motion import Motion
from gazespan.gaze.saccades import MOST_NOISE, Saccades, saccades_in, why_no_microsaccades

KINDS = ("fixation", "saccade", "microsaccade", "blink")
BLINK = np.dtype([("start_s", float), ("end_s", float)])  # the time for which the eyes were lost


@dataclass(frozen=True)
class Events:
    """Each array has `start_s` and `end_s`, on the samples' clock. Positions are as measured."""

    fixations: Fixations
    saccades: Saccades
    microsaccades: Saccades
    blinks: NDArray[np.void]
    no_microsaccades_because: str  # empty unless they are withheld
    is_noisy: bool
    tracked_s: float  # the time in which a saccade could have been seen

    @property
    def blinking_s(self) -> float:
        return float(np.sum(self.blinks["end_s"] - self.blinks["start_s"]))


def find_events(samples: Samples, rate_hz: float, px_per_deg: float) -> Events:
    """Find the events in one trial.

    Parameters
    ----------
    samples
        The trial's, in order.
    rate_hz
        Their sampling rate.
    px_per_deg
        The screen's pixels to a degree.
    """
    motion = Motion(samples, rate_hz, px_per_deg)
    blinks = np.empty(len(motion.blinks), BLINK)
    blinks["start_s"], blinks["end_s"] = motion.times[motion.blinks.T]
    saccades, microsaccades = saccades_in(motion)
    withheld, tracked = why_no_microsaccades(motion), int(np.sum(~np.isnan(motion.gaze)))
    fixations, is_noisy = fixations_in(motion), motion.noise > MOST_NOISE
    return Events(fixations, saccades, microsaccades, blinks, withheld, is_noisy, tracked / rate_hz)
