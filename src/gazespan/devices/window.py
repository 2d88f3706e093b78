"""The Display, as a PsychoPy window."""

import math
import platform
import sys
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

from gazespan.core.devices import Console
from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.responses import followers
from gazespan.core.rig import Photodiode, Rig, Screen
from gazespan.core.scene import Box, Colour, Rect, Scene, Shape, Stimulus, Text, ink_on, on_screen
from gazespan.devices.refresh import measure_refresh
from gazespan.devices.stimuli import build, form_of, move
from gazespan.devices.system import let_windows_cover, use_real_pixels

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_KEPT_STIMULI = 200
_SPIN_S = 0.002  # the system's sleep is too coarse for the end of a wait
_MACOS_14 = 23  # as Darwin counts; some builds of Python give every recent macOS as 10.16


def count_monitors() -> int:
    """0 where there is no display."""
    use_real_pixels()  # importing pyglet makes a hidden window, and this must come before any
    try:
        import pyglet

        return len(pyglet.canvas.get_display().get_screens())
    except Exception:  # pyglet has no one type for a missing display or library
        return 0


class Window:
    """`window` is PsychoPy's own; `refresh_hz` is the measured rate, or None without vsync."""

    def __init__(self, screen: Screen, background: Colour) -> None:
        if sys.platform == "darwin" and int(platform.release().split(".")[0]) < _MACOS_14:
            raise InputError(
                "The window needs macOS 14 or later: on older systems, PsychoPy hangs at its first "
                "flip. Upgrade macOS, or use another computer. Scoring, and pilots without "
                "--watch, work here."
            )
        self._screen = screen
        self._ink = ink_on(background)
        self._patch: dict[bool, Any] = {}  # the photodiode's, lit and dark
        self._lit: Collection[str] = ()
        self._onset = 0.0
        self.console: Console | None = None
        self._with_console = False
        self._stimuli: dict[Shape, Any] = {}
        self._scene: Scene | None = None
        self._drawn: list[Any] = []
        self._moving: list[Stimulus] = []
        self._forms: dict[object, Any] = {}  # stimuli for shapes that follow the pointer or gaze
        self._following: list[tuple[Any, Shape]] = []
        self.overlay: Callable[[], None] | None = None
        use_real_pixels()
        try:
            from psychopy import logging

            logging.console.setLevel(logging.CRITICAL)
            from psychopy import monitors, visual

            # PsychoPy would use the first monitor instead, whose size may not be the rig's.
            if 0 < (found := count_monitors()) <= screen.number:
                raise InputError(
                    f"The rig file asks for monitor number {screen.number}, but only {found} "
                    "can be found, counted from 0. Switch it on, or correct `number`."
                )

            monitor = monitors.Monitor(
                "gazespan", screen.width_cm, screen.distance_cm, autoLog=False
            )
            monitor.setSizePix((screen.width_px, screen.height_px))
            self.window = visual.Window(
                monitor=monitor,  # so that a Stimulus can be in degrees
                size=(screen.width_px, screen.height_px),
                screen=screen.number,
                fullscr=screen.fullscreen,
                units="pix",
                color=background,
                colorSpace="rgb255",
                checkTiming=False,
                autoLog=False,
                title="gazespan",
            )
            self.window.mouseVisible = False
            let_windows_cover(self.window.winHandle)
            self.prepare([Scene("warm-up", (Text("+"), Rect(Box(0, 0, 1, 1), background)))])
        except InputError:
            raise
        except Exception as error:  # pyglet has no one type for a missing display or library
            raise InputError(
                f"Cannot open a window: {error or type(error).__name__}\n"
                "It needs a display and OpenGL. On Linux, set DISPLAY and install libgl1, "
                "libgl1-mesa-dri, libglu1-mesa and libfontconfig1. `gazespan pilot` needs neither."
            ) from error
        self.now: Callable[[], float] = logging.defaultClock.getTime
        self.size_px = tuple(round(n) for n in self.window.clientSize)
        self.refresh_hz = measure_refresh(self._flip_after, screen.refresh_hz)
        self._last_tick = 0

    def set_up(self, protocol: Protocol, rig: Rig) -> None:
        """Take on a task's background and photodiode patch."""
        self._ink, self.window.color = ink_on(protocol.background), protocol.background
        self._stimuli.clear()
        self._lit, self._patch, self._forms = protocol.photodiode, {}, {}
        if self._lit:
            patch, scale = rig.photodiode or Photodiode(), self._screen.px_per_deg
            x = (self._screen.width_px - patch.size_px) / 2 * (1 if "right" in patch.corner else -1)
            y = (self._screen.height_px - patch.size_px) / 2 * (1 if "top" in patch.corner else -1)
            box = Box(*(px / scale for px in (x, y, patch.size_px, patch.size_px)))
            for lit, colour in ((True, _WHITE), (False, _BLACK)):
                self._patch[lit] = self._make(Rect(box, colour))
        for _ in range(2):  # a new background takes two flips
            self.flip(Scene("blank"))

    def prepare(self, scenes: Sequence[Scene]) -> None:
        shapes = dict.fromkeys(shape for scene in scenes for shape in scene.shapes)
        self._leave_scene()
        for own in [each for each in self._stimuli if isinstance(each, Stimulus)]:
            # A movie must start again, and holds a file open.
            getattr(self._stimuli.pop(own), "unload", tuple)()
        for shape in shapes:
            # Moving each to the end of the dict leaves the least recently used at its front.
            self._stimuli[shape] = self._stimuli.pop(shape, None) or self._make(shape)
        for shape in list(self._stimuli)[: -max(_KEPT_STIMULI, len(shapes))]:
            del self._stimuli[shape]
        if len(self._forms) > _KEPT_STIMULI:
            self._forms.clear()
        for scene in scenes:
            for shape in followers(scene):
                self._movable(shape)
        self.window.clearBuffer()

    def follow(self, shapes: Sequence[Shape]) -> None:
        self._following = [(self._movable(shape), shape) for shape in shapes]

    def _movable(self, shape: Shape) -> Any:
        """A stimulus that can be given this shape's place, size, colour and angle on any frame."""
        if (form := form_of(shape)) not in self._forms:
            self._forms[form] = self._make(shape)
        return self._forms[form]

    def _enter_scene(self, scene: Scene) -> None:
        before = self._scene.shapes if self._scene else ()
        self._leave_scene(scene.shapes)
        self._scene, self._onset = scene, self.now()
        self._moving = [s for s in scene.shapes if isinstance(s, Stimulus) and s.each_frame]
        for shape in scene.shapes:
            if isinstance(shape, Stimulus) and shape not in before:
                getattr(self._stimuli[shape], "play", tuple)()

    def _leave_scene(self, staying: Sequence[Shape] = ()) -> None:
        """Pause the movies that go off the screen."""
        shapes, self._scene = self._scene.shapes if self._scene else (), None
        for shape in shapes:
            if isinstance(shape, Stimulus) and shape not in staying:
                getattr(self._stimuli.get(shape), "pause", tuple)()

    def flip(self, scene: Scene) -> float:
        with_console = bool(self.console and self.console.is_open)
        if scene is not self._scene or with_console != self._with_console:
            self._with_console = with_console
            self._drawn = [self._stimuli[shape] for shape in on_screen(scene.shapes, with_console)]
        if scene is not self._scene:
            self._enter_scene(scene)
        for shape in self._moving:
            assert shape.each_frame
            shape.each_frame(self._stimuli[shape], self.now() - self._onset)
        for stimulus in self._drawn:
            stimulus.draw()
        if scene.follow or scene.follow_gaze:
            for stimulus, follower in self._following:
                move(stimulus, self._screen, follower, self._ink)
                stimulus.draw()
        if self._patch:  # on top, or a mask that follows gaze would hide it from the photodiode
            self._patch[scene.name in self._lit].draw()
        if self.overlay:
            self.overlay()
        if self.refresh_hz is None:
            next_tick = math.ceil(self.now() * self._screen.refresh_hz)
            self._last_tick = max(self._last_tick + 1, next_tick)
            self._wait_until(self._last_tick / self._screen.refresh_hz)
        return float(self.window.flip())

    def close(self) -> None:
        self.prepare([])
        self._stimuli.clear()
        self._drawn, self._patch, self._forms = [], {}, {}
        self.window.close()

    def _make(self, shape: Shape) -> Any:
        stimulus = build(self.window, self._screen, shape, self._ink)
        stimulus.draw()  # the first draw is the slow one
        return stimulus

    def _wait_until(self, moment: float) -> None:
        time.sleep(max(0.0, moment - self.now() - _SPIN_S))
        while self.now() < moment:
            pass

    def _flip_after(self, seconds: float) -> float:
        self._wait_until(self.now() + seconds)
        return float(self.window.flip())
