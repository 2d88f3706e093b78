"""Time courses with their labels: a row for each trial, or for each person and condition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazespan.core.parts import in_order
from gazespan.core.words import natural
from gazespan.gaze.areas import Floats
from gazespan.gaze.courses.epochs import Span, average, ratio

PUPIL, BIAS, X, Y, BRIGHTNESS = "pupil", "bias", "x_deg", "y_deg", "brightness"
PHASE_NUMBER = "phase_number"
LOOK = "look_"  # and then an AOI's name


class Curve(NamedTuple):
    mean: Floats
    error: Floats  # the standard error
    n: Floats


@dataclass(frozen=True)
class Courses:
    """Each signal has a row for each of `labels`, and a column for each time."""

    times_ms: Floats
    signals: dict[str, Floats]
    labels: pd.DataFrame  # with a column `condition`

    @property
    def looks(self) -> list[str]:
        return sorted((name for name in self.signals if name.startswith(LOOK)), key=natural)

    def where(self, kept: pd.Series) -> Courses:
        rows = kept.to_numpy(bool)
        signals = {name: values[rows] for name, values in self.signals.items()}
        return replace(self, signals=signals, labels=self.labels[rows].reset_index(drop=True))

    def split(self, factor: str = "condition") -> Iterator[tuple[str, Courses]]:
        for level in in_order(self.labels[factor]):
            yield level, self.where(self.labels[factor] == level)

    def averaged(self, by: Sequence[str]) -> Courses:
        """One row for each combination of these labels."""
        groups = self.labels.groupby(list(by), sort=False).ngroup().to_numpy()
        if len(set(groups)) == len(groups):
            return self  # a copy would double a large study's memory
        signals = {
            name: pd.DataFrame(values).groupby(groups).mean().to_numpy()
            for name, values in self.signals.items()
        }
        labels = self.labels.drop_duplicates(list(by)).reset_index(drop=True)
        return replace(self, signals=signals, labels=labels)

    def curve(self, signal: str) -> Curve:
        """The mean of the rows. It stops where half have ended, as the rest are not typical."""
        mean, n = average(values := self.signals[signal])
        mean[n < n.max(initial=0) / 2] = np.nan
        variance = ratio(np.nansum((values - mean) ** 2, axis=0), n - 1)
        return Curve(mean, np.sqrt(ratio(variance, n)), n)

    def over(self, signal: str, span: Span) -> Floats:
        """Each row's mean within a `span`."""
        within = (span[0] <= self.times_ms) & (self.times_ms <= span[1])
        return average(self.signals[signal][:, within].T)[0]

    def smoothed(self, signals: Sequence[str], n_times: int) -> Courses:
        """With these `signals` as running means, which stop where the rows did."""
        smooth = {}
        for name in signals:
            rows = pd.DataFrame(self.signals[name].T)
            means = rows.rolling(n_times, min_periods=1, center=True).mean()
            smooth[name] = means.where(rows.notna()).to_numpy().T
        return replace(self, signals=self.signals | smooth)

    def labelled(self, **labels: str) -> Courses:
        return replace(self, labels=self.labels.assign(**labels))


def joined(parts: Sequence[Courses]) -> Courses:
    """All the rows of these `parts`. Where one lacks a time or a signal, it is NaN."""
    times = np.unique(np.concatenate([part.times_ms for part in parts]))
    labels = pd.concat([part.labels for part in parts], ignore_index=True)
    names = dict.fromkeys(name for part in parts for name in part.signals)
    signals, first = {name: np.full((len(labels), len(times)), np.nan) for name in names}, 0
    for part in parts:
        rows, columns = slice(first, first + len(part.labels)), times.searchsorted(part.times_ms)
        for name, values in part.signals.items():
            signals[name][rows, columns] = values
        first = rows.stop
    return Courses(times, signals, labels)
