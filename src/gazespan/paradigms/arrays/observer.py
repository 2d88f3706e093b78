"""What the simulated participants of these tasks share: lapses, slots, and where the eye goes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

import numpy as np
from pydantic import Field, model_validator

from gazespan.core.scene import Point, Polygon, Rect, Shape, Text
from gazespan.core.settings import Number, Proportion
from gazespan.paradigms.arrays.protocol import ArrayProtocol
from gazespan.simulate.observer import Look, Reaction, Truth

P = TypeVar("P", bound=ArrayProtocol)
T = TypeVar("T", bound="ArrayTruth")
Items = dict[Point, Rect | Polygon]  # by their places

CENTRE = Look(0, 0)
_AWAY_DEG = 24.0


class ArrayTruth(Truth):
    k: Annotated[Number, Field(ge=0, le=40)] = 3
    attention: Proportion = 0.9
    unseen: Proportion | None = None  # trials with eyes shut or away; by default 1 lapse in 4

    @model_validator(mode="after")
    def _unseen_trials_are_lapses(self) -> ArrayTruth:
        if self.unseen and self.unseen > 1 - self.attention + 1e-9:
            raise ValueError("unseen trials are lapses, so unseen can be 1 - attention at most")
        return self


class ArrayObserver(Generic[P, T]):
    def __init__(self, protocol: P, truth: T, rng: np.random.Generator) -> None:
        self.protocol, self.truth = protocol, truth
        self.rng, self.gaze_rng = rng.spawn(2)  # the chance in behaviour, and in gaze
        self.attending = True
        self.held: Items = {}
        self.start_trial()

    def start_trial(self) -> None:
        self.is_ready = False  # until the cross has appeared
        self.sample: Items = {}

    @property
    def lapse_rate(self) -> float:
        return 1 - self.truth.attention

    def get_ready(self, lead_ms: float, sample_ms: float) -> Reaction:
        """On seeing the cross, attend or lapse. In some lapses the eyes miss the sample.

        `lead_ms` is the time from the cross to the sample, and `sample_ms` its duration.
        """
        draw, unseen = self.rng.random(), self.truth.unseen
        self.is_ready, self.attending = True, draw >= self.lapse_rate
        if draw >= (self.lapse_rate / 4 if unseen is None else unseen):
            return Reaction([CENTRE])
        before_s = max(0.01, lead_ms / 1000 - self.gaze_rng.uniform(0.15, 0.4))
        gone_s = sample_ms / 1000 + self.gaze_rng.uniform(0.5, 0.8)
        shut = self.gaze_rng.random() < 0.5
        gone = Look(0 if shut else _AWAY_DEG, 0, gone_s, shut)
        return Reaction([Look(0, 0, before_s), gone, CENTRE])

    def slots_filled(self) -> int:
        """A K of 2.5 holds two items on half of the attended trials, and three on the others."""
        return math.floor(self.truth.k + self.rng.random()) if self.attending else 0

    def pick(self, items: Items, n: int) -> Items:
        """Up to `n` of these `items`, taken at random."""
        pairs = list(items.items())
        return dict(pairs[i] for i in self.rng.permutation(len(pairs))[:n])


class OneSampleObserver(ArrayObserver[P, T], ABC):
    """For a trial of a cross, then a sample that comes all at once, and later a test."""

    def see(self, shapes: Sequence[Shape]) -> Reaction:
        words, items = [s.text for s in shapes if isinstance(s, Text)], items_in(shapes)
        only_numbers_items = items and all(map(str.isdecimal, words))
        if not shapes or (words and not only_numbers_items):
            self.start_trial()
            return reading(words)
        if not self.is_ready:
            return self.get_ready(self.protocol.timing.fixation_ms, self.protocol.timing.sample_ms)
        if self.sample:
            return self.answer(shapes, items) or Reaction()
        if items:
            self.sample = items
            self.held = self.pick(items, self.slots_filled())
        return Reaction()

    @abstractmethod
    def answer(self, shapes: Sequence[Shape], items: Items) -> Reaction | None:
        """Answer a display of `shapes`, among which are these `items`; or None if it is no test."""


def items_in(shapes: Sequence[Shape]) -> Items:
    """The filled `shapes` whose boxes are square, as a cross's arms are not."""
    filled = (
        s for s in shapes if isinstance(s, Polygon) or (isinstance(s, Rect) and not s.outline)
    )
    return {(each.box.x, each.box.y): each for each in filled if each.box.width == each.box.height}


def reading(words: Sequence[str]) -> Reaction:
    """Read a screen of `words`, and move on."""
    return Reaction(after_s=0.3 * len(" ".join(words).split()) + 1)
