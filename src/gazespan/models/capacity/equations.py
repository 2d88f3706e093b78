"""The equations of Feuerstahler et al. (2019) and Rouder et al. (2011).

A parameter is one number, or an array with an entry per person. Cells are the last axis.
"""

import numpy as np
from numpy.typing import ArrayLike

from gazespan.core.errors import InputError
from gazespan.models.capacity.design import Design, Detection, Floats, Guessing, Ints, check_model
from gazespan.models.capacity.sensitivity import mean_over_sizes

FORMULA_LEAST_SIZE = 4  # the formula's K cannot exceed the set size, so smaller ones hide capacity


def _parameter(values: ArrayLike, name: str, most: float = 1.0) -> Floats:
    array = np.asarray(values, dtype=float)
    bad = ~((array >= 0) & (array <= most))
    if bad.any():
        allowed = "between 0 and 1" if most == 1 else "0 or more"
        raise InputError(f"{name} must be {allowed}, not {array[bad][0]:g}.")
    return array[..., None]


def detection_rate(
    k: ArrayLike, set_size: Ints, n_changes: Ints, detection: Detection = "continuous"
) -> Floats:
    """D, the chance that a changed item is among those held (Eq 1)."""
    held = _parameter(k, "k", np.inf)
    missed = np.ones(np.broadcast_shapes(held.shape, set_size.shape))
    for change in range(n_changes.max()):
        left = np.maximum(set_size - change, 1)
        missed *= np.where(change < n_changes, np.maximum(1 - held / left, 0), 1)
    if detection == "published":
        missed *= (n_changes == 0) | (held <= set_size - n_changes)
    return 1 - missed


def expected_detection(design: Design, k: ArrayLike, detection: Detection = "continuous") -> Floats:
    """In each cell, the chance that a change would have been seen.

    The participant cannot know how many items changed, so it is the mean D over that set size's
    change trials.
    """
    seen = detection_rate(k, design.set_size, design.n_changes.clip(1), detection)
    same_size = design.set_size[:, None] == design.set_size
    weight = design.n_trials * design.is_change
    total = weight @ same_size
    # A set size at which a person had no change trials is taken to threaten one change.
    of_one = detection_rate(k, design.set_size, np.ones_like(design.n_changes), detection)
    return np.where(total > 0, (seen * weight) @ same_size / np.where(total > 0, total, 1), of_one)


def informed_guess(expected: Floats, uninformed: Floats) -> Floats:
    """G of an ideal guesser (Eq 8), from the chance that a change would have been seen, and U."""
    return (1 - expected) * uninformed / np.maximum(1 - expected * uninformed, 1e-300)


def full_model(seen: Floats, attention: ArrayLike, informed: Floats, uninformed: Floats) -> Floats:
    """P("change") from D, A, G and U (Eq 2); all but A are given per cell."""
    on_task = _parameter(attention, "attention")
    return on_task * (seen + (1 - seen) * informed) + (1 - on_task) * uninformed


def predict(
    design: Design,
    k: ArrayLike,
    attention: ArrayLike,
    guess: ArrayLike,
    *,
    informed: ArrayLike | None = None,
    guessing: Guessing = "equal",
    detection: Detection = "continuous",
) -> Floats:
    """The chance of the answer "change" in each cell. Arrays of parameters give a row per person.

    Parameters
    ----------
    design
        The cells.
    k
        Capacity, in items.
    attention
        A, the share of trials on task.
    guess
        U, the rate of guessing "change" in a lapse. With several levels, its last axis is levels.
    informed
        G, the rate of guessing "change" on task when no change was seen. It overrides `guessing`.
    guessing
        "equal" sets G to U, and "ideal" to an ideal guesser's rate.
    detection
        "continuous", or "published" for the paper's Eq 1b as printed.
    """
    check_model(guessing, detection)
    uninformed = _parameter(guess, "guess")
    if design.n_levels > 1:
        if np.shape(guess)[-1:] != (design.n_levels,):
            raise InputError(f"Give `guess` a rate for each of the {design.n_levels} levels.")
        uninformed = uninformed[..., design.level, 0]
    if not design.whole_display:
        if informed is not None:
            raise InputError("Partial report has no informed guessing. Leave `informed` out.")
        probed = detection_rate(k, design.set_size, np.ones_like(design.set_size))
        known = _parameter(attention, "attention") * probed
        return known * design.is_change + (1 - known) * uninformed
    if informed is not None:
        when_on_task = _parameter(informed, "informed")
    elif guessing == "ideal":
        when_on_task = informed_guess(expected_detection(design, k, detection), uninformed)
    else:
        when_on_task = uninformed
    seen = detection_rate(k, design.set_size, design.n_changes, detection)
    return full_model(seen, attention, when_on_task, uninformed)


def equivalent(
    attention: float, informed: float, uninformed: float, b: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """The (A, G, U) that predict exactly what the given triple does, for each B (Eqs 3-5)."""
    scale = np.asarray(b, dtype=float)
    other = attention / scale
    lapses = np.maximum(1 - other, 1e-12)  # with no lapses U is idle
    return (
        other,
        1 - scale * (1 - informed),
        (attention - other + (1 - attention) * uninformed) / lapses,
    )


def b_range(attention: float, informed: float, uninformed: float) -> tuple[float, float]:
    """The values of B that keep A, G and U between 0 and 1 (Eq 6)."""
    return attention / (attention + (1 - attention) * uninformed), 1 / (1 - informed)


def formula_k(design: Design, responses: Floats) -> tuple[Ints, Floats]:
    """Set sizes, and K at each: Cowan's for partial report, else Pashler's. NaN if undefined."""
    sizes = np.unique(design.set_size)
    with np.errstate(divide="ignore", invalid="ignore"):
        hits, false_alarms = (
            design.sum_by_size(responses * cells) / design.sum_by_size(design.n_trials * cells)
            for cells in (design.n_changes == 1, design.n_changes == 0)
        )
        k = sizes * (hits - false_alarms) / (1 - false_alarms if design.whole_display else 1)
    return sizes, np.where(np.isfinite(k), k, np.nan)


def formula_k_to_average(design: Design, responses: Floats) -> tuple[Ints, Floats]:
    """As `formula_k`, but NaN except at sizes of 4 and up, or else at a person's largest."""
    sizes, k = formula_k(design, responses)
    same, change = (design.sum_by_size(design.n_trials * (design.n_changes == n)) for n in (0, 1))
    largest = np.where(same * change > 0, sizes, 0).max(axis=-1, keepdims=True)
    return sizes, np.where(sizes >= np.minimum(largest, FORMULA_LEAST_SIZE), k, np.nan)


def mean_formula_k(design: Design, responses: Floats) -> Floats:
    """Each person's mean of `formula_k_to_average`."""
    return mean_over_sizes(formula_k_to_average(design, responses)[1])
