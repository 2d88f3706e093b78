"""Vsync is told from a display that only draws at a steady pace."""

import math
import random

import pytest

from gazespan.devices.refresh import measure_refresh


class Display:
    """`shown_at` gives a frame's time from when it was ready and when the last was shown."""

    def __init__(self, shown_at, seed):
        self.shown_at, self.last, self.rng = shown_at, 0.0, random.Random(seed)

    def flip_after(self, wait):
        self.last = self.shown_at(self.last + wait + 0.0002, self.last)
        return self.last + self.rng.gauss(0, 0.00003)


def measured(shown_at, expected_hz):
    return [measure_refresh(Display(shown_at, seed).flip_after, expected_hz) for seed in range(20)]


@pytest.mark.parametrize("expected_hz", [60, 144])
@pytest.mark.parametrize("hz", [59.94, 60, 75, 144, 240, 500])
def test_a_monitor_gives_its_own_rate_whatever_the_rig_file_says(hz, expected_hz):
    found = measured(lambda ready, last: math.ceil(ready * hz) / hz, expected_hz)
    assert found == pytest.approx([hz] * 20, rel=0.002)


@pytest.mark.parametrize("hz", [100, 325, 578.64])
def test_a_driver_that_draws_at_a_steady_pace_is_not_vsync(hz):
    """It draws one frame while the program works on the next, so a little work delays none."""
    assert measured(lambda ready, last: max(ready, last + 1 / hz), 30) == [None] * 20


@pytest.mark.parametrize("drawing_s", [0.001, 1 / 60])
def test_a_frame_that_is_shown_once_drawn_is_not_vsync(drawing_s):
    assert measured(lambda ready, last: ready + drawing_s, 60) == [None] * 20
