"""Chooses each next trial so as to learn most about K, for any number of people at once."""

import numpy as np

from gazespan.core import parallel
from gazespan.models.capacity.bayes import rules_for
from gazespan.models.capacity.design import Design, Flags, Floats, Ints
from gazespan.models.capacity.grid import Grid, exponentiate, interval, log_table
from gazespan.models.capacity.posterior import Likelihood

REASONS = ("information", "random", "balance")
STOP = -1  # in place of a cell

RANDOM_SHARE = 0.1  # of set sizes, so that the model's fit can still be tested
MAX_LEAD = 4  # of one kind of trial over another, within a set size
MIN_TRIALS_TO_STOP = 60
_CHECK_EVERY = 10  # trials
_FINENESS = 0.45  # a coarse grid is enough to rank set sizes
_RANK_AGAIN_AT = 1.2  # times the trials, in a simulation
_PEOPLE_AT_ONCE = 300


class Chooser:
    """`design` is crossed, from its smallest set size up. Its trials are a session's most.

    The set size is chosen, and the number of changes is left to chance, within `MAX_LEAD`. The
    last trials make up the difference.
    """

    def __init__(self, design: Design, stop_at_width: float | None = None) -> None:
        self.design, self._stop_at_width = design, stop_at_width
        self._n_sizes, rules = len(np.unique(design.set_size)), rules_for(design)
        grid = Grid.covering(design, _FINENESS)
        rates = grid.rates(design, rules, "continuous")
        prior = np.broadcast_to(grid.guess_prior[:, None, None, None] * grid.prior, rates.shape[1:])
        k = np.broadcast_to(grid.k[:, None], prior.shape).ravel()
        self._log_joint = log_table(rates, prior, np.float64).astype(np.float32)
        said = np.vstack([rates.reshape(len(rates), -1), np.ones_like(k)])
        self._moments = np.vstack([said, said * k]).T.astype(np.float32)
        if stop_at_width:
            self._likelihood = Likelihood(design, Grid.covering(design), rules, "continuous")

    def choose(
        self,
        trials: Ints,
        yes: Ints,
        last_reason: Ints,
        rng: np.random.Generator,
        best: Ints | None = None,
    ) -> tuple[Ints, Ints]:
        """Each person's next cell, or STOP, and the number of the reason for it.

        `best` is an earlier answer of `best_size`, to save asking again.
        """
        n, done = len(trials), trials.sum(axis=1)
        by_size = trials.reshape(n, self._n_sizes, -1)
        owed = (by_size.max(axis=2, keepdims=True) - by_size).reshape(n, -1)
        left = self.design.n_trials.sum() - done
        precise = self._precise(trials, yes, last_reason)
        closing = precise | (owed.sum(axis=1) >= left)

        at_random = rng.random(n) < RANDOM_SHARE
        best = self.best_size(trials, yes) if best is None else best
        size = np.where(at_random, rng.integers(self._n_sizes, size=n), best)
        allowed = by_size < by_size.min(axis=2, keepdims=True) + MAX_LEAD
        allowed &= (np.arange(self._n_sizes) == size[:, None])[:, :, None]
        weights = np.where(closing[:, None], owed, allowed.reshape(n, -1)).cumsum(axis=1)
        cell = (weights > rng.random((n, 1)) * weights[:, -1:]).argmax(axis=1)
        stop = (weights[:, -1] == 0) | (left <= 0)
        return np.where(stop, STOP, cell), np.where(closing, REASONS.index("balance"), at_random)

    def best_size(self, trials: Ints, yes: Ints) -> Ints:
        """The place of the set size that is expected to lower K's posterior variance most."""
        counts = np.hstack([yes, trials - yes, np.ones((len(yes), 1))], dtype=np.float32)
        mass = counts @ self._log_joint
        mass -= mass.max(axis=1, keepdims=True)
        said, with_k = np.split((exponentiate(mass) @ self._moments).astype(float), 2, axis=1)
        said, with_k = said / said[:, -1:], with_k / said[:, -1:]
        covariance = with_k - said * with_k[:, -1:]
        gains = (covariance**2 / (said * (1 - said)).clip(1e-6))[:, :-1]
        return np.asarray(self.design.sum_by_size(gains).argmax(axis=1))

    def _precise(self, trials: Ints, yes: Ints, last_reason: Ints) -> Flags:
        """Once the last trials have begun, precision is checked after each of them."""
        precise = np.zeros(len(trials), bool)
        if not self._stop_at_width:
            return precise
        done = trials.sum(axis=1)
        due = (done % _CHECK_EVERY == 0) | (last_reason == REASONS.index("balance"))
        due &= done >= MIN_TRIALS_TO_STOP
        if due.any():
            grid, found = self._likelihood.grid, self._likelihood.of(yes[due], (trials - yes)[due])
            low, high = interval(grid.k_edges, grid.mass_by_k(found))
            precise[due] = high - low <= self._stop_at_width
        return precise


def simulate_sessions(chooser: Chooser, rates: Floats, seed: int) -> tuple[Ints, Ints]:
    """The trials and the "change" answers in each cell, for people who answer at these rates.

    A real session ranks the set sizes before every trial. One answer hardly moves the posterior, so
    here they are ranked again only as the trials grow by a share.
    """

    def some(who: slice) -> Ints:
        rng, own = np.random.default_rng([seed, who.start]), rates[who]
        # With people adjacent in memory, sums over a person's few cells are several times quicker.
        trials, yes = counts = np.zeros((2, *own.T.shape), np.int64).transpose(0, 2, 1)
        going, reason, next_ranking = np.ones((len(own), 1), bool), np.zeros(len(own), int), 0.0
        for done in range(chooser.design.n_trials.sum()):
            if done >= next_ranking:
                best, next_ranking = chooser.best_size(trials, yes), done * _RANK_AGAIN_AT
            # Those who have finished stay as blanks, so that everyone keeps their random numbers.
            cell, reason = chooser.choose(trials * going, yes * going, reason, rng, best)
            going &= cell[:, None] != STOP
            if not going.any():
                break
            shown = going & (cell[:, None] == np.arange(own.shape[1]))
            trials += shown
            yes += shown & (rng.random(going.shape) < own)
        return counts

    jobs = [(who,) for who in parallel.slices(rates, _PEOPLE_AT_ONCE)]
    trials, yes = np.hstack(parallel.each(some, jobs, few=1, threads=True))
    return trials, yes
