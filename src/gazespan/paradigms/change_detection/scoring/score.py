"""Scoring one session of a change-detection task."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.scoring import wording
from gazespan.paradigms.change_detection.scoring.counting import with_counts
from gazespan.paradigms.change_detection.scoring.estimates import estimate_each
from gazespan.paradigms.change_detection.scoring.report import (
    capacity_sections,
    speed_and_confidence,
)
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.score import Score
from gazespan.store.derived import trials_table
from gazespan.store.reader import StoredSession


def score_trials(
    trials: pd.DataFrame, task: str, options: CapacityOptions, missed: pd.DataFrame | None = None
) -> Score:
    """Score completed, non-practice trials.

    They have `set_size`, `n_changes`, `response` ("change" or "same") and, if gaze was recorded,
    `unseen`. `missed` are the trials that had no answer in time, with the same columns.
    """
    rows = trials
    if len(trials) and (odd := set(trials["response"]) - {"change", "same"}):
        raise InputError(
            f"A trial's response is {odd.pop()!r}. The script's trial must return the answer that "
            "is 'change' or 'same'."
        )
    if missed is not None and len(missed):
        # Stacked as objects, so that a label of 1 does not become 1.0 where `missed` lacks it.
        rows = pd.concat([trials.astype(object), missed.astype(object)], ignore_index=True)
    if len(rows):
        rows = with_counts(rows)
    if not options.guess_by and len(set(rows.get("change_rate", ()))) > 1:
        # The participant was told these rates, so they stay apart under any rule of guessing.
        options = replace(options, guess_by="change_rate")
    (estimate,) = estimate_each(rows, np.zeros(len(rows), int), task, options)
    values, validities = estimate.values, _validities(rows)
    if len(validities) > 1 and values.measured:
        return _by_cue(values)
    is_cued = values.measured and validities & {"valid", "invalid"}
    summary = [wording.CUED_K] if is_cued else wording.summary(values)
    return Score(
        values,
        headline=wording.headline(values),
        summary=[*summary, *wording.missed_text(values)],
        concerns=wording.concerns(values),
        sections=lambda: [*capacity_sections(estimate), *speed_and_confidence(values, rows)],
    )


def _validities(rows: pd.DataFrame) -> set[str]:
    return set(rows.get("validity", ())) & {"valid", "invalid", "neutral"}


def _by_cue(pooled: CapacityResult) -> Score:
    """A fit to a mixture of validities means nothing. It serves only to find a guesser."""
    counted = {"model", "method", "n_trials", "n_missed", "missed_rate", "counts"}
    counted |= {"n_unseen", "unseen_rate", "verified_status"}
    values = CapacityResult(**pooled.model_dump(include=counted), k_status="by cue")
    summary = [wording.CUED_K, *wording.missed_text(values)]
    return Score(values, summary=summary, concerns=wording.concerns(values), is_pooled=False)


def missed_trials(
    paradigm: Paradigm[Any], session: StoredSession, trials: pd.DataFrame
) -> pd.DataFrame | None:
    """The rows of a session's missed trials that go with these completed ones."""
    reader = paradigm.trial_reader(paradigm)
    missed = {a.trial for a in session.attempts if a.done and not a.scored and reader.is_sound(a)}
    if not missed:
        return None
    table = trials_table(session, lambda attempt: reader.columns(attempt.item))
    rows = table[table["trial"].isin(missed)]
    if len(trials) < len(session.scored):  # a lab's own scorer may pass one condition at a time
        for name in rows.dropna(axis=1).columns.intersection(trials.columns).difference(["status"]):
            if len(levels := trials[name].astype(str).unique()) == 1:
                rows = rows[rows[name].astype(str) == levels[0]]
    return rows
