"""Scores a session in one pass: read its raw files, fit, then write derived/."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from pydantic import Field, InstanceOf

from gazespan.core.errors import InputError
from gazespan.core.gaze_measures import GazeMeasure, gaze_columns, summarise
from gazespan.core.parts import Parts
from gazespan.core.protocol import fingerprint
from gazespan.core.records import Attempt, Item
from gazespan.core.results import Result, cells, column, to_json, unclashed
from gazespan.core.scoring import ScoringOptions
from gazespan.core.words import count
from gazespan.gaze.courses.facts import CourseFacts, courses_table
from gazespan.gaze.courses.session import SessionCourses
from gazespan.gaze.scoring.rates import event_rates
from gazespan.gaze.scoring.session import GazeSession, prepare_gaze
from gazespan.lab.scoring.parts import score_with_parts
from gazespan.lab.scoring.session_tables import TIME_COURSES, table_files
from gazespan.lab.scoring.stamp import REPORT, SCORES, inputs_of, stamp_of
from gazespan.lab.scoring.time_courses import time_courses
from gazespan.lab.tasks import OWN, ParadigmType, Task, paradigm_name, paradigm_of
from gazespan.paradigms.paradigm import Paradigm
from gazespan.report import session as shared
from gazespan.report.charts import chart
from gazespan.report.conditions import outcomes_table
from gazespan.report.data_viewer import write_viewer_files
from gazespan.report.gaze_measures import gaze_measures_sections
from gazespan.report.page import Page
from gazespan.report.quality import Quality, measure_quality, review_reasons
from gazespan.report.replay import replay_section
from gazespan.report.section import Section, Table
from gazespan.report.time_courses import time_course_sections
from gazespan.simulate.observer import Truth
from gazespan.store import derived
from gazespan.store.layout import DERIVED, EVENTS
from gazespan.store.reader import DamagedSession, StoredSession, read_header, read_session


class SessionResult(Result):
    """A session's entry in scores.json, where the task's values stand beside these."""

    participant: str
    task: str
    visit: int | str
    simulated: bool
    finished: bool
    protocol: str  # its fingerprint
    scripts: dict[str, str]  # as StoredSession has them
    verdict: str = column("keep, or review.")
    review_reasons: list[str] = column("Why the session deserves a look.")
    folder_notes: list[str]
    counterbalancing: int = column("The condition of the counterbalancing, from 1.")
    quality: Quality
    gaze_measures: list[GazeMeasure] = Field(default_factory=list)
    time_course: CourseFacts | None = None
    options: dict[str, Any]
    values: Result = Field(exclude=True)
    parts: InstanceOf[Parts] = Field(exclude=True)

    def plain(self, details: bool = True) -> dict[str, Any]:
        ours = super().plain() | self.parts.plain()
        return ours | unclashed(self.values.plain(details), _RESERVED, "task_{}")

    def row(self) -> dict[str, Any]:
        """Return it as a row of a table."""
        plain = self.plain() | self.parts.columns()
        del plain["gaze_measures"]
        return cells(plain) | gaze_columns(self.gaze_measures)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], model: type[Result]) -> SessionResult:
        names = {f"task_{name}": name for name in _RESERVED}
        own = {names.get(k, k): value for k, value in plain.items() if k not in _RESERVED}
        ours = {name: plain[name] for name in cls.model_fields if name in plain.keys() & _RESERVED}
        return cls(**ours, values=model.model_validate(own), parts=Parts.from_plain(plain, model))


# A task's value with one of these names gets task_ before it.
_RESERVED = {name for name, each in SessionResult.model_fields.items() if not each.exclude}
_RESERVED |= {each.name for each in fields(Parts)}


@dataclass(frozen=True)
class AnalysedSession:
    """A session that has been read and fitted, of which nothing is written yet."""

    session: GazeSession
    trials: pd.DataFrame
    sections: Callable[[], Sequence[Section]]  # the task's, drawn only when a page is wanted
    page: Page  # all but its sections
    result: SessionResult
    inputs: bytes  # all that the result depends on
    paradigm: Paradigm[Any]
    courses: SessionCourses | None

    @cached_property
    def tables(self) -> dict[str, str]:
        """As CSV text, by file name."""
        made = {TIME_COURSES.name: courses_table(self.courses.courses)} if self.courses else {}
        return table_files(self.session, self.trials, self.result.parts.factors, made)


@dataclass(frozen=True)
class Reported:
    page: Page  # all but its sections
    result: SessionResult
    report: Path
    notes: list[str]

    @property
    def conditions(self) -> Table | None:
        results = self.result.parts.by_name
        return outcomes_table(results) if len(results) > 1 else None


def warm_up(task: Task) -> None:
    """Compile and load now what a participant would otherwise wait for, in or after the trials."""
    for module in ("gazespan.gaze.kernel", "scipy.ndimage"):
        importlib.import_module(module)
    task.paradigm.analysis.warm_up(task.protocol)
    chart(lambda figure: figure.subplots(), "").file("svg")


def session_trials(session: StoredSession, paradigm: Paradigm[Any] | None) -> pd.DataFrame:
    def own_columns(attempt: Attempt) -> Item:
        if paradigm is None:
            return attempt.item
        columns = paradigm.trial_reader(paradigm).columns(attempt.item)
        measured = attempt.status == "completed" and attempt.has_gaze
        return columns | paradigm.measures(session, attempt) if measured else columns

    return derived.trials_table(session, own_columns)


def score_session(
    folder: Path, given: Mapping[str, Any] | None = None, task: str | None = None
) -> AnalysedSession:
    """Read a session and fit it. Nothing is written.

    Parameters
    ----------
    folder
        The session's.
    given
        Scoring options, by name.
    task
        The protocol or script of a lab's own task, if it is not in the lab folder.
    """
    header = read_header(folder)
    paradigm = paradigm_of(header, folder, task)
    options = paradigm.options_model.among(given or {})
    # Hash the inputs first, so that a file which grows meanwhile does not count as scored.
    inputs = inputs_of(folder, header, type(paradigm), options)
    session = _read(folder, paradigm, options)
    trials = session_trials(session, paradigm)

    score, parts = score_with_parts(paradigm, session, trials, options)
    header, review = session.header, paradigm.protocol.review
    quality = measure_quality(session, review)
    reasons = [*score.concerns, *review_reasons(session, quality, review)]
    courses = time_courses(paradigm, session, trials, parts.factors)
    measured = [*event_rates(session, trials, parts.factors), *(courses.windows if courses else ())]
    scored_trials = trials.loc[[attempt.scored for attempt in session.attempts]]
    page = Page(
        title=f"{header.participant}: {header.task}, visit {header.visit}",
        subtitle=f"{header.created[:16].replace('T', ', ')} · {count(session.n_done, 'trial')}"
        + ("" if quality.accuracy is None else f" · {quality.accuracy:.0%} correct"),
        simulated=shared.what_is_simulated(header, Truth.model_fields),
        cautions=[*shared.cautions(session, quality), *(courses.cautions if courses else ())],
        headline=score.headline,
        summary=score.summary,
        review_reasons=reasons,
    )
    result = SessionResult(
        **header.model_dump(include={"participant", "task", "visit", "simulated"}),
        finished=session.finished,
        protocol=fingerprint(header.protocol),
        scripts=session.scripts,
        verdict="review" if reasons else "keep",
        review_reasons=reasons,
        folder_notes=session.notes,
        counterbalancing=header.condition + 1,
        quality=quality,
        gaze_measures=summarise(measured, scored_trials, parts.factors),
        time_course=courses.facts if courses else None,
        options=asdict(replace(options, pool=())),
        values=score.values,
        parts=parts,
    )
    return AnalysedSession(session, trials, score.sections, page, result, inputs, paradigm, courses)


def _read(folder: Path, paradigm: Paradigm[Any], options: ScoringOptions) -> GazeSession:
    stored, reader = read_session(folder), paradigm.trial_reader(paradigm)
    unsound = [attempt.trial for attempt in stored.scored if not reader.is_sound(attempt)]
    if unsound and paradigm_name(type(paradigm)) != OWN:  # a lab's may have trials of other kinds
        raise DamagedSession(folder / EVENTS, f"trial {unsound[0]} is not one of this task's")
    margin_ms = paradigm.protocol.gaze.blink_margin_ms
    asides = [scene.name for scenes in paradigm.asides().values() for scene in scenes]
    return prepare_gaze(stored, paradigm.gaze_targets, margin_ms, options, asides)


def write_derived(scored: AnalysedSession, out: Path | None = None) -> Reported:
    """Write a session's derived/, waiting for any other command that is doing so.

    With `out`, the files go there instead, and the session's folder is only read.
    """
    session, notes = scored.session, []
    folder = out or session.folder / DERIVED

    def write(name: str, text: str) -> Path:
        place = derived.replace_file(folder / name, text)
        if place.name != name:
            notes.append(f"{name} is open in another program, so the new one is {place.name}.")
        return place

    result = json.loads(to_json(scored.result.plain()))
    try:
        with nullcontext() if out else FileLock(session.folder / ".scoring.lock"):
            for name, text in scored.tables.items():
                write(name, text)
            write(SCORES, to_json({"results": [result]}))  # kept, even if a chart fails
            if not out:
                write_viewer_files(session)
            report = write(REPORT, html := _report(scored))
            files = (text.encode() for text in (*scored.tables.values(), html))
            stamp = stamp_of(scored.inputs, result, files)
            write(SCORES, to_json({"results": [result], "stamp": stamp}))
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror}. The raw data are untouched; put that "
            f'right, or add --out FOLDER, and run: gazespan score "{session.folder}"'
        ) from error
    return Reported(scored.page, scored.result, report, notes)


def _report(scored: AnalysedSession) -> str:
    session, reader = scored.session, scored.paradigm.trial_reader(scored.paradigm)
    sections = [
        *scored.sections(),
        *time_course_sections(scored.courses),
        shared.gaze_section(session, scored.result.quality),
        *gaze_measures_sections(scored.result.gaze_measures),
        replay_section(session, reader.scene_of, reader.answer_names(), reader.marks),
        shared.timing_section(session),
        shared.record_section(session),
    ]
    return replace(scored.page, sections=sections).html()


def report_session(
    folder: Path, given: Mapping[str, Any] | None = None, task: str | None = None
) -> Reported:
    """Read a session, fit it, and write derived/. The arguments are those of `score_session`."""
    return write_derived(score_session(folder, given, task))


def lasting_options(folder: Path, kind: ParadigmType, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options, keeping those such as --thorough from the last scoring."""
    try:
        last = json.loads((folder / DERIVED / SCORES).read_bytes())["results"][0]["options"]
        return {**given, **{name: True for name in kind.options_model.lasting if last.get(name)}}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return dict(given)
