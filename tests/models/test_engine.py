import numpy as np
import pytest

from gazespan.models.capacity import engine
from gazespan.paradigms.change_detection.analysis import analyse
from tests.reference.capacity import DESIGNS, people


@pytest.mark.slow
@pytest.mark.parametrize("detection", ["continuous", "published"])
@pytest.mark.parametrize("task", DESIGNS)
def test_the_interpreted_and_the_compiled_search_give_the_same_results(
    task, detection, monkeypatch
):
    design, rng = DESIGNS[task], np.random.default_rng(3)
    trials, changes = design.n_trials, design.is_change
    extremes = [0 * trials, trials, trials * changes, trials * ~changes, trials // 2]
    responses = np.vstack([people(design, 4, rng)[2], *extremes])
    found = []
    for allowance in (10**9, 0):
        monkeypatch.setattr(engine, "_allowance", allowance)
        values = analyse(design, responses, None, detection, "ml").values
        found.append([each.plain() for each in values])
    assert found[0] == found[1]
