"""Which of a cohort's time courses are compared, and what the comparisons find."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gazespan.gaze.courses.confounds import confounds, pupil_caveat
from gazespan.gaze.courses.courses import BIAS, BRIGHTNESS, PHASE_NUMBER, PUPIL, Courses
from gazespan.gaze.courses.epochs import Span, average
from gazespan.group.clusters import cluster_test, least_p
from gazespan.group.statistics import ALPHA, Floats

GROUP, ZERO = "group", "zero"
_MOST_FOR_ALL_PAIRS = 3  # with more levels, each is compared with the first
# With fewer trials at one level, its curves are noisier and more skewed, and a permutation's p can
# be half of what it should be. benchmarks/time_courses.py measures what these two leave.
_ALLOWANCE = 2
_LEAST_ERROR = {"looks": 1.0}  # in points: rare looks are seen only where there are many trials

Pair = tuple[str, ...]  # the first less the second; or nothing, for a test against zero


def corrected(p: float, n_tests: int) -> float:
    """Bonferroni's correction, with an allowance for levels that have unequal numbers of trials."""
    return min(_ALLOWANCE * n_tests * p, 1)


class Found(NamedTuple):
    """A cluster."""

    signal: str
    levels: Pair
    from_ms: float
    to_ms: float
    mass: float
    p: float  # corrected for every test of the study's time courses
    p_uncorrected: float
    caveat: str  # for the pupil
    follows_displays: bool  # for gaze: the levels' displays differ, so it is no surprise


@dataclass(frozen=True, eq=False)
class Comparison:
    """One permutation test: of one kind of signal, over the levels of one factor."""

    kind: str  # pupil, bias or looks
    signals: Sequence[str]
    factor: str
    pairs: Sequence[Pair]
    courses: Courses  # a row for each person and level
    groups: Pair = ()  # for an interaction: the two whose differences between levels are compared

    @cached_property
    def least_p(self) -> float:
        return least_p([len(sample[0]) for sample in self._samples()])

    def run(self, n_tests: int) -> list[Found]:
        """Every cluster that survives correction for `n_tests`; or else the largest, if any."""
        tested = [(signal, pair) for signal in self.signals for pair in self.pairs]
        times = self.courses.times_ms[self.courses.times_ms >= 0]
        clusters = cluster_test(self._samples(), n_tests, _LEAST_ERROR.get(self.kind, 0))
        # A bootstrap can give a very small group a lower p than so few people can support.
        clusters = [each._replace(p=max(each.p, self.least_p)) for each in clusters]
        surviving, found = [c for c in clusters if corrected(c.p, n_tests) < ALPHA], []
        for cluster in surviving or clusters[:1]:
            (signal, pair), (first, last) = tested[cluster.course], times[cluster.columns][[0, -1]]
            p, caveat, follows = corrected(cluster.p, n_tests), "", False
            if pair and p < ALPHA:
                own = self.courses_at(pair)
                if signal == PUPIL:
                    caveat = self._pupil_caveat(own, (first, last))
                elif self.factor != GROUP and not self.groups:
                    unlike = confounds(own, self.factor, (first, last))
                    follows = any(each.signal == BRIGHTNESS for each in unlike)
            found.append(
                Found(signal, pair, first, last, cluster.mass, p, cluster.p, caveat, follows)
            )
        return found

    def courses_at(self, levels: Collection[str]) -> Courses:
        """The rows that are compared, at these `levels` of the factor."""
        labels = self.courses.labels
        in_groups = labels[GROUP].isin(self.groups) if self.groups else True
        return self.courses.where(labels[self.factor].isin(levels) & in_groups)

    def _pupil_caveat(self, levels: Courses, span: Span) -> str:
        """For an interaction each group is checked too, since their confounds could cancel."""
        caveat = pupil_caveat(levels, self.factor, span)
        for group in self.groups:
            own = pupil_caveat(levels.where(levels.labels[GROUP] == group), self.factor, span)
            if own and not caveat:
                caveat = f"For {group}: {own}"
        return caveat

    def parting_ms(self, pair: Pair) -> float:
        """When two levels' trials stop being in the same phase, as they do with different delays.

        From then on the eyes would differ only because the displays do, so nothing is tested.
        """
        if not pair or PHASE_NUMBER not in self.courses.signals:
            return math.inf
        first, second = (average(self._rows(PHASE_NUMBER, level))[0] for level in pair)
        times = self.courses.times_ms[self.courses.times_ms >= 0]
        return float(times[abs(first - second) > 0.5].min(initial=math.inf))

    def _samples(self) -> list[list[Floats]]:
        if self.factor == GROUP:
            (pair,) = self.pairs
            until = self.parting_ms(pair)
            samples = [[self._rows(name, level, until) for name in self.signals] for level in pair]
        else:
            changes = [self._within(name, pair) for name in self.signals for pair in self.pairs]
            group_of = self.courses.labels.drop_duplicates("person")[GROUP].to_numpy()
            by_group = [[each[group_of == group] for each in changes] for group in self.groups]
            samples = by_group or [changes]
        has_any = [~np.isnan(np.hstack(sample)).all(axis=1) for sample in samples]
        return [[c[kept] for c in sample] for sample, kept in zip(samples, has_any, strict=True)]

    def _within(self, signal: str, pair: Pair) -> Floats:
        if not pair:
            return self.courses.signals[signal][:, self.courses.times_ms >= 0]
        return self._rows(signal, pair[0], self.parting_ms(pair)) - self._rows(signal, pair[1])

    def _rows(self, signal: str, level: str, until_ms: float = math.inf) -> Floats:
        """From time 0, with a row for every person, which is NaN if they lack this level."""
        labels, values = self.courses.labels, self.courses.signals[signal]
        person, people = labels["person"].factorize()
        rows, own = np.full((len(people), values.shape[1]), np.nan), labels[self.factor] == level
        rows[person[own]] = np.where(self.courses.times_ms < until_ms, values[own], np.nan)
        return rows[:, self.courses.times_ms >= 0]


def comparisons(courses: Courses, within: Sequence[str]) -> list[Comparison]:
    """Every test that has enough people to find anything.

    Parameters
    ----------
    courses
        Labelled by `person` and `group`, which is "" for none.
    within
        The labels that vary within people. Each is tested on the average over the others, and
        for an interaction with group.
    """
    kinds = {name: [name] for name in (PUPIL, BIAS) if name in courses.signals}
    if courses.looks:
        kinds["looks"] = courses.looks
    people, every = courses.averaged(["person"]), []
    for factor in within:
        by_level = courses.averaged(["person", factor])
        for kind, signals in kinds.items():
            if pairs := _pairs(_levels_with(signals, by_level, factor)):
                every.append(Comparison(kind, signals, factor, pairs, by_level))
    within_people = list(every)
    for pair in _pairs(sorted(set(people.labels[GROUP]) - {""})):
        every += [Comparison(kind, own, GROUP, [pair], people) for kind, own in kinds.items()]
        every += [replace(each, groups=pair) for each in within_people]
    if BIAS in kinds:
        every.append(Comparison(BIAS, [BIAS], ZERO, [()], people))
    return [each for each in every if corrected(each.least_p, 1) < ALPHA]


def _levels_with(signals: Sequence[str], courses: Courses, factor: str) -> list[str]:
    """The levels that have any of these `signals`. Set size 1, for one, has no bias."""
    return [
        level
        for level, own in courses.split(factor)
        if any(np.isfinite(own.signals[name]).any() for name in signals)
    ]


def _pairs(levels: Sequence[str]) -> list[Pair]:
    pairs = combinations(levels, 2)
    return [(b, a) for a, b in pairs if len(levels) <= _MOST_FOR_ALL_PAIRS or a == levels[0]]
