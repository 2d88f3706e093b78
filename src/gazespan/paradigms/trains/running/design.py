"""Plans the train game. A train is a row of forms: the D feature's, then the P features'."""

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np

from gazespan.core.records import Block, Item, Plan
from gazespan.models.gcm.catalogue import PAPERS_FEATURES
from gazespan.paradigms.trains.running.protocol import CATEGORIES, NOVEL, A, B, DesignSettings
from gazespan.paradigms.trains.vocabulary import ITEM_TYPES, feature_columns

Train = tuple[int, ...]


@cache
def trains_of(item_type: str, category: int, n_features: int = PAPERS_FEATURES) -> list[Train]:
    """A third of a typical train's P features are the other category's, as in the paper."""
    few = (n_features - 1) // 3
    most = n_features - 1 - few
    unusual = {"conflict": (few, most), "one_new_p": (most, few - 1), "all_new_p": (0, 0)}
    own, other = unusual.get(item_type, (most, few))
    return [
        (NOVEL if item_type == "new_d" else category, *p)
        for p in itertools.product((A, B, NOVEL), repeat=n_features - 1)
        if (p.count(category), p.count(1 - category)) == (own, other)
    ]


def plan(
    design: DesignSettings, deterministic: str, n_features: int, rng: np.random.Generator
) -> Plan:
    def pick(trains: Sequence[Train], n: int) -> list[Train]:
        """No train comes again until all have come."""
        rounds = (rng.permutation(len(trains)) for _ in itertools.count())
        return [trains[i] for i in itertools.islice(itertools.chain.from_iterable(rounds), n)]

    def block(phase: str, chosen: dict[tuple[str, int], list[Train]]) -> Block:
        items: list[Item] = [
            {"phase": phase, "item_type": item_type, "category": CATEGORIES[category]}
            | {"d_feature": deterministic}
            | dict(zip(feature_columns("f", n_features), train, strict=True))
            for (item_type, category), trains in chosen.items()
            for train in trains
        ]
        return Block(name=phase, items=[items[i] for i in rng.permutation(len(items))])

    pools = {key: trains_of(*key, n_features) for key in itertools.product(ITEM_TYPES, (A, B))}
    studied = {
        key: pick(pools[key], design.training_trials // 2)
        for key in (("high_match", A), ("high_match", B))
    }
    # With a short training, only the trains that were shown are old.
    pools |= {key: sorted(set(trains)) for key, trains in studied.items()}
    each = design.test_trials_per_type // 2
    tests = [
        block(phase, {key: pick(pool, each) for key, pool in pools.items()})
        for phase in ("recognition", "categorization")
    ]
    return Plan(blocks=[block("training", studied), *tests])
