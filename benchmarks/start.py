"""How long commands keep their user waiting, from a new process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.result import Result, show

_GAZESPAN = ("-m", "gazespan")
_BARE = ("-c", "import numpy, pandas")
_FIRST_RELEASE = "edabc2e"


def _once(*arguments: object, **env: object) -> float:
    start = time.perf_counter()
    command, env = [sys.executable, *map(str, arguments)], {k: str(v) for k, v in env.items()}
    elsewhere = tempfile.gettempdir()  # in the checkout, its experiments/ would be the lab's
    subprocess.run(command, check=True, capture_output=True, env=os.environ | env, cwd=elsewhere)
    return time.perf_counter() - start


def seconds(*arguments: object) -> float:
    return median(_once(*arguments) for _ in range(5))


def _in_turn(
    what: str, run: Callable[[], float], baseline: Callable[[], float], of: str, n: int, most=0.0
) -> Result:
    """The two alternate, since a shared machine's speed drifts."""
    took, bare = map(median, zip(*((run(), baseline()) for _ in range(n)), strict=True))
    target = (f"{most} times", took <= most * bare) if most else ()
    return Result(what, f"{took:.1f} s, {took / bare:.2f} times", f"{of}: {bare:.2f} s", *target)


def _pilot(out: Path, **env: object) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return _once(*_GAZESPAN, "pilot", "--seed", 1, "--out", out, **env)


def _first_pilot(out: Path, **env: object) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _pilot(out, NUMBA_CACHE_DIR=cache, **env)


def _release(scratch: Path) -> Path:
    """Its source, from this checkout's history."""
    archive, root = scratch / "release.zip", Path(__file__).parents[1]
    subprocess.run(["git", "archive", "-o", archive, _FIRST_RELEASE], cwd=root, check=True)
    shutil.unpack_archive(archive, scratch / "release")
    _once("-m", "compileall", "-q", scratch / "release/src")
    return scratch / "release/src"


def _score_afresh(session: Path) -> float:
    shutil.rmtree(session / "derived")
    return _once(*_GAZESPAN, "score", session)


def measure(quick: bool) -> Iterator[Result]:
    def result(what: str, run: Callable[[], float], n: int = 7, most: float = 0) -> Result:
        return _in_turn(what, run, partial(_once, *_BARE), "importing NumPy and pandas", n, most)

    yield result("--help", partial(_once, *_GAZESPAN, "--help"), most=0.5)
    with tempfile.TemporaryDirectory() as scratch:
        out, rounds = Path(scratch, "pilots"), 1 if quick else 5
        released = partial(_first_pilot, out, PYTHONPATH=_release(Path(scratch)))
        what, of = "The first pilot of the four tasks, which compiles", f"that of {_FIRST_RELEASE}"
        yield _in_turn(what, partial(_first_pilot, out), released, of, rounds, 0.5)
        _pilot(out)
        yield result("A later one", partial(_pilot, out), min(rounds, 3))
        for task, most in (("canonical", 3.5), ("partial-report", 3.5), ("trains", 0)):
            session, n = out / "sim-001" / task / "visit-1", 3 if quick else 15 if most else 7
            what = f"score of a {task} session, making its tables and report"
            yield result(what, partial(_score_afresh, session), n, most)
            again = partial(_once, *_GAZESPAN, "score", session)
            yield result("The same, when derived/ is current", again, min(n, 7), most)


if __name__ == "__main__":
    show(measure(quick=False))
