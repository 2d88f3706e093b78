"""A display with no screen, whose clock moves only when it flips."""

from collections.abc import Callable, Sequence

from gazespan.core.devices import Display
from gazespan.core.scene import Scene, Shape


class VirtualDisplay:
    def __init__(self, refresh_hz: float) -> None:
        self._refresh_hz = refresh_hz
        self._frame = 0

    def now(self) -> float:
        return self._frame / self._refresh_hz

    def prepare(self, scenes: Sequence[Scene]) -> None:
        """There is nothing to build."""

    def follow(self, shapes: Sequence[Shape]) -> None:
        """There is nothing to draw."""

    def flip(self, scene: Scene) -> float:
        self._frame += 1
        return self._frame / self._refresh_hz


class WatchedDisplay:
    """Wraps a display, and calls `see` whenever the picture changes.

    `watch` is called at every flip, with the shapes that last followed the pointer or gaze.
    """

    def __init__(
        self,
        display: Display,
        see: Callable[[Scene, float], None],
        watch: Callable[[Sequence[Shape], float], None] = lambda following, time: None,
    ) -> None:
        self._display, self._see, self._watch, self.now = display, see, watch, display.now
        self._following: Sequence[Shape] = ()
        self._scene: Scene | None = None

    def prepare(self, scenes: Sequence[Scene]) -> None:
        self._display.prepare(scenes)
        self._scene = None

    def follow(self, shapes: Sequence[Shape]) -> None:
        self._following = shapes
        self._display.follow(shapes)

    def flip(self, scene: Scene) -> float:
        time = self._display.flip(scene)
        if scene is not self._scene:
            self._scene = scene
            self._see(scene, time)
        self._watch(self._following, time)
        return time
