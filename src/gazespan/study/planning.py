"""Answers a planner's question, as values and as a page."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol, fingerprint
from gazespan.core.results import Result
from gazespan.core.rig import Rig
from gazespan.group.cohort import Findings
from gazespan.lab.enrolment import plan_session
from gazespan.lab.pilot import require_known, run_virtually, true_values
from gazespan.lab.tasks import Task
from gazespan.planning.between_tasks import Candidate, compare_tasks
from gazespan.planning.between_tasks_page import comparison_findings
from gazespan.planning.outcome import forecast_outcome
from gazespan.planning.question import Forecast, Question, Rehearsal
from gazespan.report.page import Page
from gazespan.store.reader import read_session
from gazespan.store.writer import create_session

_TITLE = "Plan for"


def forecast(
    tasks: Sequence[Task], rig: Rig, seed: int, given: Mapping[str, str], **asked: Any
) -> tuple[dict[str, Any], Page]:
    """Plan one task, or compare several. `asked` are the other fields of a Question."""
    require_known(tasks, given)
    names = _names(tasks)

    def rehearse(protocol: Protocol, fixed_blocks: Collection[str]) -> Rehearsal:
        return _rehearse(replace(tasks[0], protocol=protocol), rig, seed, given, fixed_blocks)

    question = Question(" and ".join(names), seed, rehearse, given=given, **asked)
    protocols = [fingerprint(task.protocol.model_dump(mode="json")) for task in tasks]
    result: Result
    values: dict[str, Any]
    if len(tasks) == 1:
        result, found = _plan_one(tasks[0], question)
        values = {"task": names[0], "protocol": protocols[0]}
        values |= {"power": question.power, "alpha": question.alpha}
    else:
        candidates = [
            Candidate(
                name,
                partial(_rehearse, task, rig, seed, given, ()),
                partial(task.paradigm.analysis.simulate_capacity, task.protocol),
            )
            for name, task in zip(names, tasks, strict=True)
        ]
        result = compare_tasks(candidates, question)
        found, values = comparison_findings(result), {"protocols": protocols}
    sources = (
        f"{task.source.name}, protocol {protocol}"
        for task, protocol in zip(tasks, protocols, strict=True)
    )
    page = Page(
        title=f"{_TITLE} {', '.join(names)}",
        subtitle=f"{'; '.join(sources)}, with --seed {seed}.",
        simulated="A forecast for an assumed population. No person took part.",
        cautions=found.cautions,
        headline=found.headline,
        summary=found.summary,
        sections=found.sections,
    )
    values |= {"simulated": True, "seed": seed, "warnings": found.cautions}
    return values | result.plain(), page


def _names(tasks: Sequence[Task]) -> list[str]:
    """Protocols of one task are told apart by their files' names."""
    # A variant, such as a task's protocol for children, must not pass for the task itself.
    plain = [t.protocol_name if t.protocol_name.startswith(t.name) else t.name for t in tasks]
    for names in (
        plain if len(tasks) > 1 else [tasks[0].name],
        [task.source.stem for task in tasks],
    ):
        if len(set(names)) == len(tasks):
            return names
    raise InputError("Two of these protocols have the same name. Give each once, or rename one.")


def _plan_one(task: Task, question: Question) -> tuple[Forecast, Findings]:
    paradigm = task.build()
    if question.measure and question.measure not in paradigm.analysis.simulated_outcomes:
        return forecast_outcome(question, task.protocol, paradigm.result_model.list_outcomes())
    return paradigm.forecast(question)


def _rehearse(
    task: Task, rig: Rig, seed: int, given: Mapping[str, str], fixed_blocks: Collection[str]
) -> Rehearsal:
    paradigm = task.build()
    short, n_left_out = paradigm.abridged()
    task = replace(task, protocol=short)
    truth = true_values(task, None, seed, given)
    header, plan = plan_session(task, rig, "plan", 1, "mock", 0, seed, truth)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary) / "session"
        create_session(folder, header, plan)
        run_virtually(folder, task)
        session = read_session(folder)
    shown = [attempt for attempt in session.attempts if attempt.phases]
    gaps = [b.phases[0].onset - a.phases[-1].offset for a, b in pairwise(shown)]
    gap = median(gaps or [0])  # the median ignores breaks
    growing = [a for a in shown if not a.practice and a.block not in fixed_blocks]
    spent = sum(a.phases[-1].offset - a.phases[0].onset + gap for a in growing)
    trial_s = spent / max(1, len({(a.block, a.slot) for a in growing}))
    return Rehearsal(
        seconds=shown[-1].phases[-1].offset + n_left_out * trial_s,
        n_trials=session.n_planned + n_left_out,
        completed=session.n_done / max(1, session.n_planned),
        trial_s=trial_s,
        n_cells=paradigm.n_cells,
    )


def check_page_path(path: Path) -> None:
    """An earlier plan may be replaced, and nothing else."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--out names the page to write, and {path} is none. Try plan.html.")
    if path.exists():
        with path.open("rb") as file:
            if f"<title>SIMULATED: {_TITLE} ".encode() not in file.read(2000):
                raise InputError(f"{path} exists, and is not a plan. Give --out a new name.")
