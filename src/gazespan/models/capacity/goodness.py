"""Whether the model describes the responses, and if not, how it fails."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import chdtrc

from gazespan.models.capacity.bayes import rules_for
from gazespan.models.capacity.design import Design, Floats, Ints
from gazespan.models.capacity.fitting import Fits, binomial_nll, fit_batch

POOR_FIT_P = 0.01
OTHER_TASK_GAIN = 10  # in G squared: a likelihood ratio of 150
_MIN_CELL_TRIALS = 5  # on average; below this the deviance is far from chi-square
_LEAST_PEOPLE = 8
_LEAST_MEAN_GAIN = 1.6  # a task with two guessing rules gains up to 1 on a task with one by chance


def discrimination(design: Design, responses: Floats | Ints) -> Floats:
    """Hits against false alarms as a z score, compared within set size and guessing level."""
    within = design.strata
    trials, changes = design.n_trials @ within, (design.n_trials * design.is_change) @ within
    yes, hits = responses @ within, (responses * design.is_change) @ within
    share = changes / trials.clip(1)
    variance = share * (1 - share) * yes * (trials - yes) / np.maximum(trials - 1, 1)
    return (hits - yes * share).sum(axis=-1) / np.sqrt(variance.sum(axis=-1) + 1e-12)


def goodness(fits: Fits) -> dict[str, Any]:
    """Test each person's fit, and return the columns of their results that say how it went.

    `fit_p` is NaN where the design is too small for the test. `fit_problem` is "", "reversed",
    "gives up", "false alarms" or "other".
    """
    design, yes = fits.design, fits.responses
    trials = np.broadcast_to(design.n_trials, yes.shape)
    rates = fits.rates().clip(1e-9, 1 - 1e-9)
    excess = binomial_nll(yes, trials, rates) - binomial_nll(yes, trials, yes / trials)
    deviance = 2 * excess.sum(axis=1).clip(0)
    df = max(yes.shape[1] - 2 - design.n_levels, 0)
    testable = (df > 0) & (trials.mean(axis=1) >= _MIN_CELL_TRIALS)
    p = np.where(testable, chdtrc(max(df, 1), deviance), np.nan)

    def surprise(weights: Floats) -> Floats:
        """A weighted sum of the residuals, as a z score."""
        spread = np.sqrt((trials * rates * (1 - rates)) @ weights**2 + 1e-12)
        return (yes - trials * rates) @ weights / spread

    largest = design.set_size == design.set_size.max()
    accuracy_at_largest = surprise(largest * np.where(design.is_change, 1.0, -1.0))
    centred = design.set_size - design.set_size[~design.is_change].mean()
    false_alarm_trend = surprise(centred * ~design.is_change)
    poor = p < POOR_FIT_P
    problem = np.select(
        [
            discrimination(design, yes) < -3,
            poor & (accuracy_at_largest < -2) & (-accuracy_at_largest > false_alarm_trend),
            poor & (false_alarm_trend > 2),
            poor,
        ],
        ["reversed", "gives up", "false alarms", "other"],
        "",
    )
    return {"fit_deviance": deviance, "fit_df": df, "fit_p": p, "fit_problem": problem}


def other_task_gain(solutions: Sequence[Fits]) -> Floats:
    """The G squared gained by taking a whole display for a single probe, or the reverse."""
    design, responses = solutions[0].design, solutions[0].responses
    if design.task == "multiple-change":
        return np.full(len(responses), np.nan)
    task = "partial-report" if design.whole_display else "canonical"
    other = Design(task, design.set_size, design.n_changes, design.n_trials, design.level)
    others = [fit_batch(other, responses, rule, rough=True).nll for rule in rules_for(other)]
    return np.asarray(
        2 * (np.min([each.nll for each in solutions], axis=0) - np.min(others, axis=0))
    )


def look_like_other_task(gains: Floats) -> bool:
    """Whether a group's mean gain is above 0, by a t test at about 1%. One person's seldom is."""
    if len(gains) < _LEAST_PEOPLE or gains.mean() < _LEAST_MEAN_GAIN:
        return False
    return bool(gains.mean() > 2.6 * gains.std(ddof=1) / np.sqrt(len(gains)))
