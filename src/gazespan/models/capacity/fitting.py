"""Maximum-likelihood fits of K, A and guessing, for any number of people on one design."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.models.capacity import kernel
from gazespan.models.capacity.design import Design, Detection, Flags, Floats, Guessing, check_model
from gazespan.models.capacity.equations import predict

_BATCH = 200  # people in one job


@dataclass(frozen=True, eq=False)
class Estimates:
    """What was fitted, and what either method says of each person's K."""

    design: Design
    responses: Floats  # people by cells
    detection: Detection
    at_chance: Flags  # pure guessing fits about as well
    k: Floats
    k_low: Floats  # the 95% interval
    k_high: Floats

    @property
    def separable(self) -> Flags:
        """Whether K can be told from A."""
        return (self.k_low > self.design.ridge_top) & ~self.at_chance

    @property
    def lower_bound(self) -> Flags:
        """Whether the interval reaches the largest K that the design can show."""
        # Under the published rule every change is seen from one item earlier.
        return self.k_high > self.design.largest_k - (1 if self.detection == "published" else 1e-9)


@dataclass(frozen=True, eq=False)
class Fits(Estimates):
    """By maximum likelihood. K's interval is that of its profile."""

    guessing: Guessing
    attention: Floats
    ridge_attention: Floats  # A at the far end of a flat ridge; elsewhere the same as `attention`
    guesses: Floats  # people by levels
    nll: Floats  # with the binomial coefficients

    @property
    def k_effective(self) -> Floats:
        return self.attention * self.k

    @property
    def guess(self) -> Floats:
        """U; with several levels, its mean over trials."""
        return self.design.mean_over_levels(self.guesses)

    def rates(self) -> Floats:
        """Fitted P("change"), people by cells."""
        guess = self.guesses if self.design.n_levels > 1 else self.guesses[:, 0]
        return predict(
            self.design,
            self.k,
            self.attention,
            guess,
            guessing=self.guessing,
            detection=self.detection,
        )


def fit_batch(
    design: Design,
    responses: ArrayLike,
    guessing: Guessing = "equal",
    detection: Detection = "continuous",
    rough: bool = False,
) -> Fits:
    """Fit each row of counts of "change" responses. Partial report ignores both rules.

    A `rough` fit serves only for its nll and its rates, and has no interval.
    """
    check_model(guessing, detection)
    if design.is_change.all() or not design.is_change.any():
        raise InputError("Capacity needs trials with a change and trials without. Include both.")
    counts = np.atleast_2d(np.asarray(responses, float))
    if not design.whole_display:
        guessing, detection = "equal", "continuous"
    found, levels = _start(design, len(counts), _model(design, guessing), detection)
    if rough:
        found["rough"], found["tolerance"] = True, 2e-6

    def search(who: slice) -> None:
        cells, points = _cells(design, counts, who), kernel.point_buffer(design.largest_k)
        kernel.search(cells, levels[who], found[who], design.largest_k, points)

    parallel.each(search, [(who,) for who in parallel.slices(counts, _BATCH)], threads=True)
    return Fits(
        design=design,
        responses=counts,
        guessing=guessing,
        detection=detection,
        k=found["k"].copy(),
        k_low=found["k_low"].copy(),
        k_high=found["k_high"].copy(),
        attention=found["attention"].round(8),
        ridge_attention=found["ridge_attention"].round(8),
        guesses=levels["guess"].round(8),
        nll=found["nll"] - _log_coefficients(design, counts),
        at_chance=_guessing_nll(design, counts) - found["nll"] < kernel.DROP_95,
    )


def k_profile(fits: Fits, ks: Floats) -> Floats:
    """How far the first person's nll at each K lies above its minimum."""
    design = fits.design
    states, levels = _start(design, len(fits.k), _model(design, fits.guessing), fits.detection)
    work = kernel.Work(_cells(design, fits.responses, slice(1))[0], levels[0], states[0])
    least = fits.nll[0] + _log_coefficients(design, fits.responses)[0]
    return np.array([kernel.profile_at(float(k), work) - least for k in ks])


def profile_limit(
    fits: Fits, model: int, best: Floats, bound: float, of_product: bool = False
) -> Floats:
    """Where the profile of A, or of A x K, leaves the 95% region between `best` and `bound`."""
    states, levels = _start(fits.design, len(best), model, fits.detection)
    states["k_low"], states["k_high"], states["limit"] = fits.k_low, fits.k_high, best
    states["nll"] = fits.nll + _log_coefficients(fits.design, fits.responses)

    def search(who: slice) -> None:
        cells = _cells(fits.design, fits.responses, who)
        kernel.limits(cells, levels[who], states[who], of_product, bound)

    parallel.each(search, [(who,) for who in parallel.slices(best, _BATCH)], threads=True)
    return states["limit"]


def k_effective_interval(fits: Fits) -> tuple[Floats, Floats]:
    """The 95% profile-likelihood interval of A x K."""
    model, bounds = _model(fits.design, fits.guessing), (0.0, float(fits.design.largest_k))
    low, high = (profile_limit(fits, model, fits.k_effective, end, True) for end in bounds)
    return low, high


def binomial_nll(yes: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> Floats:
    """Without the binomial coefficient."""
    return -xlogy(yes, rate) - xlogy(np.subtract(trials, yes), np.subtract(1, rate))


def _model(design: Design, guessing: Guessing) -> int:
    if not design.whole_display:
        return kernel.PARTIAL
    return kernel.IDEAL if guessing == "ideal" else kernel.EQUAL


def _start(
    design: Design, n_people: int, model: int, detection: Detection
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's state and levels before a search."""
    states = np.zeros(n_people, kernel.STATE)
    states["model"], states["published"] = model, detection == "published"
    states["attention"], states["best"] = 0.8, np.inf
    # Rounding error in the nll grows with the number of trials.
    states["tolerance"] = 1e-10 * np.maximum(design.n_trials.sum(axis=-1) / 500, 1)
    levels = np.zeros((n_people, design.n_levels), kernel.LEVEL)
    levels["guess"] = 0.5
    return states, levels


def _cells(design: Design, counts: Floats, who: slice) -> np.ndarray:
    yes, trials = counts[who], np.broadcast_to(design.n_trials, counts.shape)[who]
    cells = np.zeros(yes.shape, kernel.CELL)
    cells["set_size"], cells["n_changes"] = design.set_size, design.n_changes
    cells["level"], cells["yes"], cells["no"] = design.level, yes, trials - yes
    return cells


def _log_coefficients(design: Design, counts: Floats) -> Floats:
    trials = design.n_trials
    return (gammaln(trials + 1) - gammaln(counts + 1) - gammaln(trials - counts + 1)).sum(axis=1)


def _guessing_nll(design: Design, counts: Floats) -> Floats:
    in_level = design.level[:, None] == np.unique(design.level)
    yes, trials = counts @ in_level, design.n_trials @ in_level
    return binomial_nll(yes, trials, yes / trials).sum(axis=1)
