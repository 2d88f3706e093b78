"""How the session is going, from its log: totals, the running estimate and alerts."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Attempt
from gazespan.core.scoring import ScoringOptions
from gazespan.core.settings import S, Settings, validate
from gazespan.core.vsync import is_out_of_step
from gazespan.gaze.areas import OFF_SCREEN
from gazespan.gaze.dwell import lost_and_tracked_ms
from gazespan.gaze.scoring.session import prepare_gaze
from gazespan.gaze.scoring.targets import Fixated
from gazespan.lab.tasks import BUILT_IN
from gazespan.paradigms.paradigm import Paradigm, fixation_target
from gazespan.runtime.inputs import ESCAPE
from gazespan.runtime.outcome import FOCUS_LOST
from gazespan.runtime.progress import Progress
from gazespan.store.layout import EVENTS
from gazespan.store.reader import read_session

_SAME_ANSWERS = 20
_RECENT, _FOR_DRIFT = 3, 8  # trials
_FAR_DEG = 1.0
_OUT_OF_STEP = (
    "The task's screen has lost step with its refresh. Click on it, and close any window over it. "
    "If this stays, end the session and resume."
)
_REASONS = {FOCUS_LOST: "the keyboard was used for another window", ESCAPE: "Escape was pressed"}


class Status:
    def __init__(self, folder: str, base: str | None) -> None:
        self._stored = read_session(Path(folder))
        header = self._stored.header
        self._protocol = _known_part(Protocol, header.protocol)
        self._paradigm: Paradigm[Any] | None = None
        with contextlib.suppress(InputError):  # a lab's subclass may have changed a table
            if kind := BUILT_IN.get(base or ""):
                self._paradigm = kind(
                    _known_part(kind.protocol_model, header.protocol), header.condition
                )
        self._read = 0  # bytes of the log
        self._attempts: dict[int, Attempt] = {}
        self._ends: list[datetime] = []
        self._block, self._calibrated_at = "", 0
        self._error_deg: float | None = None  # of the last validation
        self._vsync_hz: float | None = None  # as measured at the segment's start
        self._is_out_of_step = False  # in the last trial
        self._log: list[str] = []
        self._names: Mapping[str, str] = {}  # of the answers
        if paradigm := self._paradigm:
            self._names = paradigm.trial_reader(paradigm).answer_names()

    def refreshed(self) -> dict[str, Any] | None:
        """None if the log has not grown."""
        with (self._stored.folder / EVENTS).open("rb") as log:
            log.seek(self._read)
            lines = [line for line in log if line.endswith(b"\n")]
        self._read += sum(map(len, lines))
        is_news = False
        for event in map(json.loads, lines):
            is_news |= event["event"] != "begin" or event["block"] != self._block
            if happened := self._take(event):
                self._log.append(f"{event['at'][11:16]}  {happened}")
        return self._summary() if is_news else None

    def _take(self, event: dict[str, Any]) -> str | None:
        """Count a line of the log, and say what the experimenter should hear of it."""
        match event["event"]:
            case "segment":
                self._vsync_hz, self._is_out_of_step = event.get("measured_hz"), False
            case "begin":
                self._block = event["block"]
            case "trial":
                attempt = Attempt.model_validate(event | {"flips": []})
                self._attempts[attempt.trial] = attempt
                if self._vsync_hz:
                    self._is_out_of_step = is_out_of_step(event["flips"], self._vsync_hz)
                self._ends.append(datetime.fromisoformat(event["at"]))
                return _why_cut_short(attempt) if attempt.status == "interrupted" else None
            case "correction":
                trial = event["trial"]
                self._attempts[trial] = self._attempts[trial].corrected(event["response"])
                old, new = (self._names.get(event[k], event[k]) for k in ("was", "response"))
                return f"Corrected trial {trial} from {old} to {new}."
            case "calibration":
                self._calibrated_at, self._error_deg = len(self._attempts), event["mean_error_deg"]
                if self._error_deg is None:
                    return "Calibrated, with no validation."
                return f"Calibrated, to {self._error_deg:.2f}°."
            case "recentre":
                if event["offset_deg"] is None:
                    return "Not recentred: gaze did not rest before the last trial's display."
                return f"Recentred gaze by {math.hypot(*event['offset_deg']):.1f}°."
            case "note":
                return f"Note: {event['text']}"
        return None

    def _summary(self) -> dict[str, Any]:
        header, attempts = self._stored.header, list(self._attempts.values())
        progress = Progress(self._stored.plan.n_trials)
        for attempt in attempts:
            progress.add(attempt)
        scored = [attempt for attempt in attempts if attempt.scored]
        estimates = (
            self._paradigm.analysis.running_estimate(self._paradigm.protocol, scored)
            if self._paradigm and scored
            else ()
        )
        paces = [(b - a).total_seconds() for a, b in pairwise(self._ends[-30:])]
        shares = {"Accuracy": progress.accuracy, "Track loss": progress.track_loss}
        error, limit = self._error_deg, self._protocol.review.max_calibration_error_deg
        is_poor = error is not None and error > limit
        validation = {
            "label": "Last validation",
            "value": "none" if error is None else f"{error:.2f}°",
            "note": f"Over {limit:g}°. Recalibrate." if is_poor else "",
            "is_poor": is_poor,
        }
        return {
            "title": f"{header.participant}: {header.task}, visit {header.visit}",
            "simulated": header.simulated,
            "background": self._protocol.background,
            "advance": self._protocol.keys.advance,
            "block": self._block,
            "done": progress.done,
            "planned": progress.planned,
            "trial_s": median(paces) if len(paces) > 1 else None,
            "figures": [
                *(
                    {"label": k, "value": "–" if v is None else f"{v:.0%}"}
                    for k, v in shares.items()
                ),
                validation,
                {"label": "Dropped frames", "value": str(progress.dropped_frames)},
                *(
                    {"label": f"Trials {status}", "value": str(n)}
                    for status in ("aborted", "missed")
                    if (n := progress.statuses[status])
                ),
                *map(asdict, estimates),
            ],
            "alerts": [
                *([_OUT_OF_STEP] if self._is_out_of_step else []),
                *_answer_alerts(attempts, self._names),
                *self._gaze_alerts(attempts[self._calibrated_at :]),
            ],
            "log": self._log,
        }

    def _gaze_alerts(self, attempts: list[Attempt]) -> Iterator[str]:
        tracked = [attempt for attempt in attempts if attempt.has_gaze]
        if len(tracked) < _RECENT:
            return
        lost, total = lost_and_tracked_ms(tracked[-_RECENT:])
        phases = (phase for attempt in tracked[-_RECENT:] for phase in attempt.phases if phase.aois)
        if lost > total / 2:
            yield (
                "The eye was lost for most of the last trials. Check the seat and the camera's "
                "view."
            )
        elif sum((phase.dwell_ms or {})[OFF_SCREEN] for phase in phases) > total / 3:
            yield "They have stopped looking at the screen. Draw their attention back, or pause."
        else:
            yield from self._drift_alert(tracked[-_FOR_DRIFT:])

    def _drift_alert(self, tracked: list[Attempt]) -> Iterator[str]:
        targets = self._paradigm.gaze_targets if self._paradigm else fixation_target
        recent = replace(self._stored, attempts=tracked, events=[])
        margin_ms, raw = self._protocol.gaze.blink_margin_ms, ScoringOptions(raw_gaze=True)
        gaze = prepare_gaze(recent, targets, margin_ms, raw)
        offset = gaze.offsets[-1]
        drift = math.hypot(*offset.estimate) if offset.estimate and offset.is_clear else 0
        if drift > self._protocol.review.max_calibration_error_deg:
            yield f"Gaze has drifted, and is {drift:.1f}° off its targets. Recalibrate."
        elif not drift and _misses_targets(gaze.fixated):
            yield "Gaze has drifted far from its targets, or they look elsewhere. Recalibrate."


def _misses_targets(fixated: Fixated) -> bool:
    """Whether most looking was well outside every target. No offset is estimated so far out."""
    if not len(fixated):
        return False
    outside = (
        np.abs(fixated.place[:, None] - fixated.targets[..., :2]) - fixated.targets[..., 2:] / 2
    )
    is_far = np.nanmin(outside.max(axis=2), axis=1) > _FAR_DEG
    return bool(np.average(is_far, weights=fixated.duration) > 0.5)


def _why_cut_short(attempt: Attempt) -> str:
    why = _REASONS.get(attempt.reason or "", attempt.reason)
    is_fresh = attempt.replacement and attempt.replacement.item != attempt.item
    then = "A fresh one takes its place." if is_fresh else "It is shown again, and flagged if seen."
    return f"Trial {attempt.trial} was cut short: {why}. {then}"


def _answer_alerts(attempts: list[Attempt], names: Mapping[str, str]) -> Iterator[str]:
    answers = [attempt.answer.response for attempt in attempts if attempt.answer][-_SAME_ANSWERS:]
    if len(answers) == _SAME_ANSWERS and len(set(answers)) == 1:
        name = names.get(answers[0], answers[0])
        what = f"The same answer, '{name}', came" if name else "No answer came"
        yield f"{what} {_SAME_ANSWERS} times in a row. Pause, and repeat the instructions."


def _known_part(model: type[S], stored: dict[str, Any]) -> S:
    """The settings that this model knows, without those that a lab's own task has added."""

    def known(kind: Any, values: Any) -> Any:
        if not (isinstance(kind, type) and issubclass(kind, Settings) and isinstance(values, dict)):
            return values
        fields = kind.model_fields
        return {k: known(fields[k].annotation, v) for k, v in values.items() if k in fields}

    return validate(model, known(model, stored), "The protocol")
