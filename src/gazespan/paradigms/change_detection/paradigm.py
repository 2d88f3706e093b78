"""Change detection: the screens that its scripts show, and the way to its other parts."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.records import Attempt, Block, Item, Plan
from gazespan.core.scene import Aoi, Box, Scene, Text
from gazespan.group.cohort import Findings
from gazespan.models.capacity.adaptive import Chooser
from gazespan.models.capacity.design import TASKS
from gazespan.paradigms.arrays.methods import Procedure
from gazespan.paradigms.arrays.task import ArrayTask
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.planning.forecast import forecast
from gazespan.paradigms.change_detection.planning.page import findings
from gazespan.paradigms.change_detection.running import design, instructions, scenes
from gazespan.paradigms.change_detection.running.observer import (
    CapacityObserver,
    CapacityTruth,
    draw_adult,
)
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.scoring.analysis import CapacityAnalysis
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.paradigms.change_detection.scoring.score import missed_trials, score_trials
from gazespan.paradigms.change_detection.scoring.stored import (
    TRIAL_COLUMNS,
    ArrayReader,
    changed_items,
)
from gazespan.paradigms.change_detection.study.methods import trial_text
from gazespan.paradigms.change_detection.study.summary import analyse
from gazespan.paradigms.score import Score
from gazespan.paradigms.screens import with_buttons
from gazespan.planning.question import Forecast, Question
from gazespan.store.reader import StoredSession


class ChangeDetection(ArrayTask[ChangeDetectionProtocol]):
    protocol_model = ChangeDetectionProtocol
    truth_model = CapacityTruth
    result_model = CapacityResult
    options_model = CapacityOptions
    analysis = CapacityAnalysis()
    analyse = staticmethod(analyse)
    trial_columns = TRIAL_COLUMNS
    trial_reader = ArrayReader
    never_pooled = ("validity",)

    def scenes(self, item: Item) -> scenes.Scenes:
        """Return the five displays of the trial `item`, with any buttons on the test."""
        shown = scenes.scenes(self.protocol, item)
        left, right = (self.keys[key] for key in self.protocol.keys.responses)
        y = -self.protocol.display.region_deg[1] / 2 - 2.5
        places = {left: Box(-4, y, 4, 3), right: Box(4, y, 4, 3)}
        return shown._replace(test=with_buttons(self.protocol, shown.test, places))

    def target_of(self, item: Item) -> int | None:
        """The cued item; or else the probed one; or else the only one that changed."""
        changed = changed_items(item)
        only = changed[0] if len(changed) == 1 else None
        return item.get("cued_item") or item.get("probe") or only

    def cue(self, item: Item) -> tuple[Scene, Scene]:
        """With design.hemifield: the arrow of the trial `item`, and the gap after it."""
        return scenes.cue(self.protocol, item)

    def item_cue(self, item: Item) -> tuple[Scene, Scene]:
        """With design.item_cue: the pre-cue or retro-cue of this `item`, and the gap after it."""
        return scenes.item_cue(self.protocol, item)

    def sequence(self, item: Item) -> tuple[list[Scene], Scene]:
        """With design.sequential: the sample of this `item` in its parts, and the gap between."""
        return scenes.sequence(self.protocol, item)

    def rating(self) -> tuple[Scene, dict[str, str]]:
        """With design.confidence_levels: the question, with any buttons, and its keys."""
        levels = self.protocol.design.confidence_levels or 0
        words = (Text(self.protocol.text.confidence.format(levels=levels)),) if levels else ()
        keys = {str(n): str(n) for n in range(1, levels + 1)}
        if not self.protocol.buttons:
            return Scene("confidence", words), keys
        buttons = tuple(
            Aoi(key, Box(2.4 * (int(key) - (levels + 1) / 2), -4.5, 2.2, 2.2)) for key in keys
        )
        digits = (Text(each.name, each.box.x, each.box.y, height=1.5) for each in buttons)
        return Scene("confidence", (*words, *digits), buttons=buttons), keys

    def announcement(self, block: Block) -> list[Scene]:
        """Screens that give the block's change rate and cue validity, if the protocol has them."""
        text, first, screens = self.protocol.text, block.items[0], []
        if (rate := first.get("change_rate")) and text.change_rate:
            screens.append(self.instructions(text.change_rate, percent=f"{100 * rate:g}"))
        if (own := self.condition_protocol(first).design).item_cue and text.cue_validity:
            percent = round(100 * own.actual_validity)
            screens.append(self.instructions(text.cue_validity, percent=percent))
        return screens

    def explanations(self) -> list[Scene]:
        """A screen for each of distractors, a sequence and an item cue, if the design has them."""
        return [
            self.illustrated(words, picture) if picture else self.instructions(words)
            for words, picture in instructions.explanations(self.protocol)
        ]

    @property
    def n_conditions(self) -> int:
        return 2

    @property
    def keys(self) -> dict[str, str]:
        responses = self.protocol.keys.responses
        return {responses[self.condition]: "change", responses[1 - self.condition]: "same"}

    def example(self) -> Scene:
        first = self.protocol.by_condition()[0]  # a varied setting's own value may never be shown
        return self.illustrated(first.text.example, instructions.example(first))

    @property
    def footer(self) -> tuple[Text, ...]:
        return Text(self.protocol.text.legend(*self.keys), y=-5.2), *super().footer

    def design(self, rng: np.random.Generator) -> Plan:
        return design.plan(self.protocol, rng)

    def redraw(self, item: Item, rng: np.random.Generator) -> Item:
        own = self.condition_protocol(item)
        cell = item["set_size"], item["n_changes"]
        return item | design.draw_item(own, cell, rng, item.get("side"), item.get("validity", ""))

    def next_item(
        self, block: Block, planned: Item, history: Sequence[Attempt], rng: np.random.Generator
    ) -> Item | None:
        is_planned = block.name.startswith("block-") and not block.practice  # not a script's own
        if self.protocol.design.adaptive and is_planned:
            return design.next_item(self.protocol, self._chooser, history, rng)
        return planned

    def has_enough(self, history: Sequence[Attempt]) -> bool:
        """Whether the trials in `history` have given an adaptive session its precision."""
        if not self.protocol.design.stop_at_width:
            return False
        rng = np.random.default_rng(0)  # whether there is a next trial does not depend on it
        return design.next_item(self.protocol, self._chooser, history, rng) is None

    @cached_property
    def _chooser(self) -> Chooser:
        return Chooser(self.protocol.crossed, self.protocol.design.stop_at_width)

    def observer(self, truth: CapacityTruth, rng: np.random.Generator) -> CapacityObserver:
        return CapacityObserver(self.protocol, truth, rng)

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        return draw_adult(self.protocol.design.test == "whole", rng)

    def score(
        self, trials: pd.DataFrame, session: StoredSession, options: CapacityOptions
    ) -> Score:
        if "unseen" in trials:
            trials = trials.assign(unseen=trials["unseen"].eq(True))  # no gaze shows no lapse
        missed = missed_trials(self, session, trials)
        return score_trials(trials, self.protocol.model, options, missed)

    def describe_trial(self, words: Procedure[ChangeDetectionProtocol]) -> Iterable[str]:
        return trial_text(self.protocol, words)

    def abridged(self) -> tuple[ChangeDetectionProtocol, int]:
        design = self.protocol.design
        # With fewer trials, a rare kind might never come, or the session never reach its precision.
        has_rare_kind = design.change_rate or design.neutral_share or design.cue_validity < 1
        whole = has_rare_kind or design.stop_at_width
        short, n_left_out = (self.protocol, 0) if whole else super().abridged()
        return short.revised(practice={"max_rounds": 1}), n_left_out

    def forecast(self, question: Question) -> tuple[Forecast, Findings]:
        found = forecast(self, question)
        return found, findings(found, question, self.protocol)


PARADIGMS = dict.fromkeys(TASKS, ChangeDetection)
