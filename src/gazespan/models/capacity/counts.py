"""People's counts of responses, with an allowance for the trials that they did not answer in time.

Slow answers are worse ones, so leaving missed trials out inflates K, and calling them guesses
deflates it. On real data the slowest answers are about half as sensitive as the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from gazespan.core.errors import InputError
from gazespan.models.capacity.design import Design, Floats, Ints, whole_numbers
from gazespan.models.capacity.sensitivity import z_by_stratum, z_of_rate

MISSED_SENSITIVITY = 0.5  # d' on a missed trial, as a share of d' on an answered one


@dataclass(frozen=True, eq=False)
class Counts:
    """People are the first axis. The design's trials are the answered ones."""

    design: Design
    answered_change: Ints  # the "change" responses in each cell, as they were given
    responses: Floats  # the same with the allowance for misses; models are fitted to these
    n_missed: Ints  # over all cells

    def of(self, people: ArrayLike) -> Counts:
        """Some people, without the cells and levels in which none of them answered a trial."""
        design, who = self.design, np.asarray(people)
        trials = np.broadcast_to(design.n_trials, self.responses.shape)[who]
        used = trials.any(axis=0)
        levels = np.unique(design.level[used], return_inverse=True)[1]
        cells = Design(design.task, design.set_size[used], design.n_changes[used], 1, levels)
        return Counts(
            cells.with_trials(trials[:, used]),
            self.answered_change[who][:, used],
            self.responses[who][:, used],
            self.n_missed[who],
        )


def counts_of(design: Design, n_change_responses: ArrayLike, n_missed: ArrayLike = 0) -> Counts:
    """Check the counts, which have an entry for each cell or a row of them for each person."""
    answered = np.atleast_2d(whole_numbers(n_change_responses, "n_change_responses", 0))
    n_people, n_cells = len(answered), len(design.set_size)
    if answered.shape[1:] != (n_cells,) or design.n_trials.shape[:-1] not in ((), (n_people,)):
        raise InputError(
            f"Give a count of 'change' responses for each of the {n_cells} cells, "
            "in a row for each person."
        )
    if (answered > design.n_trials).any():
        raise InputError("A cell has more 'change' responses than trials. Check n_trials.")
    missed = whole_numbers(n_missed, "n_missed", 0)
    if missed.shape not in ((1,), (n_cells,), answered.shape):
        raise InputError(
            "n_missed must be one number, one for each cell, or a row for each person."
        )
    missed = np.broadcast_to(missed, answered.shape)
    return Counts(design, answered, _allow_for_misses(design, answered, missed), missed.sum(axis=1))


def _allow_for_misses(design: Design, answered: Ints, missed: Ints) -> Floats:
    """Lower d' at each set size and guessing level by its share of misses, and keep the criterion.

    The number of trials stays the same, since a missed trial adds no evidence.
    """
    trials, within = design.n_trials, design.strata
    missed_share = missed @ within / ((trials + missed) @ within).clip(1)
    hits, false_alarms = z_by_stratum(design, answered)
    midpoint = (hits + false_alarms) @ within.T / 2
    z = z_of_rate(answered, trials)
    lowered = z + (1 - MISSED_SENSITIVITY) * (missed_share @ within.T) * (midpoint - z)
    return np.asarray(answered + (trials + 1) * (ndtr(lowered) - ndtr(z))).clip(0, trials)
