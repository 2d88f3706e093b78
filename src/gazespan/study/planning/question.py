"""What a planner asks: a protocol, a population and a comparison."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.rig import Rig
from gazespan.core.settings import validate
from gazespan.lab.tasks import Task


@dataclass(frozen=True)
class Question:
    """Its fields are the command's options; the mappings hold text as it was typed."""

    task: Task
    rig: Rig
    seed: int
    given: Mapping[str, str] = field(default_factory=dict)
    sds: Mapping[str, str] = field(default_factory=dict)
    mix: Mapping[str, str] = field(default_factory=dict)
    compare: str | None = None
    difference: float | None = None
    power: float = 0.8
    alpha: float = 0.05
    simulations: int | None = None

    def __post_init__(self) -> None:
        known = self.task.paradigm.truth_model.model_fields
        if unknown := [name for name in self.given if name not in known]:
            raise InputError(
                f"--set knows no '{unknown[0]}' for this task. Use: {', '.join(known)}."
            )
        if not 0.5 <= self.power <= 0.999:
            raise InputError(
                f"--power is from 0.5 to 0.999, not {self.power:g}. For 80%, give 0.8."
            )
        if not 1e-6 <= self.alpha <= 0.2:
            raise InputError(f"--alpha is from 0.000001 to 0.2, not {self.alpha:g}. Try 0.05.")
        if self.difference is not None and not 0 < abs(self.difference) < math.inf:
            raise InputError(
                f"No study detects a difference of {self.difference:g}. "
                "Give --difference the smallest one that would matter."
            )

    def refuse(self, *options: str) -> None:
        """An option that this task would ignore must not look as if it had been heeded."""
        values = {
            "sd": self.sds,
            "mix": self.mix,
            "compare": self.compare,
            "difference": self.difference,
        }
        for option in options:
            if values[option]:
                raise InputError(f"--{option} does not apply to {self.task.name}. Leave it out.")


def amount(option: str, name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{option} {name} takes a number from 0 up, such as 0.5, not '{text}'.")
    return value


def revised(task: Task, **tables: Mapping[str, Any]) -> Task:
    """The task with some settings changed. The protocol's validator may refuse them."""
    values = task.protocol.model_dump(mode="json")
    values |= {table: values[table] | dict(changes) for table, changes in tables.items()}
    protocol: Protocol = validate(task.paradigm.protocol_model, values, task.source)
    return replace(task, protocol=protocol)
