"""The parts of a trial's displays: the cross, the items' places and AOIs, and masks."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from gazespan.core.scene import INK, Aoi, Box, Colour, Polygon, Rect, Scene, Shape, Text
from gazespan.paradigms.arrays.protocol import ArrayDisplay, ArrayProtocol, IllustratedWording

BLACK_AND_WHITE = ((0, 0, 0), (255, 255, 255))  # the mask, where colour is not to be remembered
LEFT_PANEL, RIGHT_PANEL = -4.6, 4.6
_MASK_CELLS = 3  # a side


class MemoryScenes(NamedTuple):
    """A trial's displays up to its test."""

    fixation: Scene
    sample: Scene
    mask: Scene
    delay: Scene


def memory_scenes(
    protocol: ArrayProtocol,
    items: Sequence[Rect | Polygon],
    mask_colours: Iterable[Colour],
    areas: Sequence[Aoi] = (),
) -> MemoryScenes:
    """The displays for a sample of `items`. Their AOIs are these `areas`, or item_1 and so on."""
    display, boxes = protocol.display, [each.box for each in items]
    areas = areas or item_areas(display, boxes)
    masks = _patchwork(boxes, mask_colours) if protocol.timing.mask_ms else []
    return MemoryScenes(
        fixation=with_cross(display, "fixation"),
        sample=with_cross(display, "sample", items, areas),
        mask=with_cross(display, "mask", masks, areas),
        delay=with_cross(display, "delay", (), areas),
    )


def with_cross(
    display: ArrayDisplay, phase: str, shapes: Iterable[Shape] = (), areas: Iterable[Aoi] = ()
) -> Scene:
    """A scene of the fixation cross and its AOI, with these further `shapes` and `areas`."""
    arm = display.cross_deg
    cross = Rect(Box(0, 0, arm, arm / 6), INK), Rect(Box(0, 0, arm / 6, arm), INK)
    centre = Aoi("fixation", Box(0, 0, arm, arm).widened(display.aoi_margin_deg))
    return Scene(phase, (*cross, *shapes), (centre, *areas))


def item_boxes(display: ArrayDisplay, places: Iterable[Sequence[float]]) -> list[Box]:
    return [Box(x, y, display.item_deg, display.item_deg) for x, y in places]


def item_areas(display: ArrayDisplay, boxes: Iterable[Box], name: str = "item") -> list[Aoi]:
    """An AOI around each box: `name`_1, `name`_2 and so on."""
    margin = display.aoi_margin_deg
    return [Aoi(f"{name}_{n}", box.widened(margin)) for n, box in enumerate(boxes, 1)]


def _patchwork(boxes: Iterable[Box], colours: Iterable[Colour]) -> list[Rect]:
    """A mask over each box, of small squares that take these `colours` in turn."""
    in_turn, patches = itertools.cycle(colours), []
    for box in boxes:
        side = box.width / _MASK_CELLS
        steps = [(n - (_MASK_CELLS - 1) / 2) * side for n in range(_MASK_CELLS)]
        for dx, dy in itertools.product(steps, steps):
            patches.append(Rect(Box(box.x + dx, box.y + dy, side, side), next(in_turn)))
    return patches


def first_and_then(text: IllustratedWording, first: Scene, then: Scene) -> list[Shape]:
    """For the instructions: a trial's sample and its test, side by side."""
    left = panel(LEFT_PANEL, first.shapes, text.example_first)
    return left + panel(RIGHT_PANEL, then.shapes, text.example_then)


def panel(x: float, shown: Iterable[Shape], caption: str = "") -> list[Shape]:
    """For the instructions: a small screen of 7.6 x 5.4 degrees, whose middle is at `x`."""
    shapes: list[Shape] = [Rect(Box(x, 0, 7.6, 5.4), INK, outline=True)]
    if caption:
        shapes.append(Text(caption.format(), x, -3.3, wrap=8))
    for shape in shown:
        if isinstance(shape, Text):
            shapes.append(replace(shape, x=shape.x + x))
        else:
            shapes.append(replace(shape, box=replace(shape.box, x=shape.box.x + x)))
    return shapes
