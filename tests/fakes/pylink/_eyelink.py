"""One connection to the simulated host."""

import re
from pathlib import Path

from pylink import _host
from pylink._data import ABORT_EXPT, ESC_KEY, TRIAL_ERROR, TRIAL_OK
from pylink._host import Misuse, whole

_TARGETS = [(0.5, 0.5), (0.5, 0.1), (0.5, 0.9), (0.1, 0.5), (0.9, 0.5)]


class EyeLink:
    def __init__(self, trackeraddress="100.1.1.1"):
        self._host = host = _host.current()
        if not isinstance(trackeraddress, str):
            raise Misuse(f"the address is {trackeraddress!r}; None would mean dummy mode")
        if host.unreachable or trackeraddress != host.address:
            raise RuntimeError(f"Could not connect to tracker at {trackeraddress}")
        host.connection = self
        host.queue.clear()
        self._closed = self._draining = False
        self._item = None
        self._replies = []
        self._result = ""

    def _up(self):
        if self._closed:
            raise Misuse("a closed connection was used")
        return self._host.connection is self

    def _wait(self):
        """The host, for a call that waits on its answer."""
        self._host.block()
        if not self._up():
            raise RuntimeError("Link terminated")
        return self._host

    def isConnected(self):
        return int(self._host.connection is self)

    def close(self):
        if self._up():
            self._host.lose_link()
        self._closed = True
        return 0

    def getTrackerVersion(self):
        return 3 if "CL" in self._wait().version else 2

    def getTrackerVersionString(self):
        return self._wait().version

    def trackerTimeUsec(self):
        return self._host.read_clock_ms() * 1000 if self._up() else -1.0

    def setOfflineMode(self):
        self._wait().stop()

    def sendCommand(self, command_text):
        return self._wait().command(command_text)

    def sendMessage(self, message_text):
        if not self._up():
            raise RuntimeError("Link terminated")
        self._host.message(message_text)
        return 0

    def readRequest(self, text):
        # The first look finds no reply yet.
        self._replies = [None, self._wait().settings.get(text, "Variable read not supported")]
        return 0

    def readReply(self):
        return self._replies.pop(0) if self._up() and self._replies else None

    def openDataFile(self, name):
        host = self._wait()
        if not re.fullmatch(r"[A-Za-z0-9_]{1,8}\.EDF", name):
            raise RuntimeError("Unexpected EOL")
        host.stop()
        host.open_file(name)
        return 0

    def closeDataFile(self):
        host = self._wait()
        if host.recording:
            raise Misuse("the file was closed while recording")
        host.file = None
        return 0

    def receiveDataFile(self, src, dest, opt=2):
        host = self._wait()
        source, target = host.folder / src, Path(dest)
        if opt != 6 or not isinstance(dest, str):
            raise Misuse("the destination was not given as a path in a string")
        if not source.is_file() or source == host.file:
            raise RuntimeError("File not found, or still open")
        if target.exists():
            target = target.with_stem(target.stem + "_1")
        data = source.read_bytes()
        if not host.fail_transfers:
            return target.write_bytes(data)
        host.fail_transfers -= 1
        target.write_bytes(data[: len(data) // 2])
        if host.transfer_fault == "link":
            host.lose_link()
        if host.transfer_fault in ("raises", "link"):
            raise RuntimeError("File transfer aborted")
        return 0 if host.transfer_fault == "cancelled" else len(data)

    def startRecording(self, file_samples, file_events, link_samples, link_events):
        self._host.block()
        if not self._up():
            return ABORT_EXPT
        if self._host.recording or not (file_samples and file_events and link_samples):
            raise Misuse("recording was started twice, or without all of its data")
        self._host.start()
        return TRIAL_OK

    def waitForBlockStart(self, timeout, samples, events):
        whole(timeout)
        host = self._wait()
        return int(host.recording and not host.silent)

    def isRecording(self):
        self._host.block()  # it runs the host's abort menu
        if not self._up():
            return ABORT_EXPT
        return TRIAL_OK if self._host.recording else TRIAL_ERROR

    def stopRecording(self):
        self._wait().stop()

    def getNextData(self):
        host = self._host
        if host.connection is not self:
            return int(self._up())
        if not self._draining:
            host.catch_up()
        self._draining = bool(host.queue)
        kind, self._item = host.queue.popleft() if host.queue else (0, self._item)
        return kind

    def getFloatData(self):
        return self._item

    def terminalBreak(self, state):
        whole(state)

    def doTrackerSetup(self):
        host = self._wait()
        kind, letters = host.settings["calibration_type"], "".join(eye[0] for eye in host.eyes)
        width, height = host.size
        self._show([(x * width, y * height) for x, y in _TARGETS[: int(kind.lstrip("HV"))]])
        for eye in host.eyes:
            host.report(f"!CAL CALIBRATION {kind} {letters} {eye:7} GOOD")
        for eye in host.eyes:
            error = "0.33 avg. 0.71 max" if eye == "LEFT" else "0.30 avg. 0.82 max"
            host.report(
                f"!CAL VALIDATION {kind} {letters} {eye:5} GOOD ERROR {error}  "
                "OFFSET 0.14 deg. 3.8,3.3 pix."
            )
        self._result = "calibration_result: 0"

    def doDriftCorrect(self, x, y, draw, allow_setup):
        host = self._wait()
        self._show([(whole(x), whole(y))] if draw else [])
        if host.cancel_drift_check:
            host.cancel_drift_check = False
            return ESC_KEY
        letters = "".join(eye[0] for eye in host.eyes)
        for eye in host.eyes:
            offset = 0.63 if eye == "LEFT" else 0.25
            host.report(
                f"DRIFTCORRECT {letters} {eye:5} at {x},{y}  OFFSET {offset} deg.  1.0,-9.0 pix."
            )
        return 0

    def getCalibrationMessage(self):
        self._wait()
        return self._result

    def _show(self, targets):
        if graphics := self._host.graphics:
            graphics.setup_cal_display()
            for x, y in targets:
                graphics.draw_cal_target(x, y)
                self._wait()  # a link lost here leaves the display as it is
                graphics.erase_cal_target()
            graphics.exit_cal_display()
