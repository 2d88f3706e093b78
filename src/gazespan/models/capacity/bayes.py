"""Posterior estimates, with the same verdicts on K that maximum likelihood gives."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from gazespan.models.capacity.design import Design, Detection, Flags, Floats, Guessing
from gazespan.models.capacity.fitting import Fits, fit_batch
from gazespan.models.capacity.posterior import Posterior, posterior


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What the posterior interval of each person's K allows to be said of it."""

    k_low: Floats
    k_high: Floats
    best: Fits  # by maximum likelihood, under the first rule

    @property
    def at_chance(self) -> Flags:
        return self.best.at_chance

    @property
    def separable(self) -> Flags:
        return (self.k_low > self.best.design.ridge_top) & ~self.at_chance

    @property
    def lower_bound(self) -> Flags:
        return self.k_high > self.best.design.largest_k - (self.best.detection == "published")


@dataclass(frozen=True, eq=False)
class BayesFits(Verdicts, Posterior):
    rules: tuple[Guessing, ...]

    @property
    def guess(self) -> Floats:
        """U; with several levels, its mean over trials."""
        return self.best.design.mean_over_levels(self.guesses)


def rules_for(design: Design, guessing: Guessing | None = None) -> tuple[Guessing, ...]:
    if not design.whole_display:
        return ("equal",)
    return (guessing,) if guessing else ("equal", "ideal")


def fit_bayes(
    design: Design,
    responses: ArrayLike,
    guessing: Guessing | None = None,
    detection: Detection = "continuous",
) -> BayesFits:
    """Without `guessing`, the posterior averages over the equal and the ideal guessing rule."""
    best = fit_batch(design, responses, guessing or "equal", detection, rough=True)
    rules = rules_for(design, guessing)
    found = posterior(design, best.responses, rules, best.detection)
    return BayesFits(**vars(found), rules=rules, best=best)
