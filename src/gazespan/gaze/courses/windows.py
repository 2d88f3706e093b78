"""The windows that a protocol names, as measures."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazespan.core.gaze_measures import ByTrial, GazeMeasure
from gazespan.core.time_course import Window
from gazespan.core.words import listed
from gazespan.gaze.areas import Floats
from gazespan.gaze.courses.confounds import confounds, is_brightness_unchecked
from gazespan.gaze.courses.courses import BIAS, BRIGHTNESS, LOOK, PUPIL, Courses, X, Y
from gazespan.gaze.courses.epochs import average
from gazespan.gaze.courses.pupil import LEAST_MEASURED
from gazespan.gaze.courses.trial import STEP_MS, TrialSignals

VALUE = "value"
_MEANINGS = {
    PUPIL: "The change in the pupil's diameter, against the mean baseline",
    BIAS: "Gaze's shift towards the cue, or the cued or tested item",
    "look": "The share of tracked gaze on '{aoi}'",
}


def in_window(trial: TrialSignals, window: Window) -> dict[str, float]:
    """A trial's `value` in a window, if at least half of it was measured, and its confounds.

    What lies outside the trial was not measured. The pupil still has its baseline in it.
    """
    if not (phase := trial.attempt.first_phase(window.phase)):
        return {}
    onset = trial.ms(phase.onset)
    start = onset + window.from_ms
    end = trial.end_of(phase.name) if window.to_ms is None else onset + window.to_ms
    needed_ms = LEAST_MEASURED * max(end - start, STEP_MS)
    start, end = max(start, trial.start_ms), min(end, trial.end_ms)
    if end - start < needed_ms:
        return {}
    needed = needed_ms / (end - start)  # as a share of what the trial has of the window
    times = np.arange(start + min(STEP_MS, end - start) / 2, end, STEP_MS)
    signals = trial.at(times)
    if window.signal != PUPIL:
        name = BIAS if window.signal == BIAS else f"{LOOK}{window.aoi}"
        mean, n = average(signals.get(name, times[:0]))
        return {VALUE: float(mean)} if n >= needed * len(times) else {}
    if not trial.pupil.measured.mean((start, end)) >= needed:
        return {}
    # The pupil is slow, so the light before the window counts too.
    light = trial.at(np.arange(min(start, 0), end, STEP_MS)).get(BRIGHTNESS, times[:0])
    means = {X: signals[X], Y: signals[Y], BRIGHTNESS: light}
    found = {name: float(average(values)[0]) for name, values in means.items()}
    return found | {VALUE: trial.pupil.size.mean((start, end))}


def as_measure(
    name: str, window: Window, values: pd.DataFrame, labels: pd.DataFrame, known: Sequence[str]
) -> ByTrial:
    """Declare a window.

    Parameters
    ----------
    name, window
        As the protocol has them.
    values, labels
        A row for each trial: what `in_window` gave, and its `trial` and `condition`.
    known
        The session's phases and AOIs, to show beside a window that has no values.
    """
    end = "its end" if window.to_ms is None else f"{window.to_ms:g} ms"
    meaning = _MEANINGS[window.signal].format(aoi=window.aoi)
    caveats = []
    if values[VALUE].isna().all():
        caveats.append(
            f"The window '{name}' has no usable trial; check its signal, times and names against "
            f"those of the trials ({', '.join(known)})"
        )
    elif window.signal == PUPIL:
        signals: dict[str, Floats] = {n: values[[n]].to_numpy() for n in (X, Y, BRIGHTNESS)}
        if is_brightness_unchecked(courses := Courses(np.zeros(1), signals, labels)):
            caveats.append(f"The pupil in '{name}' could not be checked for screen brightness")
        if found := confounds(courses):
            causes = listed(dict.fromkeys(each.cause for each in found))
            caveats.append(f"The pupil in '{name}' is confounded: conditions differ in {causes}")
    is_share = window.signal == "look"
    declared = GazeMeasure(
        name=f"window.{name}",
        label=name.replace("_", " "),
        unit="deg" if window.signal == BIAS else "%",
        meaning=f"{meaning}, in '{window.phase}' from {window.from_ms:g} ms to {end}.",
        least=0 if is_share else None,
        most=100 if is_share else None,
        caveats=caveats,
    )
    pairs = zip(labels["trial"].tolist(), values[VALUE].tolist(), strict=True)
    return ByTrial(declared, {trial: value for trial, value in pairs if not math.isnan(value)})
