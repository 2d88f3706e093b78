"""The parts that every forecast's page shares."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gazespan.planning.estimates import GroupsForecast
from gazespan.planning.power import MOST_PER_GROUP
from gazespan.planning.question import Forecast, Question
from gazespan.report.charts import GREY, GROUP_STYLES, ORANGE, Axes, Figure, chart
from gazespan.report.section import Chart, Section, Stat, Table, number

Columns = Mapping[str, tuple[str, str]]  # by heading, a field of a forecast and its format

ERROR_COLUMNS = {
    "trials_per_cell": ("trials_per_cell", "d"),
    "Bias": ("bias", "+.2f"),
    "RMSE": ("rmse", ".2f"),
}
SETTING = "For a row's length, put its trials_per_cell under [design] in the protocol."
_RANGES = "Brackets and bars are 95% ranges of simulation error, which --simulations narrows."
LENGTH = (
    "The length runs from the first instruction to the last trial, at a simulated participant's "
    "pace. It leaves out set-up and calibration, and allows only seconds for each rest."
)


def headcount(n: int | None) -> str:
    return f"over {MOST_PER_GROUP:,}" if n is None else f"{n:,}"


def _range(row: GroupsForecast) -> str:
    """Empty where simulation error makes no difference."""
    low, high = row.per_group_range
    return f"{headcount(low)} to {headcount(high)}" if row.per_group and low != high else ""


def _count_and_range(row: GroupsForecast) -> str:
    return headcount(row.per_group) + (f" ({_range(row)})" if _range(row) else "")


def participants_stat(values: GroupsForecast, what: str) -> Stat:
    error = f"; {_range(values)} within simulation error" if _range(values) else ""
    return Stat("Participants", f"{headcount(values.per_group)} a group", f"for {what}{error}")


def population_text(
    population: Mapping[str, Mapping[str, float]], labels: Mapping[str, str], *more: str
) -> str:
    """Word K, attention, the other true values that have `labels`, and any `more` phrases."""
    parts = [
        "{} {mean:.2f} (SD {sd:.2f})".format(label, **population[name])
        for name, label in {"k": "K", "attention": "attention", **labels}.items()
    ]
    return f"The population: {', '.join([*parts, *more])}. Change it with --set and --sd."


def test_text(question: Question) -> str:
    return f"{question.power * 100:g}% power at a two-sided alpha of {question.alpha:g}"


def cells(row: Forecast, columns: Columns) -> list[str]:
    return [number(getattr(row, field), form) for field, form in columns.values()]


def growth_section(values: Any, charts: list[Chart], columns: Columns, key: str) -> Section:
    """The `charts`, and a table of the forecast `values`, whose `columns` the `key` explains."""
    table = growth_table(values.by_trials, values, columns, f"{key} {_RANGES}")
    return Section("As trials grow", [*charts, table])


def growth_table(
    rows: Sequence[GroupsForecast], own: GroupsForecast, columns: Columns, caption: str = ""
) -> Table:
    """Make a row for each design, with its length, `columns` and sample. `own` is picked out."""
    columns = {"Trials": ("n_trials", "d"), "Min": ("minutes", ".0f"), **columns}
    texts = [[*cells(row, columns), _count_and_range(row)] for row in rows]
    marked = [place for place, row in enumerate(rows) if row.n_trials == own.n_trials]
    return Table([*columns, "Per group"], texts, caption, marked)


def growth_chart(
    values: Any, lines: Mapping[str, str], label: str, caption: str, finish: Callable[[Axes], Any]
) -> Chart:
    """Plot fields of a forecast against the number of trials.

    Parameters
    ----------
    values
        The forecast, with `by_trials`.
    lines
        By its label, the field that each line shows. One with a FIELD_range gets bars.
    label, caption
        For the vertical axis, and for beneath the chart.
    finish
        Adds whatever else belongs on the axes.
    """

    def draw(figure: Figure) -> None:
        axes, rows = figure.subplots(), values.by_trials
        trials = [row.n_trials for row in rows]
        for (name, field), (colour, marker) in zip(lines.items(), GROUP_STYLES, strict=False):
            heights = np.array([getattr(row, field) for row in rows], float)
            ends = np.array([getattr(row, f"{field}_range", (None, None)) for row in rows], float)
            axes.plot(trials, heights, color=colour, marker=marker, label=name)
            axes.vlines(trials, *ends.T, color=colour, linewidth=1)
        axes.axvline(values.n_trials, color=GREY, linewidth=8, alpha=0.25)
        axes.set(xscale="log", xlabel="Trials", ylabel=label)
        axes.set_xticks(trials, list(map(str, trials)))
        finish(axes)
        axes.minorticks_off()
        if axes.get_legend_handles_labels()[1]:
            axes.legend(loc="lower right", bbox_to_anchor=(1.04, 0.98), ncols=3)

    caption += " The grey band marks this protocol."
    return chart(draw, caption, margins=(0.85, 0.5, 0.15, 0.3))


def participants_chart(values: Any, caption: str, better: GroupsForecast | None = None) -> Chart:
    """Plot the sample needed, above the one that perfect measurement would need."""

    def finish(axes: Axes) -> None:
        if better and better.per_group:
            axes.plot(better.n_trials, better.per_group, "D", color=ORANGE, label="Better design")
        if floor := values.per_group_without_error:
            axes.axhline(floor, color=GREY, linestyle="--", label="Perfect measurement")
        if floor and axes.get_ylim()[1] > 10 * floor:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:.0f}")
        else:
            axes.set_ylim(bottom=0)

    return growth_chart(values, {"": "per_group"}, "Participants in each group", caption, finish)
