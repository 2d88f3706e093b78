"""What is recorded while one attempt at a trial runs: flips, phases, answers and gaze."""

import itertools
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from gazespan.core.devices import Tracker
from gazespan.core.errors import InputError
from gazespan.core.records import Answer, GazeUse, Move, Phase, Trigger
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.samples import NO_SAMPLES, Samples
from gazespan.core.scene import Aoi, Point, Scene, Shape, stored_shape
from gazespan.gaze.areas import Areas
from gazespan.gaze.dwell import NOT_AOIS
from gazespan.gaze.live.accumulator import DwellAccumulator
from gazespan.gaze.live.fixation_control import FixationControl

_COUNT_EVERY_S = 0.04


class Moved(NamedTuple):
    """Shapes that follow the pointer or gaze, as they are to be drawn."""

    place: Point | None
    shapes: Sequence[Shape]
    sample_time: float | None = None


class Begun(NamedTuple):
    """A phase as it is kept during the trial. Making its record would take too long."""

    scene: Scene
    onset: float
    requested_ms: float | None
    sounds: list[str]
    moves: list[tuple[float, Moved]]


class Allowance(NamedTuple):
    """What fixation control allowed for the calibration's offset, from this phase on."""

    offset: Point
    control: FixationControl
    phase: int


class TrialRecorder:
    def __init__(
        self,
        trial: int,
        scenes: Sequence[Scene],
        screen: Screen,
        tracker: Tracker | None,
        blink_margin_ms: float,
    ) -> None:
        self.trial, self.tracker, self._screen = trial, tracker, screen
        self.scenes = list(scenes)  # also keeps their ids from being reused
        self._areas = {id(scene): _areas(scene.aois, self._screen) for scene in scenes}
        if taken := self.aois.keys() & NOT_AOIS:
            raise InputError(f"An AOI cannot be called {taken.pop()!r}: dwell uses that name.")
        self.begun: list[Begun] = []
        self.triggers: list[tuple[str, int, float]] = []
        self._gaze_uses: list[dict[str, Any]] = []
        self.answers: dict[str, Answer] = {}
        self.marked: Answer | None = None  # the last answer to a question that had a right one
        self.flips: list[float] = []
        self.offset: float | None = None
        self.behind_another_window = False
        self.dwell: DwellAccumulator | None = None
        self.allowance: Allowance | None = None
        self._counted_at = 0.0
        if tracker:
            self.dwell = DwellAccumulator(screen.bounds, tracker.rate_hz, blink_margin_ms)

    @property
    def aois(self) -> dict[str, PixelBox]:
        return {name: box for areas in self._areas.values() for name, box in areas.aois.items()}

    def is_prepared(self, scene: Scene) -> bool:
        """Whether it was prepared, or is made of the name, shapes and AOIs of scenes that were."""
        if id(scene) not in self._areas:
            parts = {scene.name, *scene.shapes, *scene.aois, *scene.sounds}
            if not parts <= self._prepared_parts:
                return False
            self.add_scene(scene)
        return True

    def add_scene(self, scene: Scene) -> None:
        if id(scene) not in self._areas:
            self.scenes.append(scene)
            self._areas[id(scene)] = _areas(scene.aois, self._screen)

    def begin_phase(
        self, scene: Scene, onset: float, requested_ms: float | None, sounds: list[str]
    ) -> None:
        self.begun.append(Begun(scene, onset, requested_ms, sounds, []))
        if self.tracker and self.dwell:
            self.dwell.begin_phase(onset, self._areas[id(scene)])
            self.tracker.mark(scene.name, onset)

    def allow_for(self, offset: Point, control: FixationControl) -> None:
        self.allowance = self.allowance or Allowance(offset, control, len(self.begun))

    def gaze_before_cue(self) -> Samples:
        """From the first fixation. There is none if something came before: it may be a cue."""
        assert self.allowance and self.dwell
        phase, samples = self.allowance.phase, self.dwell.samples
        if self.offset is None or any(each.scene.shapes for each in self.begun[:phase]):
            return NO_SAMPLES
        start, end = [*(each.onset for each in self.begun), self.offset][phase : phase + 2]
        return samples[(start <= samples["time_s"]) & (samples["time_s"] < end)]

    def add_move(self, time: float, moved: Moved) -> None:
        self.begun[-1].moves.append((time, moved))

    def add_gaze_use(self, call: str, time: float, result: object) -> None:
        self._gaze_uses.append({"call": call, "time": time, "result": result})

    def add_samples(self, batch: Samples, may_count: bool) -> DwellAccumulator | None:
        """Keep a frame's samples. On the frames at which dwell is counted too, return it."""
        assert self.dwell
        flip = self.flips[-1]
        if not may_count or flip < self._counted_at + _COUNT_EVERY_S:
            self.dwell.keep(batch)
            return None
        self.dwell.add(batch, flip)
        self._counted_at = flip
        return self.dwell

    def awaits_samples(self, until: float) -> bool:
        if not (self.tracker and self.dwell):
            return False
        samples = self.dwell.samples
        return not len(samples) or samples[-1]["time_s"] < until + 3 / self.tracker.rate_hz

    def add_trigger(self, name: str, code: int, time: float) -> None:
        self.triggers.append((name, code, time))
        if self.tracker:
            self.tracker.mark_trigger(code, time)

    def add_answer(self, name: str, answer: Answer) -> None:
        """A name that comes again is numbered: name, name_2, name_3."""
        names = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        self.answers[next(each for each in names if each not in self.answers)] = answer
        if answer.expected is not None or answer.error is not None:
            self.marked = answer

    def end(self, offset: float) -> None:
        self.offset = offset
        if self.tracker and self.dwell:
            self.dwell.end_phases(offset)
            self.tracker.mark("end", offset)

    def recorded(self, with_gaze: bool) -> dict[str, Any]:
        """Once the trial is over: its fields of the Attempt."""
        shown = [flip for flip in self.flips if self.offset is None or flip <= self.offset]
        frames = ((b - a) * self._screen.refresh_hz for a, b in itertools.pairwise(shown))
        return {
            "phases": self.phases(with_gaze),
            "flips": self.flips,
            "dropped_frames": sum(round(count) - 1 for count in frames if count > 1.5),
            "behind_another_window": self.behind_another_window,
            "triggers": [Trigger(name=n, code=code, time=time) for n, code, time in self.triggers],
            "gaze_uses": [GazeUse(**each) for each in self._gaze_uses],
            "fixation_offset": self.allowance and self.allowance.offset,
        }

    def phases(self, with_gaze: bool) -> list[Phase]:
        if self.offset is None:
            return []
        offsets = [*(each.onset for each in self.begun[1:]), self.offset]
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
                moves=[
                    Move(
                        time=time,
                        place=moved.place,
                        shapes=list(map(stored_shape, moved.shapes)),
                        sample_time=moved.sample_time and round(moved.sample_time, 6),
                    )
                    for time, moved in moves
                ],
            )
            for index, (scene, onset, requested_ms, sounds, moves) in enumerate(self.begun)
        ]

    @cached_property
    def _prepared_parts(self) -> set[object]:
        return {part for s in self.scenes for part in (s.name, *s.shapes, *s.aois, *s.sounds)}


@lru_cache(maxsize=256)
def _areas(aois: tuple[Aoi, ...], screen: Screen) -> Areas:
    """Many scenes have the same AOIs, or none."""
    return Areas({aoi.name: screen.pixel_box(aoi.box) for aoi in aois})
