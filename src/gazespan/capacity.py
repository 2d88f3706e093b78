"""The capacity model for notebooks: `fit`, `predict` and `simulate`, each over a `Design`."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gazespan.core.results import cells
from gazespan.models.capacity import fitting
from gazespan.models.capacity.bayes import BayesFits, fit_bayes
from gazespan.models.capacity.counts import counts_of
from gazespan.models.capacity.design import Design, Detection, Guessing, Ints, Method, check_method
from gazespan.models.capacity.equations import predict
from gazespan.models.capacity.fitting import Fits
from gazespan.paradigms.change_detection.scoring.fits import analyse

__all__ = ["Design", "fit", "fit_batch", "predict", "simulate"]


def fit(
    design: Design,
    n_change_responses: ArrayLike,
    *,
    n_missed: ArrayLike = 0,
    method: Method = "bayes",
    guessing: Guessing | None = None,
    detection: Detection = "continuous",
) -> pd.DataFrame:
    """A row per person, with the columns of `gazespan score`.

    Parameters
    ----------
    design
        The cells, and their answered trials.
    n_change_responses
        A count of "change" responses for each cell, or a row of them per person.
    n_missed
        The trials with no answer in time, laid out in the same way. They are not among `n_trials`.
    method
        "bayes" for posterior means, or "ml" for maximum likelihood.
    guessing
        "equal" or "ideal". By default "bayes" weighs both rules, and "ml" takes "equal".
    detection
        "continuous", or "published" for the paper's Eq 1b as printed.
    """
    found = analyse(counts_of(design, n_change_responses, n_missed), guessing, detection, method)
    return pd.DataFrame(cells(each.values.plain()) for each in found)


def fit_batch(
    design: Design,
    responses: ArrayLike,
    guessing: Guessing | None = None,
    detection: Detection = "continuous",
    *,
    n_missed: ArrayLike = 0,
    method: Method = "bayes",
) -> BayesFits | Fits:
    """Only the estimates and their intervals, as arrays.

    Parameters
    ----------
    responses
        A count of "change" responses for each cell, or a row of them per person.
    design, guessing, detection, n_missed, method
        As for `fit`.
    """
    check_method(method)
    responses = counts_of(design, responses, n_missed).responses
    if method == "bayes":
        return fit_bayes(design, responses, guessing, detection)
    return fitting.fit_batch(design, responses, guessing or "equal", detection)


def simulate(
    design: Design,
    k: ArrayLike,
    attention: ArrayLike,
    guess: ArrayLike,
    *,
    informed: ArrayLike | None = None,
    guessing: Guessing = "equal",
    detection: Detection = "continuous",
    seed: int | np.random.Generator | None = None,
) -> Ints:
    """Counts of "change" responses in each cell; arrays of parameters give a row per person.

    Parameters
    ----------
    design, k, attention, guess, informed, guessing, detection
        As for `predict`.
    seed
        For a repeatable draw.
    """
    rates = predict(
        design, k, attention, guess, informed=informed, guessing=guessing, detection=detection
    )
    return np.asarray(np.random.default_rng(seed).binomial(design.n_trials, rates.clip(0, 1)))
