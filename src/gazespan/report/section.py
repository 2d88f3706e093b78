"""What a report is made of. Every string is plain text, and is escaped on the page."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stat:
    """A number in large type: `label` "Capacity K", `value` "3.1", `note` "95% 2.7 to 3.5"."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Chart:
    """Made by `report.charts.chart`. Neighbouring charts share a row where they fit."""

    render: Callable[[str, str], bytes]  # as "svg", "pdf" or "png", with a label on it
    caption: str
    width_in: float
    label: str = ""  # for its corner. A study marks figures of simulated data so

    def file(self, form: str) -> bytes:
        return self.render(form, self.label)

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.file('svg')).decode()}"


@dataclass(frozen=True)
class Link:
    text: str
    href: str


@dataclass(frozen=True)
class Table:
    """A table in a report.

    Parameters
    ----------
    header, rows
        The columns' headings, and each row's cells, as text.
    caption
        Goes with it.
    highlight
        The numbers of the rows to pick out, from 0.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Link]]
    caption: str = ""
    highlight: Sequence[int] = ()

    @property
    def least_letters(self) -> int:
        """Its width, with every cell wrapped at its spaces. A link may break anywhere."""
        columns = zip(self.header, *self.rows, strict=False)
        texts = (" ".join(str(c) for c in cells if not isinstance(c, Link)) for cells in columns)
        return sum(2 + max(map(len, text.split()), default=0) for text in texts)


@dataclass(frozen=True)
class Caution:
    """A paragraph that must not be missed."""

    text: str


@dataclass(frozen=True)
class Replay:
    """The player, with what `report.replay` makes for it."""

    trial_data: Mapping[str, Any]


Content = str | Caution | Chart | Table | Replay


@dataclass(frozen=True)
class Section:
    """A part of a report.

    Parameters
    ----------
    title
        Its heading.
    blocks
        Paragraphs as text, tables and charts, in order.
    folded
        Shut until it is clicked, for detail that few readers need.
    in_manuscript
        Whether a study's manuscript has its paragraphs.
    """

    title: str
    blocks: Sequence[Content]
    folded: bool = False
    in_manuscript: bool = False


def number(value: float | None, form: str = ".2f") -> str:
    """A figure for a cell or a sentence, with a dash where it is unknown."""
    return "–" if value is None else format(value, form)
