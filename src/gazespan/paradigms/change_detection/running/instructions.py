"""The pictures and screens that explain a change-detection design to the participant."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from gazespan.core.records import Item
from gazespan.core.scene import Shape
from gazespan.paradigms.arrays.scenes import (
    LEFT_PANEL,
    RIGHT_PANEL,
    first_and_then,
    item_boxes,
    panel,
    with_cross,
)
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.running.scenes import cue, frame, item_shape, scenes

_PLACES = [[-2.4, 1.1], [2.2, 1.4], [0.9, -1.6]]


def example(protocol: ChangeDetectionProtocol) -> list[Shape]:
    """A change trial's sample and test, side by side."""
    first, second, third, *rest = itertools.islice(itertools.cycle(protocol.values), 4)
    rest = rest if rest != [second] else [first]
    item: Item = {
        "places": _PLACES,
        "sample": [first, second, third],
        "test": [first, *rest, third],
    }
    if protocol.design.hemifield:
        item |= {"side": "left", "places": [[-2.9, 1.5], [-1.5, 0.1], [-2.7, -1.6]]}
        item |= {
            "distractor_places": [[1.7, 1.7], [2.9, 0], [1.6, -1.5]],
            "distractors": [third, first, second],
        }
    targets_only = protocol.design.model_copy(update={"distractors": 0})
    trial = scenes(protocol.model_copy(update={"design": targets_only}), item | {"probe": 2})
    arrow = cue(protocol, item)[0].shapes[2:]
    sample = replace(trial.sample, shapes=trial.sample.shapes + arrow)
    return first_and_then(protocol.text, sample, trial.test)


def explanations(protocol: ChangeDetectionProtocol) -> Iterator[tuple[str, list[Shape]]]:
    """Words and a picture for each of distractors, a sequence and a cue that any trial has."""
    text, boxes = protocol.text, item_boxes(protocol.display, _PLACES)
    designs = [each.design for each in protocol.by_condition()]
    if text.distractors and any(each.distractors for each in designs):
        items = list(zip(boxes, itertools.cycle(protocol.values)))
        targets = [item_shape(protocol, box, value) for box, value in items]
        others = [item_shape(protocol, box, value, is_distractor=True) for box, value in items]
        panels = panel(LEFT_PANEL, targets, text.remember) + panel(RIGHT_PANEL, others, text.ignore)
        yield text.distractors, panels
    if text.sequential and any(each.sequential for each in designs):
        yield text.sequential, []
    if text.item_cue and any(each.item_cue for each in designs):
        neutral = f" {text.neutral_cue}" if protocol.design.neutral_share else ""
        cued = with_cross(protocol.display, "item_cue", [frame(boxes[1])])
        yield text.item_cue + neutral, panel(0, cued.shapes)
