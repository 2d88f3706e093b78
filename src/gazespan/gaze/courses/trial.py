"""One trial of a session as signals: the pupil, looks to AOIs, bias, position and brightness."""

from collections import defaultdict
from collections.abc import Mapping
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


class TrialSignals:
    """A trial's samples, cleaned. The pupil is a diameter, if the tracker said what it gave."""

    def __init__(
        self, session: GazeSession, attempt: Attempt, roles: GazeRoles, recipe: Recipe
    ) -> None:
        zero = attempt.first_phase(recipe.phase)
        assert attempt.gaze and zero
        self.attempt, self.roles, self._zero, self._recipe = attempt, roles, zero, recipe
        self._areas = session.gaze[attempt.trial].areas
        self._screen = session.rig_of(attempt).screen
        self._correction = session.correction(attempt.trial)
        samples, rate_hz = session.raw_samples(attempt), attempt.gaze.rate_hz
        self._x, self._y = gaze_signals(samples, zero.onset, rate_hz, recipe.blink_margin_ms)
        self.pupil = clean_pupil(samples, zero.onset, rate_hz)
        if recipe.pupil_measures.get(attempt.segment) == "area":
            np.sqrt(self.pupil.size.values, out=self.pupil.size.values)

    def ms(self, time_s: float) -> float:
        return (time_s - self._zero.onset) * 1000

    def at(self, times_ms: Floats) -> dict[str, Floats]:
        """Each signal at these times. Bias has its baseline subtracted, and the pupil not yet."""
        baseline, photometer = self._recipe.baseline, self._recipe.photometer
        x, y = self._degrees(*(each.around(times_ms, STEP_MS) for each in (self._x, self._y)))
        signals = {PUPIL: self.pupil.size.around(times_ms, STEP_MS), X: x, Y: y}
        if (direction := self._direction()) is not None:
            x0, y0 = self._degrees(self._x.mean(baseline), self._y.mean(baseline))
            shift = (x - x0) * direction[0] + (y - y0) * direction[1]
            # One look away from the screen would outweigh a hundred small shifts.
            signals[BIAS] = np.where(self._on_screen(x, y) & self._on_screen(x0, y0), shift, np.nan)
        shown: dict[str, Floats] = defaultdict(lambda: np.full(len(times_ms), np.nan))
        x_px, y_px = self._screen.to_pixels(x, y)
        zero = self.attempt.phases.index(self._zero)
        for n, phase in enumerate(self.attempt.phases):
            edges = self.ms(phase.onset) - 1e-3, self.ms(phase.offset) - 1e-3
            during = slice(*times_ms.searchsorted(edges))
            if during.start < during.stop:
                light = photometer.of(phase, self._screen, self.attempt.with_console)
                shown[BRIGHTNESS][during], shown[PHASE_NUMBER][during] = light, n - zero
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
