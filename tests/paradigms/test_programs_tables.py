"""Tables with the headings and habits of the programs that run experiments."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.paradigms.test_labs_tables import CLEAN, P1, P2, person, rates, score  # noqa: F401
from tests.paradigms.test_table_layouts import A, B, saved, screens  # noqa: F401

# ruff: noqa: F811
EXPECTED = rates(CLEAN)
RIGHT = P1.response == P1.n_changes
LATE = P1.trial % 8 == 0
PATH = [{"x": 1, "y": 2}, {"x": 3, "y": 4}]

WRAPPED = {
    "another key": [{"trials": screens(P1)}, {"data": screens(P2)}],
    "the ID beside": [{"subject": "p1", "log": screens(A)}, {"subject": "p2", "log": screens(B)}],
    "a gap, and a list of lists": [[None, *screens(P1)], [screens(P2)]],
    "deeper": [{"settings": {"a": 1}, "run": {"results": screens(t)}} for t in (P1, P2)],
    "other lists": [
        {"practice": screens(person(t.participant[0], 7, 18)), "main": screens(t), "mouse": PATH}
        for t in (P1, P2)
    ],
}


@pytest.mark.parametrize("form", WRAPPED)
def test_json_has_its_trials_under_any_key(score, saved, form):
    folder = saved({f"{n}.json": json.dumps(each) for n, each in enumerate(WRAPPED[form])})
    assert (done := score(folder)).rates == EXPECTED, done.err


def test_a_list_within_a_trial_does_not_multiply_it(score, saved):
    lines = [json.dumps(row | {"mouse": PATH}) for row in CLEAN.to_dict("records")]
    assert score(saved({"all.json": "\n".join(lines)})).rates == EXPECTED


def test_lists_under_peoples_keys_are_not_pooled(score, saved):
    folder = saved({"all.json": json.dumps({"p1": screens(A), "p2": screens(B)})})
    assert "--by json_list" in score(folder).err


@pytest.mark.parametrize("column", ["PROLIFIC_PID", "workerId", "jatosResultId"])
def test_people_who_share_the_default_number_are_not_pooled(score, column):
    table = CLEAN.rename(columns={"participant": column}).assign(subject_nr=0)
    table = table[["subject_nr", *table.columns[:-1]]]
    assert "different people with one ID" in score(table).err
    assert score(table, f"--column participant={column}").rates == EXPECTED


def test_zeros_left_by_a_script_that_was_quit_are_pointed_out(score):
    quit_early = P1.assign(response=P1.response.where(P1.trial <= 80, 0))
    assert "are all 0 for: p1." in score(pd.concat([quit_early, P2]).drop(columns="rt")).err
    assert "all 0" not in score(CLEAN.drop(columns="rt")).err
    assert "all 0" not in score(pd.concat([quit_early, P2])).err  # their times show real answers


def test_microseconds(score):
    done = score(pd.concat([P1.assign(rt=(P1.rt * 1e6).round()), P2]))
    expected = [1000 * t.rt[t.response == t.n_changes].median() for t in (P1, P2)]
    assert [each["rt_ms"] for each in done.results] == pytest.approx(expected)


@pytest.mark.parametrize(
    "times", [{"respTime": (P1.rt + 3).cumsum()}, {"rt": P1.rt, "latency": P1.rt + 1}]
)
def test_doubtful_times_are_not_read_in_silence(score, times):
    done = score(P1.drop(columns="rt").assign(**times))
    assert done.results[0].get("rt_ms") is None and "--column rt=NAME" in done.err


@pytest.mark.parametrize(
    "sign",
    [
        {"Timed Out": np.where(LATE, "1", ""), "rt": P1.rt.mask(LATE, 2 + P1.rt / 100)},
        {"timeout": LATE},
        {"key_press": np.where(LATE, "null", "70")},
    ],
    ids=lambda sign: next(iter(sign)),
)
def test_a_time_out_that_is_saved_as_an_error_is_missed(score, sign):
    done = score(P1.drop(columns=["response", "rt"]).assign(correct=RIGHT & ~LATE, **sign))
    assert (done.rates, done.results[0]["n_missed"]) == (rates(P1[~LATE]), 15)


@pytest.mark.parametrize("deadline", [1, np.resize([1, 2], 120)])
def test_a_deadline_marks_no_time_outs(score, deadline):
    assert score(P1.assign(timeout=deadline)).rates == EXPECTED[:1]


def test_answers_in_another_routines_column_are_not_misses(score):
    first = person("p1", 7, 18).rename(columns={"response": "key_resp.keys"})
    table = pd.concat([first, P1.rename(columns={"response": "key_resp_2.keys"})])
    options = "--column response=key_resp_2.keys --keep restarts"
    assert "--where key_resp.keys=" in " ".join(score(table, options).err.split())
    done = score(table, options + " --where key_resp.keys=")
    assert (done.rates, done.results[0]["n_missed"]) == (EXPECTED[:1], 0)


def test_a_key_on_an_instruction_page_is_not_a_right_answer(score):
    trials = P1.drop(columns="trial").assign(correct=RIGHT * 1, response=30 + 8 * P1.response)
    pages = trials[9::10].assign(correct=1, response=57, rt=lambda t: t.rt + 4)
    table = pd.concat([trials, pages]).sort_index(kind="stable")
    assert "'57' in column 'response'" in score(table, "--column correct=correct").err
    assert score(table, "--column correct=correct --response 57=drop").rates == EXPECTED[:1]


def test_a_summary_of_a_loop_is_not_scored_by_its_first_repeat(score, saved):
    lines = [f"{size},{change},0.67,1,0,1,0.47" for size in (2, 4, 6) for change in (0, 1)]
    text = "\n".join(["set_size,n_changes,k.corr_mean,k.corr_raw,,,k.corr_std", *lines])
    done = score(saved({"trials.csv": text}), "--column correct=k.corr_raw")
    assert done.code == 2 and "summary of a loop" in done.err


def gorilla(zones_first):
    found = []
    for row, late in zip(A.to_dict("records"), LATE, strict=True):
        trial = {"Trial Number": row["trial"], **{k: row[k] for k in ("set_size", "n_changes")}}
        answer = {"Response": ["same", "change"][row["response"]], "Attempt": "1"}
        screens = [("cross", "fixation", {}), ("array", "timelimit_screen", {})]
        screens += [("probe", "timelimit_screen", {}) if late else ("probe", "keyboard", answer)]
        for screen, zone, values in screens:
            names = [("Screen Name", screen), ("Zone Type", zone)]
            found.append(trial | dict(sorted(names, reverse=zones_first)) | values)
    return pd.DataFrame(found).assign(participant="p1")


@pytest.mark.parametrize("zones_first", [False, True])
def test_gorillas_time_limit_is_a_miss_only_where_no_answer_came(score, zones_first):
    done = score(gorilla(zones_first))
    assert (done.rates, done.results[0]["n_missed"]) == (rates(P1[~LATE]), 15)


def test_a_second_attempt_is_no_second_trial(score):
    again = (table := gorilla(False)).dropna()[::9].assign(Attempt="2", Response="same")
    table = pd.concat([table, again]).sort_index(kind="stable")
    assert "answers to one trial" in score(table).err
    assert score(table, "--where Attempt!=2").rates == rates(P1[~LATE])
