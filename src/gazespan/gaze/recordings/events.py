"""A recording's fixations, saccades, microsaccades and blinks, as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.words import count
from gazespan.gaze.blinks import count_brief_losses, has_pupil
from gazespan.gaze.events import KINDS, Events, find_events
from gazespan.gaze.recordings.recording import RecordedTrial, Recording

# The columns that come from an event's own fields. Each kind has only some.
_MEASURES = {
    "x_px": "x",
    "y_px": "y",
    "spread_deg": "noise",
    **{f"{name}_px": name for name in ("start_x", "start_y", "end_x", "end_y")},
    **{name: name for name in ("amplitude_deg", "peak_velocity_deg_s", "direction_deg")},
    "wobble_ms": "wobble_ms",
}
COLUMNS = ["trial", "kind", "start_ms", "end_ms", "duration_ms", *_MEASURES]
COLUMNS += ["occurrence", "aborted", "microsaccades_withheld"]


def recorded_events(
    recording: Recording, trials: Sequence[RecordedTrial]
) -> tuple[list[dict[str, Any]], bool]:
    """Return a row of `COLUMNS` for each event, and whether any block could show microsaccades.

    Each block is searched whole, so that a trial's edge neither cuts an event nor lists it twice.
    What the user should know is added to the `recording`'s notes.
    """
    parts = [(block, trials) for block in recording.blocks]
    if recording.table_trials:  # each may have a clock of its own
        parts = [(trial.blocks[0], [trial]) for trial in trials]
    rows, reasons = [], Counter[str]()
    for block, own_trials in parts:
        if not block.px_per_deg:
            raise InputError(
                f"{recording.path} does not say how many pixels make a degree. Give --px-per-deg: "
                "the screen's width in pixels, times its distance, over 57.3 times its width."
            )
        events = find_events(block.samples, block.rate_hz, block.px_per_deg)
        rows += sorted(_rows(events, own_trials), key=lambda row: row["start_ms"])
        if events.tracked_s:
            reasons[events.no_microsaccades_because] += 1
    unit = "trials" if recording.table_trials else "blocks"
    for reason, n in reasons.items():
        if reason:
            where = f" in {n} of {reasons.total()} {unit}" if n < reasons.total() else ""
            recording.notes.append(f"Microsaccades are withheld{where}, because {reason}.")
    if not reasons:
        recording.notes.append("It has no gaze, and so no events.")
    else:
        recording.notes.extend(_blink_notes(recording, sum(r["kind"] == "blink" for r in rows)))
    return rows, "" in reasons


def _blink_notes(recording: Recording, n_blinks: int) -> Iterator[str]:
    n_losses = sum(count_brief_losses(block.samples, block.rate_hz) for block in recording.blocks)
    if not any(has_pupil(block.samples) for block in recording.blocks):
        yield (
            "With no pupil, a blink cannot be told from a dropout. Every loss of 50 to 500 ms is "
            "listed as a blink."
        )
    elif n_blinks < n_losses / 2:
        yield (
            f"It has {count(n_losses, 'loss', 'losses')} of 50 to 500 ms but "
            f"{count(n_blinks, 'blink')}: a loss with no sign of a lid, in the pupil or in gaze, "
            "is taken for a dropout. If this tracker hides those signs, give a table with no pupil "
            "column, and every such loss is listed as a blink."
        )


def _rows(events: Events, trials: Sequence[RecordedTrial]) -> Iterator[dict[str, Any]]:
    """An event belongs to the first trial that it overlaps, if there is one."""
    offsets = np.array([trial.offset for trial in trials])
    for kind in KINDS:
        found = getattr(events, f"{kind}s")
        measures = {name: own for name, own in _MEASURES.items() if own in found.dtype.names}
        places = offsets.searchsorted(found["start_s"], "right")
        for event, place in zip(found, places, strict=True):
            start, end = (round(1000 * float(event[edge]), 3) for edge in ("start_s", "end_s"))
            row = {"kind": kind, "start_ms": start, "end_ms": end}
            row["duration_ms"] = round(end - start, 3)
            row |= {name: round(float(event[own]), 2) for name, own in measures.items()}
            if place < len(trials) and trials[place].onset < event["end_s"]:
                row |= trials[place].labels
            yield row | {"microsaccades_withheld": bool(events.no_microsaccades_because)}
