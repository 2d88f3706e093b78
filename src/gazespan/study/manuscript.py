"""What a study hands to a manuscript: its figures, its tests and its text."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gazespan.core.words import unsigned_zeros
from gazespan.group.effects import STATISTICS_TABLE
from gazespan.report.page import Page
from gazespan.report.section import Chart, Section
from gazespan.store.derived import to_csv
from gazespan.study.entries import Study

_LABELS = ("task", "sample", "simulated")


def test_rows(study: Study) -> list[dict[str, Any]]:
    return [
        {"task": pool.first.task, "sample": pool.first.cohort, "simulated": bool(pool.first.origin)}
        | test.row()
        for pool in study.pools
        for test in pool.cohort.tests
    ]


def comparisons(study: Study) -> list[dict[str, Any]]:
    """The differences and slopes, for `--json`."""
    return [row for row in test_rows(study) if row["estimate"] is not None and row["p"] is not None]


def statistics_csv(study: Study) -> Iterator[str]:
    yield to_csv(pd.DataFrame(test_rows(study), columns=[*_LABELS, *STATISTICS_TABLE]))


def text(page: Page) -> str:
    """The methods, results and captions, and then every caution, so that none is lost."""
    parts = [f"SIMULATED. {page.simulated}"] if page.simulated else []
    for section in page.sections:
        if section.in_manuscript:
            parts += [section.title, *map(str, section.blocks)]
    captions = [
        f"Figure {number} (figures/{name}.pdf). {section.title}. {chart.caption}"
        for number, (name, section, chart) in enumerate(_charts(page), 1)
    ]
    if captions:
        parts += ["Figure captions", *captions]
    if page.cautions:
        parts += ["For the authors to settle before submitting", *page.cautions]
    return unsigned_zeros("\n\n".join(parts)) + "\n"


def figures(page: Page) -> Iterator[tuple[str, bytes]]:
    """By file name."""
    for name, _, chart in _charts(page):
        for form in ("svg", "pdf"):
            yield f"{name}.{form}", chart.file(form)


def _charts(page: Page) -> Iterator[tuple[str, Section, Chart]]:
    """Each figure in order, with its files' name and its section."""
    charts = [(s, block) for s in page.sections for block in s.blocks if isinstance(block, Chart)]
    for number, (section, chart) in enumerate(charts, 1):
        name = "-".join(re.findall(r"[a-z0-9]+", section.title.lower()))[:60]
        yield f"{number:02}-{name}", section, chart
