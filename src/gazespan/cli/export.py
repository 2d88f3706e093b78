from pathlib import Path
from typing import Annotated, Literal

import typer

from gazespan.cli import options, terminal
from gazespan.cli.options import option
from gazespan.core.waiting import waiting


def export(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of sessions.")],
    bids: Annotated[Path, option("OUT", "A new folder, outside DIR.")],
    only: Annotated[
        Literal["real", "simulated"] | None, option(None, "Needed where DIR holds both kinds.")
    ] = None,
    roster: options.RosterFile = None,
    task: options.OwnTask = None,
    name: Annotated[str, option("TITLE", "The data set's title.")] = "Working-memory experiments",
) -> None:
    """Write sessions as a BIDS data set, without names or dates."""
    from gazespan.study.bids.export import export_sessions

    with waiting("Exporting"):
        done = export_sessions(source, bids, name, only, roster, task)
    terminal.notes(
        [*(f"Left out {path}: {why}" for path, why in done.left_out.items()), *done.notes]
    )
    if done.entries[0].header.simulated:
        terminal.out.print("SIMULATED sessions, and marked so throughout.", style="magenta")
    terminal.out.print(
        f"Exported to {bids}. Participants: {len({each.subject for each in done.entries})}. "
        f"Sessions: {len(done.entries)}. Left out: {len(done.left_out)}.\n"
        f"Keep the key to the participants' IDs private: {done.key}\n"
        "Before sharing, add Authors and License to dataset_description.json."
    )
