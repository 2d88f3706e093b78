"""The settings of continuous report. A wheel that cannot be shown is refused here."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from gazespan.core.scene import Colour
from gazespan.core.settings import (
    AnyCase,
    Number,
    Positive,
    Settings,
    Whole,
    placeholders,
)
from gazespan.paradigms.arrays.palette import require_visible
from gazespan.paradigms.arrays.protocol import (
    ArrayDisplay,
    ArrayProtocol,
    ArrayWording,
    TimingWithDeadline,
)
from gazespan.paradigms.continuous_report.running.colours import circle

TASK = "continuous-report"
_LEAST_CHOICES = 90  # of the 360 colours that must differ, or the report is not continuous

Chroma = Annotated[Number, Field(ge=-128, le=128)]


class WheelSettings(Settings):
    radius_deg: Positive  # to its outer edge
    width_deg: Positive
    separation_deg: Annotated[Whole, Field(ge=0)]  # the least between two items, around the wheel
    lab_centre: tuple[Annotated[Number, Field(gt=0, lt=100)], Chroma, Chroma]
    lab_radius: Annotated[Number, Field(gt=0, le=128)]
    allow_clipping: bool = False

    @property
    def colours(self) -> tuple[Colour, ...]:
        return circle(self.lab_centre, self.lab_radius)[0]

    @property
    def share_clipped(self) -> float:
        return circle(self.lab_centre, self.lab_radius)[1]


class Display(ArrayDisplay):
    feature: Annotated[Literal["colour", "orientation"], AnyCase] = "colour"


class Wording(ArrayWording):
    welcome_orientation: Annotated[str, placeholders()]
    feedback: Annotated[str, placeholders()]
    too_slow: Annotated[str, placeholders()]


class WheelProtocol(ArrayProtocol):
    needs = (*ArrayProtocol.needs, ("timing.feedback_ms", "timing.deadline_ms", ()))

    wheel: WheelSettings
    timing: TimingWithDeadline
    display: Display
    text: Wording

    @property
    def is_colour(self) -> bool:
        return self.display.feature == "colour"

    @property
    def period_deg(self) -> int:
        """The angle after which the feature repeats."""
        return 360 if self.is_colour else 180

    def bundled_task(self) -> str:
        return TASK

    @model_validator(mode="after")
    def _has_usable_wheel(self) -> WheelProtocol:
        wheel, size = self.wheel, max(self.design.set_sizes)
        if "display.feature" in self.varied:
            raise ValueError("colour and orientation need two protocols, run as a battery")
        if size * wheel.separation_deg >= self.period_deg:
            raise ValueError(
                f"{size} items cannot vary and be {wheel.separation_deg}° apart in "
                f"{self.period_deg}°. Lower wheel.separation_deg or design.set_sizes"
            )
        if wheel.radius_deg - wheel.width_deg < math.hypot(*self.display.region_deg) / 2:
            raise ValueError(
                "the wheel would cover the array's corners. Raise wheel.radius_deg, or lower "
                "display.region_deg"
            )
        return self

    @model_validator(mode="after")
    def _has_true_colours(self) -> WheelProtocol:
        wheel = self.wheel
        if not self.is_colour:
            return self
        if wheel.share_clipped and not wheel.allow_clipping:
            raise ValueError(
                f"{wheel.share_clipped:.0%} of this circle is outside sRGB, so those colours "
                "cannot be shown, and equal steps would not look equal. Lower "
                "wheel.lab_radius; or set wheel.allow_clipping = true, which the methods will state"
            )
        if len(set(wheel.colours)) < _LEAST_CHOICES:
            raise ValueError("the wheel has too few different colours. Raise wheel.lab_radius")
        for colour in wheel.colours:
            require_visible("a colour of the wheel", colour, {"the background": self.background})
        return self
