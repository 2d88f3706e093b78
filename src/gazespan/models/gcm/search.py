"""The global search for a family of models' best parameters.

Each model keeps a pool of its best candidates. The pool is filled from random starts, and then
improved in rounds: by the other models' best points, by changing part of a candidate, and by trying
every threshold of a step link. Starts race, and only the leaders are followed to the bottom.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazespan.models.gcm.catalogue import FREE, Model
from gazespan.models.gcm.kernel import BETA, N_SLOTS, PHI, TEST, TRAIN, TRAIN_2, pack
from gazespan.models.gcm.landscape import DELTAS, NLL, SCALE, Landscape, log_thresholds
from gazespan.models.gcm.trials import Floats, Trials

_STEEPEST = np.log(100.0)


@dataclass(frozen=True)
class Effort:
    starts: int  # for each link parameter, and one lot more
    rounds: int
    variations: int  # in each round, likewise
    pool: int = 6
    scans: int = 1


def search(
    trials: Trials, models: Sequence[Model], effort: Effort, seed: int = 0
) -> dict[str, dict[str, float]]:
    """The best parameters found for each model."""
    problem, rng = pack(trials), np.random.default_rng(seed)
    thresholds = {
        TRAIN: log_thresholds(problem.train_dwell),
        TEST: log_thresholds(problem.test_dwell),
    }
    pools = [_Pool(Landscape(problem, model), thresholds, effort, rng) for model in models]
    for _ in range(effort.rounds):
        for pool in pools:
            pool.borrow(pools)
            pool.vary()
            pool.scan()
    for pool in pools:
        pool.borrow(pools)
        pool.scan()
        pool.polish()
    return {pool.model.name: pool.landscape.params(pool.best[0]) for pool in pools}


class _Pool:
    def __init__(
        self,
        landscape: Landscape,
        thresholds: dict[int, Floats],
        effort: Effort,
        rng: np.random.Generator,
    ) -> None:
        self.landscape, self.model = landscape, landscape.model
        self.thresholds, self.effort, self.rng = thresholds, effort, rng
        self.size = len(self.model.bounds) - 3
        self.best = np.empty((0, SCALE + 1))
        self.borrowed: dict[str, float] = {}
        self.scanned: set[tuple[int, float]] = set()
        self._race(self._random(effort.starts * self.size))

    def _race(self, starts: Floats, first: int = 2) -> None:
        for slot in self.landscape.steps:
            known = self.thresholds[slot]
            nearest = np.searchsorted((known[:-1] + known[1:]) / 2, starts[:, slot])
            starts[:, slot] = known[nearest]
        found = self.landscape.descend(starts, first, relative=True)
        for fraction, n_steps in ((3, 4), (3, 12)):
            leaders = _distinct(found)[: max(2, len(found) // fraction)]
            found = self.landscape.descend(leaders, n_steps)
            self._keep(found)

    def _keep(self, found: Floats) -> None:
        merged = np.concatenate([self.best, found])
        self.best = _distinct(merged[merged[:, NLL].argsort(kind="stable")])[: self.effort.pool]

    def _random(self, count: int) -> Floats:
        rng, landscape = self.rng, self.landscape
        unit = (
            rng.random((N_SLOTS, count)).argsort(axis=1).T + rng.random((count, N_SLOTS))
        ) / count
        starts = landscape.lower + unit * (landscape.upper - landscape.lower)
        starts[:, DELTAS] = -4 + 8 * unit[:, DELTAS]
        starts[:, PHI], starts[:, BETA] = landscape.lower[PHI], 1.0
        if self.model.additive:
            starts[:, TRAIN_2] = -7 + 14 * unit[:, TRAIN_2]
        for slot, link in landscape.links.items():
            known = self.thresholds[slot]
            if link in "AD":
                place = slot + (link == "D")
                starts[:, place] = known[(unit[:, place] * len(known)).astype(int)]
            elif link == FREE:
                starts[:, slot:] = -2 + 8 * unit[:, slot:]
        return starts

    def vary(self) -> None:
        count, rng = self.effort.variations * self.size, self.rng
        parents = self.best[(len(self.best) * rng.random(count) ** 2).astype(int)]
        starts = _relative(parents)
        fresh = rng.random((count, N_SLOTS)) < 0.25
        fresh[:, PHI : BETA + 1] = False
        starts += rng.normal(0, 0.3, starts.shape) * (rng.random(starts.shape) < 0.3)
        self._race(np.where(fresh, self._random(count), starts))

    def borrow(self, pools: Sequence[_Pool]) -> None:
        starts = []
        for other in pools:
            name, nll = other.model.name, other.best[0, NLL]
            related = (
                other.model.train_link == self.model.train_link
                or other.model.test_link == self.model.test_link
            )
            if other is self or not related or nll > self.borrowed.get(name, np.inf) - 0.01:
                continue
            self.borrowed[name] = nll
            start = _relative(other.best[:1])[0]
            for slot, link in self.landscape.links.items():
                if link != (source := other.landscape.links[slot]):
                    start[slot : slot + 2] = _translate(start[slot : slot + 2], source, link)
            if self.model.additive != other.model.additive and self.model.train_link != "D":
                start[TRAIN_2] = 3.0
            starts.append(start)
        if starts:
            self._race(np.array(starts))

    def scan(self) -> None:
        for slot in self.landscape.steps:
            for parent in self.best[: self.effort.scans]:
                key = (slot, round(parent[NLL], 2))
                if key in self.scanned:
                    continue
                self.scanned.add(key)
                starts = np.repeat(parent[None], len(self.thresholds[slot]), axis=0)
                starts[:, slot] = self.thresholds[slot]
                found = self.landscape.descend(starts, 0)
                self._race(_relative(_distinct(found)[:24]))

    def polish(self) -> None:
        self._keep(self.landscape.descend(self.best[:2], 60))
        self._keep(self.landscape.descend(self.best[:2], 30, hold_kinks=True))


def _distinct(candidates: Floats) -> Floats:
    """Of sorted candidates, those that do not merely repeat the one before."""
    new = np.ones(len(candidates), bool)
    new[1:] = candidates[1:, NLL] - candidates[:-1, NLL] > 2e-3
    return candidates[new]


def _relative(candidates: Floats) -> Floats:
    starts = candidates[:, :N_SLOTS].copy()
    starts[:, DELTAS] += candidates[:, SCALE, None]
    return starts


def _translate(slots: Floats, source: str, target: str) -> tuple[float, float]:
    """Log parameters that give one link roughly another's steepness and midpoint."""
    first, second = slots
    steepness, midpoint = {
        "A": (_STEEPEST, first),
        "B": (1.4 - first, first - 0.7),
        "C": (first, 0.3),
        "D": (first, second),
        "1": (-3.0, -5.0),
    }[source]
    return {
        "A": (midpoint, 0.0),
        "B": (midpoint + 0.7, 0.0),
        "C": (steepness, 0.0),
        "D": (steepness, midpoint),
        "1": (0.0, 0.0),
    }[target]
