"""The forecast for a change-detection task."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

from gazespan.core.errors import InputError
from gazespan.core.streams import Stream, stream
from gazespan.paradigms.change_detection.planning import precision
from gazespan.paradigms.change_detection.planning.population import draw_people
from gazespan.paradigms.change_detection.planning.precision import CapacityForecast, DesignForecast
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.scoring.result import MIN_TRIALS
from gazespan.paradigms.paradigm import Paradigm
from gazespan.planning.estimates import SCALES, sample_needed
from gazespan.planning.population import described, shifted
from gazespan.planning.question import Question

_PEOPLE, _ADAPTIVE_PEOPLE = 2000, 600
# By the true value in which groups differ: the default difference, and the measures that show it.
_DIFFERENCES = {"k": 0.5, "attention": -0.1}
_MEASURES = {"k": ("k", "k_effective", "formula_k"), "attention": ("attention",)}
_ENOUGH = 0.8  # a design is warned of if fewer people than this get a value for K


def forecast(paradigm: Paradigm[ChangeDetectionProtocol], question: Question) -> CapacityForecast:
    question.refuse("mix", "compare", "inclusion")
    protocol, design = paradigm.protocol, paradigm.protocol.design
    if protocol.crossed.n_trials.sum() < MIN_TRIALS:
        raise InputError(
            f"No K is estimated from fewer than {MIN_TRIALS} trials. Raise design.trials_per_cell."
        )
    compared = question.measure or "k"
    difference = question.difference or _DIFFERENCES[compared]
    n_people = question.simulations or (_ADAPTIVE_PEOPLE if design.adaptive else _PEOPLE)
    people, first = draw_people(paradigm, question, n_people, compared)
    true = getattr(first, compared), shifted(compared, getattr(first, compared), difference)
    second = replace(first, **{compared: true[1]})
    rehearsal = question.rehearse(protocol, ())
    rng = stream(question.seed, Stream.BEHAVIOUR)

    def row(variant: ChangeDetectionProtocol, lead: str | None = None) -> DesignForecast:
        fits = precision.sessions(variant, (first, second), rng)
        known = precision.precision_of(fits[0], first)
        k_is_unknown = compared == "k" and 2 * known.estimated < 1 - known.at_chance
        lead = lead or ("k_effective" if k_is_unknown else compared)
        if people is not first:
            known = precision.measure(variant, people, rng)
        one, other = map(precision.scores_of, fits)
        # The precision is that of one condition, and the length is that of them all.
        n_trials = round(fits[0].design.n_trials.sum(axis=-1).mean())
        n_trials = n_trials if variant.design.adaptive else variant.n_trials
        return DesignForecast(
            **variant.design.model_dump(include={"set_sizes", "changes", "trials_per_cell"}),
            n_trials=n_trials,
            minutes=rehearsal.minutes(n_trials),
            **known.plain(),
            measure=lead,
            **sample_needed(one[lead], other[lead], difference, question, rng),
            per_group_by_measure={
                name: question.per_group_for(one[name], other[name], difference)
                for name in _MEASURES[compared]
            },
        )

    own = row(protocol)
    inseparable = own.separable < _ENOUGH * (1 - own.at_chance) or own.at_chance > 0.5
    ceiling = own.lower_bound > 1 - _ENOUGH
    better = precision.better_design(protocol, own, people, rng) if inseparable or ceiling else None
    in_group = described(vars(first))
    return CapacityForecast(
        simulations=n_people,
        population=described(vars(people)),
        differs_in=compared,
        group_sd=in_group[compared]["sd"],
        group_k_sd=in_group["k"]["sd"],
        difference=difference,
        **dict(own),
        per_group_without_error=question.per_group_for(*true, difference),
        completed=round(rehearsal.completed, 3),
        inseparable=inseparable,
        ceiling=ceiling,
        better_design=row(better) if better else None,
        by_trials=[own if v.design == design else row(v, own.measure) for v in _scaled(protocol)],
    )


def _scaled(protocol: ChangeDetectionProtocol) -> Iterator[ChangeDetectionProtocol]:
    design = protocol.design
    scales = (1,) if design.stop_at_width else SCALES[1:-1] if design.adaptive else SCALES
    for n in sorted({math.ceil(design.trials_per_cell * scale) for scale in scales}):
        with contextlib.suppress(InputError):  # too many trials, or too few for a rare kind
            variant = protocol.revised(design={"trials_per_cell": n})
            if variant.crossed.n_trials.sum() >= MIN_TRIALS:
                yield variant
