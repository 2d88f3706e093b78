"""What a task must provide. The runtime gives it gaze, storage, resume, pilots and a report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Answer, Attempt, Item, Plan
from gazespan.core.rig import Screen
from gazespan.core.scene import Box, Scene
from gazespan.core.scoring import ScoringOptions
from gazespan.paradigms.score import Score
from gazespan.runtime.stage import Stage
from gazespan.simulate.observer import Observer, Truth
from gazespan.store.reader import StoredSession

if TYPE_CHECKING:
    import pandas as pd

P = TypeVar("P", bound=Protocol)


class Paradigm(ABC, Generic[P]):
    """A task as one participant meets it: a protocol, and a condition of the counterbalancing."""

    protocol_model: ClassVar[type[Protocol]] = Protocol
    truth_model: ClassVar[type[Truth]] = Truth

    def __init__(self, protocol: P, condition: int = 0) -> None:
        self.protocol, self.condition = protocol, condition

    @abstractmethod
    def design(self, rng: np.random.Generator) -> Plan:
        """Every trial of the session."""

    @abstractmethod
    def trial(self, stage: Stage, item: Item) -> Answer: ...

    @abstractmethod
    def observer(self, truth: Any, rng: np.random.Generator) -> Observer:
        """A simulated participant; `truth` is an instance of `truth_model`."""

    @abstractmethod
    def score(self, trials: pd.DataFrame, session: StoredSession, options: ScoringOptions) -> Score:
        """`trials` are the completed, non-practice rows of trials.csv: perhaps few, or none."""

    @property
    def n_conditions(self) -> int:
        return 1

    @property
    def needs_gaze(self) -> bool:
        return False

    def check(self, screen: Screen) -> None:
        """Raise InputError if the task cannot be shown on this screen."""
        return None

    def warm_up(self) -> None:
        """Load, before a person begins, what scoring would otherwise keep them waiting for."""
        return None

    def redraw(self, item: Item, rng: np.random.Generator) -> Item | None:
        """A fresh trial of the same kind, to replace one that was cut short. None repeats it."""
        return None

    def asides(self) -> Mapping[str, Sequence[Scene]]:
        """Pictures that an experimenter's key can put in place of a waiting display."""
        return {}

    def request_keys(self) -> Sequence[str]:
        """Keys dealt with between trials. Any beyond these two corrects the last answer."""
        return self.protocol.keys.pause, self.protocol.keys.recalibrate

    def measures(self, session: StoredSession, attempt: Attempt) -> dict[str, Any]:
        """Further columns of trials.csv, for a completed attempt that has gaze."""
        return {}

    def population(self, index: int, rng: np.random.Generator) -> dict[str, Any]:
        """True values for one of several simulated participants."""
        return {}


def require_room(screen: Screen, box: Box, what: str) -> None:
    if not screen.holds(box):
        width, height = (side / screen.px_per_deg for side in (screen.width_px, screen.height_px))
        raise InputError(
            f"{what} needs {2 * abs(box.x) + box.width:.1f} x {2 * abs(box.y) + box.height:.1f} "
            f"deg, and the rig's screen has {width:.1f} x {height:.1f}. Make it smaller, sit "
            "closer, or correct width_cm and distance_cm in the rig file."
        )
