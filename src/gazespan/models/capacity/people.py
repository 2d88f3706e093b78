"""Simulated people in arrays, with no display: how they would answer, and their fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazespan.models.capacity.adaptive import Chooser, simulate_sessions
from gazespan.models.capacity.bayes import Verdicts, rules_for
from gazespan.models.capacity.design import Design, Floats, Ints
from gazespan.models.capacity.equations import (
    detection_rate,
    expected_detection,
    full_model,
    informed_guess,
    predict,
)
from gazespan.models.capacity.fitting import fit_batch
from gazespan.models.capacity.grid import Grid, interval
from gazespan.models.capacity.posterior import likelihoods

_COARSER_BELOW, _FINER_FROM = 1400, 3000  # trials: between these, the ordinary grid is used
_COARSEST = 0.4  # as a share of its values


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
class SimulatedFits(Verdicts):
    """As much of the posterior as a forecast needs."""

    k: Floats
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
    return [_fit(design.with_trials(trials), yes, grid) for trials, yes in runs]


def _grid_for(design: Design) -> Grid:
    """More trials make a narrower posterior, which needs a finer grid.

    A short session's is coarser only in guessing. A population's fit needs every attention.
    """
    n_trials = design.n_trials.sum()
    overall = max(np.sqrt(n_trials / _FINER_FROM), 1)
    guessing = np.clip(np.sqrt(n_trials / _COARSER_BELOW), _COARSEST, overall)
    guess_edges = Grid.covering(design, guessing).guess_edges
    return replace(Grid.covering(design, overall), guess_edges=guess_edges)


def _fit(design: Design, yes: Ints, grid: Grid) -> SimulatedFits:
    best = fit_batch(design, yes, rough=True)
    found = likelihoods(design, best.responses, grid, rules_for(design), "continuous")
    by_k = grid.mass_by_k(found)
    weighted, total = (np.einsum("prka,ka->p", found, grid.prior * x) for x in (grid.effective, 1))
    return SimulatedFits(
        *interval(grid.k_edges, by_k), best, by_k @ grid.k, weighted / total, grid, found
    )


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
