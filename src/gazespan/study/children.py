"""A child's 25 fits as arrays: as JSON they would fill the memory of a large study."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.measures import SCORED_TYPES, TESTS

RATES = (
    *((test, kind) for test in TESTS for kind in SCORED_TYPES),
    ("d_prime", "d"),
    ("d_prime", "p"),
)
MAPS = ("memory_precision", *TESTS)
OBSERVED = "Observed"
_BULKY = ("models", "predicted", "maps", "item_counts", "learning", "gaze", "observed")


@dataclass(frozen=True)
class ModelFits:
    sources: tuple[str, ...]  # OBSERVED, then the models that were fitted
    table: Floats  # sources by RATES
    maps: dict[str, Floats]  # empty without gaze

    def rates(self, source: str) -> Floats:
        return self.table[self.sources.index(source)]


def condense(result: Mapping[str, Any]) -> tuple[dict[str, Any], ModelFits]:
    """A trains result's plain values, and the rest as arrays."""
    values = {name: value for name, value in result.items() if name not in _BULKY}
    values |= {test: result["observed"][test] for test in TESTS}
    values |= {
        "training_accuracy": result["learning"]["accuracy"],
        "gaze_to_d": result["gaze"]["d_share"] if result["gaze"] else {},
        "attention_to_d": result["attention_to_d"] or {},
        "aic": {name: fit["aic"] for name, fit in result["models"].items()},
    }
    sources = {OBSERVED: result["observed"], **result["predicted"]}
    table = np.array([[each[part][key] for part, key in RATES] for each in sources.values()], float)
    maps = {name: np.array(result["maps"][name], float) for name in MAPS if result["maps"]}
    return values, ModelFits(tuple(sources), table, maps)
