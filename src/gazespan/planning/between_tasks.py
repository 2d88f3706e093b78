"""Compares tasks by how well each measures the same people's capacity in the same time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.results import Result
from gazespan.core.streams import Stream, stream
from gazespan.planning.estimates import Length
from gazespan.planning.population import ADULTS, Simulate, described, draw_people
from gazespan.planning.question import Question, Rehearsal

RELIABLE = 0.85
MINUTES = (2, 4, 8, 16, 32)
_FEWEST_TRIALS = 8
_NEARLY_OWN = 0.1  # a length this close to the protocol's own would show nothing more
_PEOPLE = 1000


@dataclass(frozen=True)
class Candidate:
    """A task to compare.

    Parameters
    ----------
    name
        What the page calls it.
    rehearse
        Times a session.
    simulate
        Its analysis's `simulate_capacity`, with the protocol already given.
    """

    name: str
    rehearse: Callable[[], Rehearsal]
    simulate: Simulate


class TaskForecast(Length):
    """A task at its protocol's own length, and at others."""

    task: str
    minutes_to_reliable: float | None  # None if the longest session simulated is not enough
    by_length: list[Length]


class TaskComparison(Result):
    simulations: int
    population: dict[str, dict[str, float]]  # each true value's mean and SD
    reliable: float = RELIABLE
    tasks: list[TaskForecast]


def compare_tasks(candidates: Sequence[Candidate], question: Question) -> TaskComparison:
    """Simulate the population of the `question` in each of the `candidates`."""
    question.refuse("mix", "compare", "measure", "difference", "inclusion")
    people = _people(question)
    return TaskComparison(
        simulations=len(people["k"]),
        population=described(people),
        tasks=[_forecast(each, people, question.seed) for each in candidates],
    )


def _people(question: Question) -> dict[str, np.ndarray]:
    for option, names in (("--set", question.given), ("--sd", question.sd)):
        if unknown := [name for name in names if name not in ADULTS]:
            raise InputError(
                f"Tasks are compared on people who differ in k and attention, so {option} cannot "
                f"take '{unknown[0]}'. Leave it out, or plan one task."
            )
    people = draw_people(question, ADULTS, question.simulations or _PEOPLE)
    if not np.ptp(people["k"] * people["attention"]):
        raise InputError(
            "These people all have the same capacity, so no task could tell them apart. Give "
            "--set and --sd values above 0."
        )
    return people


def _forecast(candidate: Candidate, people: dict[str, np.ndarray], seed: int) -> TaskForecast:
    rng, timed = stream(seed, Stream.BEHAVIOUR), candidate.rehearse()
    true = people["k"] * people["attention"]

    def length(n_trials: int) -> Length:
        found = candidate.simulate(people["k"], people["attention"], n_trials, rng)
        return Length.of(n_trials, timed, true, found)

    counts = {timed.nearest(n) for n in map(timed.trials_in, MINUTES) if n >= _FEWEST_TRIALS}
    counts = {n for n in counts if abs(n / timed.n_trials - 1) > _NEARLY_OWN}
    lengths = {n: length(n) for n in sorted({*counts, timed.n_trials})}
    return TaskForecast(
        **dict(lengths[timed.n_trials]),
        task=candidate.name,
        minutes_to_reliable=minutes_to_reliable(list(lengths.values()), timed),
        by_length=list(lengths.values()),
    )


def minutes_to_reliable(lengths: Sequence[Length], timed: Rehearsal) -> float | None:
    """Interpolate between `lengths`, shortest first, in a session that was `timed`.

    By the Spearman-Brown formula, the odds of reliability grow in proportion to the trials.
    """
    trials, odds = 0, 0.0
    for each in lengths:
        reliability = each.reliability or 0
        next_odds = reliability / max(1 - reliability, 1e-9)
        if reliability >= RELIABLE:
            share = (RELIABLE / (1 - RELIABLE) - odds) / (next_odds - odds)
            return round(timed.minutes(math.ceil(trials + share * (each.n_trials - trials))), 1)
        trials, odds = each.n_trials, next_odds
    return None
