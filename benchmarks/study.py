"""The paper's study piloted at full size, and how `gazespan study` grows with its sessions."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.release import released
from benchmarks.result import Result, show
from gazespan.core.results import to_json
from gazespan.lab.scoring import stamp
from gazespan.lab.tasks import BUILT_IN
from gazespan.store.layout import find_sessions
from gazespan.store.reader import read_header
from tests.reference.children import independent_interactions

_CHANGE_TASKS = ("canonical", "partial-report", "multiple-change")
_LINKED = ("plan.json", "events.jsonl", "gaze.bin")
_DERIVED = stamp.STAMPED


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of all its processes together, with shared libraries counted once
    summed_rss: float  # and with them counted in every process

    def __str__(self) -> str:
        scored, reused = re.search(r"scored: ([\d,]+); reused: ([\d,]+)", self.output).groups()
        return (
            f"{self.seconds:.0f} s ({self.cpu_seconds:.0f} s of CPU), {self.megabytes:.0f} MB "
            f"(summed RSS {self.summed_rss:.0f} MB); "
            f"{scored} fits fresh, {reused} reused"
        )


def gazespan(*arguments: object, env: dict[str, str] | None = None) -> Run:
    start, peak, rss, cpu = time.perf_counter(), 0, 0, {}
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "gazespan", *map(str, arguments)]
        parent = psutil.Popen(command, stdout=log, stderr=log, env=env, cwd=tempfile.gettempdir())
        while parent.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [parent, *parent.children(recursive=True)]
                memory = [process.memory_full_info() for process in family]
                peak = max(peak, sum(getattr(each, "pss", each.rss) for each in memory))
                rss = max(rss, sum(each.rss for each in memory))
                cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
            time.sleep(0.25)
        log.seek(0)
        output = log.read()
    if parent.returncode:
        raise subprocess.SubprocessError(output)
    return Run(output, time.perf_counter() - start, sum(cpu.values()), peak / 1e6, rss / 1e6)


def piloted_children(data: Path) -> Iterator[Result]:
    n = len(find_sessions(data).sessions)
    yield Result(f"Study of {n} piloted children", str(gazespan("study", data)))
    page = (data / "study" / "report.html").read_text(encoding="utf-8")
    for test, eta2 in independent_interactions(data / "study").items():
        what, met = f"{test} interaction, {n} piloted children", f"has η² = {eta2:.2f}" in page
        yield Result(what, "as reported", f"sums of squares: η² = {eta2:.2f}", "equal", met)


def clone(template: Path, data: Path, number: int, with_fits: bool) -> None:
    """The same trials as another person's, with the large files hard-linked."""
    header = json.loads((template / "session.json").read_bytes())
    header |= {"participant": f"P{number:04}", "seed": number}
    folder = data / header["participant"] / header["task"] / "visit-1"
    (folder / "derived").mkdir(parents=True)
    (folder / "session.json").write_text(json.dumps(header))
    derived = [name for name in _DERIVED if (template / "derived" / name).exists()]
    for name in (*_LINKED, *(f"derived/{name}" for name in derived if with_fits)):
        os.link(template / name, folder / name)
    if with_fits:
        (result,) = json.loads((template / "derived/scores.json").read_bytes())["results"]
        result["participant"] = header["participant"]
        kind = BUILT_IN[header["task"]]
        inputs = stamp.inputs_of(folder, read_header(folder), kind, kind.options_model.among({}))
        files = ((folder / "derived" / name).read_bytes() for name in derived)
        text = to_json({"results": [result], "stamp": stamp.stamp_of(inputs, result, files)})
        (folder / "derived/scores.json").write_bytes(text.encode())


@contextlib.contextmanager
def cloned(n_sessions: int, templates: Path, with_fits: bool) -> Iterator[str]:
    """A data folder in which every person did the papers' four tasks, at their full length."""
    tasks = [sorted(templates.glob(f"*/*/{task}/visit-1")) for task in (*_CHANGE_TASKS, "trains")]
    turns = itertools.cycle(map(itertools.cycle, tasks))
    with tempfile.TemporaryDirectory(dir=templates.parent) as name:
        for number in range(n_sessions):
            clone(next(next(turns)), Path(name), number // len(tasks), with_fits)
        yield name


def growth(templates: Path, few: int, many: int) -> Iterator[Result]:
    runs = {}
    for n in (few, many):
        with cloned(n, templates, with_fits=True) as data:
            runs[n] = run = gazespan("study", data)
        yield Result(f"Study of {n:,} sessions", str(run), "", "under 1 GB", run.megabytes < 1000)
    ratio = runs[many].cpu_seconds / runs[few].cpu_seconds
    what = f"CPU time for {many // few} times the sessions, fits reused"
    yield Result(what, f"{ratio:.1f} times", "", "linear, within 20%", ratio < 1.2 * many / few)


def against_release(templates: Path, n: int) -> Iterator[Result]:
    """On the same sessions, which the release piloted. A second study reuses the first's fits."""
    with released() as release:
        pilots = "pilot", *_CHANGE_TASKS, "trains", "--participants", 2, "--seed", 1
        gazespan(*pilots, "--out", templates / "all", env=release)
        runs = []
        for env in (None, release):
            with cloned(n, templates, with_fits=False) as data:
                runs.append([gazespan("study", data, env=env) for _ in range(2)])
    for how, target, ours, theirs in zip(("afresh", "again"), (2, 3), *runs, strict=True):
        ratio = theirs.seconds / ours.seconds
        measured = f"{ours}; {ratio:.2f} times as fast"
        what, baseline = f"Study of {n:,} sessions, {how}", f"the release: {theirs}"
        yield Result(what, measured, baseline, f"{target} times", ratio >= target)


def measure(quick: bool) -> Iterator[Result]:
    children, few, many = (24, 8, 80) if quick else (110, 220, 2200)
    with tempfile.TemporaryDirectory() as name:
        templates = Path(name) / "templates"
        trains, change = templates / "trains", templates / "change"
        gazespan("pilot", "trains", "--participants", children, "--seed", 1, "--out", trains)
        yield from piloted_children(trains)
        gazespan("pilot", *_CHANGE_TASKS, "--participants", 2, "--seed", 1, "--out", change)
        yield from growth(templates, few, many)
        yield from against_release(Path(name) / "released", few)


if __name__ == "__main__":
    show(measure(quick="--quick" in sys.argv))
