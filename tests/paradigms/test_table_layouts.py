"""Nested folders, JSON, MATLAB's structs, files with no header, and rows of events."""

import json

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy.io import savemat

from gazespan.core.scoring import ScoringOptions
from gazespan.tables import files as table_files
from gazespan.tables import folders, formats
from gazespan.tables.reading import read_table
from gazespan.tables.responses import read_unanswered
from gazespan.tables.trial_table import TrialTable
from tests.paradigms.test_labs_tables import BARE, CLEAN, P1, P2, person, rates, score  # noqa: F401
from tests.support import command

# ruff: noqa: F811
EXPECTED = rates(CLEAN)
A, B = (each.drop(columns="participant") for each in (P1, P2))
README = "About\nTwo people took part\nin May, in June, and in July, at home, twice\n"


@pytest.fixture
def saved(tmp_path):
    def save(files):
        for name, content in files.items():
            (path := tmp_path / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else content.to_csv(index=False)
            path.write_bytes(text.encode())
        return tmp_path / "lab"

    return save


NESTED = {
    "a folder each": {"raw/p1/beh/trials.csv": A, "raw/p2/beh/trials.csv": B},
    "dated files": {"p1/2024-03-05.csv": A, "p2/2024-03-06.csv": B},
    "one folder": {"raw/p1.csv": A, "raw/p2.csv": B},
    "IDs inside": {"x/deep/a.csv": P1, "y/a.csv": P2},
    "a copied folder": {"p1/t.csv": A, "p1 - Copy/t.csv": A, "p2/t.csv": B},
    "a backup": {"raw/p1.csv": P1, "raw/p2.csv": P2, "raw_backup/p1.csv": P1},
    "set aside": {"p1.csv": A, "p2.csv": B, "excluded/p3.csv": person("p3", 3)},
    "other files": {
        "README.txt": README,
        "participants.tsv": "participant\tage\np1\t20\np2\t21\n",
        "p1/t.csv": A,
        "p1/t.json": '{"TaskName": "squares"}',
        "p1/about.csv": "participant,hand\np1,left\n",
        "p2/t.csv": B,
        "__MACOSX/p2/t.csv": "\0",
    },
}


@pytest.mark.parametrize("layout", NESTED)
def test_nested_folders(score, saved, layout):
    assert (done := score(saved(NESTED[layout]))).rates == EXPECTED, done.err


def test_one_folder_with_trials_still_names_its_person(score, saved):
    assert score(saved({"p1/beh/t.csv": A, "p2/beh/t.csv": ""})).rates == EXPECTED[:1]


@pytest.mark.long
def test_a_study_saved_among_nested_folders_is_not_read_again(score, saved, capsys):
    folder = saved(NESTED["a folder each"])
    done = command(capsys, "study", folder, "--task", "partial-report", "--out", folder / "out")
    assert done.code == 0, done.err
    assert score(folder).rates == EXPECTED


def test_two_levels_that_vary_are_asked_about(score, saved):
    people = {"p1/day1": A, "p1/day2": B, "p2/day1": person("", 3).drop(columns="participant")}
    folder = saved({f"{name}/t.csv": table for name, table in people.items()})
    assert "--column participant=folder1" in score(folder).err
    done = score(folder, "--column participant=folder1 --column visit=folder2")
    assert ["/".join((each["participant"], each["visit"])) for each in done.results] == [*people]
    assert "who is who" in score(folder / "p1").err


def test_folders_of_groups_do_not_become_people_or_visits(score, saved):
    folder = saved({"old/1.csv": A, "old/2.csv": B[::-1][:90], "young/1.csv": B})
    assert "--id-from-name" in score(folder).err
    named = "--id-from-name {participant}"
    assert "different people with one ID" in score(folder, named).err
    assert [each[1] for each in score(folder, f"{named} --by folder1").rates] == [120, 90, 120]


def test_folders_of_unequal_depth_are_asked_about(score, saved):
    folder = saved({"p1/t.csv": A, "p2/beh/t.csv": B})
    assert "who is who" in score(folder).err
    assert score(folder, "--column participant=folder1").rates == EXPECTED


def test_a_nested_fault_is_located_and_nesting_is_limited(score, saved, monkeypatch):
    folder = saved({"p1/t.csv": A, "p2/t.csv": B.to_csv(index=False) + "1,2,3,4,5,6\n"})
    assert "p2: t.csv, row 122" in score(folder).err
    with monkeypatch.context() as patch:
        patch.setattr(folders, "MAX_ENTRIES", 1)
        assert "over 1 files" in score(folder).err
    assert "over 5 deep" in score(saved({"a/b/c/d/e/f/t.csv": A})).err


def screens(table):
    """As jsPsych saves them: a survey, then a fixation and a test for each trial."""
    found = [{"trial_type": "survey-text", "response": {"Q0": "20"}, "failed_images": []}]
    for row in table.drop(columns="trial").to_dict("records"):
        test = {"n_changes": bool(row["n_changes"]), "rt": row["rt"] * 1000, "xy": [[1, 2]]}
        found.append({"trial_type": "html-keyboard-response", "response": None, "rt": None})
        found.append(row | test | {"trial_type": "canvas-keyboard-response"})
    return [row | {"trial_index": n} for n, row in enumerate(found)]


JSON = {
    "one list": {"all.json": json.dumps(screens(CLEAN), indent=1)},
    "a file each": {"p1.json": json.dumps(screens(A)), "p2.txt": json.dumps(screens(B))},
    "a collection": {"all.json": json.dumps({"trials": screens(CLEAN)})},
    "a list a line": {"jatos.txt": "\n".join(json.dumps(screens(t)) for t in (P1, P2))},
    "a trial a line": {"all.txt": "\n".join(map(json.dumps, screens(CLEAN)))},
    "saved both ways": {"all.csv": CLEAN, "all.json": json.dumps(screens(A)), "out.json": ""},
}


@pytest.mark.parametrize("form", JSON)
def test_json(score, saved, form):
    assert (done := score(saved(JSON[form]))).rates == EXPECTED, done.err


def test_json_lists_with_no_id_are_not_pooled(score, saved):
    path = saved({"jatos.txt": "\n".join(json.dumps(screens(t)) for t in (A, B))}) / "jatos.txt"
    assert "--by json_list" in score(path).err
    found = score(path, "--column participant=json_list").rates
    assert [each[1:] for each in found] == [each[1:] for each in EXPECTED]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(screens(B))[:-40], "not whole JSON"),
        ("[" * 100_000, "not whole JSON"),
        ("[1, 2]", "no list of trials"),
        ('{"a": 1}', "no list of trials"),
        ("null", "no list of trials"),
        (json.dumps([{f"key{n}": 1} for n in range(40)]), "more than 1,000 cells"),
    ],
    ids=range(6),
)
def test_json_that_is_no_table(score, saved, monkeypatch, text, message):
    monkeypatch.setattr(table_files, "MAX_CELLS", 1000)
    assert message in score(saved({"a.json": text}) / "a.json").err


def test_json_has_a_limit_of_its_own(score, saved, monkeypatch):
    monkeypatch.setattr(formats, "MAX_JSON_MEGABYTES", 0.01)
    assert "p1.json is over 0.01 MB" in score(saved({"p1.json": json.dumps(screens(A))})).err


def test_a_cut_json_file_is_not_skipped(score, saved):
    folder = saved({"p1.json": json.dumps(screens(A)), "p2.json": json.dumps(screens(B))[:-40]})
    assert "p2.json is not whole JSON" in score(folder).err


@pytest.mark.parametrize("layout", ["trials down", "trials across", "inner struct", "workspace"])
def test_psychtoolbox_matrices(score, tmp_path, layout):
    (folder := tmp_path / "mat").mkdir()
    for name, own in (("p1", A), ("p2", B)):
        # The script makes room for four blocks, and three are run.
        stim = {c: np.append(own[c], [np.nan] * 40).reshape(4, 40) for c in own if c != "trial"}
        if layout != "trials across":
            stim = {field: matrix.T for field, matrix in stim.items()}
        cells = np.empty(stim["rt"].shape, object)
        cells.fill(np.eye(2))
        stim |= {"itemLocs": cells, "probeLoc": np.zeros((*cells.shape, 2))}
        stim |= {"black": np.zeros((400, 400)), "white": np.ones((400, 400))}
        prefs = {"set_size": [2, 4, 6], "grey": [9, 9, 9], "nBlocks": 4}
        forms = {"inner struct": {"data": {"stim": stim}}, "workspace": stim}
        savemat(folder / f"{name}.mat", forms.get(layout, {"stim": stim}) | {"prefs": prefs})
    assert (done := score(folder)).rates == EXPECTED, done.err
    first = read_table(folder / "p1.mat", BARE)[:120]
    assert list(map(float, first["rt"])) == A["rt"].tolist()
    assert first["block"].tolist() == [*"1" * 40, *"2" * 40, *"3" * 40]


def structs(records):
    """A MATLAB struct array."""
    found = np.empty(len(records), [(field, object) for field in records[0]])
    for number, record in enumerate(records):
        found[number] = tuple(record.values())
    return found


def vectors(table):
    return {name: cells.to_numpy() for name, cells in table.items()}


def in_blocks(table):
    return [table[:50], table[50:100], table[100:]]


BLOCKS = {
    "vectors": lambda t: {"block": structs([vectors(b) for b in in_blocks(t)])},
    "a block not run": lambda t: {"blocks": structs([vectors(b) for b in [*in_blocks(t), t[:0]]])},
    "cells": lambda t: {"data": {"blk": np.array([vectors(b) for b in in_blocks(t)])}},
    "numbered": lambda t: {f"block{n}": vectors(b) for n, b in enumerate(in_blocks(t), 1)},
    "trials inside": lambda t: {
        "block": structs([{"trials": structs(b.to_dict("records"))} for b in in_blocks(t)])
    },
    "a set size each": lambda t: {
        "block": structs([vectors(b) | {"set_size": n} for n, b in t.groupby("set_size")])
    },
    "no blocks, but each trial's gaze": lambda t: {
        "trials": structs([r | {"x": np.ones(12), "y": np.ones(12)} for r in t.to_dict("records")])
    },
}


@pytest.mark.parametrize("layout", BLOCKS)
def test_a_struct_for_each_block(score, tmp_path, layout):
    savemat(tmp_path / "p1.mat", BLOCKS[layout](A) | {"prefs": {"set_size": [2, 4, 6]}})
    assert (done := score(tmp_path / "p1.mat")).rates == EXPECTED[:1], done.err


@pytest.mark.parametrize("trials_down", [True, False])
def test_a_matrix_of_structs(tmp_path, trials_down):
    records = A.to_dict("records")
    unrun = [dict.fromkeys(A, np.empty((0, 0)))] * 30
    matrix = structs(records + unrun).reshape(3, 50)
    savemat(tmp_path / "p1.mat", {"trials": matrix.T if trials_down else matrix})
    table = read_table(tmp_path / "p1.mat", BARE)
    assert table[list(A)][:120].astype(str).astype(float).to_dict("records") == records
    assert table["block"].tolist() == [*"1" * 50, *"2" * 50, *"3" * 50]
    assert (table["response"][120:] == "").all()


def test_structs_that_may_be_people_are_not_pooled(score, tmp_path):
    savemat(path := tmp_path / "all.mat", {"data": structs([vectors(A), vectors(B)])})
    assert "--pool struct" in score(path).err
    found = score(path, "--column participant=struct").rates
    assert [each[1:] for each in found] == [each[1:] for each in EXPECTED]


def test_rows_of_totals_are_left_out(score):
    totals = CLEAN.groupby("participant").sum().rename("{} Total".format).reset_index()
    done = score(pd.concat([CLEAN, totals]))
    assert done.rates == EXPECTED and "Left out 2 rows of totals" in done.err


@pytest.mark.parametrize("stray", ["#DIV/0!", "about 1.1", "inf"])
def test_one_bad_cell_costs_only_its_own_value(score, stray):
    table = P1.assign(confidence=np.resize([1, 2, 3], 120)).astype(object)
    row = table.index[(table.response == 1) & (table.n_changes == 1)][0]
    others = table.drop(row)
    table.loc[row, ["rt", "confidence"]] = stray
    (found,) = (done := score(table)).results
    right = others.rt[others.response == others.n_changes]
    assert found["rt_ms"] == pytest.approx(1000 * right.median()) and found["n_trials"] == 120
    assert found["roc_area"] == score(others).results[0]["roc_area"]
    assert f"row {row + 2}: '{stray}' in column 'rt' (1 such row) is not a number" in done.err


@pytest.mark.parametrize(("stray", "n_missed"), [("timeout", 1), ("about 1.1", 0), ("#DIV/0!", 0)])
def test_a_garbled_time_does_not_make_an_answer_a_filler(score, stray, n_missed):
    table = P1.astype(object)
    table.loc[table.index[table.response == 0][0], "rt"] = stray
    assert score(table).results[0]["n_missed"] == n_missed


def test_slow_times_with_a_separator_are_not_taken_for_strays(score):
    done = score(P1.assign(rt=[f"{rt:.3f} s" if rt > 1 else rt for rt in P1.rt * 0.8]))
    assert done.results[0].get("rt_ms") is None and "times were not read" in done.err


def timed(folder, **columns):
    pd.DataFrame({"response": "f", **columns}).to_csv(folder / "t.csv", index=False)
    table = TrialTable(folder / "t.csv", ScoringOptions(), ["response"])
    table.values["n_missed"] = 0
    read_unanswered(table, "response")
    return table


@pytest.mark.parametrize(
    ("last", "seconds"), [([0.8, 0.9], [0.8, 0.9]), ([12, 20], [0.012, 0.02])], ids=["s", "held"]
)
def test_people_may_differ_in_the_unit_of_their_times(tmp_path, last, seconds):
    table = timed(tmp_path, participant=list("aaabb"), rt=[500, 600, 700, *last])
    np.testing.assert_allclose(table.values["rt_s"], [0.5, 0.6, 0.7, *seconds])


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        *((["850", "920", f"1{mark}105"], [0.85, 0.92, 1.105]) for mark in ",. \xa0'"),
        (["850.5", "920", "1,105.5"], [0.8505, 0.92, 1.1055]),
        (["850,5", "920", "1.105,5"], [0.8505, 0.92, 1.1055]),
        (["850,5", "920", "1,105"], [0.8505, 0.92, 0.001105]),
        (["0,85", "0,92", "1,105"], [0.85, 0.92, 1.105]),
        (["1,850", "12,920", "1,105"], [1.85, 12.92, 1.105]),
        (["[0.85]", "[0.92]", "[]"], [0.85, 0.92, np.nan]),
        (["0.85", "0.92", "1,105"], None),
        (["1.850", "999", "1.105"], None),
    ],
)
def test_response_times_as_they_are_typed(tmp_path, typed, seconds):
    table = timed(tmp_path, rt=typed)
    if seconds:
        np.testing.assert_allclose(table.values["rt_s"], seconds)
    else:
        assert "rt_s" not in table.values and "times were not read" in table.notes[-1]


@pytest.mark.parametrize("suffix", [".RData", ".mat", ".xlsx"])
def test_one_of_several_tables(score, tmp_path, suffix):
    if suffix == ".RData" and not hasattr(rdata, "write_rda"):
        pytest.skip("rdata's release for Python 3.10 only reads")

    def save(**tables):
        path = tmp_path / f"data{suffix}"
        if suffix == ".RData":
            rdata.write_rda(path, tables)
        elif suffix == ".mat":
            savemat(path, {n: {c: t[c].to_numpy() for c in t} for n, t in tables.items()})
        else:
            with pd.ExcelWriter(path) as book:
                for name, table in tables.items():
                    table.to_excel(book, sheet_name=name, index=False)
        return path

    trials = CLEAN[BARE].assign(participant=np.repeat([1, 2], 120)).astype(float)
    expected = [(name[1], *rest) for name, *rest in EXPECTED]
    means = trials.groupby(BARE[:2], as_index=False).mean().assign(n_trials=40.0, correct=0.8)
    unknown = save(a=means.add_prefix("z"), b=trials.add_prefix("z"))
    assert "--table chooses another" in score(unknown).err
    path = save(means=means, d=trials.set_axis(["who", "N", "change", "said"], axis=1))
    roles = "participant=who set_size=N n_changes=change response=said"
    assert score(path, " ".join(f"--column {each}" for each in roles.split())).rates == expected
    path = save(pilot=trials[:60], main=trials)
    assert "--table " in score(path).err
    assert score(path, "--table main").rates == expected
    assert "has no 'mian'" in score(path, "--table mian").err


@pytest.mark.parametrize("separator", [" ", "\t", ",", "xlsx"])
def test_no_header(score, tmp_path, separator):
    table = CLEAN[BARE].assign(mark=np.resize(["wrong", "correct"], 240))
    if separator == "xlsx":
        table.to_excel(path := tmp_path / "a.xlsx", header=False, index=False)
    else:
        table.to_csv(path := tmp_path / "a.txt", sep=separator, header=False, index=False)
    named = " ".join(f"--column {role}=column{n}" for n, role in enumerate(BARE, 1))
    assert (done := score(path, named)).rates == EXPECTED, done.err
    assert "column2: " in score(path).err


def events(table):
    shown = {"sample": ["set_size"], "probe": ["n_changes"], "answer": ["response", "rt"]}
    labels = [name for name in table if name not in ("set_size", "n_changes", "response", "rt")]
    table = table.reset_index(drop=True)
    parts = [table[labels + own].assign(event=event) for event, own in shown.items()]
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)


EVENTS = events(CLEAN)
JOINED = {
    "in order": EVENTS,
    "sorted by event": EVENTS.sort_values("event", kind="stable"),
    "with a clock": EVENTS.assign(time=np.arange(720) / 2),
    "a count in each block": events(
        CLEAN.assign(block=(CLEAN.trial - 1) // 40, trial=CLEAN.trial % 40)
    ).sort_values("event", kind="stable"),
    "after practice": events(
        pd.concat([person("p1", 9, 18).assign(phase="practice"), CLEAN.assign(phase="main")])
    ),
    "a row number first": EVENTS.rename_axis("trial_index").reset_index(),
    "pasted twice": pd.concat([EVENTS, EVENTS]),
    "a file an event": {f"{event}.csv": own for event, own in EVENTS.groupby("event")},
}


@pytest.mark.parametrize("layout", JOINED)
def test_event_rows(score, layout):
    assert (done := score(JOINED[layout])).rates == EXPECTED, done.err


def test_joined_events_keep_misses_and_the_answers_time(score):
    table = CLEAN.assign(response=CLEAN.response.mask(CLEAN.trial <= 7))
    rows = events(table)
    rows = rows.assign(rt=rows.rt.fillna(0.25))[(rows.event != "answer") | (rows.trial > 3)]
    found = score(rows).results
    assert [each["n_missed"] for each in found] == [7, 7]
    assert found == score(table).results


def test_events_that_conflict_are_refused(score):
    early = pd.DataFrame([{"participant": "p1", "trial": 1, "event": "early"}])
    rows = pd.concat([early.assign(response=1 - P1.response[0]), EVENTS])
    assert "row 5: " in (message := score(rows).err)
    assert "cannot be joined" in message
    assert score(rows, "--where event!=early").rates == EXPECTED


def test_events_need_a_trial_number(score):
    rows = EVENTS.rename(columns={"trial": "item"})
    assert "--column trial=NAME" in score(rows).err
    assert score(rows, "--column trial=item").rates == EXPECTED


def test_where_cannot_take_one_event_from_a_trial(score):
    cues = CLEAN[["participant", "trial"]].assign(cue=np.resize(["valid", "invalid"], 240))
    for condition in ("cue!=invalid", "set_size=6"):
        assert "give --by" in score(pd.concat([EVENTS, cues]), f"--where {condition}").err
