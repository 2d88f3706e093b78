"""Our work in each frame of a real session, with the tracker's driver, triggers and the console on.

It leaves out what PsychoPy spends on drawing and keys, and pylink on each sample.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.gaze import _PYLINK, _as_items, _Queue
from benchmarks.result import Result, show
from gazespan.core.rig import TriggerPort
from gazespan.devices.eyelink.stream import Stream
from gazespan.devices.trigger_port import open_port
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.enrolment import plan_session
from gazespan.lab.folder import find_rig
from gazespan.lab.pilot import true_values
from gazespan.lab.running import run_segment, simulated_devices
from gazespan.lab.tasks import find_task
from gazespan.runtime.stage import in_real_time
from gazespan.simulate.display import VirtualDisplay
from gazespan.store.writer import create_session

_PAGE = """
import sys
from websockets.sync.client import connect
origin, _, query = sys.argv[1].partition("/?")
with connect(f"ws{origin[4:]}/live?{query}", origin=origin, proxy=None) as page:
    for _ in page: pass
"""


class _TimedLink(ConsoleLink):
    spent = 0.0

    def update(self, *arguments):
        start = time.perf_counter()
        super().update(*arguments)
        self.spent += time.perf_counter() - start

    def poll(self):
        start = time.perf_counter()
        presses = super().poll()
        self.spent += time.perf_counter() - start
        return presses


def _yardstick() -> float:
    """The time that some fixed work takes now: a shared machine's speed drifts by half."""
    start = time.perf_counter()
    json.dumps({str(n): [n] for n in range(20)})
    return time.perf_counter() - start


class _Rig:
    """A display that times all that happens between its flips, and fills the tracker's queue."""

    def __init__(self, simulated, rig, link, paced: bool, seconds: float) -> None:
        self.inner, self.mock, self.link, self.rig = simulated.display, simulated.tracker, link, rig
        self.paced, self.seconds, self.now = paced, seconds, simulated.display.now
        self.queue, self.stage, self.left = _Queue(), None, None
        self.queue.boot_s = self.mock._boot_s
        self.costs, self.n = np.ones((round(seconds * rig.screen.refresh_hz), 3)), 0
        self.memory: list[int] = []
        self.film = self.mock.drain
        self.mock.drain = Stream(_PYLINK, self.queue, rig.tracker.rate_hz, self.now).drain

    def prepare(self, scenes) -> None:
        self.inner.prepare(scenes)
        self.queue.items.clear()
        self.left = None  # the time between trials is no frame's
        self.memory.append(psutil.Process().memory_info().rss)

    def follow(self, shapes) -> None:
        self.inner.follow(shapes)

    def flip(self, scene) -> float:
        if self.left and self.stage.frames.recorder and self.n < len(self.costs):
            spent = time.perf_counter() - self.left
            self.costs[self.n] = spent, self.link.spent, _yardstick()
            self.n += 1
        self.queue.now = flip = self.inner.flip(scene)
        self.queue.items += _as_items(self.film(), self.rig.tracker)
        if flip > self.seconds:
            self.stage.stop.reason = "enough"
        if self.paced and self.stage.frames.recorder:
            time.sleep(1 / self.rig.screen.refresh_hz)  # so that caches go cold, as they do
        self.link.spent, self.left = 0.0, time.perf_counter()
        return flip


def timed_session(
    frame_hz: int, rate_hz: int, eye: str, seconds: float, paced: bool = True, protocol: str = "cda"
) -> _Rig:
    rig, task = find_rig(None)[0], find_task(protocol)
    screen = rig.screen.model_copy(update={"refresh_hz": frame_hz})
    tracker = rig.tracker.model_copy(update={"rate_hz": rate_hz, "eye": eye})
    rig = rig.model_copy(update={"screen": screen, "tracker": tracker})
    task = replace(task, protocol=task.protocol.revised(design={"trials_per_cell": 160}))
    header, plan = plan_session(task, rig, "sim", 1, "mock", 0, 1, true_values(task, None, 1, {}))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), "session")
        create_session(folder, header, plan)
        link = stack.enter_context(contextlib.closing(_TimedLink()))
        stack.callback(subprocess.Popen([sys.executable, "-c", _PAGE, link.url]).kill)
        recorder, line = os.openpty()
        stack.callback(subprocess.Popen(["cat"], stdin=recorder, stdout=subprocess.DEVNULL).kill)
        port = open_port(
            TriggerPort(kind="serial", address=os.ttyname(line), pulse_ms=5 if paced else 1)
        )
        stack.callback(port.close)
        simulated = simulated_devices(task, header, VirtualDisplay(frame_hz))
        timed = _Rig(simulated, rig, link, paced, seconds)
        link.begin(folder, task, screen, timed.now)
        time.sleep(6)  # as a calibration would, while the console loads
        while not link.is_open:
            link.poll()

        def around(stage):
            timed.stage = stage
            return in_real_time(stage)

        run_segment(
            folder, task, replace(simulated, display=timed, port=port, console=link), around=around
        )
    timed.costs = 100 * frame_hz * timed.costs[: timed.n]
    return timed


def measure(quick: bool) -> Iterator[Result]:
    for frame_hz, rate_hz, eye in ((60, 500, "right"), (240, 2000, "both")):
        costs = timed_session(frame_hz, rate_hz, eye, 70 if quick else 140).costs
        setup = f"{rate_hz} Hz, {'two eyes' if eye == 'both' else 'one eye'}, {frame_hz} Hz frames"
        for what, shares, limit in (
            ("All our work", costs[:, 0], 3),
            ("Of it, the console", costs[:, 1], 1),
        ):
            median, p99 = np.percentile(shares, [50, 99])
            target = (f"99th under {limit}%", bool(p99 < limit)) if frame_hz == 60 else ()
            measured = f"median {median:.2f}%, 99th percentile {p99:.2f}%"
            yield Result(
                f"{what}: {setup}", measured, f"one frame, {1000 / frame_hz:.1f} ms", *target
            )
    long = timed_session(60, 500, "right", 600 if quick else 3600, paced=False)
    relative = long.costs[:, 0] / long.costs[:, 2]
    first, *_, last = (np.median(tenth) for tenth in np.array_split(relative, 10))
    what = f"{long.seconds / 60:.0f} minutes on a virtual clock"
    yield Result(
        f"Work a frame, last tenth of {what}",
        f"{last:.2f} times some fixed work in the same frame",
        f"first: {first:.2f} times",
        "within 20%",
        bool(last < 1.2 * first),
    )
    growth = (long.memory[-1] - long.memory[len(long.memory) // 10]) / 1e6
    yield Result(
        f"Memory growth over {what}",
        f"{growth:.1f} MB",
        "after a tenth",
        "under 10 MB",
        growth < 10,
    )


if __name__ == "__main__":
    show(measure(quick=False))
