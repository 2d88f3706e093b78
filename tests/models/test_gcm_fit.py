import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gazespan import gcm
from gazespan.core.errors import InputError
from gazespan.models.gcm import starts
from gazespan.models.gcm.descent import WORK_SHAPE, descend
from gazespan.models.gcm.kernel import N_SLOTS, NLL, pack
from gazespan.models.gcm.objective import Objective, find_thresholds
from tests.reference.children import child


def cut(trials, *rows):
    return gcm.Trials(
        *(
            gcm.Phase(phase.features[kept], phase.answers[kept], phase.dwell[kept])
            for phase, kept in zip(vars(trials).values(), rows, strict=True)
        )
    )


@pytest.fixture(scope="module")
def fits():
    return gcm.fit(child(2))


@pytest.mark.long
def test_the_fit_that_compiles_the_search_is_the_same_as_later_ones(tmp_path):
    code = "from gazespan import gcm; from tests.reference.children import child; "
    command = [sys.executable, "-c", code + "print(gcm.fit(child(2)))"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONSAFEPATH": ""}
    root = Path(__file__).parents[2]
    first, later = (subprocess.check_output(command, env=env, cwd=root) for _ in range(2))
    assert list(tmp_path.rglob("*descend*.nbc")) and b"nll=" in first
    assert first == later


def test_a_fit_is_repeatable_and_independent_of_the_other_models_asked_for(fits):
    assert gcm.fit(child(2), "C-B") == {"C-B": fits["C-B"]}
    blind = gcm.Trials(*(gcm.Phase(p.features, p.answers) for p in vars(child(2)).values()))
    assert gcm.fit(blind) == {name: fits[name] for name in gcm.STRATEGY_MODELS}


@pytest.mark.parametrize("seed", range(20))
def test_freeing_attention_never_fits_worse(seed):
    nll = {name: fit.nll for name, fit in gcm.fit(child(seed), gcm.STRATEGY_MODELS).items()}
    for middle in ("SelR-DistC", "DistR-SelC"):
        assert nll["SelR-SelC"] - 1e-3 <= nll[middle] <= nll["DistR-DistC"] + 1e-3


@pytest.mark.parametrize("model", gcm.MODELS)
def test_the_compiled_likelihood_agrees_with_the_equations_at_any_length(model):
    trials = cut(child(5), np.arange(37) % 30, np.arange(3, 28), np.arange(71) % 40)
    problem = pack(trials)
    objective = Objective(problem, gcm.MODELS[model], find_thresholds(problem))
    entrants = starts.at_random(objective, 8, np.random.default_rng(0))
    for candidate in objective.descend(entrants, 3, relative=True):
        expected = gcm.nll(trials, model, objective.params(candidate))
        assert candidate[NLL] == pytest.approx(expected, rel=1e-3)


def test_with_no_gaze_at_all_the_step_model_can_only_guess():
    trials = child(0)
    blind = gcm.Trials(
        *(gcm.Phase(p.features, p.answers, 0 * p.dwell) for p in vars(trials).values())
    )
    olds = int(trials.recognition.answered("old")[trials.recognition.scored].sum())
    bias_only = -olds * math.log(olds / 32) - (32 - olds) * math.log(1 - olds / 32)
    assert gcm.fit(blind, "A-A")["A-A"].nll == pytest.approx(bias_only + 32 * math.log(2), abs=1e-3)


def test_a_fit_needs_both_tests():
    with pytest.raises(InputError, match="no categorization trial"):
        gcm.fit(cut(child(0), slice(None), slice(None), slice(0)))


def test_the_strategy_is_the_lowest_aic_and_needs_a_margin_of_one():
    def choose(*nlls):
        return gcm.strategy(
            {
                name: gcm.Fit(name, dict.fromkeys(gcm.MODELS[name].bounds, 1.0), nll)
                for name, nll in zip(gcm.STRATEGY_MODELS, nlls, strict=True)
            }
        )

    clear, close = choose(20, 20.5, 30, 30), choose(20, 20.75, 30, 30)
    assert (clear.name, clear.margin, clear.determined) == ("SelR-DistC", 1, True)
    assert (close.runner_up, close.margin, close.determined) == ("SelR-SelC", 0.5, False)


@pytest.mark.parametrize("model", gcm.MODELS)
def test_the_analytic_gradient_equals_finite_differences(model):
    trials, spec = child(5), gcm.MODELS[model]
    problem = pack(trials)
    objective = Objective(problem, spec, find_thresholds(problem))
    middling = np.array([[0.5, 0.3, -2, 0, -0.37, -0.6, -0.21, -0.8]])
    points = objective.snap(middling).clip(objective.lower, objective.upper)
    # Bounds that allow no move leave the gradient at this point in the work array.
    lower, upper = bounds = np.array([[objective.lower], [objective.upper]])
    work = np.zeros(WORK_SHAPE)
    free = [slot for slot in np.flatnonzero(lower[0] < upper[0]) if slot not in objective.steps]
    lower[0, free], upper[0, free] = points[0, free] - 1e-9, points[0, free] + 1e-9
    for slot in objective.steps:
        lower[0, slot] = upper[0, slot] = points[0, slot]
    candidates = np.pad(points, [(0, 0), (0, 2)])
    descend(problem, objective.codes, bounds, candidates, False, 1, work)
    for slot in free:
        nudge = 1e-5 * np.eye(N_SLOTS)[slot]
        above, below = (
            gcm.nll(trials, model, objective.params(candidates[0, :N_SLOTS] + s * nudge))
            for s in (1, -1)
        )
        assert work[slot, N_SLOTS] == pytest.approx((above - below) / 2e-5, rel=0.01, abs=2e-3)
