"""Scoring a table of trains trials from anywhere."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from rich.console import Console
from rich.progress import track

from gazespan.core.scoring import ScoringOptions
from gazespan.models import gcm
from gazespan.paradigms.score import TableScores
from gazespan.paradigms.trains.reading import read_trials
from gazespan.paradigms.trains.score import score_trials

__all__ = ["read_trials", "score_table"]

_SHOWN = (
    "participant",
    "n_trials",
    "included",
    "strategy",
    "strategy_margin",
    "strategy_determined",
    "d_prime_d",
    "d_prime_p",
)
_FITS_TO_START_A_WORKER = 6  # a new process takes about as long to start as these take to fit


def score_table(path: Path, options: ScoringOptions) -> TableScores:
    """A result for each participant, in the order of the table."""
    trials = read_trials(path, options)
    notes = list(trials.attrs["notes"])
    if options.by or options.guess_by:
        notes.append("--by and --guess-by are for change detection, and were not used.")
    if options.feedback_dwell:
        notes.append(
            "--feedback-dwell needs a session folder. The table's dwell was used as it is."
        )

    children = [rows for _, rows in trials.groupby("participant", sort=False)]
    worth_starting = len(children) if options.thorough else len(children) // _FITS_TO_START_A_WORKER
    n_workers = max(1, min(joblib.cpu_count(), worth_starting))
    if n_workers > 1:
        gcm.prepare()  # or every worker would compile for itself
    scored = joblib.Parallel(n_workers, return_as="generator")(
        joblib.delayed(_score_child)(rows, options) for rows in children
    )
    console = Console(stderr=True)
    results = []
    for result, concerns in track(
        scored,
        "Fitting models",
        total=len(children),
        console=console,
        transient=True,
        disable=len(children) == 1 or not console.is_terminal,
    ):
        results.append(result)
        notes += [f"{result['participant']}: {concern}" for concern in concerns]
    return TableScores(results, _SHOWN, notes)


def _score_child(rows: pd.DataFrame, options: ScoringOptions) -> tuple[dict[str, Any], list[str]]:
    score = score_trials(rows, options)
    result: dict[str, Any] = {"participant": rows["participant"].iloc[0], "task": "trains"}
    if "simulated" in rows:
        result["simulated"] = bool(rows["simulated"].any())
    return result | score.values, list(score.concerns)
