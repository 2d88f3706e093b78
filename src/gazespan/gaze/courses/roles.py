"""What a task says of a trial, so that time courses can be drawn for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from gazespan.core.scene import Point

TARGET = "target"


@cache
def kind_of(aoi: str) -> str:
    """item_1 is one of the items."""
    return re.sub(r"_\d+$", "s", aoi)


@dataclass(frozen=True)
class GazeRoles:
    """What a trial's AOIs mean, for its time courses.

    Parameters
    ----------
    curve
        The curve that the trial joins, where the session has no conditions.
    target
        The AOI of the cued or tested item. Bias is measured towards it.
    towards
        A direction, as (x, y) with y up, to measure bias in instead. (-1, 0) is a cue to the left.
    names
        What to call AOIs. Those of one name are pooled. By default, item_1 is one of the "items".
    last_phase
        The phase with which the time course ends. By default, it ends with the trial.
    """

    curve: str = ""
    target: str | None = None
    towards: Point | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    last_phase: str | None = None

    def name_of(self, aoi: str) -> str:
        return self.names.get(aoi) or kind_of(aoi)
