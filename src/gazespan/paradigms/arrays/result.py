"""One person's capacity and attention, and how they are worded."""

import math
from abc import abstractmethod

from gazespan.core.results import Outcome, Result, column, untested
from gazespan.core.words import span
from gazespan.report.section import Stat

POSITIVE = (0, math.inf)
K_CAVEATS = {
    "lower bound": "K was only a lower bound",
    "range": "K was not separable from attention",
}


class ArrayResult(Result):
    """Where nothing could be fitted, the estimates are None."""

    n_trials: int = untested("Answered trials, without practice.")
    n_missed: int = untested("Trials with no answer.")
    k_effective: float | None = column(
        "The items held on an average trial: attention × K.",
        "items",
        label="effective capacity",
        bounds=POSITIVE,
    )
    k_effective_low: float | None = untested("The lower end of its 95% interval.", "items")
    k_effective_high: float | None = untested("The upper end of its 95% interval.", "items")
    k: float | None = column("Capacity K. See k_status.", "items", label="K", bounds=POSITIVE)
    k_low: float | None = untested("The lower end of K's 95% interval.", "items")
    k_high: float | None = untested("Its upper end. Empty where the data set none.", "items")
    k_status: str = untested(
        "estimate; lower bound (no upper limit); range (trades against attention); chance; "
        "below chance; no fit."
    )
    attention: float | None = column("The mean share of K that is put to use.", bounds=(0, 1))
    attention_low: float | None = untested("The lower end of attention's 95% interval.")
    attention_high: float | None = untested("The upper end of attention's 95% interval.")
    n_unseen: int | None = untested("Trials whose sample gaze shows to be unseen.", optional=True)

    @property
    @abstractmethod
    def set_sizes(self) -> frozenset[int]:
        """Those of the answered trials."""

    def stat(self, name: str, label: str, form: str = ".2f") -> Stat:
        """The estimate of this `name` with its interval, under a `label`, in a number's `form`."""
        value, low, high = (getattr(self, name + end) for end in ("", "_low", "_high"))
        if name == "k" and self.k_status == "lower bound":
            least = math.floor(10 * low) / 10
            return Stat(label, f"at least {least:.1f}", "not determined: it has no upper limit")
        if name == "k" and self.k_status == "range":
            return Stat(label, span(low, high, ".1f"), "it trades against attention")
        if value is None:
            return Stat(label, "–", "not determined")
        return Stat(label, f"{value:{form}}", f"95% interval {span(low, high, form)}")

    def text_of(self, outcome: Outcome) -> str:
        if outcome.name == "k" and self.k_status in ("lower bound", "range"):
            return self.stat("k", "").value
        return super().text_of(outcome)
