"""Simulated children without a screen or gaze, neither of which the strategy models use."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from gazespan.core.records import Block
from gazespan.models import gcm
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.running.design import plan
from gazespan.paradigms.trains.running.protocol import DesignSettings
from gazespan.paradigms.trains.scoring import measures, screening
from gazespan.paradigms.trains.vocabulary import PHASES, feature_columns

# The first five are exclusive. "undetermined" counts again those included whose margin is small.
OUTCOMES = (*gcm.STRATEGY_MODELS, "excluded", "undetermined")


def tally(
    design: DesignSettings,
    n_features: int,
    truths: Mapping[str, Mapping[str, Any]],
    n: int,
    rng: np.random.Generator,
) -> Floats:
    """The outcomes of `n` children of each strategy in `truths`, with a row a strategy."""
    counts = np.zeros((len(truths), len(OUTCOMES)))
    for _ in range(n):
        session = plan(design, design.deterministic[0], n_features, rng)
        columns = {name: _columns(session.block(name), n_features) for name in PHASES}
        training, *tests = columns.values()
        exemplars = gcm.Phase(training["f"], training["category"])
        shown = gcm.Trials(exemplars, *(gcm.Phase(test["f"]) for test in tests))
        for row, (strategy, truth) in zip(counts, truths.items(), strict=True):
            params = {name: truth[name] for name in gcm.MODELS[strategy].bounds}
            trials = gcm.simulate(shown, strategy, params, rng)
            phases = {
                name: measures.PhaseRows(name, columns[name] | {"response": phase.answers})
                for name, phase in vars(trials).items()
            }
            if screening.exclusions(phases):  # the same rules as for a real child
                row[OUTCOMES.index("excluded")] += 1
                continue
            found = gcm.strategy(gcm.fit(trials, gcm.STRATEGY_MODELS))
            row[OUTCOMES.index(found.name)] += 1
            row[OUTCOMES.index("undetermined")] += not found.determined
    return counts


def _columns(block: Block, n_features: int) -> dict[str, np.ndarray]:
    forms = itemgetter(*feature_columns("f", n_features))
    read = {"f": forms, "item_type": itemgetter("item_type"), "category": itemgetter("category")}
    return {name: np.array(list(map(read[name], block.items))) for name in read}
