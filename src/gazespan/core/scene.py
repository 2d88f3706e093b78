"""What is on the screen, as immutable data: degrees from the centre, y up, colours 0 to 255."""

from __future__ import annotations

from dataclasses import dataclass

Colour = tuple[int, int, int]
Point = tuple[float, float]

# In place of a colour: black, or white where the background is dark.
INK = None


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    def widened(self, margin: float) -> Box:
        return Box(self.x, self.y, self.width + 2 * margin, self.height + 2 * margin)

    def overlaps(self, other: Box) -> bool:
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2 - 1e-9
            and abs(self.y - other.y) < (self.height + other.height) / 2 - 1e-9
        )


@dataclass(frozen=True)
class Rect:
    box: Box
    colour: Colour | None = INK
    outline: bool = False  # the edge alone


@dataclass(frozen=True)
class Picture:
    box: Box
    path: str


@dataclass(frozen=True)
class Text:
    text: str
    x: float = 0.0
    y: float = 0.0
    height: float = 0.6
    colour: Colour | None = INK
    wrap: float = 22.0
    hanging: bool = False  # y is the top edge, so that longer wording grows downwards


Shape = Rect | Picture | Text


@dataclass(frozen=True)
class Aoi:
    name: str
    box: Box


@dataclass(frozen=True)
class Scene:
    """Shapes in drawing order. In a trial, `name` is the name of the phase that shows them."""

    name: str
    shapes: tuple[Shape, ...] = ()
    aois: tuple[Aoi, ...] = ()


def message(text: str) -> Scene:
    """A screen of words alone."""
    return Scene("message", (Text(text),))
