"""Bounded Levenberg-Marquardt descent from many points at once, compiled.

Given the other parameters, the likelihood is a logistic regression on phi and log beta. Solving
that at every step costs little, and straightens the ridges along which phi trades against delta.
"""

import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np

from gazespan.models.gcm import kernel
from gazespan.models.gcm.kernel import BETA, N_SLOTS, ONE, PHI, ZERO, Problem, inlined, single
from gazespan.models.gcm.trials import Floats

WORK_SHAPE = (2 * N_SLOTS + 4, N_SLOTS + 1)
_LONGEST_STEP = 1.6
_SETTLED = 2e-5  # a gain in nll that single precision can barely tell from none


@inlined
def _clip(value: float, low: float, high: float) -> float:
    return np.minimum(np.maximum(value, low), high)


@inlined
def _regress(problem: Problem, point: Floats, lower: Floats, upper: Floats) -> float:
    """Move phi and beta to their best values by Newton's method, and return the nll there."""
    evidence, biased, sign = problem.evidence, problem.biased, problem.sign
    least, most = math.exp(lower[PHI]), math.exp(upper[PHI])
    phi, bias = math.exp(point[PHI]), point[BETA]
    best, best_phi, best_bias = 1e30, phi, bias
    for attempt in range(12):
        nll = chance = g_phi = g_bias = h_phi = h_both = h_bias = ZERO
        for i in range(len(sign)):
            margin = sign[i] * (single(phi) * evidence[i] - single(bias) * biased[i])
            odds, real = kernel.decay(abs(margin))[0], abs(sign[i])
            s = odds / (single(2) + odds)  # log(1 + odds) is 2 atanh(s)
            z = s * s
            series = single(2 / 7) + z * (single(2 / 9) + z * single(2 / 10))
            series = single(2) + z * (single(2 / 3) + z * (single(2 / 5) + z * series))
            nll += real * s * series + np.maximum(-margin, ZERO)
            chance += real * single(math.log(2))
            likelier = ONE / (ONE + odds)
            residual = -sign[i] * (odds * likelier if margin > 0 else likelier)
            variance = real * odds * likelier * likelier
            problem.scratch[0, i], problem.scratch[1, i] = residual, variance
            g_phi += residual * evidence[i]
            g_bias -= residual * biased[i]
            h_phi += variance * evidence[i] * evidence[i]
            h_both -= variance * evidence[i] * biased[i]
            h_bias += variance * biased[i]
        if attempt == 0 and nll > 1.5 * chance:  # Newton's method is safer starting from chance
            phi, bias = least, 0.0
            continue
        if nll > best + _SETTLED:
            phi, bias = best_phi + (phi - best_phi) / 4, best_bias + (bias - best_bias) / 4
            continue
        best, best_phi, best_bias = float(nll), phi, bias
        a, b, c = h_phi * 1.00001 + 1e-12, float(h_both), h_bias + 1e-6
        d_phi = _clip((b * g_bias - c * g_phi) / (a * c - b * b), least - phi, most - phi)
        d_bias = _clip(-(g_bias + b * d_phi) / c, lower[BETA] - bias, upper[BETA] - bias)
        d_phi = _clip(-(g_phi + b * d_bias) / a, least - phi, most - phi)
        if -(g_phi * d_phi + g_bias * d_bias) < 1e-4:
            break
        phi, bias = phi + d_phi, bias + d_bias
    point[PHI], point[BETA] = _clip(math.log(best_phi), lower[PHI], upper[PHI]), best_bias
    return best


@inlined
def _linearise(problem: Problem, point: Floats, lower: Floats, upper: Floats, work: Floats) -> None:
    """Put the Fisher information in the first rows of `work`, and the gradient beside it."""
    slopes, scratch, phi = problem.slopes, problem.scratch, math.exp(point[PHI])
    n_trials = slopes.shape[1]
    for i in range(n_trials):
        slopes[PHI, i] = problem.evidence[i]
        slopes[BETA, i] = -problem.biased[i] / single(phi)
    for p in range(N_SLOTS):
        if lower[p] == upper[p]:
            continue
        total = ZERO
        for i in range(n_trials):
            total += scratch[0, i] * slopes[p, i]
        work[p, N_SLOTS] = phi * total
        for q in range(p + 1):
            if lower[q] < upper[q]:
                total = ZERO
                for i in range(n_trials):
                    total += scratch[1, i] * slopes[p, i] * slopes[q, i]
                work[p, q] = work[q, p] = phi * phi * total


@inlined
def _propose(point: Floats, lower: Floats, upper: Floats, damping: float, work: Floats) -> float:
    """Put the damped Newton step in the last row of `work`, and return the gain that it promises.

    A parameter that would overshoot its bound is pinned there, and the rest are solved again.
    """
    n = len(lower)  # with a constant, the compiler would spend long unrolling these loops
    system, pinned, step = n, len(work) - 2, len(work) - 1
    for p in range(n):
        slope = work[p, n]
        blocked = (point[p] <= lower[p] and slope >= 0) or (point[p] >= upper[p] and slope <= 0)
        work[pinned, p], work[step, p] = blocked, 0.0
    for _ in range(n):
        for p in range(n):
            if work[pinned, p]:
                continue
            for q in range(n + 1):
                work[system + p, q] = work[p, q]
            # On a log scale the slope is itself a curvature, which the Fisher information omits.
            work[system + p, p] += damping + 1e-6 * work[p, p] + 0.2 * abs(work[p, n])
            for q in range(p):
                if not work[pinned, q]:
                    factor = work[system + p, q] / work[system + q, q]
                    for r in range(n + 1):
                        work[system + p, r] -= factor * work[system + q, r]
        worst, reach, limit = -1, 1.0, 0.0
        for p in range(n - 1, -1, -1):
            if work[pinned, p]:
                continue
            total = work[system + p, n]
            for q in range(n):
                if q > p or work[pinned, q]:
                    total += work[system + p, q] * work[step, q]
            move = work[step, p] = -total / work[system + p, p]
            room = _clip(move, lower[p] - point[p], upper[p] - point[p])
            room = _clip(room, -_LONGEST_STEP, _LONGEST_STEP)
            if abs(room) < reach * abs(move):
                worst, reach, limit = p, room / move, room
        if worst < 0:
            break
        work[pinned, worst], work[step, worst] = 1.0, limit
    gain = 0.0
    for p in range(n):
        gain -= work[step, p] * work[p, n]
        for q in range(n):
            gain -= 0.5 * work[step, p] * work[p, q] * work[step, q]
    return gain


def _cached(kernel_checksum: int) -> Callable[..., int]:
    """numba's cache watches this file and the values in a closure, but not `kernel`."""

    @numba.njit(cache=True, nogil=True, **kernel.OPTIONS)
    def descend(
        problem: Problem,
        links: kernel.Links,
        bounds: Floats,
        candidates: Floats,
        relative: bool,
        n_steps: int,
        work: Floats,
    ) -> int:
        """Take each of the `candidates` up to `n_steps` downhill, in place, within its `bounds`.

        If `relative`, the deltas come in as multiples of one over the mean attention, which suits
        any link.
        """
        trial, step = work[len(work) - 3], work[len(work) - 1]
        for index in range(len(candidates)):
            point, low, high = candidates[index], bounds[0, index], bounds[1, index]
            links_move = False
            for p in range(N_SLOTS):
                trial[p] = point[p]
                links_move |= p >= kernel.TRAIN and low[p] < high[p]
            nll, damping, gain, scale = 1e30, 0.01, 1.0, 0.0
            for taken in range(n_steps + 1):
                if taken == 0 or links_move:
                    scale = kernel.attend(problem, links, trial)
                if relative and taken == 0:
                    for p in range(kernel.DELTA_R, kernel.DELTA_C + 1):
                        trial[p] = _clip(trial[p] - scale, low[p], high[p])
                kernel.weigh_evidence(problem, trial)
                reached = _regress(problem, trial, low, high)
                if reached < nll:
                    if taken:
                        kept = (nll - reached) / gain
                        damping *= 0.2 if kept > 0.7 else 1.0 if kept > 0.3 else 3.0
                    nll, point[kernel.NLL], point[kernel.SCALE] = reached, reached, scale
                    for p in range(N_SLOTS):
                        point[p] = trial[p]
                    if taken < n_steps:
                        for p in range(kernel.TRAIN, N_SLOTS):
                            if low[p] < high[p]:
                                kernel.differentiate(problem, links[2], p)
                        _linearise(problem, point, low, high, work)
                else:
                    damping = 8 * damping + 0.02
                if taken == n_steps:
                    break
                while True:
                    gain = _propose(point, low, high, damping, work)
                    if not (gain < _SETTLED and reached <= nll and damping > 1e-5):
                        break
                    damping /= 30  # try a longer step, in case this is a gently sloping plateau
                if gain < _SETTLED:
                    break
                for p in range(N_SLOTS):
                    trial[p] = _clip(point[p] + step[p], low[p], high[p])
        return kernel_checksum

    return descend


descend = _cached(zlib.crc32(Path(__file__).with_name("kernel.py").read_bytes()))
