"""Areas of interest of any shape, for gaze that has been recorded already."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gazespan.core.rig import PixelBox

Floats = NDArray[np.float64]
ELSEWHERE, OFF_SCREEN = "elsewhere", "off_screen"
_CHUNK = 4096  # points that are compared with every area at once


@dataclass(frozen=True)
class Area:
    """In pixels. `box` is the rectangle, or the bounds of another shape."""

    box: PixelBox
    shape: Literal["rectangle", "ellipse", "polygon"] = "rectangle"
    corners: Sequence[Sequence[float]] = ()

    @classmethod
    def polygon(cls, corners: Sequence[Sequence[float]]) -> "Area":
        xs, ys = zip(*corners, strict=True)
        return cls((min(xs), min(ys), max(xs), max(ys)), "polygon", corners)

    def widened(self, margin: float) -> "Area":
        """A polygon is stretched to fill its wider bounds."""
        left, top, right, bottom = self.box
        box = (left - margin, top - margin, right + margin, bottom + margin)
        corners = [
            (np.interp(x, (left, right), box[::2]), np.interp(y, (top, bottom), box[1::2]))
            for x, y in self.corners
        ]
        return Area(box, self.shape, corners)


Areas = Mapping[str, Area]


def locate(x: Floats, y: Floats, areas: Areas, screen: PixelBox) -> NDArray[np.int64]:
    """Each point's number in `places(areas)`. Where areas overlap, the nearest centre wins."""
    if len(x) > _CHUNK:
        parts = (slice(first, first + _CHUNK) for first in range(0, len(x), _CHUNK))
        return np.concatenate([locate(x[part], y[part], areas, screen) for part in parts])
    # Rounded as samples are, so that a sample on an edge is exactly on it.
    x, y = (each.astype(np.float32).astype(float) for each in (x, y))
    found = np.full(len(x), len(areas))
    if areas:
        boxes = np.array([area.box for area in areas.values()], np.float32).astype(float)
        left, top, right, bottom = boxes.T[..., None]
        dx, dy = x - (left + right) / 2, y - (top + bottom) / 2
        inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        for n, area in enumerate(areas.values()):
            if area.shape == "ellipse":
                inside[n] &= np.hypot(dx[n] / (right - left)[n], dy[n] / (bottom - top)[n]) <= 0.5
            elif area.shape == "polygon":
                from matplotlib.path import Path

                inside[n] &= Path(area.corners).contains_points(np.column_stack([x, y]))
        nearest = np.where(inside, dx**2 + dy**2, np.inf).argmin(axis=0)
        found = np.where(inside.any(axis=0), nearest, found)
    on_screen = (screen[0] <= x) & (x < screen[2]) & (screen[1] <= y) & (y < screen[3])
    return np.where(on_screen, found, len(areas) + 1)


def places(areas: Areas) -> list[str]:
    return [*areas, ELSEWHERE, OFF_SCREEN]
