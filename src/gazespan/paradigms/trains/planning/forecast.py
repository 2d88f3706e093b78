"""The forecast for the trains task: how often a child's strategy is found, and who is excluded."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.core.streams import Stream, stream
from gazespan.models.gcm import STRATEGY_MODELS
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.trains.planning.recovery import OUTCOMES, tally
from gazespan.paradigms.trains.running.protocol import DesignSettings, TrainsProtocol
from gazespan.paradigms.trains.vocabulary import GROUP_SIZES
from gazespan.planning.estimates import GroupsForecast
from gazespan.planning.power import RESAMPLES, Group, middle_95, per_group, proportions_power
from gazespan.planning.question import Question, amount

_CHILDREN, _DIFFERENCE = 400, 0.2
_PAPERS_INCLUSION = 110 / 219
_BATCH = 25  # children of each strategy, in one job
_FEW_JOBS = 6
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


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Two mixes of strategies, which differ in the share of one."""

    target: int
    difference: float
    first: Floats
    second: Floats
    question: Question
    inclusion: float

    def groups(self, outcomes: Floats) -> tuple[Group, Group]:
        """`outcomes` has a row for each true strategy, as `tally` gives but in shares."""

        def group(mix: Floats) -> Group:
            found = mix @ outcomes[:, : len(STRATEGY_MODELS)]
            kept = float(found.sum())
            share = min(1.0, float(found[self.target]) / kept) if kept else 0.0
            return Group(
                round(share, 4), round(share * (1 - share), 6), round(min(kept, self.inclusion), 4)
            )

        return group(self.first), group(self.second)

    def needed(self, outcomes: Floats) -> int | None:
        groups, asked = self.groups(outcomes), self.question
        return per_group(proportions_power, groups, self.difference, asked.power, asked.alpha)


def forecast(paradigm: Paradigm[TrainsProtocol], question: Question) -> TrainsForecast:
    question.refuse("sd")
    own, n_features = paradigm.protocol.design, len(paradigm.protocol.artwork.features)
    comparison, truths = _comparison(question), _truths(paradigm, question)
    rehearsal = question.rehearse(paradigm.protocol, ["training"])
    each = math.ceil((question.simulations or _CHILDREN) / len(STRATEGY_MODELS))
    sizes = {
        design.test_trials_per_type: (design, each if design == own else each // 2)
        for design in _lengths(paradigm.protocol)
    }
    jobs = []
    for per_type, (design, n) in sizes.items():
        for done in range(0, n, _BATCH):
            rng = stream(question.seed, Stream.BEHAVIOUR, per_type, done)
            jobs.append((design, n_features, truths, min(_BATCH, n - done), rng))
    tallies = parallel.each(tally, jobs, _FEW_JOBS, "Simulating children")
    rows, rng = {}, stream(question.seed, Stream.POPULATION)
    for per_type, (design, n) in sizes.items():
        n_trials = design.training_trials + 10 * per_type  # five item types in each of two tests
        counts = [found for found, job in zip(tallies, jobs, strict=True) if job[0] is design]
        outcomes = np.sum(counts, axis=0) / n
        included, recovered = _shares(outcomes, comparison.first)
        close = float(comparison.first @ outcomes[:, OUTCOMES.index("undetermined")])
        # Each fit is slow, so there are too few children to ignore the simulation's error.
        exclusive = outcomes[:, : OUTCOMES.index("undetermined")]
        again = rng.multinomial(n, exclusive, (RESAMPLES, len(exclusive))) / n
        rows[per_type] = DesignForecast(
            test_trials_per_type=per_type,
            n_trials=n_trials,
            minutes=rehearsal.minutes(n_trials),
            simulations=n * len(STRATEGY_MODELS),
            included=round(min(included, comparison.inclusion), 4),
            included_if_model_true=round(included, 4),
            recovered=recovered,
            recovered_range=middle_95(_shares(each, comparison.first)[1] for each in again),
            undetermined=round(close / included, 4) if included else None,
            outcomes={name: _named(OUTCOMES, outcomes[i]) for i, name in enumerate(truths)},
            groups=comparison.groups(outcomes),
            per_group=comparison.needed(outcomes),
            per_group_range=middle_95(map(comparison.needed, again)),
        )
    return TrainsForecast(
        **dict(rows[own.test_trials_per_type]),
        mix=_named(STRATEGY_MODELS, comparison.first),
        second_mix=_named(STRATEGY_MODELS, comparison.second),
        true_values=truths,
        compare=STRATEGY_MODELS[comparison.target],
        difference=comparison.difference,
        per_group_without_error=replace(comparison, inclusion=1).needed(np.eye(len(truths))),
        by_trials=list(rows.values()),
    )


def _named(names: Sequence[str], shares: Floats) -> dict[str, float]:
    return dict(zip(names, shares.round(4).tolist(), strict=True))


def _lengths(protocol: TrainsProtocol) -> Iterator[DesignSettings]:
    """The protocol's tests, and those of about half and twice as many items."""
    own = protocol.design.test_trials_per_type
    for n in sorted({2 * math.ceil(own * scale / 2) for scale in (0.5, 1, 2)}):
        with contextlib.suppress(InputError):  # longer than a protocol may be
            yield protocol.revised(design={"test_trials_per_type": n}).design


def _shares(outcomes: Floats, mix: Floats) -> tuple[float, float | None]:
    """The share included, and the share of those whose own strategy is found."""
    found = outcomes[:, : len(STRATEGY_MODELS)]
    included = float(mix @ found.sum(axis=1))
    return included, round(float(mix @ found.diagonal()) / included, 4) if included else None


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


def _comparison(question: Question) -> _Comparison:
    first = _mix(question)
    named = question.compare or question.given.get("strategy", STRATEGY_MODELS[0])
    target = _index("--compare", named)
    share = float(first[target])
    difference = question.difference or (_DIFFERENCE if share + _DIFFERENCE <= 1 else -_DIFFERENCE)
    if not -1e-9 <= share + difference <= 1 + 1e-9:
        raise InputError(
            f"The share of {STRATEGY_MODELS[target]} children is {share:.2f}, and cannot change by "
            f"{difference:g}. Give a --difference from {0 - share:.2f} to {1 - share:.2f}."
        )
    is_other = np.arange(len(first)) != target
    others = (first if first[is_other].any() else _PAPERS_MIX) * is_other
    second = others / others.sum() * (1 - share - difference)
    second[target] = share + difference
    inclusion = question.inclusion or _PAPERS_INCLUSION
    return _Comparison(target, difference, first, second.clip(0), question, inclusion)


def _truths(paradigm: Paradigm[TrainsProtocol], question: Question) -> dict[str, dict[str, Any]]:
    """By strategy. Attention to D is set only where it is selective, so the labels stay true."""

    truths = {}
    for strategy in STRATEGY_MODELS:
        given = {n: v for n, v in question.given.items() if _SELECTIVE.get(n, strategy) in strategy}
        truths[strategy] = paradigm.truth_model.for_protocol(
            paradigm.protocol, {**given, "strategy": strategy}
        )
    for name in _SELECTIVE:
        if truths["SelR-SelC"][name] <= 1 / (n := len(paradigm.protocol.artwork.features)):
            raise InputError(
                f"--set {name} is for selective children, so it must be above 1/{n}. "
                "For children who distribute attention, use --mix."
            )
    return truths
