"""Exports a folder of sessions. The data set appears whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from gazespan.core.errors import InputError
from gazespan.store.derived import to_csv
from gazespan.store.identity import person
from gazespan.store.layout import find_sessions
from gazespan.store.roster import find_roster, read_roster
from gazespan.study.bids import description
from gazespan.study.bids.runs import write_session
from gazespan.study.bids.survey import Entry, Kind, LeftOut, choose, examine
from gazespan.study.progress import Track

_FEW = 12  # sessions, for which starting more processes would not pay


@dataclass(frozen=True)
class Export:
    entries: list[Entry]
    left_out: list[LeftOut]
    n_participants: int
    key: Path
    notes: list[str]


def export_sessions(
    source: Path, out: Path, name: str, only: Kind | None, roster_file: Path | None, track: Track
) -> Export:
    if not source.is_dir():
        raise InputError(f"There is no folder {source}. Give the one that holds the sessions.")
    _refuse_existing(out)
    out = out.resolve()
    if any(folder.exists() and folder.samefile(source) for folder in out.parents):
        raise InputError(f"{out} is inside {source}, which is left as it is. Export elsewhere.")
    key = out.with_name(f"{out.name}-key.csv")
    _refuse_existing(key)
    folders = find_sessions(source)
    if not folders:
        raise InputError(f"There are no sessions in {source}. Give a folder such as data.")
    roster = read_roster(roster_file) if roster_file else find_roster(source)
    groups = roster.groups if roster else {}

    def each(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]], doing: str) -> list[Any]:
        pool = Parallel(-1 if len(jobs) > _FEW else 1, return_as="generator")
        return list(track(pool(delayed(work)(*job) for job in jobs), len(jobs), doing))

    found = each(examine, [(folder,) for folder in folders], "Checking")
    entries, left_out = choose(found, source, only)
    subjects = _numbered(entries)
    draft = out.with_name(f".{out.name}-{secrets.token_hex(4)}")
    # In the new order, or the files' own times would give the old one away.
    jobs = sorted(
        ((entry, subjects[person(entry.participant)], draft) for entry in entries),
        key=lambda job: (job[1], job[0].visit, job[0].task),
    )
    draft.mkdir(parents=True)
    try:
        runs = each(write_session, jobs, "Exporting")
        description.list_runs(
            draft, [(job[1], job[0], names) for job, names in zip(jobs, runs, strict=True)]
        )
        description.list_participants(draft, subjects, groups, entries[0].simulated)
        description.describe_dataset(draft, name, entries, subjects, len(left_out))
        _publish(draft, out, key, _key_table(entries, subjects))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Export(entries, left_out, len(subjects), key, _notes(entries, groups))


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is never overwritten. Give --bids a new name.")


def _numbered(entries: Sequence[Entry]) -> dict[str, str]:
    """By `identity.person`. With a seed, anyone could undo the shuffle."""
    people = list({person(entry.participant) for entry in entries})
    secrets.SystemRandom().shuffle(people)
    digits = max(2, len(str(len(people))))
    return {each: f"sub-{number:0{digits}}" for number, each in enumerate(people, 1)}


def _key_table(entries: Sequence[Entry], subjects: Mapping[str, str]) -> pd.DataFrame:
    spellings = {person(entry.participant): entry.participant for entry in entries}
    rows = [(subject, spellings[each]) for each, subject in subjects.items()]
    return pd.DataFrame(rows, columns=["participant_id", "participant"])


def _publish(draft: Path, out: Path, key: Path, table: pd.DataFrame) -> None:
    """The key comes first: no data set is left whose people cannot be traced."""
    _refuse_existing(out)  # again, as a long export gives time for it to appear
    with key.open("xb") as file:
        file.write(to_csv(table).encode("utf-8-sig"))  # so that Excel reads accents
    try:
        draft.rename(out)
    except OSError:
        key.unlink()
        raise


def _notes(entries: Sequence[Entry], groups: Mapping[str, str]) -> list[str]:
    notes = [f"{e.folder} is exported, labelled as unfinished." for e in entries if not e.finished]
    for task in sorted({entry.task for entry in entries}):
        protocols = {entry.protocol for entry in entries if entry.task == task}
        if len(protocols) > 1:
            notes.append(f"{task} has {len(protocols)} protocols. Each scans.tsv says which ran.")
    ungrouped = sorted({e.participant for e in entries if person(e.participant) not in groups})
    if groups and ungrouped:
        notes.append(f"The roster gives no group for: {', '.join(ungrouped)}.")
    return notes
