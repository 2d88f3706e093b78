"""Exports a folder of sessions. The data set appears whole or not at all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.lab.tasks import find_paradigm
from gazespan.store.derived import to_csv
from gazespan.store.identity import person
from gazespan.store.layout import find_sessions
from gazespan.study.bids import description
from gazespan.study.bids.people import HEADINGS, describe_people
from gazespan.study.bids.runs import write_session
from gazespan.study.bids.staging import key_of, publish, staged
from gazespan.study.bids.survey import Exportable, Kind, examine, label, refuse_clashes
from gazespan.tables.roster import find_roster, read_roster

_FEW = 3  # sessions, for which starting more processes would not pay


@dataclass(frozen=True)
class Export:
    entries: list[Exportable]
    left_out: dict[Path, str]  # and why
    key: Path
    notes: list[str]


def export_sessions(
    source: Path,
    out: Path,
    name: str,
    only: Kind | None,
    roster_file: Path | None,
    task: str | None,
) -> Export:
    """Write the sessions in a folder as a BIDS data set.

    Parameters
    ----------
    source, out
        The folder of sessions, and a new folder outside it.
    name
        The data set's title.
    only
        The kind of session to take, where there are both real and simulated ones.
    roster_file
        The participants' groups, ages and sexes. By default, the roster in or beside `source`.
    task
        The protocol of a lab's own task, if that is not in the lab folder.
    """
    if not source.is_dir():
        raise InputError(f"There is no folder {source}. Give the one that holds the sessions.")
    out = out if out.is_symlink() else out.resolve()
    if any(folder.exists() and folder.samefile(source) for folder in out.parents):
        raise InputError(f"{out} is inside {source}, which is left as it is. Export elsewhere.")
    present = find_sessions(source)
    if not present.sessions:
        raise InputError(f"There are no sessions in {source}. Give a folder such as data.")
    read = read_roster if roster_file else find_roster
    roster = read(roster_file or source, covariates=HEADINGS)
    named = {find_paradigm(task)[0]: task} if task else {}
    groups = roster.groups if roster else {}
    people, roster_notes = describe_people(roster)

    with staged(out) as temporary:
        checked = parallel.each(examine, [(f, only) for f in present.sessions], _FEW, "Checking")
        entries = [each for each in checked if isinstance(each, Exportable)]
        found = zip(present.sessions, checked, strict=True)
        left_out = {path: why for path, why in found if isinstance(why, str)} | present.unreadable
        if not entries:
            causes = "".join(f"\n  {path}: {why}" for path, why in list(left_out.items())[:10])
            raise InputError(f"No session in {source} can be exported. Check the folder.{causes}")
        ids = label(entries)
        refuse_clashes(entries, source)
        notes = [*_notes(entries, groups), *roster_notes]
        # Write in the shuffled order, or the files' times would reveal the original one.
        entries.sort(key=lambda entry: (entry.visit_folder, entry.header.task, entry.acquisition))
        jobs = [(entry, temporary, named.get(entry.header.task)) for entry in entries]
        runs = parallel.each(write_session, jobs, _FEW, "Exporting")
        description.list_runs(temporary, entries, runs)
        description.list_participants(temporary, ids, people, entries[0].header.simulated)
        description.describe_dataset(temporary, name, entries, len(left_out))
        key = pd.DataFrame(ids.items(), columns=["participant_id", "participant"])
        # With a byte-order mark, so that Excel reads accents.
        publish(temporary, out, to_csv(key).encode("utf-8-sig"))
    return Export(entries, left_out, key_of(out), notes)


def _notes(entries: Sequence[Exportable], groups: Mapping[str, str]) -> list[str]:
    notes = [f"{e.folder} is exported, labelled as unfinished." for e in entries if not e.finished]
    notes += [f"{entry.folder}: {doubt}" for entry in entries for doubt in entry.doubts]
    variants = Counter(
        task for task, *_ in {(e.header.task, e.protocol, e.script) for e in entries}
    )
    notes += [
        f"{task} has {n} protocols or scripts. Each scans.tsv says which ran."
        for task, n in sorted(variants.items())
        if n > 1
    ]
    ids = sorted({entry.header.participant for entry in entries})
    if groups and (ungrouped := [name for name in ids if person(name) not in groups]):
        notes.append(f"The roster gives no group for: {', '.join(ungrouped)}.")
    return notes
