"""Matplotlib figures in the reports' one style."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import matplotlib
from matplotlib.axes import Axes as Axes
from matplotlib.figure import Figure as Figure
from rich.cells import cell_len

from gazespan.report.section import Chart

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
# A colour and a marker for each group in turn. No two of the first 42 have both the same.
GROUP_STYLES = [((BLUE, ORANGE, GREEN, PINK, RED, SKY)[n % 6], "os^vPX<"[n % 7]) for n in range(42)]


def width_in(label: str) -> float:
    """About how wide a label is, in inches, allowing for capitals and wide scripts."""
    lines = label.splitlines() or [""]
    return max(0.075 * cell_len(line) + 0.025 * sum(map(str.isupper, line)) for line in lines)


@dataclass(frozen=True)
class Legend:
    """A legend across the foot of a page-wide figure, with room for every name in full."""

    names: Sequence[str]

    @property
    def _labels(self) -> list[str]:
        return [textwrap.fill(name, 90) for name in self.names]

    @property
    def _columns(self) -> int:
        return max(1, int(9.4 / (0.7 + max(map(width_in, self._labels)))))

    @property
    def height_in(self) -> float:
        lines = max(len(label.splitlines()) for label in self._labels)
        return 0.1 + 0.22 * lines * -(-len(self.names) // self._columns) if lines else 0

    def draw(self, figure: Figure, title: str | None = None) -> None:
        """Name the labelled lines of the `figure`'s first axes, in order, under a `title`."""
        if any(self.names):
            lines, _ = figure.axes[0].get_legend_handles_labels()
            figure.legend(lines, self._labels, loc="lower center", ncols=self._columns, title=title)


def chart(
    draw: Callable[[Figure], object],
    caption: str,
    size: tuple[float, float] = (4.6, 3.1),
    margins: tuple[float, float, float, float] = (0.65, 0.5, 0.15, 0.3),
) -> Chart:
    """Draw a figure for a report.

    Parameters
    ----------
    draw
        Fills the matplotlib Figure that it is given.
    caption
        Goes beneath it.
    size
        Its width and height in inches. The page is 9.6 wide.
    margins
        Left, bottom, right and top, in inches. They are fixed because an automatic layout doubles
        the time that a participant waits for the report.
    """
    (width, height), (left, bottom, right, top) = size, margins
    with _styled():
        figure = Figure(figsize=size)
        figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
        draw(figure)
        corner = figure.text(1, 0, "", color=PINK, ha="right", va="bottom")

    @cache
    def render(form: str, label: str) -> bytes:
        file, dates = io.BytesIO(), {"CreationDate" if form == "pdf" else "Date": None}
        corner.set_text(label)
        with _styled():
            figure.savefig(file, format=form, metadata=dates | {"Creator": None})
        return file.getvalue()

    return Chart(render, caption, width)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # an SVG's text is drawn by the browser
        yield
