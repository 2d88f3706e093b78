"""Tells a shut eye from a tracker's dropout, by what happens at the edges of the gap.

Both leave samples missing, but a dropout begins and ends with the eye at rest. A blink shows one
of two signs. Usually the lid covers the pupil gradually, so that its measured size changes sharply
on the way in and on the way out. With some people the tracker loses the pupil while it is still
whole, and the only sign is that gaze dips just before.

Each sign is judged against the same trial's open eye. So the rule needs no setting for the
tracker's noise, and is the same for a pupil recorded as an area or as a diameter.
"""

import numpy as np
from numpy.typing import NDArray

from gazespan.core.samples import Samples, both_eyes
from gazespan.gaze.gaps import Spans, bridged, evenly_spaced, joined, runs, sums

_EDGE_S = 0.05  # how long a lid takes to close or open
_PUPIL_CHANGE = 6  # times its usual change in that time
_LEAST_PUPIL_CHANGE = 0.03  # of its size, since pupil sizes are rounded
_DIP = 4  # times the usual vertical movement in that time
_DIP_QUANTILE = 0.99  # of the open eye's movements, so that downward saccades rarely pass
_LONGEST_BLINK_S = 0.5  # after a dip, a longer gap may be a tracker that failed to recover
_LONGEST_CLOSURE_S = 1.0  # from here on, the eyes are being kept shut
_SHORTEST_BLINK_S = 0.05


def blink_spans(samples: Samples, lost: NDArray[np.bool_], rate_hz: float) -> Spans:
    """Find the losses that are blinks. With no pupil, only their length can tell.

    Parameters
    ----------
    samples, rate_hz
        One trial's, and their sampling rate.
    lost
        Which of them have no gaze.
    """
    gaps = runs(lost)
    # A tracker may catch the pupil for a moment in the middle of a blink.
    gaps = joined(gaps, gaps[1:, 0] - gaps[:-1, 1] < _EDGE_S * rate_hz)
    seconds = (gaps[:, 1] - gaps[:, 0]) / rate_hz
    is_likely = (seconds >= _SHORTEST_BLINK_S) & (seconds < _LONGEST_CLOSURE_S)
    if not is_likely.any():
        return gaps[is_likely]
    if has_pupil(samples):
        return gaps[is_likely & (sums(shut_eyes(samples, rate_hz), gaps) > 0)]
    is_whole = (gaps[:, 0] > 0) & (gaps[:, 1] < len(lost))
    return gaps[is_likely & is_whole & (seconds <= _LONGEST_BLINK_S)]


def count_brief_losses(samples: Samples, rate_hz: float) -> int:
    """How many losses last as long as blinks do, whether or not they are blinks."""
    gaps = runs(np.isnan(both_eyes(evenly_spaced(samples, rate_hz), "x")))
    seconds = np.diff(gaps) / rate_hz
    return int(np.sum((seconds >= _SHORTEST_BLINK_S) & (seconds <= _LONGEST_BLINK_S)))


def has_pupil(samples: Samples) -> bool:
    return bool((samples["left_pupil"] > 0).any() or (samples["right_pupil"] > 0).any())


def shut_eyes(samples: Samples, rate_hz: float) -> NDArray[np.bool_]:
    """Find the samples that are missing because the eyes were shut.

    Parameters
    ----------
    samples
        One trial's, since the rule learns from them what an open eye does.
    rate_hz
        Their sampling rate.
    """
    all_missing, shut = np.ones(len(samples), bool), np.zeros(len(samples), bool)
    for eye in ("left", "right"):  # apart, since their mean jumps when one eye is lost first
        x, y, pupil = (samples[f"{eye}_{field}"] for field in ("x", "y", "pupil"))
        missing = np.isnan(x + y)
        all_missing &= missing
        pupil = np.where(missing | (pupil <= 0), np.nan, pupil)
        y = np.where(missing, np.nan, y)
        if not missing.all():
            shut |= _shut_eye(bridged(y, rate_hz), bridged(pupil, rate_hz), rate_hz)
    return shut & all_missing


def _shut_eye(y: np.ndarray, pupil: np.ndarray, rate_hz: float) -> NDArray[np.bool_]:
    edge, size = max(round(_EDGE_S * rate_hz), 1), np.log(pupil)
    shut = np.zeros(len(y), bool)
    changes, dips = size[edge:] - size[:-edge], y[edge:] - y[:-edge]  # y runs down the screen
    # Leave out the edges of gaps, to learn what the open eye does.
    is_open = np.convolve(np.isnan(size), np.ones(3 * edge + 1))[2 * edge : len(y) + edge] == 0
    if not is_open.any():
        return shut
    sharp_change = max(_PUPIL_CHANGE * np.median(abs(changes[is_open])), _LEAST_PUPIL_CHANGE)
    sharp_dip = max(_DIP * np.median(abs(dips[is_open])), np.quantile(dips[is_open], _DIP_QUANTILE))
    for start, end in runs(np.isnan(y)):
        edges = size[max(start - edge, 0) : start], size[end : end + edge]
        recorded = [each[~np.isnan(each)] for each in edges if not np.isnan(each).all()]
        covered = bool(recorded) and all(np.ptp(each) > sharp_change for each in recorded)
        dipped = start > edge and dips[start - 1 - edge] > sharp_dip
        shut[start:end] = covered or (dipped and end - start <= _LONGEST_BLINK_S * rate_hz)
    return shut
