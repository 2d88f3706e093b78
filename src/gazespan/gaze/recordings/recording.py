"""A recording from any tracker, as every reader gives it."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.samples import SAMPLE, Samples
from gazespan.gaze.areas import Area

if TYPE_CHECKING:  # settings are slow to load, and recordings need none
    from gazespan.core.rig import PixelBox

USUAL_PX_PER_DEG = 35  # for a file that does not say, where no degrees are reported


class NotSamples(InputError):
    """A table of something else, as a folder of recordings may hold."""


class Message(NamedTuple):
    tracker_ms: float  # less the offset that led its text, if one did
    text: str


@dataclass
class RecordingBlock:
    """From START to END, or one trial of a table. `time_s` is on the tracker's clock."""

    samples: Samples
    rate_hz: float
    eyes: tuple[str, ...]
    # Each of these is None where the file does not say.
    screen: PixelBox | None
    px_per_deg: float | None = None
    pupil_measure: str | None = None  # "area" or "diameter"

    @property
    def start_s(self) -> float:
        return float(self.samples["time_s"][0])

    @property
    def end_s(self) -> float:
        return float(self.samples["time_s"][-1]) + 1 / self.rate_hz


@dataclass
class Announced:
    """What the messages from one TRIALID to the next say."""

    trial_id: str = ""
    areas: dict[str, Area] = field(default_factory=dict)
    shapes: dict[tuple[str, str], Area] = field(default_factory=dict)  # by number and label
    result: str = ""  # of its TRIAL_RESULT
    aborted: bool = False


@dataclass
class RecordedTrial:
    """By default, the whole recording. Times are seconds on the tracker's clock."""

    blocks: list[RecordingBlock]  # that may hold its samples
    name: str = ""
    onset: float = -math.inf
    offset: float = math.inf
    announced: Announced = field(default_factory=Announced)
    has_end: bool = False  # whether its own message ended it
    occurrence: int = 1  # among the trials of its name
    messages: list[Message] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def labels(self) -> dict[str, Any]:
        """The columns that name it in a table."""
        return {
            "trial": self.name,
            "occurrence": self.occurrence,
            "aborted": self.announced.aborted,
        }

    def time_of(self, words: str) -> float | None:
        """When its first message that begins with these `words` was sent, if it has one."""
        sent = (ms / 1000 for ms, text in self.messages if after(text, words) is not None)
        return next(sent, None)

    def parts(self, around_s: float = 1) -> list[RecordingBlock]:
        """Its share of each block, with `around_s` either side for events that cross its edges."""
        parts = []
        earliest = bisect_right(self.blocks, self.onset, key=lambda block: block.end_s)
        latest = bisect_left(self.blocks, self.offset, key=lambda block: block.start_s)
        for block in self.blocks[earliest:latest]:
            times = block.samples["time_s"]
            first = bisect_left(times, self.onset - around_s)
            last = bisect_left(times, self.offset + around_s)
            if first < last:
                parts.append(replace(block, samples=block.samples[first:last]))
        return parts


@dataclass(frozen=True)
class Recording:
    path: Path
    blocks: list[RecordingBlock]
    messages: list[Message]
    notes: list[str]  # what the user should know of this file
    # Those that a table's column marks. Each has one block, whose clock may start afresh.
    table_trials: list[RecordedTrial] = field(default_factory=list)

    @property
    def n_samples(self) -> int:
        return sum(len(block.samples) for block in self.blocks)


def after(text: str, words: str) -> str | None:
    """The rest of a message that begins with these words, in any case."""
    if text[: len(words)].casefold() != words.casefold():
        return None
    rest = text[len(words) :]
    return None if rest[:1].strip() else rest.strip()


def as_samples(ms: np.ndarray, eyes: Mapping[str, Sequence[np.ndarray]]) -> Samples:
    """Samples at the times `ms`, from the x, y and pupil of the `eyes`. A NaN x or y is a loss."""
    samples = np.zeros(len(ms), SAMPLE)
    samples["tracker_ms"], samples["time_s"] = ms, ms / 1000
    for eye in ("left", "right"):
        x, y, pupil = eyes.get(eye, (np.nan, np.nan, 0))
        lost = np.isnan(x + y)
        samples[f"{eye}_x"] = np.where(lost, np.nan, x)
        samples[f"{eye}_y"] = np.where(lost, np.nan, y)
        samples[f"{eye}_pupil"] = np.where(lost, 0, pupil)
    return samples
