"""Epochs: a signal around an event, on a grid of times that all trials share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazespan.core.samples import Samples, both_eyes
from gazespan.gaze.areas import Floats
from gazespan.gaze.gaps import within

Span = tuple[float, float]  # from and to, in ms from the event

_EARLIER_MS = 1e-3  # so that rounding cannot decide which side of an edge a sample is on


class Signal(NamedTuple):
    """Evenly spaced values, which are NaN where they are unknown."""

    time_ms: Floats  # from the event
    values: Floats
    period_ms: float

    def mean(self, span: Span) -> float:
        """Of the known values from the span's start up to its end; NaN if there are none."""
        values = self.values[slice(*self.time_ms.searchsorted(np.subtract(span, _EARLIER_MS)))]
        known = values[~np.isnan(values)]
        return float(known.sum()) / len(known) if len(known) else math.nan

    def around(self, times_ms: Floats, step_ms: float) -> Floats:
        """The mean over the step that is centred on each time, or over one sample if longer."""
        half, known = max(step_ms, self.period_ms) / 2, ~np.isnan(self.values)
        sums, counts = np.zeros((2, len(known) + 1))
        np.cumsum(np.where(known, self.values, 0), out=sums[1:])
        np.cumsum(known, out=counts[1:])
        first, last = (self.time_ms.searchsorted(times_ms + e - _EARLIER_MS) for e in (-half, half))
        return ratio(sums[last] - sums[first], counts[last] - counts[first])


def grid(span: Span, step_ms: float) -> Floats:
    """The multiples of `step_ms` within a `span`."""
    first, last = np.ceil(round(span[0] / step_ms, 6)), np.floor(round(span[1] / step_ms, 6))
    return np.arange(first, last + 1) * step_ms


def ratio(sums: ArrayLike, counts: ArrayLike) -> Floats:
    """A mean, which is NaN where nothing was counted."""
    return np.asarray(sums / np.where(np.greater(counts, 0), counts, np.nan))


def average(epochs: Sequence[Floats] | Floats) -> tuple[Floats, Floats]:
    """At each time, the mean of the `epochs` that have a value there, and their number."""
    counts = (~np.isnan(epochs)).sum(axis=0)
    return ratio(np.nansum(epochs, axis=0), counts), counts


def gaps(times_ms: Floats, known: np.ndarray, period_ms: float) -> tuple[Floats, Floats]:
    """The last known time before each gap, and the first after it. Absent samples are gaps too."""
    edges = np.concatenate([times_ms[:1] - period_ms, times_ms[known], times_ms[-1:] + period_ms])
    before = np.flatnonzero(np.diff(edges) > 1.5 * period_ms)
    return edges[before], edges[before + 1]


def within_any(times_ms: Floats, starts: Floats, ends: Floats) -> np.ndarray:
    """Whether each time lies strictly between some start and its end."""
    spans = times_ms.searchsorted(starts, "right"), times_ms.searchsorted(ends)
    return within(np.array(spans).T, len(times_ms))


def gaze_signals(
    samples: Samples, event_s: float, rate_hz: float, margin_ms: float
) -> tuple[Signal, Signal]:
    """Gaze's x and y in pixels, without the `margin_ms` either side of missing gaze."""
    times, period = (samples["time_s"] - event_s) * 1000, 1000 / rate_hz
    x, y = both_eyes(samples, "x"), both_eyes(samples, "y")
    starts, ends = gaps(times, ~np.isnan(x), period)
    spoiled = within_any(times, starts - margin_ms, ends + margin_ms)
    x[spoiled] = y[spoiled] = np.nan
    return Signal(times, x, period), Signal(times, y, period)
