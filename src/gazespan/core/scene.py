"""What is on the screen, as immutable data: degrees from the centre, y up, colours 0 to 255."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from gazespan.core.errors import InputError

Colour = tuple[int, int, int]
Point = tuple[float, float]

# In place of a colour: black, or white where the background is dark.
INK = None
_DARK = 300  # red, green and blue, summed


def ink_on(background: Colour) -> Colour:
    return (0, 0, 0) if sum(background) > _DARK else (255, 255, 255)


def _as_tuples(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


class _Hashable:
    """The window finds a shape by its value. A colour from an item is a list, which has no hash."""

    def __post_init__(self) -> None:
        try:
            hash(self)
        except TypeError:
            vars(self).update({name: _as_tuples(value) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Box:
    """A rectangle, in degrees.

    Parameters
    ----------
    x, y : float
        Its centre, from the screen's centre, with y up.
    width, height : float
        Its whole size.
    """

    x: float
    y: float
    width: float
    height: float

    def widened(self, margin: float) -> Box:
        """Return it with `margin` degrees added on every side."""
        return Box(self.x, self.y, self.width + 2 * margin, self.height + 2 * margin)

    def holds(self, x: float, y: float) -> bool:
        """Whether the place `x`, `y` is inside it or on its edge."""
        return abs(x - self.x) <= self.width / 2 and abs(y - self.y) <= self.height / 2

    def overlaps(self, other: Box) -> bool:
        """Whether it shares more than an edge with the `other`."""
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2 - 1e-9
            and abs(self.y - other.y) < (self.height + other.height) / 2 - 1e-9
        )


@dataclass(frozen=True)
class Rect(_Hashable):
    """A filled rectangle, or its edge.

    Parameters
    ----------
    box : Box
        Its place and size.
    colour : (red, green, blue), optional
        From 0 to 255. By default black, or white on a dark background.
    outline : bool
        Draw the edge alone.
    """

    box: Box
    colour: Colour | None = INK
    outline: bool = False


@dataclass(frozen=True)
class Picture:
    """A picture from a file.

    Parameters
    ----------
    box : Box
        The picture is stretched to fill it.
    path : str
        The file.
    """

    box: Box
    path: str


@dataclass(frozen=True)
class Text(_Hashable):
    """Centred lines of text.

    Parameters
    ----------
    text : str
        The words, which may have line breaks.
    x, y : float
        Their centre, in degrees.
    height, wrap : float
        The height of the letters and the longest line, in degrees.
    colour : (red, green, blue), optional
        As for Rect.
    hanging : bool
        Take y as the top edge, so that longer wording grows downwards.
    audience : {"all", "experimenter", "waiting"}
        While a console is open, "experimenter" text moves there and "waiting" text is shown.
    """

    text: str
    x: float = 0.0
    y: float = 0.0
    height: float = 0.6
    colour: Colour | None = INK
    wrap: float = 22.0
    hanging: bool = False
    audience: Literal["all", "experimenter", "waiting"] = "all"


@dataclass(frozen=True)
class Polygon(_Hashable):
    """A filled shape with straight sides.

    Parameters
    ----------
    box : Box
        Its place and size.
    corners : tuple of (x, y)
        In shares of the box, from its centre: (0.5, 0.5) is the top right.
    colour : (red, green, blue), optional
        As for Rect.
    angle : float
        Turns it clockwise, in degrees.
    """

    box: Box
    corners: tuple[Point, ...]
    colour: Colour | None = INK
    angle: float = 0.0


@dataclass(frozen=True)
class Ring(_Hashable):
    """A ring of equal steps of colour, such as a colour wheel.

    Parameters
    ----------
    box : Box
        The square around it.
    colours : tuple of (red, green, blue)
        Clockwise, with the middle of the first at the top. With none, it is plain, as a Rect is.
    hole : float
        The share of the radius, from the centre, that is left empty.
    angle : float
        Turns it clockwise, in degrees.
    """

    box: Box
    colours: tuple[Colour, ...] = ()
    hole: float = 0.8
    angle: float = 0.0


@dataclass(frozen=True, eq=False)
class Stimulus:
    """Any PsychoPy stimulus, which is built before its trial.

    Parameters
    ----------
    box : Box
        Its place and size.
    kind : str or callable
        A class's name in `psychopy.visual`, or anything that is called with the same arguments.
    settings : mapping
        Its other arguments.
    stand_in : Rect, Picture or Polygon, optional
        What pilots and the replay see in its place. By default a grey box.
    each_frame : callable, optional
        Gets the stimulus and the seconds since its onset, before each frame.
    """

    box: Box
    kind: str | Callable[..., Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    stand_in: Rect | Picture | Polygon | None = None
    each_frame: Callable[[Any, float], None] | None = None

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else getattr(self.kind, "__name__", "own")

    @property
    def simplified(self) -> Rect | Picture | Polygon:
        return self.stand_in or Rect(self.box, (170, 170, 170))


Shape = Rect | Picture | Text | Polygon | Ring | Stimulus


@dataclass(frozen=True)
class Aoi:
    """A `box` with a `name`. In a scene's `aois` it counts dwell, and in `buttons` it answers."""

    name: str
    box: Box

    @property
    def centre(self) -> Point:
        return self.box.x, self.box.y

    def holds(self, place: Point) -> bool:
        """Whether a `place`, in degrees, is within it."""
        return self.box.holds(*place)


@dataclass(frozen=True)
class Scene:
    """One display.

    Parameters
    ----------
    name : str
        In a trial, the name of the phase that shows it.
    shapes : tuple
        In drawing order.
    aois : tuple of Aoi
        The areas in which dwell is counted.
    buttons : tuple of Aoi, Scale, Wheel or GazeButton
        The ways to answer it, besides keys. They are not drawn.
    sounds : tuple of str
        Files, played in turn from the onset until the next scene.
    follow : callable, optional
        Gets the pointer's (x, y) whenever it has moved, and gives shapes to draw on top.
    follow_gaze : callable, optional
        The same for gaze. It gets None while gaze is lost. With no tracker, it follows the pointer.
    """

    name: str
    shapes: tuple[Shape, ...] = ()
    aois: tuple[Aoi, ...] = ()
    buttons: tuple[Aoi, ...] = ()
    sounds: tuple[str, ...] = ()
    follow: Callable[[Point], Sequence[Shape]] | None = None
    follow_gaze: Callable[[Point | None], Sequence[Shape]] | None = None

    def __post_init__(self) -> None:
        for name in ("shapes", "aois", "buttons", "sounds"):  # a generator would be spent at once
            vars(self)[name] = tuple(getattr(self, name))
        if self.follow and self.follow_gaze:
            raise InputError(f"The scene {self.name!r} can follow the pointer or gaze, not both.")


def message(text: str) -> Scene:
    """A screen with nothing but this `text`."""
    return Scene("message", (Text(text),))


def hidden_audience(with_console: bool) -> str:
    """The `audience` of the text that is left off the participant's screen."""
    return "experimenter" if with_console else "waiting"


def on_screen(shapes: Sequence[Shape], with_console: bool) -> list[Shape]:
    """The shapes that the participant is shown."""
    hidden = hidden_audience(with_console)
    return [shape for shape in shapes if not isinstance(shape, Text) or shape.audience != hidden]


_KINDS: dict[str, type[Shape]] = {
    "rect": Rect,
    "picture": Picture,
    "text": Text,
    "polygon": Polygon,
    "ring": Ring,
}
_FIELDS = {kind: [each.name for each in fields(shape)] for kind, shape in _KINDS.items()}


def stored_shape(shape: Shape) -> dict[str, Any]:
    """A Stimulus is stored as its stand-in, with a description that is never run."""
    if isinstance(shape, Stimulus):
        settings = {name: reprlib.repr(value) for name, value in shape.settings.items()}
        return stored_shape(shape.simplified) | {"stands_for": [shape.name, settings]}
    kind = next(name for name, each in _KINDS.items() if isinstance(shape, each))
    values = {name: getattr(shape, name) for name in _FIELDS[kind]}
    if not isinstance(shape, Text):
        values["box"] = list(vars(shape.box).values())
    return {"kind": kind, **values}


def restored_shape(stored: Mapping[str, Any]) -> Shape:
    values = {name: each for name, each in stored.items() if name != "stands_for"}
    if "box" in values:
        values["box"] = Box(*values["box"])
    return _KINDS[values.pop("kind")](**values)
