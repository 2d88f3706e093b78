"""The one list of a session's derived tables.

The session's folder, its stamp, a study's stacked tables, the data dictionary and a BIDS export are
all written from `TABLES`, so a new table needs only an entry there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gazespan.core.parts import condition_names
from gazespan.core.results import Column, Columns
from gazespan.gaze.courses.facts import COURSES_TABLE
from gazespan.gaze.scoring.event_tables import (
    BLINKS,
    EVENT_COUNTS,
    SACCADES,
    START_TIME,
    event_counts_table,
    events_table,
)
from gazespan.gaze.scoring.session import GazeSession
from gazespan.gaze.scoring.tables import SCORED_DWELL, dwell_table, fixations_table
from gazespan.store.derived import DWELL_TABLE, TRIALS_TABLE, labelled, to_csv


@dataclass(frozen=True)
class DerivedTable:
    """A table that can be rebuilt from a session's raw files.

    Attributes
    ----------
    name
        Its file's name, without .csv.
    make
        Makes it from the session and its table of trials. None means that this session has none.
    columns
        What each column means.
    shared
        Whether a study stacks it. If it has a `trial` column, a BIDS export holds it too.
    """

    name: str
    make: Callable[[GazeSession, pd.DataFrame], pd.DataFrame | None]
    columns: Columns
    shared: bool = False

    @property
    def file(self) -> str:
        return f"{self.name}.csv"


_PHASE = {name: DWELL_TABLE[name] for name in ("trial", "phase")}
_SEGMENT = {"segment": TRIALS_TABLE["segment"]}
_TIME = {"time_s": Column("On the display's clock, which starts anew in each segment.", "s")}
_FIXATIONS: Columns = _PHASE | {
    "fixation": Column("Its number within the trial, from 1."),
    "onset_ms": Column("From the phase's onset.", "ms"),
    "duration_ms": Column("Of the part that lies within this phase.", "ms"),
    "x_px": Column("From the screen's left edge, after offset correction.", "px"),
    "y_px": Column("Down from the screen's top, after offset correction.", "px"),
    "aoi": DWELL_TABLE["aoi"],
    "aoi_visit": Column("The run of fixations in one area that it belongs to."),
    "from_aoi": Column("Where the fixation before lay, if this one begins a visit."),
    "first_look_ms": SCORED_DWELL["first_look_ms"],
    "raw_?_px": Column("The position without offset correction.", "px"),
    "time_s": START_TIME,
}
_TIMING: Columns = _PHASE | {
    "requested_ms": Column("Empty where the phase waited for a key or a look.", "ms"),
    "measured_ms": Column("From the flip that began the phase to the one that ended it.", "ms"),
}
_KEYS: Columns = {
    **_SEGMENT,
    **_TIME,
    "key": Column("A key that was pressed in the window, whether or not it was an answer."),
    **_PHASE,
    "since_onset_s": Column("From the phase's onset. Empty between trials.", "s"),
}
_TRIGGERS: Columns = {
    "trial": _PHASE["trial"],
    **_SEGMENT,
    **_TIME,
    "code": Column("The code that was sent."),
    "name": Column("Its name in the protocol's [triggers]."),
}


def _timing(session: GazeSession, trials: pd.DataFrame) -> pd.DataFrame:
    """A phase that comes twice in a trial, as around an attention-getter, is summed."""
    rows = [
        (a.trial, p.name, p.requested_ms, p.measured_ms) for a in session.attempts for p in a.phases
    ]
    table = pd.DataFrame(rows, columns=list(_TIMING)).astype({"requested_ms": float})
    return table.groupby(list(_PHASE), sort=False, as_index=False).sum(min_count=1).round(3)


def _keys(session: GazeSession, trials: pd.DataFrame) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = [
        (event["segment"], key["time"], key["key"], None, None, None)
        for event in session.logged("keys")
        for key in event["keys"]
    ]
    for attempt in session.attempts:
        phases = list(zip(attempt.phases, session.zeros(attempt), strict=True))
        for key in attempt.keys:
            during = ((p.name, zero) for p, zero in phases if p.onset <= key.time < p.offset)
            when = next(((name, round(key.time - zero, 6)) for name, zero in during), (None, None))
            rows.append((attempt.segment, key.time, key.key, attempt.trial, *when))
    table = pd.DataFrame(rows, columns=list(_KEYS)).astype({"trial": "Int64"})
    return table.sort_values(["segment", "time_s"])


def _triggers(session: GazeSession, trials: pd.DataFrame) -> pd.DataFrame | None:
    rows = [
        (a.trial, a.segment, t.time, t.code, t.name) for a in session.attempts for t in a.triggers
    ]
    has_triggers = session.header.protocol.get("triggers")
    return pd.DataFrame(rows, columns=list(_TRIGGERS)) if has_triggers else None


def _of_events(kind: str, columns: Columns) -> DerivedTable:
    return DerivedTable(kind, lambda session, _: events_table(session, kind), columns, shared=True)


TRIALS = DerivedTable("trials", lambda _, trials: trials, TRIALS_TABLE, shared=True)
DWELL = DerivedTable("dwell", lambda session, _: dwell_table(session), SCORED_DWELL, shared=True)
# It takes the task's account of each trial, so scoring makes it, and hands it to `table_files`.
TIME_COURSES = DerivedTable("time_courses", lambda *_: None, COURSES_TABLE, shared=True)
TABLES = (
    TRIALS,
    DWELL,
    DerivedTable("fixations", lambda session, _: fixations_table(session), _FIXATIONS, shared=True),
    _of_events("saccades", SACCADES),
    _of_events("microsaccades", SACCADES),
    _of_events("blinks", BLINKS),
    DerivedTable("event_counts", lambda own, _: event_counts_table(own), EVENT_COUNTS, shared=True),
    TIME_COURSES,
    DerivedTable("timing", _timing, _TIMING),
    DerivedTable("keys", _keys, _KEYS),
    DerivedTable("triggers", _triggers, _TRIGGERS),
)
SHARED = tuple(table for table in TABLES if table.shared)


def table_files(
    session: GazeSession,
    trials: pd.DataFrame,
    factors: Sequence[str],
    made: Mapping[str, pd.DataFrame],
) -> dict[str, str]:
    """Make each table that the session has, as CSV text by file name.

    Where the `trials` have `factors`, every other table's rows get their trial's condition.
    Those that are already `made` are given by name.
    """
    conditions = condition_names(trials, factors).set_axis(trials["trial"])
    files = {}
    for table in TABLES:
        rows = made[table.name] if table.name in made else table.make(session, trials)
        if rows is not None:
            if factors and table is not TRIALS and "trial" in rows:
                rows = rows.assign(condition=rows["trial"].map(conditions))
            files[table.file] = to_csv(labelled(session, rows))
    return files
