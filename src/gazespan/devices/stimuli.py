"""Shapes as PsychoPy's stimuli."""

from __future__ import annotations

import inspect
import math
from dataclasses import replace
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.rig import Screen
from gazespan.core.scene import Colour, Picture, Polygon, Rect, Ring, Shape, Stimulus, Text
from gazespan.text.fit import laid_out
from gazespan.text.typeset import draw

_RING_STRIPS = 720  # at least; then its edges are round to within a pixel
_RING_SIDES = 120  # of a plain one, which is then round to within a pixel up to any screen's size


def build(window: Any, screen: Screen, shape: Shape, ink: Colour) -> Any:
    from psychopy import visual

    if isinstance(shape, Text):
        return _text(window, screen, shape, ink)
    if isinstance(shape, Stimulus):
        return _own(window, shape)
    if isinstance(shape, Ring):
        make = _ring if len(shape.colours) > 1 else _plain_ring
        return make(window, screen, shape, ink)
    box, scale = shape.box, screen.px_per_deg
    place = {
        "pos": (box.x * scale, box.y * scale),
        "size": (box.width * scale, box.height * scale),
        "units": "pix",
        "interpolate": isinstance(shape, Picture | Polygon),
        "autoLog": False,
    }
    if isinstance(shape, Picture):
        return visual.ImageStim(window, shape.path, **place)
    colour = shape.colour or ink
    filled = {"fillColor": colour, "lineColor": None, "lineWidth": 3, "colorSpace": "rgb255"}
    if isinstance(shape, Polygon):
        return visual.ShapeStim(window, vertices=shape.corners, ori=shape.angle, **filled, **place)
    edge = {"fillColor": None, "lineColor": colour} if shape.outline else {}
    return visual.Rect(window, **filled | edge, **place)


def form_of(shape: Shape) -> object:
    """What `move` cannot change. Shapes of one form can share a stimulus."""
    if isinstance(shape, Rect):
        return shape.outline
    if isinstance(shape, Polygon):
        return shape.corners
    if isinstance(shape, Ring):
        return replace(shape, box=replace(shape.box, x=0, y=0))
    return shape.path if isinstance(shape, Picture) else shape


def move(stimulus: Any, screen: Screen, shape: Shape, ink: Colour) -> None:
    """Give a stimulus the place, size, colour and angle of another shape of its form."""
    if isinstance(shape, Text | Stimulus):
        return
    box, scale = shape.box, screen.px_per_deg
    if isinstance(shape, Ring):
        place = "fieldPos" if len(shape.colours) > 1 else "pos"
        setattr(stimulus, place, (box.x * scale, box.y * scale))
        return
    stimulus.pos = box.x * scale, box.y * scale
    stimulus.size = box.width * scale, box.height * scale
    if isinstance(shape, Polygon):
        stimulus.ori = shape.angle
    if isinstance(shape, Rect) and shape.outline:
        stimulus.lineColor = shape.colour or ink
    elif not isinstance(shape, Picture):
        stimulus.fillColor = shape.colour or ink


def _plain_ring(window: Any, screen: Screen, ring: Ring, ink: Colour) -> Any:
    """One shape with a hole. Strips overlap, which is slow for a mask that fills the screen."""
    from psychopy import visual

    scale, angles = screen.px_per_deg, np.linspace(0, math.tau, _RING_SIDES, endpoint=False)
    edge = np.column_stack([np.sin(angles), np.cos(angles)]) * ring.box.width / 2 * scale
    return visual.ShapeStim(
        window,
        units="pix",
        pos=(ring.box.x * scale, ring.box.y * scale),
        vertices=[edge.tolist(), (edge * ring.hole).tolist()] if ring.hole else edge,
        fillColor=ring.colours[0] if ring.colours else ink,
        lineColor=None,
        colorSpace="rgb255",
        interpolate=False,
        autoLog=False,
    )


def _ring(window: Any, screen: Screen, ring: Ring, ink: Colour) -> Any:
    """Thin strips in one stimulus, since a shape for each colour would take frames to draw."""
    from psychopy import visual

    colours, scale = ring.colours, screen.px_per_deg
    per_colour = math.ceil(_RING_STRIPS / len(colours))
    n, radius = per_colour * len(colours), ring.box.width / 2 * scale
    angles = ring.angle + (np.arange(n) - (per_colour - 1) / 2) * 360 / n
    directions = np.column_stack([np.sin(np.radians(angles)), np.cos(np.radians(angles))])
    return visual.ElementArrayStim(
        window,
        units="pix",
        fieldPos=(ring.box.x * scale, ring.box.y * scale),
        nElements=n,
        xys=directions * radius * (1 + ring.hole) / 2,
        sizes=(math.tau * radius / n, radius * (1 - ring.hole)),
        oris=angles,
        colors=np.repeat(colours, per_colour, axis=0) / 127.5 - 1,
        elementTex=None,
        elementMask=None,
        autoLog=False,
    )


def _own(window: Any, shape: Stimulus) -> Any:
    from psychopy import visual

    box = shape.box
    place: dict[str, Any] = {"units": "deg", "pos": (box.x, box.y), "size": (box.width, box.height)}
    try:
        kind = getattr(visual, shape.kind) if isinstance(shape.kind, str) else shape.kind
        taken = inspect.signature(kind).parameters
        # Stimuli of many elements call these fieldPos and fieldSize.
        place |= {"fieldPos": place["pos"], "fieldSize": place["size"], "autoStart": False}
        open_ended = any(each.kind == each.VAR_KEYWORD for each in taken.values())
        wanted = {*taken, *(("units", "pos", "size") if open_ended else ())}
        return kind(
            window, **{k: v for k, v in place.items() if k in wanted} | dict(shape.settings)
        )
    except Exception as error:  # PsychoPy's stimuli raise all kinds
        raise InputError(f"PsychoPy cannot make the {shape.name}: {error!r}") from error


def _text(window: Any, screen: Screen, text: Text, ink: Colour) -> Any:
    from PIL import Image
    from psychopy import visual

    scale = screen.px_per_deg
    density = window.frameBufferSize[0] / window.clientSize[0]  # 2 on a Retina screen
    paragraphs, box = laid_out(text, screen)
    opacity = Image.fromarray(draw(paragraphs, text.height * scale * density))
    picture = Image.new("RGBA", opacity.size, tuple(map(round, text.colour or ink)))
    picture.putalpha(opacity)
    return visual.ImageStim(
        window,
        picture,
        pos=(round(box.x * scale), round(box.y * scale)),  # whole pixels keep it sharp
        size=(picture.width / density, picture.height / density),
        units="pix",
        interpolate=False,
        autoLog=False,
    )
