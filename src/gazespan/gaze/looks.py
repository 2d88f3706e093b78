"""What fixations say about each area of interest: when it was first looked at, and how often."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from gazespan.core.results import Column, Columns
from gazespan.core.rig import PixelBox
from gazespan.gaze.areas import Areas, locate, places
from gazespan.gaze.fixations import Fixations

LOOK_COLUMNS: Columns = {
    "n_fixations": Column("Fixations that lay there."),
    "fixation_ms": Column("Their total duration.", "ms"),
    "first_look_ms": Column("From the onset to the first fixation there; 0 if under way.", "ms"),
    "n_visits": Column("Runs of fixations there, with none anywhere else between."),
    "n_transitions": Column("Visits that came straight from another AOI."),
}
_NO_LOOKS: dict[str, Any] = dict.fromkeys(LOOK_COLUMNS, 0) | {"first_look_ms": None}


class Look(NamedTuple):
    """A fixation, or the part of it that lies within one phase."""

    fixation: int  # its number, from 1
    onset_ms: float
    duration_ms: float
    x_px: float
    y_px: float
    aoi: str
    aoi_visit: int
    from_aoi: str | None  # where the fixation before lay, if this one begins a visit
    first_look_ms: float


def looks_in(
    fixations: Fixations, spans: Iterable[tuple[float, float, Areas]], screen: PixelBox
) -> Iterator[list[Look]]:
    """For each (onset, offset, areas). Phases in a row often share their areas."""
    rows = fixations.tolist()
    for named, alike in groupby(spans, key=lambda span: list(span[2].items())):
        areas = dict(named)
        names = places(areas)
        aois = [names[n] for n in locate(fixations["x"], fixations["y"], areas, screen).tolist()]
        for onset, offset, _ in alike:
            (numbers,) = ((fixations["end_s"] > onset) & (fixations["start_s"] < offset)).nonzero()
            yield _looks([(n, rows[n], aois[n]) for n in numbers.tolist()], onset, offset)


def _looks(found: list[tuple[int, Any, str]], onset: float, offset: float) -> list[Look]:
    visits: Counter[str] = Counter()
    looks: list[Look] = []
    firsts: dict[str, float] = {}
    for number, (start, end, x, y, _), aoi in found:
        before = looks[-1].aoi if looks else None
        visits[aoi] += aoi != before
        began = round(1000 * max(start - onset, 0), 1)
        lasted = round(1000 * (min(end, offset) - max(start, onset)), 1)
        first, came_from = firsts.setdefault(aoi, began), None if aoi == before else before
        looks.append(
            Look(
                number + 1,
                began,
                lasted,
                round(x, 1),
                round(y, 1),
                aoi,
                visits[aoi],
                came_from,
                first,
            )
        )
    return looks


def measures_by_area(looks: Iterable[Look], areas: Areas) -> dict[str, dict[str, Any]]:
    found = {name: _NO_LOOKS.copy() for name in places(areas)}
    for look in looks:
        own = found[look.aoi]
        own["n_fixations"] += 1
        own["fixation_ms"] = round(own["fixation_ms"] + look.duration_ms, 1)
        own["first_look_ms"], own["n_visits"] = look.first_look_ms, look.aoi_visit
        own["n_transitions"] += look.from_aoi in areas
    return found
