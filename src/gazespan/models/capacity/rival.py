"""Whether signal detection accounts for a group's answers better than the capacity model does.

The capacity model lets people guess more or less readily. Someone who detects signals instead, and
who moves their criterion, seems to that model to have gained or lost capacity.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from gazespan.models.capacity.bayes import rules_for
from gazespan.models.capacity.design import Design, Floats, Ints
from gazespan.models.capacity.fitting import binomial_nll, fit_batch

_CAPACITY_PARAMETERS, _DETECTION_PARAMETERS = 3, 2
_STEPS = 25  # of Newton's method, which needs about 8
_RIDGE = 0.01  # keeps the fit finite for someone who is always right
_LARGEST_Z = 5


def detection_advantage(design: Design, responses: Floats) -> float:
    """Return the capacity model's AIC less that of signal detection, summed over people.

    Parameters
    ----------
    design
        With one guessing level, and a row of trials for each person.
    responses
        The number of "change" answers, by person and cell.
    """
    trials = np.broadcast_to(design.n_trials, responses.shape)

    def nll(rates: Floats) -> Floats:
        return np.asarray(binomial_nll(responses, trials, rates.clip(1e-9, 1 - 1e-9)).sum(axis=1))

    fits = (fit_batch(design, responses, rule, rough=True) for rule in rules_for(design))
    slots = np.min([nll(each.rates()) for each in fits], axis=0)
    signals = nll(_detection_rates(trials, responses))
    return float(2 * np.sum(slots + _CAPACITY_PARAMETERS - signals - _DETECTION_PARAMETERS))


def _detection_rates(trials: Ints, responses: Floats) -> Floats:
    """Fit a probit regression to each person.

    The cells' difficulties are the group's, as z scores. A person's sensitivity scales them, and
    their criterion shifts them. So nothing is assumed of how d' falls with set size.
    """
    difficulty = ndtri((responses.sum(axis=0) + 0.5) / (trials.sum(axis=0) + 1))
    terms = np.column_stack([np.ones_like(difficulty), difficulty])
    weights = np.zeros((len(responses), 2))
    for _ in range(_STEPS):
        z = (weights @ terms.T).clip(-_LARGEST_Z, _LARGEST_Z)
        rates, density = ndtr(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        scale = density / (rates * (1 - rates))
        gradient = ((responses - trials * rates) * scale) @ terms - _RIDGE * weights
        information = np.einsum("pc,ci,cj->pij", trials * scale * density, terms, terms)
        weights += np.linalg.solve(information + _RIDGE * np.eye(2), gradient[..., None])[..., 0]
    return np.asarray(rates)
