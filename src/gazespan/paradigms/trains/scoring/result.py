"""One child's result, and the outcomes that a study tests in it."""

from dataclasses import replace
from functools import partial

from gazespan.core.results import Outcome, Result, column, untested
from gazespan.paradigms.trains.vocabulary import CONFLICT, NOVELTY, TESTS, KeyEffect

# By test and item type, and under "d_prime" by the novel feature: "d" or "p".
Rates = dict[str, dict[str, float | None]]
CHOSEN_MODEL = "C-B"  # the paper's choice, made before any child here was seen
Shares = dict[str, float | None]


class Learning(Result):
    accuracy: float | None
    block_ends: list[int]
    block_accuracy: list[float | None]


class GazeSummary(Result):
    d_share: Shares  # by period
    mean_dwell_s: dict[str, list[float] | None]  # by phase, then feature
    trials_without_gaze: dict[str, list[int]]  # by phase, numbered from 1


class ModelFit(Result):
    nll: float
    aic: float
    n_params: int
    params: dict[str, float]


class Maps(Result):
    """Columns follow `feature_order`: D, then the P features from most to least looked at."""

    feature_order: list[int]
    memory_precision: list[list[float]]  # a row for each training trial
    recognition: list[list[float | None]]  # discriminability; a row for each novel feature
    categorization: list[list[float | None]]
    recognition_weights: list[float]
    categorization_weights: list[float]


class ChildResult(Result):
    n_trials: int = untested("Completed trials.")
    included: bool = column("Whether the child meets the inclusion rule.", detail=True)
    exclusion_reasons: list[str] = column("Why not.", detail=True)
    strategy: str | None = column(
        "The strategy model with the lowest AIC: selective or distributed, in each test."
    )
    strategy_margin: float = untested("The runner-up's AIC minus the strategy's.")
    strategy_determined: bool = column(
        "true if the margin is at least 1, and responses are usable."
    )
    strategy_runner_up: str | None = column("The strategy model with the second lowest AIC.")
    d_prime_d: float | None = untested("d′ for a novel D, with the Snodgrass-Corwin correction.")
    d_prime_p: float | None = untested("d′ for one novel P, with the Snodgrass-Corwin correction.")
    attention_to_d: Shares | None = column("D's share of attention in this test, by model C-B.")
    no_gaze_models_because: str | None = column("Why the 21 gaze models were not fitted.")
    recognition: Shares = column("The share of these items called old.")
    categorization: Shares = column("The share sorted by D; for new_d, by most of the P features.")
    training_accuracy: float | None = column(
        "The share of training trials answered correctly.", label="training accuracy", bounds=(0, 1)
    )
    gaze_to_d: Shares = column("D's mean share of the dwell on features, in this period.")
    aic: dict[str, float] = column("This model's AIC, on the trials that n_fitted counts.")
    n_fitted: int | None = untested(
        "Trials in the models' comparison: with gaze, those that have it."
    )
    strategy_aic: dict[str, float] = column("The strategy models' AIC, on all trials.", detail=True)
    learning: Learning = column("Accuracy in training.", detail=True)
    item_counts: dict[str, dict[str, int]] = column("By test and item type.", detail=True)
    observed: Rates = column("Response rates and d′.", detail=True)
    predicted: dict[str, Rates] = column("The same, by each fitted model.", detail=True)
    gaze: GazeSummary | None = column("Where the child looked.", detail=True)
    models: dict[str, ModelFit] = column("Each fitted model.", detail=True)
    maps: Maps | None = column("Model C-B's maps of attention.", detail=True)

    @classmethod
    def list_outcomes(cls) -> list[Outcome]:
        """The paper's two key effects are primary."""
        novelty, conflict = (partial(cls._contrast, effect=each) for each in (NOVELTY, CONFLICT))
        gaze = {
            f"gaze to D in {test}": partial(cls.usable_gaze_to_d, period=test) for test in TESTS
        }
        return [
            Outcome("novel-D d′ - novel-P d′", primary=True, compute=novelty),
            Outcome("high-match - conflict", primary=True, bounds=(-1, 1), compute=conflict),
            *(Outcome(name, bounds=(0, 1), compute=of) for name, of in gaze.items()),
            *(replace(each, primary=False) for each in super().list_outcomes()),
        ]

    def _contrast(self, effect: KeyEffect) -> float | None:
        one, other = (self.observed[part][key] for part, key in effect.rates)
        return None if one is None or other is None else one - other

    def usable_gaze_to_d(self, period: str) -> float | None:
        return None if self.no_gaze_models_because else self.gaze_to_d.get(period)

    def brief(self) -> str:
        if not self.strategy:
            return ""
        return self.strategy if self.strategy_determined else f"{self.strategy} (undetermined)"

    def exclusion(self) -> tuple[str, str] | None:
        reasons = " ".join(self.exclusion_reasons)
        return None if self.included else ("short of the inclusion rule", reasons)
