"""Three ways to take capacity from a fit, which differ in what they do with a doubtful K."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gazespan.models.gcm.trials import Floats
from gazespan.study.entries import Entry


@dataclass(frozen=True)
class Measure:
    label: str
    key: str
    determined_only: bool = False

    def takes(self, entry: Entry) -> bool:
        return not self.determined_only or entry.values["k_status"] == "estimate"

    def of(self, entries: Iterable[Entry]) -> Floats:
        return np.array([entry.values[self.key] for entry in entries if self.takes(entry)], float)


DETERMINED = Measure("K where determined", "k", determined_only=True)
BEST_FIT = Measure("K of everyone", "k")
EFFECTIVE = Measure("Attention × K", "k_effective")


def measures_for(entries: Iterable[Entry]) -> list[Measure]:
    """The first two are the same when every K is determined."""
    if all(map(DETERMINED.takes, entries)):
        return [Measure("K", "k"), EFFECTIVE]
    return [BEST_FIT, DETERMINED, EFFECTIVE]


def has_mean_k(entries: Sequence[Entry]) -> bool:
    """When most best fits are bounds or lie on a ridge, no mean of K describes the sample."""
    return 2 * sum(map(DETERMINED.takes, entries)) >= len(entries)
