"""What a planner asks, and the parts of the answer that every task has."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.results import Result
from gazespan.planning.power import Group, per_group, welch_power
from gazespan.report.section import Stat, number


@dataclass(frozen=True)
class Rehearsal:
    """A session's length, timed by running its script with a simulated participant."""

    seconds: float  # from the first screen to the end of the last trial
    n_trials: int
    completed: float  # the share of those that fixation control let through
    trial_s: float  # what one more planned trial adds, with its share of repeats
    n_cells: float | None = None  # the trials that each of design.trials_per_cell adds

    def minutes(self, n_trials: int) -> float:
        return round((self.seconds + (n_trials - self.n_trials) * self.trial_s) / 60, 2)

    def trials_in(self, minutes: float) -> int:
        return self.n_trials + round((60 * minutes - self.seconds) / self.trial_s)

    def per_cell(self, n_trials: float) -> int | None:
        """The design.trials_per_cell that comes nearest to `n_trials`, if the task has one."""
        return max(1, round(n_trials / self.n_cells)) if self.n_cells else None

    def nearest(self, n_trials: int) -> int:
        """The length nearest to `n_trials` that a protocol can ask for."""
        per_cell = self.per_cell(n_trials)
        return round(per_cell * self.n_cells) if per_cell and self.n_cells else n_trials


class Forecast(Result):
    """What `plan --json` gives: a session's `n_trials` and `minutes`. Subclass it to add more."""

    n_trials: int
    minutes: float

    @property
    def length(self) -> Stat:
        minutes = number(self.minutes, ".0f" if self.minutes >= 10 else ".1f")
        return Stat("Session", f"{minutes} min", f"{self.n_trials} trials, plus set-up and rests")


@dataclass(frozen=True)
class Question:
    """The options of `gazespan plan`.

    Parameters
    ----------
    task
        The task's name.
    rehearse
        Times a protocol. The blocks that it is given stay as they are when trials are added.
    given, sd, mix
        The values of --set, --sd and --mix, by name, as text.
    seed, compare, measure, difference, inclusion, power, alpha, simulations
        The options of these names. None means that one was not given.
    """

    task: str
    seed: int
    rehearse: Callable[[Protocol, Collection[str]], Rehearsal]
    given: Mapping[str, str] = field(default_factory=dict)
    sd: Mapping[str, str] = field(default_factory=dict)
    mix: Mapping[str, str] = field(default_factory=dict)
    compare: str | None = None
    measure: str | None = None
    difference: float | None = None
    inclusion: float | None = None
    power: float = 0.8
    alpha: float = 0.05
    simulations: int | None = None

    def __post_init__(self) -> None:
        if not 0.5 <= self.power <= 0.999:
            raise InputError(
                f"--power is from 0.5 to 0.999, not {self.power:g}. For 80%, give 0.8."
            )
        if not 1e-6 <= self.alpha <= 0.2:
            raise InputError(f"--alpha is from 0.000001 to 0.2, not {self.alpha:g}. Try 0.05.")
        if self.inclusion is not None and not 0.05 <= self.inclusion <= 1:
            raise InputError(f"--inclusion is a share from 0.05 to 1, not {self.inclusion:g}.")
        if self.difference is not None and not 0 < abs(self.difference) < math.inf:
            raise InputError(
                f"No study detects a difference of {self.difference:g}. "
                "Give --difference the smallest one that would matter."
            )

    def refuse(self, *options: str) -> None:
        """Raise InputError if the user gave one of these `options`, which would be ignored."""
        plan = f"{self.task} with --measure {self.measure}" if self.measure else self.task
        for option in filter(vars(self).get, options):
            raise InputError(f"--{option} does not apply to {plan}. Leave it out.")

    def per_group(self, sd: float, difference: float, n_tests: int = 1) -> int | None:
        """Return the participants that each of two groups needs for Welch's t test.

        Parameters
        ----------
        sd
            The SD of people's scores within a group.
        difference
            The difference between the groups' means.
        n_tests
            The number of tests that share alpha.
        """
        groups = Group(0, sd**2), Group(difference, sd**2)
        return per_group(welch_power, groups, difference, self.power, self.alpha / n_tests)

    def per_group_for(self, one: np.ndarray, other: np.ndarray, difference: float) -> int | None:
        """The same, for groups that score as `one` and `other` do, given a true `difference`."""
        groups = Group.of(one), Group.of(other)
        return per_group(welch_power, groups, difference, self.power, self.alpha)

    def true_sds(self, known: Collection[str]) -> dict[str, float]:
        """The values of --sd, which must be for the `known` true values."""
        if unknown := [name for name in self.sd if name not in known]:
            raise InputError(
                f"--sd knows no '{unknown[0]}' among the true values: {', '.join(known)}. For the "
                "SD of another outcome's scores, name that outcome in --measure too."
            )
        return {name: amount("--sd", name, text) for name, text in self.sd.items()}


def typed(name: str) -> str:
    """Spell a name for the command line: "gaze to D" is gaze_to_d."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def amount(option: str, name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{option} {name} takes a number from 0 up, such as 0.5, not '{text}'.")
    return value
