"""What continuous report adds to a study: means by set size, the accounts, and its methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

import pandas as pd

from gazespan.core.results import Outcome
from gazespan.core.words import listed
from gazespan.group import descriptives
from gazespan.group.cohort import Cohort, Findings
from gazespan.paradigms.arrays.methods import Procedure, in_degrees
from gazespan.paradigms.arrays.study import NEARLY_ALL, ArraySummary
from gazespan.paradigms.continuous_report.running.protocol import WheelProtocol
from gazespan.paradigms.continuous_report.scoring.report import BY_SIZE, accounts_table
from gazespan.paradigms.continuous_report.scoring.result import WheelResult
from gazespan.report.charts import GROUP_STYLES, Figure, Legend, chart
from gazespan.report.section import Content, Section, Table

_PRIMARY = "mean_absolute_error_deg"
_DOUBLED = "Orientations were doubled for fitting; errors are in degrees of orientation."
_DRAWN = ("mean_absolute_error_deg", "memory_sd_deg", "p_swap", "p_guess")


class WheelSummary(ArraySummary[WheelResult]):
    title = "Error of recall"

    @cached_property
    def shared_sizes(self) -> set[int]:
        """Where set sizes differed, those that nearly all had in each cell of the study."""
        if len({fit.set_sizes for fit in self.results if fit.n_trials}) < 2:
            return set()
        by_condition = bool(self.cohort.conditions) and not self.conditions_are_set_sizes
        cells = defaultdict(list)
        for member in self.cohort.members:
            for condition, fit in member.results(by_condition).items():
                cells[member.group, member.visit, condition].append(fit.set_sizes)
        shared = {size for fit in self.results for size in fit.set_sizes}
        for cell in cells.values():
            shared = {n for n in shared if fmean(n in sizes for sizes in cell) >= NEARLY_ALL}
        return shared

    def own_values(self, outcome: Outcome) -> pd.DataFrame:
        """Absolute error is taken only at the shared set sizes, from those who had them all."""

        def on_shared(fit: WheelResult) -> float | None:
            errors = [s.mean_absolute_error_deg for s in fit.by_set_size if s.set_size in shared]
            is_whole = self.conditions_are_set_sizes or len(errors) == len(shared)
            return fmean(errors) if errors and is_whole else None

        if outcome.primary and (shared := self.shared_sizes):
            outcome = replace(outcome, compute=on_shared)
        return super().own_values(outcome)

    def free_of_length(self) -> list[str]:
        return [_PRIMARY]

    def free_of_set_size(self, fits: Sequence[WheelResult]) -> list[str]:
        return [_PRIMARY] if self.shared_sizes else []

    def summed_aic(self, visit: str) -> dict[str, float]:
        every = (fit.aic for m in self.cohort.visits[visit] for fit in self.fits(m))
        return pd.DataFrame(filter(None, every)).sum().sort_values().to_dict()

    def remarks(self, visit: str) -> Iterator[str]:
        if self.shared_sizes:
            sizes = listed(sorted(self.shared_sizes))
            yield f"Set sizes differed, so absolute error was taken at {sizes}."
        yield from super().remarks(visit)
        if aic := self.summed_aic(visit):
            (best, least), *others = ((n.replace("_", " "), each) for n, each in aic.items())
            behind = listed(f"{name} {each - least:,.1f}" for name, each in others)
            yield f"Summed AIC was lowest for the {best} account (above it: {behind})."
            if "resource" in best:
                yield "K therefore describes the answers, and is no evidence of an item limit."

    def analysis_text(self) -> Iterator[str]:
        members = self.cohort.members
        if self.cohort.from_table and members[0].trials()["period_deg"].eq(180).any():
            yield _DOUBLED
        yield from _analysis_text([member.result for member in members])
        if any(member.result.n_missed for member in members):
            yield "Trials with no answer were left out."

    def findings(self) -> Findings:
        found, cohort = super().findings(), self.cohort
        modelled = {o: t for o, t in self.own.items() if o.name in ("k_effective", "memory_sd_deg")}
        means = list(descriptives.means_text(modelled))
        found.results[len(means) : len(means)] = means  # after those of the primary outcome
        blocks = self._by_set_size()
        for visit in cohort.visits:
            if aic := self.summed_aic(visit):
                blocks.append(accounts_table(aic, cohort.at(", summed over people", visit)))
        found.sections.insert(1, Section(f"Set sizes and accounts: {cohort.title}", blocks))
        return found

    def _by_set_size(self) -> list[Content]:
        rows = pd.DataFrame(
            {"cell": (member.group, member.visit, condition), **size.plain()}
            for member in self.cohort.members
            for condition, fit in member.results(bool(self.cohort.conditions)).items()
            for size in fit.by_set_size
        ).astype(dict.fromkeys(BY_SIZE, float))
        cells = dict(iter(rows.groupby("cell")))
        named = dict(zip(descriptives.names_of(cells), cells.values(), strict=True))
        legend = Legend(list(named)[: len(GROUP_STYLES)] if len(named) > 1 else [""])

        def mean(name: str, values: pd.Series) -> str:
            form = BY_SIZE[name][1]
            spread = f" ({values.std():{form}})" if values.count() > 1 else ""
            return f"{values.mean():{form}}{spread}" if values.count() else "–"

        def draw(figure: Figure) -> None:
            panels = figure.subplots(1, len(_DRAWN), gridspec_kw={"wspace": 0.45})
            for axes, name in zip(panels, _DRAWN, strict=True):
                for label, (colour, marker) in zip(named, GROUP_STYLES, strict=False):
                    means = named[label].groupby("set_size")[name].mean()
                    axes.plot(means, color=colour, marker=marker, label=f" {label}")
                axes.set(xlabel="Set size", xticks=rows["set_size"].unique(), ylim=(0, None))
                axes.set_ylabel(BY_SIZE[name][0])
            legend.draw(figure)

        lines = [
            [label, str(size), str(len(alike)), *(mean(name, alike[name]) for name in BY_SIZE)]
            for label, own in named.items()
            for size, alike in own.groupby("set_size")
        ]
        header = ["Population", "Set size", "People", *(each for each, _ in BY_SIZE.values())]
        inches, margins = (9.6, 2.8 + legend.height_in), (0.65, 0.5 + legend.height_in, 0.15, 0.2)
        return [
            chart(draw, "Means of people's own mixture models, at each set size.", inches, margins),
            Table(header, lines, "Mean (SD) of people's own mixtures."),
        ]


def analyse(cohort: Cohort[WheelResult]) -> Findings:
    return WheelSummary(cohort).findings()


def _analysis_text(results: Sequence[WheelResult]) -> Iterator[str]:
    sizes = sorted({size for result in results for size in result.set_sizes})
    has_swaps = any(result.swap_rate is not None for result in results)
    parts = "targets and guesses (Zhang & Luck, 2008)"
    if has_swaps:
        parts = "targets, swaps and guesses (Bays, Catalao & Husain, 2009)"
    yield (
        f"At each set size ({listed(sizes)}), each person's errors were fitted by maximum "
        f"likelihood with a mixture of {parts}. Absolute error was "
        "averaged over set sizes."
    )
    swaps = "The share of them that were swaps was proportional to N − 1. " if has_swaps else ""
    yield (
        "In one model across set sizes N, the probed item was in memory with probability "
        "attention × min(1, K/N), and the von Mises concentration of answers from memory was a "
        f"power of min(N, K). {swaps}This gave effective capacity (attention × K, with K at most "
        "the largest set size) and, averaged over set sizes, the circular SD of memory and the "
        "shares of each kind of answer."
    )
    if any(result.aic for result in results):
        yield (
            "This capacity account was compared by AIC with slots of one precision, a resource "
            "with no item limit, and such a resource with log-normal variation in concentration "
            "between trials. All had the same lapses and swaps."
        )
    yield "Sessions whose answers did not gather at the target (V test, p > .01) were excluded."


def trial_text(protocol: WheelProtocol, words: Procedure[WheelProtocol]) -> Iterator[str]:
    wheel = protocol.wheel
    feature, radius = protocol.display.feature, in_degrees(wheel.radius_deg)
    values = f"random {feature}s at least {wheel.separation_deg}° apart"
    if protocol.is_colour:
        yield words.sample("squares", f"{values} on a colour wheel")
        yield (
            "The wheel had 360 colours on a circle in CIELAB (L* = {:g}, a* = {:g}, b* = {:g}, "
            "radius {:g}), converted to sRGB with a white of D65; the software applied no "
            "calibration of the monitor."
        ).format(*wheel.lab_centre, wheel.lab_radius)
        if wheel.share_clipped:
            yield f"Of those colours, {wheel.share_clipped:.0%} lay outside sRGB and were clipped."
        shown = f"the wheel appeared with a radius of {radius}, turned at random on each trial"
        follows = "took the colour under the pointer"
    else:
        yield words.sample("bars", values)
        shown = f"a ring with a radius of {radius} appeared"
        follows = "showed a bar at the pointer's angle from the centre"
    yield (
        f"After a delay of {words.delay()}, one item's place was circled and {shown}. The pointer "
        f"started at the centre. The circled place {follows}, and a click or a touch gave the "
        f"answer{words.deadline()}. There were {words.length()}, equally many of each "
        "set size, without feedback."
    )
    if not protocol.is_colour:
        yield _DOUBLED
