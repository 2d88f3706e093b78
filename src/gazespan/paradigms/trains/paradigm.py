"""The train game: the screens that its script shows, and the hooks for scoring and planning."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.records import Attempt, Item, Phase, Plan
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.scene import Box, Scene
from gazespan.gaze.courses.roles import GazeRoles
from gazespan.gaze.scoring.session import GazeSession
from gazespan.group.cohort import Findings
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.score import Score
from gazespan.paradigms.screens import require_room, with_buttons
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.planning.forecast import forecast
from gazespan.paradigms.trains.planning.page import findings
from gazespan.paradigms.trains.running import design, scenes
from gazespan.paradigms.trains.running.observer import ChildObserver, ChildTruth
from gazespan.paradigms.trains.running.protocol import CATEGORIES, A, B, TrainsProtocol
from gazespan.paradigms.trains.scoring.analysis import TrainsAnalysis
from gazespan.paradigms.trains.scoring.gaze_picture import gaze_picture
from gazespan.paradigms.trains.scoring.looking import looking_to_d
from gazespan.paradigms.trains.scoring.result import ChildResult
from gazespan.paradigms.trains.scoring.score import score_trials
from gazespan.paradigms.trains.scoring.stored import TRIAL_COLUMNS, TrainReader
from gazespan.paradigms.trains.study.methods import procedure_text
from gazespan.paradigms.trains.study.summary import analyse
from gazespan.paradigms.trains.vocabulary import GROUP_SIZES, feature_columns
from gazespan.planning.question import Forecast, Question
from gazespan.report.gaze_checks import gaze_faults
from gazespan.report.section import Section
from gazespan.store.reader import StoredSession


class Trains(Paradigm[TrainsProtocol]):
    protocol_model = TrainsProtocol
    truth_model = ChildTruth
    result_model = ChildResult
    options_model = TrainsOptions
    analyse = staticmethod(analyse)
    analysis = TrainsAnalysis()
    trial_columns = TRIAL_COLUMNS
    trial_reader = TrainReader

    def question(self, item: Item) -> tuple[Scene, dict[str, str]]:
        """The train with its prompt, and what each of the experimenter's keys means."""
        text, keys = self.protocol.text, self.protocol.keys
        if item["phase"] == "recognition":
            hint = text.recognition_keys.format(old_key=keys.old.upper(), new_key=keys.new.upper())
            prompt, answers = text.seen, {keys.old: "old", keys.new: "new"}
        else:
            a_key, b_key = keys.category_a, keys.category_b
            hint = text.named(text.category_keys, a_key=a_key.upper(), b_key=b_key.upper())
            prompt, answers = text.which, {a_key: "A", b_key: "B"}
        train = self.train("stimulus", item, text.named(prompt), hint)
        (left, right), y = answers.values(), scenes.prompt_area(self.protocol).y
        places = {left: Box(-13.5, y, 4, 4), right: Box(13.5, y, 4, 4)}
        return with_buttons(self.protocol, train, places), answers

    @property
    def n_conditions(self) -> int:
        return len(self.protocol.design.deterministic)

    @property
    def features(self) -> list[str]:
        """D, then the P features from the front of the train to its back."""
        deterministic = self.protocol.design.deterministic[self.condition]
        return sorted(self.protocol.artwork.features, key=lambda name: name != deterministic)

    def read_aloud(self, wording: str) -> Scene:
        """A screen whose `wording` the experimenter reads to the child."""
        words = scenes.words(self.protocol, self.protocol.text.named(wording), self._advance)
        return Scene("instructions", (scenes.star(self.protocol), *words))

    def goodbye(self) -> Scene:
        """The last screen, which the child sees too."""
        text = self.protocol.text
        words, _ = scenes.words(self.protocol, text.named(text.goodbye), "")
        return Scene(
            "instructions", (scenes.star(self.protocol, 2), replace(words, audience="all"))
        )

    def feature_lessons(self) -> list[Scene]:
        """Each A and B feature alone: all trains of its category have it (D), or most do (P)."""
        text, lessons = self.protocol.text, []
        for form in (A, B):
            for name in self.protocol.artwork.features:
                wording = text.all_have if name == self.features[0] else text.most_have
                said = wording.format(category=text.categories[form], feature=text.features[name])
                lessons.append(scenes.feature_alone(self.protocol, name, form, said, self._advance))
        return lessons

    def train(self, phase: str, item: Item, prompt: str, hint: str) -> Scene:
        """The train of an `item` as the scene `phase`, with a `prompt` and a `hint` at the keys."""
        forms = [item[name] for name in feature_columns("f", len(self.features))]
        by_name = dict(zip(self.features, forms, strict=True))
        return scenes.train(self.protocol, phase, by_name, prompt, hint)

    def feedback(self, item: Item, wording: str) -> Scene:
        """The train of an `item` again, with a `wording` that names its category, and D."""
        text = self.protocol.text
        category = text.categories[CATEGORIES.index(item["category"])]
        because = text.because.format(category=category, feature=text.features[self.features[0]])
        prompt = f"{wording.format(category=category)}\n{because}"
        return self.train("feedback", item, prompt, self._advance)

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

    def check(self, screen: Screen) -> None:
        artwork = self.protocol.artwork
        require_room(screen, artwork.backdrop.box, "The train")
        require_room(screen, scenes.prompt_area(self.protocol), "The train with its prompt")
        for name, feature in artwork.features.items():
            require_room(screen, feature.area, f"The AOI of {name}")

    def design(self, rng: np.random.Generator) -> Plan:
        return design.plan(self.protocol.design, self.features[0], len(self.features), rng)

    def observer(self, truth: ChildTruth, rng: np.random.Generator) -> ChildObserver:
        return ChildObserver(self.protocol, truth, rng)

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        """Every 110 children make up the paper's four groups exactly, well mixed."""
        children = [group for group, size in GROUP_SIZES.items() for _ in range(size)]
        return {"strategy": children[index * 67 % len(children)]}

    def gaze_targets(self, phase: Phase) -> Mapping[str, PixelBox]:
        return phase.aois if phase.name in ("stimulus", "feedback") else {}

    def gaze_roles(self, attempt: Attempt) -> GazeRoles:
        """Features are named by their part in the design, so that children can be averaged."""
        names = {name: f"P{n}" if n else "D" for n, name in enumerate(self.features)}
        curve = attempt.item["phase"]
        if curve == "training":
            third = min(3 * attempt.slot // self.protocol.design.training_trials, 2)
            curve = f"{('early', 'middle', 'late')[third]} training"
        return GazeRoles(curve, names=names, last_phase="stimulus")

    def measures(self, session: StoredSession, attempt: Attempt) -> dict[str, Any]:
        options = session.options if isinstance(session, GazeSession) else None
        with_feedback = isinstance(options, TrainsOptions) and options.feedback_dwell
        phases = ("stimulus", "feedback") if with_feedback else ("stimulus",)
        dwell = [phase.dwell_ms for phase in attempt.phases if phase.name in phases]
        seconds = [round(sum(ms.get(f, 0) for ms in dwell if ms) / 1000, 6) for f in self.features]
        return dict(zip(feature_columns("dwell", len(seconds)), seconds, strict=True))

    def score(self, trials: pd.DataFrame, session: StoredSession, options: TrainsOptions) -> Score:
        names = [feature.replace("_", " ") for feature in self.features]
        if "dwell_d" not in trials:
            return score_trials(trials, options, names)
        assert isinstance(session, GazeSession)
        # With --raw-gaze the user has asked for the offset to be left in.
        review = self.protocol.review
        if options.raw_gaze:
            review = review.model_copy(update={"max_remaining_offset_deg": math.inf})
        fault = next(gaze_faults(session, review), None)
        score = score_trials(trials, options, names, fault)

        def sections() -> list[Section]:
            picture = gaze_picture(session, self.protocol.artwork, self.features[0])
            growth = [] if fault else looking_to_d([trials])
            return [Section("Where the child looked", [picture, *growth]), *score.sections()]

        return replace(score, sections=sections)

    def procedure(self, duration: Callable[..., str]) -> Iterable[str]:
        return procedure_text(self.protocol, duration)

    def forecast(self, question: Question) -> tuple[Forecast, Findings]:
        found = forecast(self, question)
        return found, findings(found, question)


PARADIGMS = {"trains": Trains}
