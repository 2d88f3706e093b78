"""A simulated participant whose attention is graded from trial to trial."""

import math
from collections.abc import Sequence

from gazespan.core.scene import Box, Shape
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
        for place in sorted(self.sample, key=lambda place: place not in self.held):
            area = Box(*place, self.protocol.grid_deg, self.protocol.grid_deg)
            grid = [patch for at, patch in items.items() if area.holds(*at)]
            if len(grid) > 1 and grid[0].box.width == self.protocol.display.choice_deg:
                known = [
                    p for p in grid if place in self.held and p.colour == self.held[place].colour
                ]
                box = (known[0] if known else grid[self.rng.integers(len(grid))]).box
                after_s = self.rng.lognormal(math.log(_CLICK_S), 0.3)
                return Reaction([Look(*place)], click=(box.x, box.y), after_s=after_s)
        return None
