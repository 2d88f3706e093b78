"""The one path from a task's outcomes to a study's tests, tables, figures and sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import pandas as pd

from gazespan.core.parts import MAX_CONDITIONS
from gazespan.core.results import Outcome
from gazespan.core.words import count, listed, span
from gazespan.group import descriptives, reliability, sentences, statistics
from gazespan.group.cohort import Cohort, Findings, Member, R, grouped
from gazespan.group.comparisons import correct_exploratory, over_conditions, shared_conditions
from gazespan.group.descriptives import Values
from gazespan.group.effects import Effect, Test, tests_table
from gazespan.report.section import Content, Section, Stat

_MOST_LISTED = 30  # effects of one family, such as the pairs of conditions
_MOST_MEANS = 6  # of groups, beneath a headline


@dataclass(frozen=True)
class Rival:
    """Another account of an effect, which leaves a difference in some outcomes unsupported."""

    undermines: Sequence[str]  # those outcomes' names
    headline: Stat  # what did differ
    text: str  # the same, as words that follow "Between groups (b - a), "


class Summary(Generic[R]):
    """What a study says of one cohort. Subclass it to add what is particular to an analysis."""

    title = "Outcomes"
    means_caption = "Means, with 95% intervals."

    def __init__(self, cohort: Cohort[R]) -> None:
        self.cohort = cohort

    def list_outcomes(self) -> list[Outcome]:
        """Those that the result declares. For an undeclared result, every number in it."""
        results = [member.result for member in self.cohort.members]
        undeclared = pd.DataFrame([result.model_extra or {} for result in results])
        numbers = undeclared.select_dtypes(["number", "bool"])
        return [*results[0].list_outcomes(), *(Outcome(name) for name in numbers)]

    def fits(self, member: Member[R]) -> list[R]:
        """The results of one person that the study rests on."""
        return list(member.conditions.values()) if self.cohort.conditions else [member.result]

    def analysis_text(self) -> Iterable[str]:
        """Sentences for the methods, on how people's results were found."""
        return ()

    def own_values(self, outcome: Outcome) -> pd.DataFrame:
        """People's own values of an outcome."""
        return self.cohort.values(outcome)

    def to_test(self, outcome: Outcome) -> pd.DataFrame:
        """The values to test, which are people's own unless a model of the group gives better."""
        return self.own[outcome]

    def rival(self, effect: Effect, tests: Sequence[Test]) -> Rival | None:
        """Another account that explains these tests of one effect better, if there is one."""
        return None

    def remarks(self, visit: str) -> Iterator[str]:
        """Sentences that must go with the findings at one visit, in the manuscript too."""
        members = self.cohort.visits[visit]
        yield from sentences.caveats({member: self.fits(member) for member in members})
        flagged = {member.person for member in members if member.review_reasons}
        if self.primary and 0 < len(flagged) < len(members):
            people = self.at_visit(self.own[self.primary[0]], visit)
            if len(others := people.drop(flagged, errors="ignore")):
                shift = round(others.mean() - people.mean(), 2) + 0.0
                yield (
                    f"Without {count(len(flagged), 'session')} marked for review by a check of "
                    f"data quality, mean {self.primary[0].label} would move by {shift:+.2f}."
                )

    def headline(self, visit: str) -> Iterator[Stat]:
        """The mean of each primary outcome at one visit."""
        for outcome in self.leading:
            if len(values := self.at_visit(self.tested[outcome], visit)):
                yield self.mean_stat(outcome, visit, values)

    @cached_property
    def results(self) -> list[R]:
        """Everyone's `fits`."""
        return [result for member in self.cohort.members for result in self.fits(member)]

    @cached_property
    def own(self) -> Values:
        """People's own values, primary outcomes first. One that is never above 0 is left out."""
        outcomes = sorted(self.list_outcomes(), key=lambda outcome: not outcome.primary)
        every = {outcome: self.own_values(outcome) for outcome in outcomes}
        return {outcome: table for outcome, table in every.items() if table["value"].any()}

    @cached_property
    def tested(self) -> Values:
        return {outcome: self.to_test(outcome) for outcome in self.own}

    @cached_property
    def effects(self) -> dict[Effect, tuple[list[Test], Rival | None]]:
        """Each effect's tests, with any rival account of it."""
        tests = [test for pair in self.tested.items() for test in self.cohort.compare(*pair)]
        effects = {}
        for effect, own in grouped(tests, lambda test: test.effect).items():
            assert isinstance(effect, Effect)
            correct_exploratory(own)
            rival = self.rival(effect, own)
            for test in own:
                test.supported = not (rival and test.outcome.name in rival.undermines)
            effects[effect] = own, rival
        return effects

    @property
    def tests(self) -> list[Test]:
        return [test for own, _ in self.effects.values() for test in own]

    @property
    def primary(self) -> list[Outcome]:
        return [outcome for outcome in self.own if outcome.primary]

    @property
    def leading(self) -> list[Outcome]:
        """The outcomes that head the page."""
        return self.primary

    @property
    def means_span_conditions(self) -> bool:
        """Whether a mean over conditions means anything, and so may head the page."""
        return True

    @staticmethod
    def at_visit(values: pd.DataFrame, visit: str) -> pd.Series:
        """Each person's value at one visit, averaged over conditions."""
        people = over_conditions(values[values["visit"] == visit])
        return people.set_index("person")["value"]

    def mean_stat(self, outcome: Outcome, visit: str, values: pd.Series, note: str = "") -> Stat:
        notes = [f"n = {len(values)}{note}"]
        if len(values) >= statistics.MIN_GROUP:
            _, low, high = statistics.mean_and_limits(values.to_numpy(), *outcome.bounds)
            notes.insert(0, f"95% interval {span(low, high)}")
        name = self.cohort.at(self.cohort.title, visit)
        mean = f"{values.mean():.2f} {outcome.unit or ''}".strip()
        return Stat(f"Mean {outcome.label} in {name}", mean, "; ".join(notes))

    def _group_headline(self, visit: str) -> Iterator[Stat]:
        """Where groups were compared, that comparison leads: a mean over them describes nobody."""
        at = visit if len(self.cohort.visits) > 1 else ""
        effects = [e for e in self.effects if _in_full(e) and e.visit == at]
        # With three groups or more, the test of them all leads.
        effects = [e for e in effects if len(e.contrasts[0].levels) != 2] or effects
        for effect in effects[:1]:
            for test in self.effects[effect][0]:
                is_difference = test.found.estimate is not None
                if test.outcome in self.leading and (is_difference or self.means_span_conditions):
                    yield self._group_stat(test, effect.contrasts[0].levels, visit)

    def _group_stat(self, test: Test, groups: Sequence[str], visit: str) -> Stat:
        outcome, found = test.outcome, test.found
        values = self.tested[outcome].query("visit == @visit and group != ''")
        people = over_conditions(values[values["group"].isin(groups)] if groups else values)
        cells = people.groupby("group")["value"].agg(["mean", "size"])
        means = [f"mean {mean:.2f} in {name}, n = {n}" for name, mean, n in cells.itertuples()]
        notes = [found.test_text]
        if self.means_span_conditions and len(means) <= _MOST_MEANS:
            notes += means
        name, unit = self.cohort.at(self.cohort.title, visit), outcome.unit or ""
        if found.estimate is None:
            label = f"Groups' mean {outcome.label} in {name}"
            value = span(cells["mean"].min(), cells["mean"].max())
        else:
            label = f"Difference in {outcome.label}, {' less '.join(groups)}, in {name}"
            value, _, interval = found.interval_text.partition(" ")
            notes.insert(0, f"95% interval {interval.strip('[]').replace(', ', ' to ')}")
        if found.significant and not test.supported:
            notes.insert(0, f"the apparent difference is {value} {unit}".strip())
            return Stat(label, "not supported", "; ".join(notes))
        return Stat(label, f"{value} {unit}".strip(), "; ".join(notes))

    def findings(self) -> Findings:
        """Run the tests, add them to the cohort's, and write everything up."""
        cohort, found = self.cohort, Findings(methods=list(self.analysis_text()))
        if not self.own:
            found.summary.append(f"{cohort.title}: there are no numbers to summarise.")
            return found
        cohort.tests.extend(tests := self.tests)
        found.methods += self._methods(tests)

        for visit in cohort.visits:
            found.headline += (compared := list(self._group_headline(visit)))
            if not (compared and self.means_span_conditions):
                found.headline += self.headline(visit)
        primary = {outcome: self.tested[outcome] for outcome in self.primary}
        found.results += descriptives.means_text(primary or self.tested)
        shown = self._write_up_all(found)

        halves, reliable = reliability.split_half(cohort, list(self.own))
        retest, stable = reliability.retest(cohort, self.own)
        for number, visit in enumerate(cohort.visits):
            remarks = [*self.remarks(visit), reliable if number == 0 else ""]
            if text := " ".join(filter(None, remarks)):
                found.summary.append(f"{cohort.at(cohort.title, visit)}: {text}")
                found.results.append(cohort.said_of(visit, text))
        found.results += stable
        notes = [sentences.BRACKETS, sentences.DIFFERENCES] if tests else [sentences.BRACKETS]
        if any(not test.outcome.primary and not _in_full(test.effect) for test in shown):
            notes.append(sentences.OTHER_TESTS)
        found.results.append(" ".join(notes))
        found.cautions += [f"{cohort.title}: {text}" for text in self._cautions()]
        found.sections += [
            *self._sections(shown),
            Section(f"Reliability: {cohort.title}", [halves, retest], folded=True),
        ]
        return found

    def _methods(self, tests: Sequence[Test]) -> Iterator[str]:
        if any(table["condition"].any() for table in self.tested.values()):
            factors = "/".join(max(member.parts.factors for member in self.cohort.members))
            yield (
                f"Each level of '{factors}' was scored by itself, as a condition. Means and tests "
                "that name no condition are of the average over conditions."
            )
            orders = grouped(self.cohort.members, lambda m: (m.visit, *m.conditions))
            if len(orders) > len(self.cohort.visits) > 1 and all(len(key) == 2 for key in orders):
                yield "Where orders differed, visit and condition were adjusted for each other."
            if not self.cohort.crossed.empty:
                yield "A factor's main effect was its mean effect over the levels of the others."
        yield from sentences.tests_methods(tests)

    def _write_up_all(self, found: Findings) -> list[Test]:
        """Return the tests that were written out. Those of a large family are only counted."""
        families, shown = grouped(self.effects, lambda effect: effect.family), []
        for effect, (tests, _) in self.effects.items():
            if len(family := families[effect.family]) <= _MOST_LISTED:
                self._write_up(effect, found)
                shown += tests
            elif effect == family[0]:
                every = [test for each in family for test in self.effects[each][0]]
                primary = [test for test in every if test.outcome.primary]
                found.results.append(text := sentences.in_brief(effect, primary or every))
                if primary:
                    found.summary.append(f"{self.cohort.title}: {text}")
        return shown

    def _write_up(self, effect: Effect, found: Findings) -> None:
        """The manuscript gets every primary test. The top of the page gets the main ones."""
        (tests, rival), texts = self.effects[effect], []
        apparent = [test for test in tests if not test.supported and test.found.significant]
        if rival and apparent:
            labels = listed(test.outcome.label for test in apparent)
            texts.append(
                f"{sentences.opening(effect)}, {rival.text} These data therefore do not support "
                f"the apparent difference in {labels} ({sentences.each_result(apparent)})."
            )
        others = [test for test in tests if test not in apparent]
        if primary := [test for test in others if test.outcome.primary]:
            texts.append(sentences.in_words(effect, primary))
        found.results += texts
        if not (effect.group or effect.adjusted_for or effect.factors == ["covariate"]):
            found.summary += [f"{self.cohort.title}: {text}" for text in texts]
            if rival and any(test.outcome.primary for test in apparent):
                found.headline.append(rival.headline)
        explored = [
            test
            for test in others
            if not test.outcome.primary and (_in_full(effect) or test.found.significant)
        ]
        if explored:
            found.results.append(f"Exploratory: {sentences.in_words(effect, explored)}")

    def _cautions(self) -> Iterator[str]:
        cohort = self.cohort
        yield from cohort.small_groups(list(self.own))
        names = {name for member in cohort.members for name in member.conditions}
        if len(names) > 1 and not cohort.conditions:
            yield (
                f"the conditions are pooled, not compared. That takes up to {MAX_CONDITIONS} "
                "conditions, with people in more than one. If each person has one, give it as "
                "their group."
            )
        values = next(iter(self.own.values()))
        for visit, rows in values.groupby("visit", sort=False):
            if rows["condition"].nunique() > 1 and not shared_conditions(rows):
                yield (
                    f"{cohort.at('no condition is common to all the groups', str(visit))}. Groups "
                    "that share none may differ only because their conditions do."
                )
        sets = {frozenset(own) for _, own in values.groupby("visit")["condition"]}
        if len(sets) > 1 and not frozenset.intersection(*sets):
            yield (
                "no condition is common to all the visits. Between visits that share none, an "
                "effect of visit cannot be told from one of condition."
            )

    def _means_and_tests(self, own: Values, tests: Sequence[Test], caption: str) -> list[Content]:
        """A figure and tables for the outcomes in `own`. The `caption` is that of their tests."""
        tested = {outcome: self.tested[outcome] for outcome in own}
        blocks: list[Content] = [
            descriptives.means_chart(own, tested),
            descriptives.means_table(tested, descriptives.mean_interval, self.means_caption),
        ]
        if kept := [test for test in tests if test.outcome in own]:
            blocks.append(tests_table(kept, caption))
        return blocks

    def _sections(self, tests: Sequence[Test]) -> Iterator[Section]:
        kinds = {
            self.title: "Two-sided. A pair's p is Sidak-corrected; its interval is not.",
            "Exploratory measures": "Exploratory. Each effect's p values are Holm-corrected.",
        }
        for (title, caption), primary in zip(kinds.items(), (True, False), strict=True):
            own = {o: table for o, table in self.own.items() if o.primary == primary}
            if not own:
                continue
            blocks = self._means_and_tests(own, tests, caption)
            spread = "Mean (SD) of people's own values, to compare with other studies."
            blocks.append(descriptives.means_table(own, descriptives.mean_sd, spread))
            folded = bool(self.primary) and not primary
            yield Section(f"{title}: {self.cohort.title}", blocks, folded)


def _in_full(effect: Effect | str) -> bool:
    """Other effects are many, so their exploratory tests are written out only if significant."""
    return isinstance(effect, Effect) and effect.factors == ["group"] and not effect.adjusted_for
