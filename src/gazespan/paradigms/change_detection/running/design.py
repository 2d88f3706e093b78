"""Plans a change-detection session with exact counts, or chooses its trials as it goes."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from gazespan.core.records import Attempt, Item, Plan
from gazespan.models.capacity.adaptive import REASONS, STOP, Chooser
from gazespan.paradigms.arrays.conditions import Condition, conditions_of
from gazespan.paradigms.arrays.design import deal, jittered
from gazespan.paradigms.arrays.placement import scatter
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol

Cell = tuple[int, int]  # set size, changes


_SIDES = ("left", "right")
_GOLDEN = 0.618  # steps of this share spread any number of trials evenly over a list
_Condition = Condition[ChangeDetectionProtocol]
_Kind = tuple[Cell, str, str]  # with the side that a hemifield cue would point to, and any validity
_Card = tuple[_Condition, _Kind]


def draw_item(
    protocol: ChangeDetectionProtocol,
    cell: Cell,
    rng: np.random.Generator,
    side: str | None = None,
    validity: str = "",
) -> Item:
    """One trial. Its distractors are those among the targets, and then the other hemifield's."""
    design, (size, n_changes) = protocol.design, cell
    n_shown = size + design.distractors
    sample, unused = _draw_values(protocol, n_shown, rng)
    order = rng.permutation(size).tolist()
    test = list(sample)
    for index in order[:n_changes]:
        may_repeat = protocol.max_alike > 1
        test[index] = _another(protocol, test, index, rng) if may_repeat else unused.pop(0)
    places = [list(place) for place in scatter(n_shown, protocol.region, rng)]
    item: Item = {
        "set_size": size,
        "n_changes": n_changes,
        "places": places[:size],
        "sample": sample[:size],
        "test": test[:size],
    }
    if design.test != "whole":
        item["probe"] = order[0] + 1  # numbered as the AOIs are
    if validity:
        item["validity"] = validity
    if validity in ("valid", "invalid"):
        item["cued_item"] = 1 + (order[0] if validity == "valid" else order[1])
    if design.hemifield:
        item["side"] = side = side or _SIDES[rng.integers(2)]
        sign = 1 if side == "right" else -1
        places = [[sign * x, y] for x, y in places]
        places += [[-sign * x, y] for x, y in scatter(n_shown, protocol.region, rng)]
        sample += _draw_values(protocol, n_shown, rng)[0]
        item["places"] = places[:size]
    if len(places) > size:
        item |= {"distractor_places": places[size:], "distractors": sample[size:]}
    if design.sequential:
        item["shown_at"] = (rng.permutation(n_shown) + 1).tolist()
        if "probe" in item:
            item["serial_position"] = item["shown_at"][order[0]]
    return item | jittered(protocol, rng)


def _draw_values(
    protocol: ChangeDetectionProtocol, size: int, rng: np.random.Generator
) -> tuple[list[Any], list[Any]]:
    """An array's values, and the unused ones if none may repeat."""
    if protocol.max_alike == 1:
        values = protocol.values
        shuffled = [values[index] for index in rng.permutation(len(values))]
        return shuffled[:size], shuffled[size:]
    # Each item is drawn, and then changed once as a test would change it. So a change leaves
    # repeats as common as they were, and the test array alone does not give the answer away.
    array: list[Any] = [None] * size
    for index in [*range(size), *range(size)]:
        array[index] = _another(protocol, array, index, rng)
    return array, []


def _another(
    protocol: ChangeDetectionProtocol, array: list[Any], index: int, rng: np.random.Generator
) -> Any:
    most = protocol.max_alike
    free = [v for v in protocol.values if v != array[index] and array.count(v) < most]
    return free[rng.integers(len(free))]


def plan(protocol: ChangeDetectionProtocol, rng: np.random.Generator) -> Plan:
    conditions = conditions_of(protocol)
    practice = []
    for n, cell in enumerate(_practice_cells(protocol)):
        condition = conditions[n // 2 % len(conditions)]
        validities = list(condition.protocol.design.validities.elements())
        validity = validities[int(n * _GOLDEN % 1 * len(validities))]
        practice.append((condition, (cell, _SIDES[n // 2 % 2], validity)))
    return deal(
        protocol, _deck, practice, lambda own, kind: draw_item(own, kind[0], rng, *kind[1:]), rng
    )


def _deck(conditions: Iterable[_Condition]) -> Iterator[_Card]:
    """Half of each cell is on each side. An odd trial goes to each side in turn."""
    odd = itertools.cycle(_SIDES)
    for condition in conditions:
        design = condition.protocol.design
        # Each validity's trials stay together, so that every block gets its share of them.
        for validity, (cell, total) in itertools.product(design.validities, design.counts.items()):
            n = design.by_validity(total)[validity]
            sides = [*_SIDES * (n // 2), *itertools.islice(odd, n % 2)]
            yield from ((condition, (cell, side, validity)) for side in sorted(sides))


def _practice_cells(protocol: ChangeDetectionProtocol) -> list[Cell]:
    """Same and change trials by turns, from the smallest set size up."""
    cells = sorted(protocol.design.cells)
    kinds = [itertools.cycle([c for c in cells if bool(c[1]) == kind]) for kind in (False, True)]
    return [next(kinds[n % 2]) for n in range(protocol.practice.trials)]


def next_item(
    protocol: ChangeDetectionProtocol,
    chooser: Chooser,
    history: Sequence[Attempt],
    rng: np.random.Generator,
) -> Item | None:
    """An adaptive session's next trial, which follows from its `history` and its seed alone.

    None once the session has had all that it needs.
    """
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
