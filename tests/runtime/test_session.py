from collections import Counter
from pathlib import Path

import pytest

from gazespan.core.devices import Transfer
from gazespan.core.errors import InputError, TrackerError
from gazespan.core.scene import Rect
from gazespan.lab.scoring.session import report_session
from gazespan.store.writer import locked
from tests.reference.durability import faults
from tests.support import Hands, at, new_session, rows, short_protocol, words


def started(tmp_path, task="canonical", truth=None, condition=0, **settings):
    protocol = short_protocol(tmp_path, task, **settings)
    return new_session(tmp_path, protocol, truth, condition=condition)


def cells(attempts):
    return Counter((a.item["set_size"], a.item["n_changes"]) for a in attempts)


@pytest.mark.parametrize("condition", [0, 1])
@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("canonical", {}),
        ("canonical", {"mask_ms": 200, "mask_after_ms": 100}),
        ("partial-report", {}),
        ("partial-report", {"test": "cued"}),
        ("multiple-change", {}),
    ],
)
def test_a_perfect_observer_is_always_right_from_the_display_alone(
    tmp_path, task, settings, condition
):
    truth = {"k": 9, "attention": 1, "guess": 0}
    stored = Hands(started(tmp_path, task, truth, condition, **settings)).run()
    assert all(attempt.answer.correct for attempt in stored.scored)
    assert faults(stored.folder) == []
    between = [p.measured_ms for p in stored.scored[0].phases if p.name in ("delay", "mask")]
    assert sum(between) == pytest.approx(1000, abs=0.01)


@pytest.mark.parametrize(("k", "rounds"), [(9, 1), (0, 3)])
def test_practice_has_feedback_and_repeats_up_to_its_limit(tmp_path, k, rounds):
    stored = Hands(started(tmp_path, truth={"k": k, "attention": 1, "guess": 0}, trials=4)).run()
    assert sum(attempt.practice for attempt in stored.attempts) == 4 * rounds
    assert all((a.phases[-1].name == "feedback") == a.practice for a in stored.attempts)
    result = report_session(stored.folder).result.plain()
    assert result["n_trials"] == 28
    assert ("Practice never met its criterion." in result["review_reasons"]) == (k == 0)


def test_nothing_is_opened_for_writing_during_a_trial(tmp_path, monkeypatch):
    hands, during, real_open = Hands(started(tmp_path)), set(), Path.open

    def spy(file, mode="r", *args, **kwargs):
        if hands.shown and "r" not in mode:
            during.add(hands.shown[-1].name)
        return real_open(file, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", spy)
    hands.run()
    assert during == {"blank", "instructions"}


def test_escape_is_confirmed_first_and_the_seen_array_is_replaced(tmp_path):
    script = at({("sample", 3): ["escape"], ("Stop the session", None): ["n"]})
    stored = Hands(started(tmp_path), script).run()
    cut = stored.attempts[2]
    assert (cut.status, cut.answer) == ("interrupted", None)
    assert stored.finished
    assert set(cells(stored.scored).values()) == {2}
    assert cut.item not in [attempt.item for attempt in stored.scored]


def test_a_stopped_session_is_labelled_and_resumes_with_a_calibration_and_reminder(tmp_path):
    session = started(tmp_path)
    Hands(session, at({("test", 17): ["escape"], ("Stop the session", None): ["y"]})).run()
    reported = report_session(session.folder)
    assert (reported.result.finished, reported.result.plain()["n_trials"]) == (False, 16)
    assert "UNFINISHED: 16 of 28" in reported.report.read_text(encoding="utf-8")

    hands = Hands(session)
    stored = hands.run()
    assert "block 1 of 2" in words(hands.shown[0])
    assert hands.shown[1].name == "fixation"
    assert len(stored.logged("calibration")) == len(stored.logged("segment")) == 2
    assert [a.segment for a in stored.attempts] == [1] * 17 + [2] * 12
    assert set(cells(stored.scored).values()) == {2}
    with pytest.raises(InputError, match="is finished"):
        Hands(session).run()


def test_pause_and_recalibration_wait_for_the_trial_to_end(tmp_path):
    script = at({("sample", 2): ["p"], ("Paused", None): ["space"], ("delay", 4): ["f2"]})
    stored = Hands(started(tmp_path), script).run()
    assert (len(stored.logged("pause")), len(stored.logged("calibration"))) == (1, 2)
    assert {attempt.status for attempt in stored.attempts} == {"completed"}


def test_two_processes_cannot_write_one_session(tmp_path):
    session = started(tmp_path)
    with locked(session.folder), pytest.raises(InputError, match="in use by another"):
        Hands(session).run()


@pytest.mark.parametrize("moment", [("feedback", 2), ("stimulus", 3)])
@pytest.mark.slow
def test_a_corrected_key_press_is_scored_and_the_original_kept(tmp_path, moment):
    then = "space" if moment[0] == "feedback" else "z"
    moments = {("stimulus", 2): ["m"], moment: ["backspace", then], ("Change the", None): ["y"]}
    stored = Hands(started(tmp_path, "trains"), at(moments)).run()
    report_session(stored.folder)
    row = rows(stored.folder / "derived/trials.csv")[1]
    assert (row["response"], row["original_response"]) == ("A", "B")
    assert row["correct"] == str(row["category"] == "A").lower()
    assert '"response":"B"' in (stored.folder / "events.jsonl").read_text().split('"trial":2,')[2]


@pytest.mark.slow
def test_an_attention_getter_and_a_pause_are_no_part_of_the_dwell(tmp_path):
    moments = {("stimulus", 1): ["g"], ("attention", 1): ["x"] * 20 + ["g"]}
    moments |= {("stimulus", 2): ["p"], ("pause", 2): ["space"]}
    stored = Hands(started(tmp_path, "trains"), at(moments)).run()
    first, second = ([phase.name for phase in a.phases] for a in stored.attempts[:2])
    assert first == ["blank", "stimulus", "attention", "stimulus", "feedback"]
    assert second == ["blank", "stimulus", "pause", "stimulus", "feedback"]
    report_session(stored.folder)
    looking = sum(p.dwell_ms["cab"] for p in stored.attempts[0].phases if p.name == "stimulus")
    assert float(rows(stored.folder / "derived/trials.csv")[0]["dwell_d"]) == pytest.approx(
        looking / 1000
    )


def test_a_pause_asked_for_in_the_blank_comes_before_the_train(tmp_path):
    moments = {("blank", 2): ["p"], ("pause", 2): ["space"]}
    stored = Hands(started(tmp_path, "trains"), at(moments)).run()
    assert [p.name for p in stored.attempts[1].phases] == ["blank", "pause", "stimulus", "feedback"]
    assert stored.logged("pause") == []


def test_escape_during_feedback_keeps_the_answer_which_can_be_corrected_on_resuming(tmp_path):
    session = started(tmp_path, "trains")
    stop = {("stimulus", 2): ["m"], ("feedback", 2): ["escape"], ("Stop the session", None): ["y"]}
    assert [a.status for a in Hands(session, at(stop)).run().attempts] == ["completed"] * 2
    stored = Hands(
        session, at({("two parts", None): ["backspace"], ("Change the", None): ["y"]})
    ).run()
    assert (stored.attempts[1].original_response, stored.attempts[1].answer.response) == ("B", "A")
    assert len(stored.attempts) == 24


class Spoilt:
    """The mock tracker, misbehaving in chosen trials."""

    def __init__(self, mock, away=(), broken=()):
        self.mock, self.away, self.broken, self.calls, self.trial = mock, away, broken, [], 0

    def __getattr__(self, name):
        self.calls.append(name)
        return getattr(self.mock, name)

    def start_trial(self, trial, aois):
        self.trial, self.phase = trial, None
        self.mock.start_trial(trial, aois)

    def mark(self, phase, onset):
        self.phase = phase

    def drain(self):
        samples = self.mock.drain().copy()
        if self.trial in self.away and self.phase == "delay":
            samples["right_x"] += 100
        return samples

    def stop_trial(self, variables):
        if self.trial in self.broken:
            raise TrackerError("The link is lost.")

    def begin_file(self):
        self.calls.append("begin_file")
        return f"F{self.calls.count('begin_file')}.EDF"

    def fetch(self, names, folder):
        self.fetched = list(names)
        return [Transfer(name, error="no cable") for name in names]


STEADY = {"attention": 1, "blinks_per_min": 0, "dropouts_per_min": 0}


def test_a_broken_fixation_is_kept_and_replaced_later_in_the_block(tmp_path):
    hands = Hands(
        started(tmp_path, truth=STEADY, enabled=True), wrap_tracker=lambda m: Spoilt(m, away={2})
    )
    stored = hands.run()
    (aborted,) = [attempt for attempt in stored.attempts if attempt.status == "aborted"]
    (again,) = [a for a in stored.scored if (a.block, a.slot) == (aborted.block, aborted.slot)]
    assert [phase.name for phase in aborted.phases] == ["fixation", "sample", "delay", "reminder"]
    assert again.trial > aborted.trial + 1
    assert cells([again]) == cells([aborted])
    assert again.item["places"] != aborted.item["places"]
    assert set(cells(stored.scored).values()) == {2}


@pytest.mark.slow
def test_repeats_are_capped_and_a_run_of_aborts_offers_recalibration(tmp_path):
    session = started(tmp_path, truth=STEADY, enabled=True, blocks=1)
    script = at({("several trials in a row", None): ["c"]})
    stored = Hands(session, script, lambda mock: Spoilt(mock, away=range(1, 24))).run()
    assert Counter(a.status for a in stored.attempts) == {"aborted": 23, "completed": 28 - 3}
    assert len(stored.logged("calibration")) == 2
    assert "Only 25 of the 28" in " ".join(report_session(stored.folder).result.review_reasons)


@pytest.mark.parametrize(
    ("key", "choice", "absent", "files"),
    [
        ("r", "reconnect", 1, 2),
        ("c", "recalibrate", 1, 1),
        ("w", "without_gaze", 24, 1),
        ("s", "stop", 1, 1),
    ],
)
def test_tracker_trouble_pauses_and_the_choice_is_recorded(tmp_path, key, choice, absent, files):
    script = at({("The link is lost", None): [key]})
    hands = Hands(started(tmp_path), script, lambda mock: Spoilt(mock, broken={5}))
    stored = hands.run()
    assert [event["choice"] for event in stored.logged("tracker_trouble")] == [choice]
    assert len(stored.scored) == (5 if choice == "stop" else 28)
    assert hands.tracker.fetched == ["F1.EDF", "F2.EDF"][:files]
    reasons = " ".join(report_session(stored.folder).result.review_reasons)
    assert f"Gaze is absent from {absent} of" in reasons
    assert "still on the tracker" in reasons
    gaze = [row["gaze"] for row in rows(stored.folder / "derived/trials.csv")]
    assert (gaze[4], gaze.count("absent")) == ("absent", absent)


def test_gaze_comes_back_when_the_experimenter_calibrates_after_a_failed_reconnection(tmp_path):
    class RefusesOnce(Spoilt):
        def begin_file(self):
            if (name := super().begin_file()) == "F2.EDF":
                raise TrackerError("It has no room.")
            return name

    moments = {("The link is lost", None): ["w"], ("delay", 8): ["f2"], ("no room", None): ["c"]}
    stored = Hands(started(tmp_path), at(moments), lambda m: RefusesOnce(m, broken={5})).run()
    assert [e["choice"] for e in stored.logged("tracker_trouble")][-1] == "recalibrate"
    assert stored.attempts[-1].has_gaze


def test_the_trackers_file_is_fetched_when_the_script_fails(tmp_path):
    def script(scene, trial):
        if trial == 3 and any(isinstance(shape, Rect) for shape in scene.shapes):
            raise ZeroDivisionError

    hands = Hands(started(tmp_path), script, Spoilt)
    with pytest.raises(ZeroDivisionError):
        hands.run()
    assert hands.tracker.fetched == ["F1.EDF"]
    statuses = [a.status for a in Hands(hands.session).run().attempts]
    assert statuses == ["completed"] * 2 + ["interrupted"] + ["completed"] * 26


def test_gaze_noise_and_behaviour_have_their_own_streams(tmp_path):
    def answers(folder, **truth):
        return [a.answer.response for a in Hands(started(folder, truth=truth)).run().scored]

    assert answers(tmp_path / "a", blinks_per_min=60) == answers(tmp_path / "b", blinks_per_min=0)
    assert answers(tmp_path / "c", k=1) != answers(tmp_path / "d", k=5)


def test_a_calibration_cut_off_by_link_loss_is_done_again_after_reconnecting(tmp_path):
    class LostOnce(Spoilt):
        def calibrate(self, stopped):
            if "reconnect" not in self.calls:
                raise TrackerError("The link is lost.")
            return self.mock.calibrate()

    stored = Hands(started(tmp_path), at({("The link is lost", None): ["r"]}), LostOnce).run()
    assert len(stored.logged("calibration")) == 1
    assert all(attempt.has_gaze for attempt in stored.attempts)


AWAY, BACK = ["another window"], {("took the keyboard", None): ["space"]}


@pytest.mark.parametrize("phase", ["sample", "test"])
def test_losing_focus_pauses_and_is_logged_and_the_trial_is_run_again(tmp_path, phase):
    stored = Hands(started(tmp_path), at({(phase, 3): AWAY} | BACK)).run()
    cut = stored.attempts[2]
    assert (cut.status, cut.reason, cut.answer) == ("interrupted", "the window lost focus", None)
    assert len(stored.logged("focus_lost")) == len(stored.logged("focus_regained")) == 1
    assert set(cells(stored.scored).values()) == {2}


@pytest.mark.parametrize("moment", [("feedback", 2), ("two parts", None)])
def test_losing_focus_after_an_answer_or_between_trials_only_pauses(tmp_path, moment):
    stored = Hands(started(tmp_path, "trains"), at({moment: AWAY} | BACK)).run()
    assert len(stored.logged("focus_lost")) == 1
    assert [attempt.status for attempt in stored.attempts] == ["completed"] * 24


def test_every_key_is_stored_with_its_phase(tmp_path):
    moments = {("Coloured squares", None): ["x", "space"], ("delay", 2): ["f", "q"]}
    stored = Hands(started(tmp_path), at(moments)).run()
    report_session(stored.folder)
    keys = rows(stored.folder / "derived/keys.csv")
    assert [(row["key"], row["trial"]) for row in keys[:2]] == [("x", ""), ("space", "")]
    early, stray, answer = (row for row in keys if row["trial"] == "2")
    assert (early["key"], early["phase"], stray["key"]) == ("f", "delay", "q")
    assert float(stray["since_onset_s"]) == pytest.approx(0.2, abs=1e-5)
    assert float(answer["since_onset_s"]) == pytest.approx(stored.attempts[1].answer.rt_s, abs=1e-5)


def test_feedback_that_a_loss_of_focus_cut_short_is_shown_again(tmp_path):
    stored = Hands(started(tmp_path, "trains"), at({("feedback", 2): AWAY} | BACK)).run()
    phases = stored.attempts[1].phases
    assert [phase.name for phase in phases[-3:]] == ["feedback", "pause", "feedback"]
    assert phases[-1].measured_ms > 2000
