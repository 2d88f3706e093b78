"""Tests the paper's claim, that gaze in training reflects memory, against controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from gazespan.core import parallel
from gazespan.core.results import Outcome
from gazespan.group.effects import Test
from gazespan.group.statistics import Floats, paired_test
from gazespan.models import gcm
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.scoring import measures
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL
from gazespan.paradigms.trains.study.key_effects import Child

MIN_CHILDREN = 8
_FEW = 60  # children, whom one process fits before others could start
_PERFECT_ENCODING = "1-B"
_AIC = Outcome("aic", "AIC", primary=True)
CONTROLS = {
    "gaze-free": "the child's best gaze-free model",
    "perfect encoding": f"perfect encoding ({_PERFECT_ENCODING})",
    "shuffled": "the child's dwell shuffled across trials",
    "swapped": "another child's gaze in training",
}


@dataclass(frozen=True)
class Claim:
    tests: dict[str, Test]  # by control: its AIC less the chosen model's, per child

    @property
    def failed(self) -> list[str]:
        passed = [name for name, test in self.tests.items() if test.found.significant]
        return [name for name in CONTROLS if name not in passed]

    @property
    def verdict(self) -> str:
        return "not tested" if not self.tests else "not supported" if self.failed else "supported"


def _aic(trials: gcm.Trials) -> float:
    """The same short search for the real gaze and its controls, so that none has an advantage."""
    from gazespan.models.gcm.search import EFFORTS, search

    params = search(trials, [gcm.MODELS[CHOSEN_MODEL]], EFFORTS[gcm.GAZE_MODELS].default)
    return 2 * gcm.nll(trials, CHOSEN_MODEL, params[CHOSEN_MODEL])


def control_costs(trials: gcm.Trials, other_training: Floats, seed: int) -> tuple[float, float]:
    """The AIC that is lost by shuffling a child's dwell, and by swapping its training dwell."""
    rng, own = np.random.default_rng(seed), trials.training
    shuffled = (
        gcm.Phase(p.features, p.answers, rng.permutation(p.gaze())) for p in vars(trials).values()
    )
    swapped = gcm.Phase(own.features, own.answers, np.resize(other_training, own.gaze().shape))
    real = _aic(trials)
    return _aic(gcm.Trials(*shuffled)) - real, _aic(replace(trials, training=swapped)) - real


def _as_fitted(child: Child, options: TrainsOptions) -> gcm.Trials:
    trials = child.trials()
    trials = trials if options.keep_shown_again else measures.without_shown_again(trials)
    kept = trials if options.keep_gazeless else measures.with_gaze(trials)
    return measures.as_arrays(measures.split_phases(kept))


def examine_claim(children: Sequence[Child], options: TrainsOptions, where: str = "") -> Claim:
    fitted = [child for child in children if CHOSEN_MODEL in child.result.aic]
    if len(fitted) < MIN_CHILDREN:
        return Claim({})
    aics = [child.result.aic for child in fitted]
    return claim_from([_as_fitted(child, options) for child in fitted], aics, where)


def claim_from(
    trials: Sequence[gcm.Trials], aics: Sequence[dict[str, float]], where: str = ""
) -> Claim:
    # In a random ring, so that neighbours in the list, who may be alike, are not partners.
    ring = np.random.default_rng(0).permutation(len(trials))
    jobs = [
        (trials[n], trials[other].training.gaze(), n)
        for n, other in zip(ring, np.roll(ring, 1), strict=True)
    ]
    lost = np.array(parallel.each(control_costs, jobs, _FEW, "Fitting the controls"))
    aic = pd.DataFrame(aics)
    costs = {
        "gaze-free": aic[list(gcm.STRATEGY_MODELS)].min(axis=1) - aic[CHOSEN_MODEL],
        "perfect encoding": aic[_PERFECT_ENCODING] - aic[CHOSEN_MODEL],
        "shuffled": lost[:, 0],
        "swapped": lost[:, 1],
    }
    tests = {}
    for name, cost in costs.items():
        if test := paired_test(np.asarray(cost)):
            p = float(scipy.stats.t.sf(test.statistic, test.df))
            one_sided = replace(test, method="one-sided paired t", p=p)
            tests[name] = Test(_AIC, f"{CONTROLS[name]} - {CHOSEN_MODEL}{where}", one_sided)
    return Claim(tests)
