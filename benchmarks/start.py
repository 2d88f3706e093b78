"""How long commands keep their user waiting, from a new process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result, show

_GAZESPAN = ("-m", "gazespan")


def once(*arguments: object, **env: object) -> float:
    start = time.perf_counter()
    command, env = [sys.executable, *map(str, arguments)], {k: str(v) for k, v in env.items()}
    elsewhere = tempfile.gettempdir()  # in the checkout, its experiments/ would be the lab's
    subprocess.run(command, check=True, capture_output=True, env=os.environ | env, cwd=elsewhere)
    return time.perf_counter() - start


def seconds(*arguments: object) -> float:
    return median(once(*arguments) for _ in range(5))


def _pilot(out: Path, **env: object) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return once(*_GAZESPAN, "pilot", "--seed", 1, "--out", out, **env)


def _first_pilot(out: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _pilot(out, NUMBA_CACHE_DIR=cache)


def _score_afresh(session: Path) -> float:
    shutil.rmtree(session / "derived")
    return once(*_GAZESPAN, "score", session)


def measure(quick: bool) -> Iterator[Result]:
    bare = f"importing NumPy and pandas: {seconds('-c', 'import numpy, pandas'):.1f} s"

    def timed(what: str, run: Callable[..., float], *arguments: object) -> Result:
        took = median(run(*arguments) for _ in range(1 if quick else 5))
        return Result(what, f"{took:.1f} s", bare)

    yield timed("--help", once, *_GAZESPAN, "--help")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "pilots")
        yield timed("The first pilot of the seven tasks, which compiles", _first_pilot, out)
        _pilot(out)
        yield timed("A later one", _pilot, out)
        for task in ("canonical", "partial-report", "trains"):
            session = out / "sim-001" / task / "visit-1"
            yield timed(f"score of a {task} session, with its report", _score_afresh, session)


if __name__ == "__main__":
    show(measure(quick=False))
