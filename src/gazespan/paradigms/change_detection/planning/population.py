"""The people assumed for a change-detection task."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gazespan.core.streams import Stream, stream
from gazespan.models.capacity.people import People
from gazespan.paradigms.paradigm import Paradigm
from gazespan.planning.population import sd_with_room, spread
from gazespan.planning.question import Question

VARYING = ("k", "attention", "guess")


def draw_people(
    paradigm: Paradigm[Any], question: Question, n: int, compared: str = "k"
) -> tuple[People, People]:
    """The population as stated, and as the first group of a comparison.

    They differ where --set gives everyone the same value of what is `compared`. People are never so
    alike, and a sample size that assumed it would be far too small; so the group keeps the default
    spread unless --sd is given.
    """
    sds = question.true_sds(VARYING)
    rng = stream(question.seed, Stream.POPULATION)
    stated = paradigm.truth_model.for_protocol(paradigm.protocol, question.given)
    drawn = [paradigm.population(index, rng) for index in range(n)]
    default = {name: np.array([each[name] for each in drawn], float) for name in VARYING}
    ideal = np.array([each["guessing"] == "ideal" for each in drawn], float)
    if question.given.keys() & {"guessing", "guess", "uninformed"}:
        ideal[:] = stated["guessing"] == "ideal"

    def people(sds: Mapping[str, float]) -> People:
        values = {}
        for name in VARYING:
            mean = stated[name] if name in question.given else float(default[name].mean())
            if name in sds:
                values[name] = spread(name, mean, sds[name], n, rng)
            else:
                values[name] = np.full(n, mean) if name in question.given else default[name]
        lapsing = stated["uninformed"]
        uninformed = values["guess"] if lapsing is None else np.full(n, lapsing)
        return People(**values, uninformed=uninformed, ideal=ideal)

    population = people(sds)
    if compared in question.given and compared not in sds:
        sd = sd_with_room(compared, stated[compared], float(default[compared].std()))
        return population, people(sds | {compared: sd})
    return population, population
