"""Groups or conditions with like people, but different set sizes or numbers of trials."""

import numpy as np
import pandas as pd
import pytest

from tests.reference.children import as_table, child
from tests.reference.number_right import localization_trials, whole_report_trials
from tests.reference.wheels import person
from tests.support import command, rows

ERROR = "mean_absolute_error_deg"


@pytest.fixture
def study(tmp_path, capsys):
    """The tests between these groups by measure, and what the study printed."""

    def of(task, *options, effect="group", **groups):
        pd.concat(
            trials.assign(participant=f"{name}{n}", group=name)
            for name, people in groups.items()
            for n, trials in enumerate(people)
        ).to_csv(path := tmp_path / "trials.csv", index=False)
        done = command(capsys, "study", path, "--task", task, "--out", tmp_path / "s", *options)
        assert done.code == 0, done.err
        found = rows(tmp_path / "s/statistics.csv")
        return {r["measure"]: r for r in found if r["effect"].startswith(effect)}, done.out

    return of


def supported(tests):
    return {name for name, test in tests.items() if test["supported"] == "true"}


def reporters(k, size, n_trials=40):
    rng = np.random.default_rng([size, n_trials])
    right = whole_report_trials(np.full(10, k), np.full(10, 0.85), n_trials, size, "graded", rng)
    return [pd.DataFrame({"n_correct": own, "set_size": size, "n_choices": 9}) for own in right]


def test_lucky_guesses_in_a_larger_array_are_no_difference_between_people(study):
    tests, _ = study("whole-report", a=reporters(2, 4), b=reporters(2, 8))
    assert float(tests["mean_correct"]["p"]) < 0.05 < float(tests["k_effective"]["p"])
    assert supported(tests) == {"k_effective"}


def test_an_array_that_is_too_small_is_no_smaller_capacity(study):
    tests, said = study("whole-report", a=reporters(4.5, 3), b=reporters(4.5, 6))
    assert float(tests["k_effective"]["p"]) < 0.001 and not supported(tests)
    assert "do not support the apparent difference in effective capacity" in " ".join(said.split())


@pytest.mark.long
def test_estimates_that_lean_on_a_prior_are_not_compared_between_unlike_lengths(study):
    tests, _ = study("whole-report", a=reporters(1.5, 6, 12), b=reporters(1.5, 6, 60))
    assert supported(tests) == {"k_effective", "mean_correct", "lapse_rate"}


def test_k_with_lapses_is_not_compared_with_k_without_them(study):
    rng = np.random.default_rng(0)

    def localizer(*sizes):
        truth = np.array([3.0]), np.array([0.7])
        right = [localization_trials(*truth, 120 // len(sizes), n, rng)[0] for n in sizes]
        return pd.DataFrame(
            {"correct": np.hstack(right), "set_size": np.repeat(sizes, 120 // len(sizes))}
        )

    one, two = ([localizer(*sizes) for _ in range(10)] for sizes in ((6,), (2, 6)))
    tests, _ = study("change-localization", a=one, b=two)
    assert float(tests["k"]["p"]) < 0.05 < float(tests["k_effective"]["p"])
    assert supported(tests) == {"k_effective"}


def test_error_on_the_wheel_is_compared_at_the_set_sizes_that_both_groups_had(study):
    people = [person(np.random.default_rng(n), (1, 3, 8), 12) for n in range(3)]
    tests, said = study("continuous-report", a=people, b=[p.query("set_size < 8") for p in people])
    assert supported(tests) == {ERROR} and float(tests[ERROR]["estimate"]) == 0
    assert "Set sizes differed" in said


@pytest.mark.long
def test_with_no_set_size_in_common_no_difference_on_the_wheel_is_supported(study):
    rng = np.random.default_rng(0)
    easy, hard = ([person(rng, (size,), 60) for _ in range(3)] for size in (2, 6))
    tests, _ = study("continuous-report", a=easy, b=hard)
    assert float(tests[ERROR]["p"]) < 0.05 and not supported(tests)


@pytest.mark.long
def test_a_covariate_that_goes_with_the_number_of_trials_is_no_cause_of_k(study, tmp_path):
    people = [*reporters(1.5, 6, 12), *reporters(1.5, 6, 60)]
    roster = {"participant": [f"a{n}" for n in range(20)], "age": range(20), "height": [1, 2] * 10}
    pd.DataFrame(roster).to_csv(path := tmp_path / "roster.csv", index=False)
    for name, is_supported in (("age", False), ("height", True)):
        tests, _ = study("whole-report", "--roster", path, effect=f"covariate: {name}", a=people)
        assert ("k" in supported(tests)) == is_supported and "k_effective" in supported(tests)


def in_conditions(**conditions):
    """Each person's trials of all these conditions."""
    return [
        pd.concat(own.assign(cue=name) for name, own in zip(conditions, each, strict=True))
        for each in zip(*conditions.values(), strict=True)
    ]


def test_k_is_not_compared_between_conditions_of_unlike_lengths(study):
    people = in_conditions(rare=reporters(1.5, 6, 12), common=reporters(1.5, 6, 60))
    tests, _ = study("whole-report", "--by", "cue", effect="condition", a=people)
    assert {"k", "attention"} < tests.keys()
    assert supported(tests) == {"k_effective", "mean_correct", "lapse_rate"}


@pytest.mark.long
def test_of_crossed_factors_only_the_unbalanced_one_is_in_doubt(study):
    people = in_conditions(rare=reporters(1.5, 6, 20), common=reporters(1.5, 6, 60))
    people = [own.assign(side=np.resize(["left", "right"], len(own))) for own in people]
    by = "--by", "cue", "--by", "side"
    assert "k" not in supported(study("whole-report", *by, effect="cue:", a=people)[0])
    assert "k" in supported(study("whole-report", *by, effect="side:", a=people)[0])


def test_a_small_array_as_a_condition_is_no_smaller_capacity(study, tmp_path):
    people = in_conditions(few=reporters(4, 2), many=reporters(4, 6))
    tests, _ = study("whole-report", "--by", "set_size", effect="condition", a=people)
    assert supported(tests) == tests.keys() == {"mean_correct"}
    right = np.mean([own["n_correct"] for own in reporters(4, 6)])
    mean = f"{(right - 6 / 9) / (1 - 1 / 9):.2f}"
    assert f"{mean} items" in (tmp_path / "s/report.html").read_text(encoding="utf-8")


@pytest.mark.long
def test_conditions_on_the_wheel_are_compared_at_the_set_sizes_that_both_had(study):
    rng = np.random.default_rng(0)
    cued, uncued = ([person(rng, sizes, 12) for _ in range(3)] for sizes in ((1, 3), (1, 3, 8)))
    both = in_conditions(cued=cued, uncued=uncued)
    tests, _ = study("continuous-report", "--by", "cue", effect="condition", a=both)
    trials = pd.concat(both).query("set_size < 8")
    errors = abs(np.angle(np.exp(1j * (trials["response"] - trials["target"]).to_numpy()), True))
    means = trials.assign(error=errors).groupby("cue")["error"].mean()
    assert supported(tests) == {ERROR}
    assert float(tests[ERROR]["estimate"]) == pytest.approx(means.diff().iloc[1], abs=1e-3)


def test_leaving_the_worst_trials_unanswered_is_no_better_memory(study):
    people = reporters(2, 6)
    shy = [own.assign(n_correct=own["n_correct"].where(own["n_correct"] > 1)) for own in people]
    tests, _ = study("whole-report", a=people, b=shy)
    assert float(tests["k_effective"]["p"]) < 0.05 and not supported(tests)


def test_the_mix_of_set_sizes_does_not_move_the_number_right(study):
    def reporter(extra, n_small):
        sizes = np.repeat([2, 6], [n_small, 40 - n_small])
        right = np.where(sizes == 2, 2, extra + np.resize([2, 3], 40))
        return pd.DataFrame({"n_correct": right, "set_size": sizes, "n_choices": 9})

    one, other = ([reporter(extra, n_small) for extra in range(3)] for n_small in (10, 30))
    tests, _ = study("whole-report", a=one, b=other)
    assert float(tests["mean_correct"]["estimate"]) == 0


@pytest.mark.long
def test_d_prime_and_strategies_are_not_compared_between_train_games_of_unlike_lengths(study):
    tables = [as_table(child(n)).filter(regex="^(?!dwell)") for n in range(12)]

    def halved(trials):
        place = trials.groupby(["phase", "item_type"]).cumcount()
        return trials[trials["phase"].eq("training") | (place < 4)]

    tests, _ = study("trains", a=tables[:6], b=list(map(halved, tables[6:])))
    assert "novel-D d′ - novel-P d′" in tests and any(name.startswith("share") for name in tests)
    assert supported(tests) == {"high-match - conflict", "training_accuracy"} & tests.keys()
