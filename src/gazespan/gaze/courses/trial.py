"""One trial of a session as signals: the pupil, looks to AOIs, bias, position and brightness."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from gazespan.core.records import Attempt
from gazespan.gaze.areas import Floats
from gazespan.gaze.courses.brightness import Photometer
from gazespan.gaze.courses.courses import BIAS, BRIGHTNESS, LOOK, PHASE_NUMBER, PUPIL, X, Y
from gazespan.gaze.courses.epochs import Span, gaze_signals
from gazespan.gaze.courses.pupil import clean_pupil
from gazespan.gaze.courses.roles import TARGET, GazeRoles
from gazespan.gaze.scoring.session import GazeSession

STEP_MS = 20


class Recipe(NamedTuple):
    """What is the same for all of a session's trials."""

    phase: str  # whose onset is time 0
    baseline: Span
    blink_margin_ms: float
    pupil_measures: Mapping[int, str | None]  # by segment
    photometer: Photometer
    phase_numbers: Mapping[tuple[str, int], int]  # by `phase_keys`


def phase_keys(attempt: Attempt) -> list[tuple[str, int]]:
    """Each phase's name, and how often that name has come before it."""
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [(phase.name, next(counters[phase.name])) for phase in attempt.phases]


class TrialSignals:
    """A trial's samples, cleaned. The pupil is a diameter, if the tracker said what it gave."""

    def __init__(
        self, session: GazeSession, attempt: Attempt, roles: GazeRoles, recipe: Recipe
    ) -> None:
        zero = attempt.first_phase(recipe.phase)
        assert attempt.gaze and zero
        self.attempt, self.roles, self._zero, self._recipe = attempt, roles, zero, recipe
        # After a pause or an attention-getter, nothing keeps time with the other trials.
        asides = (each for each in attempt.phases if session.is_aside(each))
        later = (each.onset for each in asides if each.onset > zero.onset)
        self.end_ms = self.ms(next(later, attempt.phases[-1].offset))
        self.start_ms = self.ms(attempt.phases[0].onset)
        self._numbers = [recipe.phase_numbers.get(key, np.nan) for key in phase_keys(attempt)]
        self._areas = session.gaze[attempt.trial].areas
        self._screen = screen = session.rig_of(attempt).screen
        of, phases = recipe.photometer.of, attempt.phases
        self._light = cache(lambda n: of(phases[n], screen, attempt.with_console))
        self._correction = session.correction(attempt.trial)
        samples, rate_hz = session.raw_samples(attempt), attempt.gaze.rate_hz
        self._x, self._y = gaze_signals(samples, zero.onset, rate_hz, recipe.blink_margin_ms)
        self.pupil = clean_pupil(samples, zero.onset, rate_hz)
        if recipe.pupil_measures.get(attempt.segment) == "area":
            np.sqrt(self.pupil.size.values, out=self.pupil.size.values)

    def ms(self, time_s: float) -> float:
        return (time_s - self._zero.onset) * 1000

    def end_of(self, name: str | None) -> float:
        """When the last part of this phase ended, or the trial's `end_ms` if that is sooner."""
        ends = [self.ms(each.offset) for each in self.attempt.phases if each.name == name]
        return min([*ends[-1:], self.end_ms])

    def at(self, times_ms: Floats) -> dict[str, Floats]:
        """Each signal at these times. Bias has its baseline subtracted, and the pupil not yet."""
        baseline = self._recipe.baseline
        x, y = self._degrees(*(each.around(times_ms, STEP_MS) for each in (self._x, self._y)))
        signals = {PUPIL: self.pupil.size.around(times_ms, STEP_MS), X: x, Y: y}
        if (direction := self._direction()) is not None:
            x0, y0 = self._degrees(self._x.mean(baseline), self._y.mean(baseline))
            shift = (x - x0) * direction[0] + (y - y0) * direction[1]
            # One look away from the screen would outweigh a hundred small shifts.
            signals[BIAS] = np.where(self._on_screen(x, y) & self._on_screen(x0, y0), shift, np.nan)
        shown: dict[str, Floats] = defaultdict(lambda: np.full(len(times_ms), np.nan))
        x_px, y_px = self._screen.to_pixels(x, y)
        for n, phase in enumerate(self.attempt.phases):
            edges = self.ms(phase.onset) - 1e-3, self.ms(phase.offset) - 1e-3
            during = slice(*times_ms.searchsorted(edges))
            if during.start < during.stop:
                shown[BRIGHTNESS][during] = self._light(n)
                shown[PHASE_NUMBER][during] = self._numbers[n]
                for name, looks in self._looks(n, x_px[during], y_px[during]).items():
                    shown[LOOK + name][during] = looks
        return signals | shown

    def _degrees(self, x_px: Floats | float, y_px: Floats | float) -> tuple[Floats, Floats]:
        return self._correction.applied(*self._screen.to_degrees(x_px, y_px))

    def _on_screen(self, x_deg: Floats, y_deg: Floats) -> np.ndarray:
        right, bottom = self._screen.to_degrees(*self._screen.bounds[2:])
        return np.asarray((abs(x_deg) < right) & (abs(y_deg) < -bottom))

    def _looks(self, phase: int, x_px: Floats, y_px: Floats) -> dict[str, Floats]:
        """For each kind of AOI in a phase: 100 where gaze is in one, 0 where not, NaN if lost."""
        if not (areas := self._areas[phase]):
            return {}
        places = areas.locate(x_px, y_px, self._screen.bounds)
        by_place: dict[str, Floats] = defaultdict(lambda: np.zeros(len(areas.places)))
        for n, aoi in enumerate(areas):
            by_place[self.roles.name_of(aoi)][n] = 100
            if aoi == self.roles.target:
                by_place[TARGET][n] = 100
        return {name: np.where(places < 0, np.nan, own[places]) for name, own in by_place.items()}

    def _direction(self) -> tuple[float, float] | None:
        """Towards the target, less the mean direction of the other items of its kind.

        Without that, gaze that is drawn to the whole array would seem to favour the target.
        For the same reason, an array of one item has no direction.
        """
        roles = self.roles
        boxes = next((p.aois for p in self.attempt.phases if roles.target in p.aois), None)
        if roles.towards or not (boxes and roles.target):
            return roles.towards
        units = {}
        for name, (left, top, right, bottom) in boxes.items():
            if roles.name_of(name) == roles.name_of(roles.target):
                place = complex(*self._screen.to_degrees((left + right) / 2, (top + bottom) / 2))
                units[name] = place / abs(place) if place else 0j
        own = units.pop(roles.target)
        if not units and roles.name_of(roles.target) != roles.target:
            return None
        direction = own - (sum(units.values()) / len(units) if units else 0)
        return (direction.real, direction.imag) if direction else None
