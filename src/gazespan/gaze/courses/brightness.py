"""The screen's mean brightness in a phase, worked out from the shapes that it showed."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gazespan.core.records import Phase
from gazespan.core.rig import Screen
from gazespan.core.scene import Colour, hidden_audience, ink_on

_GAMMA = 2.2  # a usual monitor's; ours are not measured
_WEIGHTS = (0.2126, 0.7152, 0.0722)  # of red, green and blue in sRGB's luminance
_INK_OF_LETTER = 0.12  # of the square of its height
_LINE_DEG = 0.05  # an outline's width


class Photometer:
    """Estimates luminance as a percentage of a white screen. Shapes that overlap are added up.

    Parameters
    ----------
    background
        The protocol's.
    locate
        Finds a picture's file. A phase with a picture that is not found has NaN.
    """

    def __init__(self, background: Colour, locate: Callable[[str], Path | None]) -> None:
        self._background, self._ink = _luminance(background), ink_on(background)
        self._picture = cache(lambda path: _of_picture(locate(path), self._background))

    def of(self, phase: Phase, screen: Screen, with_console: bool) -> float:
        """A shape that followed the pointer or gaze counts for as long as it was up."""
        if phase.shapes is None:
            return math.nan
        hidden = hidden_audience(with_console)
        whole = screen.width_px * screen.height_px / screen.px_per_deg**2
        shown, seconds = [(1.0, phase.shapes)], phase.offset - phase.onset
        if phase.moves and seconds > 0:
            ends = [*(move.time for move in phase.moves[1:]), phase.offset]
            for move, end in zip(phase.moves, ends, strict=True):
                shown.append(((end - move.time) / seconds, move.shapes))
        light = sum(
            share * self._light(shape, whole)
            for share, shapes in shown
            for shape in shapes
            if shape.get("audience") != hidden
        )
        return 100 * (self._background + light / whole)

    def _light(self, shape: Mapping[str, Any], whole: float) -> float:
        """What a shape adds to the background, in square degrees of white."""
        area = min(_area(shape), max(whole - _hole(shape), 0))  # a mask overhangs the screen
        if shape["kind"] == "picture":
            return area * self._picture(shape["path"])
        colours = shape.get("colours") or [shape.get("colour") or self._ink]
        if any(isinstance(each, str) or len(each) != 3 or min(each) < 0 for each in colours):
            return math.nan  # such as "red", with which an earlier release ran
        luminance = sum(_luminance(tuple(each)) for each in colours) / len(colours)
        return area * (luminance - self._background)


@cache
def _luminance(colour: Sequence[int]) -> float:
    return float(np.dot(np.divide(colour, 255) ** _GAMMA, _WEIGHTS))


def _of_picture(file: Path | None, background: float) -> float:
    if file is None:
        return math.nan
    try:
        with Image.open(file) as picture:
            pixels = np.asarray(picture.convert("RGBA").resize((64, 64), Image.Resampling.NEAREST))
    except (OSError, Image.DecompressionBombError):
        return math.nan
    luminance = (pixels[..., :3] / 255) ** _GAMMA @ _WEIGHTS
    return float(np.mean((luminance - background) * pixels[..., 3] / 255))


def _hole(shape: Mapping[str, Any]) -> float:
    if shape["kind"] != "ring":
        return 0
    return float(math.prod(shape["box"][2:]) * math.pi / 4 * shape["hole"] ** 2)


def _area(shape: Mapping[str, Any]) -> float:
    if shape["kind"] == "text":
        return float(_INK_OF_LETTER * shape["height"] ** 2 * len("".join(shape["text"].split())))
    width, height = map(float, shape["box"][2:])
    if shape["kind"] == "ring":
        return width * height * math.pi / 4 - _hole(shape)
    if shape["kind"] == "polygon":  # the shoelace formula
        corners = shape["corners"]
        edges = zip(corners, [*corners[1:], *corners[:1]], strict=True)
        return float(width * height * abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in edges)) / 2)
    return 2 * (width + height) * _LINE_DEG if shape.get("outline") else width * height
