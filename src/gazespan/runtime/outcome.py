"""The ways in which a trial ends, and the status that each is stored as."""

from typing import Any, NamedTuple

from gazespan.core.devices import END, PAUSE
from gazespan.core.errors import TrackerError
from gazespan.core.records import Answer, Attempt
from gazespan.gaze.live.fixation_control import FixationControl
from gazespan.runtime.inputs import ESCAPE
from gazespan.runtime.recorder import TrialRecorder

FOCUS_LOST = "the window lost focus"
STOP = "confirmed escape"
ENDINGS = (END, STOP)  # the requests that end the session
REASONS = {
    ESCAPE: ESCAPE,
    STOP: ESCAPE,
    END: "ended from the console",
    PAUSE: "paused from the console",
}


class Stop(Exception):
    """The session is to end here, unfinished."""


class Interrupted(Exception):
    """The trial was cut short from outside."""


class FixationBroken(Exception):
    def __init__(self, reason: str, control: FixationControl) -> None:
        super().__init__(reason)
        self.control = control


class Outcome(NamedTuple):
    """How a trial went on the stage."""

    answer: Answer | None  # the one that it returned
    failure: Interrupted | FixationBroken | TrackerError | None
    recorder: TrialRecorder | None  # None if it never prepared its scenes

    def applied_to(self, begun: Attempt) -> Attempt:
        """The attempt with its status and its answers."""
        answers = self.recorder.answers if self.recorder else {}
        # A trial that returns nothing is scored by its first answer.
        answer = self.answer or next(iter(answers.values()), None)
        update: dict[str, Any] = {"status": "completed", "answer": answer}
        if isinstance(self.failure, TrackerError):
            update = {"reason": "the tracker did not start"}
        elif isinstance(self.failure, FixationBroken):
            update = {"status": "aborted", "reason": str(self.failure)}
        elif self.failure:
            update = {"reason": str(self.failure)}
        elif answer and answer.missed:
            update |= {"status": "missed", "reason": "no answer before the deadline"}
        return begun.model_copy(update=update | {"answers": answers})
