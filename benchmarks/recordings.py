"""`gazespan dwell` as a whole command, beside other readers that only load the same files.

gazespan does not need MNE or pymovements. Install them here, or set PEERS_PYTHON to a Python that
has them.
"""

import contextlib
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.result import Result, show

DATA = Path(__file__).parents[2] / "shared" / "data"
_ASC_BYTES = 42e6
_LOADS = {
    "eyelinkio": "for path in sys.argv[1:]: eyelinkio.read_edf(path)",
    "mne": "mne.io.read_raw_eyelink(sys.argv[1])",
    "pymovements": "pymovements.gaze.from_asc(sys.argv[1])",
}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float  # at the peak, over all of its processes

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s ({self.cpu_s:.1f} s of CPU, {self.megabytes:.0f} MB)"


def _cost(*command: object) -> Cost:
    start, before, peak = time.perf_counter(), os.times(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):  # one of them has just ended
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])  # Windows counts no time for children
    return Cost(time.perf_counter() - start, cpu_s, peak / 1e6)


def _ours(source: Path, *options: str) -> Cost:
    areas = ("--aoi", "left=0,0,512,768", "--aoi", "right=512,0,1024,768")
    return _cost(sys.executable, "-m", "gazespan", "dwell", source, *areas, *options)


def _beside(what: str, ours: Cost, peer: str, files: list[Path], times: int | None) -> Result:
    python = os.environ.get("PEERS_PYTHON", sys.executable)
    if subprocess.run([python, "-c", f"import {peer}"], capture_output=True).returncode:
        return Result(what, str(ours), f"not run: {peer} is not installed")
    theirs = _cost(python, "-c", f"import sys, {peer}\n{_LOADS[peer]}", *files)
    ratio = theirs.wall_s / ours.wall_s
    by_cpu = f", {theirs.cpu_s / ours.cpu_s:.1f} by CPU" if ours.cpu_s else ""
    measured, baseline = f"{ours}: {ratio:.1f} times as fast{by_cpu}", f"{peer}: {theirs}"
    if times is None:
        return Result(what, measured, baseline)
    return Result(what, measured, baseline, f"{times} times as fast", ratio >= times)


def _long_asc(path: Path, name: str) -> Path:
    """A real recording, followed by itself at later times."""
    text = (DATA / "eyelink" / name).read_text("latin-1")
    body = text[text.index("\nSTART") :]
    stamp = re.compile(r"(?<=\s)\d{7,}(?=\s)")
    stamps = [int(each) for each in re.findall(r"\n(\d{7,})\s", body)]
    span = stamps[-1] - stamps[0] + 1000
    copies = round(_ASC_BYTES / len(body))
    with path.open("w", encoding="latin-1") as file:
        file.write(text)
        for later in range(span, copies * span, span):
            file.write(stamp.sub(lambda found, by=later: str(int(found[0]) + by), body))
    return path


def measure(quick: bool) -> Iterator[Result]:
    packed = sorted(DATA.glob("pupil/*.edf.xz"))
    if not packed:
        yield Result("Reading recordings", f"not run: {DATA} has none")
        return
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as folder:
        _ours(DATA / "eyelink/mono500.asc")  # so that the kernel is compiled
        for kind, name in (("head fixed", "mono500.asc"), ("remote", "monoRemote500.asc")):
            asc = _long_asc(Path(scratch, name), name)
            what, ours = f"dwell, a 42 MB ASC, {kind}", _ours(asc, "--by", "trial")
            yield _beside(what, ours, "mne", [asc], 3)
            asc.write_bytes(asc.read_bytes().replace(b"\tHTARGET", b""))  # pymovements fails on it
            yield _beside(what, ours, "pymovements", [asc], None)
        edfs = [Path(folder, each.stem) for each in packed]
        for source, edf in zip(packed, edfs, strict=True):
            edf.write_bytes(lzma.decompress(source.read_bytes()))
        trials = ("--start", "start_trial", "--end", "stop_trial")
        yield _beside("dwell, a 20 MB EDF", _ours(edfs[0], *trials), "eyelinkio", edfs[:1], 2)
        if not quick:
            ours = _ours(Path(folder), *trials)
            yield _beside("dwell, a folder of six", ours, "eyelinkio", edfs, 4)


if __name__ == "__main__":
    show(measure(quick=False))
