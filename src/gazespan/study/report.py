"""The study's page: the findings first, then who was left out, then the detail."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from gazespan.core.protocol import differences, essentials
from gazespan.core.words import count, some
from gazespan.group.cohort import SIMULATED, Findings, grouped
from gazespan.group.gaze_measures import gaze_findings
from gazespan.group.reliability import between_tasks
from gazespan.group.sentences import untested_covariates
from gazespan.report.page import Page
from gazespan.report.section import Chart, Link, Section, Stat, Table
from gazespan.study.entries import Entry, Pool, Study, tally
from gazespan.study.methods import methods
from gazespan.study.output import session_report
from gazespan.study.time_courses import time_course_findings

_UNFOLDED_ROWS = 12


def study_page(study: Study, out: Path) -> Page:
    pools = study.pools
    analysed = [pool for pool in pools if pool.cohort.members]
    # Beside real sessions, simulated ones stay out of the top of the page.
    any_real = any(not pool.first.origin for pool in pools)
    leading = [pool for pool in pools if not (any_real and pool.first.origin)]
    unreadable = sum(not entry.task for entry in study.entries)
    top, folded, paragraphs = Findings([_people(leading, unreadable)]), [], []
    courses = time_course_findings(analysed)
    for pool in analysed:
        found = pool.paradigm.analyse(pool.cohort)
        found.results = found.results or list(found.summary)
        gaze = gaze_findings(pool.cohort)
        gaze.add(courses[pool])
        paragraphs.append(_text(f"Methods: {pool.cohort.title}", methods(pool, found, gaze)))
        found.add(gaze)
        own = _marked(found.sections, pool)
        results = found.results
        if pool not in leading:  # its cautions stay out of the top of the page
            results = [*results, *found.cautions]
        if results:
            paragraphs.append(_text(f"Results: {pool.cohort.title}", results))
        if pool in leading:
            top.headline += found.headline
            top.summary += found.summary
            top.cautions += found.cautions
            if untested := untested_covariates(pool.cohort):
                top.cautions.append(f"{pool.cohort.title}: {untested}")
            top.sections += own
        else:
            folded += [replace(section, folded=True) for section in own]
    for alike in grouped(analysed, lambda pool: pool.first.origin).values():
        sections = top.sections if alike[0] in leading else folded
        sections += between_tasks([pool.cohort for pool in alike])
    return Page(
        title=f"Study of {study.source.resolve().name}",
        subtitle=f"{count(len(study.entries), 'session')} · "
        + ", ".join(dict.fromkeys(pool.first.task for pool in pools)),
        simulated=_banner(study, any_real),
        cautions=[*top.cautions, *_cautions(study, pools), *study.notes],
        headline=top.headline,
        summary=list(dict.fromkeys(top.summary)),  # tasks may share a remark
        sections=[
            *(section for section in top.sections if not section.folded),
            *_exclusions(study, out),
            *(section for section in top.sections if section.folded),
            *paragraphs,
            _every_session(study, out),
            *folded,
        ],
    )


def _text(title: str, paragraphs: Sequence[str]) -> Section:
    return Section(title, paragraphs, folded=True, in_manuscript=True)


def _marked(sections: Iterable[Section], pool: Pool) -> list[Section]:
    """A figure of simulated data says so on its face, wherever it is pasted."""
    label, marked = "SIMULATED" if pool.first.origin else "", []
    for section in sections:
        blocks = [replace(b, label=label) if isinstance(b, Chart) else b for b in section.blocks]
        marked.append(replace(section, blocks=blocks))
    return marked


def _people(pools: Sequence[Pool], unreadable: int) -> Stat:
    included = [entry for pool in pools for entry in pool.cohort.members]
    n_sessions = unreadable + sum(len(pool.entries) for pool in pools)
    simulated = all(pool.first.origin == SIMULATED for pool in pools)
    return Stat(
        "Simulated participants" if simulated else "Participants",
        f"{len({entry.person for entry in included}):,}",
        f"{len(included):,} of {count(n_sessions, 'session')} analysed",
    )


def _banner(study: Study, any_real: bool) -> str:
    origins = [entry.origin for entry in study.entries if entry.origin]
    if not origins:
        return ""
    if any_real:
        return (
            f"Simulated, wholly or in their gaze: {len(origins):,} of {len(study.entries):,} "
            "sessions. They are shown apart, and enter no figure about the real ones."
        )
    if set(origins) == {SIMULATED}:
        return "No person took part."
    return "No eye tracker recorded the gaze in these sessions."


def _cautions(study: Study, pools: Sequence[Pool]) -> Iterator[str]:
    if excluded := [entry for entry in study.entries if not entry.included]:
        yield f"Excluded: {count(len(excluded), 'session')} ({tally(excluded)})."
    for pool in pools:
        if pool.first.script and pool.cohort.members:
            yield (
                f"{pool.cohort.title} ran the lab's own script. Check the methods against it: add "
                "what was shown and asked, and any practice, feedback or deadline."
            )
        if not pool.cohort.members:
            ((reason, _),) = Counter(each.exclusion_reason for each in pool.entries).most_common(1)
            yield f"{pool.cohort.title}: no session could be analysed. {reason}"
    if flagged := _flagged(study):
        yield (
            f"Marked for review, and included: {count(len(flagged), 'session')}. The report lists "
            "the reasons. --exclude-review leaves them all out, and --exclude leaves out one."
        )
    by_task = grouped(pools, lambda pool: (pool.first.task, pool.first.origin))
    for (task, _), alike in by_task.items():
        stored = [
            essentials(pool.first.folder.header.protocol) for pool in alike if pool.first.folder
        ]
        changed = sorted({name for other in stored for name in differences(stored[0], other)})
        if len({pool.first.script for pool in alike}) > 1:
            changed.append("the script")
        if len({pool.first.rig for pool in alike}) > 1:
            changed.append("the screen (--pool rig joins screens)")
        if len(alike) > 1:
            how = f" They differ in {some(changed)}." if changed else ""
            yield f"{task} has {len(alike)} versions, which are analysed apart.{how}"
    for pool in pools:
        screens = (header.rig.screen for header in pool.headers)
        if len({(screen.px_per_deg, round(screen.refresh_hz)) for screen in screens}) > 1:
            yield f"{pool.cohort.title} pools sessions from different screens; Methods lists them."


def _flagged(study: Study) -> list[Entry]:
    return [entry for entry in study.entries if entry.included and entry.review_reasons]


def _exclusions(study: Study, out: Path) -> Iterator[Section]:
    excluded = [entry for entry in study.entries if not entry.included]
    for title, entries in (("Excluded", excluded), ("Included, but to review", _flagged(study))):
        rows = []
        for entry in entries:
            reason = entry.exclusion_reason or " ".join(entry.review_reasons)
            origin = f"({entry.origin}) " if entry.origin else ""
            rows.append([_link(study, entry, out), origin + reason])
        if rows:
            table = Table(["Session", "Reason"], rows)
            yield Section(f"{title}: {len(rows):,}", [table], len(rows) > _UNFOLDED_ROWS)


def _every_session(study: Study, out: Path) -> Section:
    rows: list[list[str | Link]] = [
        [
            _link(study, entry, out),
            entry.group,
            entry.cohort,
            entry.result.brief(),
            entry.exclusion or ("included; review" if entry.review_reasons else "included"),
        ]
        for entry in study.entries
    ]
    table = Table(["Session", "Group", "Sample", "Result", "Status"], rows)
    return Section("Every session", [table], folded=True)


def _link(study: Study, entry: Entry, out: Path) -> str | Link:
    if entry.folder is None:
        return f"{entry.participant}, visit {entry.visit}" if entry.task else entry.source
    if entry.folder.report is None:
        return entry.source
    relative = session_report(study, entry, out)
    return Link(entry.source, quote(relative.as_posix(), errors="surrogateescape"))
