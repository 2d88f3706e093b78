import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from gazespan.cli import options, terminal
from gazespan.cli.options import Repeated, option
from gazespan.core.errors import InputError
from gazespan.core.waiting import waiting


@options.with_scoring_options
def study(
    scoring: Mapping[str, Any],
    source: Annotated[
        Path,
        typer.Argument(metavar="DIR|TABLE", help="A folder of sessions, or a table of trials."),
    ],
    out: Annotated[
        Path | None, option("DIR", "By default DIR/study; for a table, a new folder here.")
    ] = None,
    roster: options.RosterFile = None,
    exclude: Annotated[
        Repeated, option("ID", "Leave out a participant, or a session's folder in DIR.")
    ] = None,
    exclude_review: Annotated[
        bool, option(None, "Leave out sessions marked for review.", "--exclude-review")
    ] = False,
    task: options.OwnTask = None,
    as_json: options.AsJson = False,
) -> None:
    """Analyse many sessions, or a table, as one study."""
    from gazespan.store.layout import STUDY, Found, find_sessions, is_session
    from gazespan.study import manuscript, output
    from gazespan.study.report import study_page
    from gazespan.study.selection import select
    from gazespan.study.sessions import read_sessions
    from gazespan.study.tables import read_study_table
    from gazespan.tables.roster import find_roster, read_roster

    if not source.exists():
        raise InputError(f"There is no {source}. Give a folder of sessions, or a table.")
    if is_session(source):
        raise InputError(f"{source} is one session. Use gazespan score, or give the data folder.")
    present = find_sessions(source) if source.is_dir() else Found()
    folders = present.sessions
    if source.is_dir() and not folders and not task:
        causes = "".join(f"\n  {path}: {why}" for path, why in present.unreadable.items())
        raise InputError(
            f"{source} holds no sessions. Check the path; for tables, give --task.{causes}"
        )
    if folders:
        options.refuse_table_options(scoring)
    out = (out or source / STUDY) if folders else output.folder_for_table(source, out)
    output.check_folder(out)
    people = read_roster(roster) if roster else find_roster(source) if folders else None

    with tempfile.TemporaryDirectory() as scratch:
        if folders:
            found = read_sessions(source, folders, scoring, task, Path(scratch))
            found.notes += [
                f"{path} was not searched. {why}" for path, why in present.unreadable.items()
            ]
            scored = sum(bool(entry.task) for entry in found.entries) - found.n_reused
            terminal.err.print(f"Sessions scored: {scored:,}; reused: {found.n_reused:,}.")
        else:
            with waiting("Reading and fitting"):
                found = read_study_table(source, task, scoring)
        select(found, people, exclude or (), exclude_review)
        with waiting("Writing the report and tables"):
            page = study_page(found, out)
            output.write_study(found, page, out)
    terminal.notes(page.cautions)
    if as_json:
        values = {"comparisons": manuscript.comparisons(found), "report": str(out / output.REPORT)}
        return terminal.print_json(values)
    terminal.page_top(page)
    for sentence in page.summary:
        terminal.paragraph(sentence)
    terminal.out.print(f"Report: {out / output.REPORT}")
