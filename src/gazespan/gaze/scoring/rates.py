"""How often saccades, microsaccades and blinks come, as gaze measures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gazespan.core.gaze_measures import ByTrial, GazeMeasure
from gazespan.core.parts import condition_names
from gazespan.gaze.events import Events
from gazespan.gaze.saccades import LARGEST_MICROSACCADE_DEG
from gazespan.gaze.scoring.session import GazeSession

_SACCADE_RATE = GazeMeasure(
    name="saccade_rate",
    label="saccade rate",
    unit="per s",
    meaning="Saccades of 1° or more, in each second of tracked gaze.",
    least=0,
)
_MICROSACCADE_RATE = GazeMeasure(
    name="microsaccade_rate",
    label="microsaccade rate",
    unit="per s",
    meaning="Microsaccades in each second of tracked gaze, in the trials that can show them.",
    least=0,
)
_BLINK_RATE = GazeMeasure(
    name="blink_rate",
    label="blink rate",
    unit="per min",
    meaning="Blinks in each minute for which the eyes were tracked or blinking.",
    least=0,
)
# Some blinks show only as a dip in gaze, which is about as large as a microsaccade.
_HIDDEN_BLINKS = "Gaze was too noisy to show every blink, so the blink rate may be too low"
_MOST_UNLIKE = 0.05  # the difference between conditions in a phase's share of the time
_UNLIKE_PHASES = (
    "Rates over whole trials may differ between conditions only because their phases differed in "
    "length"
)


def n_saccades(events: Events) -> int:
    """Smaller ones are left out, so the count is alike with microsaccades withheld or not."""
    return int(np.count_nonzero(events.saccades["amplitude_deg"] >= LARGEST_MICROSACCADE_DEG))


def event_rates(
    session: GazeSession, trials: pd.DataFrame, factors: Sequence[str]
) -> list[ByTrial]:
    """Return the three rates, or none for a session without gaze.

    `factors` are the columns of `trials` that make the conditions.
    """
    rates = list(_rates(session))
    if rates and factors and _phases_differ(session, trials, factors):
        for rate in rates:
            rate.declared.caveats.append(_UNLIKE_PHASES)
    return rates


def _phases_differ(session: GazeSession, trials: pd.DataFrame, factors: Sequence[str]) -> bool:
    """The eyes move more in some phases. So a longer delay alone lowers a trial's saccade rate."""
    condition = dict(zip(trials["trial"], condition_names(trials, factors), strict=True))
    phases = ((a.trial, p) for a in session.scored for p in a.phases if not session.is_aside(p))
    rows = [(condition[trial], phase.name, phase.measured_ms) for trial, phase in phases]
    table = pd.DataFrame(rows, columns=["condition", "phase", "ms"])
    ms = table.groupby(["condition", "phase"])["ms"].sum().unstack(fill_value=0)
    shares = ms.div(ms.sum(axis=1), axis=0)
    return bool((shares.max() - shares.min() > _MOST_UNLIKE).any())


def _rates(session: GazeSession) -> Iterator[ByTrial]:
    with_gaze = (attempt.trial for attempt in session.scored if attempt.trial in session.gaze)
    events = {trial: session.gaze[trial].counted for trial in with_gaze}
    events = {trial: each for trial, each in events.items() if each.tracked_s}
    if not events:
        return
    seconds = {trial: each.tracked_s for trial, each in events.items()}
    yield _rate(_SACCADE_RATE, {trial: n_saccades(each) for trial, each in events.items()}, seconds)
    yield _microsaccade_rate(events, seconds)
    minutes = {trial: (each.tracked_s + each.blinking_s) / 60 for trial, each in events.items()}
    blinks = _rate(_BLINK_RATE, {t: len(each.blinks) for t, each in events.items()}, minutes)
    if np.mean([each.is_noisy for each in events.values()]) > 0.5:
        blinks.declared.caveats.append(_HIDDEN_BLINKS)
    yield blinks


def _microsaccade_rate(events: Mapping[int, Events], seconds: Mapping[int, float]) -> ByTrial:
    reasons = Counter(filter(None, (each.no_microsaccades_because for each in events.values())))
    counts = {t: len(e.microsaccades) for t, e in events.items() if not e.no_microsaccades_because}
    caveats = []
    for reason, _ in reasons.most_common(1):
        caveats = [f"Because {reason}, some trials were left out of the microsaccade rate"]
        if reasons.total() > len(counts):  # the quietest few trials would not stand for the rest
            counts, caveats = {}, [f"Because {reason}, the microsaccade rate was withheld"]
    return _rate(_MICROSACCADE_RATE.model_copy(update={"caveats": caveats}), counts, seconds)


def _rate(declared: GazeMeasure, counts: Mapping[int, int], times: Mapping[int, float]) -> ByTrial:
    rates = {trial: n / times[trial] for trial, n in counts.items()}
    return ByTrial(declared.model_copy(deep=True), rates, times)
