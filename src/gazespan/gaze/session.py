"""A session's gaze made ready for scoring: its fixations, its offsets, and dwell counted again."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt, Phase
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.samples import SAMPLE, Samples, as_bytes
from gazespan.core.scoring import ScoringOptions
from gazespan.gaze.area_file import Outline, read_outlines
from gazespan.gaze.areas import Area, Areas
from gazespan.gaze.dwell import dwell_among
from gazespan.gaze.fixations import Fixations, find_fixations
from gazespan.gaze.looks import Look, looks_in
from gazespan.gaze.offset import Fixated, Floats, Offset, estimate_offsets, fixated_from
from gazespan.store.reader import StoredSession

Targets = Callable[[Phase], Mapping[str, PixelBox]]
_NEAR_DEG = 2.0  # of the targets' outline, for gaze to be on the stimulus
_LEAST_LOOK_S = 0.08  # of a fixation within a phase, to count as a look at its targets


@dataclass(frozen=True)
class TrialGaze:
    fixations: Fixations  # as measured
    shift_px: tuple[float, float]  # taken off every position
    areas: list[Areas]  # by phase
    raw_dwell_ms: list[dict[str, float]]


@dataclass(frozen=True)
class GazeSession(StoredSession):
    """Its attempts have the dwell, and `samples` gives the positions, that are to be scored."""

    gaze: dict[int, TrialGaze] = field(default_factory=dict)  # by trial
    offsets: list[Offset] = field(default_factory=list)
    fixated: Fixated | None = None  # as measured, in degrees
    options: ScoringOptions = field(default_factory=ScoringOptions)

    @property
    def corrects(self) -> bool:
        return not self.options.raw_gaze

    def samples(self, attempt: Attempt) -> Samples:
        own = self.gaze.get(attempt.trial)
        return _shifted(super().samples(attempt), own.shift_px if own else (0, 0))

    def raw_samples(self, attempt: Attempt) -> Samples:
        return super().samples(attempt)

    def looks(self, attempt: Attempt) -> Iterator[tuple[Phase, Areas, list[Look]]]:
        own, screen = self.gaze[attempt.trial], self.rig_of(attempt).screen.bounds
        fixations = own.fixations.copy()
        fixations["x"] -= own.shift_px[0]
        fixations["y"] -= own.shift_px[1]
        spans = [(p.onset, p.offset, a) for p, a in zip(attempt.phases, own.areas, strict=True)]
        return zip(attempt.phases, own.areas, looks_in(fixations, spans, screen), strict=True)

    def offset_of(self, trial: int) -> Offset:
        return self.offsets[
            max(bisect_right([each.first_trial for each in self.offsets], trial) - 1, 0)
        ]

    def correction(self, trial: int) -> tuple[float, float]:
        """In degrees, y up."""
        offset = self.offset_of(trial)
        return offset.estimate if self.corrects and offset.estimate and offset.is_clear else (0, 0)

    def corrected_places(self) -> Floats:
        assert self.fixated is not None
        trials, which = np.unique(self.fixated.trial, return_inverse=True)
        return self.fixated.place - np.reshape(list(map(self.correction, trials)), (-1, 2))[which]

    @property
    def on_stimulus(self) -> float | None:
        """The share of fixation time that lay near the things to be looked at."""
        if self.fixated is None or not len(self.fixated.trial):
            return None
        centres, sizes = np.split(self.fixated.targets, 2, axis=2)
        low, high = np.nanmin(centres - sizes / 2, axis=1), np.nanmax(centres + sizes / 2, axis=1)
        place = self.corrected_places()
        near = ((place > low - _NEAR_DEG) & (place < high + _NEAR_DEG)).all(axis=1)
        return float(np.average(near, weights=self.fixated.duration))

    @property
    def noise_deg(self) -> float | None:
        noises = [noise for each in self.gaze.values() for noise in each.fixations["noise"]]
        return float(np.median(noises)) if noises else None

    @property
    def remaining_offset_deg(self) -> float | None:
        """The RMS over trials of what correction left, where the offset is known."""
        left = [
            math.dist(offset.estimate, self.correction(trial)) ** 2 + offset.wander**2
            for trial in self.gaze
            if (offset := self.offset_of(trial)).estimate
        ]
        return math.sqrt(np.mean(left)) if left else None

    @property
    def unrelated(self) -> float:
        """The share of trials whose stretch has ample gaze that does not follow the targets."""
        offsets = list(map(self.offset_of, self.gaze))
        return float(np.mean([o.estimate is None and o.has_evidence for o in offsets] or [False]))


def _shifted(samples: Samples, shift_px: tuple[float, float]) -> Samples:
    if any(shift_px):
        samples = as_bytes(samples).copy().view(SAMPLE).ravel()
        for eye in ("left", "right"):
            samples[f"{eye}_x"] -= shift_px[0]
            samples[f"{eye}_y"] -= shift_px[1]
    return samples


def prepare_gaze(
    stored: StoredSession, targets: Targets, blink_margin_ms: float, options: ScoringOptions
) -> GazeSession:
    """`targets` gives the AOIs of a phase that people are known to look at."""
    tracked = [attempt for attempt in stored.attempts if attempt.has_gaze and attempt.gaze]
    outlines = read_outlines(Path(options.aois)) if options.aois else {}
    known = {phase.name for attempt in tracked for phase in attempt.phases}
    for name, outline in outlines.items():
        if tracked and (unknown := set(outline.phases or ()) - known):
            raise InputError(
                f"{options.aois} puts '{name}' in a phase '{unknown.pop()}', and this session has "
                f"only: {', '.join(sorted(known))}."
            )
    fixations = {
        a.trial: find_fixations(
            stored.samples(a), a.gaze.rate_hz, stored.rig_of(a).screen.px_per_deg
        )
        for a in tracked
        if a.gaze
    }
    fixated = fixated_from(
        [
            row
            for a in tracked
            for row in _at_targets(a, fixations[a.trial], targets, stored.rig_of(a).screen)
        ]
    )
    fresh = (
        event["trials_before"] + 1
        for kind in ("calibration", "segment")
        for event in stored.logged(kind)
    )
    starts = sorted({1, *(trial for trial in fresh if trial <= len(stored.attempts))})
    offsets = [
        offset
        for first, end in zip(starts, [*starts[1:], math.inf], strict=True)
        for offset in estimate_offsets(
            fixated[(fixated.trial >= first) & (fixated.trial < end)], first
        )
    ]
    parts: dict[str, Any] = vars(stored) | {"attempts": []}
    session = GazeSession(
        **parts,
        offsets=offsets,
        fixated=fixated,
        options=options,
    )
    for attempt in stored.attempts:
        if attempt.trial in fixations:
            attempt = _counted_again(
                session,
                attempt,
                fixations[attempt.trial],
                outlines,
                options.aoi_margin,
                blink_margin_ms,
            )
        session.attempts.append(attempt)
    return session


def _at_targets(
    attempt: Attempt, fixations: Fixations, targets: Targets, screen: Screen
) -> Iterator[tuple[int, tuple[float, float], Floats, float]]:
    for phase in attempt.phases:
        if boxes := targets(phase):
            left, top, right, bottom = np.array(list(boxes.values())).T
            centres = screen.to_degrees((left + right) / 2, (top + bottom) / 2)
            sizes = np.array([right - left, bottom - top]) / screen.px_per_deg
            shown = np.vstack([centres, sizes]).T
            for start, end, x, y, _ in fixations.tolist():
                if (within := min(end, phase.offset) - max(start, phase.onset)) > _LEAST_LOOK_S:
                    yield attempt.trial, screen.to_degrees(x, y), shown, within


def _counted_again(
    session: GazeSession,
    attempt: Attempt,
    fixations: Fixations,
    outlines: Mapping[str, Outline],
    margin_deg: float,
    blink_margin_ms: float,
) -> Attempt:
    assert attempt.gaze is not None
    screen, rate_hz = session.rig_of(attempt).screen, attempt.gaze.rate_hz
    dx, dy = session.correction(attempt.trial)
    shift = dx * screen.px_per_deg, -dy * screen.px_per_deg
    in_trial = {name for phase in attempt.phases for name in phase.aois}
    areas: list[Areas] = []
    for phase in attempt.phases:
        own = {name: Area(box) for name, box in phase.aois.items()}
        for name, outline in outlines.items():
            usual = name in phase.aois or (phase.aois and name not in in_trial)
            if phase.name in outline.phases if outline.phases else usual:
                own[name] = outline.area(screen)
        if margin_deg:
            own = {name: area.widened(margin_deg * screen.px_per_deg) for name, area in own.items()}
        areas.append(own)

    def dwell(shift_px: tuple[float, float]) -> list[dict[str, float]]:
        spans = [(p.onset, p.offset, own) for p, own in zip(attempt.phases, areas, strict=True)]
        samples = _shifted(session.raw_samples(attempt), shift_px)
        return dwell_among(samples, spans, screen.bounds, rate_hz, blink_margin_ms)

    raw = dwell((0, 0)) if outlines or margin_deg else [p.dwell_ms or {} for p in attempt.phases]
    session.gaze[attempt.trial] = TrialGaze(fixations, shift, areas, raw)
    phases = [
        phase.model_copy(update={"dwell_ms": ms, "aois": {n: a.box for n, a in own.items()}})
        for phase, own, ms in zip(
            attempt.phases, areas, dwell(shift) if any(shift) else raw, strict=True
        )
    ]
    return attempt.model_copy(update={"phases": phases})
