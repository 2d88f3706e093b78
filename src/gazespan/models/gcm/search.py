"""The global search for a family of models' best parameters.

Each model keeps a pool of good and unlike candidates, and improves it in rounds: from random
starts, from variations on the pool, from related models' pools, and by trying every threshold of a
step link. Starts race, and only the leaders are followed to the bottom. A model rests once it has
stopped improving, and wakes if another model's candidate improves it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazespan.models.gcm import starts
from gazespan.models.gcm.catalogue import FREE, GAZE_MODELS, STRATEGY_MODELS, Model
from gazespan.models.gcm.kernel import DELTA_C, DELTA_R, NLL, SCALE, pack
from gazespan.models.gcm.objective import Objective, find_thresholds
from gazespan.models.gcm.trials import Floats, Trials

# How many local optima each link tends to bring, and so its share of the starts.
_RUGGEDNESS = {"A": 1.8, "B": 0.8, "C": 1.4, "D": 2.2, "1": 0.5, FREE: 2.0}
# No descent moves a threshold, so in A-A only luck finds a pair of them that works together.
_EXTRA_RUGGEDNESS = {"A-A": 6.0, "D-A": 1.5, "C-C+": 2.0}
_PROGRESS = 0.05  # in nll
_WITHIN_REACH = 3.0  # a candidate further than this above the best is not built upon
_STEEP = np.log(20.0)
_MOST_ROUNDS = 40
_KINDS_R, _KINDS_C = np.array([-4, -1, 1.5]), np.array([-3.0, 0, 2])  # edges of log relative delta


@dataclass(frozen=True)
class Effort:
    starts: int  # at random in each round, for a model of ruggedness 1
    variations: int  # likewise
    patience: int  # rounds without progress before a model rests
    pool: int  # candidates kept
    leads: int  # how many of those are lent and scanned


class Efforts(NamedTuple):
    default: Effort
    thorough: Effort


EFFORTS = {
    STRATEGY_MODELS: Efforts(Effort(32, 0, 0, 8, 1), Effort(150, 50, 2, 16, 4)),
    GAZE_MODELS: Efforts(Effort(18, 12, 2, 8, 3), Effort(170, 90, 4, 24, 10)),
}


def search(
    trials: Trials, models: Sequence[Model], effort: Effort, seed: int = 0
) -> dict[str, dict[str, float]]:
    """The best parameters found for each model."""
    problem, rng = pack(trials), np.random.default_rng(seed)
    thresholds = find_thresholds(problem)
    pools = [_Pool(Objective(problem, model, thresholds), effort, rng) for model in models]
    for _ in range(_MOST_ROUNDS):
        for pool in pools:
            pool.improve(pools)
        if all(pool.idle > effort.patience for pool in pools):
            break
    return {pool.model.name: pool.finish() for pool in pools}


class _Pool:
    def __init__(self, objective: Objective, effort: Effort, rng: np.random.Generator) -> None:
        self.objective, self.model, self.effort, self.rng = objective, objective.model, effort, rng
        self.candidates = np.empty((0, SCALE + 1))  # the first is the best
        self.idle = 0
        self.tried: set[tuple[str | int, float]] = set()
        self.ruggedness = _RUGGEDNESS[self.model.train_link] * _RUGGEDNESS[self.model.test_link]
        self.ruggedness *= _EXTRA_RUGGEDNESS.get(self.model.name, 1)
        self._race(starts.at_random(objective, self._count(effort.starts), rng))

    @property
    def nll(self) -> float:
        return float(self.candidates[0, NLL]) if len(self.candidates) else np.inf

    def improve(self, pools: Sequence[_Pool]) -> None:
        before, effort = self.nll, self.effort
        if self.idle < effort.patience:
            luck = self.rng.random(self._count(effort.variations))
            parents = self.candidates[(len(self.candidates) * luck**2).astype(int)]
            self._race(starts.near(self.objective, parents, self.rng))
            self._race(starts.at_random(self.objective, self._count(effort.starts), self.rng))
        self._borrow(pools)
        self._scan()
        self.idle = 0 if self.nll < before - _PROGRESS else self.idle + 1

    def finish(self) -> dict[str, float]:
        self._keep(self.objective.descend(self.candidates[:2], 150))
        self._keep(self.objective.descend(self.candidates[:2], 30, hold_kinks=True))
        return self.objective.params(self.candidates[0])

    def _count(self, base: int) -> int:
        """Nearly perfect prediction leaves many narrow optima, so it calls for more starts."""
        per_trial = self.nll / np.count_nonzero(self.objective.problem.sign)
        return max(2, int(base * self.ruggedness * np.clip(0.35 / (per_trial + 1e-9), 0.8, 2.5)))

    def _race(self, entrants: Floats) -> None:
        found = self.objective.descend(self.objective.snap(entrants), 5, relative=True)
        for n_steps in (10, 30):
            found = self.objective.descend(_leaders(found, max(2, len(found) // 3)), n_steps)
        self._keep(found)

    def _keep(self, found: Floats) -> None:
        merged = np.concatenate([self.candidates, found])
        self.candidates = _leaders(merged[merged[:, NLL].argsort(kind="stable")], self.effort.pool)

    def _worth_trying(self, purpose: str | int, candidate: Floats) -> bool:
        key = (purpose, round(float(candidate[NLL]), 1))
        if key in self.tried or candidate[NLL] > self.nll + _WITHIN_REACH:
            return False
        self.tried.add(key)
        return True

    def _borrow(self, pools: Sequence[_Pool]) -> None:
        entrants = [
            starts.translated(candidate, other.objective, self.objective)
            for other in pools
            if other is not self and other.objective.links.items() & self.objective.links.items()
            for candidate in other.candidates[: self.effort.leads]
            if self._worth_trying(other.model.name, candidate)
        ]
        if entrants:
            self._race(np.array(entrants))

    def _scan(self) -> None:
        """Try every threshold of a step link, and of a logistic link steep enough to act as one."""
        for slot, link in self.objective.links.items():
            thresholds = self.objective.thresholds[slot]
            for candidate in self.candidates[: self.effort.leads]:
                steplike = link == "A" or (link == "D" and candidate[slot] > _STEEP)
                if steplike and self._worth_trying(slot, candidate):
                    places = thresholds if link == "A" else thresholds[::3]
                    line = np.repeat(starts.relative(candidate[None]), len(places), axis=0)
                    line[:, slot + (link == "D")] = places
                    found = self.objective.descend(line, 0, relative=True)
                    self._race(starts.relative(_leaders(found, 6 * self.effort.leads)))


def _leaders(candidates: Floats, count: int) -> Floats:
    """The best of sorted candidates, with a handicap of 1 for each better one of the same kind.

    Kinds differ in how sharply each test compares items, and in how sparse attention is. Without
    the handicap, one broad basin fills every place.
    """
    distinct = np.ones(len(candidates), bool)
    distinct[1:] = candidates[1:, NLL] - candidates[:-1, NLL] > 2e-3
    candidates = candidates[distinct]
    scale = candidates[:, SCALE]
    kind = (
        _KINDS_R.searchsorted(candidates[:, DELTA_R] + scale)
        + 4 * _KINDS_C.searchsorted(candidates[:, DELTA_C] + scale)
        + 16 * (scale > -4)
    )
    handicap = (kind[:, None] == kind).cumsum(axis=1).diagonal()
    return np.asarray(candidates[(candidates[:, NLL] + handicap).argsort(kind="stable")[:count]])
