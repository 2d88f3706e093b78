"""Calibration and drift checks, and what the tracker says of their quality."""

from __future__ import annotations

import re
from typing import Any

from gazespan.core.devices import Calibration
from gazespan.core.errors import TrackerError
from gazespan.core.rig import Screen
from gazespan.devices.eyelink.link import LINK_LOST, Link

_VALIDATION = re.compile(r"(?:(LEFT|RIGHT)\s+\w+\s+)?ERROR\s+(\d+\.\d+) avg\.\s+(\d+\.\d+) max")
_DRIFT = re.compile(r"OFFSET\s+(\d+\.\d+) deg")


def calibrate(link: Link) -> Calibration:
    """Hand over to the experimenter, until they leave the tracker's set-up screen."""
    with link.asked_to("calibrate") as eyelink:
        _prepare(link, eyelink)
        eyelink.doTrackerSetup()
    reply, messages = _reports(link)
    latest: dict[str | None, re.Match[str]] = {}
    for text in [*messages, reply]:
        if "!CAL CALIBRATION" in text:  # earlier validations were of another calibration
            latest.clear()
        elif found := _VALIDATION.search(text):
            latest[found[1]] = found
    if not latest:
        return Calibration("calibration", message=reply)
    return Calibration(
        "calibration",
        mean_error_deg=max(float(found[2]) for found in latest.values()),  # the worse eye's
        max_error_deg=max(float(found[3]) for found in latest.values()),
        message="; ".join(found.string for found in latest.values()),
    )


def check_drift(link: Link, screen: Screen) -> Calibration:
    with link.asked_to("check drift") as eyelink:
        _prepare(link, eyelink)
        # Draw the target, but allow no set-up: a calibration made in there would go unrecorded.
        cancelled = eyelink.doDriftCorrect(screen.width_px // 2, screen.height_px // 2, 1, 0)
    if cancelled:
        advice = "The drift check was cancelled. Recalibrate."
        raise TrackerError(advice if link.alive else LINK_LOST)
    reply, messages = _reports(link)
    checks = [text for text in messages if text.startswith("DRIFTCORRECT")]
    last = checks[-2:] if checks and " LR " in checks[-1] else checks[-1:]  # a line for each eye
    offsets = [float(offset) for text in last or [reply] for offset in _DRIFT.findall(text)]
    worst = max(offsets, default=None)
    return Calibration("drift_check", worst, worst, "; ".join(last) or reply)


def _prepare(link: Link, eyelink: Any) -> None:
    eyelink.setOfflineMode()
    eyelink.terminalBreak(0)  # an earlier Ctrl+C would end this at once
    link.discard_queue()


def _reports(link: Link) -> tuple[str, list[str]]:
    """The tracker's last word, and the messages that it sent over the link meanwhile.

    The numeric result is not asked for: trackers have given "no reply" after a success.
    """
    pylink, messages = link.pylink, []
    with link.asked_to("report the result") as eyelink:
        while kind := eyelink.getNextData():
            if kind == pylink.MESSAGEEVENT:
                event = eyelink.getFloatData()
                messages.append(str(event.getText()).strip())
        return str(eyelink.getCalibrationMessage() or "").strip(), messages
