"""Many kills at random moments: in every task, in batteries, and with the console."""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.result import Result, show
from tests.reference.durability import kill_and_resume
from tests.support import merged_protocol


def measure(quick: bool) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        scratch, short = Path(name), {"design": {"trials_per_cell": 8}}
        adaptive = merged_protocol(scratch, "canonical", short, {"design": {"adaptive": True}})
        others = [
            merged_protocol(scratch, task, short) for task in ("partial-report", "multiple-change")
        ]
        reports = ["whole-report", "change-localization", "continuous-report"]
        kinds = {
            "adaptive sessions": ([adaptive], False),
            "batteries of three tasks": ([*others, "trains"], False),
            "the train game, with the console": (["trains"], True),
            "adaptive batteries, with the console": ([adaptive, others[1]], True),
            "batteries of whole report, localization and continuous report": (reports, False),
        }
        start = "fork" if sys.platform == "linux" else "spawn"  # which saves an hour of imports
        for number, (kind, (protocols, console)) in enumerate(kinds.items()):
            landed, found, seeds = 0, [], itertools.count(1000 * number)
            while landed < (10 if quick else 200):
                seed, names = next(seeds), list(map(str, protocols))
                kills, new = kill_and_resume(names, scratch / str(seed), 10, seed, console, start)
                landed, found = landed + kills, found + new
            outcome = "; ".join(found) or "no trial lost or doubled, designs complete, dwell equal"
            yield Result(
                f"{landed} kills in {kind}, each resumed", outcome, "", "no fault", not found
            )


if __name__ == "__main__":
    show(measure(quick=False))
