"""What the trackers' tests share: a rig, a clock moved by hand, and a trial's frame loop."""

import math
from collections import Counter

import numpy as np
import pytest
from pylink._host import Host, install

from gazespan.core.protocol import GazeSettings
from gazespan.core.rig import Rig
from gazespan.devices.eyelink import EyeLinkTracker

SCREEN = {"width_px": 1024, "height_px": 768, "width_cm": 36, "distance_cm": 60, "refresh_hz": 60}
FRAME_S = 1 / 60


def rig(**tracker):
    return Rig(screen=SCREEN, tracker=tracker)


@pytest.fixture(name="bench")
def bench_fixture(tmp_path):
    yield Bench(tmp_path)
    install(None)


class Bench:
    """The fake Host PC on a virtual clock, which its blocking calls move on."""

    def __init__(self, folder):
        self.time = 12.0
        self.host = install(Host(folder / "host", now=self.now, sleep=self.wait))
        self.session = folder / "session"
        self.session.mkdir()

    def now(self):
        return self.time

    def wait(self, seconds):
        self.time += seconds

    def connect(self, gaze=None, **settings):
        return EyeLinkTracker(rig(**settings), gaze or GazeSettings(), self.now)

    def ready(self, **settings):
        tracker = self.connect(**settings)
        self.name = tracker.begin_file()
        return tracker

    def frames(self, tracker, seconds):
        batches = []
        for _ in range(math.ceil(seconds / FRAME_S)):
            self.wait(FRAME_S)
            batches.append(tracker.drain().copy())
        return np.concatenate(batches)

    def trial(self, tracker, seconds=0.2, number=1):
        tracker.start_trial(number, {})
        samples = self.frames(tracker, seconds)
        tracker.stop_trial({"status": "completed"})
        return samples


def asc_blocks(path, n_eyes=1):
    """Each block's (ms, x, y), the eyes averaged and None where missing, by plain splitting."""
    blocks = []
    for line in path.read_text(encoding="utf-8").splitlines():
        words = line.split()
        if line.startswith("START"):
            blocks.append([])
        elif blocks and line[:1].isdigit():
            eyes = [words[n : n + 2] for n in (1, 4)[:n_eyes] if words[n] != "."]
            gaze = [sum(float(eye[i]) for eye in eyes) / len(eyes) for i in (0, 1) if eyes]
            blocks[-1].append((int(words[0]), *(gaze or (None, None))))
    return blocks


def counted_dwell(blocks, aois, margin_ms, size=(1024, 768)):
    """Dwell at 500 Hz, by counting samples. The AOIs must not overlap."""
    ms = Counter(dict.fromkeys([*aois, "elsewhere", "off_screen", "lost"], 0))
    for block in blocks:
        missing = {time for time, x, _ in block if x is None}
        spoilt = {time + step for time in missing for step in range(-margin_ms, margin_ms + 1)}
        ms["lost"] += block[-1][0] + 2 - block[0][0] - 2 * len(block)
        for time, x, y in block:
            if time in spoilt:
                ms["lost"] += 2
            elif not (0 <= x < size[0] and 0 <= y < size[1]):
                ms["off_screen"] += 2
            else:
                holding = [n for n, b in aois.items() if b[0] <= x < b[2] and b[1] <= y < b[3]]
                ms[holding[0] if holding else "elsewhere"] += 2
    return dict(ms)


def write_asc(path, lines, eyes="LEFT", rate=500, head="MSG\t1 DISPLAY_COORDS 0 0 1023 767\n"):
    """A recording of one block. With the usual head, `lines` start on line 4."""
    start = f"START\t100 \t{eyes}\tSAMPLES\nSAMPLES\tGAZE\t{eyes}\tRATE\t{rate:.2f}\tFILTER\t2\n"
    path.write_text(head + start + "".join(f"{line}\n" for line in lines) + "END\t999\n")
    return path
