"""Compares live dwell with dwell from the tracker's own file.

The file's side uses the file's samples and the host's timestamps of the phase messages. It uses
neither the link's queue nor the map between the clocks, so it checks both.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt
from gazespan.core.rig import PixelBox
from gazespan.gaze.areas import Areas
from gazespan.gaze.dwell import DwellCounter
from gazespan.gaze.recordings.recording import Recording, after
from gazespan.gaze.recordings.trials import find_trials


class Comparison(NamedTuple):
    trial: int
    phase: str
    aoi: str
    live_ms: float
    file_ms: float


def compare_with_recording(
    attempts: Sequence[Attempt],
    recording: Recording,
    screen: Callable[[Attempt], PixelBox],
    blink_margin_ms: float,
) -> list[Comparison]:
    """Give a row for each AOI of each phase, in the trials that are whole in this file.

    Parameters
    ----------
    attempts
        The session's, with their live dwell.
    recording
        The tracker's own file of that session.
    screen
        Gives the bounds of the screen that an attempt ran on.
    blink_margin_ms
        As the session had it.
    """
    flips_by_trial = dict(_flips(recording))
    rows = []
    for attempt in attempts:
        flips = flips_by_trial.get(str(attempt.trial))
        if not attempt.has_gaze or flips is None:
            continue
        blocks = [b for b in recording.blocks if b.start_s < flips[-1] and flips[0] < b.end_s]
        if len(flips) != len(attempt.phases) + 1 or len(blocks) != 1:
            raise InputError(
                f"Trial {attempt.trial} has {len(attempt.phases)} phase(s) in the session, but "
                f"{len(flips) - 1} in {len(blocks)} block(s) of samples in {recording.path}. "
                "Give a recording of this session, converted with both samples and events."
            )
        counter = DwellCounter(screen(attempt), blocks[0].rate_hz, blink_margin_ms)
        for phase, (onset, offset) in zip(attempt.phases, pairwise(flips), strict=True):
            dwell = counter.between(blocks[0].samples, onset, offset, Areas(phase.aois))
            rows += [
                Comparison(attempt.trial, phase.name, aoi, live_ms, dwell[aoi])
                for aoi, live_ms in (phase.dwell_ms or {}).items()
            ]
    if not rows:
        raise InputError(
            f"{recording.path} holds none of this session's trials with gaze. "
            "Convert an EDF from the session's own folder, and give that."
        )
    return rows


def _flips(recording: Recording) -> Iterator[tuple[str, list[float]]]:
    """Each whole trial's TRIALID, with its phases' onsets and its end, in the tracker's seconds."""
    for trial in find_trials(recording):
        marks = [(ms, name) for ms, text in trial.messages if (name := after(text, "PHASE"))]
        if marks and marks[-1][1] == "end":
            # The host stamps whole milliseconds, so a message came half of one later on average.
            yield trial.announced.trial_id, [(ms if ms % 1 else ms + 0.5) / 1000 for ms, _ in marks]
