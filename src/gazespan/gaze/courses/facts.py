"""What is stored of a session's time courses: time_courses.csv, and how it was made."""

import numpy as np
import pandas as pd

from gazespan.core.results import Column, Columns, Result, column
from gazespan.gaze.courses.courses import (
    BIAS,
    BRIGHTNESS,
    LOOK,
    PHASE_NUMBER,
    PUPIL,
    Courses,
    X,
    Y,
)

COURSES_TABLE: Columns = {
    "condition": Column("The trials' condition; or, where there are none, the task's own split."),
    "time_ms": Column("The middle of a 20 ms step, from the start of time_course.phase.", "ms"),
    "n_trials": Column("The trials that have gaze at this time."),
    "n_pupil_trials": Column("The trials that have a usable pupil at this time."),
    PUPIL: Column("The change in diameter from the baseline, against the mean baseline.", "%"),
    BIAS: Column("Gaze's shift towards the cue, or the cued or tested item against others.", "deg"),
    X: Column("Gaze, to the right of the centre, after offset correction.", "deg"),
    Y: Column("Gaze, above the centre, after offset correction.", "deg"),
    BRIGHTNESS: Column("The screen's mean luminance against white, estimated from shapes.", "%"),
    PHASE_NUMBER: Column(
        "The phase shown, in order from that of time 0 over all conditions; a mean."
    ),
    f"{LOOK}*": Column("The share of tracked gaze on these AOIs. target: cued or tested.", "%"),
}
_COUNTED = {X: "n_trials", PUPIL: "n_pupil_trials"}


class CourseFacts(Result):
    phase: str = column("The phase whose start is time 0 of the time courses.")
    phases_ms: dict[str, float] = column("When a phase starts, if alike in all trials.", "ms")
    baseline_from_ms: float = column("The start of each trial's baseline.", "ms")
    baseline_to_ms: float = column("Its end.", "ms")
    n_trials: int = column("The scored trials that have gaze, and that phase.")
    pupil_recorded_as: str | None = column("area or diameter. An area is made into a diameter.")
    pupil_left_out: dict[str, int] = column("Trials whose pupil was not used, for this reason.")
    gaze_fault: str | None = column("Why a study leaves out this session's looks and bias.")

    @property
    def pupil_unit(self) -> str:
        return "diameter" if self.pupil_recorded_as else "size"


def courses_table(courses: Courses) -> pd.DataFrame:
    """The mean of each condition's trials, with a row for each time."""
    tables = []
    for condition, own in courses.split():
        curves = {name: own.curve(name) for name in own.signals}
        counts = {column: curves[name].n for name, column in _COUNTED.items() if name in curves}
        means = {name: curve.mean.round(4) for name, curve in curves.items()}
        table = pd.DataFrame({"condition": condition, "time_ms": own.times_ms.astype(int)})
        tables.append(table.assign(**counts, **means)[~np.isnan([*means.values()]).all(axis=0)])
    return pd.concat(tables)


def read_courses(table: pd.DataFrame) -> Courses:
    """A row for each condition of what `courses_table` made."""
    signals = (PUPIL, BIAS, X, Y, BRIGHTNESS, PHASE_NUMBER)
    names = [name for name in table if name in signals or name.startswith(LOOK)]
    row, conditions = table["condition"].fillna("").factorize()
    times, place = np.unique(table["time_ms"].to_numpy(float), return_inverse=True)
    values = np.full((len(names), len(conditions), len(times)), np.nan)
    values[:, row, place] = table[names].to_numpy(float).T
    labels = pd.DataFrame({"condition": [str(each).removeprefix("'") for each in conditions]})
    return Courses(times, dict(zip(names, values, strict=True)), labels)
