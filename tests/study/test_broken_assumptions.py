"""Designs and data that break a test's assumptions, against the truth or another calculation."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.parts import Parts
from gazespan.core.results import Outcome, UndeclaredResult
from gazespan.group import reliability, statistics
from gazespan.group.cohort import Cohort, Member
from gazespan.group.comparisons import compare
from tests.study.test_designs import effects
from tests.study.test_study_statistics import between, compare_rows

COLUMNS = ["person", "group", "visit", "condition", "value"]


def found_in(rows):
    tests = compare_rows(pd.DataFrame(rows, columns=COLUMNS), pd.DataFrame())
    return {str(test.effect): test.found for test in tests}


def test_a_small_group_that_is_all_at_the_floor_is_no_finding():
    large = np.r_[np.zeros(33), 1, 1, 2, 2, 2, 3, 3]
    assert stats.ttest_1samp(large, 0).pvalue < 0.02  # which is Welch's test here
    test = statistics.welch_test([np.zeros(8), large])
    # The chance that the small group has none of the seven.
    assert test.p == pytest.approx(stats.hypergeom.pmf(0, 48, 7, 8), abs=0.03)
    assert test.high >= -1e-9 and test.test_text.startswith("t = ")


@pytest.mark.long
@pytest.mark.parametrize("sizes", [(8, 40), (6, 12, 30)])
def test_skewed_values_in_unequal_groups_differ_in_one_study_of_twenty(sizes):
    rng = np.random.default_rng(0)
    studies = [[rng.negative_binomial(0.5, 0.2, n) * 1.0 for n in sizes] for _ in range(600)]
    assert np.mean([statistics.welch_test(each).significant for each in studies]) < 0.065


def test_one_group_at_the_ceiling_leaves_the_test_of_all_groups():
    found = between({"a": np.ones(9), "b": np.linspace(0.5, 0.9, 9), "c": np.linspace(0.4, 0.8, 9)})
    assert found["group: all"].p < 0.001


def test_a_category_of_three_people_has_the_error_and_df_of_three():
    values = np.random.default_rng(1).normal(size=43)
    (test,) = effects(values, hand=["right"] * 40 + ["left"] * 3).values()
    assert test.statistic == pytest.approx(
        stats.ttest_ind(values[:40], values[40:], equal_var=False).statistic
    )
    # Welch's df, at equal variances.
    assert test.df == pytest.approx((1 / 40 + 1 / 3) ** 2 / (1 / 40**2 / 39 + 1 / 3**2 / 2))


def test_a_category_may_be_typed_as_its_initial():
    found = effects(np.arange(16.0), sex=np.repeat(["F", "female", "m", "Male"], 4))
    assert {name: test.estimate for name, test in found.items()} == pytest.approx(
        {"covariate: sex (male - female)": 8}
    )


def test_one_rare_case_in_a_small_group_is_no_difference_in_shares():
    assert statistics.compare_shares([(1, 4), (0, 36)]).p == pytest.approx(4 / 40)


def test_a_group_is_no_better_because_its_weakest_lack_the_hard_condition():
    rows = [
        (f"{group}{n}", group, "1", condition, n - 2 * (condition == "hard"))
        for group, n, condition in itertools.product("ab", range(12), ("easy", "hard"))
        if not (group == "b" and n < 6 and condition == "hard")
    ]
    assert found_in(rows)["group: b - a"].estimate == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("groups", [("", ""), ("ab", "ba")])
def test_a_crossover_with_unequal_orders_tells_practice_from_its_conditions(groups):
    rng, rows, changes = np.random.default_rng(2), [], []
    for group, order, n in zip(groups, ("ab", "ba"), (20, 8), strict=True):
        values = rng.normal([0, 1], 0.3, (n, 2))  # practice, and no effect of condition
        changes.append(values[:, 1] - values[:, 0])
        for who, visit in itertools.product(range(n), (0, 1)):
            rows.append((f"{order}{who}", group, str(visit), order[visit], values[who, visit]))
    rows.append(("gone", groups[0], "0", "a", 9))
    found, (ab, ba) = found_in(rows), changes
    condition, visit = found["condition: b - a"], found["visit: 1 - 0"]
    # Hills and Armitage's estimates.
    assert condition.estimate == pytest.approx((ab.mean() - ba.mean()) / 2)
    assert visit.estimate == pytest.approx((ab.mean() + ba.mean()) / 2)
    error = np.hypot(stats.sem(ab), stats.sem(ba)) / 2
    assert condition.estimate / condition.statistic == pytest.approx(error, rel=0.07)
    assert [name for name in found if "condition" in name] == ["condition: b - a"]


def test_a_drug_that_always_comes_second_is_not_credited_with_practice():
    rows = [
        (f"{group}{n}", group, str(visit), given, visit * (1 + n / 10))
        for group, n in itertools.product(("drug", "placebo"), range(5))
        for visit, given in enumerate(("placebo", group))
    ]
    found = found_in(rows)
    assert found["group x visit: placebo - drug, in 1 - 0"].estimate == pytest.approx(0)
    assert not any("condition" in name for name in found)


def test_a_group_left_with_one_person_in_the_shared_condition_gets_no_test():
    cells = [("a", "x")] * 4 + [("b", "x"), ("b", "y"), ("b", "z")]
    assert not found_in([(n, group, "1", given, n) for n, (group, given) in enumerate(cells)])


def test_drop_outs_make_no_interaction_where_an_effect_fades():
    rows = [
        (f"{group}{n}", group, visit, condition, (n + size) * (condition == "hard"))
        for group, n, condition in itertools.product("ab", range(6), ("easy", "hard"))
        for visit, size in [("1", 10), ("2", 0)][: 2 if group == "a" else 1]
    ]
    assert found_in(rows)["group x condition: b - a, in hard - easy"].estimate == pytest.approx(0)


def test_a_missing_cell_makes_no_interaction_with_group():
    cells = itertools.product("ab", range(6), ("short", "long"), ("off", "on"))
    rows = [
        (
            f"{g}{n}",
            g,
            "1",
            delay + mask,
            (n + 10 * (mask == "on")) * (delay == "long"),
            delay,
            mask,
        )
        for g, n, delay, mask in cells
        if (g, delay, mask) != ("b", "long", "on")
    ]
    levels = {"group": "ab", "visit": ["1"], "condition": []}
    levels |= {"delay": ["short", "long"], "mask": ["off", "on"]}
    table = pd.DataFrame(rows, columns=[*COLUMNS, "delay", "mask"])
    found = {str(t.effect): t.found for t in compare(Outcome("k"), table, levels, pd.DataFrame())}
    assert found["group x delay: b - a, in long - short"].estimate == pytest.approx(0)


def test_a_difference_between_groups_is_no_reliability():
    is_b = np.repeat([0, 1], 20)
    values = np.random.default_rng(3).normal(5 * is_b[:, None], 1, (40, 2))
    members = [
        Member(
            participant=str(n),
            visit=str(visit),
            group="ab"[is_b[n]],
            result=UndeclaredResult(k=own[visit]),
            parts=Parts(halves=[{"k": each} for each in own]),
            trials=list,
        )
        for n, own in enumerate(values)
        for visit in (0, 1)
    ]
    cohort, k = Cohort("task", members, None), Outcome("k")
    assert np.corrcoef(values.T)[0, 1] > 0.8
    r = stats.pearsonr(*np.vstack([own - own.mean(axis=0) for own in np.split(values, 2)]).T)[0]
    low, high = np.tanh(np.arctanh(r) + np.array([-1.96, 1.96]) / np.sqrt(40 - 4))
    table, words = reliability.split_half(cohort, [k])
    assert table.rows[0][3] == f"{r:.2f} [{low:.2f}, {high:.2f}]" and "within groups" in words
    reliability.retest(cohort, {k: cohort.values(k)})
    assert cohort.tests[-1].found.estimate == pytest.approx(r, abs=0.03)
