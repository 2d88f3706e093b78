"""The figures of Weichart et al. (2024), for a cohort's strategy groups."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from gazespan.core.words import count
from gazespan.group.statistics import MIN_GROUP, known, margin
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.scoring.figures import RANKED_FEATURES, draw_map, responses_chart
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL
from gazespan.paradigms.trains.study.key_effects import (
    CONTRASTS,
    OBSERVED,
    RATES,
    Child,
    Children,
    rates_of,
)
from gazespan.paradigms.trains.vocabulary import TESTS, count_features
from gazespan.report.charts import BLUE, INK, SKY, Figure, chart
from gazespan.report.section import Chart, Content

_MAP_CAPTIONS = {
    "memory_precision": "The paper's Figure 5: memory precision on each training trial (rows).",
    "recognition": "The paper's Figure D1: "
    "discriminability in recognition, by the novel feature (rows).",
    "categorization": "The paper's Figure D2: "
    "discriminability in categorization, by the novel feature (rows).",
}


def _error_bar(values: Floats) -> float:
    """The interval of two children would dwarf the axes."""
    return margin(values) if len(values) >= MIN_GROUP else np.nan


def attention_to_d(children: Children) -> Chart:
    even = 1 / count_features(next(e for own in children.values() for e in own).trials())

    def draw(figure: Figure) -> None:
        for axes, test in zip(figure.subplots(1, 2, sharey=True), TESTS, strict=True):
            for place, (name, members) in enumerate(children.items()):
                fits = (entry.result.models[name].params for entry in members)
                shares = np.array([params.get(f"alpha_d_{test[0]}", even) for params in fits])
                if len(shares):
                    axes.bar(place, shares.mean(), yerr=_error_bar(shares), color=BLUE, ecolor=INK)
            axes.axhline(even, color=INK, linestyle=":", linewidth=0.8)
            axes.set_xticks(range(len(children)), [name.replace("-", "\n") for name in children])
            axes.set(title=test.capitalize(), ylim=(0, 1), xlim=(-0.6, len(children) - 0.4))
        figure.axes[0].set_ylabel("Attention to D")

    caption = (
        "The paper's Figure A1: attention to D in each child's strategy model, with 95% intervals. "
        "The line is an even share."
    )
    return chart(draw, caption, (9.6, 2.6))


def key_effects(children: Children) -> Chart:
    def draw(figure: Figure) -> None:
        for axes, contrast in zip(figure.subplots(1, 2), CONTRASTS, strict=True):
            scores = contrast.scores(children, OBSERVED)
            for level, (label, colour) in enumerate(zip(contrast.levels, (BLUE, SKY), strict=True)):
                columns = [both[:, level] for both in scores.values()]
                means = [column.mean() if len(column) else np.nan for column in columns]
                places = np.arange(len(means)) + 0.36 * (level - 0.5)
                errors = list(map(_error_bar, columns))
                axes.bar(places, means, 0.36, yerr=errors, color=colour, ecolor=INK, label=label)
            axes.set_xticks(range(len(scores)), [name.replace("-", "\n") for name in scores])
            axes.set_xlim(-0.6, len(scores) - 0.4)
            axes.set_title(contrast.test.capitalize(), pad=22)
            axes.set_ylabel("d′" if contrast.test == "recognition" else "Share that followed D")
            if contrast.test != "recognition":
                axes.set(ylim=(0, 1.02), yticks=np.linspace(0, 1, 5))
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderpad=0)

    caption = (
        f"The two key interactions: means, with 95% intervals for groups of {MIN_GROUP} or more."
    )
    return chart(draw, caption, (9.6, 3.1), (0.65, 0.5, 0.15, 0.55))


def responses(children: Children) -> Iterator[Chart]:
    for name, members in children.items():
        if not members:
            continue
        predicted = {}
        if fitted := [entry for entry in members if CHOSEN_MODEL in entry.result.aic]:
            some = "" if fitted == members else f" (n = {len(fitted)})"
            predicted[f"model {CHOSEN_MODEL}{some}"] = _rates(fitted, CHOSEN_MODEL).mean()
        predicted[f"model {name}"] = _rates(members, name).mean()
        observed = _rates(members, OBSERVED)
        errors = observed.apply(lambda rates: _error_bar(known(rates)))
        caption = (
            f"{name}, {count(len(members), 'child', 'children')}: means with 95% intervals. "
            "For new-D items, categorization shows following most of the P features."
        )
        yield responses_chart(observed.mean(), predicted, caption, errors)


def _rates(entries: Sequence[Child], source: str) -> pd.DataFrame:
    """A summary of its columns can be indexed as `Rates` are."""
    return pd.DataFrame(rates_of(entries, source), columns=pd.MultiIndex.from_tuples(RATES))


def maps(children: Children) -> list[Content]:
    blocks: list[Content] = [
        f"Means over children, from model {CHOSEN_MODEL}. Each child's P features are ranked by "
        "how much they were looked at. Grey marks a row that no child met."
    ]
    for kind, caption in _MAP_CAPTIONS.items():
        means = {
            f"{name} (n = {len(members)})": _mean_map(
                [getattr(e.result.maps, kind) for e in members]
            )
            for name, members in children.items()
            if members
        }
        draw = partial(_draw_maps, means, rows_are_features=kind != "memory_precision")
        blocks.append(chart(draw, caption, (0.8 + 2.2 * len(means), 3.1), (0.7, 0.6, 0.1, 0.5)))
    return blocks


def _mean_map(own: Sequence[object]) -> Floats:
    """In a user's table, children may have had different numbers of training trials."""
    rows = pd.concat(pd.DataFrame(each, dtype=float) for each in own)
    return np.asarray(rows.groupby(level=0).mean())


def _draw_maps(means: dict[str, Floats], figure: Figure, rows_are_features: bool) -> None:
    top = max(float(np.nan_to_num(cells).max()) for cells in means.values())
    labels = RANKED_FEATURES[: next(iter(means.values())).shape[1]]
    panels = figure.subplots(1, len(means), sharey=True, squeeze=False)[0]
    for axes, (title, cells) in zip(panels, means.items(), strict=True):
        draw_map(axes, cells, labels, title, top)
    if rows_are_features:
        panels[0].set_yticks(range(1, len(labels) + 1), labels, fontsize=9)
