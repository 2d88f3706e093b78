"""A study's time courses: their figures, tests and sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gazespan.core.results import Outcome
from gazespan.core.words import count, listed
from gazespan.gaze.courses.confounds import pupil_caveat
from gazespan.gaze.courses.courses import BIAS, PUPIL, Courses, joined
from gazespan.gaze.courses.facts import CourseFacts, read_courses
from gazespan.group.clusters import MOST_FLIPS_PER_TEST
from gazespan.group.cohort import NO_GROUP, Findings, grouped
from gazespan.group.course_tests import GROUP, ZERO, Comparison, Found, comparisons, corrected
from gazespan.group.effects import Test
from gazespan.group.statistics import ALPHA, Statistic, p_text
from gazespan.lab.scoring.session_tables import TIME_COURSES
from gazespan.report.section import Caution, Chart, Content, Section, Table
from gazespan.report.time_courses import caption_of, courses_chart, label_of, pupil_methods
from gazespan.study.entries import Entry, Pool

_METHOD = "cluster permutation"
_NOT_WHEN = (
    "A cluster's span is a description only: the test does not show when a difference begins or "
    "ends."
)
_KINDS = {PUPIL: "pupil size", BIAS: "gaze bias", "looks": "looks to AOIs"}

_Tested = dict[Comparison, list[Found]]  # the tests that were run, and their clusters


@dataclass(frozen=True)
class _CohortCourses:
    pool: Pool
    courses: Courses  # a row for each session and condition
    sessions: list[CourseFacts]
    within: list[str]  # the labels that vary within people

    @property
    def has_pupil_window(self) -> bool:
        settings = (header.protocol["gaze"] for header in self.pool.headers)
        return any(
            w["signal"] == PUPIL for own in settings for w in own.get("windows", {}).values()
        )


def time_course_findings(pools: Sequence[Pool]) -> dict[Pool, Findings]:
    """Draw and test each pool's time courses. The tests are added to its cohort's.

    All the tests of a study are one family, except that simulated data are kept apart.
    """
    findings = {pool: Findings() for pool in pools}
    cohorts = list(filter(None, map(_read, pools)))
    for alike in grouped(cohorts, lambda each: each.pool.first.origin).values():
        planned = [comparisons(each.courses, each.within) for each in alike]
        n_tests = sum(map(len, planned))
        for cohort, own in zip(alike, planned, strict=True):
            findings[cohort.pool] = _findings(cohort, own, n_tests)
    return findings


def _read(pool: Pool) -> _CohortCourses | None:
    sessions = [
        (entry, facts)
        for entry in pool.entries
        if entry.included and entry.folder and (facts := entry.folder.scored.time_course)
    ]
    if not sessions:
        return None
    alike = max(grouped(sessions, lambda each: each[1].phase).values(), key=len)
    courses = joined([_of_session(entry, facts) for entry, facts in alike])
    known = {name: rows for name, rows in courses.signals.items() if not np.isnan(rows).all()}
    courses, crossed = replace(courses, signals=known), pool.cohort.crossed
    if not ({PUPIL, BIAS} & known.keys() or courses.looks):
        return None
    within = ["condition"]
    if not crossed.empty and courses.labels["condition"].isin(crossed.index).all():
        courses = replace(courses, labels=courses.labels.join(crossed, "condition"))
        within = list(crossed)
    return _CohortCourses(pool, courses, [facts for _, facts in alike], [*within, "visit"])


def _of_session(entry: Entry, facts: CourseFacts) -> Courses:
    assert entry.folder
    path = entry.folder.tables / TIME_COURSES.file
    table = pd.read_csv(path, dtype={"condition": str}, keep_default_na=False, na_values=[""])
    courses = read_courses(table).labelled(
        person=entry.person, group=entry.group, visit=entry.visit
    )
    for name in (BIAS, *courses.looks) if facts.gaze_fault else ():
        courses.signals.pop(name, None)
    return courses


def _findings(cohort: _CohortCourses, planned: Sequence[Comparison], n_tests: int) -> Findings:
    possible = [each for each in planned if corrected(each.least_p, n_tests) < ALPHA]
    tested = {comparison: comparison.run(n_tests) for comparison in possible}
    cohort.pool.cohort.tests.extend(_as_test(*each) for each in tested.items())
    found, notes = Findings(results=list(_results(tested))), list(_notes(cohort))
    blocks = [*_charts(cohort), *_interaction_charts(tested, cohort.sessions[0])]
    if planned:
        rows = [row for each in planned for row in _rows(each, tested.get(each), n_tests)]
        caption = f"Exploratory. p is corrected for all {count(n_tests, 'test')}. {_NOT_WHEN}"
        blocks.append(Table(["Time course", "Compared", "Cluster", "Result"], rows, caption))
        found.methods += _methods(planned, n_tests)
        notes[:0] = _parted(planned)
    else:
        blocks.append("There are too few people, or levels, to test the time courses.")
    if cohort.has_pupil_window:  # whose tests are written out elsewhere
        found.results += [block.text for block in blocks if isinstance(block, Caution)]
    found.methods += notes
    found.sections.append(Section(f"Time courses: {cohort.pool.cohort.title}", [*blocks, *notes]))
    return found


def _differing(clusters: Sequence[Found]) -> list[Found]:
    return [each for each in clusters if each.p < ALPHA]


def _methods(planned: Sequence[Comparison], n_tests: int) -> Iterator[str]:
    yield (
        "Time courses were tested by cluster permutation (Maris & Oostenveld, 2007), on people's "
        "means in 20 ms steps, with clusters formed at a two-sided p of .05 and weighed by their "
        f"sum of t, against up to {MOST_FLIPS_PER_TEST * n_tests:,} flips of people's signs. p was "
        f"Bonferroni-corrected for the study's {count(n_tests, 'such test')}, and doubled to allow "
        "for unequal numbers of trials."
    )
    if any(each.factor == GROUP for each in planned):
        yield (
            "Groups were compared by flipping the signs of people's distances from the overall "
            "mean (a wild bootstrap)."
        )
    if any(each.groups for each in planned):
        yield "Interactions with group were tested in that way, on each person's differences."


def _notes(cohort: _CohortCourses) -> Iterator[str]:
    """On what was left out, for both the page and the methods."""
    if PUPIL in cohort.courses.signals:
        yield pupil_methods(cohort.sessions)
    if n := sum(bool(each.gaze_fault) for each in cohort.sessions):
        yield f"Looks and bias leave out {count(n, 'session')} with faulty gaze."


def _results(tested: _Tested) -> Iterator[str]:
    telling, expected = [], []
    for comparison, clusters in tested.items():
        if own := [each for each in _differing(clusters) if not each.follows_displays]:
            telling.append(f"Exploratory: {_in_words(comparison, own[0])}")
        elif _differing(clusters):
            expected.append(_KINDS[comparison.kind])
    if telling:
        yield from (*telling, _NOT_WHEN)
    if expected:
        kinds = listed(dict.fromkeys(expected))
        yield f"Exploratory: Conditions with different displays also differed in {kinds}."
    if tested and not (telling or expected):
        yield "The exploratory tests of time courses found no difference."


def _charts(cohort: _CohortCourses) -> Iterator[Content]:
    """By condition; and by group and by visit, where there are several."""
    courses, facts = cohort.courses, cohort.sessions[0]
    labels = courses.labels.replace({GROUP: {"": NO_GROUP}})
    courses = replace(courses, labels=labels.assign(visit="visit " + labels["visit"]))
    people = _people(courses)
    varied = [name for name in ("condition", GROUP, "visit") if labels[name].nunique() > 1]
    for factor in varied or ["condition"]:
        own = courses.averaged(["person", factor])
        yield courses_chart(own, factor, facts, f"By {factor}. {caption_of(own, facts, people)}")
        if PUPIL in own.signals and (caveat := pupil_caveat(own, factor)):
            yield Caution(caveat)


def _interaction_charts(tested: _Tested, facts: CourseFacts) -> Iterator[Chart]:
    """Each group's curve at each level, for the signals and levels in which they interact."""
    for comparison, clusters in tested.items():
        if comparison.groups and (found := _differing(clusters)):
            factor, levels = comparison.factor, {name for each in found for name in each.levels}
            own = comparison.courses_at(levels)
            level = ("visit " if factor == "visit" else "") + own.labels[factor]
            labels = own.labels.assign(curve=own.labels[GROUP] + ", " + level)
            own = Courses(own.times_ms, {c.signal: own.signals[c.signal] for c in found}, labels)
            caption = f"By group and {factor}. {caption_of(own, facts, _people(own))}"
            yield courses_chart(own, "curve", facts, caption)


def _people(courses: Courses) -> str:
    return count(courses.labels["person"].nunique(), "person", "people")


def _parted(planned: Sequence[Comparison]) -> Iterator[str]:
    limits = {
        f"{' and '.join(pair)}, {ms:,.0f} ms": None
        for each in planned
        for pair in each.pairs
        if not each.groups and math.isfinite(ms := each.parting_ms(pair))
    }
    if limits:
        times = "; ".join(limits)
        yield f"Levels were compared only until their trials were in different phases ({times})."


def _compared(comparison: Comparison, levels: Sequence[str] = ()) -> str:
    if comparison.factor == ZERO:
        return "against zero"
    if not levels and len(comparison.pairs) == 1:
        levels = comparison.pairs[0]
    between = f", by group: {' - '.join(comparison.groups)}" if comparison.groups else ""
    return f"{comparison.factor}: {' - '.join(levels) or 'all'}{between}"


def _rows(
    comparison: Comparison, clusters: Sequence[Found] | None, n_tests: int
) -> Iterator[list[str]]:
    """One for each cluster that was found; or else one for the test, which may not have run."""
    whole = [_KINDS[comparison.kind], _compared(comparison), ""]
    if clusters is None:
        yield [*whole, f"too few people for {n_tests} tests"]
    elif not _differing(clusters):
        p = p_text(clusters[0].p) if clusters else "no cluster"
        yield [*whole, f"no difference found ({p})"]
    for found in _differing(clusters or ()):
        cluster = f"{'higher' if found.mass > 0 else 'lower'}; spans {_span(found)}"
        remark = "The displays differed too." if found.follows_displays else found.caveat
        result = f"{p_text(found.p)}. {remark}" if remark else p_text(found.p)
        yield [label_of(found.signal), _compared(comparison, found.levels), cluster, result]


def _span(found: Found) -> str:
    return f"about {found.from_ms:,.0f} to {found.to_ms:,.0f} ms"


def _in_words(comparison: Comparison, found: Found) -> str:
    way = "higher" if found.mass > 0 else "lower"
    claim = f"was {way} than zero"
    if comparison.groups:
        change, (first, second) = " less ".join(found.levels), comparison.groups
        claim = (
            f"showed an interaction of group and {comparison.factor}: {change} was {way} for "
            f"{first} than for {second}"
        )
    elif found.levels:
        first, second = found.levels
        claim = f"differed by {comparison.factor}, and was {way} for {first} than for {second}"
    return (
        f"The time course of {label_of(found.signal)} {claim} ({_METHOD}, {p_text(found.p)}; the "
        f"largest cluster spanned {_span(found)}). {found.caveat}"
    ).strip()


def _as_test(comparison: Comparison, clusters: Sequence[Found]) -> Test:
    """A test's row in statistics.csv is that of its largest cluster."""
    outcome = Outcome(f"time_course.{comparison.kind}", _KINDS[comparison.kind])
    if not clusters:
        return Test(outcome, _compared(comparison), Statistic(_METHOD, p=1.0))
    largest = clusters[0]
    statistic = Statistic(_METHOD, symbol="mass", statistic=largest.mass, p=largest.p)
    return Test(
        outcome, _compared(comparison), statistic, largest.p_uncorrected, not largest.caveat
    )
