"""The settings of whole report."""

from __future__ import annotations

import math
from typing import Annotated

from pydantic import model_validator

from gazespan.core.errors import InputError
from gazespan.core.settings import Positive, placeholders
from gazespan.paradigms.arrays.protocol import ArrayDisplay, IllustratedWording, PaletteProtocol


class Display(ArrayDisplay):
    choice_deg: Positive  # the side of one colour in an item's grid


class Wording(IllustratedWording):
    tally: Annotated[str, placeholders("right", "set_size")]


class WholeReportProtocol(PaletteProtocol):
    display: Display
    text: Wording

    @property
    def grid_columns(self) -> int:
        return math.ceil(math.sqrt(len(self.palette.colours)))

    @property
    def grid_deg(self) -> float:
        return self.grid_columns * self.display.choice_deg

    def bundled_task(self) -> str:
        return "whole-report"

    def require_used_by_bundled_script(self) -> None:
        super().require_used_by_bundled_script()
        if "timing.feedback_ms" in self.varied:
            raise InputError("timing.feedback_ms is used only in practice. Vary something else.")
        if self.feedback_tones:
            raise InputError(
                "A trial here is not right or wrong as a whole. Remove feedback_tones."
            )

    @model_validator(mode="after")
    def _has_room_for_its_choices(self) -> WholeReportProtocol:
        self.palette.require_enough(max(2, *self.design.set_sizes))
        if self.display.spacing_deg < (least := math.sqrt(2) * self.grid_deg):
            raise ValueError(
                "the grids of colours could overlap. Lower display.choice_deg, or raise "
                f"display.spacing_deg to {least + 0.05:.1f}"
            )
        return self
