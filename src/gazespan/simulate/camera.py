"""A simulated camera's errors: noise, and an offset that is new at each calibration and wanders."""

import math

import numpy as np
from numpy.typing import NDArray

from gazespan.simulate.observer import Truth

Complexes = NDArray[np.complex128]  # x + iy, in degrees

_NOISE_LOOP = 2**14  # samples, after which the noise repeats
_NOISE_S = 0.12  # the noise's time constant, which gives real trackers' smooth drift
_JITTER = 0.05  # the share of it that is new at each sample
_WANDER_LOOP_S, _WANDER_S = 2**13, 120


def _slow_noise(rng: np.random.Generator, n: int, memory: float) -> Complexes:
    """A loop of red noise with an RMS of 1."""
    white = rng.normal(size=n) + 1j * rng.normal(size=n)
    red = np.fft.ifft(white / np.hypot(1, 2 * np.pi * memory * np.fft.fftfreq(n)))
    return np.asarray((red - red.mean()) / red.std())


class Camera:
    def __init__(self, truth: Truth, rate_hz: float, rng: np.random.Generator) -> None:
        self._truth, self._rng = truth, rng
        smooth, sharp = (_slow_noise(rng, _NOISE_LOOP, s * rate_hz) for s in (_NOISE_S, 0))
        self._noise = truth.noise_deg * (smooth + _JITTER * sharp)
        # A step has two samples' noise.
        self._noise += truth.sample_noise_deg / math.sqrt(2) * sharp
        # With no offset there is no wander either, so that a pilot can have a perfect tracker.
        size = truth.wander_deg * min(1 if truth.offset_deg is None else 2 * truth.offset_deg, 1)
        self._wander = size * _slow_noise(rng, _WANDER_LOOP_S, _WANDER_S)
        self.calibrate()

    def calibrate(self) -> float:
        """Returns the new offset's size."""
        usual = self._rng.rayleigh(self._truth.usual_offset_deg / math.sqrt(math.pi / 2))
        size = usual if self._truth.offset_deg is None else self._truth.offset_deg
        self._offset = size * np.exp(2j * np.pi * self._rng.random())
        return size

    def offset(self, time_s: float) -> complex:
        second, share = divmod(time_s, 1)
        before, after = self._wander.take([int(second), int(second) + 1], mode="wrap")
        return complex(self._offset + (1 - share) * before + share * after)

    def noise(self, ticks: NDArray[np.int64], eye: int) -> Complexes:
        return self._noise[(ticks + eye * _NOISE_LOOP // 2) % _NOISE_LOOP]
