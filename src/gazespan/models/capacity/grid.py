"""The prior over K, attention and guessing, and the grid on which the posterior is summed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazespan.models.capacity.design import Design, Detection, Floats, Guessing
from gazespan.models.capacity.equations import predict

K_SHAPE, K_MEAN = 4.5, 3.2  # a gamma distribution
ATTENTION_PRIOR = (7.0, 1.2)  # beta distributions
GUESS_PRIOR = (1.5, 2.0)
PRIOR_TEXT = (
    f"K ~ Gamma(shape {K_SHAPE:g}, mean {K_MEAN:g}), attention ~ Beta{ATTENTION_PRIOR}, "
    f"guessing ~ Beta{GUESS_PRIOR}"
).replace(".0", "")

_TOP_K = 12  # the prior has a ten-thousandth of its mass above this


def middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def rate_at(angle: Floats) -> Floats:
    """Undo the arcsine transform. The grid spaces rates by it, since it evens out their errors."""
    return np.sin(angle) ** 2


def k_prior(edges: Floats) -> Floats:
    """The prior's mass between each two of these `edges`."""
    k = middles(edges)
    mass = k ** (K_SHAPE - 1) * np.exp(-k * K_SHAPE / K_MEAN) * np.diff(edges)
    return np.asarray(mass / mass.sum())


def _beta_mass(edges: Floats, a: float, b: float) -> Floats:
    angle = middles(edges)
    mass = np.sin(angle) ** (2 * a - 1) * np.cos(angle) ** (2 * b - 1) * np.diff(edges)
    return np.asarray(mass / mass.sum())


@dataclass(frozen=True, eq=False)
class Grid:
    """The edges of its cells. Those of attention and guessing are angles."""

    k_edges: Floats
    attention_edges: Floats
    guess_edges: Floats
    most_held: float = np.inf  # no more of K than this counts towards effective capacity

    @classmethod
    def covering(
        cls, design: Design, fineness: float = 1.0, *, of_k: float = 0, of_guess: float = 0
    ) -> Grid:
        """Every whole K is an edge, since the likelihood bends there.

        `fineness` scales the number of cells along each axis that is given none of its own.
        """
        k_edges = [0.0]
        for whole in range(max(_TOP_K, design.largest_k)):
            steps = 7 if whole < 4 else 4 if whole < min(design.largest_k, _TOP_K) else 1
            steps = max(round(steps * (of_k or fineness)), 1)
            k_edges += list(np.linspace(whole, whole + 1, steps + 1)[1:])
        n_cells = round(22 * fineness), round(28 * (of_guess or fineness))
        attention, guess = (np.linspace(0, np.pi / 2, n + 1) for n in n_cells)
        return cls(np.array(k_edges), attention, guess)

    @cached_property
    def k(self) -> Floats:
        return middles(self.k_edges)

    @cached_property
    def attention(self) -> Floats:
        return rate_at(middles(self.attention_edges))

    @cached_property
    def guess(self) -> Floats:
        return rate_at(middles(self.guess_edges))

    @cached_property
    def effective(self) -> Floats:
        """Effective capacity at each K and attention."""
        return np.outer(self.k.clip(max=self.most_held), self.attention)

    @cached_property
    def prior(self) -> Floats:
        """The mass at each K and attention."""
        return np.outer(k_prior(self.k_edges), _beta_mass(self.attention_edges, *ATTENTION_PRIOR))

    @cached_property
    def flat_prior(self) -> Floats:
        return np.outer(np.diff(self.k_edges), _beta_mass(self.attention_edges, 1, 1))

    @cached_property
    def guess_prior(self) -> Floats:
        return _beta_mass(self.guess_edges, *GUESS_PRIOR)

    def mass_by_k(self, likelihoods: Floats) -> Floats:
        """Each person's posterior over K, from `likelihoods` by person, rule, K and attention."""
        mass = np.einsum("prka,ka->pk", likelihoods, self.prior)
        return np.asarray(mass / mass.sum(axis=1, keepdims=True))

    def rates(
        self,
        design: Design,
        rules: tuple[Guessing, ...],
        detection: Detection,
        guesses: slice = slice(None),
    ) -> Floats:
        """P("change") by cell, guessing rate (all, or these `guesses`), rule, K and attention."""
        k, guess = self.k[:, None], self.guess[guesses, None, None]
        by_rule = [
            predict(design, k, self.attention, guess, guessing=rule, detection=detection)
            for rule in rules
        ]
        return np.stack([np.moveaxis(rates, -1, 0) for rates in by_rule], axis=2)


def log_table(rates: Floats, prior: Floats, precision: type) -> Floats:
    """The matrix that turns a row of counts into the log-posterior at every point of the grid.

    The row has each cell's "change" answers, then each cell's "same" answers, then a 1.
    """
    # Filled in place, since it is large.
    table: Floats = np.empty((2 * len(rates) + 1, *rates.shape[1:]), precision)
    table[: len(rates)] = rates
    np.subtract(1, rates, out=table[len(rates) : -1])
    np.log(table[:-1].clip(1e-12, out=table[:-1]), out=table[:-1])
    table[-1] = np.log(prior)
    return table.reshape(len(table), -1)


def exponentiate(logs: np.ndarray) -> np.ndarray:
    """In place, for `logs` of 0 or less. The least are raised, since subnormal numbers are slow."""
    return np.asarray(np.exp(logs.clip(-40, 0, out=logs), out=logs))


def interval(edges: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """The central 95% of each row, whose mass is spread evenly between the edges."""
    below = mass.cumsum(axis=1)
    below /= below[:, -1:]
    rows, ends = np.arange(len(mass)), []
    for share in (0.025, 0.975):
        cell = (below < share).sum(axis=1)
        before = np.where(cell, below[rows, cell - 1], 0)
        within = (share - before) / (below[rows, cell] - before)
        ends.append(edges[cell] + within * np.diff(edges)[cell])
    return ends[0], ends[1]


def interval_of(values: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """The central 95% of a quantity that has one of `values` at each point of the grid."""
    order = np.argsort(values, axis=None, kind="stable")
    ordered = values.ravel()[order]
    edges = np.concatenate([ordered[:1], middles(ordered), ordered[-1:]])
    return interval(edges, mass.reshape(len(mass), -1)[:, order])
