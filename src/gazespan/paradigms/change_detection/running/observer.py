"""A simulated participant who holds K items, lapses and guesses."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from gazespan.core.scene import Box, Point, Polygon, Rect, Shape, Text
from gazespan.core.settings import AnyCase, Proportion, added
from gazespan.models.capacity.design import Design, Guessing
from gazespan.models.capacity.equations import expected_detection, informed_guess
from gazespan.paradigms.arrays.observer import (
    CENTRE,
    ArrayObserver,
    ArrayTruth,
    Items,
    items_in,
    reading,
)
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.running.scenes import item_shape
from gazespan.simulate.observer import Look, Reaction

_CUED_SPEED = 0.5  # the time to decide about an item that a cue has singled out, as a share
_NOWHERE = Box(0, 0, 1, 1)


class CapacityTruth(ArrayTruth):
    guessing: Annotated[Guessing, AnyCase] = "equal"  # an ideal guesser works G out from U
    guess: Proportion = 0.3
    uninformed: Proportion | None = None  # guessing in a lapse; by default the same as `guess`
    cue_use: Proportion = added(0.4)  # trials on which a cued item is given a slot before others
    filtering: Proportion = added(0.5)  # distractors kept out; the rest compete for the slots

    @classmethod
    def for_protocol(
        cls, protocol: Any, given: Mapping[str, object], drawn: Mapping[str, object] | None = None
    ) -> dict[str, Any]:
        """Setting a guessing rate selects equal guessing, unless a rule is set too."""
        whole_display = protocol.design.test == "whole"
        typical = {"guessing": "ideal", "guess": 0.4} if whole_display else {"guess": 0.6}
        rule = {"guessing": "equal"} if given.keys() & {"guess", "uninformed"} else {}
        return super().for_protocol(protocol, given, {**typical, **(drawn or {}), **rule})


def draw_adult(whole_display: bool, rng: np.random.Generator) -> dict[str, Any]:
    """Like the people of Rhodes et al. for a whole display, and otherwise of Rouder et al."""
    ideal = whole_display and rng.random() < 0.8
    guess = (22, 14) if not whole_display else (5.5, 9.5) if ideal else (4, 26)
    return {
        "k": round(float(np.clip(rng.normal(3.4, 0.8), 1, 6)), 2),
        "attention": round(rng.beta(13.5, 1.5), 2),
        "guessing": "ideal" if ideal else "equal",
        "guess": round(rng.beta(*guess), 2),
    }


@lru_cache
def _ideal_guess(set_size: int, changes: tuple[int, ...], k: float, uninformed: float) -> float:
    design = Design("multiple-change", set_size, np.minimum(changes, set_size), 1)
    return float(informed_guess(expected_detection(design, k), np.array(uninformed))[0])


def _added_before_delay(protocol: ChangeDetectionProtocol) -> float:
    """The most that a pre-cue and a sequence add to the time that it takes to show the sample."""
    design, timing = protocol.design, protocol.timing
    cue_ms = timing.item_cue_ms + timing.item_cue_gap_ms if design.item_cue == "pre" else 0
    later_items = design.largest_array - 1 if design.sequential else 0
    return cue_ms + later_items * (timing.sample_gap_ms + timing.sample_ms)


class CapacityObserver(ArrayObserver[ChangeDetectionProtocol, CapacityTruth]):
    def __init__(
        self, protocol: ChangeDetectionProtocol, truth: CapacityTruth, rng: np.random.Generator
    ) -> None:
        super().__init__(protocol, truth, rng)
        self._uninformed = truth.guess if truth.uninformed is None else truth.uninformed
        self._legends = {
            protocol.text.legend(change, same): (change, same)
            for change, same in itertools.permutations(protocol.keys.responses)
        }
        self._keys: tuple[str, str] | None = None  # until the instructions have been read
        self._is_sure = False
        self._odds = 1.0  # of a change, as last announced
        own = protocol.by_condition()
        self._sizes = {each.display.item_deg for each in own}
        self._announcements = {
            protocol.text.change_rate.format(percent=f"{100 * rate:g}"): rate / (1 - rate)
            for rate in filter(None, (each.design.change_rate for each in own))
        }
        self._ratings = {protocol.text.confidence.format(levels=n): n for n in range(2, 10)}
        self._in_turn = any(each.design.sequential for each in own)
        self._longer_ms = max(map(_added_before_delay, own))
        self._distractors = set()  # as the instructions show them, wherever they are
        if any(each.design.distractors for each in own):
            self._distractors = {item_shape(protocol, _NOWHERE, v, True) for v in protocol.values}

    def start_trial(self) -> None:
        super().start_trial()
        self._side = 0  # -1 or 1, once an arrow has pointed
        self._cued: Point | None = None  # the place of a cue that is being used

    def see(self, shapes: Sequence[Shape]) -> Reaction:
        words = [shape.text for shape in shapes if isinstance(shape, Text)]
        if words or not shapes:
            self._keys = next((self._legends[w] for w in words if w in self._legends), self._keys)
            lines = (line for text in words for line in (text, *text.split("\n\n")))
            self._odds = next(filter(None, map(self._announcements.get, lines)), self._odds)
            self.start_trial()
            if words and (levels := self._ratings.get(words[0])):
                rating = levels if self._is_sure else self.gaze_rng.integers(1, levels)
                return Reaction(key=str(rating), after_s=0.8)
            return reading(words)
        drawn = [shape for shape in shapes if isinstance(shape, Rect | Polygon)]
        for arrow in (s for s in drawn if isinstance(s, Polygon) and s.box.width > s.box.height):
            self._side = 1 if arrow.corners[0][0] > 0 else -1  # its tip
        drawn = [shape for shape in drawn if shape.box.x * self._side >= 0]
        frames = [(s.box.x, s.box.y) for s in drawn if isinstance(s, Rect) and s.outline]
        items = {at: item for at, item in items_in(drawn).items() if item.box.width in self._sizes}
        if not items:
            if len(frames) == 1 and self.rng.random() < self.truth.cue_use:
                self._cued = frames[0]
                self._fill_slots()
            return Reaction() if self.is_ready or self.sample else self._get_ready()
        if not self.sample or (self._in_turn and self.sample.keys().isdisjoint(items)):
            self.sample |= items
            self._fill_slots()
            return Reaction()
        targets = {place: item for place, item in items.items() if not self._is_distractor(item)}
        return self._decide({place: items[place] for place in frames} or targets)

    def _is_distractor(self, item: Rect | Polygon) -> bool:
        return bool(self._distractors) and replace(item, box=_NOWHERE) in self._distractors

    def _get_ready(self) -> Reaction:
        timing = self.protocol.timing
        cue_ms = timing.cue_ms + timing.cue_gap_ms if self.protocol.design.hemifield else 0
        return self.get_ready(timing.fixation_ms + cue_ms, timing.sample_ms + self._longer_ms)

    def _fill_slots(self) -> None:
        """Choose afresh among all that was seen. So order has no effect, and a late cue has one."""
        slots = self.slots_filled()
        competing = {
            place: item
            for place, item in self.sample.items()
            if not (self._is_distractor(item) and self.rng.random() < self.truth.filtering)
        }
        first = {}
        if slots and self._cued and self._cued in competing:
            first[self._cued] = competing.pop(self._cued)
        self.held = first | self.pick(competing, slots - len(first))

    def _informed(self, set_size: int) -> float:
        """The chance of guessing "change" when none of the items held has changed."""
        if self.truth.guessing == "equal":
            return self.truth.guess
        changes = tuple(self.protocol.design.changes)
        return _ideal_guess(set_size, changes, self.truth.k, self._uninformed)

    def _decide(self, tested: Items) -> Reaction:
        known = [self.held[place] != item for place, item in tested.items() if place in self.held]
        if self.protocol.design.test != "whole":
            chance = float(known[0]) if known else self._uninformed
        elif self.attending:
            chance = 1.0 if any(known) else self._informed(len(tested))
        else:
            chance = self._uninformed
        self._is_sure = chance in (0, 1)
        if self._odds != 1:
            chance = chance * self._odds / (chance * self._odds + 1 - chance)
        says_change = self.rng.random() < chance
        places, speed = list(tested), _CUED_SPEED if known and self._cued in tested else 1
        glanced = (places[i] for i in self.gaze_rng.permutation(len(places))[:3])
        return Reaction(
            [Look(0, 0, 0.2), *(Look(x, y, 0.25) for x, y in glanced), CENTRE],
            key=self._keys[0 if says_change else 1] if self._keys else None,
            after_s=0.25 + speed * self.rng.lognormal(math.log(0.5), 0.35),
        )
