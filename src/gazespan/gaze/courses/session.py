"""A session's time courses, and its values in the protocol's windows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazespan.core.gaze_measures import ByTrial
from gazespan.core.protocol import GazeSettings
from gazespan.core.records import Attempt
from gazespan.core.time_course import TimeCourse
from gazespan.gaze.areas import Floats
from gazespan.gaze.courses.brightness import Photometer
from gazespan.gaze.courses.courses import BRIGHTNESS, LOOK, PUPIL, Courses, X, Y
from gazespan.gaze.courses.epochs import Span, grid
from gazespan.gaze.courses.facts import CourseFacts
from gazespan.gaze.courses.pupil import faults, pupil_trial
from gazespan.gaze.courses.roles import GazeRoles
from gazespan.gaze.courses.trial import STEP_MS, Recipe, TrialSignals, phase_keys
from gazespan.gaze.courses.windows import VALUE, as_measure, in_window
from gazespan.gaze.scoring.session import GazeSession

_LONGEST_MS = 10_000  # unless the protocol asks for more
_BEFORE, _FIRST_MOMENT = (-200, 0), (0, 100)  # the second is before the pupil or eye can respond
_NEARLY_ALL = 0.9
_MOST_AOIS = 12


@dataclass(frozen=True)
class SessionCourses:
    courses: Courses  # a row for each trial, labelled by `trial` and `condition`
    facts: CourseFacts
    windows: list[ByTrial]
    cautions: list[str]


def session_courses(
    session: GazeSession,
    settings: GazeSettings,
    roles: Mapping[int, GazeRoles],
    photometer: Photometer,
    by_condition: bool,
    gaze_fault: str | None = None,
) -> SessionCourses | None:
    """Cut and clean an epoch from each trial. None if no trial has one.

    Parameters
    ----------
    session
        With its offsets estimated.
    settings
        The protocol's, which may set the epoch and name windows.
    roles
        The trials to use, by number and in order.
    photometer
        For this session's background and pictures.
    by_condition
        Whether the curves are the session's conditions, between which windows are compared.
    gaze_fault
        Any reason to distrust where gaze was, to go with the result.
    """
    by_number = {each.trial: each for each in session.attempts}
    attempts = [by_number[trial] for trial in roles]
    phase = _zero_phase(attempts, settings.time_course.phase)
    if not (attempts := [each for each in attempts if each.first_phase(phase)]):
        return None
    has_before = any(each.phases[0].name != phase for each in attempts)
    baseline = settings.time_course.baseline_ms or (_BEFORE if has_before else _FIRST_MOMENT)
    measures = {s["segment"]: (s["tracker"] or {}).get("pupil") for s in session.logged("segment")}
    numbers = _phase_numbers(session, attempts, phase)
    recipe = Recipe(phase, baseline, settings.blink_margin_ms, measures, photometer, numbers)
    epochs, pupils, windows = [], [], []
    for attempt in attempts:
        trial = TrialSignals(session, attempt, roles[attempt.trial], recipe)
        span = _span(trial, settings.time_course)
        epochs.append((times := grid(span, STEP_MS), trial.at(times)))
        pupils.append(pupil_trial(trial.pupil, span, baseline))
        windows.append({name: in_window(trial, each) for name, each in settings.windows.items()})
    labels = [(each.trial, roles[each.trial].curve) for each in attempts]
    courses = _stacked(epochs, pd.DataFrame(labels, columns=["trial", "condition"]))
    if np.isnan(courses.signals[X]).all():
        return None

    # Percentages are of the mean baseline, since a trial's own would inflate it if it was small.
    # Each sitting has its own, since the pupil's units change with the camera and the rig.
    sizes, sittings = pd.DataFrame(pupils)["baseline"], np.array([a.segment for a in attempts])
    relative = sizes / sizes.groupby(sittings).transform("median")
    reasons = faults([p._replace(baseline=r) for p, r in zip(pupils, relative, strict=True)])
    baselines = sizes.where(np.array(reasons) == "").to_numpy()
    scale = 100 / pd.Series(baselines).groupby(sittings).transform("mean").to_numpy()
    courses.signals[PUPIL] = (courses.signals[PUPIL] - baselines[:, None]) * scale[:, None]
    if not (abs(courses.signals[PUPIL]) > 1e-6).any():  # the mouse's pupil is a constant
        del courses.signals[PUPIL]
        scale[:] = math.nan

    known = [*dict.fromkeys(p.name for each in attempts for p in each.phases)]
    known += [name.removeprefix(LOOK) for name in courses.looks]
    declared, compared = [], courses if by_condition else courses.labelled(condition="")
    for name, window in settings.windows.items():
        values = pd.DataFrame([each[name] for each in windows], dtype=float)
        values = values.reindex(columns=[VALUE, X, Y, BRIGHTNESS])
        if window.signal == PUPIL:
            values[VALUE] = (values[VALUE] - baselines) * scale
        declared.append(as_measure(name, window, values, compared.labels, sorted(known)))
    facts = CourseFacts(
        phase=phase,
        phases_ms=_steady_phases(attempts, phase, courses.times_ms[-1]),
        baseline_from_ms=baseline[0],
        baseline_to_ms=baseline[1],
        n_trials=len(attempts),
        pupil_recorded_as=measures.get(attempts[0].segment),
        pupil_left_out=Counter(filter(None, reasons)),
        gaze_fault=gaze_fault,
    )
    cautions = []
    if (named := settings.time_course.phase) not in (None, phase):
        cautions.append(
            f"No trial has the phase '{named}' that gaze.time_course names. Time courses and their "
            f"baselines are aligned to '{phase}' instead."
        )
    return SessionCourses(courses, facts, declared, cautions)


def _zero_phase(attempts: Sequence[Attempt], named: str | None) -> str:
    """By default, the first phase after the cross that has AOIs and is in nearly all trials.

    Where their order varies, as with a cue before or after the sample, it is the one that is never
    far from the first. Otherwise some trials' baselines would lie in their delay.
    """
    counts = Counter(name for each in attempts for name in {phase.name for phase in each.phases})
    if named and named in counts:
        return named
    latest: dict[str, float] = {}
    for attempt in attempts:
        common = [p for p in attempt.phases if counts[p.name] >= _NEARLY_ALL * len(attempts)]
        shown = [phase for phase in common if phase.name not in ("blank", "fixation")]
        chosen = [phase for phase in shown if phase.aois] or shown or common
        for name, onset in {phase.name: phase.onset for phase in reversed(chosen)}.items():
            latest[name] = max(onset - chosen[0].onset, latest.get(name, 0))
    return min(latest, key=latest.__getitem__, default="")


def _phase_numbers(
    session: GazeSession, attempts: Sequence[Attempt], zero: str
) -> dict[tuple[str, int], int]:
    """In order, from time 0. A cue in some trials never has the number of the test in others."""
    latest: dict[tuple[str, int], int] = {}
    for keys in (phase_keys(a) for a in attempts if not any(map(session.is_aside, a.phases))):
        for place, key in enumerate(keys, -keys.index((zero, 0))):
            latest[key] = max(place, latest.get(key, place))
    ordered = sorted(latest, key=lambda key: (latest[key], key))
    return {key: n - ordered.index((zero, 0)) for n, key in enumerate(ordered)}


def _span(trial: TrialSignals, settings: TimeCourse) -> Span:
    last = None if settings.phase or settings.to_ms else trial.roles.last_phase
    start = max(settings.from_ms, trial.start_ms)
    return start, min(trial.end_of(last) - STEP_MS / 2, settings.to_ms or _LONGEST_MS)


def _steady_phases(attempts: Sequence[Attempt], zero: str, last_ms: float) -> dict[str, float]:
    """The other phases that start at the same time in nearly all trials."""
    onsets = [{phase.name: phase.onset for phase in reversed(each.phases)} for each in attempts]
    table = pd.DataFrame(onsets)
    times = table.drop(columns=zero).sub(table[zero], axis=0) * 1000
    usual = times.median()
    is_steady = ((times - usual).abs() <= STEP_MS).mean() >= _NEARLY_ALL
    return dict(usual[is_steady & usual.between(0, last_ms)].sort_values().round())


def _stacked(epochs: Sequence[tuple[Floats, dict[str, Floats]]], labels: pd.DataFrame) -> Courses:
    times = np.unique(np.concatenate([own for own, _ in epochs]))
    names = Counter(name for _, signals in epochs for name in signals)
    rare = [name for name, _ in names.most_common() if name.startswith(LOOK)][_MOST_AOIS:]
    stacked = {n: np.full((len(epochs), len(times)), np.nan) for n in names if n not in rare}
    for row, (own, signals) in enumerate(epochs):
        columns = times.searchsorted(own)
        for name in signals.keys() & stacked.keys():
            stacked[name][row, columns] = signals[name]
    return Courses(times, stacked, labels)
