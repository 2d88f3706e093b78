"""What change localization adds to the analysis of the number right."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from gazespan.core.results import column
from gazespan.models.capacity.counts import MISSED_SENSITIVITY
from gazespan.models.capacity.equations import FORMULA_LEAST_SIZE
from gazespan.models.capacity.number_right import Kind
from gazespan.paradigms.change_localization.model import InformedGuessing, formula_k
from gazespan.paradigms.change_localization.protocol import ChangeLocalizationProtocol
from gazespan.paradigms.change_localization.tables import clean_rows
from gazespan.paradigms.number_right.analysis import (
    NumberRightAnalysis,
    Tallies,
    Values,
    mean_right,
    without,
)
from gazespan.paradigms.number_right.charts import over_the_session
from gazespan.paradigms.number_right.result import NumberRightResult
from gazespan.report.section import Section, Stat, Table, number


class LocalizationResult(NumberRightResult):
    formula_k: float = column(
        "K for someone who guesses among all the items, at set sizes of 4 and up, or the largest.",
        "items",
        label="formula's K",
    )
    accuracy: float = column("The share of right answers, averaged over set sizes.", bounds=(0, 1))

    @property
    def has_one_size(self) -> bool:
        return len(self.set_sizes) < 2

    def headline(self) -> list[Stat]:
        effective, k, attention = super().headline()
        formula = Stat("Formula's K", number(self.formula_k), "if guesses are among all items")
        accuracy = Stat("Accuracy", number(self.accuracy, ".0%"))
        return [k, formula, accuracy] if self.has_one_size else [effective, k, attention, formula]

    def explanation(self) -> list[str]:
        rule = (
            "K assumes that someone who sees no change among the items held guesses among the "
            "others. The formula's K assumes a guess among them all, and so is higher."
        )
        if self.has_one_size:
            return [
                f"{rule} One set size cannot tell capacity from attention, so both are the items "
                "held on an average trial, lapses included. Add a set size of 2 to tell them apart."
            ]
        if self.k_status == "range":
            return [f"{rule} To tell K from attention, add a set size of 2."]
        return [f"{rule} Effective capacity is attention times K."]


class LocalizationAnalysis(NumberRightAnalysis):
    model = InformedGuessing()
    result_model = LocalizationResult
    fewest_trials = 10
    read_table = staticmethod(clean_rows)
    misses_text = (
        "Slow answers are worse ones, so a trial with no answer counts as holding half as much as "
        "an answered one."
    )
    allowing_for_misses = ("k", "k_effective", "attention", "formula_k")

    def with_misses(self, kind: Kind, answered: np.ndarray, n_missed: np.ndarray) -> np.ndarray:
        n = answered.sum(axis=1, keepdims=True)
        missed = n_missed[:, None] / (n + n_missed[:, None]).clip(1)
        by_guessing = n * np.array([kind.set_size - 1, 1]) / kind.set_size
        return np.asarray(answered + missed * (1 - MISSED_SENSITIVITY) * (by_guessing - answered))

    def n_choices(self, protocol: ChangeLocalizationProtocol, set_size: int) -> int:
        return set_size

    def as_rows(self, trials: pd.DataFrame) -> pd.DataFrame:
        return trials.assign(n_choices=trials["set_size"], n_correct=trials["correct"].astype(int))

    def own_values(self, values: Values, tallies: Tallies) -> Values:
        accuracy = {kind.set_size: mean_right(trials) for kind, trials in tallies.items()}
        large = [size for size in accuracy if size >= min(FORMULA_LEAST_SIZE, max(accuracy))]
        own = {
            "accuracy": fmean(values["right_by_size"].values()),
            "formula_k": fmean(formula_k(size, accuracy[size]) for size in large),
        }
        if len(tallies) == 1:
            effective = {f"k{end}": values[f"k_effective{end}"] for end in ("", "_low", "_high")}
            return own | effective | without("attention")
        # Errors show attention only in an array that is easy enough to be always right.
        easiest = self.model.ceiling(min(accuracy))
        if easiest > 1 and values["k"] is not None and values["k_low"] < easiest:
            return own | without("attention") | {"k_status": "range"}
        return own

    def shown(self, results: Sequence[LocalizationResult]) -> list[str]:
        names = ["n_trials", "k", "k_low", "k_high", "k_status", "formula_k", "accuracy"]
        if all(result.has_one_size for result in results):
            return names
        return [*names, "k_effective", "k_effective_low", "k_effective_high", "attention"]

    def sections(self, result: LocalizationResult, trials: pd.DataFrame) -> list[Section]:
        accuracy = trials.groupby("set_size")["n_correct"].agg(["size", "mean"])
        rows = [
            [
                f"{size:g}",
                str(n),
                f"{p:.0%}",
                f"{1 / size:.0%}",
                f"{size * p - 1:.2f}",
                f"{formula_k(size, p):.2f}",
            ]
            for size, n, p in accuracy.itertuples()
        ]
        header = ["Set size", "Trials", "Right", "By guessing", "Items held", "Formula's K"]
        table = Table(header, rows, "Items held is set size × accuracy − 1.")
        session = over_the_session(trials, "Share right", 1 / trials["set_size"], 1)
        return [Section("Performance", [session, table])]

    def methods(self, results: Sequence[LocalizationResult]) -> list[str]:
        one_size = all(result.has_one_size for result in results)
        sentences = [
            f"With N items and accuracy p, {'K' if one_size else 'effective capacity'} was Np − 1, "
            "and at least 0, which assumes that people guess among the items they do not hold.",
            *self.set_sizes_text(results),
            "The formula's K was N(Np − 1)/(N − 1), which assumes a guess among all the items.",
        ]
        if one_size:
            return [*sentences, "With one set size, both include lapses of attention."]
        return [
            *sentences,
            f"It was the mean at set sizes of {FORMULA_LEAST_SIZE} and up, or else at the largest.",
            "K and attention (A) were posterior means under p = A min(K + 1, N)/N + (1 − A)/N, "
            f"with the priors {self.model.prior_text}. Attention was estimated where there was a "
            "set size of 2, or where K's interval lay above the smallest set size less 1.",
        ]
