"""The train game: its trial, its screens, and the way to its design, children and score."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gazespan.core.records import Answer, Attempt, Item, Plan
from gazespan.core.rig import Screen
from gazespan.core.scene import Scene
from gazespan.core.scoring import ScoringOptions
from gazespan.paradigms.paradigm import Paradigm, require_room
from gazespan.paradigms.score import Score
from gazespan.paradigms.trains import design, scenes
from gazespan.paradigms.trains.observer import GROUP_SIZES, Child, ChildTruth
from gazespan.paradigms.trains.protocol import CATEGORIES, A, B, TrainsProtocol
from gazespan.report.section import Section
from gazespan.runtime.stage import Stage
from gazespan.store.reader import StoredSession

if TYPE_CHECKING:
    import pandas as pd

_BLANK = Scene("blank")


class Trains(Paradigm[TrainsProtocol]):
    protocol_model = TrainsProtocol
    truth_model = ChildTruth

    def trial(self, stage: Stage, item: Item) -> Answer:
        text, keys = self.protocol.text, self.protocol.keys
        if item["phase"] == "recognition":
            hint = text.recognition_keys.format(old_key=keys.old.upper(), new_key=keys.new.upper())
            question = self._train("stimulus", item, text.named(text.seen), hint)
            answers = {keys.old: "old", keys.new: "new"}
            expected = "old" if item["item_type"] == "high_match" else "new"
        else:
            a_key, b_key = keys.category_a, keys.category_b
            hint = text.named(text.category_keys, a_key=a_key.upper(), b_key=b_key.upper())
            question = self._train("stimulus", item, text.named(text.which), hint)
            answers, expected = {a_key: "A", b_key: "B"}, item["category"]
        feedback = self._feedback(item) if item["phase"] == "training" else {}
        stage.prepare(_BLANK, question, *feedback.values())

        stage.show(_BLANK, self.protocol.timing.blank_ms)
        answer = stage.ask(question, answers, expected)
        if feedback:
            stage.wait(feedback[answer.response == expected])
        return answer

    @property
    def n_conditions(self) -> int:
        return len(self.protocol.design.deterministic)

    @property
    def features(self) -> list[str]:
        """D, then the P features from the front of the train to its back."""
        deterministic = self.protocol.design.deterministic[self.condition]
        return sorted(self.protocol.artwork.features, key=lambda name: name != deterministic)

    def read_aloud(self, wording: str) -> Scene:
        words = scenes.words(self.protocol, self.protocol.text.named(wording), self._advance)
        return Scene("instructions", (scenes.star(self.protocol), *words))

    def goodbye(self) -> Scene:
        text = self.protocol.text
        words, _ = scenes.words(self.protocol, text.named(text.goodbye), "")
        return Scene("instructions", (scenes.star(self.protocol, 2), words))

    def feature_lessons(self) -> list[Scene]:
        """Each A and B feature alone: all trains of its category have it (D), or most do (P)."""
        text = self.protocol.text
        return [
            scenes.feature_alone(self.protocol, name, form, prompt, self._advance)
            for form in (A, B)
            for name in self.protocol.artwork.features
            for wording in [text.all_have if name == self.features[0] else text.most_have]
            for prompt in [
                wording.format(category=text.categories[form], feature=text.features[name])
            ]
        ]

    def _train(self, phase: str, item: Item, prompt: str, hint: str) -> Scene:
        forms = [item[f"f_{dimension}"] for dimension in design.DIMENSIONS]
        by_name = dict(zip(self.features, forms, strict=True))
        return scenes.train(self.protocol, phase, by_name, prompt, hint)

    def _feedback(self, item: Item) -> dict[bool, Scene]:
        text = self.protocol.text
        category = text.categories[CATEGORIES.index(item["category"])]
        because = text.because.format(category=category, feature=text.features[self.features[0]])
        return {
            right: self._train(
                "feedback", item, f"{verdict.format(category=category)}\n{because}", self._advance
            )
            for right, verdict in ((True, text.right), (False, text.wrong))
        }

    @property
    def _advance(self) -> str:
        return self.protocol.text.advance.format(advance_key=self.protocol.keys.advance.upper())

    def asides(self) -> Mapping[str, Sequence[Scene]]:
        keys = self.protocol.keys
        paused = self.protocol.text.paused.format(advance_key=keys.advance.upper())
        return {
            keys.attention: scenes.attention_getter(self.protocol),
            keys.pause: [Scene("pause", scenes.words(self.protocol, paused, "")[:1])],
        }

    def request_keys(self) -> Sequence[str]:
        return *super().request_keys(), self.protocol.keys.correct

    def check(self, screen: Screen) -> None:
        artwork = self.protocol.artwork
        require_room(screen, artwork.backdrop.box, "The train")
        require_room(screen, scenes.prompt_area(self.protocol), "The train with its prompt")
        for name, feature in artwork.features.items():
            require_room(screen, feature.area, f"The AOI of {name}")

    def design(self, rng: np.random.Generator) -> Plan:
        return design.plan(self.protocol.design, self.features[0], rng)

    def observer(self, truth: ChildTruth, rng: np.random.Generator) -> Child:
        return Child(self.protocol, truth, rng)

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        """Every 110 children make up the paper's four groups exactly, well mixed."""
        children = [group for group, size in GROUP_SIZES.items() for _ in range(size)]
        return {"strategy": children[index * 67 % len(children)]}

    def measures(self, session: StoredSession, attempt: Attempt) -> dict[str, Any]:
        return self._dwell_s(attempt, {"stimulus"})

    def _dwell_s(self, attempt: Attempt, phases: set[str]) -> dict[str, float]:
        dwell = [phase.dwell_ms for phase in attempt.phases if phase.name in phases]
        return {
            f"dwell_{dimension}": round(sum(ms[feature] for ms in dwell if ms) / 1000, 6)
            for dimension, feature in zip(design.DIMENSIONS, self.features, strict=True)
        }

    def warm_up(self) -> None:
        from gazespan.models.gcm import prepare

        prepare()

    def score(self, trials: pd.DataFrame, session: StoredSession, options: ScoringOptions) -> Score:
        import pandas as pd

        from gazespan.paradigms.trains.gaze_picture import gaze_picture
        from gazespan.paradigms.trains.score import score_trials

        names = [feature.replace("_", " ") for feature in self.features]
        if "dwell_d" not in trials:
            return score_trials(trials, options, names)
        phases = {"stimulus", "feedback"} if options.feedback_dwell else {"stimulus"}
        dwell = pd.DataFrame([self._dwell_s(a, phases) for a in session.scored], trials.index)
        score = score_trials(trials.assign(**dwell), options, names)

        def sections() -> list[Section]:
            picture = gaze_picture(session, self.protocol.artwork, self.features[0])
            return [Section("Where the child looked", [picture]), *score.sections()]

        return replace(score, sections=sections)
