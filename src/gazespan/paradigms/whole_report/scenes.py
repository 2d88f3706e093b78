"""What a whole-report trial looks like."""

from collections.abc import Collection

from gazespan.core.records import Item
from gazespan.core.scene import Aoi, Box, Rect, Scene
from gazespan.paradigms.arrays.scenes import item_areas, with_cross
from gazespan.paradigms.whole_report.protocol import WholeReportProtocol


class Grids:
    """A grid of all the colours in each item's place. A response is such as "3:red", for item 3."""

    def __init__(self, protocol: WholeReportProtocol, item: Item) -> None:
        columns, side = protocol.grid_columns, protocol.display.choice_deg
        self._patches: dict[str, Rect] = {}
        self.right_answers: dict[str, str] = {}  # for each response, the right one in its grid
        for number, (x, y) in enumerate(item["places"], 1):
            for n, (name, colour) in enumerate(protocol.palette.colours.items()):
                down, across = (side * (step - (columns - 1) / 2) for step in divmod(n, columns))
                box = Box(round(x + across, 3), round(y - down, 3), side, side)
                self._patches[f"{number}:{name}"] = Rect(box, colour)
                self.right_answers[f"{number}:{name}"] = f"{number}:{item['sample'][number - 1]}"
        grids = [Box(x, y, protocol.grid_deg, protocol.grid_deg) for x, y in item["places"]]
        self._empty = with_cross(
            protocol.display, "report", (), item_areas(protocol.display, grids)
        )

    def scene(self, responses: Collection[str] = ()) -> Scene:
        """The display after these `responses`. Of an answered grid, only the choice remains."""
        answered = {self.right_answers[response] for response in responses}
        offered = [name for name, right in self.right_answers.items() if right not in answered]
        shapes = (self._patches[name] for name in (*responses, *offered))
        buttons = tuple(Aoi(name, self._patches[name].box) for name in offered)
        return Scene("report", (*self._empty.shapes, *shapes), self._empty.aois, buttons)
