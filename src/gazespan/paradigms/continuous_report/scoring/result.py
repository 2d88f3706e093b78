"""One person's continuous-report result."""

from gazespan.core.results import Outcome, Result, column, untested
from gazespan.paradigms.arrays.result import POSITIVE, ArrayResult

ACCOUNTS = {
    "capacity": "Capacity: an item limit, and precision that falls up to it",
    "slots": "Slots: an item limit, and one precision",
    "resource": "Resource: no item limit, and precision that falls",
    "variable_resource": "Variable resource: the same, with precision that varies between trials",
}
TIE = 2  # in AIC; accounts closer than this are not told apart
_POOR_FIT_P = 0.001
_ENOUGH_TRIALS = 100
_LOW_KAPPA = 1.5  # an SD of about 60 degrees
_FEW_RECALLED = 8
_NOT_DETERMINED = {
    "lower bound": "K was not determined (only a lower bound)",
    "range": "K was not determined (not separable from attention)",
}


class SetSizeFit(Result):
    """The errors at one set size. With too few trials, the mixture's values are None."""

    set_size: int = untested("The number of items to remember.")
    n_trials: int = untested("The answered trials at this set size.")
    kappa: float | None = untested("The precision of answers from memory, on the full circle.")
    p_target: float | None = untested("The share of answers that report the target.")
    p_swap: float | None = untested("The share that report a non-target. Empty if none is known.")
    p_guess: float | None = untested("The share that are guesses.")
    nll: float | None = untested("The mixture's negative log-likelihood, with errors in radians.")
    memory_sd_deg: float | None = untested("kappa as a circular SD.", "deg")
    circular_sd_deg: float = untested("The circular SD of all the errors.", "deg")
    mean_absolute_error_deg: float = untested("The mean size of the errors.", "deg")

    @property
    def is_doubtful(self) -> bool:
        """Whether kappa is so low, or rests on so few answers, that it trades against guessing."""
        if self.kappa is None or self.p_guess is None:
            return False
        return self.kappa < _LOW_KAPPA or self.n_trials * (1 - self.p_guess) < _FEW_RECALLED


class WheelResult(ArrayResult):
    """Degrees are the stimulus's own, so an error of orientation is 90 at most."""

    mean_absolute_error_deg: float | None = column(
        "The mean size of the errors, averaged over set sizes. It needs no model.",
        "deg",
        label="absolute error",
        primary=True,
        bounds=(0, 180),
    )
    memory_sd_deg: float | None = column(
        "Imprecision: the model's circular SD of answers from memory, averaged over set sizes.",
        "deg",
        label="SD of memory",
        bounds=POSITIVE,
    )
    memory_sd_deg_low: float | None = untested("The lower end of its 95% interval.", "deg")
    memory_sd_deg_high: float | None = untested("The upper end of its 95% interval.", "deg")
    p_swap: float | None = column(
        "The model's share of swaps, averaged over set sizes above 1.",
        label="share of swaps",
        bounds=(0, 1),
    )
    p_guess: float | None = column(
        "The model's share of guesses, averaged over set sizes.",
        label="share of guesses",
        bounds=(0, 1),
    )
    kappa_1: float | None = untested("The model's kappa with one item, if that was tested.")
    falloff: float | None = untested("kappa goes as the items held, to the power of minus this.")
    swap_rate: float | None = untested(
        "The share of answers from memory that each non-target takes."
    )
    nll: float | None = untested("The negative log-likelihood of the model across set sizes.")
    fit_p: float | None = untested("p of its likelihood-ratio test against the mixtures.")
    aic: dict[str, float] | None = untested("This account's AIC. The lowest fits best.")
    best_account: str | None = untested(f"The one with the lowest AIC: {', '.join(ACCOUNTS)}.")
    unseen_rate: float = untested("n_unseen as a share of trials.", optional=True)
    verified_status: str = untested("Whether they give an estimate of attention.", optional=True)
    verified_attention: float = untested("Attention, with unseen trials as lapses.", optional=True)
    verified_attention_low: float = untested("The lower end of its 95% interval.", optional=True)
    verified_attention_high: float = untested("The upper end of its 95% interval.", optional=True)
    by_set_size: list[SetSizeFit] = untested("The standard mixture, at this set size.")

    @classmethod
    def list_outcomes(cls) -> list[Outcome]:
        return sorted(super().list_outcomes(), key=lambda outcome: not outcome.primary)

    @property
    def set_sizes(self) -> frozenset[int]:
        return frozenset(size.set_size for size in self.by_set_size)

    @property
    def needs_no_limit(self) -> bool:
        """Whether an account with no item limit fits about as well as any with one, or better."""
        if not (aic := self.aic):
            return False
        limited = min(aic["capacity"], aic["slots"])
        return min(aic["resource"], aic["variable_resource"]) < limited + TIE

    def exclusion(self) -> tuple[str, str] | None:
        if self.k_status == "no fit":
            return "too few trials", "There were too few trials to fit."
        if self.k_status == "chance":
            return "at chance", "Answers were no nearer the target than guesses would be."
        return None

    def list_caveats(self) -> list[str]:
        if excluded := self.exclusion():
            return [excluded[1].rstrip(".")]
        status = "range" if len(self.by_set_size) == 1 else self.k_status
        found = [_NOT_DETERMINED[status]] if status in _NOT_DETERMINED else []
        if self.needs_no_limit:
            found.append("An account with no item limit fitted about as well or better")
        if self.fit_p is not None and self.fit_p < _POOR_FIT_P:
            found.append("The model across set sizes fitted poorly")
        if self.n_trials < _ENOUGH_TRIALS:
            found.append(f"Capacity may be overestimated (under {_ENOUGH_TRIALS} trials)")
        if self.n_missed:
            found.append("Trials with no answer were left out")
        return found + [
            f"At set size {size.set_size}, the mixture could not tell imprecision from guessing"
            for size in self.by_set_size
            if size.is_doubtful
        ]

    def brief(self) -> str:
        if self.exclusion():
            return ""
        return f"K {self.stat('k', '').value}; absolute error {self.mean_absolute_error_deg:.0f}°"
