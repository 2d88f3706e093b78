"""An adaptive session's next trial, which follows from its completed trials and its seed alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gazespan.core.records import Attempt, Item
from gazespan.models.capacity.adaptive import REASONS, STOP, Chooser
from gazespan.paradigms.change_detection.running.design import draw_item
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol


def next_item(
    protocol: ChangeDetectionProtocol,
    chooser: Chooser,
    history: Sequence[Attempt],
    rng: np.random.Generator,
) -> Item | None:
    """None once the session has had all that it needs."""
    design, reason = chooser.design, 0
    cells = list(zip(design.set_size.tolist(), design.n_changes.tolist(), strict=True))
    trials, yes = np.zeros((2, 1, len(cells)), np.int64)
    sides: Counter[tuple[int, str | None]] = Counter()
    for attempt in history:
        if attempt.answer and attempt.item.get("chosen_for") in REASONS:
            cell = cells.index((attempt.item["set_size"], attempt.item["n_changes"]))
            trials[0, cell] += 1
            yes[0, cell] += attempt.answer.response == "change"
            sides[cell, attempt.item.get("side")] += 1
            reason = REASONS.index(attempt.item["chosen_for"])
    (cell,), (why,) = chooser.choose(trials, yes, np.array([reason], np.int64), rng)
    if cell == STOP:
        return None
    left, right = sides[cell, "left"], sides[cell, "right"]
    behind = None if left == right else "left" if left < right else "right"
    return draw_item(protocol, cells[cell], rng, behind) | {"chosen_for": REASONS[why]}
