"""The choices that a user can make when scoring."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ScoringOptions:
    # Change detection
    guessing: Literal["equal", "ideal"] = "equal"
    detection: Literal["continuous", "published"] = "continuous"
    by: tuple[str, ...] = ()  # --by: a separate fit for each level of these columns
    guess_by: str | None = None  # --guess-by: a guessing rate for each level; K and A shared
    # Trains
    thorough: bool = False
    feedback_dwell: bool = False  # --feedback-dwell: add looking during feedback to training
    # Tables
    columns: Mapping[str, str] = field(default_factory=dict)  # --column ROLE=NAME
    responses: Mapping[str, str] = field(default_factory=dict)  # --response CODE=MEANING|drop
