"""The trains task's charts. They take scored values, so one child's and a group's look alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL, Learning, Maps, Rates
from gazespan.paradigms.trains.scoring.screening import ITEM_LABELS
from gazespan.paradigms.trains.vocabulary import SCORED_TYPES, TESTS
from gazespan.report.charts import BLUE, GREY, GROUP_STYLES, INK, RED, SKY, Axes, Figure, chart
from gazespan.report.section import Chart

_MARKERS = (("o", INK), ("D", RED))
_PERCENT = ([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def name_columns(axes: Axes, names: Iterable[str], **style: Any) -> None:
    """Write the `names` under x = 0, 1 and so on. Ticks would take three times as long to draw."""
    axes.set_xticks([])
    below, *_ = axes.get_xaxis_text1_transform(5)  # points under the axis
    for place, name in enumerate(names):
        axes.text(place, 0, name, transform=below, **{"ha": "center", "va": "top", **style})


def learning_chart(learning: Learning) -> Chart:
    def draw(figure: Figure) -> None:
        axes, ends = figure.subplots(), learning.block_ends
        axes.axhline(0.5, color=GREY, linestyle=":")
        axes.plot(ends, np.array(learning.block_accuracy, float), "o-", color=BLUE)
        axes.set_xticks(ends[:: 1 + len(ends) // 10])
        axes.set_yticks(*_PERCENT)
        axes.set(xlabel="Training trial", title="Correct in training", ylim=(-0.04, 1.04))

    return chart(draw, "Accuracy in blocks of five trials. The dotted line is chance.")


def responses_chart(
    observed: Rates, predicted: Mapping[str, Rates], caption: str, errors: Rates | None = None
) -> Chart:
    """The paper's Figure 4, and d'. `predicted` maps up to two legend labels to models' rates."""

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 3, width_ratios=[4, 4, 2], gridspec_kw={"wspace": 0.24})
        items = {kind: ITEM_LABELS[kind].replace("-", "-\n", 1) for kind in SCORED_TYPES}
        items["new_d"] = ITEM_LABELS["new_d"]
        for axes, part, labels, title in zip(
            panels,
            (*TESTS, "d_prime"),
            (items, items, {"d": "novel D", "p": "novel P"}),
            ('Recognition: called "old"', "Categorization: followed D", "Recognition: d′"),
            strict=True,
        ):
            _draw_rates(axes, part, labels, observed, predicted, errors)
            axes.set_title(title)
        for axes in panels[:2]:
            axes.set_yticks(*_PERCENT)
            axes.set_ylim(0, 1.05)
        panels[2].axhline(0, color=GREY, linewidth=0.8)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="lower center", ncols=5)

    return chart(draw, caption, size=(9.6, 3.3), margins=(0.6, 0.85, 0.1, 0.3))


def _draw_rates(
    axes: Axes,
    part: str,
    labels: Mapping[str, str],
    observed: Rates,
    predicted: Mapping[str, Rates],
    errors: Rates | None,
) -> None:
    def heights(rates: Rates) -> np.ndarray:
        return np.array([rates[part][key] for key in labels], float)

    places = np.arange(len(labels))
    spread = None if errors is None else heights(errors)
    axes.bar(places, heights(observed), 0.7, yerr=spread, color=SKY, ecolor=BLUE, label="observed")
    for index, (name, rates) in enumerate(predicted.items()):
        marker, colour = _MARKERS[index]
        shifted = places + 0.2 * (index - (len(predicted) - 1) / 2)
        axes.plot(shifted, heights(rates), marker, color=colour, ms=5, label=name, clip_on=False)
    name_columns(axes, labels.values())
    axes.set_xlim(-0.6, len(labels) - 0.4)


def dwell_chart(dwell_s: Mapping[str, Sequence[float] | None], labels: Sequence[str]) -> Chart:
    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(labels))
        for index, (phase, means) in enumerate(dwell_s.items()):
            if means is not None:
                shifted = places + 0.27 * (index - 1)
                axes.bar(shifted, means, 0.27, color=GROUP_STYLES[index][0], label=phase)
        name_columns(axes, [label.replace(" ", "\n", 1) for label in labels], fontsize=9)
        axes.set_title("Mean dwell a trial (s)")
        axes.margins(y=0.2)
        axes.legend(loc="upper right", ncols=3, columnspacing=1, handlelength=1, borderpad=0)

    return chart(draw, "From the train's onset to the answer, on scored trials with gaze.")


def maps_chart(maps: Maps, labels: Sequence[str], caption: str) -> Chart:
    """The paper's Figures 5, D1 and D2. `labels` name the columns."""

    def draw(figure: Figure) -> None:
        memory, *tests = figure.subplots(1, 3, gridspec_kw={"wspace": 0.5})
        draw_map(memory, maps.memory_precision, labels, "Memory precision")
        memory.set_ylabel("Training trial")
        memory.locator_params(axis="y", integer=True, nbins=6)
        for axes, test in zip(tests, TESTS, strict=True):
            draw_map(axes, getattr(maps, test), labels, f"Discriminability in {test}")
            axes.set_yticks(range(1, len(labels) + 1), labels, fontsize=9)

    return chart(draw, caption, size=(9.6, 3.7), margins=(0.6, 0.85, 0.2, 0.5))


def draw_map(
    axes: Axes, cells: Any, labels: Sequence[str], title: str, top: float | None = None
) -> None:
    """A heat map with a column a feature, from 0 to `top` or its own maximum. None is grey."""
    values = np.array(cells, float)
    top = top or float(np.nan_to_num(values).max()) or 1.0
    extent = (-0.5, len(labels) - 0.5, len(values) + 0.5, 0.5)
    axes.set_facecolor(GREY)
    axes.imshow(
        values, "Blues", vmin=0, vmax=top, aspect="auto", interpolation="none", extent=extent
    )
    name_columns(axes, labels, rotation=45, ha="right", fontsize=9)
    axes.set_title(f"{title}\nwhite 0, darkest {top:.2g}")


def aic_chart(aic: Mapping[str, float], caption: str) -> Chart:
    """Each gaze model's AIC above the lowest, with the model chosen in advance picked out."""

    def draw(figure: Figure) -> None:
        axes, names = figure.subplots(), sorted(aic, key=lambda name: aic[name])
        above = [aic[name] - aic[names[0]] for name in names]
        colours = [RED if name == CHOSEN_MODEL else BLUE for name in names]
        axes.vlines(range(len(names)), 0, above, colors=colours)
        axes.scatter(range(len(names)), above, color=colours, clip_on=False, zorder=3)
        name_columns(axes, names, fontsize=9)
        axes.set(ylabel="AIC above the lowest", ylim=(0, max(10, 1.05 * above[-1])))

    return chart(draw, caption, size=(9.6, 2.5), margins=(0.65, 0.35, 0.1, 0.15))
