"""The accumulator's inner loop. Importing this compiles it, or loads it from the cache.

It avoids `min`, `max` and `**`, each of which numba would compile as a function of its own.
"""

import math
from typing import Any

import numpy as np
from numba import f8, from_dtype, i8, njit
from numpy.typing import NDArray

from gazespan.core.samples import SAMPLE, Samples

# Nothing here allocates, so numba's reference counting can be left out.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_internal = njit(**_INTERNAL)
_ARGUMENTS = (from_dtype(SAMPLE)[::1], i8, f8, i8[::1], i8[::1], f8[:, :, ::1], f8[::1], i8[:, ::1])


@_internal
def _us(seconds: float) -> int:
    return math.floor(seconds * 1e6 + 0.5)


@_internal
def _gaze(sample: np.void) -> tuple[float, float]:
    left_x, left_y = np.float64(sample["left_x"]), np.float64(sample["left_y"])
    right_x, right_y = np.float64(sample["right_x"]), np.float64(sample["right_y"])
    no_right = math.isnan(right_x) or math.isnan(right_y)
    if math.isnan(left_x) or math.isnan(left_y):
        return (math.nan, math.nan) if no_right else (right_x, right_y)
    if no_right:
        return left_x, left_y
    x, y = np.float32((left_x + right_x) / 2), np.float32((left_y + right_y) / 2)
    return np.float64(x), np.float64(y)


@_internal
def _column(x: float, y: float, boxes: NDArray[np.float64], screen: NDArray[np.float64]) -> int:
    """The AOI that holds the point, nearest centre first; else `elsewhere` or `off_screen`."""
    if not (screen[0] <= x < screen[2] and screen[1] <= y < screen[3]):
        return len(boxes) + 1
    column, nearest = len(boxes), math.inf
    for aoi in range(len(boxes)):
        left, top, right, bottom = boxes[aoi, 0], boxes[aoi, 1], boxes[aoi, 2], boxes[aoi, 3]
        if left <= x < right and top <= y < bottom:
            dx, dy = x - (left + right) / 2, y - (top + bottom) / 2
            distance = dx * dx + dy * dy
            if distance < nearest:
                column, nearest = aoi, distance
    return column


@njit(_ARGUMENTS, cache=True, **_OPTIONS)
def settle(
    samples: Samples,
    count: int,
    horizon_s: float,
    state: NDArray[np.int64],
    onsets: NDArray[np.int64],
    boxes: NDArray[np.float64],
    screen: NDArray[np.float64],
    totals: NDArray[np.int64],
) -> None:
    """Add up the samples that can no longer change; all of them if the horizon is infinite."""
    period, margin, n_phases = state[0], state[1], state[2]
    i, next_missing, counted_to, phase = state[3], state[4], state[5], state[6]
    final = math.isinf(horizon_s)
    while i < count:
        start = _us(samples[i]["time_s"])
        end = start + period
        if i + 1 < count:
            following = _us(samples[i + 1]["time_s"])
            if 2 * (following - start) <= 3 * period:  # anything longer is a gap
                end = following
        if not final and (end > _us(horizon_s) or end + margin > _us(samples[count - 1]["time_s"])):
            break
        x, y = _gaze(samples[i])
        i += 1
        if math.isnan(x):
            counted_to = np.maximum(counted_to, end + margin)
            continue
        next_missing = np.maximum(next_missing, i)
        while next_missing < count and not math.isnan(_gaze(samples[next_missing])[0]):
            next_missing += 1
        if next_missing < count:
            end = np.minimum(end, _us(samples[next_missing]["time_s"]) - margin)
        start = np.maximum(np.maximum(start, counted_to), onsets[0])
        while start < end and phase < n_phases:
            if start < onsets[phase + 1]:
                counted_to = np.minimum(end, onsets[phase + 1])
                totals[phase, _column(x, y, boxes[phase], screen)] += counted_to - start
                start = counted_to
            else:
                phase += 1
    state[3], state[4], state[5], state[6] = i, next_missing, counted_to, phase
