"""Joins a task to its analysis, in a session, a study and a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from gazespan.core.records import Item
from gazespan.core.results import Outcome
from gazespan.core.scene import Rect
from gazespan.group.cohort import Cohort, Findings
from gazespan.paradigms.arrays.methods import Procedure
from gazespan.paradigms.arrays.protocol import PaletteProtocol
from gazespan.paradigms.arrays.scenes import MemoryScenes, item_boxes, memory_scenes
from gazespan.paradigms.arrays.study import NEARLY_ALL, ArraySummary
from gazespan.paradigms.arrays.task import SetSizeTask
from gazespan.paradigms.number_right.analysis import NumberRightAnalysis
from gazespan.paradigms.score import Score
from gazespan.planning.effective_capacity import forecast_effective
from gazespan.planning.population import ADULTS, Population, spread
from gazespan.planning.question import Forecast, Question
from gazespan.store.reader import StoredSession

P = TypeVar("P", bound=PaletteProtocol)

_PEOPLE_AT_ONE_SIZE = 20_000  # these need no fit, so many are quick


class NumberRightTask(SetSizeTask[P]):
    """Its samples are of squares, in different colours from the palette."""

    analysis: ClassVar[NumberRightAnalysis]

    def scenes(self, item: Item) -> MemoryScenes:
        """The fixation, sample, mask and delay of the trial `item`."""
        colours = self.protocol.palette.colours
        boxes = item_boxes(self.protocol.display, item["places"])
        squares = [
            Rect(box, colours[name]) for box, name in zip(boxes, item["sample"], strict=True)
        ]
        return memory_scenes(self.protocol, squares, colours.values())

    def describe_sample(self, words: Procedure[P]) -> str:
        n_colours = len(self.protocol.palette.colours)
        return words.sample("squares", f"colours drawn without replacement from {n_colours}")

    @property
    def usual_people(self) -> Population:
        """Those whom pilots and plans simulate."""
        return ADULTS

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        k = max(0.5, rng.normal(*self.usual_people["k"]))
        attention = spread("attention", *self.usual_people["attention"], 1, rng).item()
        return {"k": round(k, 2), "attention": round(attention, 2)}

    def score(self, trials: pd.DataFrame, session: StoredSession, options: Any) -> Score:
        missed = [
            each.item["set_size"] for each in session.attempts if each.done and not each.scored
        ]
        return self.analysis.score_session(trials, missed)

    def forecast(self, question: Question) -> tuple[Forecast, Findings]:
        protocol, design = self.protocol, self.protocol.design
        timed = question.rehearse(protocol, ())
        if len(design.set_sizes) == 1:
            question = replace(question, simulations=question.simulations or _PEOPLE_AT_ONE_SIZE)
        simulate = partial(self.analysis.simulate_capacity, protocol)
        fewest = self.analysis.fewest_trials * protocol.n_trials // design.n_trials
        return forecast_effective(question, timed, self.usual_people, simulate, fewest)

    @classmethod
    def analyse(cls, cohort: Cohort[Any]) -> Findings:
        return _CapacitySummary(cohort, cls.analysis).findings()


_TRADE_OFF = (
    "Estimates of K and attention lean on their priors and on the model of attention, so a "
    "difference in one may show in the other. Effective capacity is free of that."
)


class _CapacitySummary(ArraySummary[Any]):
    title = "Capacity"

    def __init__(self, cohort: Cohort[Any], analysis: NumberRightAnalysis) -> None:
        super().__init__(cohort)
        self.analysis = analysis

    def analysis_text(self) -> Iterator[str]:
        yield from self.analysis.methods(self.results)
        if any(result.n_missed for result in self.results):
            yield self.analysis.misses_text
        yield "People at chance were kept in the analysis of effective capacity."

    def findings(self) -> Findings:
        found = super().findings()
        if self.effects and "attention" in (outcome.name for outcome in self.own):
            found.results.append(_TRADE_OFF)
        return found

    def free_of_length(self) -> list[str]:
        return [o.name for o in self.own if o.primary or o.name not in ("k", "attention")]

    def free_of_misses(self) -> Sequence[str]:
        return self.analysis.allowing_for_misses

    def free_of_set_size(self, fits: Sequence[Any]) -> list[str]:
        """Effective capacity, unless those with the smaller arrays often reached their ceiling."""
        largest = max(max(fit.set_sizes) for fit in fits)
        smaller = [fit for fit in fits if max(fit.set_sizes) < largest]
        has_room = sum(each.k_status != "lower bound" for each in smaller)
        return [o.name for o in self.primary] if has_room >= NEARLY_ALL * len(smaller) else []

    def list_outcomes(self) -> list[Outcome]:
        """K and attention are tested where most people's can be told apart."""
        outcomes = {each.name: each for each in super().list_outcomes()}
        results = [each for each in self.results if each.k_effective is not None]
        results = results or [member.result for member in self.cohort.members]
        if all(result.k == result.k_effective for result in results):  # two names for one measure
            del outcomes["k_effective"]
            outcomes["k"] = replace(outcomes["k"], primary=True)
        elif 2 * sum(result.attention is not None for result in results) < len(results):
            del outcomes["k"], outcomes["attention"]
        return list(outcomes.values())
