"""The settings of change localization."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from gazespan.core.settings import AnyCase, Whole, placeholders
from gazespan.paradigms.arrays.protocol import (
    ArrayDesign,
    ArrayDisplay,
    IllustratedWording,
    PaletteProtocol,
    PracticeToCriterion,
    TimingWithDeadline,
)

_MOST_DIGITS = 9


class Design(ArrayDesign):
    feedback: bool = False  # in scored trials too


class Practice(PracticeToCriterion):
    set_size: Annotated[Whole, Field(ge=2)] | None = None  # by default, those of the design


class Display(ArrayDisplay):
    digits: bool = True  # number the items at test, so that a key can answer


class Wording(IllustratedWording):
    practice_again: Annotated[str, placeholders()]


class ChangeLocalizationProtocol(PaletteProtocol):
    needs = (*PaletteProtocol.needs, ("timing.feedback_ms", "design.feedback", ()))

    preset: Annotated[Literal["adult", "child"], AnyCase] = "adult"  # whom pilots simulate
    design: Design
    practice: Practice
    timing: TimingWithDeadline
    display: Display
    text: Wording

    @property
    def practice_sizes(self) -> list[int]:
        return [self.practice.set_size] if self.practice.set_size else super().practice_sizes

    def bundled_task(self) -> str:
        return "change-localization"

    @model_validator(mode="after")
    def _can_be_answered(self) -> ChangeLocalizationProtocol:
        largest = max(self.design.set_sizes)
        if min(self.design.set_sizes) < 2:
            raise ValueError("with one item there is nothing to choose. Use set sizes of 2 and up")
        if max(self.practice_sizes) > largest:
            raise ValueError("practice.set_size is above all of design.set_sizes. Lower it")
        self.palette.require_enough(largest + 1)
        if self.display.digits and largest > _MOST_DIGITS:
            raise ValueError(f"one digit cannot name {largest} items. Set display.digits = false")
        if self.display.digits and (clash := self.keys.names & digit_keys(largest).keys()):
            raise ValueError(f"'{clash.pop()}' names an item. Change it in [keys]")
        return self


def digit_keys(set_size: int) -> dict[str, str]:
    """The item that each key names, on the top row and on the keypad."""
    return {f"{pad}{n}": str(n) for pad in ("", "num_") for n in range(1, set_size + 1)}
