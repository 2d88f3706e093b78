"""One person's capacity result, and the rules by which it is fitted and kept."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import methodcaller
from statistics import fmean
from typing import Literal

from gazespan.core.results import Outcome, Result, column, untested
from gazespan.core.words import span
from gazespan.models.capacity.equations import FORMULA_LEAST_SIZE
from gazespan.paradigms.arrays.result import K_CAVEATS, POSITIVE

MIN_TRIALS = 20
MAX_PRIOR_SHARE = 0.75  # beyond it, flat priors would more than double the width of K's interval

_CAVEATS = K_CAVEATS | {
    "chance": "Answers were at chance",
    "no fit": "The trials were too few for a fit",
}

KStatus = Literal["estimate", "range", "lower bound", "chance", "no fit", "by cue"]


class Solution(Result):
    """The fit under one guessing rule."""

    k: float | None = column(
        "K: its posterior mean, or under ml its best fit. See k_status.",
        "items",
        label="K",
        primary=True,
        bounds=POSITIVE,
    )
    k_low: float = untested("The lower end of K's 95% interval.", "items")
    k_high: float = untested("The upper end of K's 95% interval.", "items")
    k_status: KStatus = untested(
        "estimate; lower bound (no upper limit); range (trades against attention); chance; no fit; "
        "by cue (each validity has its own)."
    )
    attention: float = column(
        "The share of trials attended. See attention_identified.", primary=True, bounds=(0, 1)
    )
    guess: float = untested("The rate of guessing 'change' without information.")
    nll: float = untested("The best fit's negative log-likelihood, with binomial coefficients.")
    guessing: str | None = untested(
        "The guessing rule that is favoured or assumed: equal or ideal."
    )
    fit_p: float | None = untested("p of the test of fit.")
    fit_problem: str | None = untested("How the responses depart from the model, if they do.")

    @property
    def measured(self) -> bool:
        return self.k_status not in ("no fit", "chance", "by cue")

    @property
    def has_value(self) -> bool:
        """Whether `k` is worth showing."""
        return self.k_status == "estimate"

    def k_text(self) -> str:
        """K as far as it is known, for a cell of a table."""
        if self.k_status == "by cue":
            return "depends on the cue"
        if not self.measured:
            chance = "below chance" if self.fit_problem == "reversed" else "at chance"
            return "not fitted" if self.k_status == "no fit" else chance
        if self.k_status == "lower bound" and not self.has_value:
            return self.at_least(2)
        interval = span(self.k_low, self.k_high)
        return f"{self.k:.2f} ({interval})" if self.has_value else interval

    def at_least(self, digits: int) -> str:
        return f"at least {math.floor(self.k_low * 10**digits) / 10**digits:.{digits}f}"


class CapacityResult(Solution):
    """Where nothing could be fitted, the estimates are None."""

    model: str = untested("The equations used: canonical, partial-report or multiple-change.")
    method: str | None = untested("bayes (the posterior) or ml (maximum likelihood).")
    n_trials: int = untested("Completed trials, without practice.")
    n_missed: int = untested("Trials with no answer in time. K and d' allow for them.")
    missed_rate: float = column(
        "n_missed as a share of the completed and missed trials.",
        label="share of trials missed",
        bounds=(0, 1),
    )
    k_determined: float | None = untested("K, only where k_status is estimate.", "items")
    k_effective: float | None = column(
        "attention × k: the items held on an average trial.",
        "items",
        label="effective capacity",
        bounds=POSITIVE,
    )
    k_effective_low: float | None = untested("The lower end of its 95% interval.", "items")
    k_effective_high: float | None = untested("The upper end of its 95% interval.", "items")
    formula_k: float | None = column(
        "Pashler's or Cowan's K, averaged over formula_sizes.", "items", label="formula's K"
    )
    formula_sizes: list[str] = untested("Its set sizes: those of 4 and up, or else the largest.")
    d_prime: float | None = column(
        "Sensitivity d', averaged over set sizes. A study tests it at sizes of 4 and up."
    )
    criterion: float | None = column(
        "Response bias c, averaged over set sizes. Above 0 is a reluctance to say 'change'.",
        label="response criterion",
    )
    rt_ms: float | None = column(
        "The median time of the right answers.",
        "ms",
        label="response time",
        bounds=POSITIVE,
        optional=True,
    )
    roc_area: float | None = column(
        "The area under the ROC from confidence ratings, averaged over set sizes. Chance is 0.5.",
        label="area under the ROC",
        bounds=(0, 1),
        optional=True,
    )
    p_ideal: float = untested("The probability of the ideal guessing rule.", optional=True)
    prior_share: float = untested("The share of K's precision owed to the prior.", optional=True)
    other_task_gain: float | None = untested("The G² by which the other task's model fits better.")
    separable: bool = untested("true if K can be told from attention.")
    attention_identified: bool = untested("true if the data alone determine attention.")
    attention_min: float = untested("The least attention; under ml, without sampling error.")
    attention_max: float = untested("The most attention; under ml, without sampling error.")
    attention_low: float | None = untested("The lower end of attention's 95% interval.")
    attention_high: float | None = untested("The upper end of attention's 95% interval.")
    detection: str | None = untested("The detection rule: continuous or published.")
    hit_rate: float | None = untested("The share of completed change trials answered 'change'.")
    false_alarm_rate: float | None = untested(
        "The share of completed same trials answered 'change'."
    )
    fit_deviance: float = untested("G² of the model against the observed counts.")
    fit_df: int = untested("Degrees of freedom of fit_deviance.")
    no_fit: str = untested("Why no model was fitted.", optional=True)
    other_solution: Solution | None = untested("Under the other guessing rule.", optional=True)
    pashler_k: dict[str, float | None] = untested(
        "Pashler's K by set size.", "items", optional=True
    )
    cowan_k: dict[str, float | None] = untested("Cowan's K by set size.", "items", optional=True)
    d_prime_by_size: dict[str, float | None] = untested("d' by set size.", optional=True)
    criterion_by_size: dict[str, float | None] = untested(
        "The criterion by set size.", optional=True
    )
    rt_ms_by_size: dict[str, float] = untested(
        "The response time by set size.", "ms", optional=True
    )
    roc_area_by_size: dict[str, float] = untested("The ROC's area by set size.", optional=True)
    counts: list[list[int]] = column(
        "What was fitted. Each row has a guessing level, set_size, n_changes, n_trials, "
        "n_change_responses and n_missed.",
        optional=True,
        detail=True,
    )
    guesses: dict[str, float] = untested("The guessing rate at this level.", optional=True)
    n_unseen: int | None = untested("Trials whose sample gaze shows to be unseen.", optional=True)
    unseen_rate: float = untested("n_unseen as a share of trials.", optional=True)
    unseen_guess: float | None = untested("The share of those answered 'change'.", optional=True)
    verified_status: str = untested("Whether they give an estimate of attention.", optional=True)
    verified_attention: float | None = untested(
        "Attention, where the unseen trials, and no others, test as lapses.", optional=True
    )
    verified_attention_low: float | None = untested("The lower end of its range.", optional=True)
    verified_attention_high: float | None = untested("The upper end of its range.", optional=True)

    @classmethod
    def list_outcomes(cls) -> list[Outcome]:
        """d′ is compared where it is free of the ceiling.

        A rate near 0 or 1 cannot move as far as a shift of criterion would take it. So at small
        set sizes, response bias alone makes d′ differ.
        """
        return [
            replace(each, label="d′ at large set sizes", compute=methodcaller("mean_at", "d_prime"))
            if each.name == "d_prime"
            else each
            for each in super().list_outcomes()
        ]

    @property
    def has_value(self) -> bool:
        """A best fit on a ridge or at a bound is arbitrary, but a posterior mean is not."""
        return self.measured and (self.method == "bayes" or self.k_status == "estimate")

    @property
    def leans_on_prior(self) -> bool:
        return self.measured and (self.prior_share or 0) > MAX_PRIOR_SHARE

    @property
    def formula(self) -> str:
        return "Cowan's K" if self.model == "partial-report" else "Pashler's K"

    @property
    def by_set_size(self) -> dict[str, float | None]:
        return self.pashler_k or self.cowan_k or {}

    def formula_sizes_text(self) -> str:
        """The set sizes behind `formula_k`, to follow its name or its value."""
        if len(self.formula_sizes) == 1:
            return f"at set size {self.formula_sizes[0]}"
        return f"mean over set sizes {', '.join(self.formula_sizes)}"

    def attention_text(self) -> str:
        """A single value only where the data identify one."""
        if not self.measured:
            return "–"
        interval = span(self.attention_low, self.attention_high)
        return f"{self.attention:.2f} ({interval})" if self.attention_identified else interval

    def text_of(self, outcome: Outcome) -> str:
        if outcome.name == "rt_ms" and self.rt_ms:
            return f"{self.rt_ms:.0f}"
        own = {"k": self.k_text, "attention": self.attention_text}.get(outcome.name)
        return own() if own else super().text_of(outcome)

    def mean_at(self, name: str, sizes: Collection[str] | None = None) -> float | None:
        """The mean of a measure that is known by set size, over these `sizes` or over all.

        For d′ and the formula, that is over those of 4 and up, or else it is at the largest.
        """
        by_size = self.by_set_size if name == "formula_k" else getattr(self, f"{name}_by_size")
        known = {
            int(size): value
            for size, value in (by_size or {}).items()
            if value is not None and (sizes is None or size in sizes)
        }
        if not known:
            return None
        least = min(FORMULA_LEAST_SIZE, max(known)) if name in ("formula_k", "d_prime") else 0
        return fmean(value for size, value in known.items() if size >= least)

    def list_caveats(self) -> list[str]:
        found = [_CAVEATS[self.k_status]] if self.k_status in _CAVEATS else []
        if self.leans_on_prior:
            found.append("The prior did much of the work in K")
        if self.fit_problem:
            found.append("The model fitted poorly")
        return found

    def brief(self) -> str:
        text = f"K {self.k_text()}"
        if self.k_status == "range":
            interval = span(self.k_effective_low, self.k_effective_high)
            text = f"A × K {self.k_effective:.2f} ({interval}); {text}"
        return f"{text}; poor fit ({self.fit_problem})" if self.fit_problem else text

    def exclusion(self) -> tuple[str, str] | None:
        if self.k_status == "no fit":
            return "not fitted", f"No model was fitted: {self.no_fit}."
        if self.k_status == "chance" and self.fit_problem == "reversed":
            return "answers reversed", (
                "Answers are reliably the opposite of the right ones, so the keys or codes are "
                "probably reversed. For a table, say what each code means with --response or "
                "--changes."
            )
        if self.k_status == "chance":
            return "at chance", "Responses are no better than guessing, so K is undefined."
        return None


def k_leads(results: Sequence[CapacityResult]) -> bool:
    """Whether K is the measure of capacity: unless most people's lies on a ridge or at a bound."""
    statuses = [result.k_status for result in results if result.measured]
    return 2 * statuses.count("estimate") >= len(statuses)
