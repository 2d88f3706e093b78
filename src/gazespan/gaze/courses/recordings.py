"""Time courses in other labs' recordings, for `gazespan trace`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.parts import BLANK
from gazespan.core.words import natural, some
from gazespan.gaze.areas import Floats
from gazespan.gaze.blinks import has_pupil
from gazespan.gaze.courses.courses import PUPIL, Courses, X, Y
from gazespan.gaze.courses.epochs import Span, average, gaze_signals, grid
from gazespan.gaze.courses.pupil import PupilTrial, clean_pupil, faults, pupil_trial
from gazespan.gaze.recordings.recording import USUAL_PX_PER_DEG, RecordedTrial, Recording
from gazespan.tables.codes import plain_label

_AROUND_MS = 2000  # read beyond the epoch, to bridge a blink across its edge
_BLINK_MARGIN_MS = 50


@dataclass(frozen=True)
class TraceRequest:
    """The options of `gazespan trace`."""

    signal: str  # pupil, x or y
    at: str | None  # a message; by default, the trial's start
    span: Span
    step_ms: float
    baseline: Span | None
    percent: bool
    by: Sequence[str]
    where: Mapping[str, str]

    @property
    def times_ms(self) -> Floats:
        return grid(self.span, self.step_ms)


class _Epoch(NamedTuple):
    signals: dict[str, Floats]
    pupil: PupilTrial
    levels: dict[str, str]


def trace_recording(
    recording: Recording, trials: Sequence[RecordedTrial], request: TraceRequest
) -> tuple[Courses, Counter[str]]:
    """Cut, clean and correct an epoch from each of a `recording`'s `trials` that is asked for.

    Returns
    -------
    courses
        The trials that can be used. Their signal is called "value", and their labels are the
        `condition` and its `levels` by variable.
    left_out
        The number of the others, by reason.
    """
    _require_known(recording, trials, request)
    if request.signal == PUPIL and not any(has_pupil(each.samples) for each in recording.blocks):
        recording.notes.append("It has no pupil sizes. In a table, give --column pupil=NAME.")
    left_out: Counter[str] = Counter()
    epochs = []
    for trial in trials:
        if any(_level(trial, name) != plain_label(value) for name, value in request.where.items()):
            continue
        start_s = trial.onset if trial.name else recording.blocks[0].start_s
        event_s = trial.time_of(request.at) if request.at else start_s
        if trial.announced.aborted:
            left_out["aborted"] += 1
        elif event_s is None:
            left_out["no such message"] += 1
        elif epoch := _epoch(trial, event_s, request):
            epochs.append(epoch)
        else:
            left_out["no samples"] += 1
    reasons = ["no gaze" if np.isnan(each.signals["value"]).all() else "" for each in epochs]
    if request.signal == PUPIL:
        reasons = faults([each.pupil for each in epochs])
    left_out.update(filter(None, reasons))
    kept = [epoch for epoch, reason in zip(epochs, reasons, strict=True) if not reason]
    kept.sort(key=lambda epoch: list(map(natural, epoch.levels.values())))
    shape, levels = (len(kept), len(request.times_ms)), [epoch.levels for epoch in kept]
    signals = {name: np.reshape([e.signals[name] for e in kept], shape) for name in ("value", X, Y)}
    names = [", ".join(f"{name}={level}" for name, level in own.items()) for own in levels]
    labels = pd.DataFrame({"condition": names, "levels": levels})
    return Courses(request.times_ms, signals, labels), left_out


def trace_table(courses: Courses) -> Iterator[dict[str, object]]:
    """A row for each condition and time, of the `courses` that `trace_recording` gave."""
    for _, own in courses.split():
        means, counts = average(own.signals["value"])
        for time, value, n in zip(own.times_ms.round(3), means.round(4), counts, strict=True):
            yield own.labels.at[0, "levels"] | {"time_ms": time, "value": value, "n_trials": n}


def _epoch(trial: RecordedTrial, event_s: float, request: TraceRequest) -> _Epoch | None:
    """It may begin before its trial, for a baseline. It ends with the trial at the latest."""
    edges = [*request.span, *(request.baseline or ())]
    first, last = (event_s + ms / 1000 for ms in (min(edges) - _AROUND_MS, max(edges) + _AROUND_MS))
    parts = RecordedTrial(trial.blocks, onset=first, offset=last).parts(around_s=0)
    if not parts:
        return None
    samples, block = np.concatenate([part.samples for part in parts]), parts[0]
    pupil = clean_pupil(samples, event_s, block.rate_hz)
    x, y = gaze_signals(samples, event_s, block.rate_hz, _BLINK_MARGIN_MS)
    signal, times = {PUPIL: pupil.size, "x": x, "y": y}[request.signal], request.times_ms
    end_ms = (trial.offset - event_s) * 1000
    values, x_px, y_px = (
        np.where(times <= end_ms, each.around(times, request.step_ms), np.nan)
        for each in (signal, x, y)
    )
    if request.baseline:
        baseline = signal.mean(request.baseline)
        values = 100 * (values - baseline) / baseline if request.percent else values - baseline
    scale = block.px_per_deg or USUAL_PX_PER_DEG  # it only sizes a caveat
    return _Epoch(
        {"value": values, X: x_px / scale, Y: -y_px / scale},
        pupil_trial(pupil, (request.span[0], min(request.span[1], end_ms)), request.baseline),
        {name: _level(trial, name) for name in request.by},
    )


def _level(trial: RecordedTrial, name: str) -> str:
    return plain_label(_variables(trial).get(name, "")) or BLANK


def _variables(trial: RecordedTrial) -> dict[str, str]:
    """Its name serves as `trial`, unless it has a variable of that name."""
    return {"trial": trial.name} | trial.variables if trial.name else trial.variables


def _require_known(
    recording: Recording, trials: Sequence[RecordedTrial], request: TraceRequest
) -> None:
    known = sorted({name for trial in trials for name in _variables(trial)})
    for name in (*request.by, *request.where):
        if name not in known:
            alike = [each for each in known if name.casefold() in each.casefold()]
            has = f"It has {some(alike or known)}." if known else "It has no variables."
            raise InputError(f"{recording.path} has no trial variable called '{name}'. {has}")
    for name, value in request.where.items():
        levels = sorted({_level(trial, name) for trial in trials}, key=natural)
        if plain_label(value) not in levels:
            recording.notes.append(f"No trial has {name}={value}. Its values: {some(levels)}.")
    if request.at and all(trial.time_of(request.at) is None for trial in trials):
        raise InputError(
            f"No trial of {recording.path} has a message that begins with '{request.at}'. "
            "Give --at the one that marks time 0."
        )
