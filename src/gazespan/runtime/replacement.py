"""Trials that are drawn during a session, with the lab's own labels kept true.

A built-in task draws a trial afresh after an abort, and all through an adaptive session. It knows
nothing of what a lab has added to the items. A label may be a condition, which must be kept, or a
fact about the display, such as the side of the changed item, which a new display makes false.
So the new trial is taken whole from the lab's own code, with labels that equal the old ones.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from numpy.random import Generator

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt, Block, Item, Plan

_MOST_PLANS = 5  # that are drawn in search of one trial


class ItemSource(Protocol):
    """The methods of a paradigm that make items."""

    def design(self, rng: Generator) -> Plan: ...
    def redraw(self, item: Item, rng: Generator) -> Item | None: ...
    def next_item(
        self, block: Block, planned: Item, history: Sequence[Attempt], rng: Generator
    ) -> Item | None: ...


class Dealer:
    """Gives each trial its item. It keeps a copy of `plan`, since a script may change that."""

    def __init__(self, task: ItemSource, plan: Plan) -> None:
        self._task = task
        self._planned = [item for block in plan.model_dump()["blocks"] for item in block["items"]]
        self._designed_names = {name for item in self._planned for name in item}

    def next_item(
        self, block: Block, slot: int, history: Sequence[Attempt], rng: Generator
    ) -> Item | None:
        """The item to run in this slot of the block. None ends the block."""
        planned = block.items[slot]
        chosen = self._task.next_item(block, planned, history, rng)
        if chosen is None or chosen == planned or _is_labs_own(self._task.next_item):
            return chosen
        if _is_labs_own(self._task.design):
            chosen = self._as_designed(chosen, planned, block, rng)
        return chosen | self._labels_of_block(block)

    def replacement(
        self, block: Block, slot: int, item: Item, history: Sequence[Attempt], rng: Generator
    ) -> Item | None:
        """The item to run later, for one that was cut short. None if the task never redraws.

        Where no new trial can be shown to have the same labels, this is the same item.
        """
        task, planned = self._task, block.items[slot]
        fresh = task.redraw(item, rng)
        if fresh is None or _is_labs_own(task.redraw):
            return fresh
        if planned not in self._planned:  # the script made it, and cannot be asked for another
            return item
        if not (_is_labs_own(task.design) or _is_labs_own(task.next_item)):
            return fresh
        kind = self._kind(item, rng)
        if _is_labs_own(task.next_item):
            alike = self._designed(self._kind(planned, rng), block, rng)
            chosen = (task.next_item(block, each, history, rng) for each in alike)
            return next((each for each in chosen if each and _has(each, kind)), item)
        return next(self._designed(kind, block, rng), item) | kind

    def _kind(self, item: Item, rng: Generator) -> Item:
        """The values that `redraw` keeps: the item's cell, its conditions and its labels."""
        redrawn = [self._task.redraw(item, rng) or {} for _ in range(8)]  # one may agree by chance
        return {k: v for k, v in item.items() if all(each.get(k) == v for each in redrawn)}

    def _designed(self, kind: Item, block: Block, rng: Generator) -> Iterator[Item]:
        """New items from the task's `design` that agree with `kind` in all that it sets."""
        wanted = {name: value for name, value in kind.items() if name in self._designed_names}
        for _ in range(_MOST_PLANS):
            for each in self._task.design(rng).blocks:
                if each.practice == block.practice:
                    yield from (item for item in each.items if _has(item, wanted))

    def _as_designed(self, chosen: Item, planned: Item, block: Block, rng: Generator) -> Item:
        """An item of the lab's design in the chosen cell, with the planned labels if it can be."""
        kind = self._kind(chosen, rng)
        cell = {name: value for name, value in kind.items() if name in self._designed_names}
        in_cell = [item for item in self._planned if _has(item, cell)]
        # A label that the cell never has, such as the side of a change, describes the display.
        labels = {
            name: value
            for name, value in planned.items()
            if name not in chosen and any(item.get(name) == value for item in in_cell)
        }
        for wanted in (kind | labels, kind):
            if found := next(self._designed(wanted, block, rng), None):
                return found | kind
        raise InputError(
            f"The adaptive session chose a trial with {cell}, and your `design` makes none. "
            "Leave every kind of trial in the design, or turn adaptive off."
        )

    def _labels_of_block(self, block: Block) -> Item:
        """Labels that the script added. They hold for a new trial only if all trials share them."""
        names = {name for item in block.items for name in item} - self._designed_names
        labels = {name: block.items[0].get(name) for name in sorted(names)}
        for name, value in labels.items():
            if any(item.get(name) != value for item in block.items):
                raise InputError(
                    f"The script adds '{name}' to the trials of '{block.name}', but an adaptive "
                    "session draws its own trials. Add it in the `design` of a subclass instead."
                )
        return labels


def _has(item: Item, values: Item) -> bool:
    return all(name in item and item[name] == value for name, value in values.items())


def _is_labs_own(method: Callable[..., Any]) -> bool:
    return not getattr(method, "__module__", "").startswith("gazespan.")
