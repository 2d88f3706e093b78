"""A change-detection cohort: K, attention and effective capacity by group, visit and condition."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gazespan.core.results import Column, Columns
from gazespan.core.words import count, listed, some
from gazespan.group import statistics
from gazespan.group.cohort import EVERYONE, NO_GROUP, Cohort, Findings, roster_groups
from gazespan.group.comparisons import (
    BRACKETS,
    REGRESSION,
    Scores,
    Test,
    further_methods,
    in_words,
    tests_table,
)
from gazespan.models.capacity.hierarchy import MEASURES
from gazespan.paradigms.change_detection import reliability
from gazespan.paradigms.change_detection.conditions import MAX_CONDITIONS
from gazespan.paradigms.change_detection.measures import EFFECTIVE, Measure, Person, measures_for
from gazespan.paradigms.change_detection.methods import analysis_text
from gazespan.paradigms.change_detection.pooling import Pooled, counted_trials, has_conditions, pool
from gazespan.paradigms.change_detection.result import CapacityResult
from gazespan.paradigms.change_detection.wording import advice, other_task_warning
from gazespan.report.charts import INK, Figure, chart, style_of
from gazespan.report.section import Chart, Content, Section, Stat, Table

NAMES = {"k": "K", "attention": "Attention", "k_effective": "Attention × K"}
_IN_TEXT = {"k": "K", "attention": "attention", "k_effective": "effective capacity"}
POOLED_COLUMNS: Columns = {
    f"pooled_{measure}": Column(f"{name}, with the person's group as the prior. Do not test it.")
    for measure, name in NAMES.items()
}
_DOUBTS = {"lower bound": "only a lower bound", "range": "not separable from attention"}
_UNIDENTIFIED = (
    "With a whole array at test, lapses cannot be told from guessing. K is unaffected. Attention "
    "and attention × K assume one of the two guessing rules of Feuerstahler et al. (2019), so a "
    "difference in either may reflect guessing."
)
_MEANS = (
    "Means came from a hierarchical model, with a normal population of K and attention, fitted by "
    "maximum marginal likelihood."
)
_METHOD = (
    "Groups, visits and conditions were compared in a hierarchical model, with a normal population "
    "of K and attention for each, fitted by maximum marginal likelihood. Differences were tested "
    "by Welch's and paired t tests on each person's influence on the population's mean."
)


def analyse(cohort: Cohort[CapacityResult]) -> Findings:
    members, measures = cohort.members, measures_for(cohort.members)
    lead = "k_effective" if measures[0] is EFFECTIVE else "k"
    rows = counted_trials(members, cohort.options)
    whole = pool(cohort, members, rows.assign(condition=""))
    split = pool(cohort, members, rows) if has_conditions(members, rows) else whole
    for row in whole.estimates.itertuples():
        members[row.member].pooled = {f"pooled_{m}": round(getattr(row, m), 4) for m in MEASURES}
    tests = [test for measure in MEASURES for test in _tests(cohort, measure, whole, split)]
    cohort.tests.extend(tests)
    halves, reliable = reliability.split_half(cohort, rows)

    found = Findings(methods=list(analysis_text([e.result for e in members], cohort.options)))
    found.methods += (
        [_METHOD, *further_methods(tests)] if tests else [_MEANS] * bool(len(whole.scores))
    )
    for visit, entries in cohort.visits.items():
        name, scores = cohort.at(cohort.title, visit), whole.scores[whole.scores["visit"] == visit]
        # With maximum likelihood, the headline is the plain mean that the paper reports.
        modelled = len(scores) == len(entries) and cohort.options.method == "bayes"
        values = scores[lead].to_numpy() if modelled else measures[0].of(entries)
        found.headline.append(_headline(name, entries, lead, values, modelled))
        sentences = [
            *_other_means(entries, measures),
            *_doubts(entries, measures[0]),
            *_without(entries, measures[0]),
        ]
        if text := " ".join([*sentences, *[reliable] * (len(found.headline) == 1)]).strip():
            found.summary.append(f"{name}: {text}")
        found.cautions += [
            f"{name}: {text}" for text in other_task_warning([e.result for e in entries])
        ]
    unidentified = members[0].result.model != "partial-report"
    if means := list(_means_text(split)):
        found.results = [*means, *in_words(tests, _IN_TEXT), BRACKETS]
    main = [  # covariates, and changes within one group, are left to the table
        test
        for test in tests
        if test.method != REGRESSION and not (test.method == "paired t" and ", in " in test.effect)
    ]
    found.summary += [f"{cohort.title}: {text}" for text in in_words(main, _IN_TEXT)]
    found.cautions += _not_modelled(cohort, whole)
    found.cautions += _with_guessers(cohort, lead, whole)
    if split is whole and (rows["n_changes"] == 0).groupby(rows["condition"]).any().sum() > 1:
        found.cautions.append(
            f"{cohort.title}: the conditions are pooled, not compared. That takes up to "
            f"{MAX_CONDITIONS} conditions, with people in more than one. If each person has one, "
            "give it as their group."
        )

    blocks: list[Content] = [_chart(whole, cohort, measures[0], lead)]
    if len(split.scores):
        blocks.append(_population_table(split))
    blocks += cohort.small_groups()
    if tests:
        blocks.append(tests_table(tests, f"{_METHOD} A pair's p is Sidak-corrected.", NAMES))
    blocks += [_UNIDENTIFIED] * (unidentified and bool(len(whole.scores)))
    found.results += [_UNIDENTIFIED] * (unidentified and bool(tests))
    found.sections = [
        Section(f"Capacity: {cohort.title}", [*blocks, _people_table(cohort, measures)]),
        Section(f"Reliability: {cohort.title}", halves + reliability.retest(cohort), True),
    ]
    return found


def _tests(
    cohort: Cohort[CapacityResult], measure: str, whole: Pooled, split: Pooled
) -> Iterator[Test]:
    """Groups and visits are compared on whole sessions."""

    def of(pooled: Pooled) -> Scores:
        return Scores(
            measure, pooled.scores.assign(value=pooled.scores[measure]), cohort.covariates
        )

    if len(whole.scores):
        yield from of(whole).tests()
    if split is not whole and len(split.scores):
        yield from of(split).within("condition")


def _headline(
    name: str, entries: Sequence[Person], lead: str, values: np.ndarray, modelled: bool
) -> Stat:
    """Everyone counts: who is determined depends on K, so their mean alone is the more biased."""
    note = f"n = {len(values)}"
    if lead != "k":
        note = f"attention × K; {note}"
    elif unsure := sum(not entry.result.has_value for entry in entries):
        note += f", counting {unsure} whose K is undetermined"
    if len(values) >= statistics.MIN_GROUP:
        mean, half = values.mean(), statistics.margin(values)
        note = f"95% interval {max(mean - half, 0):.2f} to {mean + half:.2f}; {note}"
    note += "" if modelled else "; a plain mean of their own estimates"
    if poor := sum(bool(entry.result.fit_problem) for entry in entries):
        note += f"; the model fits {poor} poorly"
    return Stat(
        f"Mean {'K' if lead == 'k' else 'effective capacity'}: {name}", f"{values.mean():.2f}", note
    )


def _other_means(entries: Sequence[Person], measures: Sequence[Measure]) -> Iterator[str]:
    """Best fits on a ridge have no useful mean, so none is given for them."""
    shown = [m for m in measures[1:] if all(e.result.has_value for e in entries) or m.label != "K"]
    if means := [f"{m.label} {statistics.mean_interval(m.of(entries))}" for m in shown]:
        yield f"Means of people's own estimates: {'; '.join(means)}."


def _doubts(entries: Sequence[Person], lead: Measure) -> Iterator[str]:
    results = [entry.result for entry in entries]
    statuses: Counter[str] = Counter(result.k_status for result in results)
    if doubts := [f"{words} for {statuses[s]}" for s, words in _DOUBTS.items() if statuses[s]]:
        yield f"K is {' and '.join(doubts)} of {len(entries)}."
    if leaning := sum(result.leans_on_prior for result in results):
        yield f"The prior does much of the work in K for {leaning}."
    if lead is EFFECTIVE:
        on_ridge = [result for result in results if not result.separable]
        remedy = advice(on_ridge) if 2 * len(on_ridge) > len(results) else "K needs larger arrays."
        yield (
            "The headline gives effective capacity, because a difference in K could come from "
            f"attention. {remedy}"
        )


def _without(entries: Sequence[Person], lead: Measure) -> Iterator[str]:
    """How much doubtful sessions matter."""
    poor = [
        e.participant if problem == "other" else f"{e.participant} ({problem})"
        for e in entries
        if (problem := e.result.fit_problem)
    ]
    if poor:
        yield f"The model fits poorly for {some(poor)}."
    every, clean = lead.of(entries), lead.of(e for e in entries if not e.review_reasons)
    if 0 < len(clean) < len(every):
        flagged = count(len(every) - len(clean), "session")
        yield (
            f"Without {flagged} marked for review, the mean would move by "
            f"{clean.mean() - every.mean():+.2f}."
        )


def _not_modelled(cohort: Cohort[CapacityResult], pooled: Pooled) -> Iterator[str]:
    small = [
        f"{cohort.at(group, visit)} (n = {len(own)})"
        for (visit, group), own in _by_visit_and_group(cohort).items()
        if len(own) < statistics.MIN_GROUP
    ]
    if small and len(pooled.scores):
        yield (
            f"{cohort.title}: the model needs {statistics.MIN_GROUP} people in a group at a visit. "
            f"Its means and tests, those between visits too, leave out: {'; '.join(small)}."
        )


def _with_guessers(cohort: Cohort[CapacityResult], lead: str, without: Pooled) -> Iterator[str]:
    """Someone at chance may not have tried, or may hold very little. Both readings are given."""
    guessers = [
        e for e in cohort.set_aside if e.result.k_status == "chance" and not e.result.fit_problem
    ]
    if len(guessers) < 0.05 * len(cohort.members) or not len(without.scores):
        return
    everyone = [*cohort.members, *guessers]
    scores = pool(
        cohort, everyone, counted_trials(everyone, cohort.options).assign(condition="")
    ).scores
    first = scores[scores["visit"] == scores["visit"].iloc[0]]
    means = [
        f"{own.mean():.2f}" + f" in {group}" * bool(group)
        for group, own in first.groupby("group")[lead]
    ]
    yield (
        f"{cohort.title}: leaving out {count(len(guessers), 'session')} at chance raises the "
        f"means, if those people were trying. With them, {NAMES[lead]} is {listed(means)}."
    )


def _cells(pooled: Pooled) -> Iterator[tuple[list[str], pd.DataFrame]]:
    scores = pooled.scores.sort_values("group", kind="stable")
    varying = [name for name in ("group", "visit", "condition") if scores[name].nunique() > 1]
    for _, own in scores.groupby(["group", "visit", "condition"], sort=False):
        first = own.iloc[0]
        yield (
            [
                first[name] or NO_GROUP if name == "group" else f"{name} {first[name]}"
                for name in varying
            ],
            own,
        )


def _means(scores: pd.DataFrame) -> Iterator[str]:
    for measure in MEASURES:
        most = 1 if measure == "attention" else np.inf
        yield statistics.mean_interval(scores[measure].to_numpy(), 0, most)


def _population_table(pooled: Pooled) -> Table:
    rows = [
        [
            ", ".join(names) or EVERYONE,
            str(len(own)),
            *_means(own),
        ]
        for names, own in _cells(pooled)
    ]
    caption = (
        "The hierarchical model's means, with 95% intervals. Nobody is left out for an "
        "undetermined K."
    )
    return Table(["Population", "People", *NAMES.values()], rows, caption)


def _means_text(pooled: Pooled) -> Iterator[str]:
    for names, own in _cells(pooled):
        k, attention, effective = _means(own)
        yield (
            f"For {', '.join(names) or 'everyone'} (n = {len(own)}), mean K was {k}, attention "
            f"{attention} and effective capacity {effective}."
        )


def _by_visit_and_group(cohort: Cohort[CapacityResult]) -> dict[tuple[str, str], list[Person]]:
    cells: dict[tuple[str, str], list[Person]] = {}
    for visit, entries in cohort.visits.items():
        groups = roster_groups(entries)
        if others := [entry for entry in entries if not entry.group]:
            groups[NO_GROUP if groups else EVERYONE] = others
        cells |= {(visit, group): members for group, members in groups.items()}
    return cells


def _people_table(cohort: Cohort[CapacityResult], measures: Sequence[Measure]) -> Table:
    rows = [
        [*cell, str(len(entries)), *(statistics.mean_sd(m.of(entries)) for m in measures)]
        for cell, entries in _by_visit_and_group(cohort).items()
    ]
    header = ["Visit", "Group", "People", *(measure.label for measure in measures)]
    return Table(
        header, rows, "Mean (SD) of people's own estimates, to compare with other studies."
    )


def _chart(pooled: Pooled, cohort: Cohort[CapacityResult], own: Measure, lead: str) -> Chart:
    cells = _by_visit_and_group(cohort)

    def draw(figure: Figure) -> None:
        axes, rng, top = figure.subplots(), np.random.default_rng(0), 4.0
        for place, ((visit, _), entries) in enumerate(cells.items()):
            values, (colour, marker) = own.of(entries), style_of(entries[0].group)
            size, alpha = (5, 0.7) if len(values) < 300 else (2, 0.3)
            heights = place + rng.uniform(-0.3, 0.1, len(values))
            axes.plot(values, heights, marker, color=colour, ms=size, alpha=alpha, mew=0)
            scores = pooled.scores[
                (pooled.scores["visit"] == visit) & (pooled.scores["group"] == entries[0].group)
            ][lead]
            if len(scores):
                mean, margin = scores.mean(), statistics.margin(scores.to_numpy())
                axes.errorbar(mean, place + 0.28, xerr=margin, fmt="D", color=INK, ms=5)
                top = max(top, mean + margin)
            top = max(top, values.max())
        labels = [
            f"visit {visit}, " * (len(cohort.visits) > 1) + group[:24] for visit, group in cells
        ]
        axes.set_yticks(range(len(cells)), labels)
        axes.set(xlabel=f"{own.label} (items)", ylim=(len(cells) - 0.4, -0.6), xlim=(0, top + 0.5))

    diamonds = " Black diamonds are the hierarchical model's means, with 95% intervals."
    caption = "Each person's own estimate." + diamonds * bool(len(pooled.scores))
    return chart(draw, caption, (9.0, 0.9 + 0.55 * len(cells)), (2.0, 0.5, 0.2, 0.1))
