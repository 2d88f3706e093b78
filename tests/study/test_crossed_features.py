"""Pairs of features in one study, each against a calculation made here from the table's counts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazespan.capacity import Design
from gazespan.core.results import Result, column
from gazespan.group.cohort import Cohort, Member
from gazespan.group.reliability import between_tasks
from gazespan.models.capacity.hierarchy import evidence, fit_population
from tests.reference.children import DWELL_COLUMNS
from tests.reference.studies import group, significant, two_groups
from tests.study.test_conclusions import compared, covers, people
from tests.study.test_false_findings import SHORT, manuscript
from tests.study.test_study_tables import children, elsewhere  # noqa: F401
from tests.support import ROOT, command, merged_protocol


def cowan(table, *keys):
    """The mean of set size x (hits - false alarms) over sizes of 4 and up, by person and keys."""
    rates = table.assign(rate=table["n_change_responses"] / table["n_trials"])
    wide = rates.query("set_size >= 4").pivot_table(
        "rate", ["participant", *keys, "set_size"], "n_changes"
    )
    k = (wide[1] - wide[0]) * wide.index.get_level_values("set_size")
    return k.groupby(["participant", *keys]).mean()


@pytest.mark.long
def test_groups_visits_conditions_and_a_covariate_together(tmp_path, capsys):
    cells = [(g, v, c) for g in "ab" for v in (1, 2) for c in ("easy", "hard")]
    table = pd.concat(
        people(g, 8, 3.5 - (c == "hard"), 0.9, seed, group=g, visit=v, condition=c)
        for seed, (g, v, c) in enumerate(cells)
    )
    k = cowan(table, "visit", "condition").unstack(["visit", "condition"])
    age = np.random.default_rng(0).integers(20, 60, 16)
    pd.DataFrame({"participant": k.index, "age": age}).to_csv("roster.csv", index=False)
    found = compared(capsys, tmp_path, table, "--roster", "roster.csv")

    def check(effect, test):
        row, interval = found["formula_k", effect], test.confidence_interval()
        assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=1e-4)
        assert row["p_uncorrected"] == pytest.approx(test.pvalue, abs=1e-4)

    def welch(values):
        return stats.ttest_ind(values[8:], values[:8], equal_var=False)

    first, second = k[1].mean(axis=1), k[2].mean(axis=1)
    costs = [k[visit, "hard"] - k[visit, "easy"] for visit in (1, 2)]
    check("group: b - a, at visit 2", welch(second))
    check("visit: 2 - 1", stats.ttest_rel(second, first))
    check("condition: hard - easy", stats.ttest_1samp(sum(costs) / 2, 0))
    check("group x visit: b - a, in 2 - 1", welch(second - first))
    check("group x visit x condition: b - a, in 2 - 1, in hard - easy", welch(costs[1] - costs[0]))

    design = np.column_stack([np.ones(16), age, np.arange(16) >= 8])
    _, slope, adjusted = np.linalg.lstsq(design, first, rcond=None)[0]
    effects = ("covariate: age, at visit 1", "group: b - a, adjusted for age, at visit 1")
    estimates = [found["formula_k", effect]["estimate"] for effect in effects]
    assert estimates == pytest.approx([slope, adjusted], abs=1e-4)

    # Mean squares within the two groups, which leave 14 df, as 15 people in one group would.
    both = np.column_stack([first, second]).reshape(2, 8, 2)
    within = both - both.mean(axis=1, keepdims=True)
    between = 2 * np.sum(within.mean(axis=2) ** 2) / 14
    visits, error = 15 * both.mean(axis=(0, 1)).var(ddof=1), np.sum(within**2) / 14 - between
    icc = (between - error) / (between + error + 2 * (visits - error) / 15)
    written = pd.read_csv("out/statistics.csv").set_index(["measure", "effect"])["estimate"]
    assert written["formula_k", "retest reliability, visits 1 and 2"] == pytest.approx(
        icc, abs=1e-3
    )
    assert "the retest reliability of K was ICC(A,1)" in manuscript(tmp_path / "out")


def test_misses_are_compared_by_group_and_condition(tmp_path, capsys):
    rng, tables = np.random.default_rng(0), []
    for seed, (name, condition) in enumerate((g, c) for g in "ab" for c in ("easy", "hard")):
        own = people(name, 6, 3, 0.9, seed, group=name, condition=condition)
        rate = 6 if (name, condition) == ("b", "hard") else 1
        tables.append(own.assign(n_missed=rng.poisson(rate, len(own))))
    table = pd.concat(tables)
    sums = table.groupby(["participant", "condition"])[["n_missed", "n_trials"]].sum()
    shares = (sums["n_missed"] / sums.sum(axis=1)).unstack()
    a, b = np.split((shares["hard"] - shares["easy"]).to_numpy(), 2)
    found = compared(capsys, tmp_path, table)
    row = found["missed_rate", "group x condition: b - a, in hard - easy"]
    assert row["estimate"] == pytest.approx(b.mean() - a.mean(), abs=1e-5)
    assert row["statistic"] == pytest.approx(stats.ttest_ind(b, a).statistic, abs=1e-2)

    pd.read_csv("out/trials.csv").drop(columns="included").to_csv("kept.csv", index=False)
    done = command(capsys, "score", "kept.csv", "--task", "partial-report", "--csv", "k.csv")
    again, first = pd.read_csv("k.csv"), pd.read_csv("out/participants.csv")
    assert done.code == 0 and again["k"].equals(first["k"])


def test_a_group_with_larger_arrays_is_no_less_sensitive_for_it(tmp_path, capsys):
    a = people("a", 12, 3, 0.9, 0, group="a").query("set_size < 8")
    b = people("b", 12, 3, 0.9, 0, group="b")  # the same people, with one more set size
    found = compared(capsys, tmp_path, pd.concat([a, b]))
    for measure in ("d_prime", "criterion", "formula_k"):
        assert found[measure, "group: b - a"]["estimate"] == pytest.approx(0, abs=1e-6)
    assert "those that all have (1, 2, 4 and 6)" in manuscript(tmp_path / "out")


@pytest.mark.long
def test_two_groups_are_compared_on_the_conditions_that_those_two_share(tmp_path, capsys):
    cells = [("a", "easy", 4), ("a", "hard", 2), ("b", "easy", 4), ("c", "hard", 2)]
    table = pd.concat(
        people(name, 10, k, 0.9, seed, group=name, condition=condition)
        for seed, (name, condition, k) in enumerate(cells)
    )
    found, k = compared(capsys, tmp_path, table), cowan(table, "group", "condition")
    means = k.groupby(["group", "condition"]).mean()
    for name, condition in (("b", "easy"), ("c", "hard")):
        expected = means[name, condition] - means["a", condition]
        row = found["formula_k", f"group: {name} - a"]
        assert row["estimate"] == pytest.approx(expected, abs=1e-4)
        assert covers(found["k", f"group: {name} - a"], 0)
    assert "no condition is common to all the groups" in manuscript(tmp_path / "out")


@pytest.mark.long
def test_the_pairs_of_many_conditions_are_counted_and_corrected_as_one_family(tmp_path, capsys):
    table = pd.concat(people("p", 4, 3, 0.9, n, condition=f"c{n}") for n in range(9))
    found = compared(capsys, tmp_path, table)
    pairs = [row for (measure, _), row in found.items() if measure == "k"]
    assert len(pairs) == 36
    for row in pairs:
        assert row["p"] == pytest.approx(1 - (1 - row["p_uncorrected"]) ** 36)
    text = manuscript(tmp_path / "out")
    assert "K, 0 of 36" in text and "Between conditions" not in text


@pytest.mark.long
def test_the_model_of_the_group_takes_the_trials_as_a_labs_scorer_did(tmp_path, capsys):
    protocol = merged_protocol(tmp_path, "canonical", SHORT)
    script = (ROOT / "experiments/canonical.py").read_text("utf-8")
    own = """
from gazespan.lab.tasks import BUILT_IN

class AlwaysRight(BUILT_IN["canonical"]):
    def score(self, trials, session, options):
        trials = trials.assign(response=["change" if n else "same" for n in trials["n_changes"]])
        return super().score(trials, session, options)

PARADIGM = AlwaysRight
"""
    protocol.with_suffix(".py").write_text(script + own)
    options = ("--participants", 3, "--seed", 1, "--set", "k=1", "--out", "data")
    assert command(capsys, "pilot", protocol, *options).code == 0
    assert command(capsys, "study", "data", "--task", protocol).code == 0
    assert (pd.read_csv("data/study/participants.csv")["pooled_k"] > 4).all()  # as if always right
    assert "scored by the lab's own code" in manuscript(tmp_path / "data/study")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_one_person_who_lacks_a_set_size_does_not_turn_lost_capacity_into_bias(tmp_path, capsys):
    """Adaptive sessions often skip a set size. Here K and guessing truly differ."""
    rng = np.random.default_rng(0)
    design = Design("canonical", [1, 2, 4, 6, 8] * 2, np.repeat([0, 1], 5), 40)
    counts = {("a", ""): group(design, 15, 3.3, 0.9, rng)[0]}
    counts["b", ""] = group(design, 15, 2.7, 0.9, rng, reluctance=0.7)[0]
    table = two_groups(design, counts).query("participant != 'a0' or set_size != 8")
    table.to_csv("data.csv", index=False)
    assert command(capsys, "study", "data.csv", "--task", "canonical", "--out", "out").code == 0
    tests = pd.read_csv("out/statistics.csv").set_index("measure")
    assert tests["p_uncorrected"]["criterion"] < 0.05 < tests["p_uncorrected"]["d_prime"]
    assert tests["supported"].all()


def test_a_group_holds_for_all_of_a_persons_visits(tmp_path, capsys):
    cells = [(name, visit) for name in "ab" for visit in (1, 2)]
    table = pd.concat(
        people(name, 4, 3, 0.9, seed, visit=visit, group=name if visit == 1 else "")
        for seed, (name, visit) in enumerate(cells)
    )
    gains = cowan(table, "visit").unstack().diff(axis=1)[2]
    row = compared(capsys, tmp_path, table)["formula_k", "group x visit: b - a, in 2 - 1"]
    assert row["estimate"] == pytest.approx(gains[4:].mean() - gains[:4].mean(), abs=1e-4)

    table.replace({"group": {"": "placebo"}}).to_csv("data.csv", index=False)
    refused = command(capsys, "study", "data.csv", "--task", "partial-report")
    assert refused.code == 2 and "rename the column to condition" in " ".join(refused.err.split())


def test_two_factors_get_their_main_effects_and_their_interaction(tmp_path, capsys):
    cells = [(cue, delay) for cue in ("none", "valid") for delay in (1000, 250)]
    table = pd.concat(
        people("p", 5, 2.5 + (cue == "valid"), 0.9, seed, cue=cue, delay=delay)
        for seed, (cue, delay) in enumerate(cells)
    )
    k = cowan(table, "cue", "delay").unstack(["cue", "delay"])
    benefit = k["valid"] - k["none"]
    found = compared(capsys, tmp_path, table, "--by", "cue", "--by", "delay")
    for effect, differences in {
        "cue: valid - none": benefit.mean(axis=1),
        "delay: 1000 - 250": k.xs(1000, axis=1, level="delay")
        .sub(k.xs(250, axis=1, level="delay"))
        .mean(axis=1),
        "cue x delay: valid - none, in 1000 - 250": benefit[1000] - benefit[250],
    }.items():
        row, expected = found["formula_k", effect], stats.ttest_1samp(differences, 0)
        assert row["statistic"] == pytest.approx(expected.statistic, abs=1e-3)
    assert covers(found["k", "cue: valid - none"], 1)
    assert "Between levels of cue (valid - none)" in manuscript(tmp_path / "out")


@pytest.mark.long
def test_every_pair_of_groups_is_compared_with_a_covariate_held_equal(tmp_path, capsys):
    table = pd.concat(people(name, 5, 3, 0.9, n, group=name) for n, name in enumerate("abc"))
    k, age = cowan(table), np.random.default_rng(0).integers(20, 60, 15)
    pd.DataFrame({"participant": k.index, "age": age}).to_csv("roster.csv", index=False)
    found = compared(capsys, tmp_path, table, "--roster", "roster.csv")
    design = np.column_stack([np.repeat(np.eye(3), 5, axis=0), age])
    means = dict(zip("abc", np.linalg.lstsq(design, k, rcond=None)[0], strict=False))
    for later, earlier in ("ba", "ca", "cb"):
        row = found["formula_k", f"group: {later} - {earlier}, adjusted for age"]
        assert row["estimate"] == pytest.approx(means[later] - means[earlier], abs=1e-4)


def test_different_tasks_are_compared_at_each_visit_in_the_outcomes_that_both_have():
    class Span(Result):
        k: float = column("Items held.")
        speed: float = column("Items a second.")

    class Recall(Result):
        k: float = column("Items held.")

    def cohort(kind, values, order):
        members = [
            Member(participant=f"p{n}", visit=visit, result=kind(k=own[n]), trials=list)
            for visit, own in zip("12", values, strict=True)
            for n in order
        ]
        return Cohort(kind.__name__, members, None)

    x, y = np.random.default_rng(0).normal(3, 1, (2, 2, 7))
    (section,) = between_tasks([cohort(Span, x, range(7)), cohort(Recall, y, range(6, 0, -1))])
    for row, first, second in zip(section.blocks[0].rows, x[:, 1:], y[:, 1:], strict=True):
        assert row[3] == "6" and row[4].startswith(f"{np.corrcoef(first, second)[0, 1]:.2f} [")


@pytest.mark.long
def test_the_reference_studies(reference_data, tmp_path, capsys):
    folder = reference_data.parent / "cases/studies"

    def tests(name, *options):
        return compared(capsys, tmp_path, pd.read_csv(folder / name), *options)

    found, groups = tests("condition_by_group.csv"), "group: patient - control"
    assert covers(found["attention", groups], 0)
    assert found["k", "group x condition: patient - control, in long - short"]["high"] < -2
    found = tests("bias_only.csv")
    assert found["criterion", groups]["p"] < 0.001 and covers(found["d_prime", groups], 0)
    assert not found["k", groups]["supported"]
    found = tests("dose.csv", "--roster", folder / "roster_plain.csv")
    assert covers(found["k", "covariate: dose"], -1 / 800)
    options = ("--task", "partial-report", "--roster", folder / "roster_thousands.csv")
    assert "thousands separator" in command(capsys, "study", "data.csv", *options).err


@pytest.mark.long
def test_a_table_of_trains_compares_each_childs_visits(tmp_path, capsys):
    seeds = {"pre": (0, 8, 16, 4), "post": (12, 20, 2, 6)}
    table = pd.concat(
        children([seed]).assign(participant=f"c{n}", visit=visit)
        for visit, own in seeds.items()
        for n, seed in enumerate(own)
    ).drop(columns=DWELL_COLUMNS)
    table.to_csv("data.csv", index=False)
    command(capsys, "score", "data.csv", "--task", "trains", "--csv", "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert list(scores["visit"]) == ["pre"] * 4 + ["post"] * 4 and scores["included"].all()

    answers = table.query("phase == 'categorization'").eval("response == category")
    right = table.query("phase == 'categorization'").assign(right=answers.to_numpy())
    shares = right.pivot_table("right", ["visit", "participant"], "item_type")
    command(capsys, "study", "data.csv", "--task", "trains", "--out", "out")
    effect = shares["high_match"] - shares["conflict"]
    expected = stats.ttest_rel(effect["post"], effect["pre"]).statistic
    tests = pd.read_csv("out/statistics.csv").query("effect == 'visit: post - pre'")
    (found,) = tests.loc[tests["measure"].str.contains("conflict"), "statistic"]
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_groups_effective_capacity_is_unbiased_with_one_set_size():
    rng = np.random.default_rng(0)
    held = rng.normal(3.4, 0.8, 300).clip(1, 6) * rng.beta(13.5, 1.5, 300)
    guess = rng.beta(5.5, 9.5, 300)
    said_change = rng.binomial(40, np.column_stack([guess, guess + (1 - guess) * held / 6]))
    design = Design("canonical", [6, 6], [0, 1], 40)
    *_, effective = fit_population(*evidence(design, said_change)).mean
    assert effective == pytest.approx(held.mean(), abs=0.15)


def test_one_set_size_finds_a_difference_in_capacity_as_often_as_the_formula_does():
    design, rng = Design("canonical", [4, 4], [0, 1], 40), np.random.default_rng(0)
    found = significant(design, 25, [(3.4, 0.9), (4.2, 0.9)], 30, rng)
    assert found["k_effective"] > found["formula"] - 0.15 > 0.4
