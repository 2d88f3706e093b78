"""A session's dwell.csv and fixations.csv."""

from collections import defaultdict

import pandas as pd

from gazespan.core.results import Column, Columns
from gazespan.gaze.dwell import LOST
from gazespan.gaze.looks import LOOK_COLUMNS, Look, measures_by_area
from gazespan.gaze.scoring.session import GazeSession
from gazespan.store.derived import DWELL_TABLE

SCORED_DWELL: Columns = {
    **DWELL_TABLE,
    "raw_dwell_ms": Column("The same, without offset correction.", "ms"),
    **LOOK_COLUMNS,
}
_LOST = dict.fromkeys(LOOK_COLUMNS)  # time without gaze has no fixations to count


def dwell_table(session: GazeSession) -> pd.DataFrame:
    """A phase that comes in parts, as around a mask, has one row for each place."""
    rows = []
    for attempt in (each for each in session.attempts if each.trial in session.gaze):
        own = session.gaze[attempt.trial]
        totals: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
        for phase, raw in zip(attempt.phases, own.raw_dwell_ms, strict=True):
            for aoi, ms in (phase.dwell_ms or {}).items():
                so_far, raw_so_far = totals[phase.name].get(aoi, (0.0, 0.0))
                totals[phase.name][aoi] = so_far + ms, raw_so_far + raw[aoi]
        for name, dwell in totals.items():
            measures = measures_by_area(own.looks[name], dwell) | {LOST: _LOST}
            rows += [
                (attempt.trial, name, aoi, *ms, *measures[aoi].values())
                for aoi, ms in dwell.items()
            ]
    types = {name: "Int64" if name.startswith("n_") else "float" for name in LOOK_COLUMNS}
    return pd.DataFrame(rows, columns=list(SCORED_DWELL)).astype(types).round(3)


def fixations_table(session: GazeSession) -> pd.DataFrame:
    rows = []
    for trial, own in session.gaze.items():
        measured = own.events.fixations[["x", "y"]].tolist()
        rows += [
            (trial, phase, *look, *measured[look.fixation - 1])
            for phase, looks in own.looks.items()
            for look in looks
        ]
    table = pd.DataFrame(rows, columns=["trial", "phase", *Look._fields, "raw_x_px", "raw_y_px"])
    table = table.sort_values(["trial", "time_s"])
    times = table.pop("time_s").astype(float).round(6)
    return table.round(1).assign(time_s=times)
