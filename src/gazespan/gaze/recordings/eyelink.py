"""What an EyeLink's messages and samples mean, whether they come from an ASC or an EDF."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazespan.core.errors import InputError
from gazespan.gaze.recordings.recording import Message, Recording, RecordingBlock, as_samples

CONVERT = "Convert the EDF again with edf2asc, with no options."
RATES = (250, 500, 1000, 2000)
_OFFSET = re.compile(r"([-+]?\d{1,10})\s+")
_COORDS = re.compile(r"(GAZE|DISPLAY)_COORDS[\s=]+" + r"[\s,]+".join([r"(-?\d+(?:\.\d+)?)"] * 4))


@dataclass
class OpenBlock:
    """What a file has said of a block so far. A rate of 0 is found from the samples."""

    place: int  # where it starts
    rate_hz: int = 0
    eyes: tuple[str, ...] = ()
    screen: Any = None
    px_per_deg: float | None = None
    pupil_measure: str | None = None
    runs: list[bytes] = field(default_factory=list)  # its samples, as the file has them
    spans: list[tuple[int, int]] = field(default_factory=list)  # each run's place, and length


class EyeLinkFile:
    """Builds the `recording` of the file at `path`, from its messages and samples in order."""

    unit: str  # of a place in the file, such as "line"

    def __init__(self, path: Path) -> None:
        self.recording = Recording(path, [], [], [])
        self.block: OpenBlock | None = None
        self._calibrating = False
        self._screens: dict[str, tuple[float, ...]] = {}
        self._last_ms = -math.inf
        self._left_out: dict[str, tuple[int, int]] = {}  # by kind: the first place, and a count

    def read_runs(self, block: OpenBlock) -> None:
        """Turn the runs of a `block` that has ended into numbers, and give them to `add_block`."""
        raise NotImplementedError

    def add_message(self, tracker_ms: float, text: str) -> None:
        """A number that leads the `text` says how much earlier than `tracker_ms` it held."""
        if offset := _OFFSET.match(text):
            tracker_ms, text = tracker_ms - int(offset[1]), text[offset.end() :]
        self.recording.messages.append(Message(tracker_ms, text))
        if text.count(",") == 4:  # they are decimal commas
            text = re.sub(r",(\d\d)(?=\s|$)", r".\1", text)
        if coords := _COORDS.match(text):
            left, top, right, bottom = map(float, coords.groups()[1:])
            if left < right and top < bottom:
                self._screens[coords[1]] = (left, top, right + 1, bottom + 1)  # the last pixels
        elif text.startswith("!MODE"):
            self._calibrating = "CALIBRATE" in text or "VALIDATE" in text

    def add_samples(self, run: bytes, place: int, count: int) -> None:
        """Put a `run` of that `count` of samples, from this `place`, in the open block."""
        if self._calibrating:
            self.leave_out("sample(s) from a calibration, which are not gaze", place, count)
        elif not self.block:
            self.leave_out("sample(s) outside any block", place, count)
        elif not self.block.eyes:
            raise self.error(place, "no SAMPLES line says which eyes this sample is of")
        else:
            if not self.block.runs:
                self.block.screen = self._screens.get("GAZE") or self._screens.get("DISPLAY")
            self.block.runs.append(run)
            self.block.spans.append((place, count))

    def close_block(self, ended: bool) -> None:
        """Read the open block, if there is one. `ended` is whether the file itself closed it."""
        block, self.block = self.block, None
        if block and not ended:
            self.recording.notes.append(
                f"The block that starts on {self.unit} {block.place} has no END: the file may be "
                "truncated."
            )
        if block and block.runs:
            self.read_runs(block)

    def add_block(
        self, header: OpenBlock, ms: NDArray[Any], gaze: Iterable[Any], places: NDArray[Any]
    ) -> None:
        """Check a block's times against its rate, and keep it.

        Parameters
        ----------
        header
            What the file says of it.
        ms, gaze
            The samples' times; and for each eye, their x, y and pupil.
        places
            Where in the file each sample is.
        """
        if ms[0] < self._last_ms:
            problem = "time runs backwards, as when recordings are pasted together"
            raise self.error(places[0], problem, "Give each recording as a file of its own.")
        self._last_ms, ms = ms[-1], ms.astype(float)
        if header.rate_hz in (0, 2000):  # two samples may share each whole millisecond
            ms[1:][(ms[1:] == ms[:-1]) & (ms[1:] % 1 == 0)] += 0.5
        if (early := (steps := np.diff(ms)) <= 0).any():
            n = int(early.argmax()) + 1
            problem = f"the time {ms[n]:.11g} is not after that of the sample before"
            raise self.error(places[n], problem)
        if ms[-1] >= 1e10:
            raise self.error(places[-1], "the time is past the end of any tracker's clock")
        step = float(np.median(steps)) if len(steps) else 2
        rate_hz = header.rate_hz or min(RATES, key=lambda rate: abs(1000 / rate - step))
        if len(ms) > 10 and step != 1000 / rate_hz:
            problem = f"the block declares {rate_hz} Hz, but its samples are {step:g} ms apart"
            raise self.error(header.place, problem)
        if rate_hz == 2000 and len(steps) and steps[0] == 1:
            ms[0] += 0.5  # the block began on the second of a pair
        eyes = {}
        for eye, (x, y, pupil) in zip(header.eyes, gaze, strict=True):
            seen = (np.minimum(x, y) > -32768) & (np.maximum(x, y) < 1e7) & (pupil > 0)
            eyes[eye] = np.where(seen, x, np.nan), y, pupil
        about = header.screen, header.px_per_deg, header.pupil_measure
        self.recording.blocks.append(
            RecordingBlock(as_samples(ms, eyes), rate_hz, header.eyes, *about)
        )

    def leave_out(self, what: str, place: int, count: int = 1) -> None:
        first, so_far = self._left_out.get(what, (place, 0))
        self._left_out[what] = first, so_far + count

    def finish(self, why_empty: str) -> Recording:
        if not self.recording.blocks:
            raise InputError(f"{self.recording.path} has no gaze samples. {why_empty}")
        notes = self.recording.notes
        for what, (place, count) in self._left_out.items():
            notes.append(f"Left out, from {self.unit} {place}: {count} {what}.")
        if any(block.screen is None for block in self.recording.blocks):
            notes.append("No GAZE_COORDS or DISPLAY_COORDS message: no gaze counts as off screen.")
        return self.recording

    def error(self, place: int, problem: str, remedy: str = CONVERT) -> InputError:
        return InputError(f"{self.recording.path}, {self.unit} {place}: {problem}. {remedy}")
