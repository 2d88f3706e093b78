"""Whole report: the screens that its script shows, and the way to its other parts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gazespan.core.records import Answer, Attempt, Item
from gazespan.core.results import Column, Columns
from gazespan.core.rig import Screen
from gazespan.core.scene import Box, Scene, Text
from gazespan.paradigms.arrays.columns import ARRAY_COLUMNS
from gazespan.paradigms.arrays.methods import Procedure, in_degrees
from gazespan.paradigms.arrays.placement import scatter
from gazespan.paradigms.arrays.scenes import first_and_then
from gazespan.paradigms.number_right.task import NumberRightTask
from gazespan.paradigms.screens import require_room
from gazespan.paradigms.trial_reader import TrialReader
from gazespan.paradigms.whole_report.analysis import WholeReportAnalysis, WholeReportResult
from gazespan.paradigms.whole_report.observer import WholeReportObserver, WholeReportTruth
from gazespan.paradigms.whole_report.protocol import WholeReportProtocol
from gazespan.paradigms.whole_report.scenes import Grids

_COLUMNS: Columns = {
    **ARRAY_COLUMNS,
    "choice_deg": Column("This trial's setting."),
    "n_choices": Column("The colours that each answer was picked from."),
    "n_correct": Column("The items whose colour was given rightly."),
    "report_*_response": Column("The answer at this place in the order: item and colour."),
    "report_*_correct": Column("Whether the answer at this place in the order was right."),
    "report_*_rt_s": Column("Its time from the answer before, or else from the grids' onset.", "s"),
}


class _Reader(TrialReader[Any]):
    def is_sound(self, attempt: Attempt) -> bool:
        size, choices, right = map(attempt.item.get, ("set_size", "n_choices", "n_correct"))
        if not (isinstance(size, int) and isinstance(choices, int) and isinstance(right, int)):
            return False
        return 0 <= right <= size and 1 <= size <= 40 and choices >= 2

    def columns(self, item: Item) -> Item:
        return {"sample_colours" if name == "sample" else name: each for name, each in item.items()}


class WholeReport(NumberRightTask[WholeReportProtocol]):
    protocol_model = WholeReportProtocol
    truth_model = WholeReportTruth
    result_model = WholeReportResult
    analysis = WholeReportAnalysis()
    trial_columns = _COLUMNS
    trial_reader = _Reader

    def draw_item(
        self, protocol: WholeReportProtocol, set_size: int, rng: np.random.Generator
    ) -> Item:
        return {
            "n_choices": len(protocol.palette.colours),
            "places": [list(place) for place in scatter(set_size, protocol.region, rng)],
            "sample": protocol.palette.draw(set_size, rng),
        }

    def grids(self, item: Item) -> Grids:
        """The colours to pick from, in the trial `item`."""
        return Grids(self.protocol, item)

    def tally(self, n_right: int, set_size: int) -> Scene:
        """The feedback on a trial of this `set_size` with `n_right` items right."""
        words = self.protocol.text.tally.format(right=n_right, set_size=set_size)
        return Scene("feedback", (Text(words),))

    def whole_answer(self, answers: Sequence[Answer]) -> Answer:
        """A trial's `answers` as one: the colours in the items' order, and their total time."""
        given = sorted((each.response.split(":", 1) for each in answers), key=lambda a: int(a[0]))
        return Answer(
            response=", ".join(colour for _, colour in given),
            expected=None,
            options=[],
            rt_s=round(sum(each.rt_s for each in answers), 6),
        )

    def example(self) -> Scene:
        """A screen of instructions that shows a trial of two items."""
        item = {"places": [[-2, 0.9], [2, -0.9]], "sample": list(self.protocol.palette.colours)[:2]}
        text, sample = self.protocol.text, self.scenes(item).sample
        return self.illustrated(
            text.example, first_and_then(text, sample, self.grids(item).scene())
        )

    def check(self, screen: Screen) -> None:
        super().check(screen)
        for own in self._conditions.values():
            beyond = (own.grid_deg - own.display.item_deg) / 2
            region = Box(0, 0, *own.display.region_deg).widened(beyond)
            require_room(screen, region, "The array with its grids (display.region_deg)")

    def observer(self, truth: WholeReportTruth, rng: np.random.Generator) -> WholeReportObserver:
        return WholeReportObserver(self.protocol, truth, rng)

    def describe_trial(self, words: Procedure[WholeReportProtocol]) -> Iterator[str]:
        yield self.describe_sample(words)
        yield (
            f"After a delay of {words.delay()}, a grid of all {len(self.protocol.palette.colours)} "
            f"colours, each {words.either(lambda p: in_degrees(p.display.choice_deg))} wide, "
            "appeared in each square's place. The participant clicked or touched every square's "
            f"colour, in any order and with no time limit. There were {words.length()}, without "
            "feedback."
        )


PARADIGMS = {"whole-report": WholeReport}
