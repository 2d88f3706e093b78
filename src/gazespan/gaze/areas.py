"""Areas of interest, in screen pixels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # settings are slow to load, and recordings need none
    from gazespan.core.rig import PixelBox


Floats = NDArray[np.float64]
ELSEWHERE, OFF_SCREEN = "elsewhere", "off_screen"
ELLIPSE, POLYGON = 1, 2
_SHAPES = {"rectangle": 0, "ellipse": ELLIPSE, "polygon": POLYGON}


class Area(NamedTuple):
    """`box` is the rectangle, or the bounds of another shape."""

    box: PixelBox
    shape: Literal["rectangle", "ellipse", "polygon"] = "rectangle"
    corners: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def polygon(cls, corners: Sequence[Sequence[float]]) -> Area:
        xs, ys = zip(*corners, strict=True)
        return cls((min(xs), min(ys), max(xs), max(ys)), "polygon", tuple(map(tuple, corners)))

    def widened(self, margin: float) -> Area:
        """A polygon is scaled to fill its new bounds. A margin under 0 may leave nothing."""
        left, top, right, bottom = self.box
        if -2 * margin >= min(right - left, bottom - top):
            x, y = (left + right) / 2, (top + bottom) / 2
            return Area((x, y, x, y))
        box = (left - margin, top - margin, right + margin, bottom + margin)
        corners = tuple(
            (np.interp(x, (left, right), box[::2]), np.interp(y, (top, bottom), box[1::2]))
            for x, y in self.corners
        )
        return Area(box, self.shape, corners)


class Areas(dict[str, Area]):
    """The areas of one display by name, with the arrays that `kernel` reads. Do not change it."""

    def __init__(self, areas: Mapping[str, Area | PixelBox]) -> None:
        super().__init__({n: a if isinstance(a, Area) else Area(a) for n, a in areas.items()})
        self.aois = {name: area.box for name, area in self.items()}
        self.places = [*self, ELSEWHERE, OFF_SCREEN]
        # Rounded as samples are, so that a sample on an edge is exactly on it.
        rows = np.array([(*area.box, _SHAPES[area.shape]) for area in self.values()], np.float32)
        self.boxes = rows.reshape(-1, 5).astype(float)
        most = max((len(area.corners) for area in self.values()), default=0)
        self.corners = np.zeros((len(self), most, 2))
        for row, area in zip(self.corners, self.values(), strict=True):
            if area.corners:
                row[:] = area.corners[-1]  # repeating a corner leaves the outline as it is
                row[: len(area.corners)] = area.corners

    def locate(self, x: Floats, y: Floats, screen: PixelBox) -> NDArray[np.int64]:
        """Return each point's number in `places`, or -1 where there is no gaze."""
        from gazespan.gaze import kernel  # numba is slow to load, and most commands need none

        return kernel.locate(x, y, self.boxes, self.corners, np.array(screen, float))
