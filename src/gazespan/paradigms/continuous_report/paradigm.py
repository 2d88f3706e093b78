"""Continuous report: the screens that its script shows, and the way to its other parts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.records import Attempt, Item
from gazespan.core.results import Column, Columns
from gazespan.core.rig import Screen
from gazespan.core.scene import Box, Scene
from gazespan.group.cohort import Findings
from gazespan.paradigms.arrays.columns import ARRAY_COLUMNS
from gazespan.paradigms.arrays.methods import Procedure
from gazespan.paradigms.arrays.placement import scatter
from gazespan.paradigms.arrays.scenes import MemoryScenes
from gazespan.paradigms.arrays.task import SetSizeTask
from gazespan.paradigms.continuous_report.forecast import forecast
from gazespan.paradigms.continuous_report.model.simulation import draw_precision, spaced_angles
from gazespan.paradigms.continuous_report.options import WheelOptions
from gazespan.paradigms.continuous_report.running import scenes
from gazespan.paradigms.continuous_report.running.observer import WheelObserver, WheelTruth
from gazespan.paradigms.continuous_report.running.protocol import TASK, WheelProtocol
from gazespan.paradigms.continuous_report.scoring.analysis import WheelAnalysis
from gazespan.paradigms.continuous_report.scoring.estimates import estimate
from gazespan.paradigms.continuous_report.scoring.report import score_of
from gazespan.paradigms.continuous_report.scoring.result import WheelResult
from gazespan.paradigms.continuous_report.study import analyse, trial_text
from gazespan.paradigms.score import Score
from gazespan.paradigms.screens import require_room
from gazespan.paradigms.trial_reader import TrialReader
from gazespan.planning.question import Forecast, Question
from gazespan.store.reader import StoredSession

TRIAL_COLUMNS: Columns = {
    **ARRAY_COLUMNS,
    "places": Column("Each item's [x, y] in degrees, y up, as JSON. The target's is first."),
    "target": Column(
        "The probed item: its colour's angle in CIELAB from +a* towards +b*, or its orientation "
        "clockwise from upright. The response is in the same terms.",
        "deg",
    ),
    "non_target_*": Column("An item that was not probed, in the same terms as target.", "deg"),
    "rotation": Column("How far clockwise from the top the wheel's colour 0 was.", "deg"),
    "period_deg": Column("360; or 180, where a table's angles are orientations.", "deg"),
    "n_trials": Column("1 for a table's answered trial."),
    "n_missed": Column("1 for a table's trial with no answer, whose response is then 0."),
}


class WheelReader(TrialReader[Any]):
    def is_sound(self, attempt: Attempt) -> bool:
        size, answer = attempt.item.get("set_size"), attempt.answer
        if not (isinstance(size, int) and 1 <= size <= 999 and answer):
            return False
        names = ["target", *(f"non_target_{n}" for n in range(1, size))]
        angles = [answer.value, *map(attempt.item.get, names)]
        return all(isinstance(angle, int | float) and abs(angle) < 1e6 for angle in angles)

    def marks(self, item: Item) -> dict[str, str]:
        return {"item_1": "tested"}


class ContinuousReport(SetSizeTask[WheelProtocol]):
    protocol_model = WheelProtocol
    truth_model = WheelTruth
    result_model = WheelResult
    options_model = WheelOptions
    analysis = WheelAnalysis()
    analyse = staticmethod(analyse)
    trial_columns = TRIAL_COLUMNS
    trial_reader = WheelReader

    def target_of(self, item: Item) -> int:
        return 1

    def scenes(self, item: Item) -> MemoryScenes:
        """The fixation, sample, mask and delay of a trial's `item`."""
        return scenes.memory(self.protocol, item)

    def report(self, item: Item) -> Scene:
        """The wheel, on which the `item`'s target is reported."""
        return scenes.report(self.protocol, item)

    def feedback(self, item: Item) -> Scene:
        """What the `item`'s target was."""
        return scenes.feedback(self.protocol, item)

    def welcome(self) -> Scene:
        text = self.protocol.text
        return self.instructions(
            text.welcome if self.protocol.is_colour else text.welcome_orientation
        )

    def check(self, screen: Screen) -> None:
        super().check(screen)
        across = 2 * (self.protocol.wheel.radius_deg + scenes.MARK_DEG)
        require_room(screen, Box(0, 0, across, across), "The wheel (wheel.radius_deg)")

    def draw_item(self, protocol: WheelProtocol, set_size: int, rng: np.random.Generator) -> Item:
        apart, period = protocol.wheel.separation_deg, protocol.period_deg
        target, *others = spaced_angles((1, set_size), period, apart, rng)[0].tolist()
        # Every trial has every column, so that they stay side by side in trials.csv.
        others += [None] * (max(protocol.design.set_sizes) - set_size)
        return {
            "target": target,
            **{f"non_target_{n}": value for n, value in enumerate(others, 1)},
            "rotation": int(rng.integers(360)) if protocol.is_colour else 0,
            "places": [list(place) for place in scatter(set_size, protocol.region, rng)],
        }

    def observer(self, truth: WheelTruth, rng: np.random.Generator) -> WheelObserver:
        return WheelObserver(self.protocol, truth, rng)

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        k = round(float(np.clip(rng.normal(3.4, 0.8), 1, 6)), 2)
        return {"k": k, "attention": round(rng.beta(13.5, 1.5), 2), **draw_precision(rng)}

    def score(self, trials: pd.DataFrame, session: StoredSession, options: WheelOptions) -> Score:
        n_missed = sum(attempt.done and not attempt.scored for attempt in session.attempts)
        return score_of(estimate(trials, self.protocol.period_deg, n_missed))

    def forecast(self, question: Question) -> tuple[Forecast, Findings]:
        return forecast(question, self.protocol)

    def describe_trial(self, words: Procedure[WheelProtocol]) -> Iterable[str]:
        return trial_text(self.protocol, words)


PARADIGMS = {TASK: ContinuousReport}
