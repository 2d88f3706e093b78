"""The console in a real browser beside the real window, with real clicks and keys."""

import random
import re
import shlex
import signal
import time

import psutil
import pytest

from tests.end_to_end.desk import RUN, SCREEN, Desk
from tests.end_to_end.test_window import pixel
from tests.reference.durability import faults
from tests.runtime.test_gaze_in_the_script import code
from tests.runtime.test_responses import little_task
from tests.support import merged_protocol, rows

pytestmark = [pytest.mark.window, pytest.mark.parametrize("lab", [SCREEN], indirect=True)]
SQUARES = {
    "design": {"set_sizes": [2], "trials_per_cell": 3, "blocks": 1},
    "practice": {"trials": 0},
    "timing": {"fixation_ms": 200, "delay_ms": 100},
}
TRAINS = {"design": {"training_trials": 2, "test_trials_per_type": 2}, "timing": {"blank_ms": 20}}
# The first person's keys. In the train game, the experimenter presses them.
MEANINGS = {"f": "change", "j": "same", "z": "A", "m": "B", "y": "old", "n": "new"}
QUESTIONS = {"canonical": "test", "trains": "stimulus"}


@pytest.fixture
def desk(lab, open_browser):
    return Desk(lab, open_browser)


class Answerer:
    """Answers a task's questions, and remembers what was meant as an answer."""

    def __init__(self, desk, task):
        self.desk, self.task, self.given = desk, task, []

    @property
    def stored(self):
        return self.desk.lab.stored(self.task)

    def wait_for_question(self):
        self.desk.wait_for_phase(QUESTIONS[self.task])

    def answer(self, keys):
        """With the first of these keys that the question takes."""
        desk = self.desk
        self.wait_for_question()
        hints = desk.text("words")
        key = next(key for key in keys if self.task != "trains" or f"{key.upper()}: " in hints)
        has_feedback = self.task == "trains" and self.is_in_training
        desk.read("window.answered = state.scene")
        desk.lab.press(key)
        self.given.append(MEANINGS[key])
        if has_feedback:
            desk.wait_for_phase("feedback")
            desk.lab.press("space")
        desk.lab.wait_for(lambda: len(self.stored.scored) == len(self.given))
        desk.lab.wait_for(lambda: desk.read("state.scene !== answered"))

    @property
    def is_in_training(self):
        return len(self.given) < len(self.stored.plan.block("training").items)

    def check(self):
        assert [attempt.answer.response for attempt in self.stored.scored] == self.given
        assert len({(each.block, each.slot) for each in self.stored.scored}) == len(self.given)


def test_a_battery_stores_exactly_the_answers_that_were_given(lab, desk):
    merged_protocol(lab.folder / "experiments", "canonical", SQUARES)
    merged_protocol(lab.folder / "experiments", "trains", TRAINS)
    adult, child = Answerer(desk, "canonical"), Answerer(desk, "trains")
    desk.start(*RUN, "canonical", "trains")
    assert desk.text("next") == "Next: trains."
    adult.answer("f")

    # Pause acts while a question waits, and the participant's keys do not end it.
    adult.wait_for_question()
    desk.click("pause", times=2)
    desk.wait_for_text("words", "Paused")
    desk.wait_for_keyboard()
    desk.type(" f ")
    desk.wait_for_text("log", "Trial 2 was cut short: paused from the console. A fresh one")
    assert "Paused" in desk.text("words")
    desk.go_on()
    adult.answer("j")

    # A note is begun at a question, has the answers' keys in it, and outlives a reload.
    adult.wait_for_question()
    desk.click("note", times=2)
    desk.type("<b>fidgets</b>, ")
    desk.wait_for_text("keyboard", "The note has the keyboard")
    desk.reload()
    desk.click("text")
    lab.press("End")
    desk.type("just coughed")
    desk.click("save")
    desk.wait_for_text("log", "Note: <b>fidgets</b>, just coughed")
    desk.go_on()
    adult.answer("j")

    # Typing in the browser is no answer, and the page says why the trial was cut short.
    adult.wait_for_question()
    desk.click_address_bar()
    desk.type("jf")
    desk.wait_for_text("keyboard", "Another window has the keyboard")
    desk.wait_for_text("log", "cut short: the keyboard was used for another window")
    desk.go_on()

    # A recalibration waits for the trial's end, and then shows as done.
    adult.wait_for_question()
    desk.click("recalibrate")
    desk.wait_for_text("waiting", "When this trial is over: recalibrate")
    desk.wait_for_keyboard()
    adult.answer("f")
    lab.wait_for(lambda: desk.text("log").count("Calibrated") == 2 and not desk.text("waiting"))
    adult.wait_for_question()
    desk.click("instructions")
    desk.wait_for_text("waiting", "repeat the instructions")
    desk.wait_for_keyboard()
    adult.answer("f")
    lab.wait_for(lambda: "Coloured squares" in desk.read("JSON.stringify(state.scene)"))
    adult.wait_for_question()
    lab.press("j")
    adult.given.append("same")

    # The next task begins. A double click passes one screen.
    desk.wait_for_text("outcomes", "canonical: review")
    desk.wait_for_text("words", "play a train game")
    desk.go_on(times=2)
    desk.wait_for_text("words", "Look!")
    child.answer("z")
    passed = [each["key"] for event in child.stored.logged("keys") for each in event["keys"]]
    assert passed.count("console:space") == 1

    # A train is held, and meanwhile the answer before it is corrected.
    child.wait_for_question()
    desk.click("pause")
    desk.wait_for_text("words", "Paused")
    desk.wait_for_keyboard()
    desk.type("m")
    lab.press("BackSpace")
    desk.wait_for_text("words", 'trial 1 from "Zoli" to "Miko"')
    desk.click("key-y")
    desk.wait_for_text("log", "Corrected trial 1 from Zoli to Miko")
    child.given[0] = "B"
    desk.go_on()
    child.answer("z")
    assert len(child.stored.attempts) == 2

    # End acts while a question waits. The page says what is left, and takes a last note.
    child.answer("n")
    child.wait_for_question()
    desk.end()
    desk.wait_for_text("next", "Still to do: the rest of trains")
    assert lab.finish()[0] == 0
    assert "trains: unfinished" in desk.text("outcomes")
    agree_with_terminal_and_report(desk, child.stored)
    desk.click("text")
    desk.type("tired")
    desk.click("save")
    desk.wait_for_text("log", "Note: tired")
    lab.wait_for(lambda: "tired" in report_of(child.stored), while_running=False)

    desk.start(*shlex.split(desk.text("next").splitlines()[-1])[1:])
    while len(child.given) < child.stored.n_planned:
        child.answer("my" if len(child.given) % 3 else "zn")
    desk.click("key-space")
    desk.wait_for_text("next", "All done")
    assert lab.finish()[0] == 0
    agree_with_terminal_and_report(desk, child.stored)
    assert desk.browser.get_log("browser") == []
    desk.browser.get(desk.read("document.querySelector('#outcomes a').href"))
    assert "tired" in desk.read("document.body.innerText")

    adult.check()
    child.check()
    assert len(adult.stored.logged("pause")) == 2
    assert "&lt;b&gt;fidgets" in report_of(adult.stored)
    keys = {row["key"] for row in rows(adult.stored.folder / "derived/keys.csv")}
    assert not keys & set("idgetscough")
    trains = rows(child.stored.folder / "derived/trials.csv")
    assert [row["trial"] for row in trains if row["shown_again"] == "true"] == ["5"]


def report_of(stored):
    return (stored.folder / "derived/report.html").read_text(encoding="utf-8")


def agree_with_terminal_and_report(desk, stored):
    line = re.findall(r"P1 (\w+) (\d+)/(\d+) .* dropped frames (\d+)", desk.lab.log.read_text())[-1]
    block, done, planned, dropped = line
    desk.wait_for_text("count", f"{block} · {done} of {planned}")
    assert desk.figure("Dropped frames") == dropped
    assert f"{dropped} frames were dropped" in report_of(stored)
    assert f"· {done} trials" in report_of(stored)


def start_a_note(desk, keys):
    desk.click("note")
    desk.type(keys)
    desk.click("save")


def go_on_writing_after_a_touch(desk, keys):
    desk.click("note")
    desk.wait_for_text("words", "Paused")
    desk.click_at(pixel(0, 0))
    desk.type("p" + keys)  # which would end the pause
    assert "Paused" in desk.text("words")
    desk.click("save")


def use_the_address_bar(desk, keys):
    desk.click_address_bar()
    desk.type(keys)


def search_the_page(desk, keys):
    """Whichever window has the keyboard by then."""
    desk.click("title")
    desk.lab.press("ctrl+f")
    desk.type(keys)


@pytest.mark.long
@pytest.mark.parametrize(
    ("task", "phases", "typed", "answers"),
    [
        ("canonical", ["fixation", "sample", "delay", "test"], "f ff", "j"),
        ("trains", ["blank", "stimulus"], "z zz", "m"),
    ],
)
def test_typing_at_random_moments_is_never_an_answer(lab, desk, task, phases, typed, answers):
    slow = {"fixation_ms": 1000, "sample_ms": 1000, "delay_ms": 1000}
    changes = {
        "canonical": SQUARES | {"timing": slow, "design": {"trials_per_cell": 20}},
        "trains": {"timing": {"blank_ms": 1000}},
    }
    merged_protocol(lab.folder / "experiments", task, changes[task])
    person, rng = Answerer(desk, task), random.Random(1)
    desk.start(*RUN, task)
    person.answer(answers)
    ways = start_a_note, go_on_writing_after_a_touch, use_the_address_bar, search_the_page
    for disturb in ways:
        for n in range(len(phases)):
            lab.wait_for(lambda n=n: desk.phase() in phases[n:])
            time.sleep(rng.uniform(0, 0.8))
            disturb(desk, typed)
            desk.wait_for_text("words", "Paused")
            desk.go_on()
            person.answer(answers)
    person.check()
    cut_short = [each for each in person.stored.attempts if each.reason]
    assert len(cut_short) == (0 if task == "trains" else len(ways) * len(phases))


@pytest.mark.long
@pytest.mark.parametrize("is_named", [True, False], ids=["named", "other"])
def test_where_the_rig_names_a_keyboard_it_alone_answers_in_whichever_window(lab, desk, is_named):
    name = "Virtual core XTEST keyboard" if is_named else "Xvfb keyboard"  # xdotool's is the first
    rig = lab.folder / "experiments/rig.toml"
    rig.write_text(f'participant_keyboard = "{name}"\n{rig.read_text()}')
    little_task(lab.folder / "experiments", KEYS)
    desk.start(*RUN, "little")
    desk.wait_for_phase("choice")
    if is_named:
        desk.click_address_bar()
    lab.press("f")
    desk.end()
    assert lab.finish()[0] == 0
    first = lab.stored("little").attempts[0]
    assert (first.status, first.keys[0].key) == ("completed" if is_named else "interrupted", "f")


@pytest.mark.long
def test_gaze_is_recentred_and_a_lost_eye_is_noticed_within_a_trial(lab, desk):
    merged_protocol(
        lab.folder / "experiments", "canonical", SQUARES, {"fixation": {"enabled": True}}
    )
    desk.start("run", "canonical", "--participant", "P1", "--tracker", "mouse")
    adult = Answerer(desk, "canonical")

    def look(*then):
        lab.tool("xdotool", "mousemove", *(str(round(each)) for each in pixel(1, 0)), *then)

    look()
    adult.answer("f")
    adult.wait_for_question()
    assert desk.figure("Offset allowed for") == "0.0°"
    desk.click("recentre")
    desk.wait_for_text("waiting", "recentre gaze")
    look()
    desk.wait_for_keyboard()
    adult.answer("f")
    desk.wait_for_text("log", "Recentred gaze by 1.0°")
    assert desk.figure("Offset allowed for") == "1.0°"
    adult.wait_for_question()
    look("mousedown", "1")  # which shuts the eye
    desk.wait_for_text("alerts", "The eye is lost")
    look("mouseup", "1")
    lab.wait_for(lambda: not desk.text("alerts"))
    adult.answer("f")
    assert adult.stored.scored[2].fixation_offset == pytest.approx((1, 0), abs=0.06)


_IS_BLUE = """[1 / 3, 2 / 3].map((share) => {
    const canvas = byId("screen"), x = share * canvas.width, y = 0.5 * canvas.height + 20;
    return canvas.getContext("2d").getImageData(x, y, 1, 1).data[2] === 200;
})"""


@pytest.mark.long
def test_the_page_shows_a_moving_window_where_the_participant_has_it(lab, desk):
    # Its colour is a list, as one from an item would be.
    window = "FOLLOW = lambda gaze: [Ring(window(gaze)[0].box, [[0, 0, 200]], hole=0.05)]"
    script = code("", "return stage.ask(scene, {'f': 'seen'})", more=window)
    little_task(lab.folder / "experiments", script)
    desk.start("run", "little", "--participant", "P1", "--tracker", "mouse")
    desk.wait_for_phase("pair")
    for x, covered in ((6, [True, False]), (-6, [False, True])):
        lab.tool("xdotool", "mousemove", *(str(round(each)) for each in pixel(x, 0)))
        lab.wait_for(lambda covered=covered: desk.read(_IS_BLUE) == covered)


KEYS = """
TARGETS = ["yes"] * 2
def trial(stage, task, item):
    choice = Scene("choice", (Text("?"),))
    stage.prepare(choice)
    return stage.ask(choice, {"f": "yes"})
"""
BUTTONS = """
TARGETS = ["side"] * 4
def trial(stage, task, item):
    middle, side = Aoi("middle", Box(0, 0, 4, 4)), Aoi("side", Box(6, 0, 4, 4))
    cross = Scene("cross", (Text("+"),))
    choice = Scene("choice", (Text("?"),), buttons=(middle, side))
    stage.prepare(cross, choice)
    stage.show(cross, 1500)
    return stage.ask(choice, expected="side")
"""


@pytest.mark.long
def test_a_click_that_was_not_meant_as_an_answer_is_none(lab, desk):
    little_task(lab.folder / "experiments", BUTTONS)
    desk.start(*RUN, "little")

    def answer():
        desk.wait_for_phase("choice")
        n_before = len(lab.stored("little").scored)
        time.sleep(0.8)
        desk.click_at(pixel(6, 0))
        lab.wait_for(lambda: len(lab.stored("little").scored) > n_before)

    # One that only gives the task's window the keyboard back.
    desk.wait_for_phase("choice")
    desk.click_address_bar()
    desk.click_at(pixel(0, 0))
    answer()
    # One in the browser.
    desk.wait_for_phase("choice")
    desk.click("title")
    answer()
    # One that was aimed at the console when the question fetched the pointer.
    desk.wait_for_phase("cross")
    lab.tool("xdotool", "mousemove", "2000", "500")
    lab.wait_for(lambda: "x:2000 " not in lab.tool("xdotool", "getmouselocation"))
    lab.tool("xdotool", "click", "1")
    answer()
    scored = lab.stored("little").scored
    assert [each.answer.response for each in scored] == ["side"] * 3
    assert [[key.key for key in each.keys].count("click:middle") for each in scored] == [1, 0, 1]


@pytest.mark.long
def test_the_adults_prompts_go_to_the_console_and_come_back_when_it_dies(lab, desk):
    merged_protocol(lab.folder / "experiments", "trains", TRAINS)
    desk.start(*RUN, "trains")

    def has_prompt(shot):
        return shot[740:900, 200:1100].min() < 100

    desk.wait_for_phase("stimulus")
    assert "Z: Zoli" in desk.text("words") and not has_prompt(lab.screenshot())
    (console,) = (
        p for p in psutil.Process(lab.process.pid).children() if "console" in p.cmdline()[-1]
    )
    console.send_signal(signal.SIGSTOP)
    lab.wait_to_see(has_prompt)
    lab.wait_for(lambda: len(lab.stored("trains").scored) >= 1, ["z", "space"])
    console.kill()
    lab.wait_for(lambda: lab.stored("trains").finished, ["z", "y", "space"])
    desk.wait_for_text("alerts", "has stopped")
    lab.process.terminate()
    assert lab.finish()[0] == 0
    assert faults(lab.stored("trains").folder) == []
    assert {attempt.status for attempt in lab.stored("trains").attempts} == {"completed"}
