"""One model's likelihood over one participant's trials, in the coordinates of the search."""

import numpy as np

from gazespan.models.gcm import kernel
from gazespan.models.gcm.catalogue import MODELS, Model
from gazespan.models.gcm.descent import WORK_SHAPE, descend
from gazespan.models.gcm.trials import Floats

DELTAS = slice(kernel.DELTA_R, kernel.DELTA_C + 1)
HELD_AT_TOP = np.inf  # as a relative start's phi: keep it at its upper bound

_SLOTS = {
    "delta_r": kernel.DELTA_R,
    "delta_c": kernel.DELTA_C,
    "phi": kernel.PHI,
    "beta": kernel.BETA,
    "theta_train": kernel.TRAIN,
    "omega_train": kernel.TRAIN_2,
    "gamma": kernel.TRAIN_2,
    "theta_test": kernel.TEST,
    "omega_test": kernel.TEST_2,
    "alpha_d_r": kernel.TEST,
    "alpha_d_c": kernel.TEST_2,
}
_SHARES = {"gamma", "alpha_d_r", "alpha_d_c"}


def _to_slot(name: str, value: float) -> float:
    if name in _SHARES:
        return float(np.log((value + kernel.SHARE_MARGIN) / (1 - value + kernel.SHARE_MARGIN)))
    return float(np.log(value))


class Objective:
    def __init__(
        self, problem: kernel.Problem, model: Model, thresholds: dict[int, Floats]
    ) -> None:
        model = model.with_features(len(problem.features))
        self.problem, self.model, self.thresholds = problem, model, thresholds
        self.lower, self.upper = np.zeros((2, kernel.N_SLOTS))
        if not model.uses_gaze:
            even = _to_slot("alpha_d_r", 1 / len(problem.features))
            self.lower[kernel.TEST :] = self.upper[kernel.TEST :] = even
        for name, (low, high) in model.bounds.items():
            self.lower[_SLOTS[name]] = _to_slot(name, low)
            self.upper[_SLOTS[name]] = _to_slot(name, high)
        self.links = {kernel.TRAIN: model.train_link, kernel.TEST: model.test_link}
        self.codes = *map(kernel.LINK_CODES.get, self.links.values()), model.additive
        self.steps = [slot for slot, link in self.links.items() if link == "A"]

    def snap(self, starts: Floats) -> Floats:
        """Move step thresholds off the dwells, where rounding could tip them either way."""
        for slot in self.steps:
            known = self.thresholds[slot]
            starts[:, slot] = known[np.searchsorted((known[:-1] + known[1:]) / 2, starts[:, slot])]
        return starts

    def descend(
        self, starts: Floats, n_steps: int, *, relative: bool = False, hold_kinks: bool = False
    ) -> Floats:
        """The candidates that `starts` lead to, best first. A step link's threshold stays put.

        `hold_kinks` holds a piecewise linear link's too: a descent stalls on its corners.
        """
        found = np.full((len(starts), kernel.SCALE + 1), np.inf)
        points = found[:, : kernel.N_SLOTS]
        points[:] = starts[:, : kernel.N_SLOTS].clip(self.lower, self.upper)
        lower, upper = bounds = np.empty((2, *points.shape))
        lower[:], upper[:] = self.lower, self.upper
        for slot, link in self.links.items():
            if link == "A" or (hold_kinks and link == "B"):
                lower[:, slot] = upper[:, slot] = points[:, slot]
        if relative:
            points[:, DELTAS] = starts[:, DELTAS]
            lower[starts[:, kernel.PHI] == HELD_AT_TOP, kernel.PHI] = self.upper[kernel.PHI]
        descend(self.problem, self.codes, bounds, found, relative, n_steps, np.zeros(WORK_SHAPE))
        return found[found[:, kernel.NLL].argsort(kind="stable")]

    def params(self, point: Floats) -> dict[str, float]:
        values = {}
        for name, (low, high) in self.model.bounds.items():
            slot = _SLOTS[name]
            value = float(np.exp(point[slot]))
            if name in _SHARES:
                value = value / (1 + value) * (1 + 2 * kernel.SHARE_MARGIN) - kernel.SHARE_MARGIN
            at_low, at_high = np.abs(point[slot] - [self.lower[slot], self.upper[slot]]) < 1e-9
            values[name] = low if at_low else high if at_high else value
        return values


def find_thresholds(problem: kernel.Problem) -> dict[int, Floats]:
    """A step link's every distinct threshold: one midway between each two neighbouring dwells."""
    dwells = {kernel.TRAIN: problem.train_dwell, kernel.TEST: problem.test_dwell}
    return {slot: _log_midpoints(dwell) for slot, dwell in dwells.items()}


def _log_midpoints(dwell: kernel.Singles) -> Floats:
    low, high = MODELS["A-A"].bounds["theta_train"]
    edges = np.unique(np.append(dwell.astype(float).clip(low, high), [low, high]))
    wide = np.diff(edges) > 1e-5  # narrower gaps are rounding error
    return np.asarray(np.log((edges[:-1] + edges[1:])[wide] / 2))
