"""The posterior over K, attention and guessing, with the guessing rules weighed by the data.

Given K and attention, each level's guessing rate is summed out on its own. For people on one
design, the likelihood on the whole grid is one matrix product.
"""

from collections import defaultdict
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.models.capacity.design import Design, Detection, Floats, Guessing, Ints
from gazespan.models.capacity.grid import (
    Grid,
    exponentiate,
    interval,
    interval_of,
    log_table,
    rate_at,
)

MAX_CELLS = 200  # combinations of set size and number of changes
# More trials make a narrower posterior. Past the last of these, each person has their own grid.
_FINENESS = {700: 1.0, 2500: 1.7}
_OWN_EDGES = (97, 65, 49)
_NEGLIGIBLE = 18.0  # in log-likelihood below the greatest


@dataclass(frozen=True, eq=False)
class Posterior:
    """Means and 95% intervals, with an entry per person."""

    k: Floats
    k_low: Floats
    k_high: Floats
    k_effective: Floats
    k_effective_low: Floats
    k_effective_high: Floats
    attention: Floats
    attention_low: Floats  # for a whole display, of all the values that would fit equally well
    attention_high: Floats
    guesses: Floats  # people by levels
    p_ideal: Floats
    prior_share: Floats  # of K's precision: what flat priors on K and attention would lose


@dataclass(frozen=True, eq=False)
class Masses:
    """The posterior on a grid. People are the first axis."""

    grid: Grid
    joint: Floats  # by rule, K and attention
    flat: Floats  # by K and attention, under flat priors on both
    guesses: Floats  # by level, rule, attention and guessing rate


class Likelihood:
    """Of one design on one grid."""

    def __init__(
        self, design: Design, grid: Grid, rules: tuple[Guessing, ...], detection: Detection
    ) -> None:
        self.grid, self._rules, self._detection = grid, rules, detection
        self.people_at_once = max(32 // design.n_levels, 1)  # to hold in memory
        self._cells, self._in_cell = design.pooled()
        if len(self._cells.set_size) > MAX_CELLS:
            raise InputError(
                f"There are over {MAX_CELLS} combinations of set size and number of changes. "
                "Check those columns, or give --method ml."
            )
        self._levels = design.level == np.arange(design.n_levels)[:, None]

    def of(self, yes: Floats, no: Floats) -> Floats:
        """Each person's, by rule, K and attention, as a share of their greatest."""
        chunks = parallel.slices(yes, self.people_at_once)
        return np.concatenate([self._summed(yes[c], no[c])[0] for c in chunks], dtype=np.float32)

    def masses(self, yes: Floats, no: Floats) -> Masses:
        likelihood, weights, totals = self._summed(yes, no)
        joint, flat = likelihood * self.grid.prior, likelihood.sum(axis=1) * self.grid.flat_prior
        joint /= joint.sum(axis=(1, 2, 3), keepdims=True)
        flat /= flat.sum(axis=(1, 2), keepdims=True)
        scale = (joint / totals[:, :, 0]).astype(weights.dtype)
        guesses = np.einsum("lpgrka,lprka->lpgra", weights, scale).transpose(1, 0, 3, 4, 2)
        return Masses(self.grid, joint, flat, guesses.astype(float))

    def _table_at(self, guesses: slice, precision: type) -> Floats:
        rates = self.grid.rates(self._cells, self._rules, self._detection, guesses)
        return log_table(rates, self.grid.guess_prior[guesses, None, None, None], precision)

    @cached_property
    def _table(self) -> Floats:
        return self._table_at(slice(None), np.float32)

    def _logs(self, rows: Floats) -> Floats:
        return rows.astype(np.float32) @ self._table

    def _summed(self, yes: Floats, no: Floats) -> tuple[Floats, Floats, Floats]:
        """The likelihood with guessing summed out; each guessing rate's weight; and their total."""
        grid, n, n_levels = self.grid, len(yes), len(self._levels)
        counts = [(each * self._levels[:, None]) @ self._in_cell for each in (yes, no)]
        rows = np.concatenate([*counts, np.ones((n_levels, n, 1))], axis=2)
        # By level, person, guessing rate, rule, K and attention, with the guessing rate's prior.
        shape = (n_levels, n, len(grid.guess), len(self._rules), *grid.prior.shape)
        weights = self._logs(rows.reshape(n_levels * n, -1)).reshape(shape)
        tops = weights.max(axis=2, keepdims=True)
        weights -= tops
        totals = exponentiate(weights).sum(axis=2, keepdims=True)
        logs = (tops.astype(float) + np.log(totals)).sum(axis=(0, 2))
        logs -= logs.max(axis=(1, 2, 3), keepdims=True)
        return np.exp(logs, where=logs > -_NEGLIGIBLE, out=np.zeros_like(logs)), weights, totals


class _OwnLikelihood(Likelihood):
    """For one long session, in full precision. Its table would be over 100 MB, so is not kept."""

    def _logs(self, rows: Floats) -> Floats:
        guesses = parallel.slices(self.grid.guess, 4)
        return np.hstack([rows @ self._table_at(some, np.float64) for some in guesses])


def posterior(
    design: Design,
    responses: Floats,
    rules: tuple[Guessing, ...],
    detection: Detection = "continuous",
) -> Posterior:
    trials = np.broadcast_to(design.n_trials, responses.shape)
    mixes = _mixes(design, trials)
    tiers = np.searchsorted(list(_FINENESS), trials.sum(axis=1))
    alike = defaultdict(list)
    for person, (mix, tier) in enumerate(zip(mixes, tiers, strict=True)):
        alike[mix.tobytes(), tier].append(person)

    def summarise(likelihood: Likelihood | None, who: list[int]) -> Posterior:
        if likelihood:
            found = likelihood.masses(responses[who], trials[who] - responses[who])
        else:
            found = own_masses(design.with_trials(trials[who[0]]), responses[who], rules, detection)
        return _summary(found, rules, design.whole_display)

    parts = []
    for (_, tier), people in alike.items():
        likelihood, step = None, 1
        if tier < len(_FINENESS):
            own, fineness = design.with_trials(trials[people[0]]), list(_FINENESS.values())[tier]
            likelihood = shared_likelihood(own, rules, detection, fineness)
            step = likelihood.people_at_once
        chunks = [(likelihood, people[some]) for some in parallel.slices(people, step)]
        parts += parallel.each(summarise, chunks, threads=True)
    order = np.argsort(np.concatenate(list(alike.values())))
    return Posterior(
        *(np.concatenate([vars(part)[f.name] for part in parts])[order] for f in fields(Posterior))
    )


def shared_likelihood(
    design: Design,
    rules: tuple[Guessing, ...],
    detection: Detection,
    fineness: float = 1.0,
    of_k: float = 0,
) -> Likelihood:
    """That of one person's `design`, on the grid that `Grid.covering` gives for these finenesses.

    The last few are kept, since a session's halves, and a study's sessions, have the same cells.
    """
    mix = _mixes(design, design.n_trials).ravel()
    cells = tuple(map(tuple, (design.set_size, design.n_changes, mix, design.level)))
    return _kept(design.task, cells, rules, detection, fineness, of_k)


@lru_cache(maxsize=6)
def _kept(
    task: str,
    cells: tuple[tuple[int, ...], ...],
    rules: tuple[Guessing, ...],
    detection: Detection,
    fineness: float,
    of_k: float,
) -> Likelihood:
    design = Design(task, *cells)
    return Likelihood(design, Grid.covering(design, fineness, of_k=of_k), rules, detection)


def likelihoods(
    design: Design, responses: Floats, grid: Grid, rules: tuple[Guessing, ...], detection: Detection
) -> Floats:
    """`Likelihood.of` many people. `design` may have a row of trials for each."""
    trials = np.broadcast_to(design.n_trials, responses.shape)
    shared = Likelihood(design.with_trials(trials.sum(axis=0).clip(1)), grid, rules, detection)
    jobs = [(responses[who], trials[who] - responses[who]) for who in parallel.slices(trials, 128)]
    return np.concatenate(parallel.each(shared.of, jobs, threads=True))


def _mixes(design: Design, trials: Ints) -> Ints:
    """What an ideal guesser expects depends on how often each number of changes comes.

    That mix is rounded to twelfths, so that a missing trial does not call for a table of its own.
    """
    if design.task != "multiple-change":
        return np.ones_like(trials)
    peers = (design.set_size[:, None] == design.set_size) & design.is_change[:, None]
    shares = design.is_change * trials / np.maximum(trials @ peers, 1)
    return np.asarray((12 * design.n_levels * shares).round().clip(1), np.int64)


def own_masses(
    design: Design, responses: Floats, rules: tuple[Guessing, ...], detection: Detection
) -> Masses:
    """One person's, on a grid that closes in on their posterior."""
    grid, others = Grid.covering(design), design.n_trials - responses
    for _ in range(8):
        found = _OwnLikelihood(design, grid, rules, detection).masses(responses, others)
        both = found.joint[0].sum(axis=0) + found.flat[0]
        margins = both.sum(axis=1), both.sum(axis=0), found.guesses[0].sum(axis=(0, 1, 2))
        old = grid.k_edges, grid.attention_edges, grid.guess_edges
        k, attention, guess = new = list(map(_around, old, margins, _OWN_EDGES))
        if all(np.diff(b).max() > np.diff(a).max() / 2 for a, b in zip(old, new, strict=True)):
            break
        grid = Grid(k, attention, guess)
    return found


def _around(edges: Floats, mass: Floats, n_edges: int) -> Floats:
    held = np.flatnonzero(mass > 1e-7)
    return np.linspace(edges[max(held[0] - 2, 0)], edges[min(held[-1] + 3, len(mass))], n_edges)


def _summary(found: Masses, rules: tuple[Guessing, ...], whole_display: bool) -> Posterior:
    grid, ideal = found.grid, np.equal(rules, "ideal")
    by_k_and_a = found.joint.sum(axis=1)
    by_k, by_a = by_k_and_a.sum(axis=2), by_k_and_a.sum(axis=1)
    low, high = interval(grid.k_edges, by_k)
    flat_low, flat_high = interval(grid.k_edges, found.flat.sum(axis=2))
    guesses = found.guesses.sum(axis=(2, 3)) @ grid.guess
    if whole_display:
        # Eq A11 holds at every level, and is tightest at the lowest. An ideal guesser's G is 0
        # where the whole array is held, which leaves no room below A.
        mass = found.guesses[np.arange(len(guesses)), guesses.argmin(axis=1)]
        a, u = grid.attention[:, None], grid.guess
        least = interval_of(a * (1 - u * ~ideal[:, None, None]), mass)[0]
        most = interval_of(a + (1 - a) * u, mass.sum(axis=1))[1]
    else:
        least, most = map(rate_at, interval(grid.attention_edges, by_a))
    return Posterior(
        by_k @ grid.k,
        low,
        high,
        (by_k_and_a * grid.effective).sum(axis=(1, 2)),
        *interval_of(grid.effective, by_k_and_a),
        attention=by_a @ grid.attention,
        attention_low=least,
        attention_high=most,
        guesses=guesses,
        p_ideal=found.joint.sum(axis=(2, 3)) @ ideal,
        prior_share=(1 - ((high - low) / (flat_high - flat_low)) ** 2).clip(0),
    )
