"""Change localization: the screens that its script shows, and the way to its other parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gazespan.core.records import Attempt, Item
from gazespan.core.results import Column, Columns
from gazespan.core.scene import Aoi, Box, Polygon, Rect, Scene, Text
from gazespan.paradigms.arrays.columns import ARRAY_COLUMNS
from gazespan.paradigms.arrays.methods import Procedure
from gazespan.paradigms.arrays.outlines import OUTLINES
from gazespan.paradigms.arrays.placement import scatter
from gazespan.paradigms.arrays.scenes import first_and_then, item_boxes
from gazespan.paradigms.change_localization.analysis import LocalizationAnalysis, LocalizationResult
from gazespan.paradigms.change_localization.observer import (
    PEOPLE,
    LocalizationObserver,
    LocalizationTruth,
)
from gazespan.paradigms.change_localization.protocol import ChangeLocalizationProtocol, digit_keys
from gazespan.paradigms.number_right.task import NumberRightTask
from gazespan.paradigms.trial_reader import TrialReader
from gazespan.planning.population import Population

_DIGIT_DEG = 0.55
_FRAME_MARGIN_DEG = 0.3
_STAR_COLOUR = (255, 215, 90)
_COLUMNS: Columns = {
    **ARRAY_COLUMNS,
    "digits": Column("This trial's setting."),
    "target": Column("The square that changed, numbered from 1 at the left, as the responses are."),
}


class _Reader(TrialReader[Any]):
    def is_sound(self, attempt: Attempt) -> bool:
        size, answer = attempt.item.get("set_size"), attempt.answer
        return isinstance(size, int) and 2 <= size <= 40 and bool(answer and answer.expected)

    def columns(self, item: Item) -> Item:
        names = {"sample": "sample_colours", "test": "test_colours"}
        return {names.get(name, name): value for name, value in item.items()}

    def marks(self, item: Item) -> dict[str, str]:
        return {f"item_{item.get('target')}": "changed"}


class ChangeLocalization(NumberRightTask[ChangeLocalizationProtocol]):
    protocol_model = ChangeLocalizationProtocol
    truth_model = LocalizationTruth
    result_model = LocalizationResult
    analysis = LocalizationAnalysis()
    trial_columns = _COLUMNS
    trial_reader = _Reader

    def draw_item(
        self, protocol: ChangeLocalizationProtocol, set_size: int, rng: np.random.Generator
    ) -> Item:
        *sample, new = protocol.palette.draw(set_size + 1, rng)
        target = int(rng.integers(set_size))
        return {
            "places": sorted(map(list, scatter(set_size, protocol.region, rng))),
            "sample": sample,
            "test": [*sample[:target], new, *sample[target + 1 :]],
            "target": target + 1,
        }

    def target_of(self, item: Item) -> int | None:
        return item.get("target")

    def test(self, item: Item) -> tuple[Scene, dict[str, str]]:
        """The changed array of the trial `item`, and the keys that can answer it."""
        display, array = self.protocol.display, self._changed(item)
        boxes = {str(n): box for n, box in enumerate(item_boxes(display, item["places"]), 1)}
        digits = [
            Text(number, box.x, round(box.y + box.height / 2 + 0.7 * _DIGIT_DEG, 3), _DIGIT_DEG)
            for number, box in boxes.items()
            if display.digits
        ]
        # A finger is not exact, so a touch beside an item counts too.
        buttons = tuple(Aoi(n, box.widened(display.aoi_margin_deg)) for n, box in boxes.items())
        return Scene("test", (*array.shapes, *digits), array.aois, buttons), digit_keys(len(digits))

    def feedback(self, item: Item) -> tuple[Scene, Scene]:
        """What follows a right answer in the trial `item`, and what follows any other.

        It has no words: a frame around the item that changed, and a star for a right answer.
        """
        display, array = self.protocol.display, self._changed(item)
        target = item_boxes(display, item["places"])[item["target"] - 1]
        framed = (*array.shapes, Rect(target.widened(_FRAME_MARGIN_DEG), outline=True))
        side = 0.7 * display.spacing_deg
        star = Polygon(Box(0, 0, side, side), OUTLINES["star"], _STAR_COLOUR)
        return Scene("feedback", (*framed, star), array.aois), Scene("feedback", framed, array.aois)

    def _changed(self, item: Item) -> Scene:
        return self.scenes(item | {"sample": item["test"]}).sample

    def example(self) -> Scene:
        """A screen of instructions that shows a trial of two items."""
        first, second, third, *_ = self.protocol.palette.colours
        item: Item = {"places": [[-2.1, 0.7], [2.1, -0.9]], "sample": [first, second]}
        test, _ = self.test(item | {"test": [first, third]})
        text = self.protocol.text
        return self.illustrated(text.example, first_and_then(text, self.scenes(item).sample, test))

    @property
    def usual_people(self) -> Population:
        return PEOPLE[self.protocol.preset]

    def observer(self, truth: LocalizationTruth, rng: np.random.Generator) -> LocalizationObserver:
        return LocalizationObserver(self.protocol, truth, rng)

    def describe_trial(self, words: Procedure[ChangeLocalizationProtocol]) -> Iterator[str]:
        digit = words.where(lambda p: p.display.digits, ", or by pressing the digit shown above it")
        yield self.describe_sample(words)
        yield (
            f"After a delay of {words.delay()}, the array returned with one square, chosen at "
            "random, in a colour that had not been in it. The participant picked that square by a "
            f"click or a touch{digit}{words.deadline()}. There were {words.length()}, "
            f"{'with' if self.protocol.design.feedback else 'without'} feedback."
        )


PARADIGMS = {"change-localization": ChangeLocalization}
