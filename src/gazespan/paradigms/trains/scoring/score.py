"""One child's trials, scored: inclusion, strategy, the 25 models and what they predict."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from gazespan.core.words import count
from gazespan.models import gcm
from gazespan.models.gcm.trials import NOVEL
from gazespan.paradigms.score import Score
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.scoring import measures, screening, wording
from gazespan.paradigms.trains.scoring.report import sections
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL, ChildResult, Maps, ModelFit
from gazespan.paradigms.trains.vocabulary import TESTS, count_features


def score_trials(
    trials: pd.DataFrame,
    options: TrainsOptions,
    feature_names: Sequence[str] = (),
    gaze_fault: str | None = None,
) -> Score:
    """Score a trial table that may stop anywhere. docs/gcm.md lists its columns and the values.

    `feature_names` are what the report calls D and each P. A `gaze_fault` says why the dwell
    cannot carry the gaze models.
    """
    feature_names = feature_names or ["D", *(f"P{n}" for n in range(1, count_features(trials)))]
    phases = measures.split_phases(trials, options)
    n_scored = sum(map(len, phases.values()))
    observed, gaze = measures.observed_rates(phases), measures.gaze_summary(phases)
    exclusions = screening.exclusions(phases)
    no_fit = screening.why_no_fit(phases)
    no_gaze = gaze_fault or screening.why_no_gaze_models(phases, gaze)
    looked = None if no_gaze else measures.split_phases(trials, options, for_gaze=True)
    if looked and not no_fit and screening.why_no_fit(looked):
        looked, no_gaze = None, "An item type that the models need has no trials with gaze."
    learning = measures.learning(phases["training"])
    values = ChildResult(
        n_trials=len(trials),
        included=not exclusions,
        exclusion_reasons=exclusions,
        strategy_determined=False,
        d_prime_d=observed["d_prime"]["d"],
        d_prime_p=observed["d_prime"]["p"],
        no_gaze_models_because=no_fit or no_gaze,
        recognition=observed["recognition"],
        categorization=observed["categorization"],
        training_accuracy=learning.accuracy,
        gaze_to_d=gaze.d_share if gaze else {},
        aic={},
        learning=learning,
        item_counts=measures.item_counts(phases),
        observed=observed,
        predicted={},
        gaze=gaze,
        models={},
    )
    left_out = []
    if n_again := len(trials) - n_scored:
        trains = count(n_again, "train")
        left_out = [f"Recognition scores leave out {trains} that had to be shown a second time."]
    concerns = [*exclusions, *screening.lesser_concerns(phases)]
    if not no_fit:
        _add_models(values, phases, looked, options.thorough)
        values.strategy_determined &= not screening.unusable_responses(phases)
        if gaze and not gaze_fault:
            concerns += screening.gaze_concerns(gaze, no_gaze, n_scored)
    return Score(
        values,
        headline=wording.headline(values),
        summary=[*wording.summary(values, feature_names[0]), *left_out],
        concerns=concerns,
        sections=partial(sections, values, feature_names),
    )


def _add_models(
    values: ChildResult, phases: measures.Phases, looked: measures.Phases | None, thorough: bool
) -> None:
    """The strategy rests on all trials. With gaze, all 25 models are compared on those `looked`."""
    trials = gcm.Trials(**phases)
    fits = gcm.fit(trials, gcm.STRATEGY_MODELS, thorough=thorough)
    strategy = gcm.strategy(fits)
    values.strategy, values.strategy_runner_up = strategy.name, strategy.runner_up
    values.strategy_margin, values.strategy_determined = strategy.margin, strategy.determined
    values.strategy_aic = {name: fit.aic for name, fit in fits.items()}
    if looked:
        phases, trials = looked, gcm.Trials(**looked)
        fits = gcm.fit(trials, gcm.MODELS, thorough=thorough)
    values.n_fitted = sum(map(len, phases.values()))
    for name, fit in fits.items():
        values.aic[name] = fit.aic
        values.models[name] = ModelFit.model_validate(fit, from_attributes=True)
        chances = gcm.predict(trials, name, fit.params)
        values.predicted[name] = measures.response_rates(phases, *chances)
    if looked:
        shares = gcm.d_share(trials, CHOSEN_MODEL, fits[CHOSEN_MODEL].params)
        known = (None if np.isnan(share) else share for share in shares)
        values.attention_to_d = dict(zip(TESTS, known, strict=True))
        values.maps = attention_maps(trials, fits[CHOSEN_MODEL])


def attention_maps(trials: gcm.Trials, fit: gcm.Fit) -> Maps:
    """Columns are D, then the P features from most to least looked at over the session.

    `memory_precision` has a row for each training trial. Each test's map has a row for each place
    of the one novel feature, in the same order, and None where no item had it there. Its cells are
    discriminability: 1 minus Eq 1 for a mismatch, averaged over those items and all exemplars.
    """
    tests = (trials.recognition, trials.categorization)
    looking = sum(phase.gaze()[phase.scored].sum(axis=0) for phase in (trials.training, *tests))
    order = np.append(0, 1 + np.argsort(-np.asarray(looking)[1:], kind="stable"))
    precision, *weights = gcm.attention(trials, fit.model, fit.params)

    maps = {"feature_order": order.tolist(), "memory_precision": precision[:, order].tolist()}
    for name, phase, weight, delta in zip(
        TESTS, tests, weights, ("delta_r", "delta_c"), strict=True
    ):
        alpha = (precision * weight[:, None])[..., order]
        discriminability = -np.expm1(-fit.params[delta] * alpha).mean(axis=1)
        novel = (phase.features[:, order] == NOVEL) & phase.scored[:, None]
        maps[name] = [
            discriminability[items].mean(axis=0).tolist() if items.any() else [None] * len(order)
            for items in novel.T
        ]
        maps[f"{name}_weights"] = weight[phase.scored].mean(axis=0)[order].tolist()
    return Maps(**maps)
