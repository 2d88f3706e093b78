"""A session so far, and running totals for the experimenter."""

from collections import Counter
from dataclasses import dataclass, field

from gazespan.core.records import Attempt
from gazespan.gaze.dwell import lost_and_tracked_ms


@dataclass
class Progress:
    planned: int
    done: int = 0
    block: str = ""
    dropped_frames: int = 0
    statuses: Counter[str] = field(default_factory=Counter)  # of the attempts outside practice
    _marked: int = 0
    _correct: int = 0
    _tracked_ms: float = 0.0
    _lost_ms: float = 0.0

    def add(self, attempt: Attempt) -> None:
        self.block = attempt.block
        self.done += attempt.done
        self.count_answer(attempt)
        if not attempt.practice:
            if not self.statuses:  # drop the totals from practice
                self._lost_ms, self._tracked_ms, self.dropped_frames = 0.0, 0.0, 0
            self.statuses[attempt.status] += 1
        # The report counts scored trials alone. Until there are some, practice stands in.
        if attempt.scored or (attempt.practice and not self.statuses):
            self.dropped_frames += attempt.dropped_frames
            lost, tracked = lost_and_tracked_ms([attempt])
            self._lost_ms, self._tracked_ms = self._lost_ms + lost, self._tracked_ms + tracked

    def count_answer(self, attempt: Attempt, times: int = 1) -> None:
        """With `times` -1, take it back."""
        if attempt.scored and attempt.answer and attempt.answer.correct is not None:
            self._marked += times
            self._correct += times * attempt.answer.correct

    @property
    def accuracy(self) -> float | None:
        return self._correct / self._marked if self._marked else None

    @property
    def track_loss(self) -> float | None:
        return self._lost_ms / self._tracked_ms if self._tracked_ms else None


class History:
    """The attempts so far, without their bulky parts, and the totals that follow from them."""

    def __init__(self, n_planned: int) -> None:
        self.attempts: list[Attempt] = []
        self.completed: dict[int, Attempt] = {}  # by trial
        self.progress = Progress(n_planned)

    def add(self, attempt: Attempt) -> None:
        self.progress.add(attempt)
        bulky = ("flips", "phases", "keys", "triggers", "gaze_uses")
        self.attempts.append(attempt.model_copy(update={name: [] for name in bulky}))
        if attempt.status == "completed":
            self.completed[attempt.trial] = self.attempts[-1]

    def replace(self, corrected: Attempt) -> None:
        self.progress.count_answer(self.attempts[corrected.trial - 1], -1)
        self.progress.count_answer(corrected)
        self.attempts[corrected.trial - 1] = self.completed[corrected.trial] = corrected

    def last_answered(self, up_to_trial: float) -> Attempt | None:
        earlier = (each for each in reversed(self.attempts) if each.trial <= up_to_trial)
        return next((each for each in earlier if each.answer and not each.answer.missed), None)
