import gc

import numpy as np
import pytest

from gazespan.core.devices import Devices, KeyPress
from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Attempt, Block
from gazespan.core.scene import Box, Polygon, Rect, Ring, Scene, Text
from gazespan.lab.tasks import find_task
from gazespan.runtime.preflight import check_durations, check_keyboard, check_refresh
from gazespan.runtime.stage import Stage
from gazespan.simulate.display import VirtualDisplay
from tests.support import RIG

ONE, TWO = Scene("one"), Scene("two")


class Keys:
    focused = True

    def __init__(self, display, presses):
        self.display, self.presses = display, list(presses)

    def poll(self):
        due = [press for press in self.presses if press.time <= self.display.now()]
        del self.presses[: len(due)]
        return due


class Stuttering(VirtualDisplay):
    def flip(self, scene):
        if round(self.now() * 60) in (5, 6, 7):
            super().flip(scene)
        return super().flip(scene)


def stage_on(display, *presses, asides=None):
    keys = Keys(display, [KeyPress(*press) for press in presses])
    return Stage(Devices(display, keys, None), RIG.screen, Protocol(task="test"), asides or {})


def run(stage, *steps):
    """A trial of these steps, each a method's name and its arguments. It returns the last's."""

    def trial():
        stage.prepare(ONE, TWO)
        return [getattr(stage, method)(*arguments) for method, *arguments in steps][-1]

    return stage.run(Attempt.begun(1, 1, Block(name="main", items=[]), 0, {}), None, trial)


@pytest.mark.parametrize(("ms", "frames"), [(250, 15), (255, 15), (260, 16), (1, 1), (34, 2)])
def test_a_duration_is_rounded_to_frames_once(ms, frames):
    recorder = run(stage_on(VirtualDisplay(60)), ("show", ONE, ms)).recorder
    (phase,) = recorder.phases(with_gaze=False)
    assert (phase.requested_ms, phase.measured_ms) == (
        ms,
        pytest.approx(frames * 1000 / 60, abs=0.01),
    )
    assert len(recorder.flips) == frames + 1


def test_dropped_frames_are_counted_and_do_not_lengthen_the_phase():
    recorder = run(stage_on(Stuttering(60)), ("show", ONE, 250)).recorder
    assert recorder.recorded(with_gaze=False)["dropped_frames"] == 2
    assert recorder.phases(with_gaze=False)[0].measured_ms == pytest.approx(250, abs=0.01)


def test_response_time_runs_from_the_flip_and_earlier_or_other_keys_do_not_count():
    onset = 31 / 60
    presses = [("f", 0.2), ("f", onset - 0.001), ("x", onset + 0.1), ("j", onset + 0.4321)]
    ask = "ask", TWO, {"f": "change", "j": "same"}, "change"
    answer = run(stage_on(VirtualDisplay(60), *presses), ("show", ONE, 500), ask).answer
    assert (answer.response, answer.correct) == ("same", False)
    assert answer.rt_s == pytest.approx(0.4321, abs=1e-5)


def test_time_on_an_aside_is_no_part_of_the_response_time():
    presses = [("g", 1.0), ("f", 2.0), ("space", 3.0), ("f", 3.5)]
    stage = stage_on(VirtualDisplay(60), *presses, asides={"g": [Scene("attention")]})
    answer, _, recorder = run(stage, ("ask", ONE, {"f": "yes"}))
    assert [p.name for p in recorder.phases(False)] == ["one", "attention", "one"]
    assert answer.rt_s == pytest.approx(1.5 - 2 / 60, abs=1e-4)


@pytest.mark.parametrize("scene", [Scene("surprise"), Scene("one", (Text("surprise"),))])
def test_a_scene_that_was_not_prepared_is_never_built_mid_trial(scene):
    with pytest.raises(InputError, match=r"stage\.prepare"):
        run(stage_on(VirtualDisplay(60)), ("show", scene, 100))
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("measured", "allowed", "status"),
    [
        (59.94, False, "ok"),
        (75.0, True, "failed"),
        (None, False, "failed"),
        (None, True, "warning"),
    ],
)
def test_the_refresh_rate_is_checked_against_the_rig(measured, allowed, status):
    assert check_refresh(RIG.screen, measured, allowed).status == status


def test_uneven_durations_and_a_fallback_keyboard_are_named():
    check = check_durations(
        RIG.screen.model_copy(update={"refresh_hz": 75}), find_task("canonical").protocol
    )
    assert "timing.sample_ms = 250 will last 253.3" in check.finding
    assert "delay_ms" not in check.finding
    assert check_keyboard("event").status == "failed"


def test_an_escape_meant_for_the_trackers_set_up_does_not_interrupt_the_trial():
    display = VirtualDisplay(60)
    stage = stage_on(display, ("escape", 0.001))
    display.flip(ONE)
    stage.inputs.forget()
    assert (len(run(stage, ("show", ONE, 100)).recorder.flips), stage.inputs.requests) == (7, [])


def test_preparing_again_is_refused_as_the_trial_so_far_would_be_lost():
    with pytest.raises(InputError, match="prepare once in a trial"):
        run(stage_on(VirtualDisplay(60)), ("show", ONE, 100), ("prepare", TWO))


def test_shapes_made_of_an_items_lists_can_be_looked_up_as_the_window_does():
    def scene(kind):
        box, red, corners = Box(0, 0, 1, 1), kind([255, 0, 0]), kind([kind([0, 1]), kind([1, 0])])
        shapes = (
            Rect(box, red),
            Text("a", colour=red),
            Polygon(box, corners),
            Ring(box, kind([red])),
        )
        return Scene("sample", (shape for shape in shapes))

    assert len({scene(tuple), scene(list), scene(np.array)}) == 1
    assert len(scene(list).shapes) == 4
