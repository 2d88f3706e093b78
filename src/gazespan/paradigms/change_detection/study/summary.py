"""What a study of capacity adds to the shared summary: the hierarchical model, and its caveats."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import methodcaller
from typing import Any

import pandas as pd
from scipy.special import chdtrc

from gazespan.core.results import Outcome
from gazespan.core.words import count, listed
from gazespan.group.cohort import NO_GROUP, Cohort, Findings, roster_groups
from gazespan.group.comparisons import over_conditions
from gazespan.group.effects import Effect, Test
from gazespan.group.statistics import ALPHA, MIN_GROUP, mean_interval, p_text
from gazespan.group.summary import Rival, Summary
from gazespan.models.capacity.hierarchy import MEASURES
from gazespan.paradigms.change_detection.scoring import wording
from gazespan.paradigms.change_detection.scoring.result import MIN_TRIALS, CapacityResult, k_leads
from gazespan.paradigms.change_detection.study import bias
from gazespan.paradigms.change_detection.study.methods import analysis_text
from gazespan.paradigms.change_detection.study.pooling import POPULATION, Fitted, Person, pool
from gazespan.report.section import Stat

_UNIDENTIFIED = (
    "With a whole array at test, lapses cannot be told from guessing. K is unaffected. Attention "
    "and effective capacity assume one of the two guessing rules of Feuerstahler et al. (2019), so "
    "a difference in either may reflect guessing."
)
_CUE = r"(?i)(retro|pre|item)?.?cue(d|ing)?.?(type)?|(cue.?)?validity"  # as the name of a factor
_SIDE = r"(?i)l|r|left|right"
_MODEL = (
    "Means of K, attention and effective capacity came from a hierarchical model, with a normal "
    "population of K and attention for each group, visit and condition, fitted by maximum marginal "
    "likelihood. Their intervals and tests rest on each person's influence on that mean."
)
_MATCHED = (
    "Conditions, groups or visits differed in their numbers of trials, and the correction draws "
    "d′ and the criterion further towards 0 where trials are fewer. So for means and tests, each "
    "z score was averaged over every way of keeping as few trials as the shortest of them had."
)
_BOTH_RULES = "That model allowed for both guessing rules."
_EQUAL_GUESSING = (
    "That model assumed equal guessing, as Pashler's formula does, since one set size cannot tell "
    "the two guessing rules apart."
)


class CapacitySummary(Summary[CapacityResult]):
    title = "Capacity"
    means_caption = (
        "Means, with 95% intervals. K, attention and effective capacity come from one model of the "
        "whole group (if it has three people), so nobody is left out for an uncertain K."
    )

    def __init__(self, cohort: Cohort[CapacityResult]) -> None:
        super().__init__(cohort)
        self.fitted = Fitted(cohort.members, by_condition=True)
        self.by_condition = bool(cohort.conditions) and self.fitted.are_whole_designs
        if not self.by_condition:
            self.fitted = Fitted(cohort.members, by_condition=False)
        self.pooled = pool(cohort, self.fitted)
        self.modelled = not self.pooled.scores.empty
        self.lead = "k" if k_leads(self.results) else "k_effective"
        # The measures without a model vary with set size, so they are compared at shared sizes.
        cells = self.fitted.cells.join(self.fitted.labels).groupby(POPULATION)
        self.sizes = set.intersection(*(set(map(str, own)) for _, own in cells["set_size"]))
        self.sizes_differ = len(self.sizes) < self.fitted.cells["set_size"].nunique()
        # An adaptive session gives larger arrays, which take longer, to those who hold more.
        self.by_size = self.sizes_differ or self.fitted.mix_sizes_unalike

    def fits(self, member: Person) -> list[CapacityResult]:
        return list(member.results(self.by_condition).values())

    def _fits(self, members: Sequence[Person]) -> list[CapacityResult]:
        return [each for member in members for each in self.fits(member)]

    def list_outcomes(self) -> list[Outcome]:
        """Capacity is K, or effective capacity where most people's K is not determined."""
        changes: dict[str, dict[str, Any]] = {
            "k": {"primary": self.lead == "k"},
            "k_effective": {"primary": self.lead == "k_effective"},
            "formula_k": {"label": self.cohort.members[0].result.formula},
        }
        if self.by_size:
            for name in ("formula_k", "d_prime", "criterion", "rt_ms", "roc_area"):
                changes.setdefault(name, {})["compute"] = methodcaller("mean_at", name, self.sizes)
        outcomes = sorted(super().list_outcomes(), key=lambda each: each.name != self.lead)
        return [replace(each, **changes.get(each.name, {})) for each in outcomes]

    def own_values(self, outcome: Outcome) -> pd.DataFrame:
        needs_every_size = outcome.name in (*MEASURES, "formula_k", "d_prime")
        return self.cohort.values(outcome, by_condition=self.by_condition or not needs_every_size)

    @property
    def _matched(self) -> list[CapacityResult]:
        """Conditions that cannot be fitted apart, such as set sizes, are tested as they are."""
        return self.fitted.on_like_trials if self.by_condition or not self.cohort.conditions else []

    def to_test(self, outcome: Outcome) -> pd.DataFrame:
        if outcome.name in ("d_prime", "criterion") and self._matched:
            values = [each.mean_at(outcome.name, self.sizes) for each in self._matched]
            return self.cohort.in_order(self.fitted.labels.assign(value=values).dropna())
        if outcome.name not in MEASURES or not self.modelled:
            return self.own[outcome]
        return self.pooled.scores.rename(columns={outcome.name: "value"})

    def rival(self, effect: Effect, tests: Sequence[Test]) -> Rival | None:
        return bias.rival(self.cohort.title, self.fitted, effect, tests)

    @property
    def leading(self) -> list[Outcome]:
        return self.primary[:1]

    @property
    def means_span_conditions(self) -> bool:
        return not self._is_cued

    def headline(self, visit: str) -> Iterator[Stat]:
        """Everyone counts, since a mean of only those whose K is determined would be biased."""
        outcome, members = self.primary[0], self.cohort.visits[visit]
        if self._is_cued:
            for condition, own in self._by_cue(self.tested[outcome], visit):
                stat = self.mean_stat(outcome, visit, own)
                yield replace(stat, label=f"{stat.label}, {condition}")
            return
        values, note = self.at_visit(self.tested[outcome], visit), ""
        undetermined = sum(not all(f.has_value for f in self.fits(m)) for m in members)
        if self.lead == "k" and undetermined and self.cohort.options.method == "ml":
            note = f", counting {undetermined} whose K is undetermined"
        # With maximum likelihood, the headline is the plain mean that the paper reports.
        if not self.modelled or len(values) < len(members) or self.cohort.options.method == "ml":
            values = self.at_visit(self.own[outcome], visit)
            note += "; a plain mean of their own estimates"
        if poor := sum(any(fit.fit_problem for fit in self.fits(m)) for m in members):
            note += f"; the model fits {poor} poorly"
        if len(values):
            yield self.mean_stat(outcome, visit, values, note)

    @cached_property
    def _is_cued(self) -> bool:
        """Whether conditions differ in a cue to one item. A mean over those is no capacity."""
        factors = {name for member in self.cohort.members for name in member.parts.factors}
        is_side = all(re.fullmatch(_SIDE, name) for name in self.cohort.conditions)
        names_a_cue = any(re.fullmatch(_CUE, name) for name in factors)
        return self.by_condition and names_a_cue and not is_side

    @staticmethod
    def _by_cue(values: pd.DataFrame, visit: str) -> Iterator[tuple[str, pd.Series]]:
        yield from values[values["visit"] == visit].groupby("condition", sort=False)["value"]

    def remarks(self, visit: str) -> Iterator[str]:
        members = self.cohort.visits[visit]
        fits = self._fits(members)
        for outcome, table in self.own.items():
            if outcome.name == "formula_k" and len(values := self.at_visit(table, visit)):
                sizes = listed(wording.formula_sizes(fits), "or")
                if self.sizes_differ:
                    sizes = "at the larger of the set sizes that all had"
                mean = mean_interval(values.to_numpy())
                if self._is_cued:
                    cues = self._by_cue(table, visit)
                    mean = listed(f"{mean_interval(own.to_numpy())} for {cue}" for cue, own in cues)
                yield f"The classic formula gave {outcome.label} {mean} ({sizes})."
            if outcome.name == "rt_ms" and self._is_cued and len(self.at_visit(table, visit)):
                cues = self._by_cue(table, visit)
                times = listed(f"{own.mean():.0f} ms for {cue}" for cue, own in cues)
                yield f"The mean of people's median response times was {times}."
        yield from super().remarks(visit)
        if self.lead != "k":
            yield (
                "Most people's K was not determined, so effective capacity was the primary "
                "measure: a difference in K could come from attention."
            )
        yield from self._misfit(members)

    def _misfit(self, members: Sequence[Person]) -> Iterator[str]:
        """Slots misfit every real data set a little, so this is a caveat and changes no test."""
        found = []
        for name, own in (roster_groups(members) or {"": list(members)}).items():
            tested = [fit for fit in self._fits(own) if fit.fit_p is not None]
            deviance, df = sum(f.fit_deviance for f in tested), sum(f.fit_df for f in tested)
            if df and (p := chdtrc(df, deviance)) < ALPHA:
                test = f"G²({df}) = {deviance:.0f}, {p_text(p)}"
                found.append(f"in {name}, {test}" if name else test)
        if found:
            yield (
                f"Summed over people, the answers departed from the model ({'; '.join(found)}), so "
                "K and attention are approximate."
            )

    def analysis_text(self) -> Iterator[str]:
        options = self.cohort.options
        yield from analysis_text(self.results, options)
        if self._matched:
            yield _MATCHED
        if any(result.rt_ms for result in self.results):
            averaged = " at each set size, averaged" if self.by_size else ""
            yield f"Response time was the median over right answers{averaged}, in ms."
        yield _MODEL if self.modelled else "Means are of people's own estimates."
        if self.modelled and self.results[0].model != "partial-report" and not options.guessing:
            yield _BOTH_RULES if self.pooled.weighs_both_rules else _EQUAL_GUESSING
        if self.modelled and (most := self.pooled.most_held) < math.inf:
            yield f"In effective capacity, K counted only up to the set size of {most}."

    def findings(self) -> Findings:
        cohort, found = self.cohort, super().findings()
        fits = self.results
        for number, own in self.pooled.estimates.groupby("member")[list(MEASURES)]:
            if not self._is_cued:
                cohort.members[number].pooled = own.mean().round(4).add_prefix("pooled_").to_dict()
        if any(isinstance(test.effect, Effect) for test in cohort.tests):
            found.methods.append(bias.METHOD)
        notes = [] if fits[0].model == "partial-report" else [_UNIDENTIFIED]
        if self._is_cued or any("validity" in each.parts.factors for each in cohort.members):
            notes.insert(0, wording.CUED_K)
        found.results += notes
        found.summary += notes
        if self.lead != "k":
            on_ridge = [fit for fit in fits if fit.measured and not fit.separable]
            if 2 * len(on_ridge) > len(fits):
                found.summary.append(f"K traded against attention. {wording.advice(on_ridge)}")
            else:
                found.summary.append("K needs larger arrays.")
        if guessers := self._with_guessers():
            found.results.append(guessers)
            found.summary.append(f"{cohort.title}: {guessers}")
        found.cautions += [f"{cohort.title}: {text}" for text in self._warnings(fits)]
        return found

    def _warnings(self, fits: Sequence[CapacityResult]) -> Iterator[str]:
        yield from wording.other_task_warning(fits)
        if self.cohort.conditions and not self.by_condition:
            yield "K and d′ need every set size and kind of trial, so are not split by condition."
        if self.sizes_differ:
            shared = listed(sorted(map(int, self.sizes))) if self.sizes else "there are none"
            yield (
                "groups, visits or conditions differ in their set sizes. Measures that need no "
                f"model are compared only at those that all have ({shared})."
            )
        sizes = self.fitted.labels.groupby(POPULATION).size()
        small = [
            f"{self.cohort.at(group or NO_GROUP, visit)}{condition and ', '}{condition} (n = {n})"
            for (group, visit, condition), n in sizes[sizes < MIN_GROUP].items()
        ]
        if small and self.modelled:
            yield (
                f"the model needs {MIN_GROUP} people in a group at a visit. Its means and tests, "
                f"those between visits too, leave out: {'; '.join(small)}."
            )

    def _with_guessers(self) -> str:
        """Someone at chance may not have tried, or may hold very little. Give both readings."""
        cohort = self.cohort
        at_chance = (each for each in cohort.set_aside if each.result.k_status == "chance")
        guessers = [each for each in at_chance if not each.result.fit_problem]
        if len(guessers) < 0.05 * len(cohort.members) or not self.modelled:
            return ""
        scores = pool(cohort, Fitted([*cohort.members, *guessers], self.by_condition)).scores
        people = over_conditions(scores.rename(columns={self.lead: "value"}))
        others = NO_GROUP if roster_groups(cohort.members) else "everyone"
        means = (
            cohort.at(f"{own.mean():.2f} in {group or others}", visit)
            for (visit, group), own in people.groupby(["visit", "group"], sort=False)["value"]
        )
        return (
            f"Leaving out {count(len(guessers), 'session')} at chance raises the means, if those "
            f"people were trying. With them, mean {self.primary[0].label} was {'; '.join(means)}."
        )


def analyse(cohort: Cohort[CapacityResult]) -> Findings:
    # A lab's own scorer may build its result without the model.
    if not all(member.result.counts for member in cohort.members):
        return Summary(cohort).findings()
    summary = CapacitySummary(cohort)
    must_be_split = any(member.result.k_status == "by cue" for member in cohort.members)
    if summary.primary and (summary.by_condition or not must_be_split):
        return summary.findings()
    found = Summary(cohort).findings()
    found.headline.clear()  # its means are over the conditions
    found.cautions.append(
        f"{cohort.title}: the group's capacity was not modelled. That takes conditions that each "
        f"have every set size and kind of trial, and {MIN_TRIALS} trials or more."
    )
    return found
