"""The sections of one child's report."""

from collections.abc import Sequence

from gazespan.models.gcm import GAZE_MODELS, STRATEGY_MODELS
from gazespan.models.gcm.fitting import DECISIVE_MARGIN
from gazespan.paradigms.trains.scoring import figures
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL, ChildResult
from gazespan.paradigms.trains.scoring.screening import ITEM_LABELS
from gazespan.paradigms.trains.scoring.wording import margin_text
from gazespan.paradigms.trains.vocabulary import ITEM_TYPES, TESTS
from gazespan.report.section import Content, Section, Table, number


def sections(values: ChildResult, feature_names: Sequence[str]) -> list[Section]:
    d_name, *p_names = feature_names
    labels = ["D" if d_name == "D" else f"{d_name} (D)", *p_names]
    parts = [
        Section("Responses", _responses(values)),
        Section("Strategy", _strategy(values)),
        Section("Learning and looking", _learning_and_looking(values, labels)),
        Section(f"Attention, by model {CHOSEN_MODEL}", _attention(values, labels)),
        Section("The 21 gaze models", _gaze_models(values)),
        Section("All fits and counts", _details(values), folded=True),
    ]
    return [part for part in parts if part.blocks]


def _tested(values: ChildResult) -> bool:
    return any(any(counts.values()) for counts in values.item_counts.values())


def _responses(values: ChildResult) -> list[Content]:
    if not _tested(values):
        return []
    predicted = {
        f"{name} ({role})": values.predicted[name]
        for name, role in ((values.strategy, "lowest AIC"), (CHOSEN_MODEL, "from gaze"))
        if name and name in values.predicted
    }
    caption = (
        "Only high-match items are old. On new-D items, the categorization bar is for following "
        f"most P features. d′ is {number(values.d_prime_d)} for a novel D and "
        f"{number(values.d_prime_p)} for a novel P, with the Snodgrass-Corwin correction, "
        "which caps it; with the paper's eight items a type, at 3.19."
    )
    if predicted:
        caption += (
            " The models notice only features never seen in training, so they call conflict items "
            "old exactly as often as high-match items."
        )
    return [figures.responses_chart(values.observed, predicted, caption)]


def _strategy(values: ChildResult) -> list[Content]:
    if values.strategy is None:
        return []
    aic = values.strategy_aic
    names = sorted(STRATEGY_MODELS, key=lambda name: aic[name])
    rows = [
        [
            name,
            *("selective" if code in name else "distributed" for code in ("SelR", "SelC")),
            f"{aic[name]:.2f}",
            margin_text(aic[name] - aic[names[0]]),
        ]
        for name in names
    ]
    return [
        Table(
            ["Model", "Recognition", "Categorization", "AIC", "Above the lowest"],
            rows,
            highlight=[0] if values.strategy_determined else [],
        ),
        f"The strategy is the model with the lowest AIC. With a margin under {DECISIVE_MARGIN:g} "
        "it is undetermined: in simulations of the published design, so narrow a winner is wrong "
        'about one time in three. "Distributed" means no evidence of selectivity, and can never '
        "win by more than 2.",
    ]


def _learning_and_looking(values: ChildResult, labels: Sequence[str]) -> list[Content]:
    blocks: list[Content] = []
    if values.learning.block_ends:
        blocks.append(figures.learning_chart(values.learning))
    gaze = values.gaze
    if not gaze or not any(gaze.mean_dwell_s.values()):
        return blocks
    blocks += [
        figures.dwell_chart(gaze.mean_dwell_s, labels),
        Table(
            ["Early training", "Middle", "Late", "Recognition", "Categorization"],
            [[number(share, ".0%") for share in gaze.d_share.values()]],
            f"D's share of the gaze on the train. An even share is {1 / len(labels):.0%}.",
        ),
    ]
    lost = "; ".join(
        f"{phase} {', '.join(map(str, numbers))}"
        for phase, numbers in gaze.trials_without_gaze.items()
        if numbers
    )
    if lost:
        blocks.append(
            f"Trials with no gaze on the train: {lost}. "
            f"The models are compared on {values.n_fitted or 0} of {values.n_trials} trials."
        )
    return blocks


def _attention(values: ChildResult, labels: Sequence[str]) -> list[Content]:
    maps = values.maps
    if maps is None or values.attention_to_d is None:
        return []
    ranked = [labels[feature] for feature in maps.feature_order]
    rows = []
    for test in TESTS:
        weights = map(number, getattr(maps, f"{test}_weights"))
        rows.append([test.capitalize(), *weights, number(values.attention_to_d[test], ".0%")])
    return [
        f"{CHOSEN_MODEL} is shown for every child, as the choice of Weichart et al. (2024). "
        "It turns gaze in training into memory precision, and gaze at test into decision weights. "
        "One child's responses fix D's share of attention fairly well, but not the parameters: "
        "compare features within a map, and make nothing of its overall level.",
        figures.maps_chart(
            maps,
            ranked,
            "P features run from most to least looked at. Discriminability joins memory precision "
            "and decision weight; a row holds the items whose novel feature is the one named, and "
            "is grey if there were none.",
        ),
        Table(
            ["Test", *ranked, "D's share of attention"],
            rows,
            "Mean decision weights, from 0 to 1. Attention is weight times memory precision.",
        ),
    ]


def _gaze_models(values: ChildResult) -> list[Content]:
    if values.maps is None:
        return []
    caption = (
        f"{CHOSEN_MODEL}, in red, was chosen in advance. Treat the leaders as near-ties: one "
        f"child's data cannot name a true model. Even where {CHOSEN_MODEL} made the responses it "
        "seldom comes first, and AIC favours the step link. Names give the training link, then the "
        "test link: A step, B piecewise linear, C softmax, D logistic, 1 perfect encoding."
    )
    return [figures.aic_chart({name: values.aic[name] for name in GAZE_MODELS}, caption)]


def _details(values: ChildResult) -> list[Content]:
    if not _tested(values):
        return []
    counts, observed = values.item_counts, values.observed
    header = ["Item type", 'Called "old"', "Followed D (new-D: most P features)"]
    rows = [
        [ITEM_LABELS[kind], *(_tally(observed[test][kind], counts[test][kind]) for test in TESTS)]
        for kind in ITEM_TYPES
    ]
    blocks: list[Content] = [Table(header, rows, "All-new-P items enter no fit.")]
    if values.models:
        rows = []
        for name, fit in values.models.items():
            params = ", ".join(f"{key} {value:.3g}" for key, value in fit.params.items())
            rows.append([name, f"{fit.nll:.2f}", f"{fit.aic:.2f}", params])
        caption = (
            "Many other parameter values fit about as well, so do not report these as estimates."
        )
        blocks.append(Table(["Model", "nll", "AIC", "Parameters"], rows, caption))
    return blocks


def _tally(rate: float | None, count: int) -> str:
    return "none shown" if rate is None else f"{rate * count:.0f} of {count}"
