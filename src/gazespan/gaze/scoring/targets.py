"""Fits fixations to the things that people are known to look at. Everything here is in degrees.

A fixation lies on one of the targets, or else anywhere. The calibration's error moves it to
`offset + (1 + stretch) * place`. How often each target is looked at is left free, since a
selective child looks at few of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gazespan.gaze.areas import Floats

MAX_OFFSET_DEG = 4.0
_SHIFTS = np.linspace(-MAX_OFFSET_DEG, MAX_OFFSET_DEG, 33)
_ANYWHERE = 1 / (30 * 20)  # the density of a fixation that is on no target
_STRAY = 0.15  # the share of those, until it has been estimated
_STRETCH_SD = 0.1  # of the prior
_SPREAD_LIMITS = (0.3, 1.4)  # of a target's usual spread
_NEAR_DEG = 2.0  # of the targets' outline, for gaze to be on the stimulus


@dataclass(frozen=True)
class Fixated:
    """Fixations, each with the targets that were on the screen. Unused targets are NaN."""

    trial: NDArray[np.int64]
    place: Floats  # by fixation: x and y
    targets: Floats  # by fixation and target: the centre's x and y, the width and the height
    duration: Floats

    def __len__(self) -> int:
        return len(self.trial)

    def __getitem__(self, which: NDArray[np.bool_]) -> "Fixated":
        return Fixated(*(each[which] for each in vars(self).values()))

    @property
    def centres(self) -> Floats:
        """An unused target is put far out of reach."""
        return np.nan_to_num(self.targets[..., :2], nan=1e3)

    @property
    def spreads(self) -> Floats:
        """The usual SD of fixations around each target."""
        return np.hypot(0.2 * np.nan_to_num(self.targets[..., 2:]), 0.25)

    def on_stimulus(self, places: Floats) -> NDArray[np.bool_]:
        """Whether each of these places is near the outline of its fixation's targets."""
        centres, sizes = np.split(self.targets, 2, axis=2)
        low, high = np.nanmin(centres - sizes / 2, axis=1), np.nanmax(centres + sizes / 2, axis=1)
        return np.all((places > low - _NEAR_DEG) & (places < high + _NEAR_DEG), axis=1)


def fixated_from(rows: Sequence[tuple[int, Sequence[float], Floats, float]]) -> Fixated:
    """From (trial, place, targets, duration) for each fixation, in order."""
    targets = np.full((len(rows), max((len(row[2]) for row in rows), default=1), 4), np.nan)
    for number, row in enumerate(rows):
        targets[number, : len(row[2])] = row[2]
    trials, places, durations = (np.array([row[n] for row in rows]) for n in (0, 1, 3))
    return Fixated(trials, places.reshape(-1, 2), targets, durations)


@dataclass(frozen=True)
class TargetFit:
    offset: Floats  # x and y, at the screen's centre
    stretch: Floats  # x and y; 0.05 puts gaze 5% too far from the centre
    shares: Floats  # by fixation and target: the probability that it was a look at that target
    errors: Floats  # by fixation, target and axis: what the offset and the stretch leave
    weights: Floats  # likewise: how much each error counts, as a precision
    log_likelihoods: Floats  # by fixation

    def corrected(self, places: Floats) -> Floats:
        return (places - self.offset) / (1 + self.stretch)


def shift_likelihoods(fixated: Fixated, stretch: Floats) -> Floats:
    """By fixation, x and y: the log-likelihood at each of `_SHIFTS`, with all targets alike."""
    residuals = fixated.place[:, None] - (1 + stretch) * fixated.centres
    spreads = fixated.spreads[..., None]
    along = _normal(residuals[..., None] - _SHIFTS, spreads)
    n_targets = np.count_nonzero(~np.isnan(fixated.targets[..., 0]), axis=1)
    on_target = along[:, :, 0].transpose(0, 2, 1) @ along[:, :, 1] / n_targets[:, None, None]
    return np.log((1 - _STRAY) * on_target + _STRAY * _ANYWHERE)


def likeliest_shifts(surface: Floats) -> Floats:
    """From log-likelihoods by x and y: the shifts that beat all their neighbours, best first."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(surface, 1, mode="edge"), (3, 3))
    is_peak = surface == around.max(axis=(2, 3))
    return _SHIFTS[np.argwhere(is_peak)[np.argsort(-surface[is_peak], kind="stable")]]


def fit_targets(
    fixated: Fixated, offset: Floats, stretch: Floats, most_stretch: float
) -> TargetFit:
    """Climb to the nearest best fit, by expectation and maximisation.

    Parameters
    ----------
    fixated
        The fixations to explain.
    offset, stretch
        Where to start.
    most_stretch
        The largest stretch to allow, either way. With 0, only an offset is fitted.
    """
    # NumPy sums several times as fast when the long axis, of fixations, lies together in memory.
    arrays = fixated.centres, fixated.spreads, fixated.place[:, None] - fixated.centres
    centres, usual, residuals = map(np.asfortranarray, arrays)
    n_targets = centres.shape[1]
    popularity, spreads = np.full(n_targets, (1 - _STRAY) / n_targets), usual
    errors = residuals - offset - stretch * centres
    before = -np.inf
    for _ in range(20):
        density = popularity * _normal(errors, spreads).prod(axis=2)
        total = density.sum(axis=1) + max(1 - popularity.sum(), 0.01) * _ANYWHERE
        shares = density / total[:, None]
        popularity, weights = shares.mean(axis=0), shares[..., None] / spreads**2 + 1e-30
        # A weighted regression of the residuals on the targets' places.
        apart = centres - np.average(centres, (0, 1), weights)
        precision = (weights * apart**2).sum(axis=(0, 1)) + 1 / _STRETCH_SD**2
        slopes = (weights * apart * residuals).sum(axis=(0, 1)) / precision
        stretch = slopes.clip(-most_stretch, most_stretch) + 0.0  # never -0.0
        offset = np.average(residuals - stretch * centres, (0, 1), weights)
        errors = residuals - offset - stretch * centres
        if n_targets > 1:
            # Fit each target's spread, or a child who stares at one spot would be put on the
            # target whose size happens to suit. Five fixations' worth of prior keeps it steady.
            squares = (shares[..., None] * (errors / usual) ** 2).sum(axis=0)
            scale = np.sqrt((squares + 5) / (shares.sum(axis=0)[:, None] + 5))
            spreads = usual * scale.clip(*_SPREAD_LIMITS)
        if abs(np.log(total).sum() - before) < 0.05:
            break
        before = np.log(total).sum()
    return TargetFit(offset, stretch, shares, errors, weights, np.log(total))


def cloud_log_likelihood(places: Floats) -> float:
    """How well one shapeless cloud, with strays, explains these places."""
    kept = np.ones(len(places))
    for _ in range(10):
        centred = places - np.average(places, axis=0, weights=kept)
        cloud = np.cov(centred.T, aweights=kept, bias=True) + 0.05 * np.eye(2)
        distances = (centred @ np.linalg.inv(cloud) * centred).sum(axis=1).clip(max=200)
        density = kept.mean() * np.exp(-distances / 2) / (2 * np.pi * np.linalg.det(cloud) ** 0.5)
        total = density + max(1 - kept.mean(), 0.01) * _ANYWHERE
        kept = density / total + 1e-9
    return float(np.log(total).sum())


def _normal(errors: Floats, spreads: Floats) -> Floats:
    return np.exp(-((errors / spreads) ** 2).clip(max=200) / 2) / (spreads * np.sqrt(2 * np.pi))
