"""The messages in an EyeLink's EDF, and what they say of calibration.

The format is closed, but it stores each message as plain text behind its length, so messages can be
read without SR Research's converter. Samples cannot.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gazespan.core.devices import Calibration
from gazespan.gaze.recordings.edf_library import MAGIC

_MESSAGE = re.compile(
    rb"\^[\0\1].((?:!CAL |TRIALID |TRIAL_RESULT |!MODE RECORD )[ -~]*)", re.DOTALL
)
_VALIDATION = re.compile(r"(?:(LEFT|RIGHT)\s+\w+\s+)?ERROR\s+(\d+\.\d+) avg\.\s+(\d+\.\d+) max")
_TRIAL = re.compile(r"TRIALID (\d{1,9})")


def read_messages(path: Path) -> list[str]:
    """Those about calibration, recording and trials, in order. Another kind of file has none."""
    content = path.read_bytes()
    found = _MESSAGE.findall(content) if content.startswith(MAGIC) else []
    return [text.decode("ascii").strip() for text in found]


def recorded_trials(messages: Iterable[str]) -> list[int]:
    """The trials in which recording began, and that came to an end."""
    trials, trial, recording = [], None, False
    for text in messages:
        if found := _TRIAL.fullmatch(text):
            trial, recording = int(found[1]), False
        elif text.startswith("!MODE RECORD"):
            recording = True
        elif text.startswith("TRIAL_RESULT") and recording and trial is not None:
            trials.append(trial)
    return trials


def after_trial(messages: Sequence[str], trial: float) -> list[str]:
    """The messages between this trial and the next."""
    between: list[str] = []
    for text in messages:
        if not (found := _TRIAL.fullmatch(text)):
            between.append(text)
        elif int(found[1]) > trial:
            break
        else:
            between.clear()
    return between


def calibration_in(messages: Iterable[str], in_file: bool) -> Calibration | None:
    """Return the latest validation in these messages, or None if they hold no calibration."""
    latest: dict[str | None, re.Match[str]] = {}
    calibrated = ""
    for text in messages:
        if text.startswith("!CAL CALIBRATION"):  # earlier validations were of another calibration
            latest.clear()
            calibrated = text
        elif found := _VALIDATION.search(text):
            latest[found[1]] = found
    if not (latest or calibrated):
        return None
    return Calibration(
        "calibration",
        mean_error_deg=max((float(found[2]) for found in latest.values()), default=None),
        max_error_deg=max((float(found[3]) for found in latest.values()), default=None),
        message="; ".join(found.string for found in latest.values()) or calibrated,
        source="file" if in_file else "link",
    )
