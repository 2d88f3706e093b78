"""What one person's report says and shows."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import i0e

from gazespan.core.words import count, span
from gazespan.paradigms.continuous_report.model.likelihood import by_size
from gazespan.paradigms.continuous_report.scoring.estimates import Estimate
from gazespan.paradigms.continuous_report.scoring.result import ACCOUNTS, TIE, WheelResult
from gazespan.paradigms.score import Score
from gazespan.report.charts import BLUE, GREEN, GREY, INK, ORANGE, Figure, chart
from gazespan.report.section import Chart, Content, Section, Stat, Table, number

# A mixture's values: each one's heading and format.
BY_SIZE = {
    "mean_absolute_error_deg": ("Absolute error (°)", ".1f"),
    "circular_sd_deg": ("Circular SD (°)", ".1f"),
    "kappa": ("Kappa", ".1f"),
    "memory_sd_deg": ("SD of memory (°)", ".1f"),
    "p_target": ("Targets", ".2f"),
    "p_swap": ("Swaps", ".2f"),
    "p_guess": ("Guesses", ".2f"),
}
_EXPLANATION = (
    "Absolute error is averaged over set sizes, and needs no model. Effective capacity is "
    "attention × K: the items in memory on an average trial of the largest set size."
)
_SUSPECT_GAZE = "Answers on trials that gaze marks as unseen beat chance, so gaze is suspect."
_MOST_PANELS = 8


def score_of(estimate: Estimate) -> Score:
    values = estimate.values
    headline = [Stat("Absolute error (°)", number(values.mean_absolute_error_deg, ".0f"))]
    if excluded := values.exclusion():
        return Score(values, headline, [], [excluded[1]], lambda: _sections(estimate))
    headline += [
        values.stat("k", "Capacity K", ".1f"),
        values.stat("k_effective", "Effective capacity", ".1f"),
        values.stat("memory_sd_deg", "SD of memory (°)", ".0f"),
        values.stat("verified_attention", "Attention, with gaze")
        if values.verified_status == "estimate"
        else values.stat("attention", "Attention"),
    ]
    summary = [_EXPLANATION, *(f"{text}." for text in values.list_caveats()), *_gaze(values)]
    concerns = [_SUSPECT_GAZE] if values.verified_status == "not guessing" else []
    return Score(values, headline, summary, concerns, lambda: _sections(estimate))


def _gaze(values: WheelResult) -> Iterator[str]:
    if not values.n_unseen:
        return
    seen = f"Gaze shows that the sample was not seen on {count(values.n_unseen, 'trial')}."
    if values.verified_status == "estimate":
        alone = number(values.attention)
        yield f"{seen} Those count as lapses. From the answers alone, attention is {alone}."
    elif values.verified_status == "range":
        ends = span(values.verified_attention_low, values.verified_attention_high)
        yield f"{seen} With those as lapses, attention has a 95% interval of {ends}."
    elif values.verified_status == "partly seen":
        yield f"{seen} The answers there may be better than guesses, so gaze was not used."


def _sections(estimate: Estimate) -> list[Section]:
    values = estimate.values
    if not values.n_trials:
        return []
    rows = [
        [str(size.set_size), str(size.n_trials)]
        + [number(getattr(size, name), form) for name, (_, form) in BY_SIZE.items()]
        for size in values.by_set_size
    ]
    table = Table(
        ["Set size", "Trials", *(heading for heading, _ in BY_SIZE.values())],
        rows,
        "The mixture, fitted to each set size alone. A swap reports an item that was not probed. "
        "Kappa is the precision of targets and swaps, which the SD of memory gives in degrees.",
    )
    sections = [Section("Errors at each set size", [_errors_chart(estimate), table])]
    if values.aic:
        blocks: list[Content] = [_model_chart(estimate), accounts_table(values.aic)]
        sections.append(Section("Across set sizes", blocks))
    return sections


def accounts_table(aic: Mapping[str, float], whose: str = "") -> Table:
    """The accounts, from the best down. `whose` says what each `aic` is of."""
    order = sorted(aic, key=aic.__getitem__)
    rows = [[ACCOUNTS[n], f"{aic[n]:,.1f}", f"{aic[n] - aic[order[0]]:,.1f}"] for n in order]
    caption = (
        f"AIC weighs fit against the number of parameters{whose}. Lower is better, and a "
        f"difference under {TIE} is a tie. Every account allows for lapses, and for any swaps."
    )
    return Table(["Account", "AIC", "Above the best"], rows, caption, highlight=[0])


def _errors_chart(estimate: Estimate) -> Chart:
    every, errors, half = estimate.values.by_set_size, estimate.errors, estimate.period_deg / 2
    sizes = every[:: math.ceil(len(every) / _MOST_PANELS)]
    edges, along = np.linspace(-math.pi, math.pi, 26), np.linspace(-math.pi, math.pi, 181)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
        for axes, size in zip(panels, sizes, strict=True):
            radians = errors.radians[errors.set_size == size.set_size]
            shares = np.histogram(radians[:, 0], edges)[0] / len(radians)
            axes.stairs(shares, edges * half / math.pi, fill=True, color=GREY)
            if size.kappa and size.p_target is not None and size.p_guess is not None:
                density = size.p_target * _von_mises(along, size.kappa) + size.p_guess / math.tau
                if size.p_swap:
                    others = (radians[:, :1] - radians[:, 1:]).ravel()
                    near = _von_mises(along[:, None] - others[np.isfinite(others)], size.kappa)
                    density += size.p_swap * near.mean(axis=1)
                axes.plot(along * half / math.pi, density * np.diff(edges)[0], color=BLUE)
            axes.set(title=f"Set size {size.set_size}", xlabel="Error (°)", xticks=[-half, 0, half])
        panels[0].set_ylabel("Share of trials")

    width = min(9.6, 1.5 + 2.4 * len(sizes))
    return chart(draw, "The errors, and in blue the mixture fitted to them.", (width, 2.6))


def _von_mises(radians: np.ndarray, kappa: float) -> np.ndarray:
    return np.exp(kappa * (np.cos(radians) - 1)) / (math.tau * i0e(kappa))


def _model_chart(estimate: Estimate) -> Chart:
    assert estimate.at
    sizes, own = estimate.errors.sizes, estimate.values.by_set_size
    along = np.linspace(sizes[0], sizes[-1], 100)
    memory, kappa, swaps = by_size(estimate.at, along)
    lines = {
        "p_target": (memory * (1 - swaps), BLUE, "o"),
        "p_swap": (memory * swaps, ORANGE, "s"),
        "p_guess": (1 - memory, GREEN, "^"),
        "kappa": (kappa, INK, "o"),
    }

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})
        for name, (line, colour, marker) in lines.items():
            axes = right if name == "kappa" else left
            dots = np.array([getattr(size, name) for size in own], float)
            axes.plot(along, line, color=colour)
            axes.plot(sizes, dots, marker, color=colour, label=BY_SIZE[name][0], clip_on=False)
        left.set(xlabel="Set size", xticks=sizes, ylabel="Share of answers", ylim=(0, 1))
        right.set(xlabel="Set size", xticks=sizes, ylabel="Kappa", ylim=(0, None))
        left.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))

    caption = "Lines are the capacity model. Dots are the mixtures, each fitted to one set size."
    return chart(draw, caption, (9.6, 3.1), (0.65, 0.5, 0.15, 0.4))
