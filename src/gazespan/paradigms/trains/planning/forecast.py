"""The forecast for the trains task: how often a child's strategy is found, and who is excluded."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.streams import Stream, stream
from gazespan.models.gcm import STRATEGY_MODELS
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.trains.planning.recovery import EXCLUDED, OUTCOMES, UNDETERMINED, tallies
from gazespan.paradigms.trains.running.protocol import TrainsProtocol
from gazespan.paradigms.trains.vocabulary import GROUP_SIZES
from gazespan.planning.estimates import GroupsForecast
from gazespan.planning.power import RESAMPLES, Group, middle_95, per_group, proportions_power
from gazespan.planning.question import Question, amount

_CHILDREN, _DIFFERENCE = 400, 0.2
_PAPERS_INCLUSION = 110 / 219
_PAPERS_MIX = np.array([GROUP_SIZES[name] for name in STRATEGY_MODELS]) / sum(GROUP_SIZES.values())
_SELECTIVE = {"alpha_d_r": "SelR", "alpha_d_c": "SelC"}


class DesignForecast(GroupsForecast):
    test_trials_per_type: int
    simulations: int
    included: float  # of those recruited
    included_if_model_true: float
    recovered: float | None  # the share of those included whose own strategy is found
    recovered_range: list[float | None]
    undetermined: float | None
    outcomes: dict[str, dict[str, float]]  # by true strategy


class TrainsForecast(DesignForecast):
    mix: dict[str, float]
    second_mix: dict[str, float]
    true_values: dict[str, dict[str, Any]]
    compare: str
    difference: float
    per_group_without_error: int | None
    by_trials: list[DesignForecast]


class _Comparison:
    """Two mixes of strategies, which differ in the share of one."""

    def __init__(self, question: Question) -> None:
        self.question, self.first = question, _mix(question)
        named = question.compare or question.given.get("strategy", STRATEGY_MODELS[0])
        self.target = _index("--compare", named)
        share = float(self.first[self.target])
        usual = _DIFFERENCE if share + _DIFFERENCE <= 1 else -_DIFFERENCE
        self.difference = difference = question.difference or usual
        if not -1e-9 <= share + difference <= 1 + 1e-9:
            raise InputError(
                f"The share of {STRATEGY_MODELS[self.target]} children is {share:.2f}, and cannot "
                f"change by {difference:g}. Give a --difference from {0 - share:.2f} to "
                f"{1 - share:.2f}."
            )
        is_other = np.arange(len(self.first)) != self.target
        others = (self.first if self.first[is_other].any() else _PAPERS_MIX) * is_other
        others = others / others.sum() * (1 - share - difference)
        self.second = np.where(is_other, others, share + difference).clip(0)

    def groups(self, found: Floats, inclusion: float) -> tuple[Group, Group]:
        """`found` has a row for each true strategy: the share of it that is taken for each."""

        def group(mix: Floats) -> Group:
            kept = float((mix @ found).sum())
            share = min(1.0, float((mix @ found)[self.target]) / kept) if kept else 0.0
            variance = share * (1 - share)
            return Group(round(share, 4), round(variance, 6), round(min(kept, inclusion), 4))

        return group(self.first), group(self.second)

    def needed(self, found: Floats, inclusion: float) -> int | None:
        groups, asked = self.groups(found, inclusion), self.question
        return per_group(proportions_power, groups, self.difference, asked.power, asked.alpha)

    def recovered(self, found: Floats) -> float | None:
        """The share of the first group's included children whose own strategy is found."""
        included = self.first @ found.sum(axis=1)
        return round(float(self.first @ found.diagonal() / included), 4) if included else None


def forecast(paradigm: Paradigm[TrainsProtocol], question: Question) -> TrainsForecast:
    question.refuse("sd")
    protocol, comparison = paradigm.protocol, _Comparison(question)
    truths = _truths(paradigm, question)
    rehearsal = question.rehearse(protocol, ["training"])
    inclusion, rng = (
        question.inclusion or _PAPERS_INCLUSION,
        stream(question.seed, Stream.POPULATION),
    )

    def row(per_type: int, counts: Floats) -> DesignForecast:
        n_trials = protocol.design.training_trials + 10 * per_type  # five item types in two tests
        n = int(counts[0, :UNDETERMINED].sum())
        shares = counts / n
        found, close = shares[:, :EXCLUDED], shares[:, UNDETERMINED]
        included = float(comparison.first @ found.sum(axis=1))
        # Each fit is slow, so there are too few children to ignore the simulation's error.
        drawn = rng.multinomial(n, shares[:, :UNDETERMINED], (RESAMPLES, len(found)))
        again = drawn[..., :EXCLUDED] / n
        return DesignForecast(
            test_trials_per_type=per_type,
            n_trials=n_trials,
            minutes=rehearsal.minutes(n_trials),
            simulations=n * len(STRATEGY_MODELS),
            included=round(min(included, inclusion), 4),
            included_if_model_true=round(included, 4),
            recovered=comparison.recovered(found),
            recovered_range=middle_95(map(comparison.recovered, again)),
            undetermined=round(float(comparison.first @ close) / included, 4) if included else None,
            outcomes={name: _named(OUTCOMES, shares[i]) for i, name in enumerate(truths)},
            groups=comparison.groups(found, inclusion),
            per_group=comparison.needed(found, inclusion),
            per_group_range=middle_95(comparison.needed(each, inclusion) for each in again),
        )

    each = math.ceil((question.simulations or _CHILDREN) / len(STRATEGY_MODELS))
    rows = {
        n: row(n, counts) for n, counts in tallies(protocol, truths, each, question.seed).items()
    }
    return TrainsForecast(
        **dict(rows[protocol.design.test_trials_per_type]),
        mix=_named(STRATEGY_MODELS, comparison.first),
        second_mix=_named(STRATEGY_MODELS, comparison.second),
        true_values=truths,
        compare=STRATEGY_MODELS[comparison.target],
        difference=comparison.difference,
        per_group_without_error=comparison.needed(np.eye(len(truths)), inclusion=1),
        by_trials=list(rows.values()),
    )


def _named(names: Sequence[str], shares: Floats) -> dict[str, float]:
    return dict(zip(names, shares.round(4).tolist(), strict=True))


def _index(option: str, name: str) -> int:
    known = [each.lower() for each in STRATEGY_MODELS]
    if name.lower() not in known:
        raise InputError(
            f"{option} takes a strategy that can be recovered, not '{name}'. "
            f"Use: {', '.join(STRATEGY_MODELS)}."
        )
    return known.index(name.lower())


def _mix(question: Question) -> Floats:
    if "strategy" in question.given:
        if question.mix:
            raise InputError("--set strategy= and --mix both say who takes part. Give one of them.")
        return np.eye(len(STRATEGY_MODELS))[_index("--set strategy=", question.given["strategy"])]
    if not question.mix:
        return _PAPERS_MIX
    mix = np.zeros(len(STRATEGY_MODELS))
    for name, text in question.mix.items():
        mix[_index("--mix", name)] += amount("--mix", name, text)
    if abs(mix.sum() - 1) > 0.011:  # as three times 0.33 is
        raise InputError(f"The shares in --mix add up to {mix.sum():g}. Make them add up to 1.")
    return mix / mix.sum()


def _truths(paradigm: Paradigm[TrainsProtocol], question: Question) -> dict[str, dict[str, Any]]:
    """By strategy. Attention to D is set only where it is selective, so the labels stay true."""

    protocol, truths = paradigm.protocol, {}
    for strategy in STRATEGY_MODELS:
        given = {n: v for n, v in question.given.items() if _SELECTIVE.get(n, strategy) in strategy}
        truths[strategy] = paradigm.truth_model.for_protocol(
            protocol, {**given, "strategy": strategy}
        )
    for name in _SELECTIVE:
        if truths["SelR-SelC"][name] <= 1 / (n := len(protocol.artwork.features)):
            raise InputError(
                f"--set {name} is for selective children, so it must be above 1/{n}. "
                "For children who distribute attention, use --mix."
            )
    return truths
