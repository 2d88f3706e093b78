"""What can be counted without a model: response rates, d', learning and gaze."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd

from gazespan.models.gcm import Phase
from gazespan.models.gcm.trials import NOVEL, Floats
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.scoring.result import GazeSummary, Learning, Rates
from gazespan.paradigms.trains.vocabulary import ITEM_TYPES, PHASES, TESTS, feature_columns_in

GAZE_PERIODS = ("training_early", "training_middle", "training_late", *TESTS)
LEARNING_BLOCK = 5


class PhaseRows(Phase):
    """One phase as the models take it, with what else the table says of its trials."""

    def __init__(self, name: str, columns: Mapping[str, np.ndarray]) -> None:
        self.item_types, self.responses = columns["item_type"], columns["response"]
        answers = columns["category"] if name == "training" else self.responses
        super().__init__(columns["f"], answers, columns.get("dwell"))


Phases = Mapping[str, PhaseRows]


def split_phases(trials: pd.DataFrame, options: TrainsOptions, for_gaze: bool = False) -> Phases:
    """The `trials` that are scored, or that the models are compared on `for_gaze`.

    By default a recognition train that was shown a second time is left out, as it is not new.
    """
    words = ["phase", "item_type", "category", "response"]
    columns = {
        prefix: trials.reindex(columns=feature_columns_in(trials, prefix)).to_numpy(float)
        for prefix in (["f", "dwell"] if "dwell_d" in trials else ["f"])
    }
    columns |= zip(words, trials.reindex(columns=words).to_numpy(object).astype(str).T, strict=True)
    kept = np.ones(len(trials), bool)
    if "shown_again" in trials and not options.keep_shown_again:
        kept &= ~(trials["shown_again"].to_numpy(bool) & (columns["phase"] == "recognition"))
    if for_gaze and not options.keep_gazeless:
        kept &= columns["dwell"].sum(axis=1) > 0
    rows = {name: kept & (columns["phase"] == name) for name in PHASES}
    return {
        name: PhaseRows(name, {key: cells[own] for key, cells in columns.items()})
        for name, own in rows.items()
    }


def item_counts(phases: Phases) -> dict[str, dict[str, int]]:
    return {
        test: {kind: int((phases[test].item_types == kind).sum()) for kind in ITEM_TYPES}
        for test in TESTS
    }


def response_rates(phases: Phases, old: Floats, a: Floats) -> Rates:
    """The paper's Figure 4 and d', from each trial's "old" or "A": 0 or 1, or its chance.

    Recognition rates are of "old". Categorization rates are of following D or, where D is novel,
    most of the P features.
    """
    recognition, categorization = (phases[test] for test in TESTS)
    features = categorization.features
    most_p_say_a = (features[:, 1:] == 0).sum(axis=1) > (features[:, 1:] == 1).sum(axis=1)
    says_a = np.where(features[:, 0] == NOVEL, most_p_say_a, features[:, 0] == 0)
    consistent = np.where(says_a, a, 1 - a)

    olds = {kind: old[recognition.item_types == kind] for kind in ITEM_TYPES}
    return {
        "recognition": {kind: _mean(olds[kind]) for kind in ITEM_TYPES},
        "categorization": {
            kind: _mean(consistent[categorization.item_types == kind]) for kind in ITEM_TYPES
        },
        "d_prime": {
            "d": _d_prime(olds["high_match"], olds["new_d"]),
            "p": _d_prime(olds["high_match"], olds["one_new_p"]),
        },
    }


def observed_rates(phases: Phases) -> Rates:
    old, a = phases["recognition"].answered("old"), phases["categorization"].answered("A")
    return response_rates(phases, old.astype(float), a.astype(float))


def _d_prime(hits: Floats, false_alarms: Floats) -> float | None:
    """With Snodgrass and Corwin's correction, applied to every rate."""
    if not (len(hits) and len(false_alarms)):
        return None
    z_hit, z_false_alarm = (
        NormalDist().inv_cdf((olds.sum() + 0.5) / (len(olds) + 1)) for olds in (hits, false_alarms)
    )
    return float(z_hit - z_false_alarm)


def learning(training: PhaseRows) -> Learning:
    """Accuracy in training, overall and in blocks. A trial with no response counts in neither."""
    responses = training.responses
    correct = np.where(responses == "", np.nan, responses == training.answers)
    starts = range(0, len(training), LEARNING_BLOCK)
    return Learning(
        accuracy=_mean(correct),
        block_ends=[min(start + LEARNING_BLOCK, len(training)) for start in starts],
        block_accuracy=[_mean(correct[start : start + LEARNING_BLOCK]) for start in starts],
    )


def gaze_summary(phases: Phases) -> GazeSummary | None:
    """Means are over the scored trials that have gaze. Trials are numbered from 1 in each phase."""
    if phases["training"].dwell is None:
        return None
    shares, dwell_s, without_gaze = [], {}, {}
    for name, rows in phases.items():
        dwell = rows.gaze()
        total = dwell.sum(axis=1)
        counted = (total > 0) & rows.scored
        share = dwell[:, 0] / np.where(counted, total, np.nan)
        shares += np.array_split(share, 3 if name == "training" else 1)
        dwell_s[name] = dwell[counted].mean(axis=0).tolist() if counted.any() else None
        without_gaze[name] = (np.flatnonzero(total == 0) + 1).tolist()
    return GazeSummary(
        d_share=dict(zip(GAZE_PERIODS, map(_mean, shares), strict=True)),
        mean_dwell_s=dwell_s,
        trials_without_gaze=without_gaze,
    )


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
