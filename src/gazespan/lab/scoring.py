"""Scores a session from its raw files, which it only reads, and writes derived/."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pydantic_core

from gazespan.core.errors import InputError
from gazespan.core.protocol import fingerprint
from gazespan.core.scoring import ScoringOptions
from gazespan.lab.tasks import paradigm_of
from gazespan.paradigms.score import Score
from gazespan.report import session as shared
from gazespan.report.page import Page
from gazespan.report.quality import Quality, measure, review_reasons
from gazespan.store import derived
from gazespan.store.layout import DERIVED
from gazespan.store.reader import StoredSession, read_session

_DEFAULTS = ScoringOptions()


@dataclass(frozen=True)
class Scored:
    session: StoredSession
    trials: pd.DataFrame
    score: Score
    quality: Quality
    page: Page  # all but its sections
    result: dict[str, Any]  # its entry in scores.json


@dataclass(frozen=True)
class Reported:
    page: Page  # all but its sections
    result: dict[str, Any]
    report: Path
    notes: list[str]


def to_json(results: list[dict[str, Any]]) -> str:
    """numpy's numbers become plain ones, and NaN becomes null."""
    return pydantic_core.to_json(
        {"results": results}, indent=1, inf_nan_mode="null", fallback=lambda value: value.tolist()
    ).decode()


def score_session(
    folder: Path, options: ScoringOptions = _DEFAULTS, task: str | None = None
) -> Scored:
    """Writes nothing. `task` is the protocol of a task that is not built in."""
    session = read_session(folder)
    header = session.header
    paradigm = paradigm_of(header, task)
    trials = derived.trials_table(session, lambda attempt: paradigm.measures(session, attempt))
    kept = trials.loc[[attempt.scored for attempt in session.attempts]].reset_index(drop=True)
    score = paradigm.score(kept, session, options)
    quality = measure(session, paradigm.protocol.review)
    reasons = [*score.concerns, *review_reasons(session, quality, paradigm.protocol.review)]
    page = Page(
        title=f"{header.participant}: {header.task}, visit {header.visit}",
        subtitle=f"{header.created[:16].replace('T', ', ')} · {len(kept)} trials"
        + ("" if quality.accuracy is None else f" · {quality.accuracy:.0%} correct"),
        simulated=shared.what_is_simulated(header),
        cautions=list(shared.cautions(session, quality)),
        headline=score.headline,
        summary=score.summary,
        review_reasons=reasons,
    )
    result = {
        "participant": header.participant,
        "task": header.task,
        "visit": header.visit,
        "simulated": header.simulated,
        "finished": session.finished,
        "protocol": fingerprint(header.protocol),
        "verdict": "review" if reasons else "keep",
        "review_reasons": reasons,
        **score.values,
        "quality": asdict(quality),
        "options": asdict(options),
    }
    return Scored(
        session, trials, score, quality, page, json.loads(to_json([result]))["results"][0]
    )


def write_derived(scored: Scored) -> Reported:
    session, notes = scored.session, []

    def write(name: str, text: str) -> Path:
        path = session.folder / DERIVED / name
        try:
            written = derived.replace_file(path, text)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. The raw data are untouched; "
                f'put that right, then run: gazespan score "{session.folder}"'
            ) from error
        if written != path:
            notes.append(f"{name} is open in another program, so the new one is {written.name}.")
        return written

    # The tables come first: should a chart fail, the numbers are there.
    write("trials.csv", derived.to_csv(scored.trials))
    write("dwell.csv", derived.to_csv(derived.dwell_table(session)))
    write("timing.csv", derived.to_csv(derived.timing_table(session)))
    write("scores.json", to_json([scored.result]))
    sections = [
        *scored.score.sections(),
        shared.gaze_section(session, scored.quality),
        shared.timing_section(session),
        shared.record_section(session),
    ]
    report = write("report.html", replace(scored.page, sections=sections).html())
    return Reported(scored.page, scored.result, report, notes)


def report_session(
    folder: Path, options: ScoringOptions = _DEFAULTS, task: str | None = None
) -> Reported:
    return write_derived(score_session(folder, options, task))
