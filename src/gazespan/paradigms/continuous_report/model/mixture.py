"""The mixture of targets, swaps and guesses at one set size (Bays, Catalao & Husain, 2009)."""

import math

import numpy as np
from scipy.special import i0e

from gazespan.paradigms.continuous_report.model.likelihood import Errors, Parameters
from gazespan.paradigms.continuous_report.model.search import (
    MAX_KAPPA,
    SLOTS,
    Fit,
    best_of,
    descend,
)

_KAPPAS = np.geomspace(0.1, MAX_KAPPA, 20)
# At one set size, attention is the share of answers from memory.
_LIMITS = SLOTS | {"log_kappa": (math.log(0.01), math.log(MAX_KAPPA))}
_ROUNDS = 20
_NEAR = 2  # in nll: a peak of the rough scan that is this close may turn out to be the best


def fit_mixture(errors: Errors) -> Fit:
    """Fit `errors` of one set size by maximum likelihood.

    Given kappa, the likelihood is concave in the three shares. So a scan over kappa, with a few
    rounds of expectation-maximisation for the shares, shows every peak. Each is then climbed.
    """
    kappas = _KAPPAS[:, None, None]
    density = np.ones((len(_KAPPAS), 3, len(errors)))  # of a target, a swap and a guess
    items = np.exp(kappas * errors.nearness) / i0e(kappas)
    density[:, :2] = np.einsum("kti,rti->krt", items, errors.roles)
    shares = np.full((len(_KAPPAS), 3, 1), 1 / 3)
    for _ in range(_ROUNDS):
        likelihood = (shares * density).sum(axis=1, keepdims=True)
        shares *= (density / likelihood).mean(axis=2, keepdims=True)

    height = np.log(likelihood).sum(axis=(1, 2))
    beside = np.pad(height, 1, constant_values=-np.inf)
    peaks = (height >= beside[:-2]) & (height >= beside[2:]) & (height > height.max() - _NEAR)
    fits = []
    for kappa, (target, swap, _) in zip(_KAPPAS[peaks], shares[peaks, :, 0], strict=True):
        memory = max(target + swap, 1e-9)
        start = Parameters(attention=memory, log_kappa=math.log(kappa), swaps=swap / memory)
        fits.append(descend(errors, start, _LIMITS))
    return best_of(fits)
