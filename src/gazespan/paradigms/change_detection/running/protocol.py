"""The settings of a change-detection task. Those that do not go together are refused here."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from gazespan.core.errors import InputError
from gazespan.core.protocol import Keys
from gazespan.core.scene import ink_on
from gazespan.core.settings import (
    AnyCase,
    Key,
    Milliseconds,
    Number,
    Rgb,
    Whole,
    added,
    placeholders,
)
from gazespan.models.capacity.design import TASKS, Design
from gazespan.paradigms.arrays.conditions import MAX_CONDITIONS, conditions_of, levels_of
from gazespan.paradigms.arrays.outlines import OUTLINES
from gazespan.paradigms.arrays.palette import require_visible
from gazespan.paradigms.arrays.placement import Region
from gazespan.paradigms.arrays.protocol import (
    ArrayDisplay,
    Duration,
    IllustratedWording,
    NonNegative,
    PaletteProtocol,
    PracticeToCriterion,
    TimingWithDeadline,
)
from gazespan.paradigms.change_detection.running.cells import DesignSettings
from gazespan.paradigms.change_detection.running.script_use import require_used

Jittered = Literal[
    "iti_ms",
    "fixation_ms",
    "cue_ms",
    "cue_gap_ms",
    "item_cue_ms",
    "item_cue_gap_ms",
    "sample_ms",
    "sample_gap_ms",
    "delay_ms",
]
_OWN_VARIABLE = (
    *("design.change_rate", "design.test", "design.confidence_levels"),
    *("design.item_cue", "design.cue_validity", "design.sequential", "design.distractors"),
)
Levels = Annotated[dict[str, list[Any]], levels_of(*_OWN_VARIABLE)]
# The settings by which a participant tells distractors from targets.
_LOOKS = {
    f"display.{name}"
    for name in ("feature", "shape", "colour", "distractor_shape", "distractor_colour")
}


class Timing(TimingWithDeadline):
    cue_ms: Milliseconds = added(200)  # these two with design.hemifield
    cue_gap_ms: Duration = added(300)
    item_cue_ms: Milliseconds = added(200)  # these two with design.item_cue
    item_cue_gap_ms: Duration = added(400)  # to the sample, or after a retro-cue to the test
    sample_gap_ms: Duration = added(100)  # with design.sequential, where sample_ms is each item's


class Display(ArrayDisplay):
    feature: Annotated[Literal["colour", "orientation", "shape"], AnyCase] = added("colour")
    shape: Annotated[Literal["square", "circle", "bar"], AnyCase] = added("square")  # of colours
    orientations: list[Annotated[Number, Field(ge=0, lt=180)]] = added([0, 45, 90, 135])
    shapes: list[Annotated[str, AnyCase]] = added([name for name in OUTLINES if name != "bar"])
    colour: Rgb | None = added(None)  # of orientations and shapes; by default, as text
    max_alike: Annotated[Whole, Field(ge=1, le=40)] | None = added(None)
    midline_deg: NonNegative = added(1.0)  # from fixation to each hemifield's region
    neutral_cue: Annotated[Literal["all", "none"], AnyCase] = added("all")  # the places it frames
    distractor_shape: Annotated[str, AnyCase] = added("circle")  # where colours are remembered
    distractor_colour: Rgb = added((0, 90, 255))  # where orientations or shapes are

    @model_validator(mode="after")
    def _has_distinct_values(self) -> Display:
        if unknown := {*self.shapes, self.distractor_shape} - OUTLINES.keys():
            raise ValueError(f"there is no shape '{unknown.pop()}'. Use: {', '.join(OUTLINES)}")
        if any(len(set(each)) < max(len(each), 2) for each in (self.orientations, self.shapes)):
            raise ValueError("orientations and shapes each need two or more. List each once")
        return self


class ResponseKeys(Keys):
    responses: tuple[Key, Key] = ("f", "j")  # which means "change" is counterbalanced


class Wording(IllustratedWording):
    keys: Annotated[str, placeholders("change_key", "same_key")]
    practice_again: Annotated[str, placeholders()]
    right: Annotated[str, placeholders()]
    wrong: Annotated[str, placeholders()]
    too_slow: Annotated[str, placeholders()] = added("Too slow")
    confidence: Annotated[str, placeholders("levels")] = added(
        "How sure are you?\n\n1 = guessing          {levels} = certain"
    )
    change_rate: Annotated[str, placeholders("percent")] = added(
        "In the next block, something changes on {percent}% of the trials."
    )
    item_cue: Annotated[str, placeholders()] = added(
        "Watch for a frame round one item's place. That item is the one most likely to be tested."
    )
    neutral_cue: Annotated[str, placeholders()] = added(
        "If no single place is framed, any item may be tested."
    )
    cue_validity: Annotated[str, placeholders("percent")] = added(
        "In the next block, when one place is framed, its item is tested {percent}% of the time."
    )
    sequential: Annotated[str, placeholders()] = added(
        "Items may come one after another. Keep each in mind until the test."
    )
    distractors: Annotated[str, placeholders()] = added(
        "Some items are there only to distract you. They never change, and are never tested."
    )
    remember: Annotated[str, placeholders()] = added("Remember these")
    ignore: Annotated[str, placeholders()] = added("Ignore these")

    def legend(self, change_key: str, same_key: str) -> str:
        return self.keys.format(change_key=change_key.upper(), same_key=same_key.upper())


class ChangeDetectionProtocol(PaletteProtocol):
    guessing_settings = ("design.change_rate",)
    shows_buttons = True
    needs = (
        *PaletteProtocol.needs,
        (r".*\.(cue_ms|cue_gap_ms|midline_deg)", "design.hemifield", ()),
        (r".*\.item_cue_.*", "design.item_cue", ()),
        ("display.neutral_cue", "design.neutral_share", ()),
        (r".*\.sample_gap_ms", "design.sequential", ()),
        ("display.distractor_.*", "design.distractors", ()),
        ("timing.feedback_ms", "timing.deadline_ms", ()),
        ("display.shape", "display.feature", ("colour",)),
        ("display.shapes", "display.feature", ("shape",)),
        ("display.colour", "display.feature", ("orientation", "shape")),
        ("display.orientations", "display.feature", ("orientation",)),
    )

    design: DesignSettings
    practice: PracticeToCriterion
    timing: Timing
    display: Display
    keys: ResponseKeys = Field(default_factory=ResponseKeys)
    text: Wording
    jitter: dict[Jittered, Duration] = added({})  # type: ignore[assignment]
    vary: Levels = added({})
    vary_by_block: Levels = added({})

    @property
    def values(self) -> list[Any]:
        """What an item can be, in the feature that is remembered."""
        display = self.display
        if display.feature == "orientation":
            return [round(angle) if angle % 1 == 0 else angle for angle in display.orientations]
        return list(self.palette.colours if display.feature == "colour" else display.shapes)

    @property
    def max_alike(self) -> int:
        """How many items may share a value: by default 1, or any number for orientations."""
        free = self.design.largest_array + 1 if self.display.feature == "orientation" else 1
        return self.display.max_alike or free

    @property
    def model(self) -> str:
        """The name of the model that scores it. The design decides this, not the task's name."""
        if self.design.test != "whole":
            return "partial-report"
        return "multiple-change" if max(self.design.changes) > 1 else "canonical"

    @property
    def crossed(self) -> Design:
        """The trials of one condition, over all its change rates. With a cue, the neutral ones."""
        every = conditions_of(self)
        first = every[0].protocol.design
        if first.item_cue and not first.neutral_share:
            raise InputError(
                "With a cue, capacity is measured on the neutral trials, and there are none. Set "
                "design.neutral_share, or plan for another outcome with --measure and --sd."
            )
        kind = "neutral" if first.item_cue else ""
        own = [each.protocol.design.counts for each in every if each.label == every[0].label]
        design = Design.crossed(self.model, sorted(first.set_sizes), first.changes, 1)
        cells = zip(design.set_size.tolist(), design.n_changes.tolist(), strict=True)
        return design.with_trials(
            [sum(first.by_validity(counts[cell])[kind] for counts in own) for cell in cells]
        )

    def bundled_task(self) -> str:
        return self.task if self.task in TASKS else self.model

    def require_used_by_bundled_script(self) -> None:
        super().require_used_by_bundled_script()
        arrows = self.timing.model_dump().keys() & {"cue_ms", "cue_gap_ms"}
        is_cued = any(each.design.item_cue for each in self.by_condition())
        if arrows and is_cued and not self.design.hemifield:
            name = min(arrows)
            raise InputError(f"timing.{name} is the hemifield's arrow's. Set timing.item_{name}.")

    def require_used_by_edited_script(
        self, names: Collection[str], shown_ms: Mapping[str, Sequence[float]]
    ) -> None:
        require_used(self, names, shown_ms)

    @model_validator(mode="after")
    def _suits_its_name(self) -> ChangeDetectionProtocol:
        probed = self.design.test != "whole"
        if self.task in TASKS and (self.task == "partial-report") != probed:
            wanted = '"whole"' if probed else '"lone" or "cued"'
            raise ValueError(f"design.test must be {wanted} in the {self.task} task")
        if (probed or self.task == "canonical") and max(self.design.changes) > 1:
            raise ValueError(
                f"design.changes must be [0, 1] in the {self.task} task. "
                'For more, set task = "multiple-change"'
            )
        return self

    @model_validator(mode="after")
    def _has_colours(self) -> ChangeDetectionProtocol:
        size, changes = self.design.largest_array, max(self.design.changes)
        # With repeats, every value but a changing item's own may be in full use.
        needed = size + changes if self.max_alike == 1 else math.ceil(size / self.max_alike) + 1
        if needed > len(self.values):
            kind = f"{self.display.feature}s"
            raise ValueError(
                f"{size} items with {changes} changing need {needed} {kind}, and "
                f"{'the palette has' if kind == 'colours' else 'there are'} {len(self.values)}. "
                f"Add {kind}, raise display.max_alike, or lower design.set_sizes"
            )
        if colour := self.display.colour:
            require_visible("display.colour", colour, {"the background": self.background})
        return self

    @model_validator(mode="after")
    def _has_one_model(self) -> ChangeDetectionProtocol:
        if self.varied and self.design.adaptive:
            raise ValueError("an adaptive session has one condition. Remove [vary]")
        if any(each.model != self.model for each in self.by_condition()):
            raise ValueError("a whole array and a probe need two protocols, run as a battery")
        return self

    @model_validator(mode="after")
    def _has_usable_cues(self) -> ChangeDetectionProtocol:
        designs = [each.design for each in self.by_condition()]
        if any(not d.item_cue and (d.cue_validity < 1 or d.neutral_share) for d in designs):
            raise ValueError(
                'cue_validity and neutral_share need design.item_cue: "pre" or "retro"'
            )
        if "design.cue_validity" in self.vary:
            raise ValueError("cue_validity is a property of a block. Move it to [vary_by_block]")
        if sum(len(each.validities) for each in designs) > MAX_CONDITIONS:
            raise ValueError(
                f"with each validity apart, there are over {MAX_CONDITIONS} conditions. Vary less"
            )
        return self

    @model_validator(mode="after")
    def _has_distinct_distractors(self) -> ChangeDetectionProtocol:
        if not any(each.design.distractors for each in self.by_condition()):
            return self
        if varied := _LOOKS & self.varied.keys():
            raise ValueError(
                f"the instructions show once how distractors differ, so {min(varied)} cannot vary"
            )
        display = self.display
        if display.feature != "colour":
            targets = display.colour or ink_on(self.background)
            others = {"the background": self.background, "the targets' colour": targets}
            require_visible("display.distractor_colour", display.distractor_colour, others)
        elif display.distractor_shape == display.shape:
            raise ValueError("distractors would look like targets. Change display.distractor_shape")
        return self

    @model_validator(mode="after")
    def _has_usable_keys(self) -> ChangeDetectionProtocol:
        digits = {str(n + 1) for n in range(self.design.confidence_levels or 0)}
        if clash := digits & {self.keys.pause, self.keys.recalibrate}:
            raise ValueError(f"'{clash.pop()}' is a confidence rating. Change it in [keys]")
        return self

    @property
    def region(self) -> Region:
        """Where items' centres may be. With a hemifield cue, it is the right side's."""
        display = self.display
        middle = display.midline_deg + display.region_deg[0] / 2 if self.design.hemifield else 0
        return replace(super().region, middle_x=middle)
