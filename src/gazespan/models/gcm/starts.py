"""Where the search starts from: at random, near a good candidate, or at another model's.

In every start, the deltas are relative: multiples of one over the mean attention. That keeps their
meaning when a link changes.
"""

import numpy as np

from gazespan.models.gcm.catalogue import FREE
from gazespan.models.gcm.kernel import BETA, DELTA_C, DELTA_R, N_SLOTS, PHI, SCALE, TRAIN, TRAIN_2
from gazespan.models.gcm.objective import DELTAS, HELD_AT_TOP, Objective
from gazespan.models.gcm.trials import Floats

_STEEPEST = np.log(100.0)
_SATURATED = 12.0  # a log relative delta that is clipped to the upper bound


def at_random(objective: Objective, count: int, rng: np.random.Generator) -> Floats:
    """A Latin hypercube, denser where simulated children's best fits tend to lie."""
    strata = rng.random((N_SLOTS, count)).argsort(axis=1).T
    unit = (strata + rng.random((count, N_SLOTS))) / count
    starts = objective.lower + unit * (objective.upper - objective.lower)
    starts[:, DELTAS] = np.where(unit[:, DELTAS] > 0.85, _SATURATED, -7 + 14 * unit[:, DELTAS])
    starts[:, PHI], starts[:, BETA] = objective.lower[PHI], 1.0
    # Some optima pair the largest phi with a tiny delta_r. A free phi falls before it finds them.
    sharp = unit[:, PHI] < 0.3
    starts[sharp, PHI] = HELD_AT_TOP
    starts[sharp, DELTA_R] = -9 + 5 * unit[sharp, DELTA_R]
    starts[sharp, DELTA_C] = np.interp(unit[sharp, DELTA_C], [0, 0.3, 0.35, 1], [-9, -5, -1, 2])
    if objective.model.additive:
        starts[:, TRAIN_2] = -6 + 14 * unit[:, TRAIN_2]
    for slot, link in objective.links.items():
        known = objective.thresholds[slot]
        if link == "A":  # few exemplars are remembered, but most test features are seen
            rank = unit[:, slot] ** (0.6 if slot == TRAIN else 1.5)
            starts[:, slot] = known[(rank * len(known)).astype(int)]
        elif link == "D":
            rank = unit[:, slot + 1] ** (0.55 if slot == TRAIN else 0.8)
            starts[:, slot + 1] = known[(rank * len(known)).astype(int)] + rng.random(count) ** 3
            starts[:, slot] = _STEEPEST - 4.2 * unit[:, slot]
        elif link == FREE:
            starts[:, slot:] = -1.8 + 8 * unit[:, slot:] ** 2
    return np.asarray(starts)


def near(objective: Objective, parents: Floats, rng: np.random.Generator) -> Floats:
    """Each parent with about a third of its slots drawn afresh, and a third nudged.

    Some first jump to the largest phi, with deltas that keep the logits about their size: less
    sensitivity does that, and in categorization so does more.
    """
    starts = relative(parents)
    jump = (objective.upper[PHI] - starts[:, PHI]) * (rng.random(len(starts)) < 0.4)
    starts[:, DELTA_R] -= jump * (rng.random(len(starts)) < 0.7)
    starts[:, DELTA_C] += jump * rng.choice([-1, 0, 0.3], len(starts))
    starts[jump > 0, PHI] = HELD_AT_TOP
    luck = rng.random(starts.shape)
    starts += rng.normal(0, 0.3, starts.shape) * (luck > 0.7)
    return np.where(luck < 0.3, at_random(objective, len(starts), rng), starts)


def translated(candidate: Floats, source: Objective, target: Objective) -> Floats:
    """One model's candidate as a start for another."""
    start = relative(candidate[None])[0]
    for slot, link in target.links.items():
        if link != source.links[slot]:
            start[slot : slot + 2] = _imitate(start[slot : slot + 2], source.links[slot], link)
    if target.model.additive:
        start[TRAIN_2] = 3.0  # nearly all memory precision
    return np.asarray(start)


def relative(candidates: Floats) -> Floats:
    starts = candidates[:, :N_SLOTS].copy()
    starts[:, DELTAS] += candidates[:, SCALE, None]
    return starts


def _imitate(slots: Floats, source: str, target: str) -> tuple[float, float]:
    """Log parameters that give the target link roughly the source's steepness and midpoint."""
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
