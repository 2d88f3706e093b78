"""The rules of dwell, for live use and scoring alike. Importing this compiles them, or loads them.

Times are whole microseconds, so that sums do not depend on their order.
"""

import math

import numpy as np
from numba import f8, from_dtype, i8, njit
from numpy.typing import NDArray

from gazespan.core.samples import SAMPLE, Samples
from gazespan.gaze.areas import ELLIPSE, POLYGON, Floats

Places = NDArray[np.int64]
_AREAS = (f8[:, ::1], f8[:, :, ::1], f8[::1])  # boxes, corners, screen
_NEVER = 2**62
# `reached` is the time up to which a count has got; `next` and `next_missing` number samples.
_PROGRESS = np.dtype(
    [(n, "i8") for n in ("period", "margin", "onset", "offset", "reached", "next", "next_missing")]
)


def begin_count(
    period: int, margin: int, onset: int = _NEVER, offset: int = _NEVER
) -> NDArray[np.void]:
    """Return the `progress` of a count that has seen no samples."""
    return np.array([(period, margin, onset, offset, -_NEVER, 0, 0)], _PROGRESS)


@njit
def _us(seconds: float) -> int:
    return math.floor(seconds * 1e6 + 0.5)


@njit
def _gaze(sample: np.void) -> tuple[float, float]:
    """The mean of the eyes that have a position. With none, x is NaN."""
    left_x, left_y = np.float64(sample["left_x"]), np.float64(sample["left_y"])
    right_x, right_y = np.float64(sample["right_x"]), np.float64(sample["right_y"])
    if math.isnan(right_x + right_y):
        return (math.nan, math.nan) if math.isnan(left_y) else (left_x, left_y)
    if math.isnan(left_x + left_y):
        return right_x, right_y
    return (left_x + right_x) / 2, (left_y + right_y) / 2


@njit
def _in_polygon(x: float, y: float, corners: Floats) -> bool:
    """A ray from a point inside crosses the outline an odd number of times."""
    inside = False
    for n in range(len(corners)):
        x0, y0, x1, y1 = corners[n - 1, 0], corners[n - 1, 1], corners[n, 0], corners[n, 1]
        if (y0 >= y) != (y1 >= y) and ((y1 - y) * (x0 - x1) >= (x1 - x) * (y0 - y1)) == (y1 >= y):
            inside = not inside
    return inside


@njit
def _locate(x: float, y: float, boxes: Floats, corners: Floats, screen: Floats) -> int:
    """Return a point's number in `Areas.places`. Where areas overlap, the nearest centre wins."""
    x, y = np.float64(np.float32(x)), np.float64(np.float32(y))  # as the edges are rounded
    if not (screen[0] <= x < screen[2] and screen[1] <= y < screen[3]):
        return len(boxes) + 1
    found, found_dx, found_dy, found_size = len(boxes), math.inf, math.inf, math.inf
    for n in range(len(boxes)):
        left, top, right, bottom = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        dx, dy = x - (left + right) / 2, y - (top + bottom) / 2
        inside = left <= x < right and top <= y < bottom
        if inside and boxes[n, 4] == ELLIPSE:
            inside = math.hypot(dx / (right - left), dy / (bottom - top)) <= 0.5
        elif inside and boxes[n, 4] == POLYGON:
            inside = _in_polygon(x, y, corners[n])
        if inside:
            size, wins = (right - left) * (bottom - top), dx**2 + dy**2 < found_dx**2 + found_dy**2
            if abs(dx - found_dx) < 1 and abs(dy - found_dy) < 1:  # one centre, but for rounding
                wins = size < found_size
            if wins:
                found, found_dx, found_dy, found_size = n, dx, dy, size
    return found


@njit((f8[:], f8[:], *_AREAS), cache=True)
def locate(x: Floats, y: Floats, boxes: Floats, corners: Floats, screen: Floats) -> Places:
    """Return each point's number in `Areas.places`, or -1 where there is no gaze."""
    places = np.full(len(x), -1)
    for n in range(len(x)):
        if not math.isnan(x[n]):
            places[n] = _locate(x[n], y[n], boxes, corners, screen)
    return places


@njit((from_dtype(SAMPLE)[::1], f8, from_dtype(_PROGRESS)[::1], *_AREAS, i8[::1]), cache=True)
def count_dwell(
    samples: Samples,
    horizon_s: float,
    progress: NDArray[np.void],
    boxes: Floats,
    corners: Floats,
    screen: Floats,
    totals: NDArray[np.int64],
) -> None:
    """Add samples to `totals`, from where `progress` left off.

    It stops at a sample that ends after `horizon_s`, or that missing gaze still to come could
    spoil, so the result does not depend on how samples arrive. An infinite horizon takes them all.
    """
    count, n = progress[0], len(samples)
    period, margin = count["period"], count["margin"]
    while count["next"] < n and count["reached"] < count["offset"]:
        i = count["next"]
        start = _us(samples[i]["time_s"])
        end = _us(samples[i + 1]["time_s"]) if i + 1 < n else start + period
        if end - start > 1.5 * period:  # a gap in the timestamps
            end = start + period
        if math.isfinite(horizon_s) and (
            end > _us(horizon_s) or end + margin > _us(samples[n - 1]["time_s"])
        ):
            break
        count["next"] = i + 1
        x, y = _gaze(samples[i])
        if math.isnan(x):
            count["reached"] = max(count["reached"], end + margin)
            continue
        missing = max(count["next_missing"], i + 1)
        while missing < n and not math.isnan(_gaze(samples[missing])[0]):
            missing += 1
        count["next_missing"] = missing
        if missing < n:
            end = min(end, _us(samples[missing]["time_s"]) - margin)
        start = max(start, count["reached"])  # no time counts twice, even if the stamps go back
        if start < end:
            count["reached"] = end
            within = min(end, count["offset"]) - max(start, count["onset"])
            if within > 0:
                totals[_locate(x, y, boxes, corners, screen)] += within
