"""The analysis of capacity, which serves all three change-detection tasks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt
from gazespan.core.results import Column, Columns
from gazespan.models.capacity.adaptive import Chooser
from gazespan.models.capacity.hierarchy import MEASURES
from gazespan.models.capacity.people import People, simulate_fits
from gazespan.paradigms.analysis import Analysis, with_names
from gazespan.paradigms.change_detection.change_rates import change_rates, guess_levels
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.running.observer import draw_adult
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.scoring import wording
from gazespan.paradigms.change_detection.scoring.counting import with_counts
from gazespan.paradigms.change_detection.scoring.estimates import estimate_each
from gazespan.paradigms.change_detection.scoring.result import CapacityResult, k_leads
from gazespan.paradigms.change_detection.scoring.score import score_trials
from gazespan.paradigms.change_detection.tables.rows import clean_rows
from gazespan.paradigms.score import Score
from gazespan.report.section import Stat


class CapacityAnalysis(Analysis):
    simulated_outcomes = ("k", "attention")
    read_table = staticmethod(clean_rows)
    pooled_columns: ClassVar[Columns] = {
        f"pooled_{name}": Column(f"{name}, with the person's group as the prior. Do not test it.")
        for name in MEASURES
    }

    def warm_up(self, protocol: ChangeDetectionProtocol) -> None:
        cells = {"set_size": [2, 4, 2, 4], "n_changes": [0, 0, 1, 1], "block": "warm-up"}
        trials = pd.DataFrame(cells | {"response": ["same", "same", "change", "change"]})
        score_trials(pd.concat([trials] * 10), protocol.model, CapacityOptions())

    def running_estimate(
        self, protocol: ChangeDetectionProtocol, attempts: Sequence[Attempt]
    ) -> Sequence[Stat]:
        trials = pd.DataFrame(attempt.variables() for attempt in attempts)
        if "validity" not in trials:
            return score_trials(trials, protocol.model, CapacityOptions()).headline[:2]
        return [
            replace(stat, label=f"{stat.label}, {validity}")
            for validity, own in trials.groupby("validity")
            for stat in score_trials(own, protocol.model, CapacityOptions()).headline[:1]
        ]

    def halves(
        self,
        trials: pd.DataFrame,
        person: np.ndarray,
        options: CapacityOptions,
        answers: Collection[str],
    ) -> pd.Series | None:
        rows = trials if "n_trials" in trials else with_counts(trials)
        if (rows["n_trials"] > 1).any():  # the table holds counts
            return None
        cell = [person, rows["set_size"], rows["n_changes"], rows["n_trials"]]
        if (levels := guess_levels(rows, person, options)) is not None:
            cell.append(levels)
        return rows.groupby(cell).cumcount() % 2

    def concerns(self, whole: Score, conditions: Sequence[Score]) -> Sequence[str]:
        """Conditions that differ in K fit poorly when pooled, which is no fault of the session."""
        if whole.values.k_status == "by cue" and not any(c.values.measured for c in conditions):
            return [*whole.concerns, "No condition has an estimate of capacity."]
        fitted = [each.values for each in conditions if each.values.fit_p is not None]
        explained = len(fitted) > 1 and not any(each.fit_problem for each in fitted)
        if explained and whole.values.fit_problem in ("gives up", "false alarms", "other"):
            return [text for text in whole.concerns if text not in wording.PROBLEMS.values()]
        return whole.concerns

    def simulate_capacity(
        self,
        protocol: ChangeDetectionProtocol,
        k: np.ndarray,
        attention: np.ndarray,
        n_trials: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if protocol.design.stop_at_width:
            raise InputError(
                f"{protocol.task} sets its own length, with design.stop_at_width. Remove that "
                "setting to compare it with other tasks, or plan it alone."
            )
        # Rounding the running total keeps the session's length, even with few trials in a cell.
        totals = np.rint(protocol.crossed.n_trials.cumsum() * n_trials / protocol.n_trials)
        design = protocol.crossed.with_trials(np.diff(totals, prepend=0))
        adults = pd.DataFrame(draw_adult(design.whole_display, rng) for _ in k)
        guess, ideal = adults["guess"].to_numpy(), adults["guessing"].eq("ideal").to_numpy(float)
        people = People(k, attention, guess, uninformed=guess, ideal=ideal)
        chooser = Chooser(design) if protocol.design.adaptive else None
        return simulate_fits(design, [people], rng, chooser)[0].k_effective

    def score_each(
        self, rows: pd.DataFrame, number: np.ndarray, task: str, options: CapacityOptions
    ) -> list[Score]:
        results = (each.values for each in estimate_each(rows, number, task, options))
        return [Score(result, concerns=wording.concerns(result)) for result in results]

    def shown(self, results: Sequence[CapacityResult]) -> list[str]:
        k = ["k", "k_low", "k_high", "k_status"]
        effective = ["k_effective", "k_effective_low", "k_effective_high"]
        names = ["n_trials", "n_missed", *(k + effective if k_leads(results) else effective + k)]
        names += ["formula_k", "formula_sizes", "d_prime", "criterion"]
        names += ["attention", "attention_low", "attention_high"]
        names += ["rt_ms", "roc_area", "fit_problem"]
        needed = {
            "n_missed": any(each.n_missed for each in results),
            "formula_sizes": len(wording.formula_sizes(results)) > 1,
            "attention": results[0].model == "partial-report",
            "rt_ms": any(each.rt_ms for each in results),
            "roc_area": any(each.roc_area for each in results),
            "fit_problem": any(each.fit_problem for each in results),
        }
        return [name for name in names if needed.get(name, True)]

    def cautions(
        self, scores: dict[str, Score], rows: pd.DataFrame, options: CapacityOptions
    ) -> list[str]:
        results = {name: score.values for name, score in scores.items()}
        every = list(results.values())
        on_ridge = [each for each in every if each.measured and not each.separable]
        advice = wording.advice(on_ridge) if on_ridge else ""
        own = {name: _of_one(each, advice) for name, each in results.items()}
        return [*_of_all(every, rows, options), *with_names(own)]


def _of_all(
    results: Sequence[CapacityResult], rows: pd.DataFrame, options: CapacityOptions
) -> Iterator[str]:
    if any(each.n_missed for each in results):
        yield f"Some trials had no answer in time (n_missed). {wording.MISSES_ALLOWED_FOR}"
    if len(sizes := wording.formula_sizes(results)) == 1:
        yield f"formula_k is {results[0].formula} ({sizes[0]})."
    if results[0].model != "partial-report":
        yield "This task does not identify attention: report attention_low to attention_high."
    elif options.guessing == "ideal" or options.detection != "continuous":
        yield "Partial report has one model: --guessing and --detection do not apply."
    yield from wording.other_task_warning(results)
    if options.guess_by:
        return
    if options.guessing and change_rates(rows, rows.index.to_numpy()) is not None:
        yield (
            "Blocks differ in their change rate, and with --guessing they share one guessing "
            "rate, which biases K. Leave --guessing out, or name the column with --guess-by."
        )
    elif any(each.guesses for each in results):
        yield "Blocks differ in their change rate, so each rate has its own guessing rate."


def _of_one(values: CapacityResult, advice: str) -> Iterator[str]:
    status, problem = values.k_status, values.fit_problem
    if status == "no fit":
        yield f"Not fitted: {values.no_fit}."
    if status == "chance" and problem != "reversed":
        yield "Responses are no better than chance, so there is no k."
    if status == "lower bound":
        yield "The data set no upper limit on K: report 'at least k_low'."
    if values.measured and not values.separable:
        yield f"K cannot be told from attention: report k_effective (attention × K). {advice}"
    if values.leans_on_prior:
        yield wording.PRIOR_AT_WORK
    if problem == "false alarms" and values.method == "ml" and values.guessing == "equal":
        yield f"{wording.PROBLEMS[problem]} Compare --guessing ideal."
    elif problem:
        yield wording.PROBLEMS[problem]
