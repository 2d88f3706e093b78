"""What is recorded while one attempt at a trial runs: flips, phases and gaze."""

import itertools
from collections.abc import Sequence
from itertools import pairwise

from gazespan.core.devices import Tracker
from gazespan.core.records import Answer, Phase, Trigger
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.scene import Scene, stored_shape
from gazespan.gaze.accumulator import Boxes, DwellAccumulator
from gazespan.gaze.dwell import NOT_AOIS


class TrialRecorder:
    def __init__(
        self,
        scenes: Sequence[Scene],
        screen: Screen,
        tracker: Tracker | None,
        blink_margin_ms: float,
    ) -> None:
        self._screen, self._tracker = screen, tracker
        self._areas = {
            id(scene): Boxes({aoi.name: screen.pixel_box(aoi.box) for aoi in scene.aois})
            for scene in scenes
        }
        self._scenes = scenes  # keeps those ids from being reused
        if taken := self.aois.keys() & NOT_AOIS:
            raise ValueError(f"An AOI cannot be called {taken.pop()!r}: dwell uses that name.")
        self._begun: list[tuple[Scene, float, float | None, list[str]]] = []
        self._triggers: list[tuple[str, int, float]] = []
        self.answers: dict[str, Answer] = {}
        self.flips: list[float] = []
        self.offset: float | None = None
        self.dwell: DwellAccumulator | None = None
        if tracker:
            most = max(len(scene.aois) for scene in scenes)
            self.dwell = DwellAccumulator(screen.bounds, tracker.rate_hz, blink_margin_ms, most)

    @property
    def aois(self) -> dict[str, PixelBox]:
        return {name: box for areas in self._areas.values() for name, box in areas.aois.items()}

    @property
    def dropped_frames(self) -> int:
        shown = [flip for flip in self.flips if self.offset is None or flip <= self.offset]
        frames = ((later - earlier) * self._screen.refresh_hz for earlier, later in pairwise(shown))
        return sum(round(count) - 1 for count in frames if count > 1.5)

    @property
    def triggers(self) -> list[Trigger]:
        return [Trigger(name=name, code=code, time=time) for name, code, time in self._triggers]

    def prepared(self, scene: Scene) -> bool:
        return id(scene) in self._areas

    def begin_phase(
        self, scene: Scene, onset: float, requested_ms: float | None, sounds: list[str]
    ) -> None:
        self._begun.append((scene, onset, requested_ms, sounds))
        if self._tracker and self.dwell:
            self.dwell.begin_phase(onset, self._areas[id(scene)])
            self._tracker.mark(scene.name, onset)

    def add_trigger(self, name: str, code: int, time: float) -> None:
        self._triggers.append((name, code, time))
        if self._tracker:
            self._tracker.mark_trigger(code, time)

    def add_answer(self, name: str, answer: Answer) -> None:
        names = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        self.answers[next(each for each in names if each not in self.answers)] = answer

    def end(self, offset: float) -> None:
        self.offset = offset
        if self._tracker and self.dwell:
            self.dwell.end_phases(offset)
            self._tracker.mark("end", offset)

    def phases(self, with_gaze: bool) -> list[Phase]:
        if self.offset is None:
            return []
        offsets = [*(onset for _, onset, *_ in self._begun[1:]), self.offset]
        dwell = self.dwell.finish() if self.dwell and with_gaze else None
        return [
            Phase(
                name=scene.name,
                onset=onset,
                offset=offsets[index],
                requested_ms=requested_ms,
                aois=self._areas[id(scene)].aois,
                dwell_ms=dwell[index] if dwell else None,
                shapes=list(map(stored_shape, scene.shapes)),
                sounds=sounds,
            )
            for index, (scene, onset, requested_ms, sounds) in enumerate(self._begun)
        ]
