"""Other labs' continuous-report tables."""

import numpy as np
import pandas as pd
import pytest

from gazespan.core.errors import InputError
from gazespan.paradigms.continuous_report.options import WheelOptions
from tests.reference.wheels import person
from tests.support import command, rows, score_table

RADIANS = person(np.random.default_rng(0), sizes=(3,), n=80).assign(participant="a")
ANGLES = ["response", "target", "non_target_1", "non_target_2"]


def converted(change):
    return RADIANS.assign(**change(RADIANS[ANGLES]))


DEGREES = converted(lambda angles: np.degrees(angles) % 360)
BARS = converted(lambda angles: np.degrees(angles) / 2)


@pytest.fixture
def score(tmp_path):
    def of(trials, **options):
        trials.to_csv(tmp_path / "trials.csv", index=False)
        table = score_table(tmp_path / "trials.csv", "continuous-report", WheelOptions(**options))
        return table.results[0].values

    return of


def mixture(values):
    size = values.by_set_size[-1]
    return pytest.approx([size.n_trials, size.nll, size.kappa, size.p_swap], rel=1e-3)


@pytest.mark.parametrize(
    ("trials", "options"),
    [
        (RADIANS, {}),
        (DEGREES, {}),
        (DEGREES.drop(columns="set_size"), {"unit": "degrees"}),
        (BARS, {"unit": "degrees-180"}),
        (converted(lambda angles: angles / 2 % np.pi), {"unit": "radians-180"}),
        (DEGREES.assign(non_target_3=0, non_target_x1=5), {}),
        (DEGREES.rename(columns={"non_target_1": "NonTarget7"}).assign(non_target_0=None), {}),
        (DEGREES.rename(columns=lambda c: c.replace("non_target_", "nt")), {"non_targets": "nt"}),
        (
            converted(lambda angles: angles.sub(angles["target"], axis=0)).drop(columns="target"),
            {"constants": {"target": "0"}, "unit": "radians"},
        ),
    ],
)
def test_the_same_trials_in_any_form_give_the_same_fit(score, trials, options):
    assert mixture(score(trials, **options)).expected == mixture(score(RADIANS, unit="radians"))


@pytest.mark.parametrize(("turn", "unit"), [(360, "degrees"), (180, "degrees-180")])
def test_non_targets_measured_from_the_target_are_refused(score, turn, unit):
    """Read as they stand, a fifth of these answers would pass for guesses and not swaps."""
    rng = np.random.default_rng(3)
    items = rng.uniform(0, turn, (400, 3))
    reported = np.where(rng.random(400) < 0.2, items[:, 1], items[:, 0])
    trials = pd.DataFrame(items, columns=ANGLES[1:]).assign(
        response=(reported + rng.normal(0, turn / 30, 400)) % turn
    )
    assert score(trials, unit=unit).by_set_size[0].p_swap == pytest.approx(0.2, abs=0.06)
    trials[ANGLES[2:]] = (items[:, 1:] - items[:, :1]) % turn
    with pytest.raises(InputError, match="measured from the target"):
        score(trials, unit=unit)


def test_errors_of_orientation_are_in_degrees_of_orientation(score):
    colours, bars = score(DEGREES), score(BARS, unit="degrees-180")
    for name in ("mean_absolute_error_deg", "memory_sd_deg"):
        assert getattr(bars, name) == pytest.approx(getattr(colours, name) / 2, rel=1e-3)


TURNED = np.random.default_rng(1).integers(2, size=(80, 4)) * 180  # a bar has two ends


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (BARS, {}, "more than one unit"),
        (converted(lambda angles: angles / 2), {}, "more than one unit"),
        (converted(lambda angles: np.degrees(angles) / 2 % 180 + TURNED), {}, "more than one unit"),
        (converted(lambda angles: np.degrees(angles) % 360 * 256 / 360), {}, "any other wheel"),
        (DEGREES.assign(non_target_2=RADIANS["non_target_2"]), {}, "'non_target_2' stays as small"),
        (RADIANS.assign(target=0), {"unit": "degrees"}, "'response' stays as small"),
        (DEGREES.head(5), {}, "Give --unit"),
        (DEGREES, {"unit": "radians"}, "too large for radians"),
        (RADIANS, {"unit": "degrees"}, "as radians do"),
        (pd.concat([DEGREES, RADIANS.assign(participant="b")]), {}, "may mix units"),
        (pd.concat([DEGREES, BARS.assign(participant="b")]), {}, "may mix units"),
        (DEGREES.assign(set_size=4), {}, "one more than the row's non-targets"),
        (DEGREES.drop(columns="set_size").assign(non_target_3=0), {}, "fillers"),
        (DEGREES.drop(columns=["set_size", *ANGLES[2:]]), {}, "--constant set_size"),
        (DEGREES.drop(columns="target"), {}, "no column for target"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(score, trials, options, message):
    with pytest.raises(InputError, match=message):
        score(trials, **options)


def test_a_code_for_no_answer_is_never_an_angle(score):
    trials = RADIANS.assign(response=[99, None, *RADIANS["response"][2:]])
    with pytest.raises(InputError, match="CODE=missed"):
        score(trials)
    values = score(trials, responses={"99": "missed"})
    assert values.n_missed == 2 and mixture(values).expected == mixture(score(RADIANS[2:]))


@pytest.mark.parametrize(
    ("trials", "code", "n"),
    [(DEGREES, -1, 2), (DEGREES, -99, 1), (RADIANS, -9, 3), (DEGREES, 0, 12)],
)
def test_a_code_that_could_be_an_angle_must_be_explained(score, trials, code, n):
    trials = trials.assign(response=[code] * n + [*trials["response"][n:]])
    with pytest.raises(InputError, match="code for no answer"):
        score(trials)
    assert score(trials, responses={str(code): "missed"}).n_missed == n
    assert score(trials, responses={str(code): "angle"}).n_missed == 0


def test_a_few_evenly_spaced_targets_show_their_unit(score):
    target = DEGREES["target"] // 45 * 45
    assert score(DEGREES.assign(target=target, response=target + 5)).mean_absolute_error_deg == 5


def test_without_non_targets_swaps_are_unknown(score):
    (size,) = score(DEGREES.drop(columns=ANGLES[2:])).by_set_size
    assert size.p_swap is None and size.p_target + size.p_guess == pytest.approx(1)


@pytest.mark.long
def test_a_study_finds_a_difference_in_precision_and_its_tables_have_each_set_size(
    tmp_path, capsys
):
    rng = np.random.default_rng(0)
    pd.concat(
        person(rng, (3,), 150, attention=1, kappa=kappa).assign(
            participant=f"{group}{n}", group=group
        )
        for group, kappa in (("fine", 40), ("rough", 10))
        for n in range(4)
    ).to_csv(path := tmp_path / "trials.csv", index=False)
    done = command(capsys, "study", path, "--task", "continuous-report", "--out", tmp_path / "s")
    assert done.code == 0, done.err
    tests = {r["measure"]: r for r in rows(tmp_path / "s/statistics.csv") if "group" in r["effect"]}
    assert float(tests["memory_sd_deg"]["p"]) < 0.01 < float(tests["k_effective"]["p"])
    first = rows(tmp_path / "s/participants.csv")[0]
    assert float(first["by_set_size.3.kappa"]) == pytest.approx(40 / 3**0.6, rel=0.3)
    meanings = {r["column"]: r["meaning"] for r in rows(tmp_path / "s/dictionary.csv")}
    assert "precision" in meanings["by_set_size.3.kappa"]


def test_the_methods_say_that_a_tables_orientations_were_doubled(tmp_path, capsys):
    BARS.to_csv(path := tmp_path / "bars.csv", index=False)
    task = "--task", "continuous-report", "--unit", "degrees-180"
    assert command(capsys, "study", path, *task, "--out", tmp_path / "s").code == 0
    (manuscript,) = (tmp_path / "s").glob("manuscript*")
    assert "Orientations were doubled" in manuscript.read_text("utf-8")
