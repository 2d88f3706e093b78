"""The two simulation studies of Feuerstahler et al. (2019), under both detection rules.

Draws the paper's Figures 3 and 4 into benchmarks/out/.
"""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from benchmarks.result import Result, show
from gazespan.models.capacity import equations
from gazespan.models.capacity.fitting import fit_batch
from gazespan.report.charts import BLUE, GREY, INK, ORANGE
from tests.reference.capacity import DESIGNS

OUT = Path(__file__).parent / "out"
DESIGN = DESIGNS["canonical"]
CAPACITIES, ATTENTIONS = (1, 2, 3, 4, 5), (0.6, 0.7, 0.8, 0.9, 1.0)
GUESSES, FACTORS = (0, 0.1, 0.2, 0.3, 0.4, 0.5), (0.6, 0.8, 1.0, 1.2, 1.4)
RULES = {"published": ORANGE, "continuous": BLUE}


def study(guessing, n_subjects, rng):
    """Each subject's error in K under both rules, which agree at the whole K that generate data."""
    grid = (CAPACITIES, ATTENTIONS, GUESSES, GUESSES if guessing == "equal" else FACTORS)
    k, a, u, varied = (np.repeat(axis.ravel(), n_subjects) for axis in np.meshgrid(*grid))
    informed, violation = varied[:, None], abs(varied - u).round(1)
    if guessing == "ideal":
        ideal = equations.informed_guess(equations.expected_detection(DESIGN, k), u[:, None])
        informed, violation = informed * ideal, varied
    seen = equations.detection_rate(k, DESIGN.set_size, DESIGN.n_changes)
    rates = equations.full_model(seen, a, informed, u[:, None]).clip(0, 1)
    responses = rng.binomial(DESIGN.n_trials, rates)
    fits = Parallel(n_jobs=2, prefer="threads")(
        delayed(fit_batch)(DESIGN, responses, guessing, rule) for rule in RULES
    )
    errors = {rule: fit.k - k for rule, fit in zip(RULES, fits, strict=True)}
    return pd.DataFrame({"k": k, "a": a, "violation": violation, **errors})


def draw(table, row_name, title, path):
    levels = sorted(table["violation"].unique(), reverse=True)
    figure = Figure(figsize=(9, 1.35 * len(levels) + 0.8), layout="constrained")
    panels = figure.subplots(len(levels), len(ATTENTIONS), sharex=True, sharey=True)
    for (violation, a), part in table.groupby(["violation", "a"]):
        axes = panels[levels.index(violation), ATTENTIONS.index(a)]
        axes.axhline(0, color=GREY, linewidth=0.6)
        boxes = [
            axes.boxplot(
                [errors for _, errors in part.groupby("k")[rule]],
                positions=np.add(CAPACITIES, shift),
                widths=0.32,
                showfliers=False,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": colour, "linewidth": 0},
                medianprops={"color": INK},
                whiskerprops={"color": colour},
                capprops={"color": colour},
            )["boxes"][0]
            for shift, (rule, colour) in zip((-0.19, 0.19), RULES.items(), strict=True)
        ]
        axes.set(xticks=CAPACITIES, ylim=(-3.5, 3.5))
    for axes, a in zip(panels[0], ATTENTIONS, strict=True):
        axes.set_title(f"A = {a}", fontsize=10)
    for axes, violation in zip(panels[:, 0], levels, strict=True):
        axes.set_ylabel(f"{row_name} = {violation}")
    figure.legend(boxes, RULES, loc="outside lower right", ncols=2, frameon=False)
    figure.suptitle(title)
    figure.supxlabel("True K")
    figure.supylabel("Estimated minus true K")
    figure.savefig(path, dpi=130)


def outcome(table, rule):
    errors = table[rule]
    medians = errors.groupby([table["k"], table["a"], table["violation"]]).median().abs()
    spread, by_violation = errors.groupby(table["a"]).std(), errors.groupby(table["violation"])
    means = errors.groupby(table["k"]).mean()
    return (
        f"medians within 0.1: {(medians <= 0.1).mean():.0%}, worst {medians.max():.2f}; "
        f"mean {errors.mean():+.2f} (K = 1: {means[1]:+.2f}, K = 5: {means[5]:+.2f}; "
        f"{by_violation.mean().min():+.2f} to {by_violation.mean().max():+.2f} over violations); "
        f"SD {spread[1.0]:.2f} at A = 1, {spread[0.6]:.2f} at A = 0.6; "
        f"exactly right {(errors.abs() < 1e-3).mean():.0%}"
    )


def measure(quick: bool) -> Iterable[Result]:
    start, rng, n_fits = time.perf_counter(), np.random.default_rng(2019), 0
    OUT.mkdir(exist_ok=True)
    for figure, guessing, row_name in ((3, "equal", "|G − U|"), (4, "ideal", "j")):
        table = study(guessing, 5 if quick else 100, rng)
        n_fits += len(table)
        if not quick:
            title = f"Figure {figure} redrawn: recovery of K under {guessing} guessing"
            draw(table, row_name, title, OUT / f"capacity_figure{figure}.png")
        for rule in RULES:
            yield Result(f"Error in K, Figure {figure}, {rule} rule", outcome(table, rule))
    seconds = time.perf_counter() - start
    yield Result(
        f"Both studies: {n_fits:,} fits under each rule",
        f"{seconds:.0f} s on the clock",
        target="under 600 s",
        met=seconds < 600,
    )


if __name__ == "__main__":
    show(measure(quick=False))
