"""Simulated people in arrays, with no display: how they would answer, and their fits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazespan.models.capacity.adaptive import Chooser, simulate_sessions
from gazespan.models.capacity.bayes import rules_for
from gazespan.models.capacity.design import Design, Floats, Ints
from gazespan.models.capacity.equations import (
    detection_rate,
    expected_detection,
    full_model,
    informed_guess,
    predict,
)
from gazespan.models.capacity.fitting import Estimates, fit_batch
from gazespan.models.capacity.goodness import discrimination
from gazespan.models.capacity.grid import Grid, interval
from gazespan.models.capacity.posterior import likelihoods

_COARSER_BELOW, _FINER_FROM = 1400, 3000  # trials: between these, the ordinary grid is used
_COARSEST = 0.4  # as a share of its values
_CLEAR_Z = 6  # of hits against false alarms; far beyond anyone who is at chance


@dataclass(frozen=True, eq=False)
class People:
    k: Floats
    attention: Floats
    guess: Floats
    uninformed: Floats
    ideal: Floats  # 1 for an ideal guesser, else 0

    def rates(self, design: Design) -> Floats:
        """P("change") by person and cell.

        As in pilots, a K of 2.5 is two items on half of the trials and three on the others. With
        several changes, that is not the fitted model's rate at 2.5.
        """
        whole = np.floor(self.k)
        extra = (self.k - whole)[:, None]
        held = whole, whole + 1
        if not design.whole_display:
            fewer, more = (predict(design, k, self.attention, self.uninformed) for k in held)
        else:
            lapsing = self.uninformed[:, None]
            ideal = informed_guess(expected_detection(design, self.k), lapsing)
            informed = np.where(self.ideal[:, None], ideal, self.guess[:, None])
            seen = (detection_rate(k, design.set_size, design.n_changes) for k in held)
            fewer, more = (full_model(each, self.attention, informed, lapsing) for each in seen)
        return np.asarray((1 - extra) * fewer + extra * more).clip(0, 1)


@dataclass(frozen=True, eq=False)
class SimulatedFits(Estimates):
    """As much of the posterior as a forecast needs."""

    k_effective: Floats
    grid: Grid
    likelihoods: Floats  # by person, rule, K and attention


def simulate_fits(
    design: Design, groups: Sequence[People], rng: np.random.Generator, chooser: Chooser | None
) -> list[SimulatedFits]:
    """Simulate one or two groups from the same random numbers, and score them as real people.

    Parameters
    ----------
    design
        The trials of a session.
    groups
        The people, equally many in each group.
    rng
        The source of chance.
    chooser
        What picks each trial of an adaptive session, or None for a fixed one.
    """
    rates = [people.rates(design) for people in groups]
    if chooser:
        seed = int(rng.integers(2**48))
        runs = [simulate_sessions(chooser, each, seed) for each in rates]
    else:
        answers = _with_same_luck(design.n_trials, rates[0], rates[-1], rng)
        runs = [(design.n_trials, each) for each in answers[: len(groups)]]
    grid = _grid_for(design)
    return [_fit(design.with_trials(trials), yes.astype(float), grid) for trials, yes in runs]


def _grid_for(design: Design) -> Grid:
    """More trials make a narrower posterior, which needs a finer grid.

    A short session's is coarser only in guessing. A population's fit needs every attention.
    """
    n_trials = design.n_trials.sum()
    overall = max(np.sqrt(n_trials / _FINER_FROM), 1)
    guessing = np.clip(np.sqrt(n_trials / _COARSER_BELOW), _COARSEST, overall)
    return Grid.covering(design, overall, of_guess=guessing)


def _fit(design: Design, yes: Floats, grid: Grid) -> SimulatedFits:
    # It takes the best fit to say who is at chance, so that is sought only where there is doubt.
    doubtful, at_chance = discrimination(design, yes) < _CLEAR_Z, np.zeros(len(yes), bool)
    theirs = design.with_trials(np.broadcast_to(design.n_trials, yes.shape)[doubtful])
    at_chance[doubtful] = fit_batch(theirs, yes[doubtful], rough=True).at_chance

    found = likelihoods(design, yes, grid, rules_for(design), "continuous")
    by_k = grid.mass_by_k(found)
    weighted, total = (np.einsum("prka,ka->p", found, grid.prior * x) for x in (grid.effective, 1))
    estimates = by_k @ grid.k, *interval(grid.k_edges, by_k), weighted / total
    return SimulatedFits(design, yes, "continuous", at_chance, *estimates, grid, found)


def _with_same_luck(
    n_trials: Ints, one: Floats, other: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Binomial counts at two rates, as if each trial had one random number for both.

    The difference between the groups' means is then known far better than from separate draws.
    """
    low = np.minimum(one, other)
    shared = rng.binomial(n_trials, low)
    step = np.abs(one - other) / np.maximum(1 - low, 1e-12)
    more = rng.binomial(n_trials - shared, step.clip(0, 1))
    return shared + more * (one > other), shared + more * (other > one)
