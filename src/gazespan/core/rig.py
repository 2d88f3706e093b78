"""The rig file: what belongs to the room, not to the task."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyAddress

from gazespan.core.scene import Box
from gazespan.core.settings import AnyCase, Number, Settings, Whole, added

PixelBox = tuple[float, float, float, float]  # left, top, right, bottom
_FilterLevel = Annotated[Whole, Field(ge=0, le=2)]
_ShareOfScreen = Annotated[Number, Field(ge=0.2, le=1)]

REFRESH_TOLERANCE = 0.02  # how far a measured rate may be from the rig file's, as a share


class Screen(Settings):
    width_px: Annotated[Whole, Field(ge=320, le=16_000)]
    height_px: Annotated[Whole, Field(ge=240, le=16_000)]
    width_cm: Annotated[Number, Field(ge=10, le=250)]
    distance_cm: Annotated[Number, Field(ge=20, le=400)]
    refresh_hz: Annotated[Number, Field(ge=24, le=500)]
    number: Annotated[Whole, Field(ge=0)] = 0
    fullscreen: bool = True

    @property
    def px_per_deg(self) -> float:
        """Linear, as PsychoPy's `deg` units are: 1% short at 10 degrees from the centre."""
        return self.distance_cm * math.radians(1) * self.width_px / self.width_cm

    @property
    def height_cm(self) -> float:
        return self.width_cm * self.height_px / self.width_px

    @property
    def frame_ms(self) -> float:
        return 1000 / self.refresh_hz

    @property
    def bounds(self) -> PixelBox:
        return (0, 0, self.width_px, self.height_px)

    def frames(self, ms: float) -> int:
        return max(1, round(ms / self.frame_ms))

    def to_pixels(self, x: Any, y: Any) -> tuple[Any, Any]:
        """From degrees to the tracker's pixels: origin at the top left, y down."""
        scale = self.px_per_deg
        return self.width_px / 2 + x * scale, self.height_px / 2 - y * scale

    def to_degrees(self, x: Any, y: Any) -> tuple[Any, Any]:
        scale = self.px_per_deg
        return (x - self.width_px / 2) / scale, (self.height_px / 2 - y) / scale

    def pixel_box(self, box: Box) -> PixelBox:
        """In whole pixels, as the tracker's own file has it."""
        left, top = self.to_pixels(box.x - box.width / 2, box.y + box.height / 2)
        right, bottom = self.to_pixels(box.x + box.width / 2, box.y - box.height / 2)
        return round(left), round(top), round(right), round(bottom)

    def holds(self, box: Box) -> bool:
        left, top, right, bottom = self.pixel_box(box)
        return left >= 0 and top >= 0 and right <= self.width_px and bottom <= self.height_px


class TrackerSettings(Settings):
    kind: Annotated[str, AnyCase] = "eyelink"
    address: IPvAnyAddress = Field(default="100.1.1.1", validate_default=True)
    rate_hz: Annotated[Whole, Field(ge=30, le=2000)] = 500
    eye: Annotated[Literal["left", "right", "both"], AnyCase] = "right"
    mount: Annotated[Literal["head-fixed", "remote"], AnyCase] = "head-fixed"
    pupil: Annotated[Literal["area", "diameter"], AnyCase] = "area"
    heuristic_filter: tuple[_FilterLevel, _FilterLevel] = (1, 2)  # on the link, and in the file
    calibration_area: tuple[_ShareOfScreen, _ShareOfScreen] = (0.88, 0.83)


class TriggerPort(Settings):
    kind: Annotated[Literal["parallel", "serial", "cedrus", "mmbt-s", "none"], AnyCase]
    address: str | Whole = ""  # a device's path, or such as 0x378 or COM3
    baud: Annotated[Whole, Field(ge=300)] = 115_200
    pulse_ms: Annotated[Number, Field(ge=1, le=100)] = 5


class Photodiode(Settings):
    corner: Annotated[Literal["top-left", "top-right", "bottom-left", "bottom-right"], AnyCase] = (
        "bottom-right"
    )
    size_px: Annotated[Whole, Field(ge=4, le=400)] = 60


class Rig(Settings):
    screen: Screen
    tracker: TrackerSettings = Field(default_factory=TrackerSettings)
    triggers: TriggerPort | None = added(None)
    photodiode: Photodiode | None = added(None)
    pointer: Annotated[Literal["mouse", "touch"], AnyCase] = added("mouse")  # touch has no cursor
    participant_keyboard: str | None = added(None)  # the only one that answers, by its name

    def changes_from(self, before: Rig) -> list[str]:
        """The differences that bear on the data, such as "screen.distance_cm from 60 to 70"."""
        now, then = self.model_dump(), before.model_dump()
        return [
            f"{part}.{name} from {_plain(then[part][name])} to {_plain(value)}"
            for part in ("screen", "tracker")
            for name, value in now[part].items()
            if value != then[part][name] and name not in ("number", "kind", "address")
        ]


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
