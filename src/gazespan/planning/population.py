"""How true values differ between the people whom a plan assumes."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from gazespan.core.errors import InputError
from gazespan.core.streams import Stream, stream
from gazespan.planning.question import Question, amount

Population = Mapping[str, tuple[float, float]]  # the mean and SD of `k` and of `attention`
# An analysis's `simulate_capacity`, with the protocol already given.
Simulate = Callable[[np.ndarray, np.ndarray, int, np.random.Generator], np.ndarray]

ADULTS: Population = {"k": (3.4, 0.8), "attention": (0.9, 0.075)}
_LEAST_SHIFT = 0.9  # of the difference asked for, once K is stopped at 0
# pydantic names a limit in either way, by whether a validator comes before it.
_LIMITS = {"minimum": "ge", "exclusiveMinimum": "gt", "maximum": "le", "exclusiveMaximum": "lt"}


def draw_people(question: Question, usual: Population, n: int) -> dict[str, np.ndarray]:
    """Draw the true values of `n` people: the `usual` ones, or as the `question` sets them."""
    rng, sds, people = stream(question.seed, Stream.POPULATION), question.true_sds(usual), {}
    for name, (mean, sd) in usual.items():
        if name in question.given:
            mean = amount("--set", name, question.given[name])
            sd = sd_with_room(name, mean, sd)
        people[name] = spread(name, mean, sds.get(name, sd), n, rng)
    return people


def sd_with_room(name: str, mean: float, sd: float) -> float:
    """The usual `sd` of the true value `name`, or less where a given `mean` is near a limit."""
    return min(sd, (mean if name == "k" else min(mean, 1 - mean)) / 2)


def shifted(name: str, values: np.ndarray, difference: float) -> np.ndarray:
    """People's true `values` of `name`, k or attention, with a mean higher by `difference`."""
    mean = values.mean()
    if name == "attention":
        # Everyone goes the same share of the way to 0 or to 1, so nobody passes either.
        if not 0 <= mean + difference <= 1:
            raise InputError(
                f"Mean attention is {mean:.2f}, and cannot change by {difference:g}. Give a "
                f"--difference from {0 - mean:.2f} to {1 - mean:.2f}, or --set attention=."
            )
        room = (1 if difference > 0 else 0) - values
        return np.asarray(values + room * difference / room.mean())
    moved = (values + difference).clip(0)
    if (moved.mean() - mean) / difference < _LEAST_SHIFT:
        raise InputError(
            f"A difference of {difference:g} from a mean K of {mean:.1f} would take many people "
            "below 0. Give a smaller --difference or --sd k=, or a higher --set k=."
        )
    return moved


def described(people: Mapping[str, np.ndarray]) -> dict[str, dict[str, float]]:
    """Give the mean and SD of each true value of these `people`."""
    return {
        name: {"mean": round(float(values.mean()), 3), "sd": round(float(values.std()), 3)}
        for name, values in people.items()
    }


def draw_one(
    name: str, mean: float, sd: float, field: FieldInfo, rng: np.random.Generator
) -> float:
    """Draw from `rng` one person's true value `name`, among people with this `mean` and `sd`.

    The limits of its `field` say whether it is a proportion. If not, it is normal, stopped at them.
    """
    schema = TypeAdapter(field.rebuild_annotation()).json_schema()
    schema = schema.get("anyOf", [schema])[0]
    limits = {_LIMITS.get(key, key): value for key, value in schema.items()}
    low = limits.get("ge", limits.get("gt", -math.inf) + 0.001)
    high = limits.get("le", limits.get("lt", math.inf) - 0.001)
    if 0 <= low < high <= 1:
        value = spread(name, mean, sd, 1, rng).item()
    else:
        _require_room(name, mean, sd, 0.6 * min(mean - low, high - mean))
        value = rng.normal(mean, sd)
    digits = None if schema.get("type") == "integer" else 4
    return round(float(np.clip(value, low, high)), digits)


def _require_room(name: str, mean: float, sd: float, most: float) -> None:
    if sd > most:
        raise InputError(
            f"--sd {name}={sd:g} is too wide for a mean of {mean:.2g}: many people would have "
            f"impossible values. Give less than {most:.2g}."
        )


def spread(name: str, mean: float, sd: float, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from `rng` the true value `name` of `n` people, with this `mean` and `sd`.

    K is normal, stopped at 0. Any other value is a proportion, and follows a beta distribution.
    """
    if name != "k" and mean > 1:
        raise InputError(f"{name} is a proportion, from 0 to 1, and cannot be {mean:g}.")
    if not sd:
        return np.full(n, mean)
    most = 0.6 * mean if name == "k" else 0.99 * (mean * (1 - mean)) ** 0.5
    _require_room(name, mean, sd, most)
    if name == "k":
        scores = rng.normal(size=n)
        return np.asarray(mean + sd * (scores - scores.mean()) / scores.std()).clip(0)
    size = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * size, (1 - mean) * size, n)
