"""Runs of samples, and the short losses that can be bridged."""

import numpy as np
from numpy.typing import NDArray

from gazespan.core.samples import SAMPLE, Samples

Spans = NDArray[np.intp]  # a row for each: its first sample, and the one after its last

_LONGEST_BRIDGE_S = 0.02  # too short to hide a blink, or the whole of a saccade
_LONGEST_FILL_S = 1.0


def runs(mask: NDArray[np.bool_]) -> Spans:
    """Return the spans in which `mask` is true."""
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def sums(values: np.ndarray, spans: Spans) -> np.ndarray:
    """Return the sum of the `values` in each of the `spans`."""
    totals = np.add.reduceat(np.append(values, 0), spans.ravel())[::2]
    return np.where(spans[:, 0] < spans[:, 1], totals, 0)


def within(spans: Spans, n: int) -> NDArray[np.bool_]:
    """Return which of `n` samples lie in any of the `spans`."""
    inside = np.zeros(n, bool)
    for first, last in spans.tolist():
        inside[first:last] = True
    return inside


def between(spans: Spans) -> Spans:
    """Return the spaces from the end of each of the `spans` to the start of the next."""
    return spans.ravel()[1:-1].reshape(-1, 2)


def joined(spans: Spans, is_joined: NDArray[np.bool_]) -> Spans:
    """Make one span of neighbours. `is_joined` has an entry for each space between two."""
    if not len(spans):
        return spans
    kept = between(spans)[~is_joined].ravel()
    return np.concatenate([spans[0, :1], kept, spans[-1, 1:]]).reshape(-1, 2)


def bridged(values: np.ndarray, rate_hz: float) -> np.ndarray:
    """Draw a line across each short run of NaN."""
    missing = np.isnan(values)
    if missing.all() or not missing.any():
        return values
    gaps = runs(missing)
    short = gaps[gaps[:, 1] - gaps[:, 0] <= _LONGEST_BRIDGE_S * rate_hz]
    wanted, known = np.flatnonzero(within(short, len(values))), np.flatnonzero(~missing)
    values = values.copy()
    values[wanted] = np.interp(wanted, known, values[known])
    return values


def evenly_spaced(samples: Samples, rate_hz: float) -> Samples:
    """Put in missing samples where a tracker left rows out. A long pause gets a second's worth."""
    steps = np.rint(np.diff(samples["time_s"]) * rate_hz)
    if not (steps > 1).any():
        return samples
    steps = steps.clip(1, np.ceil(_LONGEST_FILL_S * rate_hz) + 1).astype(int)
    rows = np.append(0, steps.cumsum())
    filled = np.full(rows[-1] + 1, np.nan, SAMPLE)
    filled[rows] = samples
    filled["time_s"] = np.interp(np.arange(len(filled)), rows, samples["time_s"])
    return filled
