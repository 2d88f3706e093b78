"""Finds what else could explain a difference in the pupil.

The camera sees a smaller pupil when the eye turns from it, and light shrinks the pupil itself.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazespan.core.words import listed
from gazespan.gaze.courses.courses import BRIGHTNESS, Courses, X, Y
from gazespan.gaze.courses.epochs import Span

_FROM_ZERO = (0, math.inf)
_STANDARD_ERRORS = 2.5


class _Limits(NamedTuple):
    cause: str
    wording: str
    least: float  # a smaller difference never counts
    large: float  # a larger one counts however much it varies


_LIMITS = {
    X: _Limits("gaze position", "{size:.2f}° further right", 0.2, 2.0),
    Y: _Limits("gaze position", "{size:.2f}° higher", 0.2, 2.0),
    BRIGHTNESS: _Limits("screen brightness", "{size:.2g}% of white brighter", 0.001, 1.0),
}


class Confound(NamedTuple):
    signal: str
    cause: str
    extent: str  # between the two levels that differ most


def confounds(
    courses: Courses, factor: str = "condition", span: Span = _FROM_ZERO
) -> list[Confound]:
    """The ways in which gaze position and brightness differ between levels.

    Parameters
    ----------
    courses
        Where the same `person` has several levels, they are compared within people.
    factor
        The label whose levels are compared.
    span
        When the pupil is compared. Light counts from the epoch's start, since the pupil is slow.
    """
    found = []
    for signal in (name for name in _LIMITS if name in courses.signals):
        limits, start = _LIMITS[signal], -math.inf if signal == BRIGHTNESS else span[0]
        values = pd.Series(courses.over(signal, (start, span[1])))
        if "person" in courses.labels:
            people = values.groupby(courses.labels["person"])
            if (n_levels := people.transform("count")).max() > 1:
                values = (values - people.transform("mean"))[n_levels > 1]
        levels = values.dropna().groupby(courses.labels[factor]).agg(["mean", "sem"])
        if len(levels) < 2:
            continue
        ends = levels.sort_values("mean").iloc[[0, -1]]
        size, error = np.ptp(ends["mean"]), math.hypot(*ends["sem"].fillna(0))
        if size >= limits.large or size > max(limits.least, _STANDARD_ERRORS * error):
            extent = (
                f"{limits.wording.format(size=size)} for {ends.index[1]} than for {ends.index[0]}"
            )
            found.append(Confound(signal, limits.cause, extent))
    return found


def is_brightness_unchecked(courses: Courses, factor: str = "condition") -> bool:
    """Whether levels are compared with much of their brightness unknown.

    It is unknown in recordings, in sessions of format 1, and where a picture is missing.
    """
    if courses.labels[factor].nunique() < 2:
        return False
    if BRIGHTNESS not in courses.signals:
        return True
    has_gaze = ~np.isnan(courses.signals[X])
    return bool(np.isnan(courses.signals[BRIGHTNESS][has_gaze]).sum() > has_gaze.sum() / 10)


def pupil_caveat(courses: Courses, factor: str = "condition", span: Span = _FROM_ZERO) -> str:
    """The `confounds` as a sentence, or "" if there are none."""
    causes = [f"{each.cause} ({each.extent})" for each in confounds(courses, factor, span)]
    if is_brightness_unchecked(courses, factor):
        causes.append("screen brightness (which was not stored, so cannot be checked)")
    if not causes:
        return ""
    return f"A difference in the pupil may be due to one in {listed(causes, 'or')}."
