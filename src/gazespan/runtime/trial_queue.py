"""The order of a block's trials, as aborted ones are replaced."""

from collections import deque

from gazespan.core.records import Attempt, Block
from gazespan.runtime.outcome import FixationBroken, Interrupted


class TrialQueue:
    """A block's trials still to come. New and stored attempts advance it alike."""

    def __init__(self, block: Block) -> None:
        self.pending = deque(enumerate(block.items))
        self.replaced: set[int] = set()  # slots whose item is settled
        self.repeats = self.aborts_in_a_row = 0

    def repeats_after(self, failure: Exception | None) -> bool:
        """Whether a trial that ended so is replaced by another, later in the block."""
        if isinstance(failure, FixationBroken):
            return self.repeats < failure.control.max_repeats
        return isinstance(failure, Interrupted)

    def advance(self, attempt: Attempt) -> None:
        aborted = attempt.status == "aborted"
        self.aborts_in_a_row = self.aborts_in_a_row + 1 if aborted else 0
        if attempt.replacement:
            self.pending.popleft()
            self.pending.insert(attempt.replacement.after, (attempt.slot, attempt.replacement.item))
            self.replaced.add(attempt.slot)
            if aborted:
                self.repeats += 1
        elif attempt.status != "interrupted":
            self.pending.popleft()
