"""Waiting for gaze. A watch gets each frame's samples, and gives a press once they are enough."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from gazespan.core.devices import CLICK, KeyPress
from gazespan.core.errors import InputError
from gazespan.core.responses import GazeButton, nearest
from gazespan.core.samples import Samples, both_eyes
from gazespan.core.scene import Aoi, Scene
from gazespan.runtime.live_gaze import LiveGaze

Watch = Callable[[Samples], list[KeyPress]]


def look_at(buttons: Sequence[GazeButton], live: LiveGaze) -> Watch:
    """Watch for a look that rests on one of these. After a pause, it must begin again.

    A sample on a button adds to its time, and a sample elsewhere takes as much away.
    So a stray sample does not end a look, and passing glances do not add up to one.
    Missing samples, as in a blink, change nothing.
    """
    held_ms: dict[float, list[float]] = defaultdict(lambda: [0.0] * len(buttons))  # by onset

    def watch(batch: Samples) -> list[KeyPress]:
        assert live.recorder.tracker
        onset, sample_ms = live.recorder.begun[-1].onset, 1000 / live.recorder.tracker.rate_hz
        (right, up), held = live.offset, held_ms[onset]
        xs, ys = live.screen.to_degrees(both_eyes(batch, "x"), both_eyes(batch, "y"))
        for time, x, y in zip(batch["time_s"].tolist(), xs.tolist(), ys.tolist(), strict=True):
            if time < onset or math.isnan(x):
                continue
            looked_at = nearest(buttons, (x - right, y - up))
            for n, button in enumerate(buttons):
                change = sample_ms if button is looked_at else -sample_ms
                held[n] = max(0.0, held[n] + change)
                if button is looked_at and held[n] >= button.hold_ms:
                    return [KeyPress(CLICK + button.name, time)]
        return []

    return watch


def dwell_on(aois: Sequence[Aoi], phase: str, total_ms: float, live: LiveGaze) -> Watch:
    """Watch for this much dwell on these together, in the trial's phases of this name."""

    def watch(batch: Samples) -> list[KeyPress]:
        dwell_ms = live.dwell_ms(phase)
        is_enough = sum(dwell_ms[aoi.name] for aoi in aois) >= total_ms
        return [KeyPress(CLICK + aois[0].name, live.recorder.flips[-1])] if is_enough else []

    return watch


def aois_named(scene: Scene, names: Sequence[str]) -> list[Aoi]:
    """With no names, all."""
    known = {aoi.name: aoi for aoi in scene.aois}
    if not known:
        raise InputError(f"The scene {scene.name!r} has no AOI to be looked at. Give it `aois`.")
    for name in names:
        if name not in known:
            raise InputError(
                f"The scene {scene.name!r} has no AOI called {name!r}. It has: {', '.join(known)}."
            )
    return [aoi for name, aoi in known.items() if name in names or not names]
