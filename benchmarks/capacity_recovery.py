"""Whether the fit finds the maximum, and whether its intervals cover the truth."""

from collections.abc import Iterable

import numpy as np

from benchmarks.result import Result, show
from gazespan import capacity
from gazespan.models.capacity.fitting import fit_batch
from gazespan.models.capacity.goodness import goodness
from tests.reference.capacity import (
    CASES,
    DESIGNS,
    LAPSES,
    covers,
    many_start_nll,
    people,
    verified_sessions,
)


def recovery(task, guessing, detection, n_people, n_searched) -> Iterable[Result]:
    """People always follow the continuous rule: `detection` is only how they are fitted."""
    design = DESIGNS[task]
    k, attention, responses = people(design, n_people, np.random.default_rng(2), guessing)
    fits = fit_batch(design, responses, guessing, detection)
    name = f"{task}, {guessing}, {detection}" if design.whole_display else task
    searched = [many_start_nll(design, row, guessing, detection) for row in responses[:n_searched]]
    excess = float(np.max(fits.nll[:n_searched] - searched))
    yield Result(
        f"Worst nll of {n_searched:,} ({name})",
        f"{excess:+.6f}",
        "a 60-start search",
        "at most +0.001",
        excess <= 0.001,
    )
    coverage, error = covers(fits.k_low, k, fits.k_high), fits.k - k
    judged = detection == "continuous"
    yield Result(
        f"K's interval covers, of {n_people:,} ({name})",
        f"{coverage:.1%}; bias {error.mean():+.2f}, RMSE {np.sqrt(np.mean(error**2)):.2f}, "
        f"whole {np.mean(abs(fits.k - fits.k.round()) < 1e-3):.0%}, "
        f"called a poor fit {np.mean(goodness(fits)['fit_problem'] != ''):.1%}",
        target="92% to 98%" if judged else "",
        met=0.92 <= coverage <= 0.98 if judged else None,
    )
    if not design.whole_display:
        table = capacity.fit(design, responses, method="ml")
        coverage = covers(table["attention_low"], attention, table["attention_high"])
        yield Result(f"A's interval covers, of {n_people:,} ({name})", f"{coverage:.1%}")


def hard_cases(n_people) -> Iterable[Result]:
    rng = np.random.default_rng(4)
    design = capacity.Design.crossed("canonical", (4, 6, 8), (0, 1), 70)
    k, _, responses = people(design, n_people, rng)
    fits = fit_batch(design, responses)
    error = fits.k - k
    yield Result(
        "Set sizes 4, 6 and 8 only",
        f"{np.mean(~fits.separable):.0%} flagged as not separable; K's interval covers "
        f"{covers(fits.k_low, k, fits.k_high):.1%}; bias {error.mean():+.2f}, "
        f"RMSE {np.sqrt(np.mean(error**2)):.2f}",
    )
    guessers = fit_batch(DESIGNS["canonical"], rng.binomial(30, 0.5, (n_people, 14)))
    yield Result("Pure guessers", f"{guessers.at_chance.mean():.0%} flagged as at chance")


def gaze_verified(case, n_people) -> Result:
    table = verified_sessions(case, n_people, np.random.default_rng(3))
    ranged, given = (
        table.dropna(subset=name) for name in ("verified_attention_low", "verified_attention")
    )
    low, high = ranged["verified_attention_low"], ranged["verified_attention_high"]
    bias = (given["verified_attention"] - given["truth"]).mean()
    coverage = covers(low, ranged["truth"], high)
    return Result(
        f"Gaze-verified A, of {n_people}: {case}",
        f"range for {len(ranged) / n_people:.0%}: covers {coverage:.0%}, "
        f"width {(high - low).median():.2f}; "
        f"value for {len(given) / n_people:.0%}: bias {bias:+.2f}",
        f"unaided width {(table['attention_high'] - table['attention_low']).median():.2f}",
        "covers 90%",
        coverage >= 0.9,
    )


def measure(quick: bool) -> Iterable[Result]:
    for case in CASES:
        yield from recovery(*case, n_people=2_000, n_searched=30 if quick else 2_000)
    yield from hard_cases(2_000)
    for case in LAPSES:
        yield gaze_verified(case, 60 if quick else 400)


if __name__ == "__main__":
    show(measure(quick=False))
