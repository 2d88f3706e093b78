"""A cohort's gaze measures, taken down the same path as a task's own outcomes.

They are a family of tests apart, so that they cost the task's own exploratory tests no power.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gazespan.core.gaze_measures import GazeMeasure
from gazespan.core.parts import Parts
from gazespan.core.results import Outcome, Result, UndeclaredResult
from gazespan.core.words import listed
from gazespan.group import reliability, sentences
from gazespan.group.cohort import Cohort, Findings, Member, grouped
from gazespan.group.summary import Summary
from gazespan.report.section import Caution, Content, Section


def gaze_findings(cohort: Cohort[Any]) -> Findings:
    """Describe and test the members' gaze measures. The tests are added to the cohort's."""
    members = [_with_gaze_as_result(member) for member in cohort.members]
    return _GazeSummary(replace(cohort, members=members)).findings()  # it shares `tests`


class _GazeResult(UndeclaredResult):
    caveats: Sequence[str] = ()

    def list_caveats(self) -> Sequence[str]:
        return self.caveats


def _with_gaze_as_result(member: Member[Any]) -> Member[Any]:
    measures, parts = member.gaze_measures, member.parts
    whole = {each.column: each.value for each in measures}
    caveats = [text for each in measures for text in each.caveats]
    conditions: dict[tuple[str, ...], Result] = {}
    for levels, name in zip(parts.conditions, parts.by_name, strict=True):
        values = {each.column: each.conditions.get(name) for each in measures}
        conditions[levels] = _GazeResult.model_validate(values)
    halves = [{each.column: each.halves[half] for each in measures} for half in (0, 1)]
    result = _GazeResult.model_validate({**whole, "caveats": caveats})
    return replace(member, result=result, parts=Parts(parts.factors, conditions, halves))


class _GazeSummary(Summary[Any]):
    @cached_property
    def declared(self) -> dict[str, GazeMeasure]:
        return {
            each.column: each for member in self.cohort.members for each in member.gaze_measures
        }

    def list_outcomes(self) -> list[Outcome]:
        return [each.outcome for each in self.declared.values()]

    def findings(self) -> Findings:
        cohort, found = self.cohort, Findings()
        caveats = [
            cohort.said_of(visit, text)
            for visit, members in cohort.visits.items()
            for text in sentences.caveats({member: [member.result] for member in members})
        ]
        blocks: list[Content] = [Caution(text) for text in caveats]
        cohort.tests.extend(tests := self.tests)
        if self.own:
            caption = "Exploratory. Each effect's p values are Holm-corrected over measures."
            blocks += self._means_and_tests(self.own, self._write_up_all(found), caption)
            blocks.append(reliability.split_half(cohort, list(self.own))[0])
            blocks.append(reliability.retest(cohort, self.own)[0])
        if tests:
            outcomes = grouped(tests, lambda test: test.outcome)
            labels = listed(outcome.label for outcome in outcomes)
            found.methods.append(
                f"Tests of gaze ({labels}) were exploratory. They were Holm-corrected for each "
                "effect, as a family of their own."
            )
            found.methods += [f"{o.heading}: {self.declared[o.name].meaning}" for o in outcomes]
        if found.results:
            found.results += caveats
        if blocks:
            found.sections.append(Section(f"Gaze measures: {cohort.title}", blocks, folded=True))
        return found
