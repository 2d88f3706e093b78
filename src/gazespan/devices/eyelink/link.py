"""One connection to the Host PC, whose failures come out as TrackerError."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gazespan.core.errors import TrackerError

LINK_LOST = (
    "The link to the EyeLink is lost. Check the Ethernet cable and that the Host PC's "
    "application is running, then reconnect."
)
DISPENSABLE_CALLBACKS = (  # the beeps, and the camera image, which the Host PC shows too
    *("play_beep", "setup_image_display", "exit_image_display", "image_title"),
    *("set_image_palette", "draw_image_line", "draw_line", "draw_lozenge", "get_mouse_state"),
)
CALLBACKS = (  # the methods of a display that pylink calls
    *("setup_cal_display", "exit_cal_display", "clear_cal_display", "record_abort_hide"),
    *("draw_cal_target", "erase_cal_target", "get_input_key", *DISPENSABLE_CALLBACKS),
)
_REPLY_WAIT_MS = 1000
_REPLY_POLL_MS = 10


class Link:
    def __init__(self, pylink: Any, address: str) -> None:
        self.pylink = pylink
        self.address = address
        self.eyelink: Any = None  # None once closed: pylink would still send packets
        self.alerts: deque[str] = deque(maxlen=3)  # pylink's, during the call under way

    def open(self) -> None:
        self.close()
        self.install(self.blank_display())
        try:
            self.eyelink = self.pylink.EyeLink(self.address)
        except RuntimeError as error:
            raise TrackerError(
                f"No EyeLink answers at {self.address} ({str(error).strip()}). Check that the "
                "Host PC's application is running, that the Ethernet cable is in, and that this "
                "computer's port has a fixed address beside it (100.1.1.2, mask 255.255.255.0, "
                "for a tracker at 100.1.1.1). The rig file's tracker.address says where to look."
            ) from error

    def blank_display(self) -> Any:
        """A display that only collects alerts. With none, Windows shows them in a blocking box."""
        methods = dict.fromkeys(CALLBACKS, lambda *arguments: None)
        methods["alert_printf"] = lambda *arguments: self.alerts.append(str(arguments[-1]).strip())
        return type("BlankDisplay", (self.pylink.EyeLinkCustomDisplay,), methods)()

    def install(self, display: Any) -> None:
        self.pylink.closeGraphics()
        self.pylink.openGraphicsEx(display)

    def close(self) -> None:
        eyelink, self.eyelink = self.eyelink, None
        if eyelink is not None:
            with suppress(RuntimeError):
                eyelink.close()

    @property
    def alive(self) -> bool:
        return self.eyelink is not None and self.eyelink.isConnected() == 1

    @contextmanager
    def asked_to(self, what: str) -> Iterator[Any]:
        """The connection, for calls that may block or fail."""
        if not self.alive:
            raise TrackerError(LINK_LOST)
        self.alerts.clear()
        try:
            yield self.eyelink
        except RuntimeError as error:
            raise self.failure(what, error) from error

    def failure(self, what: str, cause: object) -> TrackerError:
        if not self.alive:
            return TrackerError(LINK_LOST)
        return TrackerError(
            f"The EyeLink could not {what} ({'; '.join([str(cause).strip(), *self.alerts])}). "
            "Look for a message on the Host PC's screen, then reconnect."
        )

    def go_offline(self) -> None:
        with self.asked_to("go offline") as eyelink:
            eyelink.setOfflineMode()

    def discard_queue(self) -> None:
        with self.asked_to("empty its queue") as eyelink:
            while eyelink.getNextData():
                pass

    def command(self, text: str) -> None:
        what = f"carry out `{text}`"
        with self.asked_to(what) as eyelink:
            if code := eyelink.sendCommand(text):
                raise self.failure(what, f"code {code}")

    def offer(self, text: str) -> bool:
        """Send a command that the host may refuse, and return whether it was accepted."""
        try:
            self.command(text)
        except TrackerError:
            if not self.alive:
                raise
            return False
        return True

    def send(self, message: str) -> None:
        """Put a message in the EDF."""
        with self.asked_to("take a message") as eyelink:
            if code := eyelink.sendMessage(message):
                raise self.failure("take a message", f"code {code}")

    def write(self, *messages: str) -> None:
        """Send several, between trials."""
        for message in messages:
            self.send(message)
            self.pylink.msecDelay(1)  # the host drops some of a burst

    def read(self, setting: str) -> str:
        """A setting's value on the host; empty if it does not say."""
        with self.asked_to(f"report its {setting}") as eyelink:
            eyelink.readRequest(setting)
            for _ in range(_REPLY_WAIT_MS // _REPLY_POLL_MS):
                self.pylink.pumpDelay(_REPLY_POLL_MS)
                if reply := eyelink.readReply():
                    return str(reply).strip()
        return ""
