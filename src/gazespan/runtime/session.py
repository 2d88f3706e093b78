"""The Session: what an experiment script talks to.

A resumed session runs its script again from the top, and skips the trials that are already stored.
Then it calibrates again, shows the last screen that it skipped, and continues.
"""

from __future__ import annotations

import contextlib
import typing
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from gazespan.core.devices import Listener, Responder, Tracker
from gazespan.core.errors import InputError, TrackerError
from gazespan.core.records import Answer, Attempt, Block, Item, Replacement
from gazespan.core.scene import Scene, message
from gazespan.core.streams import Stream, stream
from gazespan.runtime.experimenter import Experimenter
from gazespan.runtime.outcome import FixationBroken, Outcome, Stop
from gazespan.runtime.progress import History, Progress
from gazespan.runtime.replacement import Dealer, ItemSource
from gazespan.runtime.stage import Stage
from gazespan.runtime.tracking import Tracking
from gazespan.runtime.trial_queue import TrialQueue
from gazespan.store.reader import StoredSession
from gazespan.store.writer import DiskError, SessionWriter


class TrialSource(ItemSource, typing.Protocol):
    """The part of a paradigm that a Session needs."""

    protocol: Any

    def protocol_for(self, item: Item) -> Any: ...
    def trial(self, stage: Stage, item: Item) -> Answer | None: ...


def perform(task: TrialSource, stage: Stage, attempt: Attempt, tracker: Tracker | None) -> Outcome:
    """Run the task's trial. Meanwhile, `task.protocol` has this item's condition and jitter."""
    whole, task.protocol = task.protocol, task.protocol_for(attempt.item)
    try:
        return stage.run(attempt, tracker, lambda: task.trial(stage, attempt.item))
    finally:
        task.protocol = whole


def count_block(block: Block, names_run: set[str]) -> None:
    """Add a block's name to those that have run. Only practice may come twice."""
    if block.name in names_run:
        raise InputError(f"The script runs '{block.name}' twice. Give each block its own name.")
    if not block.practice:
        names_run.add(block.name)


def _script_changed(stored: Attempt) -> InputError:
    return InputError(
        f"The script no longer runs '{stored.block}' as it did at trial {stored.trial} of this "
        "session. Put the script back as it was, and resume again."
    )


class Session:
    """What a script's `experiment` talks to. `plan` is the session's Plan.

    Parameters
    ----------
    task, stage
        What runs, and where.
    stored, writer
        The session's folder as it was before this run, and the way to add to it.
    on_trial : callable
        Gets the totals after each trial.
    ends_with_plan : bool
        Whether a stop after the last planned trial leaves the session finished.
    is_followed : bool
        Whether another task of a battery comes next.
    answer_names : mapping
        What the experimenter calls an answer, where it is stored as something else.
    """

    def __init__(
        self,
        task: TrialSource,
        stage: Stage,
        stored: StoredSession,
        writer: SessionWriter,
        on_trial: Callable[[Progress], None],
        ends_with_plan: bool,
        is_followed: bool,
        answer_names: Mapping[str, str],
    ) -> None:
        self.plan, self._dealer = stored.plan, Dealer(task, stored.plan)
        self._task, self._stage, self._writer, self._on_trial = task, stage, writer, on_trial
        self._ends_with_plan, self._is_followed = ends_with_plan, is_followed
        self._header, self._segment = stored.header, len(stored.logged("segment")) + 1
        self._history = History(self.plan.n_trials)
        self._tracking = Tracking(stage, writer, task.protocol, stored.unfetched)
        self._experimenter = Experimenter(
            stage, self._tracking, writer, task.protocol, self._history, answer_names
        )
        self._past = deque(stored.attempts)  # those that the script has not come to again yet
        self._skipped_calibration = False
        self._skipped_screen: Scene | None = None
        self._planned = {block.name for block in self.plan.main_blocks}
        self._blocks_run: set[str] = set()
        self._finished = False
        # A simulated participant is shown the stored trials again, to restore its memory.
        self._shows_stored = stored.header.truth is not None

    def listen(self, listener: Listener) -> None:
        """Have a function called straight after the flip that begins each phase of a trial.

        Parameters
        ----------
        listener : callable
            Gets a PhaseOnset. It must not block.
        """
        self._stage.frames.listeners.append(listener)

    def accept(self, responder: Responder) -> None:
        """Accept answers from another device as well as from the keyboard.

        Parameters
        ----------
        responder
            Its `poll()` gives a KeyPress for each press since the last call, timed by `now()`.
        """
        self._stage.inputs.accept(responder)

    @property
    def completed(self) -> list[Attempt]:
        """The completed trials so far, practice included, without their phases and flips."""
        return list(self._history.completed.values())

    def now(self) -> float:
        """The clock that flips and presses are timed on, in seconds."""
        return self._stage.devices.display.now()

    def calibrate(self) -> None:
        """Calibrate and validate the tracker, if there is one."""
        self._skipped_calibration = bool(self._past)
        if not self._past:
            self._tracking.calibrate()

    def show(self, *screens: Scene) -> None:
        """Show each screen until the advance key is pressed.

        Parameters
        ----------
        *screens : Scene
            Such as instructions, or a break.
        """
        self._experimenter.note_instructions(screens)
        for screen in screens:
            self._skipped_screen = screen if self._past else None
            if not self._past:
                self._catch_up()
            if self._shows_stored or not self._past:
                self._experimenter.present(screen)
            self._store_keys()

    def run(self, block: Block) -> float:
        """Run a block, from the plan or made just now.

        Parameters
        ----------
        block : Block
            Unless it is practice, no other block of the session may have its name.

        Returns
        -------
        float
            The share of right answers.
        """
        count_block(block, self._blocks_run)
        if not (block.practice or block.name in self._planned):
            self._history.progress.planned += len(block.items)
        if console := self._stage.devices.console:
            console.tell(planned=self._history.progress.planned)
        queue, begun, first = TrialQueue(block), False, len(self._history.attempts)
        while queue.pending:
            if self._past and self._past[0].block == block.name:
                self._replay(self._past.popleft(), block, queue)
            elif (item := self._next_item(block, queue)) is None:
                break
            elif self._past:
                raise _script_changed(self._past[0])
            else:
                if not begun:
                    self._catch_up()
                    self._tracking.check_drift()
                begun = True
                self._attempt(block, queue, item)
        if self._ends_with_plan and not block.practice and self._planned <= self._blocks_run:
            self._mark_finished()
        self._experimenter.attend()
        answers = [each.answer for each in self._history.attempts[first:] if each.answer]
        marks = [answer.correct for answer in answers if answer.correct is not None]
        return sum(marks) / len(marks) if marks else 0.0

    def practise(self, criterion: float, again: Scene) -> None:
        """Run the plan's rounds of practice until one reaches the criterion, or none is left.

        Parameters
        ----------
        criterion : float
            The share of right answers that passes.
        again : Scene
            Shown before each further round.
        """
        rounds = self.plan.practice_rounds
        for number, block in enumerate(rounds, 1):
            if self.run(block) >= criterion:
                return
            if number < len(rounds):
                self.show(again)
            elif not self._past:
                self._writer.log("practice_failed", rounds=number)

    def finish(self, farewell: Scene) -> None:
        """Leave a last screen up while the data are put away and scored.

        Parameters
        ----------
        farewell : Scene
            In a battery, only the last task's is shown.
        """
        self._mark_finished()
        to_come = message(self._task.protocol.messages.next_task.format())
        self._stage.frames.leave_up(to_come if self._is_followed else farewell)

    def run_segment(self, script: Callable[[Session], None], **about: Any) -> bool:
        """Run the script as a new segment, and return whether it was stopped.

        It may be stopped even after its last trial. The tracker's files are fetched in any case.
        """
        first, session_id = self._writer.gaze_records, self._header.session_id
        self._writer.log(
            "segment", segment=self._segment, session_id=session_id, gaze_first=first, **about
        )
        try:
            self._tracking.begin()
            script(self)
            if self._past:
                raise _script_changed(self._past[0])
            self._mark_finished()
            return False
        except Stop as stop:
            self._writer.log("stop", reason=str(stop))
            return True
        except BaseException as error:
            with contextlib.suppress(DiskError):
                self._writer.log("stop", reason=type(error).__name__)
            raise
        finally:
            with contextlib.suppress(DiskError):
                self._store_keys()
                self._experimenter.store_notes()
            self._tracking.end()

    def _store_keys(self) -> None:
        """Log the keys that were pressed between trials."""
        keys = self._stage.inputs.take_keystrokes()
        if keys and not self._past:
            pressed = [key.model_dump() for key in keys]
            self._writer.log("keys", sync=False, segment=self._segment, keys=pressed)

    def _mark_finished(self) -> None:
        if not self._finished and not self._past:
            self._writer.log("finish")
            self._finished = True

    def _catch_up(self) -> None:
        if self._skipped_calibration:
            self.calibrate()
        if self._skipped_screen:
            self.show(self._skipped_screen)

    def _next_item(self, block: Block, queue: TrialQueue) -> Item | None:
        slot, item = queue.pending[0]
        if slot in queue.replaced:
            return item
        # Every attempt counts, or the display of a missed or aborted trial would come again.
        n_attempts = len(self._history.attempts)
        rng = stream(self._header.seed, Stream.NEXT_ITEM, self._header.visit, n_attempts)
        return self._dealer.next_item(block, slot, self.completed, rng)

    def _replay(self, attempt: Attempt, block: Block, queue: TrialQueue) -> None:
        """Count a trial that is already stored, without showing it."""
        if attempt.slot != queue.pending[0][0]:
            raise _script_changed(attempt)
        if self._shows_stored and attempt.status == "completed":
            perform(self._task, self._stage, attempt.model_copy(deep=True), None)
            self._stage.inputs.take_keystrokes()
        if attempt.was_cut_by_crash and not self._shows_stored:
            # Its display may have been seen. The slot stays next, as the log may already have it.
            fresh = self._replacement(block, queue, attempt.item, attempt.trial)
            next_up = fresh and fresh.model_copy(update={"after": 0})
            attempt = attempt.model_copy(update={"replacement": next_up})
        queue.advance(attempt)
        self._history.add(attempt)

    def _attempt(self, block: Block, queue: TrialQueue, item: Item) -> None:
        self._experimenter.attend()
        messages = self._task.protocol.messages
        if self._tracking.should_ask_to_calibrate():
            self._experimenter.offer_recalibration(messages.large_offset)
        self._store_keys()
        if not block.practice:  # a scored trial after the planned end reopens the session
            self._finished = False
        trial, slot = len(self._history.attempts) + 1, queue.pending[0][0]
        begun = Attempt.begun(trial, self._segment, block, slot, item)
        self._writer.begin(begun)
        outcome = perform(self._task, self._stage, begun, self._tracking.active)
        attempt, trouble, inputs = outcome.applied_to(begun), None, self._stage.inputs
        if recorder := outcome.recorder:
            span, trouble = self._tracking.stop_trial(recorder, attempt)
            keys = {"keys": inputs.take_keystrokes(), "with_console": inputs.console_is_open}
            recorded = recorder.recorded(with_gaze=trouble is None) | keys | {"gaze": span}
            attempt = attempt.model_copy(update=recorded)
        if queue.repeats_after(outcome.failure):
            replacement = self._replacement(block, queue, item, trial)
            if not replacement and isinstance(outcome.failure, FixationBroken):
                replacement = Replacement(item=item, after=0)  # the task never redraws
            attempt = attempt.model_copy(update={"replacement": replacement})
        self._writer.store(attempt)
        queue.advance(attempt)
        self._history.add(attempt)
        self._on_trial(self._history.progress)
        if (port := self._stage.devices.port) and port.trouble:
            raise InputError(
                f"The trigger port failed in trial {attempt.trial}: {port.trouble}. Reconnect it, "
                f'then run: gazespan resume "{self._writer.folder}"'
            )
        failure = trouble or outcome.failure
        if isinstance(failure, TrackerError):
            self._tracking.recover(failure)
        elif isinstance(failure, FixationBroken):
            every = failure.control.recalibrate_after
            if queue.aborts_in_a_row % every == 0:
                self._experimenter.offer_recalibration(messages.offer_recalibration)

    def _replacement(
        self, block: Block, queue: TrialQueue, seen: Item, trial: int
    ) -> Replacement | None:
        """A display that has been seen is not shown again, where a fresh one can be drawn."""
        rng = stream(self._header.seed, Stream.REPLACEMENTS, trial)
        item = self._dealer.replacement(block, queue.pending[0][0], seen, self.completed, rng)
        others = len(queue.pending) - 1
        after = int(rng.integers(min(1, others), others + 1))
        return None if item is None else Replacement(item=item, after=after)
