"""The figures of Weichart et al. (2024), for a cohort's strategy groups."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazespan.core.words import count
from gazespan.group.statistics import MIN_GROUP, known, margin
from gazespan.models.gcm.trials import Floats
from gazespan.paradigms.trains.scoring.figures import draw_map, responses_chart
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL
from gazespan.paradigms.trains.study import key_effects
from gazespan.paradigms.trains.study.key_effects import OBSERVED, RESPONSE_RATES, Child, Children
from gazespan.paradigms.trains.vocabulary import KEY_EFFECTS, TESTS, count_features
from gazespan.report.charts import BLUE, INK, SKY, Axes, Figure, chart
from gazespan.report.section import Chart, Content

_RANKED_FEATURES = ("D", "P 1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 10)))
_MAP_CAPTIONS = {
    "memory_precision": "5: memory precision on each training trial",
    "recognition": "D1: discriminability in recognition, by the novel feature",
    "categorization": "D2: discriminability in categorization, by the novel feature",
}


def _error_bar(values: Floats) -> float:
    """The interval of two children would dwarf the axes."""
    return margin(values) if len(values) >= MIN_GROUP else np.nan


def _draw_means(axes: Axes, groups: dict[str, Floats], shift: float = 0, **style: Any) -> None:
    """A bar for each strategy, with its interval."""
    means = [own.mean() if len(own) else np.nan for own in groups.values()]
    errors, places = list(map(_error_bar, groups.values())), np.arange(len(groups))
    axes.bar(places + shift, means, yerr=errors, ecolor=INK, **style)
    axes.set_xticks(places, [name.replace("-", "\n") for name in groups])
    axes.set_xlim(-0.6, len(groups) - 0.4)


def attention_to_d(children: Children) -> Chart:
    even = 1 / count_features(next(e for own in children.values() for e in own).trials())

    def shares(strategy: str, test: str) -> Floats:
        fits = (entry.result.models[strategy].params for entry in children[strategy])
        return np.array([params.get(f"alpha_d_{test[0]}", even) for params in fits])

    def draw(figure: Figure) -> None:
        for axes, test in zip(figure.subplots(1, 2, sharey=True), TESTS, strict=True):
            _draw_means(axes, {name: shares(name, test) for name in children}, color=BLUE)
            axes.axhline(even, color=INK, linestyle=":", linewidth=0.8)
            axes.set(title=test.capitalize(), ylim=(0, 1))
        figure.axes[0].set_ylabel("Attention to D")

    caption = (
        "The paper's Figure A1: attention to D in each child's strategy model, with 95% intervals. "
        "The line is an even share."
    )
    return chart(draw, caption, (9.6, 2.6))


def key_interactions(children: Children) -> Chart:
    def draw(figure: Figure) -> None:
        recognition, categorization = panels = figure.subplots(1, 2)
        for axes, effect in zip(panels, KEY_EFFECTS, strict=True):
            scores = key_effects.scores(effect, children)
            for level, (label, colour) in enumerate(zip(effect.levels, (BLUE, SKY), strict=True)):
                groups = {name: both[:, level] for name, both in scores.items()}
                _draw_means(axes, groups, 0.36 * (level - 0.5), width=0.36, fc=colour, label=label)
            axes.set_title(effect.test.capitalize(), pad=22)
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderpad=0)
        recognition.set_ylabel("d′")
        categorization.set(ylabel="Share that followed D", ylim=(0, 1.02), yticks=np.arange(5) / 4)

    caption = (
        f"The two key interactions: means, with 95% intervals for groups of {MIN_GROUP} or more."
    )
    return chart(draw, caption, (9.6, 3.1), (0.65, 0.5, 0.15, 0.55))


def responses(children: Children) -> Iterator[Chart]:
    for name, members in children.items():
        if not members:
            continue
        predicted = {}
        if fitted := key_effects.with_gaze_models(members):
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
    which = pd.MultiIndex.from_tuples([*RESPONSE_RATES, ("d_prime", "d"), ("d_prime", "p")])
    return pd.DataFrame(key_effects.rates_of(entries, list(which), source), columns=which)


def maps(children: Children) -> list[Content]:
    return [
        f"Means over children, from model {CHOSEN_MODEL}. Each child's P features are ranked by "
        "how much they were looked at. Grey marks a row that no child met.",
        *(_maps_chart(children, kind) for kind in _MAP_CAPTIONS),
    ]


def _maps_chart(children: Children, kind: str) -> Chart:
    means = {
        f"{name} (n = {len(own)})": _mean_map(own, kind) for name, own in children.items() if own
    }
    top = max(float(np.nan_to_num(cells).max()) for cells in means.values())
    labels = _RANKED_FEATURES[: next(iter(means.values())).shape[1]]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(means), sharey=True, squeeze=False)[0]
        for axes, (title, cells) in zip(panels, means.items(), strict=True):
            draw_map(axes, cells, labels, title, top)
        if kind in TESTS:
            panels[0].set_yticks(range(1, len(labels) + 1), labels, fontsize=9)

    caption = f"The paper's Figure {_MAP_CAPTIONS[kind]} (rows)."
    return chart(draw, caption, (0.8 + 2.2 * len(means), 3.1), (0.7, 0.6, 0.1, 0.5))


def _mean_map(entries: Sequence[Child], kind: str) -> Floats:
    """In a user's table, children may have had different numbers of training trials."""
    rows = pd.concat(pd.DataFrame(getattr(e.result.maps, kind), dtype=float) for e in entries)
    return np.asarray(rows.groupby(level=0).mean())
