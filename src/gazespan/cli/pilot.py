from pathlib import Path
from typing import Annotated

from gazespan.cli import options, terminal
from gazespan.cli.options import option
from gazespan.core.waiting import waiting

_FEW = 4  # sessions: each gets a summary


def pilot(
    tasks: options.Tasks = None,
    out: Annotated[Path | None, option("DIR", "By default, pilots/.")] = None,
    seed: options.Seed = None,
    true_values: options.TrueValues = None,
    sd: Annotated[
        options.Repeated, option("NAME=VALUE", "A true value's SD between people, such as k=0.5.")
    ] = None,
    participants: Annotated[
        int, option("N", "How many. If several, their true values vary.", min=1, max=100_000)
    ] = 1,
    visit: options.Visit = "1",
    watch: Annotated[
        bool, option(None, "In a real window, with gaze and dwell drawn on top.", "--watch")
    ] = False,
    rig: options.RigFile = None,
    no_console: options.NoConsole = False,
) -> None:
    """Run tasks with a simulated participant, and report."""
    with waiting("Loading"):
        from gazespan.core import parallel
        from gazespan.lab.enrolment import new_seed
        from gazespan.lab.folder import find_rig, lab_folder
        from gazespan.lab.pilot import plan_pilots, report_pilot
        from gazespan.lab.tasks import BUILT_IN, find_task
        from gazespan.planning.question import typed
        from gazespan.store.identity import checked_visit

    given = options.true_values(true_values)
    found = [find_task(name) for name in tasks or BUILT_IN]
    settings, _ = find_rig(rig, found[0].source)
    out, seed = out or lab_folder() / "pilots", new_seed() if seed is None else seed
    sds = {typed(name): value for name, value in options.pairs(sd, "--sd").items()}
    pilots = plan_pilots(found, settings, out, participants, seed, given, checked_visit(visit), sds)
    terminal.out.print(f"SIMULATED sessions: {len(pilots)}, with --seed {seed}.")
    if watch:
        from gazespan.cli.in_window import watch_pilots

        return watch_pilots(pilots, no_console)
    jobs = [(each,) for each in pilots]
    done = parallel.each(report_pilot, jobs, 1, "Piloting. The first time, models are compiled.")
    if len(done) <= _FEW:
        for reported in done:
            terminal.summary(reported)
        return
    rows = []
    for r in done:
        headline = "".join(f"{stat.label}: {stat.value}" for stat in r.page.headline[:1])
        rows.append([r.result.participant, r.result.task, headline, r.result.verdict, r.report])
    terminal.table(["simulated", "task", "result", "verdict", "report"], rows)
    terminal.out.print(f'For the group: gazespan study "{out}"')
