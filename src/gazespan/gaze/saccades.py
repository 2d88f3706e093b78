"""Finds saccades and microsaccades: the movements that take gaze from one rest to another."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from gazespan.gaze.fixations import LEAST_STEP_DEG
from gazespan.gaze.gaps import between, sums, within
from gazespan.gaze.motion import Motion, Movements, mean_and_spread

# Positions are pixels, and are where gaze rested before and after. `end_s` is before any wobble.
SACCADE = np.dtype(
    [
        (name, float)
        for name in (
            *("start_s", "end_s", "start_x", "start_y", "end_x", "end_y"),
            *("amplitude_deg", "peak_velocity_deg_s", "direction_deg", "wobble_ms"),
        )
    ]
)
Saccades = NDArray[np.void]

LARGEST_MICROSACCADE_DEG = 1.0
LEAST_RATE_HZ = 250  # a microsaccade lasts 10 to 20 ms
MOST_NOISE = 6.0  # degrees a second; beyond it, microsaccades of 0.3° begin to be missed
_SMALLEST_MICROSACCADE_DEG = 0.1
_SLOWEST_MICROSACCADE = 10.0  # degrees a second, at its peak
_CLEAR_S = 0.03  # of a faster movement or a loss, so that its last wobble is no microsaccade
_MOST_DISPARITY = 0.8  # between the eyes' steps, as a share of their sum; 1 if only one moved
_STOPPED = 0.05  # of the peak velocity
_FASTEST = 1200.0  # degrees a second; no eye is faster
_MOST_OVERSHOOT_DEG = 2.0  # further, and further than the step itself, is a lid or a reflection


def why_no_microsaccades(motion: Motion) -> str:
    """The reason that these samples cannot show microsaccades, or "" if they can."""
    if motion.rate_hz < 0.98 * LEAST_RATE_HZ:  # a table's rate is only estimated
        return f"the sampling rate was under {LEAST_RATE_HZ} Hz"
    if np.isnan(motion.noise):
        return "there was no gaze"
    if motion.noise > MOST_NOISE:
        return f"gaze was too noisy (its median speed was over {MOST_NOISE:g}°/s)"
    return ""


def saccades_in(motion: Motion) -> tuple[Saccades, Saccades]:
    """Return the saccades and the microsaccades.

    Where microsaccades are withheld, a small movement that ends a fixation is among the saccades.
    """
    fast = motion.movements
    if why_no_microsaccades(motion):
        return _described(motion, fast, fast.went_further(LEAST_STEP_DEG)), np.empty(0, SACCADE)
    wanted = fast.went_further(_SMALLEST_MICROSACCADE_DEG)
    every = np.concatenate([_described(motion, fast, wanted), _slow(motion)])
    every = every[np.argsort(every["start_s"])]
    is_small = every["amplitude_deg"] < LARGEST_MICROSACCADE_DEG
    return every[~is_small], every[is_small]


def _slow(motion: Motion) -> Saccades:
    """Those that are too slow to end a fixation."""
    rests, margin = motion.rests_between(_SLOWEST_MICROSACCADE), round(_CLEAR_S * motion.rate_hz)
    clear = motion.rests + np.array([margin, -margin])
    is_clear = within(clear[clear[:, 0] < clear[:, 1]], len(motion.gaze))
    wanted = sums(~is_clear, between(rests)) == 0
    if not wanted.any():
        return np.empty(0, SACCADE)
    slow = motion.movements_between(rests)
    return _described(motion, slow, wanted & slow.went_further(_SMALLEST_MICROSACCADE_DEG))


def _described(motion: Motion, movements: Movements, wanted: NDArray[np.bool_]) -> Saccades:
    """Measure the `wanted` movements, less those that no eye made."""
    wanted, times, rows = wanted & _eyes_agree(motion, movements), motion.times, []
    columns = movements.spans, movements.origins, movements.landings
    for (first, last), origin, landing in zip(*(c[wanted].tolist() for c in columns), strict=True):
        velocity, step = motion.velocity[first:last], landing - origin
        peak = abs(velocity).max()  # NaN across a loss, which leaves its times unknown too
        overshoot = abs(motion.gaze[first:last] - origin).max() - abs(step)
        if not peak <= _FASTEST or overshoot > max(_MOST_OVERSHOOT_DEG, abs(step)):
            continue
        start, end, settled = times[first], times[first + _length(velocity, step)], times[last]
        origin, landing = origin * motion.px_per_deg, landing * motion.px_per_deg
        places = origin.real, origin.imag, landing.real, landing.imag
        direction = math.degrees(cmath.phase(step.conjugate())) % 360
        rows.append((start, end, *places, abs(step), peak, direction, 1000 * (settled - end)))
    return np.array(rows, SACCADE)


def _length(velocity: np.ndarray, step: complex) -> int:
    """The number of samples until gaze stops going forward, after which the wobble begins."""
    forward = (velocity * step.conjugate()).real
    peak = int(forward.argmax())
    stopped = np.flatnonzero(forward[peak:] < _STOPPED * forward[peak])
    return max(peak + int(stopped[0]), 1) if len(stopped) else len(velocity)


def _eyes_agree(motion: Motion, movements: Movements) -> NDArray[np.bool_]:
    """Saccades move both eyes. So where both were seen, a step in one alone is the tracker's."""
    before, after = movements.before, movements.after
    if len(motion.eyes) < 2:
        return np.ones(len(before), bool)
    left, right = (
        mean_and_spread(eye, after)[0] - mean_and_spread(eye, before)[0] for eye in motion.eyes
    )
    one_is_lost = np.isnan(motion.eyes[0] + motion.eyes[1])
    is_unknown = sums(one_is_lost, np.column_stack([before[:, 0], after[:, 1]])) > 0
    return np.asarray(is_unknown | (abs(left - right) < _MOST_DISPARITY * abs(left + right)))
