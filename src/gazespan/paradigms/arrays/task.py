"""The paradigms that tasks with an array build on."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt, Item, Phase, Plan
from gazespan.core.rig import PixelBox, Screen
from gazespan.core.scene import Box, Scene, Shape, Text, message
from gazespan.gaze.courses.roles import GazeRoles
from gazespan.gaze.scoring.lapses import unseen
from gazespan.paradigms.arrays.conditions import conditions_of
from gazespan.paradigms.arrays.design import jittered, plan_by_set_size
from gazespan.paradigms.arrays.methods import Procedure
from gazespan.paradigms.arrays.protocol import ArrayProtocol
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.screens import require_room
from gazespan.store.reader import StoredSession

P = TypeVar("P", bound=ArrayProtocol)

_INSTRUCTIONS = Box(0, 0, 18, 14.5)
_TIMED_TRIALS, _TIMED_WITH_REPEATS = 120, 480
_SIDES = {"left": (-1.0, 0.0), "right": (1.0, 0.0)}


class ArrayTask(Paradigm[P]):
    """Gives a task its conditions, its screens of words, and the trials that went unseen."""

    factors = ("condition",)

    def protocol_for(self, item: Item) -> P:
        own = self.condition_protocol(item)
        if drawn := {str(name): item[name] for name in own.jitter if name in item}:
            return own.model_copy(update={"timing": own.timing.model_copy(update=drawn)})
        return own

    def condition_protocol(self, item: Item) -> P:
        """The protocol of the `item`'s condition, before any jitter."""
        return self._conditions.get(item.get("condition", ""), self.protocol)

    @cached_property
    def _conditions(self) -> dict[str, P]:
        return {each.label: each.protocol for each in conditions_of(self.protocol)}

    def words(self, phase: str, wording: str) -> Scene:
        """Return a display of the `wording` alone, which is stored under the name `phase`."""
        return Scene(phase, (Text(wording.format()),))

    def instructions(self, wording: str, **values: object) -> Scene:
        """Return a screen of the `wording`, filled in with `values`, above the keys to press."""
        return Scene("instructions", (Text(wording.format(**values), y=1.5, wrap=18), *self.footer))

    def illustrated(self, wording: str, picture: Iterable[Shape]) -> Scene:
        """Return a screen of instructions with the `wording` above a `picture`."""
        return Scene("instructions", (Text(wording.format(), y=5, wrap=18), *picture, *self.footer))

    def goodbye(self) -> Scene:
        return message(self.protocol.text.goodbye.format())

    @property
    def footer(self) -> tuple[Text, ...]:
        """What stands at the foot of every screen of instructions."""
        key = self.protocol.keys.advance.upper()
        return (Text(self.protocol.text.advance.format(advance_key=key), y=-6.8, height=0.45),)

    def check(self, screen: Screen) -> None:
        for each in self._conditions.values():
            region = Box(each.region.middle_x, 0, *each.display.region_deg)
            require_room(screen, region, "The array (display.region_deg)")
        require_room(screen, _INSTRUCTIONS, "The instruction screen")
        for name, levels in self.protocol.varied.items():
            is_timed = name.startswith("timing.")
            if is_timed and len({ms and screen.frames(ms) for ms in levels}) < len(levels):
                raise InputError(
                    f"Two levels of {name} would last the same number of frames at "
                    f"{screen.refresh_hz:g} Hz. Use multiples of {screen.frame_ms:.2f} ms."
                )

    @property
    def n_cells(self) -> float:
        return self.protocol.n_trials / self.protocol.design.trials_per_cell

    def abridged(self) -> tuple[P, int]:
        """Trials are so alike in length that some stand for all. More, if gaze can abort them."""
        protocol, design = self.protocol, self.protocol.design
        timed = _TIMED_WITH_REPEATS if protocol.fixation.enabled else _TIMED_TRIALS
        share = 1 if protocol.vary_by_block else min(1, max(timed, design.blocks) / design.n_trials)
        per_cell = math.ceil(design.trials_per_cell * share)
        short = protocol.revised(design={"trials_per_cell": per_cell})
        return short, protocol.n_trials - short.n_trials

    def target_of(self, item: Item) -> int | None:
        """The number of the `item`'s cued or tested place, if one is singled out."""
        return None

    def gaze_targets(self, phase: Phase) -> Mapping[str, PixelBox]:
        # After an arrow the cross is still the only AOI, but gaze may well follow the arrow.
        return super().gaze_targets(phase) if phase.name == "fixation" else {}

    def gaze_roles(self, attempt: Attempt) -> GazeRoles:
        item, number = attempt.item, self.target_of(attempt.item)
        return GazeRoles(
            curve=f"set size {item['set_size']}" if "set_size" in item else "",
            target=f"item_{number}" if number else None,
            towards=_SIDES.get(str(item.get("side"))),
        )

    def measures(self, session: StoredSession, attempt: Attempt) -> dict[str, Any]:
        assert attempt.gaze is not None
        shown = [phase for phase in attempt.phases if phase.name == "sample" and phase.aois]
        if not shown:  # an edited script may call it something else
            return {}
        samples, screen = session.samples(attempt), session.rig_of(attempt).screen
        # Where items come one after another, to see any of them is no lapse.
        return {"unseen": all(unseen(samples, p, screen, attempt.gaze.rate_hz) for p in shown)}

    @abstractmethod
    def describe_trial(self, words: Procedure[P]) -> Iterable[str]:
        """Sentences for the methods, on what followed the fixation cross."""

    def procedure(self, duration: Callable[..., str]) -> Iterator[str]:
        words = Procedure(self.protocol, duration)
        yield words.opening()
        yield from self.describe_trial(words)
        yield from (*words.varied(), *words.practice(), *words.fixation_control())


class SetSizeTask(ArrayTask[P]):
    """A task whose trials differ only in set size and condition. It need only draw one."""

    @abstractmethod
    def draw_item(self, protocol: P, set_size: int, rng: np.random.Generator) -> Item:
        """Draw from `rng` one trial of this `set_size`, by its condition's `protocol`."""

    def design(self, rng: np.random.Generator) -> Plan:
        return plan_by_set_size(self.protocol, lambda own, size: self._draw(own, size, rng), rng)

    def redraw(self, item: Item, rng: np.random.Generator) -> Item:
        return item | self._draw(self.condition_protocol(item), item["set_size"], rng)

    def _draw(self, protocol: P, set_size: int, rng: np.random.Generator) -> Item:
        item = self.draw_item(protocol, set_size, rng)
        return {"set_size": set_size} | item | jittered(protocol, rng)
