"""People who follow the capacity model, as arrays: for planning, where a Stage would be slow."""

import math

import numpy as np
from numpy.typing import NDArray

from gazespan.paradigms.continuous_report.model.likelihood import Errors


def draw_precision(rng: np.random.Generator) -> dict[str, float]:
    """One adult's precision and swaps, like those fitted to the people of Bays et al. (2009)."""
    return {
        "kappa": round(rng.lognormal(2.9, 0.28), 1),
        "falloff": round(float(np.clip(rng.normal(0.7, 0.17), 0, 2)), 2),
        "swap_rate": round(rng.beta(3.8, 76), 3),
    }


def spaced_angles(
    shape: tuple[int, int], period: int, apart: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Rows of whole angles under `period`, in random order, and at least `apart` within a row."""
    n_rows, n = shape
    slack = np.zeros(shape, np.int64)
    slack[:, 1:] = np.sort(rng.integers(period - n * apart + 1, size=(n_rows, n - 1)), axis=1)
    angles = slack + apart * np.arange(n) + rng.integers(period, size=(n_rows, 1))
    return rng.permuted(angles % period, axis=1)


def simulate(
    size: NDArray[np.int64],
    period: int,
    apart: int,
    k: float,
    attention: float,
    rng: np.random.Generator,
) -> Errors:
    """One person's errors, with a precision from `draw_precision`.

    Parameters
    ----------
    size
        Each trial's set size.
    period, apart
        The items' angles, as for `spaced_angles`.
    k, attention
        The person's true values.
    rng
        The source of chance.
    """
    items = np.full((len(size), size.max()), np.nan)  # the target, the non-targets, then NaN
    for n_items, n_trials in zip(*np.unique(size, return_counts=True), strict=True):
        angles = spaced_angles((n_trials, n_items), period, apart, rng)
        items[size == n_items, :n_items] = angles * math.tau / period
    n, precision = len(size), draw_precision(rng)
    held, swapped = np.minimum(k, size), rng.random(n) < precision["swap_rate"] * (size - 1)
    reported = items[np.arange(n), np.where(swapped, rng.integers(1, size.clip(2)), 0)]
    recalled = rng.vonmises(reported, precision["kappa"] * held.clip(1) ** -precision["falloff"])
    in_memory = rng.random(n) < attention * held / size
    response = np.where(in_memory, recalled, rng.uniform(0, math.tau, n))
    return Errors(size, response[:, None] - items)
