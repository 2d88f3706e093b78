"""Finds differences in capacity or attention that a difference in response bias explains better."""

from collections.abc import Sequence
from dataclasses import replace

from gazespan.group.effects import Effect, Test
from gazespan.group.summary import Rival
from gazespan.paradigms.change_detection.study.pooling import Fitted
from gazespan.report.section import Stat

METHOD = (
    "A difference in capacity or attention was taken as unsupported if the criterion differed, d′ "
    "did not, and a signal-detection model had a lower AIC than the capacity model, summed over "
    "people."
)
_UNDERMINED = ("k", "attention", "k_effective", "formula_k")


def rival(title: str, fitted: Fitted, effect: Effect, tests: Sequence[Test]) -> Rival | None:
    """The account in terms of bias, if it explains these `tests` of one `effect` in a cohort."""
    by_name = {t.outcome.name: replace(t.found, p=t.p_uncorrected) for t in tests}
    criterion, d_prime = by_name.get("criterion"), by_name.get("d_prime")
    if not (criterion and d_prime and criterion.significant) or d_prime.significant:
        return None
    if (advantage := fitted.advantage_of_detection) <= 0:
        return None
    text = (
        f"response bias differed (criterion, {criterion}) and sensitivity did not (d′, "
        f"{d_prime}; neither p is corrected). Bias alone accounted for the answers better than "
        f"the capacity model did, by {advantage:.0f} in summed AIC."
    )
    headline = Stat(
        f"Response bias differs in {title} ({effect.compared})",
        criterion.interval_text or criterion.test_text,
        "in the criterion; d′ does not differ, so no difference in capacity is supported",
    )
    return Rival(_UNDERMINED, headline, text)
