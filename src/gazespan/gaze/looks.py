"""What fixations say about each area of interest: when it was first looked at, and how often."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gazespan.core.results import Column, Columns
from gazespan.core.rig import PixelBox
from gazespan.gaze.areas import ELSEWHERE, OFF_SCREEN, Areas
from gazespan.gaze.fixations import Fixations

LOOK_COLUMNS: Columns = {
    "n_fixations": Column("Fixations that lay there."),
    "fixation_ms": Column("Their total duration.", "ms"),
    "first_look_ms": Column("From the onset to the first fixation there; 0 if under way.", "ms"),
    "n_visits": Column("Runs of fixations there, with none anywhere else between."),
    "n_transitions": Column("Visits that came straight from another AOI."),
}


class Showing(NamedTuple):
    """A phase, or one part of a phase that comes in several. Times are in seconds."""

    onset: float
    offset: float
    areas: Areas
    zero: float  # from which its latencies run


class Look(NamedTuple):
    """A fixation, or as much of it as lies within one phase."""

    fixation: int  # its number, from 1
    onset_ms: float
    duration_ms: float
    x_px: float
    y_px: float
    aoi: str
    aoi_visit: int
    from_aoi: str | None  # where the fixation before lay, if this one begins a visit
    first_look_ms: float
    time_s: float


def looks_in(fixations: Fixations, showings: Iterable[Showing], screen: PixelBox) -> list[Look]:
    """Return the looks in one phase's `showings`, each with the area that it lay in."""
    looks: list[Look] = []
    latest: dict[str, Look] = {}  # by area
    for onset, offset, areas, zero in showings:
        places = areas.locate(fixations["x"], fixations["y"], screen).tolist()
        for number, (start, end, x, y, _) in enumerate(fixations.tolist(), 1):
            if not (start < offset and onset < end):
                continue
            aoi, start = areas.places[places[number - 1]], max(start, onset)
            began, lasted = round(1000 * (start - zero), 1), 1000 * (min(end, offset) - start)
            visit, came_from, first = 1, looks[-1].aoi if looks else None, began
            if came_from == aoi and looks[-1].fixation == number:  # it outlasted a showing
                looks[-1] = looks[-1]._replace(duration_ms=looks[-1].duration_ms + lasted)
                continue
            if came_from == aoi:
                visit, came_from, first = latest[aoi].aoi_visit, None, latest[aoi].first_look_ms
            elif aoi in latest:
                visit, first = latest[aoi].aoi_visit + 1, latest[aoi].first_look_ms
            latest[aoi] = Look(number, began, lasted, x, y, aoi, visit, came_from, first, start)
            looks.append(latest[aoi])
    return looks


def measures_by_area(looks: Sequence[Look], places: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return the values of `LOOK_COLUMNS` for each of these `places`."""
    never = {name: None if name == "first_look_ms" else 0 for name in LOOK_COLUMNS}
    measures: dict[str, dict[str, Any]] = dict.fromkeys(places, never)
    for name in {look.aoi for look in looks}:
        own = [look for look in looks if look.aoi == name]
        measures[name] = {
            "n_fixations": len(own),
            "fixation_ms": round(sum(round(look.duration_ms, 1) for look in own), 1),
            "first_look_ms": own[0].onset_ms,
            "n_visits": own[-1].aoi_visit,
            "n_transitions": sum(
                look.from_aoi not in (None, ELSEWHERE, OFF_SCREEN) for look in own
            ),
        }
    return measures
