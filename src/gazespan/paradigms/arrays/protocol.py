"""The settings that every task with an array has. A task adds its own in subclasses."""

from __future__ import annotations

import itertools
import math
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field, model_validator

from gazespan.core.durations import require_time_to_hold
from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.rig import Screen
from gazespan.core.settings import (
    Milliseconds,
    Number,
    Positive,
    Proportion,
    Settings,
    Whole,
    added,
    included,
    placeholders,
)
from gazespan.gaze.live.fixation_control import FixationControl
from gazespan.paradigms.arrays.conditions import Levels, Need, conditions_of, require_effects
from gazespan.paradigms.arrays.palette import Palette, require_visible
from gazespan.paradigms.arrays.placement import Region, has_room

MAX_TRIALS = 20_000
MAX_SET_SIZE = 40
_MAX_AOI_MARGIN_DEG = 5

P = TypeVar("P", bound="ArrayProtocol")
NonNegative = Annotated[Number, Field(ge=0)]
Duration = Annotated[Number, Field(ge=0, le=600_000)]
Jittered = Literal["iti_ms", "fixation_ms", "sample_ms", "delay_ms"]


class ArrayDesign(Settings):
    set_sizes: Annotated[list[Annotated[Whole, Field(ge=1, le=MAX_SET_SIZE)]], Field(min_length=1)]
    trials_per_cell: Annotated[Whole, Field(ge=1)]  # by default, a cell is a set size
    blocks: Annotated[Whole, Field(ge=1)]

    @property
    def n_trials(self) -> int:
        """The scored trials of one condition."""
        return len(self.set_sizes) * self.trials_per_cell

    @property
    def largest_array(self) -> int:
        """The most items in one region, with any that are not to be remembered."""
        return max(self.set_sizes)

    @model_validator(mode="after")
    def _fills_its_blocks(self) -> ArrayDesign:
        n_trials = self.n_trials
        if n_trials > MAX_TRIALS:
            raise ValueError(f"{n_trials} trials are over the limit of {MAX_TRIALS}. Ask for fewer")
        if len(set(self.set_sizes)) < len(self.set_sizes):
            raise ValueError("set_sizes lists a number twice. List each once")
        if self.blocks > n_trials > 0:
            raise ValueError(f"{n_trials} trials cannot fill {self.blocks} blocks. Lower blocks")
        return self


class Practice(Settings):
    trials: Annotated[Whole, Field(ge=0, le=200)]

    @property
    def n_rounds(self) -> int:
        """The most rounds that a session may need."""
        return 1 if self.trials else 0


class PracticeToCriterion(Practice):
    criterion: Proportion
    max_rounds: Annotated[Whole, Field(ge=1, le=20)]

    @property
    def n_rounds(self) -> int:
        return self.max_rounds if self.trials else 0


class ArrayTiming(Settings):
    fixation_ms: Milliseconds
    sample_ms: Milliseconds
    delay_ms: Milliseconds  # from the sample's end to the test, any mask included
    mask_ms: NonNegative = 0
    mask_after_ms: NonNegative = 0  # from the sample's end
    feedback_ms: Milliseconds
    iti_ms: Duration = added(0)  # a blank before each trial

    @property
    def delay_after_mask_ms(self) -> float:
        """What is left of the delay after the mask. With no mask, it is all of it."""
        return self.delay_ms - (self.mask_after_ms + self.mask_ms if self.mask_ms else 0)

    @model_validator(mode="after")
    def _mask_fits(self) -> ArrayTiming:
        if self.mask_after_ms + self.mask_ms > self.delay_ms:
            raise ValueError("the mask outlasts the delay. Shorten it, or lengthen delay_ms")
        return self


class TimingWithDeadline(ArrayTiming):
    deadline_ms: Milliseconds | None = added(None)


class ArrayDisplay(Settings):
    item_deg: Positive
    region_deg: tuple[Positive, Positive]
    spacing_deg: Positive  # between centres, and from fixation
    cross_deg: Positive
    aoi_margin_deg: NonNegative
    max_per_quadrant: Annotated[Whole, Field(ge=1)] | None = added(None)


class ArrayWording(Settings):
    welcome: Annotated[str, placeholders()]
    advance: Annotated[str, placeholders("advance_key")]
    practice: Annotated[str, placeholders()]
    start: Annotated[str, placeholders()]
    rest: Annotated[str, placeholders("done", "blocks")]
    keep_fixating: Annotated[str, placeholders()]
    goodbye: Annotated[str, placeholders()]


class IllustratedWording(ArrayWording):
    """For a task whose instructions show a trial's sample and test side by side."""

    example: Annotated[str, placeholders()]
    example_first: Annotated[str, placeholders()]
    example_then: Annotated[str, placeholders()]


class ArrayProtocol(Protocol):
    repeats_first_instructions = True
    # Settings that are stated before a block and alter only guessing, so make no condition.
    guessing_settings: ClassVar[tuple[str, ...]] = ()
    shows_buttons: ClassVar[bool] = False  # those of [buttons]
    needs: ClassVar[tuple[Need, ...]] = (
        ("timing.mask_after_ms", "timing.mask_ms", ()),
        ("fixation.(?!enabled).*", "fixation.enabled", ()),
    )

    design: ArrayDesign
    practice: Practice
    timing: ArrayTiming
    display: ArrayDisplay
    fixation: FixationControl = Field(default_factory=FixationControl)
    text: ArrayWording
    jitter: dict[Jittered, Duration] = added({})  # the most that is added to each duration
    vary: Levels = added({})
    vary_by_block: Levels = added({})

    @property
    def varied(self) -> dict[str, list[Any]]:
        """The levels of each setting that varies, within blocks or between them."""
        return self.vary | self.vary_by_block

    def by_condition(self: P) -> list[P]:
        """The protocol as each of its conditions has it."""
        return [each.protocol for each in conditions_of(self)]

    @property
    def n_trials(self) -> int:
        return self.design.n_trials * math.prod(map(len, self.varied.values()))

    def in_one_condition(self, n_trials: int) -> int:
        """Each condition's share of a session of `n_trials`."""
        return max(1, round(n_trials * self.design.n_trials / self.n_trials))

    @property
    def practice_sizes(self) -> list[int]:
        """The set sizes that practice takes in turn."""
        return sorted(self.design.set_sizes)

    @property
    def region(self) -> Region:
        """Where items' centres may be."""
        display = self.display
        (width, height), item = display.region_deg, display.item_deg
        reach = (width - item) / 2, (height - item) / 2
        return Region(reach, display.spacing_deg, per_quadrant=display.max_per_quadrant)

    def requires_gaze(self) -> bool:
        return any(each.fixation.enabled for each in self.by_condition())

    def require_sensible(self, screen: Screen) -> None:
        super().require_sensible(screen)
        for own in self.by_condition():
            require_time_to_hold(own.fixation.hold_ms, own.fixation.timeout_ms)
            if (margin := own.display.aoi_margin_deg) > _MAX_AOI_MARGIN_DEG:
                raise InputError(
                    f"display.aoi_margin_deg is {margin:g}, so each item's AOI would cover the "
                    f"others. It is in degrees, not pixels: give {_MAX_AOI_MARGIN_DEG} or less."
                )

    def require_used_by_bundled_script(self) -> None:
        require_effects(self)
        if self.buttons and not self.shows_buttons:
            raise InputError("This task is answered by a click on its display. Remove [buttons].")

    @model_validator(mode="after")
    def _has_room(self) -> ArrayProtocol:
        display, size = self.display, self.design.largest_array
        if display.spacing_deg < math.sqrt(2) * max(display.item_deg, display.cross_deg):
            raise ValueError("squares this close could overlap. Raise display.spacing_deg")
        if not has_room(size, self.region, np.random.default_rng(0)):
            other = ", or raise display.max_per_quadrant" if display.max_per_quadrant else ""
            raise ValueError(
                f"there is no room for {size} items {display.spacing_deg:g} deg apart. Enlarge "
                f"display.region_deg, or lower display.spacing_deg or design.set_sizes{other}"
            )
        return self

    @model_validator(mode="after")
    def _has_possible_conditions(self) -> ArrayProtocol:
        if self.n_trials > MAX_TRIALS:
            raise ValueError(f"{self.n_trials} trials are over the limit of {MAX_TRIALS}")
        if self.design.blocks % (kinds := math.prod(map(len, self.vary_by_block.values()))):
            raise ValueError(f"there are {kinds} kinds of block. Make design.blocks a multiple")
        conditions_of(self)  # each must be a valid protocol
        return self

    @model_validator(mode="after")
    def _has_usable_triggers(self) -> ArrayProtocol:
        for name, trigger in itertools.product(self.jitter, self.triggers):
            if f" {name}=" in trigger:
                raise ValueError(
                    f"the trigger '{trigger}' would seldom be sent, as {name} is jittered. If it "
                    f"is in [vary], write {name}_level"
                )
        return self


class PaletteProtocol(ArrayProtocol):
    """For a task whose items take their colours from a list."""

    palette: Annotated[Palette, included(Palette)]

    @model_validator(mode="after")
    def _has_distinct_colours(self) -> PaletteProtocol:
        seen = {"the background": self.background}
        for name, colour in self.palette.colours.items():
            require_visible(f"the palette's {name}", colour, seen)
            seen[name] = colour
        return self
