"""Matplotlib figures in the reports' one style."""

from __future__ import annotations

import base64
import io
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gazespan.report.section import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # matplotlib takes half a second to import, and many commands draw nothing
    Axes = Figure = Any

# Okabe and Ito's colours, which survive colour blindness.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
RED, SKY, GREY, INK = "#d55e00", "#56b4e9", "#9aa3ad", "#1f2933"

_STYLE = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # labels hold users' words, which may contain "$"
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # left to itself, matplotlib measures every label to place a title
    "legend.frameon": False,
    "legend.fontsize": 9,
    "pdf.fonttype": 42,  # which journals accept, and editors can change
    "svg.fonttype": "none",
    "svg.hashsalt": "gazespan",
}
_postponed = ContextVar("postponed", default=False)


def style_of(group: str) -> tuple[str, str]:
    """A colour and a marker that follow from the group's name, and so suit every report."""
    colours, number = (BLUE, ORANGE, GREEN, PINK, RED, SKY), zlib.crc32(group.casefold().encode())
    return colours[number % 6], "os^vPX<"[number % 7]


def chart(
    draw: Callable[[Figure], object],
    caption: str,
    size: tuple[float, float] = (4.6, 3.1),
    margins: tuple[float, float, float, float] = (0.65, 0.5, 0.15, 0.3),
) -> Chart:
    """Let `draw` fill a figure of `size` inches; the page is 9.6 wide.

    `margins` are left, bottom, right and top, in inches. They are fixed because an automatic
    layout doubles the time that a participant waits for the report.
    """

    def render(form: str, label: str = "") -> bytes:
        import matplotlib
        from matplotlib.figure import Figure

        (width, height), (left, bottom, right, top) = size, margins
        file, dates = io.BytesIO(), {"CreationDate" if form == "pdf" else "Date": None}
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph")  # an SVG's text is drawn by the browser
            figure = Figure(figsize=size)
            figure.subplots_adjust(
                left / width, bottom / height, 1 - right / width, 1 - top / height
            )
            draw(figure)
            if label:
                figure.text(1, 0, label, color=PINK, ha="right", va="bottom", weight="bold")
            figure.savefig(file, format=form, metadata=dates | {"Creator": None})
        return file.getvalue()

    undrawn = Chart("", caption, size[0], render)
    return undrawn if _postponed.get() else drawn(undrawn)


def drawn(undrawn: Chart) -> Chart:
    assert undrawn.render is not None
    encoded = base64.b64encode(undrawn.render("svg", "")).decode()
    return replace(undrawn, source=f"data:image/svg+xml;base64,{encoded}")


@contextmanager
def postponed() -> Iterator[None]:
    """Charts made within are left for `drawn` to draw."""
    token = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(token)
