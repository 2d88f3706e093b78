"""How the 21 gaze models fare over a cohort: the paper's Tables 3 to 6."""

import itertools
from collections.abc import Sequence

import numpy as np

from gazespan.core.words import count
from gazespan.group.statistics import cohens_d
from gazespan.models.gcm import GAZE_MODELS, MODELS
from gazespan.paradigms.trains.scoring.figures import aic_chart
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL
from gazespan.paradigms.trains.study import figures, key_effects
from gazespan.paradigms.trains.study.key_effects import OBSERVED, RESPONSE_RATES, Child, Children
from gazespan.paradigms.trains.vocabulary import KEY_EFFECTS, KeyEffect
from gazespan.report.section import Caution, Content, Section, Table, number

_STEP_LINK = (
    "AIC favours the step link (A). Its threshold can fall between any two of a child's dwell "
    "times, so it fits noise better than one parameter should, and in simulations it wins even "
    "summed over a group whose true model is C-B. Read C-B as the model chosen in advance, and do "
    "not take the lowest sum for the true model."
)


def gaze_model_sections(name: str, entries: Sequence[Child]) -> list[Section]:
    fitted = key_effects.with_gaze_models(entries)
    if not fitted:
        return [Section(f"Gaze models: {name}", ["No child has enough gaze to fit them."], True)]
    children = key_effects.by_strategy(fitted)
    lacking: list[Content] = []
    if len(fitted) < len(entries):
        missing = count(len(entries) - len(fitted), "child", "children")
        lacking.append(Caution(f"This leaves out {missing} with too little gaze for these models."))
    parts = {
        "Effects in the fitted responses, Tables 3, 4 and 6": _fitted_effects(children),
        "Summed AIC, Table 5": _summed_aic(fitted, children),
        "Attention maps, Figures 5, D1 and D2": figures.maps(children),
    }
    return [Section(f"{title}: {name}", [*lacking, *part], True) for title, part in parts.items()]


def _fitted_effects(children: Children) -> list[Content]:
    observed = (key_effects.differences(effect, children) for effect in KEY_EFFECTS)
    if all(key_effects.interaction(groups)[0] is None for groups in observed):
        return ["There are too few groups, or children in them, to compare."]
    return [
        "Each model was fitted to the very responses that made the groups, so it shows their "
        "differences even where gaze is unrelated to the answers. These sizes describe the fits. "
        "The test of the models is the one against controls.",
        *(_effects_table(effect, children) for effect in KEY_EFFECTS),
    ]


def _effects_table(effect: KeyEffect, children: Children) -> Table:
    def is_key(first: str, second: str) -> bool:
        return effect.wider_in in first and effect.wider_in not in second

    sources = (OBSERVED, *GAZE_MODELS)
    names = sorted(
        key_effects.differences(effect, children), key=lambda n: effect.wider_in not in n
    )
    pairs, rows = sorted(itertools.combinations(names, 2), key=lambda pair: not is_key(*pair)), []
    for source in sources:
        groups = key_effects.differences(effect, children, source)
        sizes = [
            key_effects.interaction(groups)[0],
            *(cohens_d(groups[a], groups[b]) for a, b in pairs),
        ]
        rows.append([source, *map(number, sizes)])
    headings = (f"{a} − {b} (key)" if is_key(a, b) else f"{a} − {b}" for a, b in pairs)
    caption = (
        f"The paper's Table {effect.paper_table}, and its Table 6 for the models that begin with "
        f"1: Cohen's d between groups, in {' minus '.join(effect.levels)}. "
        "η² is of all the groups. A group of one child has no SD, and so no d."
    )
    highlight = [0, sources.index(CHOSEN_MODEL)]
    return Table([effect.test.capitalize(), "Interaction η²", *headings], rows, caption, highlight)


def _error_of_fit(everyone: Sequence[Child], model: str) -> str:
    fitted, observed = (
        key_effects.rates_of(everyone, RESPONSE_RATES, s) for s in (model, OBSERVED)
    )
    return f"{np.sqrt(np.nanmean((fitted - observed) ** 2)):.3f}"


def _summed_aic(everyone: Sequence[Child], children: Children) -> list[Content]:
    sums = {
        model: [sum(e.result.aic[model] for e in members) for members in children.values()]
        for model in MODELS
    }
    totals = {model: sum(by_group) for model, by_group in sums.items()}
    order = sorted(totals, key=lambda model: totals[model])
    rows = [
        [
            model if model in GAZE_MODELS else f"{model} (gaze-free)",
            str(len(MODELS[model].bounds)),
            *(f"{aic:.0f}" if aic else "–" for aic in (*sums[model], totals[model])),
            f"{totals[model] - totals[order[0]]:.1f}",
            _error_of_fit(everyone, model),
        ]
        for model in order
    ]
    groups = [f"{name} (n = {len(members)})" for name, members in children.items()]
    caption = (
        "Links are training-test: A step, B linear, C softmax, D logistic, 1 perfect encoding. "
        "RMSE is of each child's fitted rates, by test and item type."
    )
    header = ["Model", "Parameters", *groups, "Total", "Above the lowest", "RMSE"]
    return [
        Caution(_STEP_LINK),
        aic_chart(
            {name: totals[name] for name in GAZE_MODELS},
            f"AIC summed over children, for the gaze models alone. {CHOSEN_MODEL} is in red.",
        ),
        Table(header, rows, caption, [order.index(CHOSEN_MODEL)]),
    ]
