"""`gazespan study` on tables: the real data sets, and participants drawn from the models."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from tests.reference.children import DWELL_COLUMNS, as_table, child, independent_interactions
from tests.support import command

ML = ("--method", "ml", "--guessing", "equal")
REAL = {
    "rouder2008_single_probe.csv": ("partial-report", "partial", "sub", "N", "ischange", "resp"),
    "rhodes_whole_display.txt": (
        "canonical",
        "equal",
        "ppt",
        "SetSize",
        "testChange",
        "respChange",
    ),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(capsys, folder, table, task="canonical", *more):
    table.to_csv(folder / "data.csv", index=False)
    done = command(capsys, "study", folder / "data.csv", "--task", task, "--out", "out", *more)
    assert done.code == 0, done.err
    done.page = html.unescape((folder / "out/report.html").read_text(encoding="utf-8"))
    done.people = pd.read_csv(folder / "out/participants.csv")
    return done


def trials(name, k, sizes=(1, 2, 4, 6, 8), per_cell=40, **labels):
    """Pashler's observer, with each cell's expected count. Neighbouring trials are alike."""
    rows = [
        (name, size, change, int(trial // 2 < round(per_cell / 2 * (0.2 + 0.8 * seen))))
        for size in sizes
        for change in (0, 1)
        for seen in [change * min(k / size, 1)]
        for trial in range(per_cell)
    ]
    columns = ["participant", "set_size", "n_changes", "response"]
    return pd.DataFrame(rows, columns=columns).assign(**labels)


@pytest.mark.parametrize("name", REAL)
def test_real_data_give_the_independent_fits(name, reference_data, tmp_path, capsys):
    task, model, *names = REAL[name]
    roles = zip(("participant", "set_size", "n_changes", "response"), names, strict=True)
    source = reference_data / "change_detection"
    done = command(
        capsys,
        "study",
        source / name,
        "--task",
        task,
        *ML,
        *(f"--column={r}={n}" for r, n in roles),
    )
    (out,) = tmp_path.iterdir()
    people = pd.read_csv(out / "participants.csv", index_col="participant")
    expected = pd.read_csv(source / "expected_fits.csv", index_col="participant")
    expected = expected[(expected["file"] == name) & (expected["model"] == model)]
    assert sorted(people.index) == sorted(expected.index)
    assert (people["nll"] - expected["nll"]).max() < 0.001
    assert people["k"].mean() == pytest.approx(expected["k"].mean(), abs=0.02)
    assert f"Mean K in {task}: {people['k'].mean():.2f}" in done.out
    assert len(pd.read_csv(out / "trials.csv")) == people["n_trials"].sum()
    assert "your own" not in (out / "dictionary.csv").read_text(encoding="utf-8")


def test_a_bound_is_declared_and_chance_is_excluded(tmp_path, capsys):
    table = pd.concat([trials("a", 3), trials("b", 3), trials("c", 8), trials("d", 0)])
    done = study(capsys, tmp_path, table, "canonical", *ML)
    assert list(done.people["k_status"]) == ["estimate", "estimate", "lower bound", "chance"]
    assert list(done.people["included"]) == [True, True, True, False]
    assert done.people["k_determined"].mean() == pytest.approx(3, abs=0.1)
    assert f"canonical: {done.people['k'][:3].mean():.2f}" in done.out
    assert "n = 3, counting 1 whose K is undetermined" in done.out
    assert "only a lower bound for 1 of 3" in done.out


@pytest.mark.parametrize("method", ["bayes", "ml"])
def test_on_the_ridge_effective_capacity_leads(tmp_path, capsys, method):
    table = pd.concat([trials(name, 2, sizes=(4, 6, 8)) for name in "abc"])
    done = study(capsys, tmp_path, table, "canonical", "--method", method)
    assert done.people["k_effective"].mean() == pytest.approx(2, abs=0.15)
    (mean,) = re.findall(r"Mean effective capacity in canonical: (\S+)", done.out)
    assert float(mean) == pytest.approx(2, abs=0.15)
    assert f"Pashler's K {done.people['formula_k'].mean():.2f}" in done.out
    assert "Adding set size" in done.out


def test_groups_visits_and_reliability(tmp_path, capsys):
    ks = [2.2, 2.6, 3.0, 3.4, 3.8, 4.4, 5.0, 3.2]
    table = pd.concat(
        trials(f"p{n}", k + (visit - 1) * (n % 3) / 3, visit=visit)
        for n, k in enumerate(ks)
        for visit in (2, 1)
    )
    groups = ["young"] * 3 + ["=<i>old"] * 4 + ["lone"]
    roster = {"participant": [f"P{n}" for n in range(9)], "group": [*groups, "young"]}
    pd.DataFrame(roster).to_csv("roster.csv", index=False)
    done = study(capsys, tmp_path, table, "canonical", "--roster", "roster.csv")

    k = done.people.pivot(index="participant", columns="visit", values="k")
    assert list(k[1]) == pytest.approx(ks, abs=0.25)
    tests = pd.read_csv("out/statistics.csv").query("measure == 'k'").set_index("effect")
    young = tests.loc["group: young - =<i>old, at visit 1"]
    assert young["estimate"] == pytest.approx(np.mean(ks[:3]) - np.mean(ks[3:7]), abs=0.3)
    assert "Too small for a test, which takes 3 in a group: lone (n = 1)" in done.page
    assert "those between visits too, leave out: lone, visit 1 (n = 1)" in done.page
    assert f"<td>{np.corrcoef(k[1], k[2])[0, 1]:.2f} [" in done.page
    assert "Split-half reliability of K was 1.00" in done.out
    assert "with no data: P8" in done.page
    assert "<i>" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "'=<i>old" in set(pd.read_csv("out/trials.csv")["group"])


@pytest.mark.slow
def test_split_half_is_stepped_up_from_alternate_trials(tmp_path, capsys):
    table = pd.concat(trials(f"p{n}", 2.4 + n / 4, per_cell=120) for n in range(10))
    shuffled = table.sample(frac=1, random_state=1).reset_index(drop=True)
    whole = study(capsys, tmp_path, shuffled).out
    half = shuffled.groupby(["participant", "set_size", "n_changes"]).cumcount() % 2
    apart = study(capsys, tmp_path, shuffled.assign(visit=half)).people
    r = apart.pivot(index="participant", columns="visit", values="k").corr().iloc[0, 1]
    assert f"Split-half reliability of K was {2 * r / (1 + r):.2f}" in whole


def test_a_table_is_split_by_simulation_and_protocol(tmp_path, capsys):
    table = pd.concat(
        [
            trials("a", 3, simulated=False, protocol="x"),
            trials("b", 4, simulated=False, protocol="y"),
            trials("c", 5, simulated=True, protocol="x"),
        ]
    )
    done = study(capsys, tmp_path, table)
    assert done.people["sample"].nunique() == 3
    assert "Participants: 2 (" in done.out and done.out.count("(n = 1;") == 2
    assert "<b>SIMULATED</b>" in done.page
    figures = (tmp_path / "out/figures").glob("*.svg")
    labelled = {("simulated" in path.name, b">SIMULATED<" in path.read_bytes()) for path in figures}
    assert labelled == {(True, True), (False, False)}


def test_nothing_of_the_users_is_overwritten(tmp_path, capsys):
    study(capsys, tmp_path, trials("a", 3))
    arguments = ("study", "data.csv", "--task", "canonical")
    (tmp_path / "out/participants.csv").write_text("my notes")
    for refused, cause in (
        ((*arguments, "--out", "out"), "has been edited"),
        ((*arguments, "--out", "."), "holds the source"),
        ((*arguments, "--exclude", "nobody"), "not in this study"),
        (("study", "out/trials.csv", "--task", "canonical"), "must not be pooled"),
        (("study", "data.csv"), "needs --task"),
        (("study", "out"), "holds no sessions"),
    ):
        done = command(capsys, *refused)
        assert done.code == 2 and cause in done.err
    assert (tmp_path / "out/participants.csv").read_text() == "my notes"
    assert command(capsys, *arguments).code == command(capsys, *arguments).code == 0
    assert (tmp_path / "data-study-2/report.html").exists()


def children(seeds):
    return pd.concat(as_table(child(seed)).assign(participant=f"c{seed}") for seed in seeds)


@pytest.fixture
def one_core(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.mark.slow
def test_strategy_groups_are_described_and_not_tested(tmp_path, capsys, one_core):
    table = children(range(0, 96, 2)).drop(columns=DWELL_COLUMNS)
    done = study(capsys, tmp_path, table, "trains")
    written = pd.read_csv("out/trials.csv")
    written.assign(status="completed").to_csv("out/trials.csv")
    for eta2 in independent_interactions(tmp_path / "out").values():
        assert f"The interaction has η² = {eta2:.2f}" in done.page and eta2 > 0.1
    assert "p =" not in done.page and "p <" not in done.page
    assert pd.read_csv("out/statistics.csv").empty

    old = table.query("item_type == 'high_match' and phase != 'training'")
    right = (old["response"] == "old") | (old["response"] == old["category"])
    worst = right.groupby([old["participant"], old["phase"]]).mean().unstack().min(axis=1)
    excluded = set(done.people.query("not included")["participant"])
    assert excluded == set(worst.index[worst <= 0.6]) != set()


@pytest.mark.slow
def test_gaze_shares_and_summed_aic(tmp_path, capsys, one_core):
    table = children((0, 8, 16, 4, 12, 20, 28))
    done = study(capsys, tmp_path, table, "trains")
    kept = done.people.query("included").set_index("participant")
    shown = table.query("phase == 'recognition' and item_type != 'all_new_p'")
    share = (shown["dwell_d"] / shown[DWELL_COLUMNS].sum(axis=1)).groupby(shown["participant"])
    shares = share.mean()[kept.index[kept["strategy"] == "SelR-SelC"]]
    assert f"<td>{shares.mean():.2f} ({shares.std():.2f})</td>" in done.page
    assert f"<td>{kept['aic.C-B'].sum():.0f}</td>" in done.page
    for words in ("step link", "Table 3", "Table 4", "Table 6", "Figure 5:", "D1:", "D2:"):
        assert words in done.page
    assert "Gaze reflects memory in trains: not tested" in done.out
    dwell = pd.read_csv("out/dwell.csv")
    assert dwell["dwell_ms"].sum() == pytest.approx(1000 * table[DWELL_COLUMNS].to_numpy().sum())


def test_named_visits_keep_the_tables_order(tmp_path, capsys):
    visits = {"pre": 2.5, "post": 3.5}
    people = [trials(f"P{n}", k + n / 10, visit=v) for v, k in visits.items() for n in range(6)]
    assert "visit pre" in study(capsys, tmp_path, pd.concat(people)).out
    again = command(capsys, "score", tmp_path / "out/trials.csv", "--task", "canonical")
    assert "must not be pooled" in again.err


@pytest.mark.parametrize(("sizes", "is_equal"), [((6,), True), ((2, 6), False)])
def test_the_methods_say_what_the_group_model_assumed_of_guessing(
    tmp_path, capsys, sizes, is_equal
):
    table = pd.concat(trials(name, k, sizes) for name, k in zip("abc", (2, 3, 4), strict=True))
    study(capsys, tmp_path, table)
    text = (tmp_path / "out/manuscript.txt").read_text(encoding="utf-8")
    assert ("That model assumed equal guessing" in text) == is_equal
    assert ("K counted only up to the set size" in text) == is_equal
    assert ("That model allowed for both guessing rules" in text) != is_equal
