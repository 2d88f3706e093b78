"""The three devices under the Stage. A lab run, a pilot and a test differ only in these."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from gazespan.core.rig import PixelBox
from gazespan.core.samples import Samples
from gazespan.core.scene import Scene

Clock = Callable[[], float]  # seconds on the display's clock


class Display(Protocol):
    def now(self) -> float:
        """The clock that flips, key presses and gaze samples all share, in seconds."""

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Build all that these scenes need, so that showing them builds nothing."""

    def flip(self, scene: Scene) -> float:
        """Show a prepared scene at the next refresh, and return when that was."""


class KeyPress(NamedTuple):
    name: str
    time: float


class Keyboard(Protocol):
    def poll(self) -> Sequence[KeyPress]:
        """Every key pressed since the last call, once each, oldest first."""


@dataclass(frozen=True)
class Calibration:
    kind: Literal["calibration", "drift_check"]
    mean_error_deg: float | None = None  # None where the tracker reported no validation
    max_error_deg: float | None = None
    message: str = ""  # the tracker's own words


@dataclass(frozen=True)
class Transfer:
    """An attempt to copy the tracker's own file into the session folder."""

    name: str
    size: int = 0
    error: str | None = None


class Tracker(ABC):
    """An eye tracker, connected. It records from `start_trial` to `stop_trial`.

    `mark` and `drain` run inside timed phases: they never block and never raise. Trouble met there
    is raised by `stop_trial`. Every other method may block, and raise TrackerError.
    """

    rate_hz: float

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What the session records of this tracker: "kind", "rate_hz", "eye" and anything more."""

    @abstractmethod
    def start_trial(self, trial: int, aois: Mapping[str, PixelBox]) -> None: ...

    @abstractmethod
    def drain(self) -> Samples:
        """Every sample that arrived since the last call, once each, in order of time."""

    @abstractmethod
    def stop_trial(self, variables: Mapping[str, object]) -> None:
        """Stop recording, and note the trial's variables in the tracker's own file."""

    def mark(self, phase: str, onset: float) -> None:
        """Note a phase's onset, a moment ago on the display's clock, in the tracker's own file."""
        return None

    def calibrate(self) -> Calibration | None:
        """Calibrate and validate. None where the tracker has nothing to calibrate."""
        return None

    def check_drift(self) -> Calibration | None:
        return None

    def begin_file(self) -> str | None:
        """Open a new file on the tracker, under a name never used before, and return the name."""
        return None

    def fetch(self, names: Sequence[str], folder: Path) -> list[Transfer]:
        """Close the open file and copy these into `folder`, overwriting nothing. Never raises."""
        return []

    def reconnect(self) -> None:
        """Drop the link and make it anew. `begin_file` follows."""
        return None

    def close(self) -> None:
        """Let go of the tracker. Never raises; calling it twice does no harm."""
        return None
