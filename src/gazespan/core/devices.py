"""The devices under the Stage. A lab run, a pilot and a test differ only in these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from gazespan.core.protocol import GazeSettings
from gazespan.core.rig import PixelBox, Rig
from gazespan.core.samples import Samples
from gazespan.core.scene import Aoi, Point, Scene, Shape

Clock = Callable[[], float]  # seconds on the display's clock
Stopped = Callable[[], bool]  # whether the session has been asked to stop


class Display(Protocol):
    def now(self) -> float:
        """The clock that flips, key presses and gaze samples all share, in seconds."""

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """Build all that these scenes need, so that showing them builds nothing."""

    def flip(self, scene: Scene) -> float:
        """Show a prepared scene at the next refresh, and return when that was."""

    def follow(self, shapes: Sequence[Shape]) -> None:
        """From the next flip, draw these on top of any scene that has `follow`."""


CLICK = "click:"  # and then a button's name, as the name of a press of that button
CONSOLE = "console:"  # and then a control's name, or a menu's key


class KeyPress(NamedTuple):
    """A key, a button or a click.

    Parameters
    ----------
    name
        Such as "f".
    time
        In seconds, on the clock of `session.now()`.
    letter
        The key's other name, on a layout such as Russian that has two.
    place
        Of a click or a touch, in degrees.
    keyboard
        Whose it is, where the rig file names the participant's.
    elsewhere
        Whether it was meant for another window than the task's.
    """

    name: str
    time: float
    letter: str | None = None
    place: Point | None = None
    keyboard: Literal["participant", "other"] | None = None
    elsewhere: bool = False

    @property
    def is_from_console(self) -> bool:
        return self.name.startswith(CONSOLE)

    def among(self, keys: Collection[str]) -> str | None:
        """The name that this key has in `keys`, if it is one of them."""
        return next((name for name in (self.letter, self.name) if name and name in keys), None)


class Responder(Protocol):
    """A source of answers, such as a button box. Its presses count as keys of the same name."""

    def poll(self) -> Sequence[KeyPress]:
        """Every press since the last call, once each, timed on the display's clock."""


class Pointer(Responder, Protocol):
    """A mouse or a touch screen. Its presses are clicks, each with its `place`."""

    is_shown: bool  # clicks count only while it is

    @property
    def place(self) -> Point:
        """Where it is now, in degrees."""

    def show_at_centre(self) -> None: ...
    def hide(self) -> None: ...


class PhaseOnset(NamedTuple):
    """A `trial`'s number, the `scene` that has just appeared, and the `time` of its flip."""

    trial: int
    scene: Scene  # named "end" at the flip that ends the trial
    time: float


Listener = Callable[[PhaseOnset], None]  # called straight after the flip, so it must not block


class Port(Protocol):
    """A line to an EEG recorder."""

    trouble: str  # why a pulse could not be sent; empty while all is well

    def pulse(self, code: int) -> None:
        """This never blocks and never raises."""


TONES = {"right tone": (660, 880), "wrong tone": (330, 262)}  # names for sounds, and notes in Hz


class Speaker(Protocol):
    def prepare(self, sounds: Collection[str]) -> None:
        """Load these files or tones."""

    def play(self, sounds: Sequence[str]) -> None:
        """Stop what is playing, and play these in turn. This never blocks."""


CONSOLE_PAUSE = "held"  # the name of the scene that the console's Pause shows
PAUSE, RECALIBRATE, RECENTRE, INSTRUCTIONS, NOTE, END = CONTROLS = tuple(
    CONSOLE + name for name in ("pause", "recalibrate", "recentre", "instructions", "note", "end")
)


class Console(Responder, Protocol):
    """The experimenter's page. Its controls come as presses. No method blocks or raises."""

    notes: list[str]  # until the session has stored them

    @property
    def is_open(self) -> bool: ...
    @property
    def n_clicks(self) -> int:
        """It grows with each click on the page after which the task should have the keyboard."""

    @property
    def is_writing(self) -> bool:
        """Whether a note is open. Keys are meant for it, even if the task has the keyboard."""

    def tell(self, **news: Any) -> None:
        """Give the page these facts, in place of earlier ones of the same names."""

    def prepare(self, scenes: Sequence[Scene]) -> None: ...
    def follow(self, shapes: Sequence[Shape]) -> None:
        """Like `Display.follow`."""

    def update(self, scene: Scene, choices: Collection[str] | None, dwell: Any) -> None:
        """Called each frame. `choices` are a screen's keys, and None while a trial runs."""


class Keyboard(Protocol):
    focused: bool  # false if another window had the keyboard at any time between the last two polls

    def poll(self) -> Sequence[KeyPress]:
        """Every key pressed on the computer since the last call, once each, oldest first."""


@dataclass(frozen=True)
class Calibration:
    kind: Literal["calibration", "drift_check"]
    mean_error_deg: float | None = None  # None where the tracker reported no validation
    max_error_deg: float | None = None
    message: str = ""  # the tracker's own words
    source: Literal["link", "file", "typed"] | None = None  # None where the tracker said nothing


@dataclass(frozen=True)
class Transfer:
    """An attempt to copy the tracker's own file into the session folder."""

    name: str
    size: int = 0
    error: str | None = None


@dataclass(frozen=True)
class TrackerFile:
    trials: list[int]  # those that were recorded to their end
    calibration: Calibration | None  # one made since the last trial


@dataclass(frozen=True)
class TrackerSetup:
    """What `connect(setup)` gets, in the module of `devices` that is named after the tracker."""

    rig: Rig
    gaze: GazeSettings
    now: Clock
    window: Any = None  # PsychoPy's; there is none when files are only fetched
    focused: Callable[[], bool] = lambda: True
    file: Path | None = None  # from --tracker KIND:FILE


def never() -> bool:
    return False


class Tracker(ABC):
    """An eye tracker, connected. It records from `start_trial` to `stop_trial`.

    `mark` and `drain` run inside timed phases: they never block and never raise. Trouble met there
    is raised by `stop_trial`. Every other method may block, and raise TrackerError.
    """

    rate_hz: float

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What the session records of this tracker: "kind", "rate_hz", "eye" and anything more."""

    @abstractmethod
    def start_trial(self, trial: int, aois: Mapping[str, PixelBox]) -> None: ...

    @abstractmethod
    def drain(self) -> Samples:
        """Every sample that arrived since the last call, once each, in order of time."""

    @abstractmethod
    def stop_trial(self, variables: Mapping[str, object]) -> None:
        """Stop recording, and note the trial's variables in the tracker's own file."""

    def mark(self, phase: str, onset: float) -> None:
        """Note a phase's onset, a moment ago on the display's clock, in the tracker's own file."""

    def mark_trigger(self, code: int, time: float) -> None:
        """Like `mark`, for a trigger."""

    def calibrate(self, stopped: Stopped = never) -> Calibration | None:
        """Calibrate and validate. None if there is nothing to calibrate, or `stopped` came true."""
        return None

    def check_drift(self, stopped: Stopped = never) -> Calibration | None:
        """Like `calibrate`. It raises SetUpRequested if the experimenter asks to recalibrate."""
        return None

    def read_file(self, path: Path) -> TrackerFile:
        """What a fetched file holds. Only a tracker whose `begin_file` gives one needs this."""
        raise NotImplementedError

    def begin_file(self) -> str | None:
        """Open a new file on the tracker, under a name never used before, and return the name."""
        return None

    def fetch(self, names: Sequence[str], folder: Path) -> list[Transfer]:
        """Close the open file and copy these into `folder`, overwriting nothing. Never raises."""
        return []

    def reconnect(self) -> None:
        """Close the link and open it again. `begin_file` follows."""

    def close(self) -> None:
        """Disconnect the tracker. Never raises; calling it twice does no harm."""


@dataclass(frozen=True)
class Devices:
    display: Display
    keyboard: Keyboard
    tracker: Tracker | None
    about: dict[str, Any] = field(default_factory=lambda: {"vsync": True})  # for the record
    port: Port | None = None
    speaker: Speaker | None = None
    pointer: Pointer | None = None
    console: Console | None = None
    has_two_keyboards: bool = False  # whether the keyboard says whose each key is
    # Tells a simulated participant the keys of a question as it begins, and None as it ends.
    on_question: Callable[[Mapping[str, str] | None], None] = lambda keys: None
    # The same for the AOIs at which a look is awaited; there are none as the wait ends.
    on_look_awaited: Callable[[Sequence[Aoi]], None] = lambda aois: None
