"""A session's conditions side by side: the task's outcomes, accuracy, speed and gaze."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median

import pandas as pd

from gazespan.core.records import Attempt
from gazespan.core.results import Result
from gazespan.gaze.dwell import NOT_AOIS
from gazespan.report.section import Section, Table, number


def outcomes_table(results: Mapping[str, Result]) -> Table:
    """A row for each condition's result, by the condition's name."""
    every = next(iter(results.values())).list_outcomes()
    outcomes = [each for each in every if any(map(each.of, results.values()))]
    rows = [[name, *map(result.text_of, outcomes)] for name, result in results.items()]
    header = ["Condition", *(outcome.heading for outcome in outcomes)]
    return Table(header, rows, "Each condition is scored by itself. Brackets hold 95% intervals.")


def conditions_section(
    results: Mapping[str, Result], trials: Mapping[str, Sequence[Attempt]]
) -> Section:
    """`trials` are each condition's scored attempts."""
    caveats = [f"{name}: {text}." for name, own in results.items() for text in own.list_caveats()]
    outcomes = [outcomes_table(results)] if results else []
    return Section(
        "Conditions", [*outcomes, *caveats, _answers_table(trials), *_dwell_table(trials)]
    )


def _answers_table(trials: Mapping[str, Sequence[Attempt]]) -> Table:
    rows = []
    for name, attempts in trials.items():
        answers = [attempt.answer for attempt in attempts if attempt.answer]
        marks = [answer.correct for answer in answers if answer.correct is not None]
        times = [1000 * answer.rt_s for answer in answers if answer.correct is not False]
        accuracy, speed = fmean(marks) if marks else None, median(times) if times else None
        rows.append([name, str(len(attempts)), number(accuracy, ".0%"), number(speed, ".0f")])
    header = ["Condition", "Trials", "Correct", "Response time (ms)"]
    return Table(header, rows, "The response time is the median, without wrong answers.")


def _dwell_table(trials: Mapping[str, Sequence[Attempt]]) -> list[Table]:
    rows = [
        (name, attempt.trial, phase.name, sum(on_aois))
        for name, attempts in trials.items()
        for attempt in attempts
        for phase in attempt.phases
        if (on_aois := [ms for aoi, ms in (phase.dwell_ms or {}).items() if aoi not in NOT_AOIS])
    ]
    if not rows:
        return []
    dwell = pd.DataFrame(rows, columns=["condition", "trial", "phase", "ms"])
    by_trial = dwell.groupby(["condition", "phase", "trial"], sort=False)["ms"].sum()
    means = by_trial.groupby(["condition", "phase"], sort=False).mean().unstack(sort=False)
    cells = [[str(name), *(number(ms, ".0f") for ms in own)] for name, own in means.iterrows()]
    caption = "Mean dwell on each phase's areas of interest, in ms. dwell.csv has each area's."
    return [Table(["Condition", *means.columns], cells, caption)]
