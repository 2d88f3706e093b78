"""What a paradigm's scorer hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gazespan.report.section import Section, Stat


@dataclass(frozen=True)
class Score:
    """One session's result."""

    values: dict[str, Any]  # its entry in scores.json: JSON types only, None for "unknown"
    headline: Sequence[Stat] = ()  # at most three; they top the report and the terminal summary
    summary: Sequence[str] = ()  # what they mean, in a sentence or two
    concerns: Sequence[str] = ()  # reasons to review the session
    sections: Callable[[], Sequence[Section]] = tuple  # drawn only when a page is wanted


@dataclass(frozen=True)
class TableScores:
    """A user's table, scored."""

    results: list[dict[str, Any]]  # an entry per participant and condition, as in scores.json
    shown: Sequence[str]  # the keys worth a column in the terminal, in order
    notes: Sequence[str] = ()  # rows dropped, models that the design cannot support, and so on
