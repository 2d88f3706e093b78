"""Equations 1 to 13 of Weichart et al. (2024). Every reported number comes from here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from gazespan.core.errors import InputError
from gazespan.models.gcm.catalogue import Model, model_named
from gazespan.models.gcm.trials import Floats, Phase, Trials

Params = Mapping[str, float]


class Prediction(NamedTuple):
    p_old: Floats  # for each recognition trial
    p_a: Floats  # for each categorization trial


class Attention(NamedTuple):
    """Each has a row a trial and a column a feature."""

    memory_precision: Floats  # eta, in training
    recognition_weights: Floats  # zeta
    categorization_weights: Floats


def attention(trials: Trials, model: str, params: Params) -> Attention:
    """The memory precision and decision weights that a model gives to every feature shown.

    Parameters
    ----------
    trials, model, params
        As for `predict`.
    """
    spec = model_named(model)
    _check(spec, params)
    if not spec.uses_gaze:
        return Attention(
            np.ones(trials.training.features.shape),
            _free_weights(trials.recognition, params.get("alpha_d_r", 1 / trials.n_features)),
            _free_weights(trials.categorization, params.get("alpha_d_c", 1 / trials.n_features)),
        )
    return Attention(
        link_output(spec.train_link, trials.training.gaze(), params, "train"),
        link_output(spec.test_link, trials.recognition.gaze(), params, "test"),
        link_output(spec.test_link, trials.categorization.gaze(), params, "test"),
    )


def d_share(trials: Trials, model: str, params: Params) -> tuple[float, float]:
    """D's share of all attention (Eq 2) in recognition and in categorization; NaN if there is none.

    Unlike the parameters behind it, this can be recovered from one child's responses.

    Parameters
    ----------
    trials, model, params
        As for `predict`.
    """
    precision, *weights = attention(trials, model, params)
    shares = []
    for phase, weight in zip((trials.recognition, trials.categorization), weights, strict=True):
        alpha = _alpha(precision, weight[phase.scored], params)
        shares.append(float(alpha[..., 0].sum() / alpha.sum()) if alpha.any() else np.nan)
    return shares[0], shares[1]


def predict(trials: Trials, model: str, params: Params) -> Prediction:
    """The chance of "old" on each recognition trial and of "A" on each categorization trial.

    Parameters
    ----------
    trials
        The participant's three phases.
    model
        One of the names in `MODELS`.
    params
        A value for each of `MODELS[model].bounds`, by name.
    """
    old, a = _logits(trials, model, params)
    return Prediction(expit(old), expit(a))


def nll(trials: Trials, model: str, params: Params) -> float:
    """The negative log-likelihood of the scored test responses.

    Parameters
    ----------
    trials, model, params
        As for `predict`.
    """
    total = 0.0
    old, a = _logits(trials, model, params)
    for phase, logit, answer in ((trials.recognition, old, "old"), (trials.categorization, a, "A")):
        against = np.where(phase.answered(answer), -logit, logit)
        total += float(np.logaddexp(0, against[phase.scored]).sum())
    return total


def simulate(
    trials: Trials, model: str, params: Params, seed: int | np.random.Generator | None = None
) -> Trials:
    """The same items and gaze, with test responses drawn from the model.

    Parameters
    ----------
    trials, model, params
        As for `predict`.
    seed
        For a repeatable draw.
    """
    rng = np.random.default_rng(seed)

    def respond(phase: Phase, chance: Floats, first: str, second: str) -> Phase:
        answers = np.where(rng.random(len(phase)) < chance, first, second)
        return Phase(phase.features, answers, phase.dwell)

    p_old, p_a = predict(trials, model, params)
    return Trials(
        trials.training,
        respond(trials.recognition, p_old, "old", "new"),
        respond(trials.categorization, p_a, "A", "B"),
    )


def unseen_features(trials: Trials) -> NDArray[np.bool_]:
    """Eq 4: which features of each recognition item no training item had."""
    return np.asarray((trials.recognition.features[:, None] != trials.training.features).all(1))


def _logits(trials: Trials, model: str, params: Params) -> tuple[Floats, Floats]:
    """Log odds of "old" and of "A". The activations of Eqs 5 and 8 themselves would overflow."""
    precision, recognition_weights, categorization_weights = attention(trials, model, params)

    def distance(differs: NDArray[np.bool_], weights: Floats) -> Floats:
        return np.asarray((differs * _alpha(precision, weights, params)).sum(axis=2))

    novelty = distance(unseen_features(trials)[:, None], recognition_weights)
    evidence_new = -np.expm1(-params["delta_r"] * novelty).sum(axis=1)  # Eqs 1, 3 and 5

    differs = trials.categorization.features[:, None] != trials.training.features  # Eq 7
    activation = np.exp(-params["delta_c"] * distance(differs, categorization_weights))
    evidence_a = activation @ np.where(trials.training.answered("A"), 1.0, -1.0)  # Eq 8

    return np.log(params["beta"]) - params["phi"] * evidence_new, params["phi"] * evidence_a


def _alpha(precision: Floats, weights: Floats, params: Params) -> Floats:
    """Attention by probe, exemplar and feature."""
    if "gamma" in params:
        return params["gamma"] * precision + (1 - params["gamma"]) * weights[:, None]
    return precision * weights[:, None]  # Eq 2


def link_output(link: str, dwell: Floats, params: Params, stage: str) -> Floats:
    if link == "1":
        return np.ones_like(dwell)
    theta = params[f"theta_{stage}"]
    if link == "A":  # Eq 10
        return (dwell > theta).astype(float)
    if link == "B":  # Eq 11
        return np.minimum(dwell / theta, 1.0)
    if link == "C":  # Eq 12
        return np.asarray(softmax(theta * dwell, axis=1))
    return np.asarray(expit(theta * (dwell - params[f"omega_{stage}"])))  # Eq 13


def _free_weights(phase: Phase, alpha_d: float) -> Floats:
    weights = np.full(phase.features.shape, (1 - alpha_d) / (phase.features.shape[1] - 1))
    weights[:, 0] = alpha_d
    return weights


def _check(model: Model, params: Params) -> None:
    if params.keys() != model.bounds.keys():
        raise InputError(
            f"{model.name} was given the parameters {', '.join(params) or '(none)'}. "
            f"Give exactly these: {', '.join(model.bounds)}."
        )
    for name, value in params.items():
        if name.startswith(("alpha", "gamma")):
            if not 0 <= value <= 1:
                raise InputError(f"{name} is {value}. Give a share between 0 and 1.")
        elif not 0 < value < np.inf:
            raise InputError(f"{name} is {value}. Give a finite number above 0.")
