"""How `pilot`, `score` and `export` grow with a session's trials."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.result import Result, show
from benchmarks.study import Run, gazespan
from tests.support import merged_protocol


def _commands(times: int) -> dict[str, Run]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        design = {"trials_per_cell": 30 * times, "blocks": 6 * times}
        protocol, data = merged_protocol(scratch, "canonical", {"design": design}), scratch / "data"
        runs = {"pilot": gazespan("pilot", protocol, "--seed", 1, "--out", data)}
        (session,) = data.glob("*/canonical/visit-1")
        shutil.rmtree(session / "derived")
        runs["score"] = gazespan("score", session)
        return runs | {"export": gazespan("export", data, "--bids", scratch / "bids")}


def measure(quick: bool) -> Iterator[Result]:
    times = 3 if quick else 10
    _commands(1)  # compiles
    usual, long = _commands(1), _commands(times)
    for name, run in long.items():
        ratio = run.seconds / usual[name].seconds
        yield Result(
            f"{name} on {times} times the trials",
            f"{run.seconds:.1f} s ({ratio:.1f} times), {run.megabytes:.0f} MB",
            f"420 trials: {usual[name].seconds:.1f} s, {usual[name].megabytes:.0f} MB",
            "linear, in 400 MB",
            ratio <= times and run.megabytes <= 400,
        )


if __name__ == "__main__":
    show(measure(quick=False))
