"""The means of a cohort's outcomes, as tables, sentences and a figure."""

import textwrap
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from gazespan.core.results import Outcome
from gazespan.core.words import listed
from gazespan.group import statistics
from gazespan.group.cohort import EVERYONE, NO_GROUP
from gazespan.group.statistics import Floats
from gazespan.report.charts import GROUP_STYLES, INK, Figure, chart, width_in
from gazespan.report.section import Chart, Table

Values = Mapping[Outcome, pd.DataFrame]  # each as `Cohort.values` gives it
Cell = tuple[str, str, str]  # a group, a visit and a condition

_PANELS_ACROSS = 3


def cells_of(values: Values) -> dict[Cell, dict[Outcome, Floats]]:
    """Split every outcome's values by group, visit and condition."""
    cells: dict[Cell, dict[Outcome, Floats]] = {}
    for outcome, table in values.items():
        for cell, own in table.groupby(["group", "visit", "condition"], sort=False)["value"]:
            cells.setdefault(cell, {})[outcome] = own.to_numpy()
    return dict(sorted(cells.items(), key=lambda pair: pair[0][0]))


def names_of(cells: Mapping[Cell, object]) -> list[str]:
    """Name each cell by what tells it from the others."""
    several_visits = len({visit for _, visit, _ in cells}) > 1
    no_group = NO_GROUP if any(group for group, _, _ in cells) else ""
    names = []
    for group, visit, condition in cells:
        parts = [group or no_group, f"visit {visit}" if several_visits else ""]
        parts.append(f"condition {condition}" if condition else "")
        names.append(", ".join(filter(None, parts)) or EVERYONE)
    return names


def means_table(values: Values, text: Callable[[Outcome, Floats], str], caption: str) -> Table:
    """A row for each cell and a column for each outcome. `text` sums up one cell's values."""
    cells, rows = cells_of(values), []
    for name, own in zip(names_of(cells), cells.values(), strict=True):
        sizes = sorted({len(each) for each in own.values()})
        people = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
        rows.append([name, people, *(text(o, own[o]) if o in own else "–" for o in values)])
    return Table(["Population", "People", *(each.heading for each in values)], rows, caption)


def mean_interval(outcome: Outcome, values: Floats) -> str:
    return statistics.mean_interval(values, *outcome.bounds)


def mean_sd(outcome: Outcome, values: Floats) -> str:
    return statistics.mean_sd(values)


def means_text(values: Values) -> Iterator[str]:
    """A sentence for each cell."""
    cells = cells_of(values)
    for name, own in zip(names_of(cells), cells.values(), strict=True):
        n, means = max(map(len, own.values())), []
        for outcome, each in own.items():
            words = [f"mean {outcome.label} was", mean_interval(outcome, each), outcome.unit]
            words.append(f"(n = {len(each)})" if len(each) < n else None)
            means.append(" ".join(filter(None, words)))
        yield f"For {'everyone' if name == EVERYONE else name} (n = {n}), {listed(means)}."


def means_chart(own: Values, tested: Values) -> Chart:
    """A panel for each outcome, with people's `own` values and the means of those `tested`."""
    cells, means = cells_of(own), cells_of(tested)
    groups = list(dict.fromkeys(group for group, _, _ in cells))
    names, across = names_of(cells), min(len(own), _PANELS_ACROSS)
    down = -(-len(own) // across)
    labels = [textwrap.fill(name, 40) for name in names]
    row_in = max(0.45, *(0.18 * len(label.splitlines()) + 0.08 for label in labels))

    def draw(figure: Figure) -> None:
        spacing = {"wspace": 0.1, "hspace": 0.75 / (row_in * len(cells))}
        panels = figure.subplots(down, across, sharey=True, squeeze=False, gridspec_kw=spacing)
        rng = np.random.default_rng(0)
        for axes, outcome in zip(panels.flat, own, strict=False):
            axes.set_xlabel(outcome.heading)
            for place, cell in enumerate(cells):
                colour, marker = GROUP_STYLES[groups.index(cell[0]) % len(GROUP_STYLES)]
                dots = cells[cell].get(outcome, np.array([]))
                size, alpha = (5, 0.7) if len(dots) < 300 else (2, 0.3)
                heights = place + rng.uniform(-0.3, 0.1, len(dots))
                axes.plot(dots, heights, marker, color=colour, ms=size, alpha=alpha, mew=0)
                scores = means.get(cell, {}).get(outcome, np.array([]))
                if len(scores) >= statistics.MIN_GROUP:
                    mean, low, high = statistics.mean_and_limits(scores, *outcome.bounds)
                    axes.plot([low, high], [place + 0.28] * 2, color=INK, solid_capstyle="butt")
                    axes.plot(mean, place + 0.28, "D", color=INK, ms=5)
        for spare in panels.flat[len(own) :]:
            spare.remove()
        panels[0, 0].set_yticks(range(len(cells)), labels)
        panels[0, 0].set_ylim(len(cells) - 0.4, -0.6)

    left = 0.4 + max(map(width_in, labels))
    height = down * (0.75 + row_in * len(cells)) - 0.15
    caption = "Dots are people's own values. Diamonds are estimated means, with 95% intervals."
    return chart(draw, caption, (9.6, height), (left, 0.5, 0.2, 0.1))
