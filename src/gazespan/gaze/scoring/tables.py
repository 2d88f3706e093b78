"""A session's dwell.csv and fixations.csv."""

import pandas as pd

from gazespan.core.results import Column, Columns
from gazespan.gaze.looks import LOOK_COLUMNS, Look, measures_by_area
from gazespan.gaze.scoring.session import GazeSession
from gazespan.store.derived import DWELL_TABLE

SCORED_DWELL: Columns = {
    **DWELL_TABLE,
    "raw_dwell_ms": Column("The same, without offset correction.", "ms"),
    **LOOK_COLUMNS,
}
_LOST = dict.fromkeys(LOOK_COLUMNS)  # time without gaze has no fixations to count
_KEY = ["trial", "phase", "aoi"]


def dwell_table(session: GazeSession) -> pd.DataFrame:
    """A phase that comes twice in a trial, as around an attention-getter, has one row."""
    rows = []
    for attempt in (each for each in session.attempts if each.trial in session.gaze):
        own = session.gaze[attempt.trial]
        for n, phase in enumerate(attempt.phases):
            measures, raw = measures_by_area(own.looks[n], own.areas[n]), own.raw_dwell_ms[n]
            rows += [
                (attempt.trial, phase.name, aoi, ms, raw[aoi], *measures.get(aoi, _LOST).values())
                for aoi, ms in (phase.dwell_ms or {}).items()
            ]
    table = pd.DataFrame(rows, columns=list(SCORED_DWELL)).set_index(_KEY).astype(float)
    phases = table.groupby(_KEY, sort=False)
    sums = phases.sum(min_count=1).assign(first_look_ms=phases["first_look_ms"].first()).round(3)
    counts = {name: "Int64" for name in LOOK_COLUMNS if name.startswith("n_")}
    return sums.astype(counts).reset_index()


def fixations_table(session: GazeSession) -> pd.DataFrame:
    rows = []
    for attempt in (each for each in session.attempts if each.trial in session.gaze):
        own = session.gaze[attempt.trial]
        measured = own.events.fixations[["x", "y"]].tolist()
        rows += [
            (attempt.trial, phase.name, *look, *measured[look.fixation - 1], phase.onset)
            for phase, looks in zip(attempt.phases, own.looks, strict=True)
            for look in looks
        ]
    columns = ["trial", "phase", *Look._fields, "raw_x_px", "raw_y_px", "time_s"]
    table = pd.DataFrame(rows, columns=columns).astype({"time_s": float, "onset_ms": float})
    return table.round(1).assign(time_s=(table["time_s"] + table["onset_ms"] / 1000).round(6))
