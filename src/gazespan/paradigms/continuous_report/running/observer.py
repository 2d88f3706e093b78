"""A simulated participant who holds K items imprecisely, lapses, swaps and guesses."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from gazespan.core.responses import Wheel
from gazespan.core.scene import Polygon, Rect, Ring, Shape
from gazespan.core.settings import Number, Proportion
from gazespan.paradigms.arrays.observer import ArrayTruth, Items, OneSampleObserver
from gazespan.paradigms.continuous_report.running.protocol import WheelProtocol
from gazespan.simulate.observer import Look, Reaction


class WheelTruth(ArrayTruth):
    kappa: Annotated[Number, Field(gt=0, le=100_000)] = 18  # with one item
    falloff: Annotated[Number, Field(ge=0, le=5)] = 0.7
    swap_rate: Proportion = 0.05  # for each non-target


class WheelObserver(OneSampleObserver[WheelProtocol, WheelTruth]):
    def answer(self, shapes: Sequence[Shape], items: Items) -> Reaction | None:
        if len(rings := [shape for shape in shapes if isinstance(shape, Ring)]) != 2:
            return None
        probe, ring = sorted(rings, key=lambda ring: ring.box.width)
        truth, rng, place = self.truth, self.rng, (probe.box.x, probe.box.y)
        wheel = Wheel("wheel", ring.box, ring.angle, 360 if ring.colours else 180, ring.hole)
        value = rng.uniform(0, wheel.period)
        if item := self.held.get(place):
            others = [shape for shape in self.sample.values() if shape is not item]
            if rng.random() < truth.swap_rate * len(others):
                item = others[rng.integers(len(others))]
            kappa = truth.kappa * max(1, min(truth.k, len(self.sample))) ** -truth.falloff
            value = _value_of(item, ring) + rng.vonmises(0, kappa) * wheel.period / math.tau
        click = wheel.place_of(value)
        looks = [Look(0, 0, 0.2), Look(*place, 0.4), Look(*click, 0.5), Look(*place)]
        return Reaction(looks, after_s=0.8 + rng.lognormal(math.log(1.2), 0.35), click=click)


def _value_of(item: Rect | Polygon, ring: Ring) -> float:
    """Where an item's colour is on the wheel; or a bar's angle."""
    if not (ring.colours and item.colour):
        return getattr(item, "angle", 0)
    distances = np.linalg.norm(np.subtract(ring.colours, item.colour), axis=1)
    return 360 * int(distances.argmin()) / len(ring.colours)
