"""The files that a session's EDF names for Data Viewer: each trial's timed areas and backdrop.

Their lines begin with milliseconds from the trial's first flip, written as negative numbers.
"""

import cmath
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise

from PIL import ImageColor

from gazespan.core.records import Attempt
from gazespan.core.rig import Screen
from gazespan.core.scene import Colour, Picture, Polygon, Rect, Shape, ink_on
from gazespan.core.settings import sha256
from gazespan.report.pictures import locator
from gazespan.store.derived import replace_file
from gazespan.store.layout import VIEWER
from gazespan.store.reader import StoredSession


def write_viewer_files(session: StoredSession) -> None:
    """Only for a session with an EDF. A stored trial never changes, so each is written once."""
    if not session.logged("tracker_file"):
        return
    folder, locate = session.folder / VIEWER, locator(session)

    @cache
    def copied(path: str) -> str | None:
        if not (source := locate(path)):
            return None
        name = f"{sha256(source)[:8]}{source.suffix}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
        return f"{VIEWER}/{name}"

    background = tuple(session.header.protocol["background"])
    for attempt in session.attempts:
        backdrop = folder / f"{attempt.trial}.dlf"
        if not backdrop.exists():
            screen = session.rig_of(attempt).screen
            replace_file(backdrop.with_suffix(".ias"), "".join(_areas(attempt)))
            replace_file(backdrop, "".join(_backdrop(attempt, screen, background, copied)))


def _ms(attempt: Attempt, time: float) -> int:
    return round(1000 * (attempt.phases[0].onset - time))


def _areas(attempt: Attempt) -> Iterator[str]:
    numbers: dict[str, int] = {}
    for phase in attempt.phases:
        span = f"{_ms(attempt, phase.onset)} {_ms(attempt, phase.offset) + 1}"
        for name, box in phase.aois.items():
            number = numbers.setdefault(name, len(numbers) + 1)
            yield f"{span} RECTANGLE {number} {_whole(*box)} {'_'.join(name.split())}\n"


def _backdrop(
    attempt: Attempt, screen: Screen, background: Colour, copied: Callable[[str], str | None]
) -> Iterator[str]:
    for phase in attempt.phases:
        onset = _ms(attempt, phase.onset)
        yield f"{onset} CLEAR {_whole(*background)}\n"
        for shape in phase.scene.shapes if phase.scene else ():
            for command in _drawn(shape, screen, ink_on(background), copied):
                yield f"{onset} {command}\n"


def _drawn(
    shape: Shape, screen: Screen, ink: Colour, copied: Callable[[str], str | None]
) -> Iterator[str]:
    """Data Viewer cannot draw text, or fill a polygon."""
    if isinstance(shape, Rect):
        verb = "DRAWBOX" if shape.outline else "FILLBOX"
        yield f"{verb} {_whole(*_rgb(shape.colour, ink), *screen.pixel_box(shape.box))}"
    elif isinstance(shape, Picture) and (path := copied(shape.path)):
        left, top, right, bottom = screen.pixel_box(shape.box)
        yield f"IMGLOAD TOP_LEFT {path} {_whole(left, top, right - left, bottom - top)}"
    elif isinstance(shape, Polygon):
        box, turn = shape.box, cmath.rect(1, -math.radians(shape.angle))
        turned = [complex(x * box.width, y * box.height) * turn for x, y in shape.corners]
        corners = [screen.to_pixels(box.x + each.real, box.y + each.imag) for each in turned]
        for start, end in pairwise([*corners, corners[0]]):
            yield f"DRAWLINE {_whole(*_rgb(shape.colour, ink), *start, *end)}"


def _rgb(colour: Colour | str | None, ink: Colour) -> Sequence[int]:
    """An earlier release ran with any of PsychoPy's colours, such as "red"."""
    if isinstance(colour, str):
        with suppress(ValueError):
            return ImageColor.getrgb(colour)[:3]
    return colour if isinstance(colour, tuple) and len(colour) == 3 else ink


def _whole(*numbers: float) -> str:
    return " ".join(str(round(each)) for each in numbers)
