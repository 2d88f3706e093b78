"""Gaze samples, as every tracker delivers them and as gaze.bin stores them."""

import numpy as np
from numpy.typing import NDArray

# Positions are screen pixels from the top left, y down. An eye that is missing, or not tracked,
# has NaN for its position. Pupil sizes are in the tracker's own units.
SAMPLE = np.dtype(
    [
        ("time_s", "<f8"),  # on the display's clock
        ("tracker_ms", "<f8"),  # on the tracker's own
        ("left_x", "<f4"),
        ("left_y", "<f4"),
        ("left_pupil", "<f4"),
        ("right_x", "<f4"),
        ("right_y", "<f4"),
        ("right_pupil", "<f4"),
    ]
)

Samples = NDArray[np.void]
NO_SAMPLES: Samples = np.empty(0, SAMPLE)


def both_eyes(samples: Samples, field: str) -> NDArray[np.float64]:
    """The mean "x", "y" or "pupil" of the eyes that have a position; NaN where neither has."""
    eyes = []
    for eye in ("left", "right"):
        if not (missing := np.isnan(samples[f"{eye}_x"])).all():  # most labs track one eye
            eyes.append(values := samples[f"{eye}_{field}"].astype(float))
            values[missing | np.isnan(samples[f"{eye}_y"])] = np.nan
    if len(eyes) < 2:
        return eyes[0] if eyes else np.full(len(samples), np.nan)
    left, right = eyes
    return (np.fmin(left, right) + np.fmax(left, right)) / 2  # these pass over a NaN


def as_bytes(samples: Samples) -> NDArray[np.uint8]:
    """A row for each. numpy copies these ten times as fast as it copies named fields."""
    return np.ascontiguousarray(samples).view(np.uint8).reshape(-1, SAMPLE.itemsize)
