"""A simulated participant whose attention is graded from trial to trial."""

import math
from collections.abc import Sequence
from functools import cached_property

from gazespan.core.scene import Box, Point, Shape
from gazespan.core.settings import Proportion
from gazespan.paradigms.arrays.observer import ArrayTruth, Items, OneSampleObserver
from gazespan.paradigms.whole_report.model import shape_of
from gazespan.paradigms.whole_report.protocol import WholeReportProtocol
from gazespan.simulate.observer import Look, Reaction

_CLICK_S = 1.1  # real people take about 7 s over six


class WholeReportTruth(ArrayTruth):
    unseen: Proportion = 0


class WholeReportObserver(OneSampleObserver[WholeReportProtocol, WholeReportTruth]):
    @property
    def lapse_rate(self) -> float:
        """Only the unseen trials are outright lapses. Attention is graded on the others."""
        return self.truth.unseen

    def slots_filled(self) -> int:
        if not self.attending:
            return 0
        share = self.rng.beta(shape_of(self.truth.attention / (1 - self.truth.unseen)), 1)
        return int(self.rng.binomial(min(super().slots_filled(), len(self.sample)), share))

    def answer(self, shapes: Sequence[Shape], items: Items) -> Reaction | None:
        """Click in one of the grids that are left, taking first those whose items are held."""
        patches = [each for each in items.values() if each.box.width in self._choice_sizes]
        for place in sorted(self.sample, key=lambda place: place not in self.held):
            grid = [patch for patch in patches if self._is_in_grid(patch.box, place)]
            if len(grid) > 1:
                known = [
                    p for p in grid if place in self.held and p.colour == self.held[place].colour
                ]
                box = (known[0] if known else grid[self.rng.integers(len(grid))]).box
                after_s = self.rng.lognormal(math.log(_CLICK_S), 0.3)
                return Reaction([Look(*place)], click=(box.x, box.y), after_s=after_s)
        return None

    @cached_property
    def _choice_sizes(self) -> set[float]:
        return {each.display.choice_deg for each in self.protocol.by_condition()}

    def _is_in_grid(self, patch: Box, place: Point) -> bool:
        reach = self.protocol.grid_columns * patch.width / 2
        return max(abs(patch.x - place[0]), abs(patch.y - place[1])) < reach
