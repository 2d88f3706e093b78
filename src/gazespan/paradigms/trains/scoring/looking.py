"""How looking to D grows over training, trial by trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazespan.core.words import count
from gazespan.paradigms.trains.vocabulary import count_features, feature_columns_in
from gazespan.report.charts import BLUE, GREY, Figure, chart
from gazespan.report.section import Chart


def looking_to_d(children: Sequence[pd.DataFrame]) -> list[Chart]:
    """A chart from each child's scored trials; or none, if no training trial has gaze."""
    shares = pd.DataFrame([_shares(trials) for trials in children if "dwell_d" in trials])
    if shares.isna().all(axis=None):
        return []
    numbers, mean, error = shares.columns + 1, shares.mean(), shares.sem()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axhline(100 / count_features(children[0].columns), color=GREY, linestyle=":")
        axes.plot(numbers, mean, ".-", color=BLUE, clip_on=False)
        axes.fill_between(numbers, mean - error, mean + error, color=BLUE, alpha=0.2, lw=0)
        axes.set(xlabel="Training trial", title="Looks to D over training (%)", ylim=(0, 100))
        axes.locator_params(axis="x", integer=True)

    caption = "D's share of the gaze on the train. The dotted line is an even share."
    if len(shares) > 1:
        caption += f" Mean ± standard error, of {count(len(shares), 'child', 'children')}."
    return [chart(draw, caption)]


def _shares(trials: pd.DataFrame) -> np.ndarray:
    dwell = trials[feature_columns_in(trials, "dwell")].to_numpy(float)[
        trials["phase"] == "training"
    ]
    total = dwell.sum(axis=1)
    return 100 * dwell[:, 0] / np.where(total > 0, total, np.nan)
