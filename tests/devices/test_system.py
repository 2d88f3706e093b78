"""What Windows and the sound driver are told, on fakes of their calls."""

import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from tracker_bench import bench_fixture  # noqa: F401

from gazespan.core.devices import PhaseOnset
from gazespan.core.scene import Scene, Text
from gazespan.devices import stimuli, system
from gazespan.devices.speaker import SoundCard
from gazespan.lab.apparatus import Apparatus
from gazespan.runtime.preflight import check_sound
from tests.support import RIG


@pytest.fixture
def windows(monkeypatch):
    libraries = {"shcore": Mock(["SetProcessDpiAwareness"]), "user32": Mock(["SetWindowPos"])}
    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", libraries.get, raising=False)
    return libraries


def test_windows_is_asked_for_each_monitors_real_pixels(windows):
    system.use_real_pixels()
    windows["shcore"].SetProcessDpiAwareness.assert_called_once_with(2)


def test_the_window_stops_being_topmost_and_is_not_moved(windows):
    system.let_windows_cover(SimpleNamespace(_hwnd=2**40))
    window, place, *_, flags = windows["user32"].SetWindowPos.call_args.args
    assert (window.value, ctypes.c_ssize_t(place.value).value, flags) == (2**40, -2, 0x13)


@pytest.mark.skipif(sys.platform != "win32", reason="it asks Windows")
def test_windows_itself_takes_those_calls():
    user32, topmost = ctypes.WinDLL("user32"), 0x8
    system.use_real_pixels()
    assert user32.IsProcessDPIAware()
    handle = user32.CreateWindowExW(topmost, "STATIC", "", 0, 0, 0, 99, 99, None, None, None, None)
    if not handle:
        pytest.skip("no window can be made here")
    system.let_windows_cover(SimpleNamespace(_hwnd=handle))
    assert not user32.GetWindowLongW(handle, -20) & topmost


@pytest.mark.parametrize(
    ("refresh_hz", "is_allowed", "is_high"),
    [(60, True, True), (60, False, False), (None, True, False)],
)
def test_every_trial_has_high_priority_though_pylink_lowers_it(
    bench, monkeypatch, refresh_hz, is_allowed, is_high
):
    def rush(is_wanted):
        bench.host.is_high_priority = is_wanted and is_allowed
        return is_allowed

    monkeypatch.setitem(sys.modules, "psychopy.core", SimpleNamespace(rush=rush))
    apparatus = SimpleNamespace(_window=SimpleNamespace(refresh_hz=refresh_hz))
    tracker, listeners, seen = bench.ready(), [], []
    with Apparatus.in_real_time(
        apparatus, SimpleNamespace(frames=SimpleNamespace(listeners=listeners))
    ):
        # The second trial and the last are cut short.
        for trial, phases in enumerate([["sample", "end"], ["sample"], ["sample"]], 1):
            tracker.stop_trial({})
            tracker.start_trial(trial, {})
            for phase in phases:
                for listener in listeners:
                    listener(PhaseOnset(trial, Scene(phase), 0.0))
                seen.append(bench.host.is_high_priority)
    assert seen == [is_high, False, is_high, is_high]
    assert not bench.host.is_high_priority


class SoundDevice:
    """PortAudio on Windows. Device 0 is MME's, whose own "low" is 90 ms and "high" twice that."""

    PortAudioError = type("PortAudioError", (Exception,), {})

    def __init__(self, wasapi_channels):
        self.wasapi_channels = wasapi_channels

    def query_hostapis(self):
        names = "MME", "Windows WASAPI"
        return [{"name": name, "default_output_device": n} for n, name in enumerate(names)]

    def OutputStream(self, channels, callback, device=0, latency="high"):
        if device == 1 and channels != self.wasapi_channels:
            raise self.PortAudioError("Invalid number of channels")
        usual = ({"low": 0.09, "high": 0.18}, {"low": 0.003, "high": 0.01})[device]
        return Mock(latency=max(usual.get(latency, latency), usual["low"]))


@pytest.mark.parametrize(("channels", "delay_ms", "status"), [(2, 20, "ok"), (6, 90, "warning")])
def test_sound_takes_the_quick_way_and_a_slow_one_is_named(monkeypatch, channels, delay_ms, status):
    monkeypatch.setitem(sys.modules, "sounddevice", SoundDevice(channels))
    found = SoundCard().delay_ms
    assert (found, check_sound(1, found).status) == (delay_ms, status)


@pytest.mark.slow
def test_on_windows_compiled_code_is_never_kept_beside_the_source(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    script = (
        "from gazespan.core.words import count; import numba; "
        "print(numba.njit(cache=True)(count).stats.cache_path)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=env | {"LOCALAPPDATA": str(tmp_path)}, text=True
    )
    assert printed.startswith(str(tmp_path))


@pytest.mark.parametrize("words", ["+", "", " "])
def test_text_may_have_a_colour_that_was_worked_out(monkeypatch, words):
    visual = SimpleNamespace(ImageStim=lambda window, picture, **place: picture)
    monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(visual=visual))
    window = SimpleNamespace(frameBufferSize=(1280, 1024), clientSize=(1280, 1024))
    picture = stimuli.build(window, RIG.screen, Text(words, colour=(127.6, 0.0, 255)), (0, 0, 0))
    assert picture.getpixel((0, 0)) == (128, 0, 255, 0)
