"""What simulated people's estimates show: their accuracy, and the sample that a study needs."""

from typing import Any

import numpy as np

from gazespan.planning.power import RESAMPLES, Group, middle_95
from gazespan.planning.question import Forecast, Question, Rehearsal

SCALES = (0.25, 0.5, 1, 2, 4)  # of a protocol's trials: the lengths that its plan shows


class Length(Forecast):
    """How well a session of one length measures effective capacity, which is attention x K."""

    trials_per_cell: int | None  # the setting that gives it
    bias: float
    rmse: float
    reliability: float | None

    @staticmethod
    def of(n_trials: int, timed: Rehearsal, true: np.ndarray, found: np.ndarray) -> "Length":
        """From people's `true` values, and those `found` in `n_trials` of the session `timed`."""
        return Length(
            n_trials=n_trials,
            minutes=timed.minutes(n_trials),
            trials_per_cell=timed.per_cell(n_trials),
            **accuracy(true, found),
        )


class GroupsForecast(Forecast):
    """What one design needs, to tell two groups apart."""

    groups: tuple[Group, Group]
    per_group: int | None
    per_group_range: list[int | None]  # of simulation error


def accuracy(true: np.ndarray, found: np.ndarray) -> dict[str, Any]:
    """The bias, RMSE and reliability of the estimates `found` of `true` values, or None.

    Bias is the mean of estimated less true values, and reliability their squared correlation.
    """
    if len(true) < 2:
        return dict.fromkeys(("bias", "rmse", "reliability"))
    errors, varies = found - true, np.ptp(true) and np.ptp(found)
    return {
        "bias": rounded_mean(errors),
        "rmse": round(float(np.sqrt(np.mean(errors**2))), 4),
        "reliability": round(float(np.corrcoef(true, found)[0, 1] ** 2), 4) if varies else None,
    }


def rounded_mean(values: np.ndarray) -> float:
    return round(float(np.mean(values)), 4)


def sample_needed(
    one: np.ndarray,
    other: np.ndarray,
    difference: float,
    question: Question,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The fields that a GroupsForecast adds.

    Parameters
    ----------
    one, other
        Each simulated person's score in either group, or NaN where they would be left out.
    difference
        The true one.
    question
        The planner's.
    rng
        Resamples the people, for the range of simulation error.
    """
    resampled = (rng.integers(len(one), size=len(one)) for _ in range(RESAMPLES))
    return {
        "groups": (Group.of(one), Group.of(other)),
        "per_group": question.per_group_for(one, other, difference),
        "per_group_range": middle_95(
            question.per_group_for(one[who], other[who], difference) for who in resampled
        ),
    }
