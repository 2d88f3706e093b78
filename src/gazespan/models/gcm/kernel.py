"""The models' evidence and its derivatives, compiled for the search.

This repeats `equations` in single precision, eight exemplars to an instruction. It only steers the
search: what is reported is computed again by `equations`.

A point of the search has eight slots, the same for every model. Positive parameters are held as
logarithms, and shares (gamma, alpha_d) as logits that reach 0 and 1 at finite values.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from gazespan.models.gcm.catalogue import FREE
from gazespan.models.gcm.equations import unseen_features
from gazespan.models.gcm.trials import Floats, Trials

DELTA_R, DELTA_C, PHI, BETA, TRAIN, TRAIN_2, TEST, TEST_2 = range(8)
N_SLOTS = 8
NLL, SCALE = 8, 9  # a candidate is a point, then its nll and the log of its mean attention
SHARE_MARGIN = 1e-6

STEP, LINEAR, SOFTMAX, LOGISTIC, PERFECT, ESTIMATED = range(6)
LINK_CODES = {"A": STEP, "B": LINEAR, "C": SOFTMAX, "D": LOGISTIC, "1": PERFECT, FREE: ESTIMATED}

# The planes of `precision` and `weights`. A link has two slots to be differentiated by.
_VALUE, _BY_FIRST, _BY_SECOND, _ZEROS = range(4)
_LANES = 32  # arrays are padded to this, so that no loop ends in a slow scalar tail

Links = tuple[int, int, bool]  # the codes for training and test, and whether the two are added
Singles = NDArray[np.float32]
single = np.float32
ZERO, ONE = single(0), single(1)

# Nothing here allocates, so numba's reference counting can be left out.
OPTIONS: dict[str, Any] = {
    "fastmath": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# A function that is merely called would be optimised one way when it is compiled and another way
# in the cache, and so the first fit would round differently from all later ones.
_INLINED: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
inlined = numba.njit(**_INLINED)


class Problem(NamedTuple):
    """A participant's scored trials, and room to work in. The last axis is padded with zeros."""

    features: tuple[int, ...]  # numba compiles for a tuple's length, and so unrolls their loops
    n_recognition: int  # probes with an unseen feature come first, then categorization probes
    train_dwell: Singles  # feature (and last, the trial's longest dwell), exemplar
    test_dwell: Singles  # the same, by probe
    mismatch: Singles  # probe, feature, exemplar: 1 where the two differ
    votes: Singles  # test, exemplar: what dissimilarity adds to the evidence for "new" or "A"
    sign: Singles  # trial: 1 for "new" or "A", -1 for "old" or "B"
    biased: Singles  # trial: 1 where beta applies. On trials after the probes, nothing else does
    precision: Singles  # plane, feature, exemplar
    weights: Singles  # plane, feature, probe
    distance: Singles  # probe, exemplar: the attention to the features that differ
    pull: Singles  # the derivative of a probe's `evidence` by each `distance`
    evidence: Singles  # trial: the logit is phi * evidence - biased * log(beta)
    slopes: Singles  # slot, trial: the derivative of `evidence`
    scratch: Singles


def pack(trials: Trials) -> Problem:
    training, recognition, categorization = vars(trials).values()
    unseen = unseen_features(trials)
    novel = recognition.scored & unseen.any(axis=1)
    familiar, scored = recognition.scored & ~novel, categorization.scored

    n_features = trials.n_features
    differs = categorization.features[scored, :, None] != training.features.T
    mismatch = _padded(np.vstack([unseen[novel, :, None].repeat(len(training), axis=2), differs]))
    train_dwell, test_dwell = np.zeros(training.features.shape), np.zeros(mismatch.shape[:2])
    if trials.has_gaze:
        train_dwell = training.gaze()
        test_dwell = np.vstack([recognition.gaze()[novel], categorization.gaze()[scored]])

    said_new, said_a = recognition.answered("new"), categorization.answered("A")
    sign = _padded(2.0 * np.concatenate([said_new[novel], said_a[scored], said_new[familiar]]) - 1)
    exemplars, probes = (
        _padded(np.vstack([dwell.T, dwell.max(axis=1)]), lanes)
        for dwell, lanes in ((train_dwell, _LANES), (test_dwell, 16))
    )
    return Problem(
        features=tuple(range(n_features)),
        n_recognition=int(novel.sum()),
        train_dwell=exemplars,
        test_dwell=probes,
        mismatch=mismatch,
        votes=_padded(np.vstack([np.ones(len(training)), 1.0 - 2 * training.answered("A")])),
        sign=sign,
        biased=_padded(np.repeat([1, 0, 1], [novel.sum(), scored.sum(), familiar.sum()])),
        precision=np.zeros((4, n_features, exemplars.shape[1]), single),
        weights=np.zeros((4, n_features, probes.shape[1]), single),
        distance=np.zeros_like(mismatch[:, 0]),
        pull=np.zeros_like(mismatch[:, 0]),
        evidence=np.zeros_like(sign),
        slopes=np.zeros((N_SLOTS, len(sign)), single),
        scratch=np.zeros((2, max(len(sign), exemplars.shape[1])), single),
    )


def _padded(values: NDArray[Any], lanes: int = _LANES) -> Singles:
    length = values.shape[-1]
    padded = np.zeros((*values.shape[:-1], length + -length % lanes), single)
    padded[..., :length] = values
    return padded


@inlined
def decay(x: np.float32) -> tuple[np.float32, np.float32]:
    """exp(-x) and 1 - exp(-x), for x >= 0. A call to libm would stop loops from vectorising."""
    x = np.minimum(x, single(25))  # keeps products of three results clear of slow subnormal numbers
    halvings = np.int32(x * single(1 / math.log(2)) + single(0.5))
    r = single(halvings) * single(math.log(2)) - x
    tail = single(1 / 6) + r * (single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720)))
    expm1 = r + r * r * (single(0.5) + r * tail)
    scale = np.int32((127 - halvings) << 23).view(np.float32)
    return scale + scale * expm1, np.maximum(ONE - scale, ZERO) - scale * expm1


@inlined
def _share(logit: float) -> tuple[float, float]:
    """A share and its derivative."""
    p, stretch = 1 / (1 + math.exp(-logit)), 1 + 2 * SHARE_MARGIN
    return np.minimum(np.maximum(p * stretch - SHARE_MARGIN, 0.0), 1.0), p * (1 - p) * stretch


@inlined
def _apply_link(
    link: int, first: float, second: float, dwell: Singles, out: Singles, scratch: Singles
) -> None:
    """Eqs 10 to 13, and their derivatives by log theta and log omega."""
    theta, omega, n_trials = single(math.exp(first)), single(math.exp(second)), dwell.shape[1]
    n_features = out.shape[1]
    if link == SOFTMAX:
        for t in range(n_trials):
            scratch[0, t] = scratch[1, t] = ZERO
        for j in range(n_features):
            for t in range(n_trials):
                activation = decay(theta * (dwell[n_features, t] - dwell[j, t]))[0]
                out[0, j, t] = activation
                scratch[0, t] += activation
                scratch[1, t] += activation * dwell[j, t]
    for j in range(n_features):
        if link == SOFTMAX:
            for t in range(n_trials):
                scale = ONE / scratch[0, t]
                value = out[0, j, t] * scale
                out[0, j, t] = value
                out[1, j, t] = theta * value * (dwell[j, t] - scratch[1, t] * scale)
        elif link == LOGISTIC:
            for t in range(n_trials):
                z = theta * (dwell[j, t] - omega)
                odds = decay(abs(z))[0]
                high = ONE / (ONE + odds)
                out[0, j, t] = high if z > 0 else odds * high
                out[1, j, t] = odds * high * high * z
                out[2, j, t] = -odds * high * high * theta * omega
        elif link == LINEAR:
            for t in range(n_trials):
                value = dwell[j, t] / theta
                out[0, j, t] = np.minimum(value, ONE)
                out[1, j, t] = -value if value < ONE else ZERO
        else:
            threshold = theta if link == STEP else -ONE
            for t in range(n_trials):
                out[0, j, t] = ONE if dwell[j, t] > threshold else ZERO


@numba.njit(inline="always", **OPTIONS)  # or `_apply_link` would be optimised once more
def _apply_links(problem: Problem, train_link: int, test_link: int, point: Floats) -> None:
    """Fill `precision` and `weights`. Derivatives by slots that a model lacks are left stale."""
    weights, scratch, n_features = problem.weights, problem.scratch, len(problem.features)
    link, slot, dwell, out = train_link, TRAIN, problem.train_dwell, problem.precision
    for _ in range(1 if test_link == ESTIMATED else 2):  # one call, so that it is inlined once
        _apply_link(link, point[slot], point[slot + 1], dwell, out, scratch)
        link, slot, dwell, out = test_link, TEST, problem.test_dwell, weights
    if test_link != ESTIMATED:
        return
    alpha_r, slope_r = _share(point[TEST])
    alpha_c, slope_c = _share(point[TEST_2])
    for j in range(n_features):
        base, gain = (0.0, 1.0) if j == 0 else (1 / (n_features - 1), -1 / (n_features - 1))
        for i in range(weights.shape[2]):
            recognition = i < problem.n_recognition
            weights[0, j, i] = base + gain * (alpha_r if recognition else alpha_c)
            weights[1, j, i] = gain * slope_r if recognition else 0.0
            weights[2, j, i] = 0.0 if recognition else gain * slope_c


@inlined
def _log_mean(attention: Singles) -> float:
    """Of the values in `precision` or in `weights`."""
    total = ZERO
    for j in range(attention.shape[1]):
        for t in range(attention.shape[2]):
            total += attention[0, j, t]
    return math.log(total / (attention.shape[1] * attention.shape[2]) + 1e-9)


@inlined
def _take_share(planes: Singles, share: float, slope: float) -> None:
    """Scale one term of the additive model. The second slot is gamma's, where its `slope` is."""
    for j in range(planes.shape[1]):
        for t in range(planes.shape[2]):
            planes[_BY_SECOND, j, t] = single(slope) * planes[_VALUE, j, t]
            planes[_VALUE, j, t] *= single(share)
            planes[_BY_FIRST, j, t] *= single(share)


@inlined
def _distance(problem: Problem, additive: bool, train: int, test: int, i: int, n: int) -> single:
    """Eq 2 of the planes `train` and `test`, summed where probe `i` differs from exemplar `n`."""
    total = ZERO
    for j in range(len(problem.features)):
        eta, zeta = problem.precision[train, j, n], problem.weights[test, j, i]
        total += (eta + zeta if additive else eta * zeta) * problem.mismatch[i, j, n]
    return total


@inlined
def attend(problem: Problem, links: Links, point: Floats) -> float:
    """Fill `distance`, and return the log of the mean attention to a feature."""
    train_link, test_link, additive = links
    _apply_links(problem, train_link, test_link, point)
    scale = _log_mean(problem.weights) + (0 if additive else _log_mean(problem.precision))
    if additive:
        gamma, slope = _share(point[TRAIN_2])
        _take_share(problem.precision, gamma, slope)
        _take_share(problem.weights, 1 - gamma, -slope)
    for i in range(problem.distance.shape[0]):
        for n in range(problem.distance.shape[1]):
            problem.distance[i, n] = _distance(problem, additive, _VALUE, _VALUE, i, n)
    return scale


@inlined
def weigh_evidence(problem: Problem, point: Floats) -> None:
    """Fill `evidence`, `pull` and the deltas' `slopes`, from the `distance` that `attend` left."""
    votes, distance, pull = problem.votes, problem.distance, problem.pull
    lead = ZERO  # how many more exemplars A has than B
    for n in range(votes.shape[1]):
        lead -= votes[1, n]
    delta_r, delta_c = single(math.exp(point[DELTA_R])), single(math.exp(point[DELTA_C]))
    for i in range(distance.shape[0]):
        test = np.uint32(i >= problem.n_recognition)
        delta = delta_c if test else delta_r
        total = by_delta = ZERO
        for n in range(distance.shape[1]):
            similarity, dissimilarity = decay(delta * distance[i, n])
            total += votes[test, n] * dissimilarity
            pull[i, n] = delta * votes[test, n] * similarity
            by_delta += pull[i, n] * distance[i, n]
        problem.evidence[i] = total + lead if test else total
        problem.slopes[test, i] = by_delta


@inlined
def differentiate(problem: Problem, additive: bool, slot: int) -> None:
    """Fill the `slopes` of one of the links' slots, after `weigh_evidence`."""
    own, other = _BY_FIRST + slot % 2, _ZEROS if additive else _VALUE
    if additive and slot == TRAIN_2:  # gamma is in both terms
        other = own
    train, test = (own, other) if slot < TEST else (other, own)
    for i in range(problem.pull.shape[0]):
        total = ZERO
        for n in range(problem.pull.shape[1]):
            total += problem.pull[i, n] * _distance(problem, additive, train, test, i, n)
        problem.slopes[slot, i] = total
