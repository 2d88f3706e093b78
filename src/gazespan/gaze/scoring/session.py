"""A session's gaze made ready for scoring: its events, its offsets, and dwell counted again."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt, Phase
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.samples import NO_SAMPLES, Samples
from gazespan.core.scoring import ScoringOptions
from gazespan.gaze.areas import Area, Areas, Floats
from gazespan.gaze.dwell import DwellCounter
from gazespan.gaze.events import Events, find_events
from gazespan.gaze.fixations import Fixations
from gazespan.gaze.looks import Look, Showing, looks_in
from gazespan.gaze.scoring.area_file import Outline, read_outlines
from gazespan.gaze.scoring.offset import Correction, Offset, estimate_offsets
from gazespan.gaze.scoring.targets import Fixated, fixated_from
from gazespan.gaze.scoring.validations import Validation, validations
from gazespan.store.reader import StoredSession

Targets = Callable[[Phase], Mapping[str, PixelBox]]
_LEAST_LOOK_S = 0.08  # of a fixation within a phase, to count as a look at its targets


@dataclass(frozen=True)
class TrialGaze:
    events: Events  # as measured
    counted: Events  # the same, without pauses and attention-getters
    shift_px: tuple[float, float]  # the offset that is taken off, at the screen's centre
    areas: list[Areas]  # by phase, with --aois and --aoi-margin
    looks: dict[str, list[Look]]  # by the phase's name
    raw_dwell_ms: list[dict[str, float]]


@dataclass(frozen=True, kw_only=True)
class GazeSession(StoredSession):
    """Its attempts have the dwell, and `samples` gives the positions, that are to be scored.

    Their `aois` stay the task's own, so that other AOIs change nothing but dwell and looks.
    """

    gaze: dict[int, TrialGaze]  # by trial
    validations: list[Validation]
    offsets: list[Offset]
    fixated: Fixated  # as measured, in degrees
    options: ScoringOptions
    asides: Collection[str]  # the names of pauses and attention-getters

    def is_aside(self, phase: Phase) -> bool:
        """Whether the experimenter put it in place of a display. Such a phase has no set length."""
        return phase.name in self.asides and phase.requested_ms is None

    def zeros(self, attempt: Attempt) -> list[float]:
        """By phase, the time from which its latencies run.

        That is the onset of its first part, moved on by any asides since, as for a response time.
        """
        zeros, first, aside_s = [], dict[str, float](), 0.0
        for phase in attempt.phases:
            zeros.append(first.setdefault(phase.name, phase.onset - aside_s) + aside_s)
            if self.is_aside(phase):
                aside_s += phase.offset - phase.onset
                del first[phase.name]  # each pause stands alone
        return zeros

    def offset_of(self, trial: int) -> Offset:
        return self.offsets[bisect_right([each.first_trial for each in self.offsets], trial) - 1]

    def correction(self, trial: int) -> Correction:
        return Correction() if self.options.raw_gaze else self.offset_of(trial).correction

    def raw_samples(self, attempt: Attempt) -> Samples:
        return super().samples(attempt)

    def samples(self, attempt: Attempt) -> Samples:
        return self.corrected(attempt, self.raw_samples(attempt), "left_", "right_")

    @cached_property
    def corrected_places(self) -> Floats:
        """Those of `fixated`, in degrees."""
        pairs = zip(self.fixated.trial.tolist(), self.fixated.place.tolist(), strict=True)
        return np.array([self.correction(trial).applied(*place) for trial, place in pairs])

    def corrected(self, attempt: Attempt, records: Samples, *prefixes: str) -> Samples:
        """Correct samples or events, whose positions are in the fields PREFIXx and PREFIXy."""
        correction, screen = self.correction(attempt.trial), self.rig_of(attempt).screen
        if not (correction.moves_gaze and len(records)):
            return records
        records = records.copy()
        for x, y in ((f"{prefix}x", f"{prefix}y") for prefix in prefixes):
            measured = screen.to_degrees(records[x].astype(float), records[y].astype(float))
            records[x], records[y] = screen.to_pixels(*correction.applied(*measured))
        return records


def prepare_gaze(
    stored: StoredSession,
    targets: Targets,
    blink_margin_ms: float,
    options: ScoringOptions,
    asides: Collection[str] = (),
) -> GazeSession:
    """Find a session's events, correct its calibrations, and count dwell again.

    Parameters
    ----------
    stored
        The session as it was recorded.
    targets
        Gives the AOIs of a phase that people are known to look at.
    blink_margin_ms
        The time that is lost either side of missing gaze.
    options
        These may turn correction off, or give other AOIs.
    asides
        The names of the task's attention-getters. Any task can have a `pause`.
    """
    outlines = _outlines(stored, options.aois)
    events = {}
    rows: list[tuple[int, tuple[float, float], Floats, float]] = []
    for attempt in stored.attempts:
        if attempt.has_gaze and attempt.gaze:
            screen, rate_hz = stored.rig_of(attempt).screen, attempt.gaze.rate_hz
            samples = _during(attempt, stored.samples(attempt))
            events[attempt.trial] = found = find_events(samples, rate_hz, screen.px_per_deg)
            rows += _at_targets(attempt, found.fixations, targets, screen)
    fixated, validated = fixated_from(rows), validations(stored)
    session = GazeSession(
        **vars(replace(stored, attempts=[])),
        gaze={},
        validations=validated,
        offsets=list(_offsets(stored, fixated, validated)),
        fixated=fixated,
        options=options,
        asides={"pause", *asides},
    )
    for attempt in stored.attempts:
        if attempt.trial in events:
            own = events[attempt.trial]
            attempt = _counted_again(session, attempt, own, outlines, blink_margin_ms)
        session.attempts.append(attempt)
    return session


def _during(attempt: Attempt, samples: Samples) -> Samples:
    """The samples up to a trial's last flip. A power cut may have left zeros after it."""
    times = samples["time_s"]
    (own,) = ((times >= times[:1]) & (times < attempt.phases[-1].offset)).nonzero()
    return samples[: own[-1] + 1] if len(own) else samples[:0]


def _outlines(stored: StoredSession, file: str | None) -> dict[str, Outline]:
    outlines = read_outlines(Path(file)) if file else {}
    known = {phase.name for each in stored.attempts if each.has_gaze for phase in each.phases}
    own = {name for each in stored.attempts for phase in each.phases for name in phase.aois}
    for name, outline in outlines.items():
        if known and (unknown := set(outline.phases or ()) - known):
            raise InputError(
                f"{file} puts '{name}' in a phase '{unknown.pop()}', and this session has "
                f"only: {', '.join(sorted(known))}."
            )
        if not (outline.phases or name in own):  # a new AOI is added to every phase
            outlines[name] = outline.model_copy(update={"phases": list(known)})
    return outlines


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


def _offsets(
    stored: StoredSession, fixated: Fixated, validated: list[Validation]
) -> Iterator[Offset]:
    """Each calibration, and each resumption, begins a period with an error of its own."""
    events = [*stored.logged("calibration"), *stored.logged("segment")]
    before = {event["trials_before"] for event in events}
    starts = sorted({1, *(n + 1 for n in before if n < len(stored.attempts))})
    errors = {each.first_trial: each.mean_error_deg for each in validated}
    for first, end in pairwise([*starts, math.inf]):
        own = fixated[(fixated.trial >= first) & (fixated.trial < end)]
        yield from estimate_offsets(own, int(first), errors.get(int(first)))


def _counted_again(
    session: GazeSession,
    attempt: Attempt,
    events: Events,
    outlines: Mapping[str, Outline],
    blink_margin_ms: float,
) -> Attempt:
    assert attempt.gaze is not None
    screen = session.rig_of(attempt).screen
    counter = DwellCounter(screen.bounds, attempt.gaze.rate_hz, blink_margin_ms)
    correction = session.correction(attempt.trial)
    has_new_areas = bool(outlines or session.options.aoi_margin)
    measured = session.raw_samples(attempt) if has_new_areas else NO_SAMPLES
    corrected = session.samples(attempt) if correction.moves_gaze else NO_SAMPLES
    fixations = session.corrected(attempt, events.fixations, "")
    phases, by_phase, raw_dwell_ms, showings = [], [], [], defaultdict(list)
    for phase, zero in zip(attempt.phases, session.zeros(attempt), strict=True):
        by_phase.append(areas := _areas(phase, outlines, session.options.aoi_margin, screen))
        showings[phase.name].append(Showing(phase.onset, phase.offset, areas, zero))
        raw = dwell_ms = phase.dwell_ms or {}  # as it was counted live
        if has_new_areas:
            raw = dwell_ms = counter.between(measured, phase.onset, phase.offset, areas)
        if correction.moves_gaze:
            dwell_ms = counter.between(corrected, phase.onset, phase.offset, areas)
        raw_dwell_ms.append(raw)
        phases.append(phase.model_copy(update={"dwell_ms": dwell_ms}))
    looks = {name: looks_in(fixations, own, screen.bounds) for name, own in showings.items()}
    right, up = correction.offset
    shift_px = right * screen.px_per_deg, -up * screen.px_per_deg
    counted = _without_asides(session, attempt) or events
    session.gaze[attempt.trial] = TrialGaze(
        events, counted, shift_px, by_phase, looks, raw_dwell_ms
    )
    return attempt.model_copy(update={"phases": phases})


def _without_asides(session: GazeSession, attempt: Attempt) -> Events | None:
    """The events in the rest of a trial, if it has asides. One pause can outlast all the trials."""
    if not (attempt.gaze and (asides := list(filter(session.is_aside, attempt.phases)))):
        return None
    samples = _during(attempt, session.raw_samples(attempt))
    for phase in asides:
        samples = samples[(samples["time_s"] < phase.onset) | (samples["time_s"] >= phase.offset)]
    return find_events(samples, attempt.gaze.rate_hz, session.rig_of(attempt).screen.px_per_deg)


def _areas(
    phase: Phase, outlines: Mapping[str, Outline], margin_deg: float, screen: Screen
) -> Areas:
    """A phase's own AOIs, with those of `--aois` and the margin of `--aoi-margin`."""
    areas = {name: Area(box) for name, box in phase.aois.items()}
    for name, outline in outlines.items():
        if (phase.name in outline.phases) if outline.phases else (name in phase.aois):
            areas[name] = outline.area(screen)
    if margin_deg:
        areas = {name: area.widened(margin_deg * screen.px_per_deg) for name, area in areas.items()}
    return _as_areas(*areas.items())


@lru_cache(maxsize=16)
def _as_areas(*named: tuple[str, Area]) -> Areas:
    """Most phases have the areas of one just before, and can share its arrays."""
    return Areas(dict(named))
