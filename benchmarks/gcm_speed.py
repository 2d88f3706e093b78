"""How fast the 21 gaze models are fitted, against the procedure of Weichart et al. (2024).

That procedure is differential evolution, with 50 particles for 100 iterations a parameter, and then
Nelder-Mead. Here it runs in SciPy, on a NumPy likelihood vectorised over trials and exemplars.
"""

import time
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import differential_evolution, minimize
from scipy.special import expit

from benchmarks.gcm_children import child
from benchmarks.result import Result, show
from gazespan import gcm
from gazespan.models.gcm import prepare


def likelihood(trials: gcm.Trials, model: str) -> Callable[[dict[str, float]], float]:
    """The nll as a careful user would write it, with all that is constant worked out beforehand."""
    spec, training = gcm.MODELS[model], trials.training
    recognition, categorization = trials.recognition, trials.categorization
    old, a = recognition.scored, categorization.scored
    unseen = (recognition.features[old, None] != training.features).all(axis=1, keepdims=True)
    differs = np.concatenate(
        [
            unseen.repeat(len(training), axis=1),
            categorization.features[a, None] != training.features,
        ]
    ).astype(float)
    test_dwell = np.vstack([recognition.gaze()[old], categorization.gaze()[a]])
    votes = np.where(training.answered("A"), 1.0, -1.0)
    first = np.concatenate([recognition.answered("new")[old], categorization.answered("A")[a]])
    sign, split = np.where(first, -1.0, 1.0), int(old.sum())

    def link(kind: str, dwell: np.ndarray, p: dict[str, float], stage: str) -> np.ndarray:
        if kind == "1":
            return np.ones_like(dwell)
        theta = p["theta_" + stage]
        if kind == "A":
            return (dwell > theta).astype(float)
        if kind == "B":
            return np.minimum(dwell / theta, 1)
        if kind == "C":
            activation = np.exp(theta * (dwell - dwell.max(axis=1, keepdims=True)))
            return activation / activation.sum(axis=1, keepdims=True)
        return expit(theta * (dwell - p["omega_" + stage]))

    def nll(p: dict[str, float]) -> float:
        eta = link(spec.train_link, training.gaze(), p, "train")
        zeta = link(spec.test_link, test_dwell, p, "test")[:, :, None]
        if spec.additive:
            distance = p["gamma"] * np.einsum("inj,nj->in", differs, eta)
            distance += (1 - p["gamma"]) * (differs @ zeta)[..., 0]
        else:
            distance = ((differs * eta) @ zeta)[..., 0]
        new = (1 - np.exp(-p["delta_r"] * distance[:split])).sum(axis=1)
        for_a = np.exp(-p["delta_c"] * distance[split:]) @ votes
        logit = np.concatenate([p["phi"] * new - np.log(p["beta"]), p["phi"] * for_a])
        return float(np.logaddexp(0, sign * logit).sum())

    return nll


def published_fit(trials: gcm.Trials, model: str, tolerance: float = 0) -> float:
    nll, names = likelihood(trials, model), list(gcm.MODELS[model].bounds)
    bounds = np.log(np.maximum(list(gcm.MODELS[model].bounds.values()), 1e-6))

    def objective(x: np.ndarray) -> float:
        return nll(dict(zip(names, np.exp(x), strict=True)))

    particles = np.random.default_rng(0).uniform(*bounds.T, (50, len(names)))
    evolved = differential_evolution(
        objective,
        bounds,
        init=particles,
        maxiter=100 * len(names),
        tol=tolerance,
        polish=False,
        seed=0,
    )
    options = {"maxiter": 10_000}
    return minimize(objective, evolved.x, method="Nelder-Mead", bounds=bounds, options=options).fun


def measure(quick: bool) -> Iterable[Result]:
    children = [child(seed) for seed in range(1000, 1001 if quick else 1004)]
    prepare()
    start = time.process_time()
    nll = sum(fit.nll for one in children for fit in gcm.fit(one, gcm.GAZE_MODELS).values())
    seconds = (time.process_time() - start) / len(children)

    start = time.process_time()
    baseline_nll = sum(published_fit(one, name) for one in children for name in gcm.GAZE_MODELS)
    baseline = (time.process_time() - start) / len(children)
    yield Result(
        "21 gaze models, CPU time a child",
        f"{seconds:.2f} s, {baseline / seconds:.0f} times faster",
        f"{baseline:.1f} s by the paper's procedure",
        "30 times faster",
        baseline / seconds >= 30,
    )
    yield Result(
        f"21 gaze models, total nll of {21 * len(children)} fits",
        f"{nll:.2f}",
        f"{baseline_nll:.2f} by the paper's procedure",
        "no higher",
        bool(nll <= baseline_nll),
    )

    start = time.process_time()
    early_nll = sum(published_fit(one, m, 0.01) for one in children for m in gcm.GAZE_MODELS)
    early = (time.process_time() - start) / len(children)
    yield Result(
        "The same, where SciPy may stop early (its default tolerance)",
        f"{early / seconds:.0f} times faster",
        f"{early:.1f} s; total nll {early_nll:.2f}",
    )

    start = time.process_time()
    for seed in range(50):
        gcm.fit(children[seed % len(children)], gcm.STRATEGY_MODELS)
    yield Result(
        "4 strategy models, CPU time a child", f"{(time.process_time() - start) * 20:.1f} ms"
    )


if __name__ == "__main__":
    show(measure(quick=False))
