"""Answers a planner's question, as values and as a page."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import fingerprint
from gazespan.paradigms.change_detection.paradigm import ChangeDetection
from gazespan.paradigms.trains.paradigm import Trains
from gazespan.report.page import Page
from gazespan.study.planning.capacity import forecast_capacity
from gazespan.study.planning.capacity_page import capacity_page
from gazespan.study.planning.display import length_stat
from gazespan.study.planning.length import rehearse
from gazespan.study.planning.question import Question
from gazespan.study.planning.strategies import forecast_strategies
from gazespan.study.planning.strategies_page import strategies_page
from gazespan.study.progress import Track

_TITLE = "Plan for"


def forecast(question: Question, track: Track) -> tuple[dict[str, Any], Page]:
    """`track` wraps long work, given its length and a description, to show progress."""
    task = question.task
    protocol = fingerprint(task.protocol.model_dump(mode="json"))
    values: dict[str, Any] = {
        "task": task.name,
        "simulated": True,
        "seed": question.seed,
        "protocol": protocol,
        "power": question.power,
        "alpha": question.alpha,
    }
    page = Page(
        title=f"{_TITLE} {task.name}",
        subtitle=f"{task.source.name}, protocol {protocol}, with --seed {question.seed}.",
        simulated="A forecast for an assumed population. No person took part.",
    )
    if task.paradigm is ChangeDetection:
        values |= forecast_capacity(question)
        page = capacity_page(page, values)
    elif task.paradigm is Trains:
        values |= forecast_strategies(question, track)
        page = strategies_page(page, values)
    else:
        question.refuse("sd", "mix", "compare", "difference")
        rehearsal = rehearse(question, task)
        values |= {"n_trials": rehearsal.n_trials, "minutes": rehearsal.minutes(rehearsal.n_trials)}
        page = replace(
            page,
            headline=[length_stat(values)],
            summary=[
                "For a task of your own, only the length is forecast. To see how well it "
                "measures, run `gazespan pilot` with --participants."
            ],
        )
    return values | {"warnings": list(page.cautions)}, page


def check_page_path(path: Path) -> None:
    """An earlier plan may be replaced, and nothing else."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--out names the page to write, and {path} is none. Try plan.html.")
    if path.exists():
        with path.open("rb") as file:
            if f"<title>SIMULATED: {_TITLE} ".encode() not in file.read(2000):
                raise InputError(f"{path} exists, and is not a plan. Give --out a new name.")
