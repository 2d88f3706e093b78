"""Cluster permutation tests of a study's time courses."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy

from gazespan.gaze.courses.courses import Courses
from gazespan.gaze.courses.facts import CourseFacts
from gazespan.group.clusters import cluster_test
from gazespan.group.course_tests import comparisons, corrected
from gazespan.group.statistics import p_text
from gazespan.study.time_courses import _in_words, _interaction_charts
from tests.support import command, merged_protocol

TIMES = np.arange(-200.0, 1000, 20)
DURING = (TIMES >= 400) & (TIMES < 800)


def largest_mass(values, threshold):
    t = scipy.stats.ttest_1samp(values, 0).statistic
    runs = itertools.groupby(t, key=lambda each: np.sign(each) * (abs(each) > threshold))
    return max((abs(sum(own)) for sign, own in runs if sign), default=0)


def test_p_is_that_of_counting_every_flip():
    values = np.random.default_rng(1).normal(size=(7, 12)) + np.repeat([0, 1.1, 0], 4)
    threshold = scipy.stats.t.ppf(0.975, 6)
    flips = itertools.product([1, -1], repeat=7)
    masses = np.array([largest_mass(values * np.c_[list(each)], threshold) for each in flips])
    largest = cluster_test([[values]])[0]
    assert largest.mass == pytest.approx(masses[0])
    assert largest.p == pytest.approx(np.mean(masses >= masses[0] - 1e-9))


def test_groups_are_compared_by_every_flip_about_their_common_mean():
    values = np.random.default_rng(1).normal(size=(8, 1)) + np.c_[[3, 3, 3, 0, 0, 0, 0, 0]]
    flipped = np.array(list(itertools.product([1, -1], repeat=8))) * (values - values.mean()).T
    t = scipy.stats.ttest_ind(flipped[:, :3], flipped[:, 3:], axis=1, equal_var=False).statistic
    (found,) = cluster_test([[values[:3]], [values[3:]]])
    assert found.mass == pytest.approx(t[0])
    assert found.p == pytest.approx(np.mean(abs(t) >= t[0] - 1e-9))


def test_clusters_and_their_p_are_those_of_mne():
    from mne.stats import permutation_cluster_1samp_test

    noise = np.random.default_rng(6).normal(size=(11, 80))
    values = scipy.ndimage.gaussian_filter1d(noise, 2) + np.repeat([0, 0.3, 0, -0.25], 20)
    t, runs, ps, _ = permutation_cluster_1samp_test(values, n_permutations="all", verbose="error")
    pairs = zip(runs, ps, strict=True)
    theirs = sorted((run[0], run[-1] + 1, t[run].sum(), p) for (run,), p in pairs)
    ours = sorted((c.columns.start, c.columns.stop, c.mass, c.p) for c in cluster_test([[values]]))
    # MNE leaves out one of the 1,024 flips.
    assert len(ours) > 2 and np.array(ours) == pytest.approx(np.array(theirs), abs=1e-3)


@pytest.mark.parametrize("size", [0.1, 0.2, 0.3])
def test_p_from_random_flips_is_near_that_of_all_of_them(size):
    values = scipy.stats.zscore(np.random.default_rng(7).normal(size=(40, 1))) + 0.25 + size
    exact = scipy.stats.ttest_1samp(values[:, 0], 0).pvalue  # for one time, and normal data
    assert cluster_test([[values]], n_tests=50)[0].p == pytest.approx(exact, rel=0.3)


@pytest.mark.parametrize("n_tests", [1, 8])
def test_a_p_that_no_flip_reaches_is_written_as_a_bound(n_tests):
    (found,) = cluster_test([[np.random.default_rng(8).normal(3, 1, (30, 5))]], n_tests)
    assert p_text(corrected(found.p, n_tests)) == "p < .001"


def test_the_least_error_hides_a_tiny_difference_and_no_other():
    looks = np.random.default_rng(9).normal(0, 0.1, (12, 9)) + np.repeat([2.0, 0, 2.4], 3)
    (found,) = cluster_test([[looks]], least_error=1)  # t must pass 2.2
    assert found.columns == slice(6, 9)
    assert found.mass == pytest.approx(looks[:, 6:].mean(axis=0).sum())
    assert cluster_test([[looks[:, :6]]], least_error=1) == []


def test_a_cluster_does_not_run_from_one_course_into_the_next():
    values = np.random.default_rng(1).normal(5, 1, (8, 4))
    found = cluster_test([[values, values + 1]])
    assert [(each.course, each.columns) for each in found] == [(1, slice(0, 4)), (0, slice(0, 4))]


@pytest.mark.parametrize("n_samples", [1, 2])
def test_times_that_under_half_the_people_have_are_not_tested(n_samples):
    samples = np.random.default_rng(1).normal(size=(2, 20, 12))
    samples[0] += 5
    samples[:, 9:, 4:8] = np.nan
    found = cluster_test([[each] for each in samples[:n_samples]])
    assert sorted((each.columns.start, each.columns.stop) for each in found) == [(0, 4), (8, 12)]


def study(
    effect=0.0, x_deg=0.0, brightness=0.0, between=False, next_phase_ms=np.inf, signal="pupil"
):
    """Twelve people at two levels, one of whom has no pupil, and another a short one."""
    rng, people = np.random.default_rng(2), np.arange(24) if between else np.arange(24) // 2
    is_b = np.arange(24)[:, None] % 2
    names, noise = np.where(is_b[:, 0], "b", "a"), rng.normal(size=(3, 24, len(TIMES)))
    labels = {"group": names, "condition": ""} if between else {"group": "", "condition": names}
    signals = {
        signal: noise[0] + effect * is_b * DURING,
        "x_deg": 0.1 * noise[1] + x_deg * is_b + (0 if between else people[:, None]),
        "brightness": 20 + 0 * noise[2] + brightness * is_b * (TIMES < 100),
        "phase_number": 1.0 * is_b * (next_phase_ms <= TIMES),
    }
    signals[signal][0], signals[signal][3, 40:] = np.nan, np.nan
    courses = Courses(TIMES, signals, pd.DataFrame({"person": people, **labels}))
    (comparison,) = comparisons(courses, ["condition"])
    return comparison.run(1)[0]


@pytest.mark.parametrize("between", [False, True])
def test_an_effect_is_found_where_it_is(between):
    found = study(effect=3, between=between)
    assert (found.levels, found.caveat) == (("b", "a"), "") and found.mass > 0 and found.p < 0.01
    assert (found.from_ms, found.to_ms) == pytest.approx((400, 780), abs=40)
    assert study(between=between).p > 0.05


@pytest.mark.parametrize("between", [False, True])
def test_levels_are_not_compared_once_their_displays_part(between):
    assert study(effect=3, between=between, next_phase_ms=600).to_ms == 580


def test_levels_that_have_a_signal_are_compared_with_the_first_of_them():
    people, sizes = np.divmod(np.arange(60), 5)
    labels = pd.DataFrame({"person": people, "group": "", "condition": (sizes + 1).astype(str)})
    bias = np.random.default_rng(3).normal(size=(60, len(TIMES)))
    bias[sizes == 0] = np.nan
    signals = {"bias": bias, "pupil": np.full_like(bias, np.nan)}
    by_size, against_zero = comparisons(Courses(TIMES, signals, labels), ["condition"])
    assert by_size.pairs == [("3", "2"), ("4", "2"), ("5", "2")]
    assert against_zero.factor == "zero"


@pytest.mark.parametrize("interaction", [0, 4])
def test_an_interaction_is_found_and_two_main_effects_are_not_one(interaction):
    people, is_b = np.divmod(np.random.default_rng(4).permutation(48), 2)
    is_child = people >= 14
    size = 5 * is_b + 5 * is_child + interaction * is_b * is_child
    bias = np.random.default_rng(5).normal(size=(48, len(TIMES))) + np.outer(size, DURING)
    labels = {"group": np.where(is_child, "child", "adult"), "condition": np.where(is_b, "b", "a")}
    courses = Courses(TIMES, {"bias": bias}, pd.DataFrame({"person": people, **labels}))
    (crossed,) = (each for each in comparisons(courses, ["condition"]) if each.groups)
    found = crossed.run(1)[0]
    assert (crossed.groups, found.levels) == (("child", "adult"), ("b", "a"))
    assert (found.p < 0.05 and found.mass > 0) if interaction else found.p > 0.05
    if interaction:
        assert "b less a was higher for child than for adult" in _in_words(crossed, found)
    facts = CourseFacts.model_construct(phase="sample", phases_ms={}, pupil_recorded_as=None)
    drawn = [chart.file("svg").decode() for chart in _interaction_charts({crossed: [found]}, facts)]
    assert len(drawn) == bool(interaction)
    curves = ("adult, a", "adult, b", "child, a", "child, b")
    assert all(f">{name}<" in svg for svg in drawn for name in curves)


def test_a_group_of_three_gets_no_lower_p_than_the_ways_of_choosing_it_allow():
    is_few = np.arange(20) < 3
    labels = {"person": np.arange(20), "group": np.where(is_few, "few", "many"), "condition": ""}
    pupil = np.random.default_rng(5).normal(size=(20, len(TIMES))) + 10 * np.c_[is_few]
    (between,) = comparisons(Courses(TIMES, {"pupil": pupil}, pd.DataFrame(labels)), [])
    assert between.run(5)[0].p_uncorrected >= 2 / 1140  # 20 choose 3


def test_a_third_group_has_no_part_in_the_tests_of_two_others():
    people, is_b = np.divmod(np.arange(72), 2)
    groups = np.array(["x", "y", "z"])[people % 3]
    labels = pd.DataFrame({"person": people, "group": groups, "condition": is_b.astype(str)})
    size = (people % 3) * (1 + 2 * is_b)
    noise = np.random.default_rng(5).normal(size=(72, len(TIMES)))
    everyone = Courses(TIMES, {"bias": noise + np.outer(size, DURING)}, labels)

    def of_x_and_y(courses):
        planned = comparisons(courses, ["condition"])
        return [each for each in planned if ("y", "x") in (each.groups, each.pairs[0])]

    with_z, without = map(of_x_and_y, (everyone, everyone.where(labels["group"] != "z")))
    assert len(with_z) == 2 and [c.run(1) for c in with_z] == [c.run(1) for c in without]
    assert set(with_z[1].courses_at(["0", "1"]).labels["group"]) == {"x", "y"}


def test_an_interaction_in_the_pupil_names_opposite_shifts_of_the_groups_gaze():
    people, is_b = np.divmod(np.arange(48), 2)
    shift = is_b * np.where(people < 12, 1, -1)
    noise = np.random.default_rng(5).normal(size=(2, 48, len(TIMES)))
    signals = {"pupil": noise[0] + np.outer(3 * shift, DURING), "x_deg": noise[1] + np.c_[shift]}
    signals["brightness"] = np.full_like(noise[0], 20)
    labels = {"group": np.where(people < 12, "x", "y"), "condition": np.where(is_b, "b", "a")}
    courses = Courses(TIMES, signals, pd.DataFrame({"person": people, **labels}))
    (crossed,) = (each for each in comparisons(courses, ["condition"]) if each.groups)
    assert "gaze position" in crossed.run(1)[0].caveat


def test_gaze_that_differs_with_the_displays_is_told_apart():
    assert study(effect=2, brightness=1, signal="look_items").follows_displays
    assert not study(effect=2, x_deg=3, signal="look_items").follows_displays


def test_unknown_brightness_is_named_with_the_result():
    assert "cannot be checked" in study(effect=2, brightness=np.nan).caveat


def test_a_confound_is_named_with_the_result(capsys):
    assert "gaze position (0.50° further right for b" in study(effect=2, x_deg=0.5).caveat
    assert "screen brightness" in study(effect=2, brightness=1).caveat  # though it came earlier
    assert not capsys.readouterr().out  # or --json would be spoiled


@pytest.mark.long
def test_a_studys_report_has_its_time_courses_and_names_no_onset(tmp_path, capsys):
    brief = {
        "design": {"set_sizes": [1, 6], "trials_per_cell": 6, "blocks": 1},
        "practice": {"trials": 0},
        "gaze": {"windows": {"delay_pupil": {"signal": "pupil", "phase": "delay"}}},
    }
    protocol, data = merged_protocol(tmp_path, "canonical", brief), tmp_path / "data"
    truth = "--participants", 10, "--set", "k=5", "--set", "attention=1"
    assert command(capsys, "pilot", protocol, "--out", data, "--seed", 1, *truth).code == 0
    assert command(capsys, "study", data).code == 0
    tests = pd.read_csv(data / "study/statistics.csv").query("method == 'cluster permutation'")
    corrected = np.minimum(2 * len(tests) * tests["p_uncorrected"], 1)  # Bonferroni's, doubled
    assert tests["p"].tolist() == pytest.approx(corrected.tolist())
    # With one item, the simulated eye is bound to go to the tested one.
    assert tests.set_index("measure").loc["time_course.looks", "p"] < 0.05
    page = (data / "study/report.html").read_text("utf-8")
    assert "does not show when a difference begins" in page and "displays differed too" in page
    text = (data / "study/manuscript.txt").read_text("utf-8")
    assert "different displays also differed in looks" in text and "screen brightness" in text
    assert "onset" not in text.split("Results: ")[1]
    assert pd.read_csv(data / "study/time_courses.csv")["participant"].nunique() == 10
    assert "your own" not in (data / "study/dictionary.csv").read_text("utf-8")
