"""One person's result, in a task that is scored by the number right."""

from abc import abstractmethod

from gazespan.core.results import untested
from gazespan.models.capacity.goodness import POOR_FIT_P
from gazespan.paradigms.arrays.result import K_CAVEATS, ArrayResult
from gazespan.report.section import Stat

_AT_CHANCE = "Answers were no better than guessing"
_CAVEATS = K_CAVEATS | {"chance": _AT_CHANCE}
_EXCLUSIONS = {
    "no fit": ("not fitted", "There are too few trials for an estimate."),
    "below chance": (
        "below chance",
        "Answers are reliably worse than guesses. Check the keys, or a table's codes.",
    ),
}


class NumberRightResult(ArrayResult):
    fit_deviance: float | None = untested("G² of the model against the observed counts.")
    fit_df: int = untested("Degrees of freedom of fit_deviance.")
    fit_p: float | None = untested("p of the test of fit.")
    right_by_size: dict[str, float] = untested("The mean number of right answers, by set size.")

    @property
    def set_sizes(self) -> frozenset[int]:
        return frozenset(map(int, self.right_by_size or ()))

    def headline(self) -> list[Stat]:
        labels = {"k_effective": "Effective capacity", "k": "Capacity K", "attention": "Attention"}
        return [self.stat(name, label) for name, label in labels.items()]

    @abstractmethod
    def explanation(self) -> list[str]:
        """What the headline means, where there is an estimate."""

    def concerns(self) -> list[str]:
        if excluded := self.exclusion():
            return [excluded[1]]
        return [f"{_AT_CHANCE}."] if self.k_status == "chance" else []

    def exclusion(self) -> tuple[str, str] | None:
        """Someone at chance stays in, since leaving out the lowest scores would raise the mean."""
        return _EXCLUSIONS.get(self.k_status)

    def list_caveats(self) -> list[str]:
        found = [_CAVEATS[self.k_status]] if self.k_status in _CAVEATS else []
        if self.fit_p is not None and self.fit_p < POOR_FIT_P:
            found.append("The model of K and attention fitted poorly")
        return found

    def brief(self) -> str:
        first = self.headline()[0]
        return f"{first.label} {first.value}"
