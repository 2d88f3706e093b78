"""Change detection's stored trials, as tables and replay read them."""

from typing import Any

from gazespan.core.records import Attempt, Item
from gazespan.core.results import Column, Columns
from gazespan.core.scene import Scene
from gazespan.paradigms.arrays.columns import ARRAY_COLUMNS
from gazespan.paradigms.change_detection.running.protocol import Display, Timing
from gazespan.paradigms.trial_reader import TrialReader

TRIAL_COLUMNS: Columns = {
    **ARRAY_COLUMNS,
    "n_changes": Column("The number of items that changed."),
    "changed": Column("The squares that changed, numbered from 1 as their AOIs are, as JSON."),
    "probe": Column("The square that was tested, numbered in the same way."),
    **{
        f"{array}_{feature}s": Column(f"Each item's {feature}{unit} {when}, as JSON.")
        for array, when in (("sample", "in the sample"), ("test", "at test"))
        for feature, unit in (
            ("orientation", ", in degrees clockwise from upright,"),
            ("shape", ""),
        )
    },
    "side": Column("The cued hemifield. Set size counts the items on this side."),
    "distractors": Column(
        "The items to ignore, which never change, as JSON: any among the targets, and then any on "
        "the other side."
    ),
    "distractor_places": Column("Their places, as JSON."),
    "validity": Column(
        "The item cue: valid (to the tested item), invalid (to another) or neutral."
    ),
    "cued_item": Column("The square whose place was cued, numbered as the AOIs are."),
    "shown_at": Column("When each item, and then each distractor, came in the sequence, as JSON."),
    "serial_position": Column("When the tested item came in the sequence, from 1."),
    "design_*": Column("This trial's level of a setting in [design]."),
    **{name: Column("This trial's setting.", "ms") for name in Timing.model_fields},
    **{name: Column("This trial's setting.") for name in Display.model_fields},
    "chosen_for": Column("Why an adaptive session ran it: information, random or balance."),
    "change_rate": Column("The share of change trials that is stated for this block."),
    "n_trials": Column("The trials that this row of a table stands for."),
    "n_change_responses": Column("How many of them were answered 'change'."),
    "n_missed": Column("Further trials of this row that had no answer in time."),
}


def changed_items(item: Item) -> list[int]:
    """Numbered from 1, as their AOIs are."""
    pairs = enumerate(zip(item.get("sample", ()), item.get("test", ()), strict=False), 1)
    return [number for number, (before, after) in pairs if before != after]


class ArrayReader(TrialReader[Any]):
    def is_sound(self, attempt: Attempt) -> bool:
        size, changes = (attempt.item.get(name) for name in ("set_size", "n_changes"))
        arrays = (attempt.item.get(name, []) for name in ("sample", "test"))
        counted = isinstance(size, int) and isinstance(changes, int) and 0 <= changes <= size <= 999
        return counted and bool(size) and all(isinstance(array, list) for array in arrays)

    def columns(self, item: Item) -> Item:
        feature = self.task.protocol_for(item).display.feature
        names = {array: f"{array}_{feature}s" for array in ("sample", "test")}
        changed = changed_items(item)
        return {names.get(name, name): value for name, value in item.items()} | {"changed": changed}

    def marks(self, item: Item) -> dict[str, str]:
        roles = {"cued": [item.get("cued_item")], "tested": [item.get("probe")]}
        words: dict[str, list[str]] = {}
        for word, numbers in (roles | {"changed": list(changed_items(item))}).items():
            for number in filter(None, numbers):
                words.setdefault(f"item_{number}", []).append(word)
        return {aoi: ", ".join(own) for aoi, own in words.items()}

    def scene_of(self, item: Item, phase: str) -> Scene | None:
        return self.task.scenes(item)._asdict().get(phase)
