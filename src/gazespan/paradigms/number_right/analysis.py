"""From trials to each person's result, for sessions, tables, the console and plans.

Rows have `set_size`, `n_choices`, `n_correct`, and `n_missed`, which is 1 for a missed trial.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gazespan.core.records import Attempt
from gazespan.core.words import count, listed
from gazespan.group.cohort import grouped
from gazespan.models.capacity.number_right import Counts, Kind, Model, fit, mean_held, simulate
from gazespan.paradigms.analysis import Analysis
from gazespan.paradigms.number_right.result import NumberRightResult
from gazespan.paradigms.score import Score
from gazespan.report.section import Section, Stat

Values = dict[str, Any]
Tallies = Mapping[Kind, np.ndarray]  # one person's trials with 0 right, with 1 right and so on

_ENDS = ("", "_low", "_high")
_CEILING = 0.95  # an interval that comes this close to the most that can be shown has no upper end


def without(name: str) -> Values:
    """The values that blank an estimate and its interval."""
    return dict.fromkeys(name + end for end in _ENDS)


class NumberRightAnalysis(Analysis, ABC):
    model: ClassVar[Model]
    result_model: ClassVar[type[NumberRightResult]]
    fewest_trials: ClassVar[int]  # for an estimate
    misses_text = "Trials with no answer were left out."
    simulated_outcomes = ("k",)

    @abstractmethod
    def n_choices(self, protocol: Any, set_size: int) -> int:
        """The choices that each answer has, in a `protocol`'s trials of this `set_size`."""

    @abstractmethod
    def own_values(self, values: Values, tallies: Tallies) -> Values:
        """What the task adds to one person's fitted `values`, or puts in their place."""

    @abstractmethod
    def sections(self, result: Any, trials: pd.DataFrame) -> list[Section]:
        """The report's sections on a session's `result`, and its `trials` from `as_rows`."""

    @abstractmethod
    def methods(self, results: Sequence[Any]) -> list[str]:
        """Sentences on how these `results` of a study were fitted."""

    def allowance_for_misses(self, values: Values) -> float:
        """What to multiply the items held by, given the `n_trials` and `n_missed` in `values`."""
        return 1.0

    def set_sizes_text(self, results: Sequence[NumberRightResult]) -> Iterator[str]:
        """For the methods: the set sizes that these `results` had, and how they were combined."""
        sizes = sorted({size for result in results for size in result.set_sizes})
        yield f"The analysis covered {count(len(sizes), 'set size')}: {listed(sizes)}."
        if any(len(result.set_sizes) > 1 for result in results):
            yield (
                "For each person, effective capacity came from the largest set size, and from any "
                "other that the upper end of K's interval would not have put at ceiling."
            )

    def as_rows(self, trials: pd.DataFrame) -> pd.DataFrame:
        """A session's `trials`, with `n_choices` and `n_correct`."""
        return trials

    def score_session(self, trials: pd.DataFrame, n_missed: int = 0) -> Score:
        """Score a session's completed `trials`, beside which there were `n_missed` others."""
        if trials.empty:
            result = self.result_model(k_status="no fit", n_trials=0, n_missed=n_missed)
            return Score(result, concerns=result.concerns())
        rows = self.as_rows(trials)
        (result,) = self._results(self._counts(rows, np.zeros(len(rows), int), 1), [n_missed])
        summary = [] if result.k_effective is None else result.explanation()
        summary += [f"{text}." for text in result.list_caveats()]
        if n_missed:
            summary.append(f"{n_missed} of the trials had no answer in time. {self.misses_text}")
        if "unseen" in rows:
            result.n_unseen = int(rows["unseen"].eq(True).sum())
        if result.n_unseen:
            summary.append(
                f"Gaze shows that the eyes were shut or away for {result.n_unseen} of the samples. "
                "Those trials are scored with the others, as lapses are part of the model."
            )
        sections = partial(self.sections, result, rows)
        return Score(result, result.headline(), summary, result.concerns(), sections)

    def running_estimate(self, protocol: Any, attempts: Sequence[Attempt]) -> Sequence[Stat]:
        trials = pd.DataFrame(attempt.variables() for attempt in attempts)
        return self.score_session(trials).headline[:2]

    def score_each(
        self, rows: pd.DataFrame, number: np.ndarray, task: str, options: Any
    ) -> list[Score]:
        answered = rows["n_missed"].to_numpy() == 0
        counts = self._counts(rows[answered], number[answered], number.max() + 1)
        results = self._results(counts, np.bincount(number, ~answered).astype(int).tolist())
        return [Score(result, concerns=result.concerns()) for result in results]

    def halves(
        self, trials: pd.DataFrame, person: np.ndarray, options: Any, answers: Collection[str]
    ) -> pd.Series:
        kind = [trials[name] for name in ("set_size", "condition") if name in trials]
        return trials.groupby([person, *kind], observed=True, dropna=False).cumcount() % 2

    def cautions(self, scores: dict[str, Score], rows: pd.DataFrame, options: Any) -> list[str]:
        misses = [self.misses_text] if rows["n_missed"].any() else []
        return misses + super().cautions(scores, rows, options)

    def simulate_capacity(
        self,
        protocol: Any,
        k: np.ndarray,
        attention: np.ndarray,
        n_trials: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        sizes = sorted(protocol.design.set_sizes, reverse=True)
        in_a_condition = protocol.in_one_condition(n_trials)
        trials = {
            Kind(size, self.n_choices(protocol, size)): len(range(in_a_condition)[n :: len(sizes)])
            for n, size in enumerate(sizes)
        }
        counts = simulate(self.model, trials, k, attention, rng)
        if len(sizes) == 1:  # the same as the fit would give, without the work on K
            return mean_held(self.model, counts)[0].clip(0)
        return np.asarray(fit(self.model, counts)["k_effective"])

    def _counts(self, rows: pd.DataFrame, person: np.ndarray, n_people: int) -> Counts:
        counts, right = {}, rows["n_correct"].to_numpy(int)
        for (size, choices), own in rows.groupby(list(Kind._fields)).indices.items():
            kind = Kind(int(size), int(choices))
            counts[kind] = np.zeros((n_people, self.model.n_answers(kind.set_size) + 1), int)
            np.add.at(counts[kind], (person[own], right[own]), 1)
        return dict(sorted(counts.items()))

    def _results(self, counts: Counts, n_missed: Sequence[int]) -> list[NumberRightResult]:
        n_trials = sum((each.sum(axis=1) for each in counts.values()), np.zeros(len(n_missed), int))
        results = [
            self.result_model(k_status="no fit", n_trials=n, n_missed=missed)
            for n, missed in zip(n_trials.tolist(), n_missed, strict=True)
        ]
        if len(answering := np.flatnonzero(n_trials).tolist()):
            fits = fit(self.model, {kind: each[answering] for kind, each in counts.items()})
            for person, values in zip(answering, fits.to_dict("records"), strict=True):
                values |= {"n_trials": n_trials[person], "n_missed": n_missed[person]}
                tallies = {
                    kind: each[person] for kind, each in counts.items() if each[person].any()
                }
                results[person] = self._result(values, tallies)
        return results

    def _result(self, values: Values, tallies: Tallies) -> NumberRightResult:
        above, below = values.pop("above_chance"), values.pop("below_chance")
        for name in (name + end for name in ("k_effective", "attention") for end in _ENDS):
            values[name] *= self.allowance_for_misses(values)
        by_size = grouped(tallies.items(), lambda pair: pair[0].set_size)
        summed = {size: sum(trials for _, trials in own) for size, own in by_size.items()}
        values["right_by_size"] = {str(n): round(mean_right(each), 4) for n, each in summed.items()}

        if not above:  # then K could be anything, if attention were low enough
            values |= without("k") | without("attention")
        values |= self.own_values(values, tallies)
        if values["n_trials"] < self.fewest_trials:
            values |= without("k_effective") | without("k") | without("attention")
            values |= {"k_status": "no fit", "fit_p": None}
        elif not above:
            values["k_status"] = "below chance" if below else "chance"
        elif values["k_high"] >= _CEILING * self.model.ceiling(max(by_size)):
            values["k_status"] = "lower bound"
        return self.result_model.model_validate({"k_status": "estimate"} | _rounded(values))


def mean_right(trials: Any) -> float:
    """The mean number right, from the `trials` with 0 right, with 1 right and so on."""
    return float(np.average(np.arange(len(trials)), weights=trials))


def _rounded(values: Values) -> Values:
    def rounded(value: float) -> float | None:
        return None if np.isnan(value) else round(value, 4)

    return {name: rounded(v) if isinstance(v, float) else v for name, v in values.items()}
