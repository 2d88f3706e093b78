"""The [design] table: which kinds of trial a session has, and how many of each."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field, model_validator

from gazespan.core.settings import AnyCase, Number, Positive, Whole, added
from gazespan.paradigms.arrays.protocol import ArrayDesign


class DesignSettings(ArrayDesign):
    changes: list[Annotated[Whole, Field(ge=0)]]
    test: Annotated[Literal["whole", "lone", "cued"], AnyCase]
    adaptive: bool = added(False)  # then trials_per_cell is the mean over set sizes
    stop_at_width: Positive | None = added(None)  # of K's 95% interval
    change_rate: Annotated[Number, Field(gt=0, lt=1)] | None = added(None)
    hemifield: bool = added(False)
    confidence_levels: Annotated[Whole, Field(ge=2, le=9)] | None = added(None)
    item_cue: Annotated[Literal["pre", "retro"], AnyCase] | None = added(None)
    cue_validity: Annotated[Number, Field(gt=0, le=1)] = added(1)  # of the trials that cue one item
    neutral_share: Annotated[Number, Field(ge=0, lt=1)] = added(0)  # of all trials
    sequential: bool = added(False)
    distractors: Annotated[Whole, Field(ge=0, le=20)] = added(0)  # set sizes do not count them

    @property
    def largest_array(self) -> int:
        return max(self.set_sizes) + self.distractors

    @property
    def n_trials(self) -> int:
        return len(self.set_sizes) * len(self.changes) * self.trials_per_cell

    @property
    def cells(self) -> list[tuple[int, int]]:
        return [(size, changes) for changes in self.changes for size in self.set_sizes]

    @property
    def counts(self) -> dict[tuple[int, int], int]:
        """The trials in each cell. A change rate divides each set size's total anew."""
        if self.change_rate is None:
            return dict.fromkeys(self.cells, self.trials_per_cell)
        total, kinds = len(self.changes) * self.trials_per_cell, sorted(self.changes)[1:]
        changed = round(total * self.change_rate)
        shares = {kind: len(range(changed)[n :: len(kinds)]) for n, kind in enumerate(kinds)}
        return {cell: shares.get(cell[1], total - changed) for cell in self.cells}

    @property
    def actual_change_rate(self) -> float:
        """What `change_rate` comes to, in whole trials."""
        return sum(n for (_, changes), n in self.counts.items() if changes) / self.n_trials

    def by_validity(self, n_trials: int) -> dict[str, int]:
        """Divide a cell's trials among the validities. With no cue, the only one is ""."""
        if not self.item_cue:
            return {"": n_trials}
        neutral = round(n_trials * self.neutral_share)
        valid = round((n_trials - neutral) * self.cue_validity)
        invalid = {"invalid": n_trials - neutral - valid} if self.cue_validity < 1 else {}
        return {"valid": valid} | invalid | ({"neutral": neutral} if self.neutral_share else {})

    @property
    def validities(self) -> Counter[str]:
        """As `by_validity`, over all cells."""
        return sum((Counter(self.by_validity(n)) for n in self.counts.values()), Counter())

    @property
    def actual_validity(self) -> float:
        """What `cue_validity` comes to, in whole trials."""
        trials = self.validities
        return trials["valid"] / (trials["valid"] + trials["invalid"])

    @model_validator(mode="after")
    def _possible(self) -> DesignSettings:
        if len(set(self.cells)) < len(self.cells):
            raise ValueError("changes lists a number twice. List each once")
        if 0 not in self.changes or len(self.changes) < 2:
            raise ValueError("changes needs 0 (the same trials) and at least one more number")
        if max(self.changes) > min(self.set_sizes):
            raise ValueError(
                f"{max(self.changes)} items cannot change in an array of {min(self.set_sizes)}. "
                "Lower changes, or raise set_sizes"
            )
        if not all(self.counts.values()):
            raise ValueError(
                "at this change_rate a kind of trial never comes. Raise trials_per_cell"
            )
        if self.adaptive and self.change_rate:
            raise ValueError("an adaptive session sets its own change rate. Remove change_rate")
        if self.stop_at_width and not self.adaptive:
            raise ValueError("stop_at_width needs adaptive = true")
        if self.adaptive and len(self.set_sizes) < 2:
            raise ValueError("adaptive = true chooses among set_sizes. List more than one")
        return self

    @model_validator(mode="after")
    def _can_be_cued(self) -> DesignSettings:
        if not self.item_cue:
            return self
        if self.test == "whole":
            raise ValueError(
                "item_cue needs one item to be tested, or a trial with no change would be neither "
                "valid nor invalid. Use the partial-report task"
            )
        if self.adaptive:
            raise ValueError(
                "an adaptive session seeks one K, and a cue gives one for each validity. Remove "
                "adaptive or item_cue"
            )
        if self.cue_validity < 1 and 1 in self.set_sizes:
            raise ValueError("a cue to the only item cannot be invalid. Take 1 out of set_sizes")
        for n_trials in self.counts.values():
            if lacking := [kind for kind, n in self.by_validity(n_trials).items() if not n]:
                raise ValueError(
                    f"a cell of {n_trials} would have no {lacking[0]} trial. Raise trials_per_cell"
                )
        return self
