"""A cohort of children: the analyses of Weichart et al. (2024), for each visit and roster group."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from gazespan.core.results import Outcome
from gazespan.core.words import count, listed
from gazespan.group import sentences, statistics
from gazespan.group.cohort import NO_GROUP, Cohort, Findings, roster_groups
from gazespan.group.comparisons import correct_exploratory
from gazespan.group.designs import cells_of, unlike_designs
from gazespan.group.effects import Contrast, Effect, Test, tests_table
from gazespan.group.statistics import ALPHA, Statistic, known, mean_sd, p_text
from gazespan.group.summary import Rival, Summary
from gazespan.models.gcm import STRATEGY_MODELS
from gazespan.paradigms.trains.scoring.looking import looking_to_d
from gazespan.paradigms.trains.scoring.measures import GAZE_PERIODS
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL, ChildResult
from gazespan.paradigms.trains.study import figures, key_effects, model_figures
from gazespan.paradigms.trains.study.controls import CONTROLS, MIN_CHILDREN, examine_claim
from gazespan.paradigms.trains.study.gaze_models import gaze_model_sections
from gazespan.paradigms.trains.study.key_effects import Child, Children, by_strategy
from gazespan.paradigms.trains.study.methods import analysis_text
from gazespan.paradigms.trains.study.strategy_tests import anova_and_tukey
from gazespan.paradigms.trains.vocabulary import GROUP_SIZES, KEY_EFFECTS, TESTS, KeyEffect
from gazespan.report.section import Content, Section, Stat, Table, number

_PERIODS = ("Early training", "Mid training", "Late training", "Recognition", "Categorization")
_UNLIKE_LENGTHS = 1.25  # times as many items
_SHARES = (
    "Groups were compared in each strategy's share by Pearson's chi-square, or by Fisher's exact "
    "test where their sizes were unequal and an expected count was under 5. These tests were "
    "exploratory, and were corrected for the number of strategies (Holm) and of pairs (Sidak)."
)
_CIRCULAR = (
    "The strategy groups are made from these same responses, so they would differ even among "
    "identical children. These figures describe the groups, and have no p."
)


class TrainsSummary(Summary[ChildResult]):
    title = "Key effects, by roster group and visit"

    def headline(self, visit: str) -> Iterator[Stat]:
        return iter(())  # the strategies and the paper's claim stand in place of means

    def rival(self, effect: Effect, tests: Sequence[Test]) -> Rival | None:
        """With fewer items, d′ has a lower ceiling, and selective attention is harder to show."""

        def length(child: ChildResult) -> int:  # a lab's own scorer may give no counts
            return sum((child.item_counts or {}).get("recognition", {}).values())

        cells = cells_of(self.cohort, effect, self.fits)
        lengths = [median(length(child) for (child,) in cell) for cell in cells]
        if not any(lengths) or max(lengths) < _UNLIKE_LENGTHS * min(lengths):
            return None
        shares = [outcome.name for outcome in self.own if outcome.bounds[1] == 1]
        return unlike_designs(self.cohort.title, effect, tests, {"the tests' lengths": shares})


def analyse(cohort: Cohort[ChildResult]) -> Findings:
    found = Findings(methods=list(analysis_text(cohort)))
    for visit, everyone in cohort.visits.items():
        groups = roster_groups(everyone)
        if others := [entry for entry in everyone if not entry.group]:
            groups[NO_GROUP] = others
        for group, entries in groups.items():
            name = cohort.at(cohort.title, visit)
            _add_group(found, cohort, f"{name}, {group}" if len(groups) > 1 else name, entries)
    summary = TrainsSummary(cohort)
    if shares := list(_strategy_shares(summary)):
        cohort.tests.extend(shares)
        table = tests_table(shares, _SHARES)
        found.sections.insert(0, Section(f"Strategies by roster group: {cohort.title}", [table]))
        supported = [test for test in shares if test.supported]
        found.results += (f"Exploratory: {text}" for text in sentences.each_effect(supported))
        if len(supported) < len(shares):
            found.results.append("Strategies cannot be compared between tests of unlike lengths.")
        found.methods.append(_SHARES)
    compared = summary.findings()
    found.headline[:0], compared.headline = compared.headline, []
    found.add(compared)
    if key_effects.with_gaze_models(cohort.members):
        title = f"The models, Figures 3 and B1: {cohort.title}"
        found.sections.append(Section(title, model_figures.charts(), folded=True))
    return found


def _add_group(
    found: Findings, cohort: Cohort[ChildResult], name: str, entries: Sequence[Child]
) -> None:
    where, children = name.removeprefix(cohort.title), by_strategy(entries)
    with_gaze = key_effects.with_gaze_models(entries)
    claim = examine_claim(with_gaze, cohort.options, where)
    gaze, gaze_tests, gaze_text = _gaze_blocks(children, where)
    gaze[:0] = looking_to_d([entry.trials() for entry in with_gaze])
    cohort.tests.extend([*claim.tests.values(), *gaze_tests])
    most = max(map(len, children.values()))
    commonest = [strategy for strategy, members in children.items() if len(members) == most]
    share = f"{most} of {len(entries)}"
    found.headline += [
        Stat(
            f"Commonest strategy in {name}",
            listed(commonest),
            share if len(commonest) == 1 else f"tied, each with {share}",
        ),
        Stat(
            f"Gaze reflects memory in {name}",
            claim.verdict,
            "against four controls" if claim.tests else f"it takes {MIN_CHILDREN} with usable gaze",
        ),
    ]
    sizes = listed(f"{len(members)} {strategy}" for strategy, members in children.items())
    verdict = [claim.text]
    if with_gaze and (n := len(entries) - len(with_gaze)):
        verdict.append(
            f"The analyses of gaze leave out {n} of the {len(entries)}, for unusable gaze."
        )
    counted = f"{name}: of {count(len(entries), 'participant')}, there were {sizes}."
    text = " ".join([counted, *_undetermined(entries), *verdict])
    found.summary.append(text)
    found.results.append(text)
    if costs := [f"{CONTROLS[control]}, {test.found}" for control, test in claim.tests.items()]:
        found.results.append(
            f"The mean AIC difference per participant (control minus {CHOSEN_MODEL}, with "
            f"one-sided tests) was: {'; '.join(costs)}."
        )
    found.results += [*_interactions(children), *gaze_text]
    groups: list[Content] = [_strategy_table(entries, children), figures.key_interactions(children)]
    found.sections.append(Section(f"Strategy groups: {name}", groups))
    if claim.tests:
        caption = (
            f"How much worse each control fits than {CHOSEN_MODEL}, as the mean AIC difference per "
            "child. The tests are one-sided, and all four must pass."
        )
        table = tests_table(list(claim.tests.values()), caption)
        found.sections.append(Section(f"Does gaze reflect memory? {name}", [*verdict, table]))
    effects = [_key_effect(effect, children) for effect in KEY_EFFECTS]
    responses = [figures.attention_to_d(children), *figures.responses(children)]
    found.sections += [
        Section(f"Key effects in the responses: {name}", [_CIRCULAR, *effects], True),
        Section(f"Responses, Figures 4 and A1: {name}", responses, True),
        Section(f"Gaze to D, Table 7: {name}", gaze, True),
        *gaze_model_sections(name, entries),
    ]


def _undetermined(entries: Sequence[Child]) -> Iterator[str]:
    if n := sum(not entry.result.strategy_determined for entry in entries):
        yield f"For {n} of them the strategy was undetermined, as it led by under 1 in AIC."


def _strategy_shares(summary: TrainsSummary) -> Iterator[Test]:
    """Roster groups are known beforehand, so they can be tested."""
    cohort = summary.cohort
    for visit, entries in cohort.visits.items():
        groups, at = roster_groups(entries), visit if len(cohort.visits) > 1 else ""
        for earlier, later in (pairs := list(itertools.combinations(groups, 2))):
            effect, tests = Effect((Contrast("group", (later, earlier)),), visit=at), []
            for strategy in STRATEGY_MODELS:
                both = groups[later], groups[earlier]
                counts = [(len(by_strategy(own)[strategy]), len(own)) for own in both]
                if (test := statistics.compare_shares(counts)) and test.p is not None:
                    corrected = replace(test, p=statistics.sidak(test.p, len(pairs)))
                    tests.append(Test(Outcome(f"share of {strategy}"), effect, corrected, test.p))
            correct_exploratory(tests)
            supported = not summary.rival(effect, tests)
            yield from (replace(test, supported=supported) for test in tests)


def _strategy_table(entries: Sequence[Child], children: Children) -> Table:
    rows = [
        [
            strategy,
            f"{len(members)} ({len(members) / len(entries):.0%})",
            str(sum(not entry.result.strategy_determined for entry in members)),
            f"{GROUP_SIZES[strategy]} ({GROUP_SIZES[strategy] / sum(GROUP_SIZES.values()):.0%})",
        ]
        for strategy, members in children.items()
    ]
    caption = (
        "Selective (Sel) or distributed (Dist) attention in recognition (R) and categorization "
        "(C), by lowest AIC. A strategy that leads by less than 1 is undetermined; as in the "
        "paper, that child still counts in its group. Dist means no evidence of selectivity."
    )
    return Table(["Strategy", "Children", "Of them undetermined", "In the paper"], rows, caption)


def _interactions(children: Children) -> Iterator[str]:
    sizes = []
    for effect in KEY_EFFECTS:
        eta2, _ = key_effects.interaction(key_effects.differences(effect, children))
        if eta2 is not None:
            sizes.append(f"{eta2:.2f} for {' minus '.join(effect.levels)}")
    if sizes:
        yield f"Between strategy groups, η² was {listed(sizes)}. {_CIRCULAR}"


def _key_effect(effect: KeyEffect, children: Children) -> Table:
    rows = [
        [name, str(len(both)), *map(mean_sd, both.T), number(statistics.cohens_d(*both.T))]
        for name, both in key_effects.scores(effect, children).items()
    ]
    eta2, mean_square = key_effects.interaction(key_effects.differences(effect, children))
    caption = "Mean (SD), and Cohen's d between the two."
    if eta2 is not None:
        caption += f" The interaction has η² = {eta2:.2f} and a mean square of {mean_square:.2f}."
    return Table([effect.test.capitalize(), "Children", *effect.levels, "d"], rows, caption)


def _gaze_blocks(children: Children, where: str) -> tuple[list[Content], list[Test], list[str]]:
    """Gaze has no part in making the groups, so it can be tested between them."""
    shares = {
        period: {
            name: known([entry.result.usable_gaze_to_d(period) for entry in members])
            for name, members in children.items()
        }
        for period in GAZE_PERIODS
    }
    if not any(len(values) for groups in shares.values() for values in groups.values()):
        return ["No child has usable gaze."], [], []
    rows = []
    for name, members in children.items():
        fitted = [entry.result.attention_to_d for entry in members if entry.result.attention_to_d]
        modelled = (mean_sd(known([each[test] for each in fitted])) for test in TESTS)
        looked = (mean_sd(groups[name]) for groups in shares.values())
        rows.append([name, str(len(fitted)), *looked, *modelled])
    caption = (
        "Mean (SD) of D's share of the dwell on features, over trials with gaze; training is in "
        "thirds. The last two columns are its share of attention by "
        f"{CHOSEN_MODEL}{_likeness(children)}."
    )
    tested, tests, texts = [], [], []
    for label, groups in list(zip(_PERIODS, shares.values(), strict=True))[2:]:
        anova, pairs = anova_and_tukey(groups)
        if not anova:
            tested.append([label, "the groups are too small, or do not vary", "–"])
            continue
        differing = "; ".join(
            f"{a} and {b}, {p_text(p)}" for (a, b), p in pairs.items() if p < ALPHA
        )
        result = f"{anova}, η² = {anova.effect_size:.2f}"
        tested.append([label, result, differing or "none"])
        measure = Outcome(f"gaze to D in {label.lower()}", primary=True)
        which = f" By Tukey's HSD these differed: {differing}." if differing else ""
        texts.append(f"Between strategy groups, {measure.label} gave {result}.{which}")
        tests.append(Test(measure, f"strategy: all{where}", anova))
        tests += [
            Test(measure, f"strategy: {a} - {b}{where}", Statistic("Tukey's HSD", p=p))
            for (a, b), p in pairs.items()
        ]
    header = ["Strategy", "With usable gaze", *_PERIODS, *(f"Model, {test}" for test in TESTS)]
    anovas = Table(["Period", "One-way ANOVA", "Groups that differ, by Tukey's HSD"], tested)
    return [Table(header, rows, caption), anovas], tests, texts


def _likeness(children: Children) -> str:
    results = (entry.result for members in children.values() for entry in members)
    pairs = [
        (result.attention_to_d[test], result.gaze_to_d[test])
        for result in results
        if result.attention_to_d
        for test in TESTS
    ]
    found = statistics.correlation(*statistics.complete_pairs(pairs))
    if found and found.r > 0.6:
        return f", which largely restates the gaze (r = {found.r:.2f})"
    return ""
