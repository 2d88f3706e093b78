"""Capacity and attention from the number of right answers on each trial.

A task gives the chance of each number as a `Model`. K and attention are summed over a grid.
Effective capacity needs no model of attention: it is the mean number right, corrected for guessing.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, chdtrc, xlogy

from gazespan.core import parallel
from gazespan.models.capacity.design import Flags, Floats, Ints
from gazespan.models.capacity.grid import K_MEAN, K_SHAPE, interval, k_prior, middles, rate_at

_K_EDGES = np.linspace(0, 12, 241)
_ATTENTION_EDGES = rate_at(np.linspace(0, np.pi / 2, 61))
_K, _ATTENTION = middles(_K_EDGES), middles(_ATTENTION_EDGES)
_PEOPLE_AT_ONCE = 100
_BELOW_CHANCE_P = 0.0005  # so strict that an unlucky guesser is hardly ever taken for a mistake


class Kind(NamedTuple):
    """A kind of trial: its items, and the choices that each answer is picked from."""

    set_size: int
    n_choices: int


Counts = Mapping[Kind, Ints]  # by person, the trials with 0 right, with 1 right and so on


class Model(ABC):
    """How a task turns the items that someone holds into right answers."""

    attention_prior: ClassVar[tuple[float, float]]  # a beta distribution

    @abstractmethod
    def n_answers(self, set_size: int) -> int:
        """The answers on one trial."""

    @abstractmethod
    def ceiling(self, set_size: int) -> int:
        """The fewest items that someone must hold, to be always right."""

    @abstractmethod
    def chances(self, kind: Kind, k: Floats, attention: Floats) -> Floats:
        """The chance of each number right, in an axis after those of `k` and `attention`."""

    def items_held(self, kind: Kind) -> Floats:
        """Each number right, corrected for guessing. Its mean is that of the items held."""
        share, chance = np.linspace(0, 1, self.n_answers(kind.set_size) + 1), 1 / kind.n_choices
        return self.ceiling(kind.set_size) * (share - chance) / (1 - chance)

    @property
    def prior_text(self) -> str:
        attention = "Beta({:g}, {:g})".format(*self.attention_prior)
        return f"K ~ Gamma(shape {K_SHAPE:g}, mean {K_MEAN:g}) and attention ~ {attention}"


def simulate(
    model: Model, trials: Mapping[Kind, int], k: Floats, attention: Floats, rng: np.random.Generator
) -> Counts:
    """Draw from `rng` these `trials`, for people with true `k` and `attention` under a `model`."""
    return {
        kind: rng.multinomial(n, model.chances(kind, k, attention)) for kind, n in trials.items()
    }


def fit(model: Model, counts: Counts) -> pd.DataFrame:
    """Fit a `model` to the `counts` of people who each have at least one trial.

    Returns
    -------
    pandas.DataFrame
        A row for each person. It has `k`, `attention` and `k_effective`, each with the ends of its
        95% interval (`k_low`, `k_high` and so on); the test of fit (`fit_deviance`, `fit_df` and
        `fit_p`); and `above_chance` and `below_chance`.
    """
    parts = []
    for who in parallel.slices(next(iter(counts.values())), _PEOPLE_AT_ONCE):
        some = {kind: each[who] for kind, each in counts.items() if each[who].any()}
        parts.append(_posterior(model, some))
    found = pd.concat(parts, ignore_index=True)

    found["above_chance"] = mean_held(model, counts)[1] > 0
    found["below_chance"] = mean_held(model, counts, _BELOW_CHANCE_P)[2] < 0
    # An array that someone could hold whole would understate their capacity.
    largest = np.max(
        [model.ceiling(n) * each.any(axis=1) for (n, _), each in counts.items()], axis=0
    )
    least = np.minimum(found["k_high"].to_numpy(), largest)[:, None]
    large = {kind: each * (model.ceiling(kind.set_size) >= least) for kind, each in counts.items()}
    for end, values in zip(("", "_low", "_high"), mean_held(model, large), strict=True):
        found[f"k_effective{end}"] = values.clip(0)
    return found


def mean_held(model: Model, counts: Counts, tail: float = 0.025) -> tuple[Floats, Floats, Floats]:
    """Each person's mean of `Model.items_held`, and its interval with `tail` beyond each end.

    The interval is that of a beta distribution over the scores' range, with the mean's variance.
    One trial is added, spread evenly over the possible scores, so that a few trials which agree do
    not give certainty. With one answer a trial, it is close to Jeffreys's for a proportion.
    """
    trials = np.hstack(list(counts.values()))
    held = np.concatenate([model.items_held(kind) for kind in counts])
    possible = np.hstack([np.broadcast_to(_any(each), each.shape) for each in counts.values()])
    least, most = np.where(possible, held, 0).min(axis=1), np.where(possible, held, 0).max(axis=1)
    share, n = (held - least[:, None]) / (most - least)[:, None], trials.sum(axis=1)

    weights = trials + possible / possible.sum(axis=1, keepdims=True)
    mean, square = ((weights * share**power).sum(axis=1) / (n + 1) for power in (1, 2))
    size = mean * (1 - mean) * n / (square - mean**2) - 1
    low, high = (
        least + (most - least) * betaincinv(mean * size, (1 - mean) * size, below)
        for below in (tail, 1 - tail)
    )
    estimate = trials @ held / n
    return estimate, np.minimum(low, estimate), np.maximum(high, estimate)


def _any(trials: Ints) -> Flags:
    return np.asarray(trials.any(axis=1, keepdims=True))


def _posterior(model: Model, counts: Counts) -> pd.DataFrame:
    likelihood = np.hstack(list(counts.values())) @ np.vstack([_logs(model, k) for k in counts])
    best = likelihood.max(axis=1)
    mass = np.exp(likelihood - best[:, None]).reshape(-1, len(_K), len(_ATTENTION))
    mass *= k_prior(_K_EDGES)[:, None]
    mass *= np.diff(betainc(*model.attention_prior, _ATTENTION_EDGES))

    found = {}
    for name, edges, other_axis in (("k", _K_EDGES, 2), ("attention", _ATTENTION_EDGES, 1)):
        own = mass.sum(axis=other_axis)
        found[name] = own @ middles(edges) / own.sum(axis=1)
        found[f"{name}_low"], found[f"{name}_high"] = interval(edges, own)

    saturated, df = np.zeros(len(best)), np.full(len(best), -2)
    for trials in counts.values():
        n = trials.sum(axis=1)
        saturated += xlogy(trials, trials / n.clip(1)[:, None]).sum(axis=1)
        df += (n > 0) * (trials.shape[1] - 1)
    deviance = np.where(df > 0, 2 * (saturated - best), np.nan).clip(0)
    tested = {"fit_deviance": deviance, "fit_df": df.clip(0), "fit_p": chdtrc(df, deviance)}
    return pd.DataFrame(found | tested)


@lru_cache(maxsize=16)
def _logs(model: Model, kind: Kind) -> Floats:
    """The log-chance of each number right, at each point of the grid."""
    chances = model.chances(kind, _K[:, None], _ATTENTION[None, :])
    return np.log(chances.clip(1e-300)).reshape(-1, chances.shape[-1]).T
