"""A session's tables of saccades, microsaccades and blinks, and of their counts in each trial."""

from bisect import bisect_right

import numpy as np
import pandas as pd

from gazespan.core.results import Column, Columns
from gazespan.gaze.scoring.rates import n_saccades
from gazespan.gaze.scoring.session import GazeSession
from gazespan.store.derived import DWELL_TABLE

START_TIME = Column("When it began, on the display's clock, which is new in each segment.", "s")
BLINKS: Columns = {
    "trial": DWELL_TABLE["trial"],
    "phase": Column("The phase in which it began."),
    "onset_ms": Column("From that phase's onset; below 0 if it began before the trial.", "ms"),
    "duration_ms": Column("For a blink, while the eyes were lost. No wobble is included.", "ms"),
    "time_s": START_TIME,
}
SACCADES: Columns = {
    **BLINKS,
    "amplitude_deg": Column("From where gaze rested before to where it rested after.", "deg"),
    "peak_velocity_deg_s": Column("Smoothed over 12 ms, or more where gaze is noisy.", "deg/s"),
    "direction_deg": Column("0 is to the right, and 90 is up.", "deg"),
    "wobble_ms": Column("From its end until gaze had settled.", "ms"),
    "start_x_px": Column("From the screen's left edge, after offset correction.", "px"),
    "start_y_px": Column("Down from the screen's top, after offset correction.", "px"),
    "end_x_px": Column("Where it landed, measured as start_x_px is.", "px"),
    "end_y_px": Column("Where it landed, measured as start_y_px is.", "px"),
}
EVENT_COUNTS: Columns = {
    "trial": DWELL_TABLE["trial"],
    "tracked_ms": Column("The time with gaze, outside pauses and attention-getters.", "ms"),
    "blinking_ms": Column("The time in blinks.", "ms"),
    "n_saccades": Column("Those of 1° or more."),
    "n_microsaccades": Column("Empty where they are withheld."),
    "n_blinks": Column("Losses of the eyes that showed the signs of a blink."),
    "no_microsaccades_because": Column("Why they are withheld, if they are."),
}


def events_table(session: GazeSession, kind: str) -> pd.DataFrame:
    """`kind` is "saccades", "microsaccades" or "blinks"."""
    columns, found, places = BLINKS if kind == "blinks" else SACCADES, [], []
    for attempt in (each for each in session.attempts if each.trial in session.gaze):
        own = getattr(session.gaze[attempt.trial].events, kind)
        found.append(own if kind == "blinks" else session.corrected(attempt, own, "start_", "end_"))
        onsets, zeros = [phase.onset for phase in attempt.phases], session.zeros(attempt)
        for start in own["start_s"].tolist():
            n = max(bisect_right(onsets, start) - 1, 0)
            places.append((attempt.trial, attempt.phases[n].name, 1000 * (start - zeros[n])))
    if not places:
        return pd.DataFrame(columns=list(columns))
    table = pd.DataFrame(np.concatenate(found))
    table = table.rename(columns=lambda name: f"{name}_px" if name[-2:] in ("_x", "_y") else name)
    table = table.join(pd.DataFrame(places, columns=["trial", "phase", "onset_ms"]))
    table["duration_ms"] = 1000 * (table["end_s"] - table["start_s"])
    return table.round(2).assign(time_s=table["start_s"].round(6))[list(columns)]


def event_counts_table(session: GazeSession) -> pd.DataFrame:
    rows = []
    for trial, events in ((trial, own.counted) for trial, own in session.gaze.items()):
        reason = events.no_microsaccades_because or None
        times = round(1000 * events.tracked_s, 1), round(1000 * events.blinking_s, 1)
        n_microsaccades = None if reason else len(events.microsaccades)
        rows.append(
            (trial, *times, n_saccades(events), n_microsaccades, len(events.blinks), reason)
        )
    return pd.DataFrame(rows, columns=list(EVENT_COUNTS)).astype({"n_microsaccades": "Int64"})
