"""The analysis of continuous report: of sessions, of other labs' tables, and in plans."""

import importlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazespan.core import parallel
from gazespan.core.records import Attempt
from gazespan.paradigms.analysis import Analysis
from gazespan.paradigms.continuous_report.model.capacity import effective_capacity
from gazespan.paradigms.continuous_report.model.simulation import simulate
from gazespan.paradigms.continuous_report.options import WheelOptions
from gazespan.paradigms.continuous_report.running.protocol import WheelProtocol
from gazespan.paradigms.continuous_report.scoring.estimates import estimate
from gazespan.paradigms.continuous_report.scoring.report import score_of
from gazespan.paradigms.continuous_report.scoring.result import WheelResult
from gazespan.paradigms.continuous_report.tables import clean_rows
from gazespan.paradigms.score import Score
from gazespan.report.section import Stat

_FEW_PEOPLE = 50  # are fitted sooner than other processes can start


class WheelAnalysis(Analysis):
    read_table = staticmethod(clean_rows)

    def warm_up(self, protocol: WheelProtocol) -> None:
        importlib.import_module("scipy.optimize")

    def running_estimate(
        self, protocol: WheelProtocol, attempts: Sequence[Attempt]
    ) -> Sequence[Stat]:
        trials = pd.DataFrame(attempt.variables() for attempt in attempts)
        return score_of(estimate(trials, protocol.period_deg)).headline[:2]

    def simulate_capacity(
        self,
        protocol: WheelProtocol,
        k: np.ndarray,
        attention: np.ndarray,
        n_trials: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        sizes = np.resize(protocol.design.set_sizes, protocol.in_one_condition(n_trials))
        wheel = protocol.period_deg, protocol.wheel.separation_deg
        people = [(simulate(sizes, *wheel, *own, rng),) for own in zip(k, attention, strict=True)]
        return np.array(parallel.each(effective_capacity, people, 5 * _FEW_PEOPLE))

    def score_each(
        self, rows: pd.DataFrame, number: np.ndarray, task: str, options: WheelOptions
    ) -> list[Score]:
        period = rows["period_deg"].iloc[0]
        people = [
            (own[own["n_missed"] == 0], period, int(own["n_missed"].sum()))
            for _, own in rows.groupby(number)
        ]
        return list(map(score_of, parallel.each(estimate, people, _FEW_PEOPLE)))

    def shown(self, results: Sequence[WheelResult]) -> list[str]:
        names = ["n_trials", "mean_absolute_error_deg", "memory_sd_deg", "k_effective"]
        return [*names, "k", "k_low", "k_high", "k_status", "attention", "p_swap", "p_guess"]

    def cautions(
        self, scores: dict[str, Score], rows: pd.DataFrame, options: WheelOptions
    ) -> list[str]:
        mixtures = "Each set size's mixture (by_set_size) is in --json and --csv."
        return [mixtures, *super().cautions(scores, rows, options)]
