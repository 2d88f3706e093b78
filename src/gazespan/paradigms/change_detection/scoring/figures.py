"""Charts of one person's capacity fit."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from gazespan.models.capacity.bayes import BayesFits
from gazespan.models.capacity.equations import b_range, equivalent
from gazespan.models.capacity.fitting import Fits, k_profile
from gazespan.models.capacity.grid import Grid
from gazespan.models.capacity.kernel import DROP_95
from gazespan.models.capacity.posterior import own_masses, shared_likelihood
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.paradigms.change_detection.scoring.speed_and_confidence import roc_points
from gazespan.paradigms.change_detection.scoring.wording import SOLUTIONS
from gazespan.report.charts import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, Figure, chart
from gazespan.report.section import Chart

_SMOOTH = 2.5  # times as many values of K as a fit needs, to draw a curve
_LEGEND_ABOVE = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.98), "ncols": 3}


def observed_and_fitted(fits: Fits) -> Chart:
    design = fits.design
    trials = design.n_trials.ravel()
    if design.task == "multiple-change":
        x, x_label, series = design.n_changes, "Items changed", design.set_size
        names = {size: f"Set size {size}" for size in np.unique(series)}
    else:
        x, x_label, series = design.set_size, "Set size", design.n_changes
        names = {1: "Change (hits)", 0: "Same (false alarms)"}
    responses, expected = fits.responses[0], fits.rates()[0] * trials

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set_prop_cycle(color=[BLUE, ORANGE, GREEN, PINK, RED, SKY])
        for member, name in names.items():
            places = np.unique(x[series == member])
            cells = (x[:, None] == places) & (series == member)[:, None]
            n = trials @ cells
            observed = responses @ cells / n
            (line,) = axes.plot(places, expected @ cells / n)
            # Wilson's interval, which behaves at rates of 0 and 1.
            z2 = 2 * DROP_95
            centre = (observed + z2 / (2 * n)) / (1 + z2 / n)
            reach = np.sqrt(z2 * observed * (1 - observed) / n + (z2 / (2 * n)) ** 2) / (1 + z2 / n)
            axes.vlines(places, centre - reach, centre + reach, color=line.get_color(), alpha=0.35)
            axes.plot(places, observed, "o", color=line.get_color(), label=name)
        axes.set(xlabel=x_label, ylabel="'Change' responses", ylim=(-0.03, 1.03))
        axes.set(xticks=np.unique(x), yticks=(0, 0.5, 1))
        axes.legend(**_LEGEND_ABOVE)

    return chart(draw, "Observed rates with 95% intervals (dots), and the model's (lines).")


def roc_curves(rated: pd.DataFrame, sizes: Iterable[str]) -> Chart:
    """`rated` is as `rated_trials` gives it. Each of the `sizes` has both kinds of trial."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set_prop_cycle(color=[BLUE, ORANGE, GREEN, PINK, RED, SKY, INK])
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        for size in sizes:
            axes.plot(*roc_points(rated[rated["set_size"] == int(size)]), "o-", ms=4, label=size)
        axes.set(xlabel="False alarms", ylabel="Hits", aspect="equal")
        axes.legend(title="Set size", loc="center left", bbox_to_anchor=(1, 0.5))

    return chart(
        draw,
        "The ROC: hits against false alarms, as ever less sure answers count as 'change'. "
        "All-or-none memory predicts a straight line between the inner points, and graded memory a "
        "curve.",
    )


def prior_and_posterior(fits: BayesFits) -> Chart:
    design, responses, low, high = fits.design, fits.responses, fits.k_low[0], fits.k_high[0]
    whole = Grid.covering(design, of_k=_SMOOTH)
    if high - low < 0.5:
        own = own_masses(design, responses, fits.rules, fits.detection)
    else:
        likelihood = shared_likelihood(design, fits.rules, fits.detection, of_k=_SMOOTH)
        own = likelihood.masses(responses, design.n_trials - responses)
    curves = [
        (label, grid.k, mass.sum(axis=1) / np.diff(grid.k_edges), colour, style)
        for label, grid, mass, colour, style in (
            ("Prior", whole, whole.prior, GREY, "--"),
            ("Data alone", own.grid, own.flat[0], ORANGE, ":"),
            ("Posterior", own.grid, own.joint[0].sum(axis=0), BLUE, "-"),
        )
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvspan(low, high, color=BLUE, alpha=0.1, linewidth=0)
        for label, k, density, colour, style in curves:
            axes.plot(k, density, style, color=colour, label=label)
        axes.set(xlabel="Capacity K", ylabel="Probability density", ylim=(0, None))
        axes.set(xlim=(0, max(8, high + 1)), yticks=())  # only the curves' shapes matter
        axes.legend(**_LEGEND_ABOVE)

    caption = (
        "K before and after these data; the band is the 95% interval. 'Data alone' has flat priors."
    )
    return chart(draw, caption)


def capacity_profile(chosen: Fits, solutions: Mapping[str, Fits]) -> Chart:
    largest = chosen.design.largest_k
    ks = np.union1d(np.linspace(0.01, largest, 200), np.arange(1, largest)[:, None] + [0, 1e-6])
    low, high = chosen.k_low[0], chosen.k_high[0]
    curves = [(rule, k_profile(fits, ks), fits is chosen) for rule, fits in solutions.items()]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvspan(low, high, color=BLUE, alpha=0.1, linewidth=0)
        axes.axhline(DROP_95, color=GREY, linestyle=":")
        for rule, misfit, is_chosen in curves:
            colour, style = (BLUE, "-") if is_chosen else (GREY, "--")
            axes.plot(ks, misfit, style, color=colour, label=SOLUTIONS[rule])
        axes.set(xlabel="Capacity K", ylabel="Misfit (−log L above its least)")
        axes.set(xlim=(0, largest), ylim=(-0.3, 10))
        if len(curves) > 1:
            axes.legend(**_LEGEND_ABOVE)

    return chart(draw, "How well each K fits. Those under the dotted line make the 95% interval.")


def equally_good_triples(fits: Fits) -> Chart:
    """From an equal-guessing fit. Several guessing levels are shown by their mean."""
    attention, guess = fits.attention[0], fits.guess[0]
    b = np.linspace(*b_range(attention, guess, guess), 200)[1:]
    a, informed, uninformed = equivalent(attention, guess, guess, b)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvspan(a.min(), a.max(), color=BLUE, alpha=0.1, linewidth=0)
        axes.plot(a, informed, color=GREEN, label="On task (G)")
        axes.plot(a, uninformed, color=ORANGE, label="In a lapse (U)")
        axes.plot(attention, guess, "o", color=INK, label="G = U", clip_on=False)
        axes.set(xlabel="Attention A", ylabel="Rate of guessing 'change'", ylim=(-0.03, 1.03))
        axes.set_xlim(max(min(a.min() - 0.05, 0.5), 0), 1)
        axes.legend(**_LEGEND_ABOVE)

    return chart(draw, "At the fitted K, each A in the band fits equally well with these guesses.")


def attention_estimates(values: CapacityResult) -> Chart:
    solutions = filter(None, (values, values.other_solution))
    points = {f"If {SOLUTIONS[str(each.guessing)].lower()}": each.attention for each in solutions}
    if values.verified_attention is not None:
        points["Gaze-verified"] = values.verified_attention
    interval = np.array([values.attention_low, values.attention_high], float)
    verified = np.array([values.verified_attention_low, values.verified_attention_high], float)
    least, most = values.attention_min, values.attention_max

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(interval, [0, 0], color=BLUE)
        axes.hlines(0, least, most, color=BLUE, linewidth=9)
        if "Gaze-verified" in points:
            axes.plot(verified, [len(points)] * 2, color=INK)
        axes.plot(list(points.values()), range(1, len(points) + 1), "o", color=INK, clip_on=False)
        axes.set_yticks(range(len(points) + 1), ["Equally good", *points])
        axes.set(xlabel="Attention A", ylim=(len(points) + 0.5, -0.5))
        axes.set_xlim(max(min(axes.get_xlim()[0], 0.5), 0), 1)

    caption = "The whole range, and the value under each assumption. Thin lines are 95% intervals."
    return chart(draw, caption, margins=(1.4, 0.5, 0.15, 0.3))
