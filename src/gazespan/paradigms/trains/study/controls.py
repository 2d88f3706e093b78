"""Tests the paper's claim, that gaze in training reflects memory, against controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from gazespan.core import parallel
from gazespan.core.results import Outcome
from gazespan.core.words import listed
from gazespan.group.effects import Test
from gazespan.group.statistics import Floats, paired_test
from gazespan.models import gcm
from gazespan.models.gcm.search import EFFORTS, search
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.scoring import measures
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL
from gazespan.paradigms.trains.study.key_effects import Child

MIN_CHILDREN = 8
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

    @property
    def text(self) -> str:
        if not self.tests:
            few = f"fewer than {MIN_CHILDREN} had usable gaze"
            return f"Whether gaze reflects memory was not tested, as {few}."
        if failed := [CONTROLS[name] for name in self.failed]:
            return (
                f"{CHOSEN_MODEL} did not fit reliably better than {listed(failed, 'or')}, "
                "so these data are no evidence that gaze in training reflects memory."
            )
        return (
            f"{CHOSEN_MODEL} fitted better than all four controls, which supports the paper's "
            "claim that gaze in training reflects memory."
        )


def _aic(trials: gcm.Trials) -> float:
    """The same short search for the real gaze and its controls, so that none has an advantage."""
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


def examine_claim(children: Sequence[Child], options: TrainsOptions, where: str) -> Claim:
    """Test it on `children` who all have gaze models. `where` ends the name of each effect."""
    if len(children) < MIN_CHILDREN:
        return Claim({})
    phases = (measures.split_phases(child.trials(), options, for_gaze=True) for child in children)
    return claim_from(
        [gcm.Trials(**own) for own in phases], [c.result.aic for c in children], where
    )


def claim_from(
    trials: Sequence[gcm.Trials], aics: Sequence[dict[str, float]], where: str = ""
) -> Claim:
    # In a random ring, so that neighbours in the list, who may be alike, are not partners.
    ring = np.random.default_rng(0).permutation(len(trials))
    jobs = [
        (trials[n], trials[other].training.gaze(), n)
        for n, other in zip(ring, np.roll(ring, 1), strict=True)
    ]
    lost = np.array(parallel.each(control_costs, jobs, doing="Fitting the controls", threads=True))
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
