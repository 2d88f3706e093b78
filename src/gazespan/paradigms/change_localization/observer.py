"""A simulated participant who holds K items, lapses, and guesses among the items not held."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gazespan.core.scene import Shape, Text
from gazespan.paradigms.arrays.observer import CENTRE, ArrayTruth, Items, OneSampleObserver
from gazespan.paradigms.change_localization.protocol import ChangeLocalizationProtocol
from gazespan.planning.population import ADULTS, Population
from gazespan.simulate.observer import Look, Reaction

# The children's values are an assumption, for about four years of age.
PEOPLE: dict[str, Population] = {
    "adult": ADULTS,
    "child": {"k": (1.8, 0.5), "attention": (0.8, 0.1)},
}
_ANSWER_S = {"adult": 1.2, "child": 2.5, "infant": 2.5}


class LocalizationTruth(ArrayTruth):
    @classmethod
    def for_protocol(
        cls, protocol: Any, given: Mapping[str, object], drawn: Mapping[str, object] | None = None
    ) -> dict[str, Any]:
        child = {name: mean for name, (mean, _) in PEOPLE["child"].items()} | {"preset": "child"}
        typical = child if protocol.preset == "child" else {}
        return super().for_protocol(protocol, given, {**typical, **(drawn or {})})


class LocalizationObserver(OneSampleObserver[ChangeLocalizationProtocol, ArrayTruth]):
    def start_trial(self) -> None:
        super().start_trial()
        self._has_answered = False  # the feedback shows the same array

    def answer(self, shapes: Sequence[Shape], items: Items) -> Reaction | None:
        """It uses the digits and the pointer by turns, so that a pilot tries both."""
        if self._has_answered or items.keys() != self.sample.keys():
            return None
        self._has_answered = True
        changed = [place for place, square in self.held.items() if items[place] != square]
        candidates = changed or [place for place in items if place not in self.held] or list(items)
        place = candidates[self.rng.integers(len(candidates))]
        after_s = self.rng.lognormal(math.log(_ANSWER_S[self.truth.preset]), 0.3)
        looks = [Look(0, 0, 0.2), Look(*place, after_s), CENTRE]
        digits = [shape for shape in shapes if isinstance(shape, Text)]
        if digits and self.gaze_rng.random() < 0.5:
            nearest = min(digits, key=lambda digit: math.dist((digit.x, digit.y), place))
            return Reaction(looks, key=nearest.text, after_s=after_s)
        return Reaction(looks, click=place, after_s=after_s)
