"""The sentences of a methods section that hold for every task with an array."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from gazespan.core.words import count, listed
from gazespan.paradigms.arrays.protocol import ArrayProtocol, PracticeToCriterion

P = TypeVar("P", bound=ArrayProtocol)


def in_degrees(degrees: float) -> str:
    return f"{degrees:g}°"


class Procedure(Generic[P]):
    """Words a `protocol` over all its conditions. `duration` words a time as it was shown."""

    def __init__(self, protocol: P, duration: Callable[..., str]) -> None:
        self._protocol, self._duration = protocol, duration
        self._every = protocol.by_condition()
        self._controlled = [each.fixation for each in self._every if each.fixation.enabled]

    # Parts of sentences.

    def either(self, value: Callable[[P], object]) -> str:
        """Its values over the conditions, without those that are empty."""
        found = dict.fromkeys(filter(None, map(value, self._every)))
        return listed(found, "or") if found else ""

    def where(self, has: Callable[[P], object], words: str) -> str:
        """The words, for something that may be in all conditions, in some or in none."""
        found = [bool(has(each)) for each in self._every]
        if not any(found):
            return ""
        return words if all(found) else f"{words} in some conditions"

    def lasting(self, name: Any) -> str:
        """A duration in [timing], with its jitter."""

        def of(own: P) -> str:
            ms, extra = getattr(own.timing, name), own.jitter.get(name, 0)
            shortest = self._duration(ms)
            return f"{shortest} to {self._duration(ms + extra)}" if extra else shortest

        return self.either(of)

    def delay(self) -> str:
        """The delay's duration, with any mask."""
        duration = self._duration

        def whole(own: P) -> str:
            ms, before, during = own.timing.delay_ms, own.timing.mask_after_ms, own.timing.mask_ms
            if extra := own.jitter.get("delay_ms"):
                return f"{duration(ms)} to {duration(ms + extra)}"
            return duration(before, during, ms - before - during) if during else duration(ms)

        def mask(own: P) -> str:
            before, during = own.timing.mask_after_ms, own.timing.mask_ms
            return f"{duration(during)} starting {duration(before)} into it" if during else ""

        return self.either(whole) + self.where(mask, f", with a mask of {self.either(mask)}")

    def deadline(self, within: str = "within") -> str:
        """The time allowed for an answer, in a task whose [timing] has `deadline_ms`."""

        def of(own: Any) -> str:
            return f"{own.timing.deadline_ms:g}" if own.timing.deadline_ms else ""

        return self.where(of, f", {within} {self.either(of)} ms")

    def length(self) -> str:
        """The numbers of trials and of blocks."""
        blocks = count(self._protocol.design.blocks, "block")
        return f"{count(self._protocol.n_trials, 'trial')} in {blocks}"

    # Whole sentences.

    def opening(self) -> str:
        has_blank = any(each.timing.iti_ms or "iti_ms" in each.jitter for each in self._every)
        blank = f"a blank of {self.lasting('iti_ms')} and " if has_blank else ""
        least = "at least " if self._controlled else ""
        cross = f"a fixation cross for {least}{self.lasting('fixation_ms')}"
        return f"Each trial began with {blank}{cross}."

    def sample(self, items: str, values: str, beside: str = "") -> str:
        """The sample of `items` ("squares") in their `values`. `beside` places the region."""
        either = self.either
        regions = either(lambda p: "{:g}° × {:g}°".format(*p.display.region_deg))
        most = f" and at most {either(lambda p: p.display.max_per_quadrant)} in a quadrant"
        return (
            f"Then {listed(sorted(self._protocol.design.set_sizes), 'or')} {items} of "
            f"{either(lambda p: in_degrees(p.display.item_deg))}, in {values}, appeared for "
            f"{self.lasting('sample_ms')} in a {regions} region{beside}, with centres at least "
            f"{either(lambda p: in_degrees(p.display.spacing_deg))} apart"
            f"{self.where(lambda p: p.display.max_per_quadrant, most)}."
        )

    def varied(self) -> Iterator[str]:
        for name, levels in self._protocol.varied.items():
            scope = "within" if name in self._protocol.vary else "between"
            yield f"The setting {name} varied {scope} blocks, and was {listed(levels, 'or')}."

    def practice(self) -> Iterator[str]:
        practice = self._protocol.practice
        amount = count(practice.trials, "trial")
        if isinstance(practice, PracticeToCriterion):
            amount = (
                f"up to {count(practice.max_rounds, 'round')} of {amount}, "
                f"until {practice.criterion:.0%} of a round were right"
            )
        if practice.trials:
            yield f"Practice came first, with feedback: {amount}."
            if (sizes := self._protocol.practice_sizes) != sorted(self._protocol.design.set_sizes):
                yield f"Its arrays had {listed(sizes, 'or')} items."

    def fixation_control(self) -> Iterator[str]:
        if self._controlled:
            radius = self.either(lambda p: p.fixation.enabled and in_degrees(p.fixation.radius_deg))
            yield (
                f"Trials on which gaze strayed more than {radius} from the cross "
                + self.where(lambda p: p.fixation.enabled, "were stopped and replaced")
                + f", up to {self._controlled[0].max_repeats} a block."
            )
