"""The analysis of the train game, for tables from anywhere."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazespan.core import parallel
from gazespan.models import gcm
from gazespan.paradigms.analysis import Analysis
from gazespan.paradigms.score import Score
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.running.protocol import TrainsProtocol
from gazespan.paradigms.trains.scoring.result import ChildResult
from gazespan.paradigms.trains.scoring.score import score_trials
from gazespan.paradigms.trains.tables.rows import clean_rows
from gazespan.paradigms.trains.vocabulary import feature_columns_in
from gazespan.store.derived import DWELL_TABLE

_FEW = 11  # children, who take about as long to fit as two new processes take to start


class TrainsAnalysis(Analysis):
    scores_parts = False  # the models take a whole session
    read_table = staticmethod(clean_rows)

    def warm_up(self, protocol: TrainsProtocol) -> None:
        gcm.prepare(len(protocol.artwork.features))

    def score_each(
        self, rows: pd.DataFrame, number: np.ndarray, task: str, options: TrainsOptions
    ) -> list[Score]:
        jobs = [(own, options) for _, own in rows.groupby(number)]
        few = 1 if options.thorough else _FEW
        return parallel.each(_score_child, jobs, few, "Fitting models")

    def shown(self, results: Sequence[ChildResult]) -> list[str]:
        strategy = ["strategy", "strategy_margin", "strategy_determined"]
        return ["n_trials", "included", *strategy, "d_prime_d", "d_prime_p"]

    def dwell_table(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        if "dwell_d" not in rows:
            return None
        numbered = rows.assign(trial=rows.groupby(level=0).cumcount().to_numpy() + 1)
        dwells = feature_columns_in(rows, "dwell")
        long = numbered.melt("trial", dwells, "aoi", "s", ignore_index=False)
        aoi, ms = long["aoi"].str.removeprefix("dwell_"), (1000 * long["s"]).round(3)
        long = long.assign(phase="stimulus", aoi=aoi, dwell_ms=ms)
        return long.sort_values("trial", kind="stable")[list(DWELL_TABLE)]


def _score_child(rows: pd.DataFrame, options: TrainsOptions) -> Score:
    score = score_trials(rows, options)
    return Score(score.values, concerns=score.concerns)  # its charts need not leave the worker
