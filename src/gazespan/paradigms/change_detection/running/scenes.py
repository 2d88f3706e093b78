"""What a change-detection trial looks like."""

from typing import Any, NamedTuple

from gazespan.core.records import Item
from gazespan.core.scene import INK, Box, Polygon, Rect, Scene
from gazespan.paradigms.arrays.outlines import ARROWS, OUTLINES
from gazespan.paradigms.arrays.scenes import (
    BLACK_AND_WHITE,
    item_areas,
    item_boxes,
    memory_scenes,
    with_cross,
)
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol

_CUE_MARGIN_DEG = 0.3


class Scenes(NamedTuple):
    """`test` is the whole array, one square or a cued array, as `design.test` says."""

    fixation: Scene
    sample: Scene
    mask: Scene
    delay: Scene
    test: Scene


class _Arrays:
    """A trial's items: the array to attend, and any other hemifield's. Distractors come last."""

    def __init__(self, protocol: ChangeDetectionProtocol, item: Item) -> None:
        display, size = protocol.display, len(item.get("places", ()))
        self.n_own = n_own = size + protocol.design.distractors
        boxes = item_boxes(display, [*item.get("places", ()), *item.get("distractor_places", ())])
        values = [*item.get("sample", ()), *item.get("distractors", ())]
        self.shapes = [
            item_shape(protocol, box, value, size <= n < n_own or n >= n_own + size)
            for n, (box, value) in enumerate(zip(boxes, values, strict=True))
        ]
        self.areas = item_areas(display, boxes[:size])
        self.areas += item_areas(display, boxes[size:], "distractor")

    def pair(self, number: int) -> slice:
        """The item of this `number`, and its partner on any other side, which keeps the balance."""
        return slice(number - 1, None, max(self.n_own, 1))


def scenes(protocol: ChangeDetectionProtocol, item: Item) -> Scenes:
    display, arrays = protocol.display, _Arrays(protocol, item)
    test, areas = list(arrays.shapes), arrays.areas
    for n, value in enumerate(item.get("test", ())):
        test[n] = item_shape(protocol, test[n].box, value)
    if protocol.design.test == "lone":
        test, areas = test[arrays.pair(item["probe"])], areas[arrays.pair(item["probe"])]
    if protocol.design.test == "cued":
        test.append(frame(test[item["probe"] - 1].box))
    mask = protocol.palette.colours.values() if display.feature == "colour" else BLACK_AND_WHITE
    before = memory_scenes(protocol, arrays.shapes, mask, arrays.areas)
    return Scenes(*before, test=with_cross(display, "test", test, areas))


def sequence(protocol: ChangeDetectionProtocol, item: Item) -> tuple[list[Scene], Scene]:
    """The sample's items in turn, each with any partner on the other side; and the gap between."""
    display, arrays, turns = protocol.display, _Arrays(protocol, item), item.get("shown_at", ())
    samples = [
        with_cross(display, "sample", arrays.shapes[arrays.pair(n + 1)], arrays.areas)
        for n in sorted(range(len(turns)), key=turns.__getitem__)
    ]
    return samples, with_cross(display, "sample_gap", (), arrays.areas)


def item_cue(protocol: ChangeDetectionProtocol, item: Item) -> tuple[Scene, Scene]:
    """A frame round the cued place, and any partner on the other side; then the cross alone."""
    display, arrays, framed = protocol.display, _Arrays(protocol, item), []
    if cued := item.get("cued_item"):
        framed = arrays.shapes[arrays.pair(cued)]
    elif item.get("validity") == "neutral" and display.neutral_cue == "all":
        framed = arrays.shapes  # distractors too, or it would tell where the targets are
    shown = with_cross(display, "item_cue", [frame(each.box) for each in framed], arrays.areas)
    return shown, with_cross(display, "item_cue_gap", (), arrays.areas)


def frame(box: Box) -> Rect:
    return Rect(box.widened(_CUE_MARGIN_DEG), INK, outline=True)


def cue(protocol: ChangeDetectionProtocol, item: Item) -> tuple[Scene, Scene]:
    """An arrow above the cross, and then the cross alone."""
    display, side = protocol.display, item.get("side")
    arm = display.cross_deg
    arrow = [Polygon(Box(0, 1.5 * arm, 2 * arm, arm), ARROWS[side])] if side else []
    return with_cross(display, "cue", arrow), with_cross(display, "cue_gap")


def item_shape(
    protocol: ChangeDetectionProtocol, box: Box, value: Any, is_distractor: bool = False
) -> Rect | Polygon:
    """A distractor differs from targets in a feature that is not the one to remember."""
    display = protocol.display
    colour = display.distractor_colour if is_distractor else display.colour
    if display.feature == "orientation":
        return Polygon(box, OUTLINES["bar"], colour, value)
    if display.feature == "shape":
        return Polygon(box, OUTLINES[value], colour)
    colour = protocol.palette.colours[value]
    shape = display.distractor_shape if is_distractor else display.shape
    return Rect(box, colour) if shape == "square" else Polygon(box, OUTLINES[shape], colour)
