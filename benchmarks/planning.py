"""`gazespan plan`: its speed beside the release's, and how it agrees with full pilots."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.release import released
from benchmarks.result import Result, show
from benchmarks.start import once
from gazespan.lab.folder import find_rig
from gazespan.lab.tasks import BUILT_IN, find_task
from gazespan.study.planning import forecast
from tests.reference.pilots import figures, run_pilots

LENGTH_TOLERANCE = 0.05
TIMES_AS_FAST = {"fixed": 3, "adaptive": 5}


def measure(quick: bool) -> Iterable[Result]:
    yield from speed()
    yield from agreement(quick)


def speed() -> Iterable[Result]:
    now = _plan_seconds()
    with released() as release:
        before = _plan_seconds(**release)
    for design, aim in TIMES_AS_FAST.items():
        ratio = before[design] / now[design]
        measured = f"{now[design]:.1f} s: {ratio:.1f} times as fast"
        baseline = f"the release: {before[design]:.1f} s"
        yield Result(f"Plan, {design}", measured, baseline, f"{aim} times", ratio >= aim)


def _plan_seconds(**env: object) -> dict[str, float]:
    """For the canonical protocol as it comes, and with adaptive = true."""
    with tempfile.TemporaryDirectory() as folder:
        once("-m", "gazespan", "init", lab := Path(folder, "lab"), **env)
        fixed = lab / "experiments/canonical.toml"
        adaptive = fixed.with_name("adaptive.toml")
        text = fixed.read_text("utf-8").replace("adaptive = false", "adaptive = true")
        adaptive.write_text(text, "utf-8")
        plan = "-m", "gazespan", "plan", "--seed", 1, "--out", lab / "plan.html"
        once(*plan, fixed, "--simulations", 100, **env)  # compiles
        return {"fixed": once(*plan, fixed, **env), "adaptive": once(*plan, adaptive, **env)}


def agreement(quick: bool) -> Iterable[Result]:
    for name in BUILT_IN:
        n = 8 if quick else 110
        plan, _ = forecast([find_task(name)], find_rig(None)[0], 1, {})
        pilots = run_pilots(name, n, seed=2, jobs=-1)
        minutes = pilots["minutes"].mean()
        yield Result(
            f"Plan of {name}: minutes",
            f"{plan['minutes']:.1f}",
            f"{n} pilots: {minutes:.1f}",
            f"within {LENGTH_TOLERANCE:.0%}",
            abs(plan["minutes"] / minutes - 1) <= LENGTH_TOLERANCE,
        )
        # A handful of pilots gives too poor a standard error to judge by.
        for figure in figures(plan, pilots):
            yield Result(
                f"Plan of {name}: {figure.name}",
                f"{figure.planned:.3f}",
                f"{n} pilots: {figure.piloted:.3f} (SE {figure.error:.3f})",
                "" if quick else "within 3 SE",
                None if quick else figure.agrees(3),
            )


if __name__ == "__main__":
    show(measure(quick=False))
