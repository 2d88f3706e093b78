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
    allowing_for_misses: ClassVar[tuple[str, ...]] = ()  # the outcomes that `with_misses` adjusts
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

    def with_misses(self, kind: Kind, answered: np.ndarray, n_missed: np.ndarray) -> np.ndarray:
        """The counts to fit: people's `answered` trials of a `kind`, allowing for `n_missed`."""
        return answered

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

    def score_session(self, trials: pd.DataFrame, missed: Sequence[int] = ()) -> Score:
        """Score a session's completed `trials`. `missed` has the set size of each other one."""
        n_missed = len(missed)
        if trials.empty:
            result = self.result_model(k_status="no fit", n_trials=0, n_missed=n_missed)
            return Score(result, concerns=result.concerns())
        rows = self.as_rows(trials)
        every = pd.concat(
            [rows.assign(n_missed=0), pd.DataFrame({"set_size": missed, "n_missed": 1})]
        )
        (result,) = self._results(every, np.zeros(len(every), int))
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
        results = self._results(rows, number)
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

    def _results(self, rows: pd.DataFrame, person: np.ndarray) -> list[NumberRightResult]:
        """One for each `person` who has some of these `rows`."""

        def by_person(chosen: pd.Series) -> np.ndarray:
            return np.bincount(person[chosen], minlength=person.max() + 1)

        missed, answered = rows["n_missed"] != 0, rows["n_missed"] == 0
        n_trials, n_missed = by_person(answered), by_person(missed)
        results = [
            self.result_model(k_status="no fit", n_trials=n, n_missed=others)
            for n, others in zip(n_trials.tolist(), n_missed.tolist(), strict=True)
        ]
        observed, counts, own_rows = {}, {}, rows[answered]
        right, whose = own_rows["n_correct"].to_numpy(int), person[answered]
        for (size, choices), own in sorted(own_rows.groupby(list(Kind._fields)).indices.items()):
            kind = Kind(int(size), int(choices))
            observed[kind] = np.zeros((len(results), self.model.n_answers(kind.set_size) + 1), int)
            np.add.at(observed[kind], (whose[own], right[own]), 1)
            at_size = by_person(missed & (rows["set_size"] == size))
            counts[kind] = self.with_misses(kind, observed[kind], at_size)
        if answering := np.flatnonzero(n_trials).tolist():
            fits = fit(self.model, {kind: each[answering] for kind, each in counts.items()})
            for n, values in zip(answering, fits.to_dict("records"), strict=True):
                values |= {"n_trials": n_trials[n], "n_missed": n_missed[n]}
                results[n] = self._result(values, _tallies(observed, n), _tallies(counts, n))
        return results

    def _result(self, values: Values, observed: Tallies, tallies: Tallies) -> NumberRightResult:
        above, below = values.pop("above_chance"), values.pop("below_chance")
        by_size = grouped(observed.items(), lambda pair: pair[0].set_size)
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


def _tallies(counts: Counts, person: int) -> Tallies:
    return {kind: each[person] for kind, each in counts.items() if each[person].any()}


def mean_right(trials: Any) -> float:
    """The mean number right, from the `trials` with 0 right, with 1 right and so on."""
    return float(np.average(np.arange(len(trials)), weights=trials))


def _rounded(values: Values) -> Values:
    def rounded(value: float) -> float | None:
        return None if np.isnan(value) else round(value, 4)

    return {name: rounded(v) if isinstance(v, float) else v for name, v in values.items()}
