"""What whole report adds to the analysis of the number right: lapses, and the order of answers."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from gazespan.core.results import column
from gazespan.models.capacity.goodness import POOR_FIT_P
from gazespan.models.capacity.number_right import Kind, Model
from gazespan.paradigms.arrays.result import POSITIVE
from gazespan.paradigms.number_right.analysis import (
    NumberRightAnalysis,
    Tallies,
    Values,
)
from gazespan.paradigms.number_right.charts import over_the_session
from gazespan.paradigms.number_right.result import NumberRightResult
from gazespan.paradigms.whole_report.model import GradedAttention
from gazespan.paradigms.whole_report.protocol import WholeReportProtocol
from gazespan.paradigms.whole_report.tables import clean_rows
from gazespan.report.charts import BLUE, GREY, SKY, Figure, chart
from gazespan.report.section import Chart, Content, Section, Stat, Table, number

MOST_IN_A_LAPSE = 1  # right answers, as Adam et al. (2015) define a lapse
LEAST_SIZE_FOR_A_LAPSE = 4  # with fewer items, one right answer is no sign of a lapse


class WholeReportResult(NumberRightResult):
    mean_correct: float = column(
        "The mean number of items right, guesses included, averaged over set sizes.",
        "items",
        label="number right",
        bounds=POSITIVE,
    )
    lapse_rate: float | None = column(
        "The share of trials with 0 or 1 right, averaged over set sizes of 4 and up.",
        label="share of lapse trials",
        bounds=(0, 1),
    )

    def headline(self) -> list[Stat]:
        lapses = Stat("Lapse trials", number(self.lapse_rate, ".0%"), "with 0 or 1 right")
        return [*super().headline(), lapses]

    def explanation(self) -> list[str]:
        largest = max(self.set_sizes)
        return [
            f"On average {self.right_by_size[str(largest)]:.2f} of {largest} items were right. The "
            f"effective capacity, {self.k_effective:.2f}, is the items held, without lucky "
            "guesses: it is the number to compare between people. K is the most that can be held, "
            "and attention the share of it that is filled on an average trial."
        ]


class WholeReportAnalysis(NumberRightAnalysis):
    model = GradedAttention()
    result_model = WholeReportResult
    fewest_trials = 5
    read_table = staticmethod(clean_rows)

    def n_choices(self, protocol: WholeReportProtocol, set_size: int) -> int:
        return len(protocol.palette.colours)

    def own_values(self, values: Values, tallies: Tallies) -> Values:
        large = [each for kind, each in tallies.items() if kind.set_size >= LEAST_SIZE_FOR_A_LAPSE]
        lapses = [each[: MOST_IN_A_LAPSE + 1].sum() / each.sum() for each in large]
        return {
            "mean_correct": fmean(values["right_by_size"].values()),
            "lapse_rate": fmean(lapses) if lapses else None,
        }

    def shown(self, results: Sequence[WholeReportResult]) -> list[str]:
        effective = ["k_effective", "k_effective_low", "k_effective_high"]
        k = ["k", "k_low", "k_high", "k_status"]
        return ["n_trials", *effective, *k, "attention", "mean_correct", "lapse_rate"]

    def sections(self, result: WholeReportResult, trials: pd.DataFrame) -> list[Section]:
        trials = trials.astype({"set_size": int, "n_choices": int, "n_correct": int})
        sizes = trials["set_size"]
        lapses = (trials["n_correct"] <= MOST_IN_A_LAPSE) & (sizes >= LEAST_SIZE_FOR_A_LAPSE)
        chance = sizes / trials["n_choices"]
        blocks: list[Content] = [
            over_the_session(trials, "Items right", chance, sizes.max(), lapses)
        ]
        largest = trials[sizes == sizes.max()]
        if result.k is not None:
            blocks.append(_observed_and_fitted(self.model, result, largest))
        if "report_1_correct" in trials:  # an edited script may name its answers otherwise
            blocks.append(_by_order(largest))
        if len(result.right_by_size) > 1:
            rows = [[size, f"{right:.2f}"] for size, right in result.right_by_size.items()]
            blocks.append(Table(["Set size", "Mean number right"], rows))
        return [Section("Performance", blocks)]

    def methods(self, results: Sequence[WholeReportResult]) -> list[str]:
        return [
            "Effective capacity, the number of items held on an average trial, was the mean number "
            "right corrected for guessing at random among the colours.",
            *self.set_sizes_text(results),
            "Capacity (K) and attention were posterior means under a graded model of attention "
            "(after Adam et al., 2015), in which the number held is beta-binomial out of K, with a "
            "mean of attention times K and a second shape parameter of 1.",
            f"The priors were {self.model.prior_text}.",
            f"The model was said to fit a person poorly if G² had p < {POOR_FIT_P:g}.",
            "A trial of four or more items with 0 or 1 right was counted as a lapse.",
        ]


def _observed_and_fitted(model: Model, result: WholeReportResult, trials: pd.DataFrame) -> Chart:
    kind = Kind(*trials[list(Kind._fields)].iloc[0])
    observed = np.bincount(trials["n_correct"], minlength=kind.set_size + 1)
    fitted = len(trials) * model.chances(kind, np.array(result.k), np.array(result.attention))

    def draw(figure: Figure) -> None:
        axes, right = figure.subplots(), range(len(observed))
        axes.bar(right, observed, color=SKY)
        axes.plot(right, fitted, "o-", color=BLUE)
        axes.set(xlabel=f"Items right, of {kind.set_size}", ylabel="Trials")
        axes.locator_params(integer=True)

    return chart(draw, "The trials with each number right (bars), and the model's (line).")


def _by_order(trials: pd.DataFrame) -> Chart:
    order = range(1, trials["set_size"].max() + 1)
    marks = trials.reindex(columns=[f"report_{n}_correct" for n in order])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axhline((1 / trials["n_choices"]).mean(), color=GREY, linestyle="--")
        axes.plot(order, marks.astype(float).mean(), "o-", color=BLUE)
        axes.set(xlabel="Answer, in the order given", ylabel="Share right", ylim=(-0.03, 1.03))
        axes.set_xticks(order)

    return chart(draw, "People tend to report first what they hold. The dashed line is guessing.")
