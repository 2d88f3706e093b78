"""One likelihood, of which every model of continuous report here is a special case.

The probed item is in memory with probability attention x min(1, K/N), and otherwise the answer is
a guess. An answer from memory is a von Mises draw around the target or, in a swap, a non-target.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e, i1e

Floats = NDArray[np.float64]

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)  # to average over a varying precision


class Parameters(NamedTuple):
    k: float = 1000  # so, by default, no limit on items
    attention: float = 0.8
    log_kappa: float = 2.5  # at the smallest set size
    falloff: float = 0  # kappa goes as the number of items held, to the power of minus this
    swaps: float = 0  # their share of the answers from memory, at the largest set size
    spread: float = 0  # the SD of log kappa from trial to trial


@dataclass(frozen=True)
class Errors:
    """One person's trials.

    Parameters
    ----------
    set_size
        Each trial's.
    radians
        A row for each trial: the response less the target, then less each non-target, then NaN.
        Orientations are doubled, so that they fill the circle.
    """

    set_size: NDArray[np.int64]
    radians: Floats

    def __len__(self) -> int:
        return len(self.set_size)

    def take(self, chosen: NDArray[np.bool_]) -> Errors:
        """The trials for which `chosen` is true."""
        return Errors(self.set_size[chosen], self.radians[chosen, : self.set_size[chosen].max()])

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.unique(self.set_size)

    @cached_property
    def size_index(self) -> NDArray[np.int64]:
        return np.searchsorted(self.sizes, self.set_size)

    @cached_property
    def nearness(self) -> Floats:
        """The cosine of each error, less 1 so that no exponential overflows."""
        return np.cos(np.nan_to_num(self.radians)) - 1

    @cached_property
    def roles(self) -> Floats:
        """Two sets of weights for `radians`: one picks the target, one averages the non-targets."""
        roles = np.zeros((2, *self.radians.shape))
        others = ~np.isnan(self.radians[:, 1:])
        roles[0, :, 0] = 1
        roles[1, :, 1:] = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
        return roles

    @property
    def can_swap(self) -> bool:
        return bool(self.roles[1].any())

    @property
    def z_above_chance(self) -> float:
        """The V test of whether answers gather at the target. A guesser's is standard normal."""
        return float(np.cos(self.radians[:, 0]).sum() * math.sqrt(2 / len(self)))


def by_size(at: Parameters, sizes: NDArray[np.int64]) -> tuple[Floats, Floats, Floats]:
    """At each of the sorted `sizes`: the chance of being in memory, kappa, and the swaps' share."""
    held = np.minimum(sizes, at.k)
    kappa = math.exp(at.log_kappa) * (held / sizes[0]) ** -at.falloff
    return at.attention * held / sizes, kappa, at.swaps * _crowding(sizes)


def _crowding(sizes: NDArray[np.int64]) -> Floats:
    return (sizes - 1) / max(sizes[-1] - 1, 1)


def nll_and_gradient(at: Parameters, errors: Errors) -> tuple[float, Floats]:
    """The negative log likelihood of `errors`, and its slope in each parameter, `at` one place."""
    sizes, index = errors.sizes, errors.size_index
    memory, kappa, share = by_size(at, sizes)
    nodes, weights = (_NODES, _WEIGHTS / _WEIGHTS.sum()) if at.spread else (np.zeros(1), np.ones(1))
    kappas = kappa * np.exp(at.spread * nodes)[:, None]  # by node and set size
    memory, share, bessel = memory[index], share[index], i0e(kappas)

    # Densities are relative to a guess's. Their axes are the node, the trial and the item.
    density = np.exp(kappas[:, index, None] * errors.nearness)
    density *= (weights[:, None] / bessel)[:, index, None]
    target, swapped = np.einsum("qti,rti->rt", density, errors.roles)
    recalled = target + share * (swapped - target)
    likelihood = 1 - memory + memory * recalled

    # The chain rule: first by what `by_size` gives, and then by the parameters.
    chance = errors.roles[0] + share[:, None] * (errors.roles[1] - errors.roles[0])
    centred = errors.nearness + (1 - i1e(kappas) / bessel)[:, index, None]
    by_node = np.einsum("qti,qti,ti->qt", density, centred, chance) * kappas[:, index]
    by_node *= memory / likelihood
    by_log_kappa, by_memory = by_node.sum(axis=0), (recalled - 1) / likelihood
    held = np.minimum(errors.set_size, at.k)
    gradient = Parameters(
        k=(memory * by_memory - at.falloff * by_log_kappa) @ (errors.set_size > at.k) / at.k,
        attention=by_memory @ (held / errors.set_size),
        log_kappa=by_log_kappa.sum(),
        falloff=-by_log_kappa @ np.log(held / sizes[0]),
        swaps=(memory * (swapped - target) / likelihood) @ _crowding(sizes)[index],
        spread=nodes @ by_node.sum(axis=1),
    )
    return len(errors) * math.log(math.tau) - np.log(likelihood).sum(), -np.array(gradient)


def circular_sd(resultant: Floats | float) -> Floats:
    """In radians, from the length of the mean `resultant` vector."""
    return np.sqrt(2 * np.log(1 / np.clip(resultant, 1e-12, 1)))


def sd_of_kappa(kappa: Floats | float) -> Floats:
    """The circular SD, in radians, of a von Mises distribution with this `kappa`."""
    return circular_sd(i1e(kappa) / i0e(kappa))
