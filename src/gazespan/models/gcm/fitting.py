"""Maximum-likelihood fits, and the strategy that they point to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gazespan.core.errors import InputError
from gazespan.models.gcm.catalogue import MODELS, PAPERS_FEATURES, STRATEGY_MODELS, model_named
from gazespan.models.gcm.equations import nll
from gazespan.models.gcm.search import EFFORTS, search
from gazespan.models.gcm.trials import Phase, Trials

DECISIVE_MARGIN = 1.0  # in AIC; below it, simulations name the right strategy two times in three


@dataclass(frozen=True)
class Fit:
    """The best `params` found for a `model`, and their negative log-likelihood, `nll`."""

    model: str
    params: dict[str, float]
    nll: float

    @property
    def n_params(self) -> int:
        return len(self.params)

    @property
    def aic(self) -> float:
        return 2 * self.nll + 2 * self.n_params


@dataclass(frozen=True)
class Strategy:
    name: str  # the strategy model with the lowest AIC
    runner_up: str
    margin: float  # how much higher the runner-up's AIC is

    @property
    def determined(self) -> bool:
        return self.margin >= DECISIVE_MARGIN


def fit(
    trials: Trials, models: str | Iterable[str] | None = None, *, thorough: bool = False
) -> dict[str, Fit]:
    """Fit the named models: by default all 25, or the four strategy models if there is no dwell.

    Models lend each other starting points, so the four strategy models are always searched as one,
    as are the 21 gaze models. A model's fit therefore never depends on which others are asked for.

    Parameters
    ----------
    trials
        The participant's three phases, with answers.
    models
        One of the names in `MODELS`, or several.
    thorough
        Search from more starts, which takes over ten times as long.
    """
    if models is None:
        models = MODELS if trials.has_gaze else STRATEGY_MODELS
    wanted = [model_named(name) for name in ([models] if isinstance(models, str) else models)]
    for name, phase in vars(trials).items():
        if not phase.scored.any():
            raise InputError(f"There is no {name} trial to score. A fit needs all three phases.")
        if any(model.uses_gaze for model in wanted):
            phase.gaze()

    params: dict[str, dict[str, float]] = {}
    for family, efforts in EFFORTS.items():
        if any(model.name in family for model in wanted):
            effort = efforts.thorough if thorough else efforts.default
            params |= search(trials, [MODELS[name] for name in family], effort)
    return {
        model.name: Fit(model.name, params[model.name], nll(trials, model.name, params[model.name]))
        for model in wanted
    }


def strategy(fits: Mapping[str, Fit]) -> Strategy:
    """Compare the four strategy models by AIC.

    Parameters
    ----------
    fits
        What `fit` returned. It must hold all of `STRATEGY_MODELS`.
    """
    if missing := [name for name in STRATEGY_MODELS if name not in fits]:
        raise InputError(f"The strategy is a choice among four models. Fit {missing[0]} as well.")
    best, second, *_ = sorted((fits[name] for name in STRATEGY_MODELS), key=lambda one: one.aic)
    return Strategy(best.model, second.model, second.aic - best.aic)


def prepare(n_features: int = PAPERS_FEATURES) -> None:
    """Compile the search, or load it from the cache, so that no later fit has to wait for that.

    Parameters
    ----------
    n_features
        The features of an item. Each number of them is compiled separately.
    """
    prototypes = np.repeat([[0], [1]], n_features, axis=1)
    categories = Phase(prototypes, ["A", "B"])
    fit(Trials(categories, Phase(prototypes, ["old", "new"]), categories))
