"""Scores each condition of a session, and each half of it, with the task's own scorer."""

import contextlib
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from gazespan.core.errors import InputError
from gazespan.core.parts import BLANK, Levels, Parts, half_of, levels_of
from gazespan.core.records import Attempt
from gazespan.core.results import Result, to_json
from gazespan.core.scoring import ScoringOptions
from gazespan.core.words import natural, some
from gazespan.gaze.scoring.session import GazeSession
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.score import Score
from gazespan.report.conditions import conditions_section
from gazespan.report.section import Section
from gazespan.tables.reading import find_column, require_column


def score_with_parts(
    paradigm: Paradigm[Any], session: GazeSession, trials: pd.DataFrame, options: ScoringOptions
) -> tuple[Score, Parts]:
    """Score a session whole and in parts. `trials` has a row for each of its attempts."""

    def score(rows: pd.DataFrame, of: GazeSession) -> Score:
        completed = rows[rows["status"] == "completed"].reset_index(drop=True)
        found = paradigm.score(completed, of, options)
        return replace(found, values=_as_result(found.values, paradigm.result_model))

    def score_part(rows: pd.DataFrame) -> Score | None:
        """A lab's scorer may need every condition, or more trials. A part then has no score."""
        with warnings.catch_warnings(), contextlib.suppress(Exception):
            warnings.simplefilter("ignore")
            return score(rows, _part_of(session, rows))
        return None

    done = trials.loc[[attempt.done for attempt in session.attempts]]
    factors = _factors(paradigm, done, options)
    split = dict(_split(done, factors))
    conditions = {levels: score_part(rows) for levels, rows in split.items()}
    halves = [score_part(rows) for rows in _halves(paradigm, session, done, options)]
    whole = score(done, session)  # last, in case a lab's scorer leaves anything behind
    if len(split) > 1:
        attempts = {levels: _part_of(session, rows).scored for levels, rows in split.items()}
        concerns = paradigm.analysis.concerns(whole, list(filter(None, conditions.values())))
        whole = _with_conditions(replace(whole, concerns=concerns), conditions, attempts)
    results = {levels: each.values for levels, each in conditions.items() if each}
    return whole, Parts(factors, results, [half_of(each.values) if each else {} for each in halves])


def _as_result(values: Any, model: type[Result]) -> Result:
    if isinstance(values, Result):
        return values
    try:
        return model.model_validate(json.loads(to_json(values)))
    except ValidationError as error:
        raise InputError(
            f"The scorer's '{error.errors()[0]['loc'][0]}' does not fit its result_model. "
            "Declare it in a subclass of that model, and set result_model to the subclass."
        ) from error


def _part_of(session: GazeSession, trials: pd.DataFrame) -> GazeSession:
    """Return the session with only these trials, whose index is their place among its attempts."""
    return replace(session, attempts=[session.attempts[place] for place in trials.index])


def _factors(
    paradigm: Paradigm[Any], trials: pd.DataFrame, options: ScoringOptions
) -> tuple[str, ...]:
    """Return the columns that --by names, or else those of the task's factors that are there."""
    if trials.empty or not paradigm.analysis.scores_parts:
        return ()
    named = [require_column(trials, name, "Name one of them in --by.") for name in options.by]
    declared = (find_column(trials, name) for name in paradigm.factors)
    always = [name for name in paradigm.never_pooled if name in trials]
    return tuple(dict.fromkeys([*(named or filter(None, declared)), *always]))


def _split(trials: pd.DataFrame, factors: tuple[str, ...]) -> Iterator[tuple[Levels, pd.DataFrame]]:
    """Yield each condition's trials, with numbered levels in the order of their numbers."""
    groups = levels_of(trials, factors).groupby(list(factors)) if factors else ()
    for levels, rows in sorted(groups, key=lambda group: list(map(natural, group[0]))):
        own = trials.loc[rows.index]
        # A missed trial has no level of a column that comes from the answer, such as `correct`.
        if BLANK not in levels or (own["status"] == "completed").any():
            yield levels, own


def _halves(
    paradigm: Paradigm[Any], session: GazeSession, trials: pd.DataFrame, options: ScoringOptions
) -> list[pd.DataFrame]:
    analysis = paradigm.analysis
    if len(trials) < 2 or not (analysis.scores_parts and paradigm.result_model.list_outcomes()):
        return []
    planned = {name for attempt in session.attempts for name in attempt.item}
    half = analysis.halves(trials, np.zeros(len(trials), int), options, set(trials) - planned)
    return [] if half is None else [trials[half == n] for n in (0, 1)]


def _with_conditions(
    pooled: Score,
    scores: Mapping[Levels, Score | None],
    attempts: Mapping[Levels, Sequence[Attempt]],
) -> Score:
    """Lead the report with each condition's result, since pooling them can mislead."""
    named = {"/".join(levels): score for levels, score in scores.items() if score}
    # Conditions may lead with different measures, which must not be read against each other.
    leads = dict.fromkeys(stat.label for score in named.values() for stat in score.headline[:1])
    headline = [
        replace(stat, label=f"{lead}, {name}")
        for lead in leads
        for name, score in named.items()
        for stat in score.headline
        if stat.label == lead
    ]
    below = " Below Conditions, this page pools them." if pooled.is_pooled else ""
    summary = [f"Each condition is scored by itself.{below}"]
    if failed := ["/".join(levels) for levels, score in scores.items() if not score]:
        summary.append(f"The task's scorer failed on these conditions alone: {some(failed)}.")

    def sections() -> list[Section]:
        results = {name: score.values for name, score in named.items()}
        trials = {"/".join(levels): own for levels, own in attempts.items()}
        apart = (
            Section(name, [block for each in own.sections() for block in each.blocks], folded=True)
            for name, own in named.items()
        )
        rest = pooled.sections() if pooled.is_pooled else apart
        return [conditions_section(results, trials), *rest]

    if not headline:
        return replace(pooled, summary=[*pooled.summary, *summary[1:]], sections=sections)
    if not pooled.is_pooled:
        summary += pooled.summary
    elif pooled.summary:
        summary.append(f"With the conditions pooled: {' '.join(pooled.summary)}")
    return replace(pooled, headline=headline, summary=summary, sections=sections)
