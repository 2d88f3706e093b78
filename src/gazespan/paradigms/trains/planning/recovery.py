"""Simulated children without a screen or gaze, neither of which the strategy models use."""

import math
from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.core.records import Block
from gazespan.core.streams import Stream, stream
from gazespan.models import gcm
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.running.design import plan
from gazespan.paradigms.trains.running.protocol import TrainsProtocol
from gazespan.paradigms.trains.scoring import measures, screening
from gazespan.paradigms.trains.vocabulary import PHASES, feature_columns

# The first five are exclusive. "undetermined" counts again those included whose margin is small.
OUTCOMES = (*gcm.STRATEGY_MODELS, "excluded", "undetermined")
EXCLUDED, UNDETERMINED = 4, 5  # their places
Truths = Mapping[str, Mapping[str, Any]]  # by strategy
_BATCH = 25  # children of each strategy, in one job
_FEW_JOBS = 6


def tallies(protocol: TrainsProtocol, truths: Truths, n: int, seed: int) -> dict[int, Floats]:
    """Count the OUTCOMES of `n` children of each strategy in `truths`, with a row a strategy.

    The keys are test_trials_per_type: the `protocol`'s, and about half and twice as many. Those
    two get half as many children.
    """
    own, jobs = protocol.design.test_trials_per_type, []
    for per_type in sorted({2 * math.ceil(own * scale / 2) for scale in (0.5, 1, 2)}):
        try:
            revised = protocol.revised(design={"test_trials_per_type": per_type})
        except InputError:  # longer than a protocol may be
            continue
        n_children = n if per_type == own else n // 2
        for done in range(0, n_children, _BATCH):
            rng = stream(seed, Stream.BEHAVIOUR, per_type, done)
            jobs.append((revised, truths, min(_BATCH, n_children - done), rng))
    totals: dict[int, Any] = defaultdict(float)
    for per_type, counts in parallel.each(_tally, jobs, _FEW_JOBS, "Simulating children"):
        totals[per_type] += counts
    return totals


def _tally(
    protocol: TrainsProtocol, truths: Truths, n: int, rng: np.random.Generator
) -> tuple[int, Floats]:
    design, n_features = protocol.design, len(protocol.artwork.features)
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
                row[EXCLUDED] += 1
                continue
            found = gcm.strategy(gcm.fit(trials, gcm.STRATEGY_MODELS))
            row[OUTCOMES.index(found.name)] += 1
            row[UNDETERMINED] += not found.determined
    return design.test_trials_per_type, counts


def _columns(block: Block, n_features: int) -> dict[str, np.ndarray]:
    forms = itemgetter(*feature_columns("f", n_features))
    read = {"f": forms, "item_type": itemgetter("item_type"), "category": itemgetter("category")}
    return {name: np.array(list(map(read[name], block.items))) for name in read}
