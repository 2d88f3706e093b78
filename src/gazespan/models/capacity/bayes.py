"""Posterior estimates, with the same verdicts on K that maximum likelihood gives."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from gazespan.models.capacity.design import Design, Detection, Floats, Guessing
from gazespan.models.capacity.fitting import Estimates, Fits, fit_batch
from gazespan.models.capacity.posterior import Posterior, posterior


@dataclass(frozen=True, eq=False)
class BayesFits(Estimates, Posterior):
    rules: tuple[Guessing, ...]
    best: Fits  # by maximum likelihood, under the first rule

    @property
    def guess(self) -> Floats:
        """U; with several levels, its mean over trials."""
        return self.design.mean_over_levels(self.guesses)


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
    fitted = {name: getattr(best, name) for name in ("responses", "detection", "at_chance")}
    return BayesFits(**vars(found), **fitted, design=design, rules=rules, best=best)
