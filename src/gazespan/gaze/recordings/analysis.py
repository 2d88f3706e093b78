"""Dwell and fixations in a recording's trials, in the file's own pixels."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.gaze.areas import Area, Areas
from gazespan.gaze.dwell import NOT_AOIS, DwellCounter
from gazespan.gaze.recordings.recording import USUAL_PX_PER_DEG, RecordedTrial, Recording
from gazespan.gaze.recordings.trials import find_trials

_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


def analyse_recording(
    recording: Recording,
    given: Mapping[str, Area],
    blink_margin_ms: float,
    start: str | None = None,
    end: str | None = None,
    with_looks: bool = False,
    by_trial: bool = False,
) -> dict[str, Any]:
    """Count a recording's dwell: `n_samples`, `dwell_ms`, and a row for each of `trials`.

    Parameters
    ----------
    recording
        As `read_recording` gives it.
    given
        The areas. With none, the file's own are used.
    blink_margin_ms
        The time that is lost either side of missing gaze.
    start, end
        The messages that begin and end a trial.
    with_looks
        Whether each trial also gets `looks`, the measures of fixation for each area.
    by_trial
        Whether to split it into trials. Otherwise `given` areas hold throughout.
    """
    if taken := given.keys() & NOT_AOIS:
        raise InputError(f"'{taken.pop()}' is kept for time outside the AOIs. Use another name.")
    whole = RecordedTrial(recording.blocks)
    trials = find_trials(recording, start, end, with_areas=not given)
    if by_trial and not trials[0].name:
        raise InputError(
            f"{recording.path} has no message that begins with TRIALID, and no column of trials. "
            "Give --start the message that begins a trial, or --column trial=NAME."
        )
    if not given and not any(trial.announced.areas for trial in trials):
        raise InputError(
            f"{recording.path} has no !V IAREA lines. "
            "Give --aoi NAME=LEFT,TOP,RIGHT,BOTTOM, once or more."
        )
    if with_looks and not all(block.px_per_deg for block in recording.blocks):
        recording.notes.append(
            f"Fixations are found with {USUAL_PX_PER_DEG} pixels to a degree. If this screen had "
            "another number, give --px-per-deg."
        )
    # Where each trial has its own clock, the whole has no first look, and no order of looks.
    one_clock = all(a.samples["time_s"][-1] < b.start_s for a, b in pairwise(recording.blocks))
    by_trial = by_trial or (bool(recording.table_trials) and not one_clock)
    rows: list[dict[str, Any]] = []
    for trial in trials if by_trial or not given else [whole]:
        areas = Areas(given or trial.announced.areas)
        rows.append(trial.labels | {"dwell_ms": _dwell(trial, areas, blink_margin_ms)})
        if with_looks:
            rows[-1]["looks"] = _looks(trial, areas)
    totals = _summed(row["dwell_ms"] for row in rows)
    if given and by_trial:
        totals = _dwell(whole, Areas(given), blink_margin_ms)
    return {"n_samples": recording.n_samples, "dwell_ms": totals, "trials": rows}


def _dwell(trial: RecordedTrial, areas: Areas, blink_margin_ms: float) -> dict[str, float]:
    """Time between blocks is not counted."""
    dwells = [dict.fromkeys([*areas, *NOT_AOIS], 0.0)]
    for block in trial.parts():
        onset, offset = max(block.start_s, trial.onset), min(block.end_s, trial.offset)
        counter = DwellCounter(block.screen or _EVERYWHERE, block.rate_hz, blink_margin_ms)
        dwells.append(counter.between(block.samples, onset, max(offset, onset), areas))
    return _summed(dwells)


def _looks(trial: RecordedTrial, areas: Areas) -> dict[str, dict[str, Any]]:
    """Latencies run from the trial's start, or its first sample if that is later."""
    from gazespan.gaze.fixations import FIXATION, find_fixations  # only --csv waits for these
    from gazespan.gaze.looks import Showing, looks_in, measures_by_area

    parts = trial.parts()
    found = [find_fixations(p.samples, p.rate_hz, p.px_per_deg or USUAL_PX_PER_DEG) for p in parts]
    fixations = np.concatenate([np.empty(0, FIXATION), *found])
    onset = max(trial.onset, parts[0].start_s) if parts else trial.onset
    screen = (parts[0].screen if parts else None) or _EVERYWHERE
    looks = looks_in(fixations, [Showing(onset, trial.offset, areas, onset)], screen)
    return measures_by_area(looks, areas.places)


def _summed(dwells: Iterable[dict[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, ms in (item for dwell in dwells for item in dwell.items()):
        totals[name] = round(totals.get(name, 0) + ms, 3)
    return dict(sorted(totals.items(), key=lambda item: item[0] in NOT_AOIS))
