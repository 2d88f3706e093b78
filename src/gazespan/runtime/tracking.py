"""Looks after the tracker between trials: calibration, trouble, and its own files."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import asdict

from gazespan.core.devices import Calibration, Tracker, Transfer
from gazespan.core.errors import TrackerError
from gazespan.core.protocol import Protocol
from gazespan.core.scene import message
from gazespan.runtime.stage import Stage, Stop
from gazespan.store.writer import DiskError, SessionWriter

_CHOICES = {"r": "reconnect", "c": "recalibrate", "w": "without_gaze", "s": "stop"}


class Tracking:
    """While the session goes on without gaze, the Stage has no tracker, but this still has."""

    def __init__(
        self, stage: Stage, writer: SessionWriter, protocol: Protocol, unfetched: Sequence[str]
    ) -> None:
        self._stage, self._writer, self._protocol = stage, writer, protocol
        self._tracker = stage.tracker
        self._files = list(unfetched)
        self._calibrated = False

    def begin(self) -> None:
        self._guarded(self._begin_file)

    def calibrate(self) -> None:
        if self._stage.tracker:
            self._guarded(self._calibrate)

    def recalibrate(self) -> None:
        """On the experimenter's request, which also takes up gaze again if it was given up."""
        if not self._stage.tracker:
            self._guarded(self._reconnect)
        self.calibrate()

    def check_drift(self) -> None:
        if self._stage.tracker and self._protocol.gaze.drift_check:
            self._guarded(self._check_drift)

    def recover(self, error: TrackerError) -> None:
        """Ask the experimenter what to do, until something works."""
        while self._tracker:
            menu = message(self._protocol.messages.tracker_trouble.format(problem=error))
            choice = _CHOICES[self._stage.choose([menu], _CHOICES)]
            self._writer.log("tracker_trouble", problem=str(error), choice=choice)
            if choice == "stop":
                raise Stop("tracker trouble")
            if choice == "without_gaze":
                self._stage.tracker = None
                return
            try:
                if choice == "reconnect":
                    self._reconnect(self._tracker)
                # A host that has restarted has lost its calibration, which a drift check shows.
                if choice == "reconnect" and self._calibrated:
                    self._check_drift(self._tracker)
                else:
                    self._calibrate(self._tracker)
                return
            except TrackerError as another:
                error = another

    def end(self) -> None:
        if self._tracker:
            fetch_files(self._tracker, self._files, self._writer)

    def _guarded(self, action: Callable[[Tracker], None]) -> None:
        try:
            if self._tracker:
                action(self._tracker)
        except TrackerError as error:
            self.recover(error)

    def _begin_file(self, tracker: Tracker) -> None:
        if name := tracker.begin_file():
            self._files.append(name)
            self._writer.log("tracker_file", name=name)

    def _reconnect(self, tracker: Tracker) -> None:
        tracker.reconnect()
        self._begin_file(tracker)
        self._stage.tracker = tracker

    def _calibrate(self, tracker: Tracker) -> None:
        self._calibrated = False
        self._note(tracker.calibrate())
        self._calibrated = True

    def _check_drift(self, tracker: Tracker) -> None:
        self._note(tracker.check_drift())

    def _note(self, result: Calibration | None) -> None:
        self._stage.forget_keys()
        if result:
            fields = asdict(result)
            self._writer.log(fields.pop("kind"), **fields)


def fetch_files(tracker: Tracker, names: Sequence[str], writer: SessionWriter) -> list[Transfer]:
    transfers = tracker.fetch(names, writer.folder)
    for transfer in transfers:
        # On a full disk, the error that ended the session is the one to tell.
        with contextlib.suppress(DiskError):
            writer.log("transfer", **asdict(transfer))
    return transfers
