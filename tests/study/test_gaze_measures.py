"""Gaze measures, from each trial's value to a study's tests."""

import json

import numpy as np
import pandas as pd
import pytest

from gazespan.core.gaze_measures import ByTrial, GazeMeasure, summarise
from gazespan.core.parts import Parts
from gazespan.core.results import Result
from gazespan.group.cohort import Cohort, Member
from gazespan.group.gaze_measures import gaze_findings
from tests.support import RIG, command, merged_protocol, short_protocol

RATE = GazeMeasure(name="rate", label="wink rate", meaning="Winks a second.")
TRIALS = pd.DataFrame({"trial": [1, 2, 3, 4], "load": ["low", "high", "low", "high"]})


def test_trials_are_weighted_and_each_half_has_both_conditions():
    rates, seconds = {1: 1, 2: 4, 3: 2, 4: 8, 5: 99}, {1: 3, 2: 1, 3: 1, 4: 1, 5: 1}
    (measure,) = summarise([ByTrial(RATE, rates, seconds)], TRIALS, ["load"])
    assert measure.value == pytest.approx(17 / 6, abs=1e-4)
    assert measure.conditions == {"low": 5 / 4, "high": 6}
    assert measure.halves == [7 / 4, 5]


def test_a_study_tests_conditions_and_counts_those_withheld():
    parts, members = Parts(("load",), {("low",): Result(), ("high",): Result()}), []
    for n in range(7):
        measured = ByTrial(RATE, {1: n, 2: n + 2 + n % 2, 3: n, 4: n + 2 + n % 2})
        if n == 6:
            measured = ByTrial(RATE.model_copy(update={"caveats": ["Winks were withheld"]}), {})
        own = {"parts": parts, "gaze_measures": summarise([measured], TRIALS, ["load"])}
        members.append(Member(participant=f"P{n}", visit="1", result=Result(), trials=None, **own))
    found = gaze_findings(cohort := Cohort("task", members, None))
    (test,) = (test for test in cohort.tests if test.found.method == "paired t")
    assert (test.outcome.name, test.outcome.primary) == ("gaze.rate", False)
    assert "Exploratory: Between conditions (high - low)" in found.results[0].replace("−", "-")
    assert "wink rate, 2.50" in found.results[0]
    assert found.results[1] == "Winks were withheld for 1 of 7."
    assert not found.summary


def test_rates_reach_the_session_the_study_and_its_dictionary(tmp_path, capsys):
    brief = {"design": {"trials_per_cell": 1, "blocks": 1}, "practice": {"trials": 0}}
    vary = {"vary": {"timing": {"delay_ms": [500, 1500]}}}
    protocol, data = merged_protocol(tmp_path, "canonical", brief, vary), tmp_path / "data"
    truth = "--set", "blinks_per_min=40", "--set", "k=4", "--set", "attention=1"
    assert command(capsys, "pilot", protocol, "--out", data, "--seed", 1, *truth).code == 0
    assert command(capsys, "study", data).code == 0
    derived = data / "sim-001/canonical/visit-1/derived"
    stored = json.loads((derived / "scores.json").read_bytes())["results"][0]["gaze_measures"]
    (blinks,) = (each for each in stored if each["name"] == "blink_rate")
    assert 15 < blinks["value"] < 45
    person = pd.read_csv(data / "study/participants.csv").iloc[0]
    assert person["gaze.blink_rate"] == blinks["value"]
    assert len(blinks["conditions"]) == 2
    for name, value in blinks["conditions"].items():
        assert person[f"conditions.{name}.gaze.blink_rate"] == value
    assert "your own" not in (data / "study/dictionary.csv").read_text("utf-8")
    for page in (derived / "report.html", data / "study/report.html"):
        assert "Blink rate (per min)" in (text := page.read_text("utf-8"))
        assert "their phases differed in length" in text
    counts = pd.read_csv(data / "study/event_counts.csv")
    minutes = (counts["tracked_ms"] + counts["blinking_ms"]).sum() / 60_000
    n_blinks = len(pd.read_csv(data / "study/blinks.csv"))
    assert blinks["value"] == pytest.approx(n_blinks / minutes, abs=0.01)
    saccades = pd.read_csv(data / "study/saccades.csv")
    lengths = np.hypot(*(saccades[f"end_{a}_px"] - saccades[f"start_{a}_px"] for a in "xy"))
    assert list(lengths / RIG.screen.px_per_deg) == pytest.approx(
        list(saccades["amplitude_deg"]), rel=0.1
    )

    assert command(capsys, "export", data, "--bids", tmp_path / "bids").code == 0
    (shown,) = tmp_path.glob("bids/sub-01/ses-1/beh/*_events.tsv")
    (exported,) = tmp_path.glob("bids/derivatives/saccades/sub-01/ses-1/beh/*.tsv")
    phases = pd.read_csv(shown, sep="\t").rename(columns={"trial_type": "phase"})
    both = pd.read_csv(exported, sep="\t").merge(phases, on=["trial", "phase"])
    assert len(both) == len(saccades) > 20
    assert list(both["time_s"]) == pytest.approx(
        list(both["onset"] + both["onset_ms"] / 1000), abs=1e-4
    )


def test_noisy_gaze_has_its_microsaccades_withheld_and_not_counted_as_none(tmp_path, capsys):
    protocol = short_protocol(tmp_path, "trains")
    truth = "--set", "preset=infant"
    assert command(capsys, "pilot", protocol, "--out", tmp_path, "--seed", 1, *truth).code == 0
    (derived,) = tmp_path.glob("sim-001/*/*/derived")
    stored = json.loads((derived / "scores.json").read_bytes())["results"][0]["gaze_measures"]
    values = {each["name"]: each["value"] for each in stored}
    assert values["microsaccade_rate"] is None and values["saccade_rate"] > 1
    assert pd.read_csv(derived / "event_counts.csv")["n_microsaccades"].isna().all()
    text = (derived / "report.html").read_text("utf-8")
    assert "Because gaze was too noisy" in text and "the blink rate may be too low" in text
