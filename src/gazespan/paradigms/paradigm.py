"""What a task provides. The runtime gives it gaze, storage, resume, pilots and reports."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Answer, Attempt, Block, Item, Phase, Plan
from gazespan.core.results import Columns, Result, UndeclaredResult
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.scene import Scene
from gazespan.core.scoring import ScoringOptions
from gazespan.gaze.courses.roles import GazeRoles
from gazespan.group.cohort import Cohort, Findings
from gazespan.group.summary import Summary
from gazespan.paradigms.analysis import Analysis
from gazespan.paradigms.score import Score
from gazespan.paradigms.trial_reader import TrialReader
from gazespan.planning.outcome import forecast_outcome
from gazespan.planning.question import Forecast, Question
from gazespan.runtime.stage import Stage
from gazespan.simulate.observer import Observer, Truth
from gazespan.store.reader import StoredSession

P = TypeVar("P", bound=Protocol)


class Paradigm(ABC, Generic[P]):
    """A task as one participant meets it. Only `design`, `observer` and `score` are required.

    Parameters
    ----------
    protocol
        The task's settings, as an instance of `protocol_model`.
    condition
        Which of the `n_conditions` of the counterbalancing this participant has, from 0.
    """

    # Running it.
    protocol_model: ClassVar[type[Protocol]] = Protocol
    truth_model: ClassVar[type[Truth]] = Truth
    # Analysing it.
    result_model: ClassVar[type[Result]] = UndeclaredResult
    options_model: ClassVar[type[ScoringOptions]] = ScoringOptions
    trial_columns: ClassVar[Columns] = {}  # what its columns of trials.csv mean
    factors: ClassVar[tuple[str, ...]] = ()  # those whose levels are also scored apart
    never_pooled: ClassVar[tuple[str, ...]] = ()  # further factors, which --by does not replace
    analysis: ClassVar[Analysis] = Analysis()
    trial_reader: ClassVar[type[TrialReader[Any]]] = TrialReader

    def __init__(self, protocol: P, condition: int = 0) -> None:
        self.protocol, self.condition = protocol, condition
        self.script_trial: Callable[[Stage, Any, Item], Answer | None] | None = None

    # Running a session.

    @abstractmethod
    def design(self, rng: np.random.Generator) -> Plan:
        """Return every trial of the session, taking all chance from `rng`."""

    def trial(self, stage: Stage, item: Item) -> Answer | None:
        """Run one `item` on the `stage`. By default, this is the script's function `trial`."""
        if self.script_trial is None:
            raise InputError("The script has no function `trial(stage, task, item)`. Add it.")
        return self.script_trial(stage, self, item)

    def protocol_for(self, item: Item) -> P:
        """Return the protocol, with any settings that vary as the trial `item` has them."""
        return self.protocol

    @property
    def n_conditions(self) -> int:
        """The number of versions of the task that participants are counterbalanced over."""
        return 1

    def check(self, screen: Screen) -> None:
        """Raise InputError if the task cannot be shown on this `screen`."""

    def next_item(
        self, block: Block, planned: Item, history: Sequence[Attempt], rng: np.random.Generator
    ) -> Item | None:
        """Return the trial to run next, or None to end the block.

        Parameters
        ----------
        block, planned
            The block that is running, and the trial that its plan has next.
        history
            The completed trials so far.
        rng
            The source of any chance.
        """
        return planned

    def redraw(self, item: Item, rng: np.random.Generator) -> Item | None:
        """Draw from `rng` a trial like `item`, which was cut short. None repeats `item` itself."""
        return None

    def asides(self) -> Mapping[str, Sequence[Scene]]:
        """Return, by the experimenter's key, pictures to put in place of a waiting display."""
        return {}

    # Simulating participants.

    @abstractmethod
    def observer(self, truth: Any, rng: np.random.Generator) -> Observer:
        """Return a simulated participant whose `truth` is a `truth_model`, with chance `rng`."""

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        """Draw from `rng` the true values of simulated participant number `index`, of several."""
        return {}

    # Analysing sessions.

    @abstractmethod
    def score(self, trials: pd.DataFrame, session: StoredSession, options: Any) -> Score:
        """Score one person. This is also called for each condition, and each half of the trials.

        Parameters
        ----------
        trials
            The completed rows of trials.csv, without practice. There may be few, or none.
        session
            The session that they come from.
        options
            An instance of `options_model`.
        """

    def gaze_targets(self, phase: Phase) -> Mapping[str, PixelBox]:
        """Return the AOIs that people are known to look at in this `phase`, for the offset."""
        return fixation_target(phase)

    def gaze_roles(self, attempt: Attempt) -> GazeRoles:
        """Say what a scored `attempt` means for the time courses, such as which AOI was cued."""
        return GazeRoles()

    def measures(self, session: StoredSession, attempt: Attempt) -> dict[str, Any]:
        """Return further columns of trials.csv, for a `session`'s completed `attempt` with gaze."""
        return {}

    def procedure(self, duration: Callable[..., str]) -> Iterable[str]:
        """Return sentences for the methods. `duration` words a time in ms as it was shown."""
        return ()

    @staticmethod
    def analyse(cohort: Cohort[Any]) -> Findings:
        """Say what a study's `cohort` shows. By default, that follows from the result's columns."""
        return Summary(cohort).findings()

    @property
    def n_cells(self) -> float | None:
        """The trials that each of design.trials_per_cell adds, if the protocol has that setting."""
        return None

    def abridged(self) -> tuple[Protocol, int]:
        """A protocol that is quicker for a plan to time, and the trials that it leaves out."""
        return self.protocol, 0

    def forecast(self, question: Question) -> tuple[Forecast, Findings]:
        """Answer a planner's `question`: by default, with the length and a sample size."""
        return forecast_outcome(question, self.protocol, self.result_model.list_outcomes())


def fixation_target(phase: Phase) -> Mapping[str, PixelBox]:
    return phase.aois if list(phase.aois) == ["fixation"] else {}
