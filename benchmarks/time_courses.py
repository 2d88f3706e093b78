"""How often a study with no effect finds one in a time course, on six adults' real trials.

Each made-up participant has the trials of one real person, dealt at random to three conditions of
unequal size. The smaller of two groups has a quarter of the trials, as children might.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import scipy

from benchmarks.gaze_blinks import DATA
from benchmarks.result import Result, show
from gazespan.gaze.courses.courses import Courses
from gazespan.gaze.courses.epochs import average, gaze_signals, grid
from gazespan.gaze.courses.pupil import clean_pupil, faults, pupil_trial
from gazespan.group.course_tests import comparisons, corrected
from tests.reference import blinks

SPAN, BASELINE = (-200, 2000), (-200, 0)
TIMES = grid(SPAN, 20)
TRIALS = {"a": 16, "b": 32, "c": 64}
GROUPS = ["children"] * 8 + ["adults"] * 12
PX_PER_DEG = 35


def epochs_of(trials: Sequence[np.ndarray]) -> np.ndarray:
    """One person's usable trials, by signal and time: pupil, shift of gaze, and looks far off."""
    rows, checks = [], []
    for samples in trials:
        zero = samples["time_s"][0] + 0.5
        pupil, (x, _) = clean_pupil(samples, zero, 1000), gaze_signals(samples, zero, 1000, 50)
        checks.append(check := pupil_trial(pupil, SPAN, BASELINE))
        shift = (x.around(TIMES, 20) - x.mean(BASELINE)) / PX_PER_DEG
        away = np.where(np.isnan(shift), np.nan, 100 * (abs(shift) > 1))
        rows.append([100 * (pupil.size.around(TIMES, 20) / check.baseline - 1), shift, away])
    return np.array(rows)[np.array(faults(checks)) == ""]


def null_study(people: Sequence[np.ndarray], rng: np.random.Generator) -> Courses:
    means, labels = [], []
    for person, group in enumerate(GROUPS):
        own = people[rng.integers(len(people))]
        for condition, n in TRIALS.items():
            drawn = own[rng.integers(len(own), size=n // 4 if group == "children" else n)]
            drawn[:, 1] *= rng.choice([-1, 1], (len(drawn), 1))  # the side of a made-up target
            means.append(average(drawn)[0])
            labels.append((person, group, condition))
    signals = dict(zip(("pupil", "bias", "look_away"), np.swapaxes(means, 0, 1), strict=True))
    return Courses(TIMES, signals, pd.DataFrame(labels, columns=["person", "group", "condition"]))


def false_findings(people: Sequence[np.ndarray], n_studies: int) -> Iterator[Result]:
    rng, least = np.random.default_rng(1), []
    for _ in range(n_studies):
        planned = comparisons(null_study(people, rng), ["condition"])
        names = (f"{c.kind} by {c.factor}{' and group' if c.groups else ''}" for c in planned)
        found = {name: each.run(len(planned)) for name, each in zip(names, planned, strict=True)}
        least.append({name: own[0].p_uncorrected if own else 1 for name, own in found.items()})
    p = pd.DataFrame(least)
    n_false = int(sum(corrected(each, len(p.columns)) < 0.05 for each in p.min(axis=1)))
    low, high = scipy.stats.binomtest(n_false, n_studies).proportion_ci()
    yield Result(
        f"Null studies with a finding in any of {len(p.columns)} tests of time courses",
        f"{n_false / n_studies:.1%} of {n_studies} ({low:.1%} to {high:.1%})",
        target="5%",
        met=n_false / n_studies <= 0.05,
    )
    for name, share in (p < 0.05).mean().items():
        yield Result(f"Null tests of {name}, uncorrected", f"{share:.1%}")


def measure(quick: bool) -> Iterator[Result]:
    if DATA.is_dir():
        names, minutes = blinks.TUNED_ON + blinks.HELD_OUT, 3 if quick else None
        people = [epochs_of(blinks.real_trials(DATA, name, minutes)) for name in names]
        yield from false_findings(people, 40 if quick else 300)


if __name__ == "__main__":
    show(measure(quick=False))
