"""What a continuous-report trial looks like."""

import math

from gazespan.core.records import Item
from gazespan.core.responses import Wheel
from gazespan.core.scene import Box, Point, Polygon, Rect, Ring, Scene, Shape, Text
from gazespan.paradigms.arrays.outlines import OUTLINES
from gazespan.paradigms.arrays.scenes import (
    BLACK_AND_WHITE,
    MemoryScenes,
    item_areas,
    item_boxes,
    memory_scenes,
)
from gazespan.paradigms.continuous_report.running.colours import STEPS
from gazespan.paradigms.continuous_report.running.protocol import WheelProtocol

MARK_DEG = 0.45  # what feedback adds outside the wheel
_SLACK_DEG = 1.0  # a click or a finger may miss the wheel by this much
_LINE_DEG = 0.1


def memory(protocol: WheelProtocol, item: Item) -> MemoryScenes:
    boxes = item_boxes(protocol.display, item["places"])
    values = [item["target"], *(item[f"non_target_{n}"] for n in range(1, item["set_size"]))]
    items = [_drawn(protocol, *pair) for pair in zip(boxes, values, strict=True)]
    # Neighbouring patches are far apart on the wheel, and favour no part of it.
    hues = [protocol.wheel.colours[160 * n % STEPS] for n in range(9)]
    return memory_scenes(protocol, items, hues if protocol.is_colour else BLACK_AND_WHITE)


def report(protocol: WheelProtocol, item: Item) -> Scene:
    """The wheel, a circle at the probed place and dots at the others."""
    display, ring = protocol.display, _ring(protocol, item)
    probe, *others = item_boxes(display, item["places"])
    reach = ring.box.widened(_SLACK_DEG)
    hole = max(protocol.wheel.radius_deg - protocol.wheel.width_deg - _SLACK_DEG, _SLACK_DEG)
    wheel = Wheel("wheel", reach, ring.angle, protocol.period_deg, 2 * hole / reach.width)

    def under_pointer(place: Point) -> list[Shape]:
        return [_drawn(protocol, probe, wheel.value_at(place))] if wheel.holds(place) else []

    dots = (Polygon(Box(box.x, box.y, 0.2, 0.2), OUTLINES["circle"]) for box in others)
    aois = tuple(item_areas(display, [probe, *others]))
    shapes: tuple[Shape, ...] = (ring, _circle_around(probe), *dots)
    return Scene("report", shapes, aois, buttons=(wheel,), follow=under_pointer)


def feedback(protocol: WheelProtocol, item: Item) -> Scene:
    """The target in its place, and a mark beside its value on the wheel."""
    ring, (probe, *_) = _ring(protocol, item), item_boxes(protocol.display, item["places"])
    turn, out = item["target"] + ring.angle, protocol.wheel.radius_deg + MARK_DEG / 2
    x, y = out * math.sin(math.radians(turn)), out * math.cos(math.radians(turn))
    mark = Polygon(Box(x, y, MARK_DEG, MARK_DEG), OUTLINES["triangle"], angle=turn + 180)
    below = -protocol.display.region_deg[1] / 2 - 0.8
    words = Text(protocol.text.feedback.format(), y=below, height=0.5)
    target = _drawn(protocol, probe, item["target"])
    return Scene("feedback", (ring, _circle_around(probe), target, mark, words))


def _drawn(protocol: WheelProtocol, box: Box, value: float) -> Rect | Polygon:
    if protocol.is_colour:
        return Rect(box, protocol.wheel.colours[round(value) % STEPS])
    return Polygon(box, OUTLINES["bar"], angle=value)


def _ring(protocol: WheelProtocol, item: Item) -> Ring:
    wheel = protocol.wheel
    box = Box(0, 0, 2 * wheel.radius_deg, 2 * wheel.radius_deg)
    if not protocol.is_colour:
        return Ring(box, hole=1 - _LINE_DEG / wheel.radius_deg)
    return Ring(box, wheel.colours, 1 - wheel.width_deg / wheel.radius_deg, item["rotation"])


def _circle_around(box: Box) -> Ring:
    around = box.widened(0.4 * box.width)
    return Ring(around, hole=1 - 2 * _LINE_DEG / around.width)
