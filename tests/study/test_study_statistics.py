"""Each statistic against the paper, or a calculation written here from sums of squares."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.core.results import Outcome
from gazespan.group import sentences, statistics
from gazespan.group.comparisons import compare
from gazespan.group.effects import Contrast, Effect, Test
from gazespan.paradigms.trains.study.strategy_tests import anova_and_tukey

rng = np.random.default_rng(5)
SIZES = {"a": 9, "b": 5, "c": 14, "d": 7}
PAIRED = {
    name: rng.normal([0.3 * i, 0], 1 + i / 3, (n, 2)) + rng.normal(size=(n, 1))
    for i, (name, n) in enumerate(SIZES.items())
}
SINGLE = {name: rows[:, 0] for name, rows in PAIRED.items()}


def compare_rows(table, covariates):
    levels = {name: list(table[name].unique()) for name in ("visit", "condition")}
    levels["group"] = sorted(set(table["group"]) - {""})
    return compare(Outcome("k"), table, levels, covariates)


def between(groups):
    rows = [
        (f"{name}{n}", name, "1", "", value)
        for name, values in groups.items()
        for n, value in enumerate(values)
    ]
    table = pd.DataFrame(rows, columns=["person", "group", "visit", "condition", "value"])
    return {str(test.effect): test.found for test in compare_rows(table, pd.DataFrame())}


def squares(values):
    return float(np.sum(np.square(values)))


def test_the_anova_of_differences_is_the_mixed_anovas_interaction():
    everyone = np.vstack(list(PAIRED.values()))
    n, grand, levels = len(everyone), everyone.mean(), everyone.mean(axis=0)
    people = 2 * squares(everyone.mean(axis=1) - grand)
    interaction = sum(
        len(rows) * squares(rows.mean(axis=0) - rows.mean() - levels + grand)
        for rows in PAIRED.values()
    )
    error = squares(everyone - grand) - people - n * squares(levels - grand) - interaction

    test, _ = anova_and_tukey({g: rows @ [1, -1] for g, rows in PAIRED.items()})
    f = (interaction / 3) / (error / (n - 4))
    assert (test.statistic, test.df, test.df2) == pytest.approx((f, 3, n - 4))
    assert test.p == pytest.approx(stats.f.sf(f, 3, n - 4))
    assert test.effect_size == pytest.approx(interaction / (interaction + error))


def test_shares_are_compared_as_in_newcombes_example():
    """Newcombe (1998), Statistics in Medicine 17, Table II (a), method 10."""
    test = statistics.compare_shares([(56, 70), (48, 80)])
    assert (test.estimate, test.low, test.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)
    assert test.statistic == pytest.approx(150 * (56 * 32 - 14 * 48) ** 2 / (70 * 80 * 104 * 46))


def test_the_papers_table_3_follows_from_its_appendix_a():
    # For each group: n, the mean of d' for D minus d' for P, and the paired t.
    published = {
        "SS": (43, 4.00 - 0.95, 14.49),
        "SD": (30, 3.85 - 1.20, 9.88),
        "DS": (20, 2.69 - 2.33, 1.94),
        "DD": (17, 1.94 - 1.71, 1.20),
    }
    groups = {
        name: mean + stats.zscore(np.arange(n), ddof=1) * mean * n**0.5 / t
        for name, (n, mean, t) in published.items()
    }
    pairs = {effect: test for effect, test in between(groups).items() if effect != "group: all"}
    published_t = {"SS - SD": 1.18, "SS - DS": 9.61, "SS - DD": 9.92, "SD - DS": 7.03}
    published_t |= {"SD - DD": 7.34, "DS - DD": 0.49}
    found = {effect.removeprefix("group: "): test.statistic for effect, test in pairs.items()}
    assert found == pytest.approx(published_t, abs=0.03)
    assert pairs["group: SS - SD"].p == pytest.approx(0.81, abs=0.01)
    assert anova_and_tukey(groups)[0].statistic == pytest.approx(35.71, abs=0.2)


def test_t_tests_are_sidak_corrected_for_their_family():
    found = between(SINGLE)
    for other, one in itertools.combinations(SINGLE, 2):
        test = found[f"group: {one} - {other}"]
        expected = stats.ttest_ind(SINGLE[one], SINGLE[other], equal_var=False)
        assert (test.statistic, test.df) == pytest.approx((expected.statistic, expected.df))
        assert (test.low, test.high) == pytest.approx(tuple(expected.confidence_interval()))
        assert test.p == pytest.approx(1 - (1 - expected.pvalue) ** 6)


def test_holms_correction_steps_down():
    assert statistics.holm([0.04, 0.01, 0.9, 0.03]) == pytest.approx([0.09, 0.04, 0.9, 0.09])


def test_welchs_anova_equals_its_formula():
    n = np.array(list(SIZES.values()))
    weights = n / [values.var(ddof=1) for values in SINGLE.values()]
    means = np.array([values.mean() for values in SINGLE.values()])
    spread = np.sum((1 - weights / weights.sum()) ** 2 / (n - 1)) / 15
    f = weights @ (means - np.average(means, weights=weights)) ** 2 / 3 / (1 + 4 * spread)
    test = between(SINGLE)["group: all"]
    assert (test.statistic, test.df2) == pytest.approx((f, 1 / (3 * spread)))


def test_the_intraclass_correlation_is_of_absolute_agreement():
    scores = PAIRED["c"]
    n, grand = len(scores), scores.mean()
    people = 2 * squares(scores.mean(axis=1) - grand)
    visits = n * squares(scores.mean(axis=0) - grand)
    error = (squares(scores - grand) - people - visits) / (n - 1)
    expected = (people / (n - 1) - error) / (people / (n - 1) + error + 2 * (visits - error) / n)
    assert statistics.intraclass(*scores.T).r == pytest.approx(expected)


def test_small_or_constant_groups_get_no_test():
    assert not between({"a": SINGLE["a"], "b": SINGLE["b"][:2]})
    without_b = between(SINGLE | {"b": SINGLE["b"][:2]})
    assert without_b["group: a, c and d"].df == 2 and "group: all" not in without_b
    assert not between({"a": np.array([0.3, 0.1 + 0.2, 0.3]), "b": np.ones(4)})
    assert statistics.correlation(*PAIRED["a"][:4].T) is None


@pytest.mark.parametrize(
    ("p", "text"),
    [(0.0009, "p < .001"), (0.04999, "p = .0499"), (0.3, "p = .300"), (1, "p > .999")],
)
def test_rounding_never_carries_p_across_a_threshold(p, text):
    assert statistics.p_text(p) == text


def test_the_methods_name_a_paired_test_of_a_tasks_own_factor():
    effect = Effect((Contrast("delay", ("long", "short")),))
    test = Test(Outcome("k", primary=True), effect, statistics.Statistic("paired t"))
    assert list(sentences.tests_methods([test])) == ["Conditions were compared by paired t tests."]
