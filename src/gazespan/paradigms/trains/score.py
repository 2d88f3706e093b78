"""One child's trials, scored: inclusion, strategy, the 25 models and what they predict."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from gazespan.core.scoring import ScoringOptions
from gazespan.models import gcm
from gazespan.paradigms.score import Score
from gazespan.paradigms.trains import measures, screening, verdict
from gazespan.paradigms.trains.maps import CHOSEN_MODEL, attention_maps, attention_to_d
from gazespan.paradigms.trains.sections import sections


def score_trials(
    trials: pd.DataFrame, options: ScoringOptions, feature_names: Sequence[str] = measures.FEATURES
) -> Score:
    """Score a trial table that may stop anywhere. docs/gcm.md lists its columns and the values.

    `feature_names` are what the report calls D and P1 to P6.
    """
    phases = measures.split_phases(trials)
    counts, gaze = measures.item_counts(phases), measures.gaze_summary(phases)
    observed = measures.response_rates(
        phases,
        old=phases["recognition"].arrays.answered("old").astype(float),
        a=phases["categorization"].arrays.answered("A").astype(float),
    )
    unusable = screening.unusable_responses(phases, counts)
    exclusions = [*unusable, *screening.low_accuracy(observed)]
    no_fit, no_gaze = (
        screening.why_no_fit(phases, counts),
        screening.why_no_gaze_models(phases, gaze),
    )
    values: dict[str, Any] = {
        "n_trials": len(trials),
        "included": not exclusions,
        "exclusion_reasons": exclusions,
        "strategy": None,
        "strategy_margin": None,
        "strategy_determined": False,
        "strategy_runner_up": None,
        "d_prime_d": observed["d_prime"]["d"],
        "d_prime_p": observed["d_prime"]["p"],
        "attention_to_d": None,
        "no_gaze_models_because": no_fit or no_gaze,
        "learning": measures.learning(phases["training"]),
        "item_counts": counts,
        "observed": observed,
        "gaze": gaze,
        "models": {},
        "predicted": {},
        "maps": None,
    }
    if not no_fit:
        values |= _model_values(phases, with_gaze=not no_gaze, thorough=options.thorough)
        values["strategy_determined"] &= not unusable

    concerns = [*exclusions, *screening.lesser_concerns(phases, counts)]
    if gaze and not no_fit:
        concerns += verdict.gaze_concerns(values)
    return Score(
        values,
        headline=verdict.headline(values),
        summary=verdict.summary(values, feature_names[0]),
        concerns=concerns,
        sections=partial(sections, values, feature_names),
    )


def _model_values(phases: measures.Phases, with_gaze: bool, thorough: bool) -> dict[str, Any]:
    trials = gcm.Trials(*(phases[name].arrays for name in measures.PHASES))
    fits = gcm.fit(trials, gcm.MODELS if with_gaze else gcm.STRATEGY_MODELS, thorough=thorough)
    strategy = gcm.strategy(fits)
    return {
        "strategy": strategy.name,
        "strategy_margin": strategy.margin,
        "strategy_determined": strategy.determined,
        "strategy_runner_up": strategy.runner_up,
        "models": {
            name: {"nll": fit.nll, "aic": fit.aic, "n_params": fit.n_params, "params": fit.params}
            for name, fit in fits.items()
        },
        "predicted": {
            name: measures.response_rates(phases, *gcm.predict(trials, name, fit.params))
            for name, fit in fits.items()
        },
        "attention_to_d": attention_to_d(trials, fits[CHOSEN_MODEL]) if with_gaze else None,
        "maps": attention_maps(trials, fits[CHOSEN_MODEL]) if with_gaze else None,
    }
