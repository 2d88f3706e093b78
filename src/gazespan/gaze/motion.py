"""When gaze moves and when it rests, judged against the noise at that moment.

The threshold is an ellipse of velocity, since noise differs between the axes (Engbert & Kliegl,
2003). A movement must pass a high threshold, and lasts until gaze has stayed under a low one
(Nyström & Holmqvist, 2010). So it includes the wobble that follows a saccade.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazespan.core.samples import Samples, both_eyes
from gazespan.gaze.blinks import blink_spans
from gazespan.gaze.gaps import Spans, between, bridged, evenly_spaced, runs, sums

_WINDOWS_S = (0.012, 0.018, 0.024, 0.036, 0.048)  # for velocity: the shortest that is quiet enough
_QUIET = 10.0  # the median speed, in degrees a second
_NOISE_WINDOW_S = 0.3
_PEAK_SDS, _EDGE_SDS = 5, 3  # the high threshold and the low, in robust SDs of velocity
_LEAST_PEAK = 30.0  # degrees a second, however little the noise; the low threshold's is half
_LEAD_S = 0.002  # the window meets a movement this long before it begins
_SETTLED_S = 0.01  # longer than the pause as a wobble turns round
_REST_S = 0.03  # of gaze either side of a movement, which show how far it went
_LEAST_STEP_SPREADS = 2  # times the spread of gaze either side


class Movements(NamedTuple):
    """What lies between neighbouring rests: a movement, or a loss."""

    spans: Spans
    before: Spans  # the end of the rest that each one left
    after: Spans  # the start of the rest that it led to
    origins: np.ndarray  # the mean place in the one
    landings: np.ndarray  # and in the other
    spread: np.ndarray  # the RMS distance of gaze from those two places

    def went_further(self, least_deg: float) -> NDArray[np.bool_]:
        """Whether each went further than `least_deg`, and than noise could have taken it."""
        least = np.maximum(least_deg, _LEAST_STEP_SPREADS * self.spread)
        return np.asarray(abs(self.landings - self.origins) >= least)


class Motion:
    """One trial's gaze. Places are complex numbers, x + iy, in degrees with y down.

    Parameters
    ----------
    samples
        The trial's, in order.
    rate_hz
        Their sampling rate.
    px_per_deg
        The screen's pixels to a degree.

    Attributes
    ----------
    times
        Of each sample, and of the last one's end.
    gaze
        With short losses bridged, and NaN in longer ones.
    noise
        The median speed over the shortest window, in degrees a second. NaN if there is no gaze.
    """

    def __init__(self, samples: Samples, rate_hz: float, px_per_deg: float) -> None:
        self.samples = samples = evenly_spaced(samples, rate_hz)
        self.rate_hz, self.px_per_deg = rate_hz, px_per_deg
        self.times = np.append(samples["time_s"], samples["time_s"][-1:] + 1 / rate_hz)
        self.eyes = [eye / px_per_deg for eye in _tracked_eyes(samples, rate_hz)]
        self.gaze = _mean_of(self.eyes) if self.eyes else np.full(len(samples), np.nan, complex)
        speeds = []
        for window_s in _WINDOWS_S:
            reach = max(int(window_s * rate_hz / 2 + 0.45), 1)  # a tie, as at 250 Hz, goes down
            self.velocity = _slopes(self.gaze, reach) * rate_hz
            known = self.velocity[~np.isnan(self.velocity)]
            speeds.append(float(np.median(abs(known))) if len(known) else np.nan)
            if not speeds[-1] > _QUIET:
                break
        self.noise = speeds[0]
        size = round(_NOISE_WINDOW_S * rate_hz)
        self._sds = [_running_sd(axis, size) for axis in (self.velocity.real, self.velocity.imag)]

    @cached_property
    def measured(self) -> np.ndarray:
        """Gaze as dwell counts it, with nothing bridged."""
        x, y = (both_eyes(self.samples, axis) for axis in "xy")
        return (x + 1j * y) / self.px_per_deg

    @cached_property
    def blinks(self) -> Spans:
        return blink_spans(self.samples, np.isnan(self.gaze), self.rate_hz)

    @cached_property
    def rests(self) -> Spans:
        """The spans between movements that are fast enough to end a fixation."""
        return self.rests_between(_LEAST_PEAK)

    @cached_property
    def movements(self) -> Movements:
        return self.movements_between(self.rests)

    def rests_between(self, least_peak: float) -> Spans:
        """Return the spans with no loss, and no movement of `least_peak` degrees a second."""
        moves = runs(self.is_over(_EDGE_SDS, least_peak / 2))
        is_fast = sums(self.is_over(_PEAK_SDS, least_peak), moves) > 0
        lead = int(_LEAD_S * self.rate_hz + 0.1)
        edges = [0]  # of the rests, in turn
        for (first, last), fast in zip(moves.tolist(), is_fast.tolist(), strict=True):
            if len(edges) > 1 and first - edges[-1] <= _SETTLED_S * self.rate_hz:
                edges[-1] = last
            elif fast:
                edges += [first and min(first + lead, last - 1), last]
        spans = np.reshape([*edges, len(self.gaze)], (-1, 2))
        return np.asarray(spans[spans[:, 0] < spans[:, 1]])

    def is_over(self, sds: float, least: float) -> NDArray[np.bool_]:
        """Whether velocity is unknown, or is over both so many `sds` and the `least` speed."""
        across, down = (np.maximum(sds * each, least) for each in self._sds)
        return ~((self.velocity.real / across) ** 2 + (self.velocity.imag / down) ** 2 < 1)

    def movements_between(self, rests: Spans) -> Movements:
        n = max(round(_REST_S * self.rate_hz), 1)
        before, after = rests[:-1].copy(), rests[1:].copy()
        before[:, 0] = np.maximum(before[:, 0], before[:, 1] - n)
        after[:, 1] = np.minimum(after[:, 1], after[:, 0] + n)
        places, spreads = mean_and_spread(self.gaze, np.concatenate([before, after]))
        origins, landings = places.reshape(2, -1)
        spread = np.sqrt(np.mean(spreads.reshape(2, -1) ** 2, axis=0))
        return Movements(between(rests), before, after, origins, landings, spread)


def mean_and_spread(gaze: np.ndarray, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean place in each span, none empty, and the RMS distance. NaN is passed over."""
    if not len(spans):
        return np.empty(0, complex), np.empty(0)
    gaze = np.concatenate([gaze[first:last] for first, last in spans.tolist()])
    firsts, known = np.append(0, np.cumsum(spans[:-1, 1] - spans[:-1, 0])), ~np.isnan(gaze)
    gaze, n = np.where(known, gaze, 0), np.maximum(np.add.reduceat(known, firsts), 1)
    mean, squares = (np.add.reduceat(each, firsts) / n for each in (gaze, abs(gaze) ** 2))
    return mean, np.sqrt(np.maximum(squares - abs(mean) ** 2, 0))


def _tracked_eyes(samples: Samples, rate_hz: float) -> list[np.ndarray]:
    tracked = (eye for eye in ("left", "right") if not np.isnan(samples[f"{eye}_x"]).all())
    places = (samples[f"{eye}_x"].astype(float) + 1j * samples[f"{eye}_y"] for eye in tracked)
    return [bridged(each, rate_hz) for each in places]


def _mean_of(eyes: list[np.ndarray]) -> np.ndarray:
    """Two eyes never quite agree, so their plain mean would jump whenever one was lost."""
    if len(eyes) == 1:
        return eyes[0]
    left, right = eyes
    apart = right - left
    both = np.flatnonzero(~np.isnan(apart))
    apart = np.interp(np.arange(len(apart)), both, apart[both]) if len(both) else 0
    return np.where(np.isnan(left), right - apart / 2, left + apart / 2)


def _slopes(gaze: np.ndarray, reach: int) -> np.ndarray:
    """The slope of a line through each sample and `reach` more either side. NaN near a loss."""
    if len(gaze) <= 2 * reach:
        return np.full(len(gaze), np.nan, complex)
    lags = np.arange(reach, -reach - 1, -1)
    x, y = (np.convolve(axis, lags / (lags @ lags), "valid") for axis in (gaze.real, gaze.imag))
    return np.asarray(x + 1j * y).take(np.arange(-reach, len(x) + reach), mode="clip")


def _running_sd(velocity: np.ndarray, size: int) -> np.ndarray:
    """By the median, which saccades hardly move (Voloh et al., 2020)."""
    from scipy.ndimage import median_filter

    known, sds = ~np.isnan(velocity), np.zeros(len(velocity))
    if n := np.count_nonzero(known):
        sds[known] = 1.4826 * median_filter(abs(velocity[known]), max(min(size, n), 1))
    return sds
