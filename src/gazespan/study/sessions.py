"""A folder of sessions as a study. Only those whose stored result is out of date are scored."""

import contextlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gazespan.core import parallel
from gazespan.core.errors import InputError
from gazespan.core.protocol import essentials, fingerprint
from gazespan.core.records import Header
from gazespan.core.results import Result, to_json
from gazespan.group.cohort import REAL, SIMULATED, SIMULATED_GAZE, grouped
from gazespan.lab.scoring.session import (
    SessionResult,
    lasting_options,
    score_session,
    write_derived,
)
from gazespan.lab.scoring.session_tables import SHARED, TRIALS
from gazespan.lab.scoring.stamp import REPORT, stored_result
from gazespan.lab.script_version import as_one_series
from gazespan.lab.tasks import BUILT_IN, ParadigmType, find_paradigm, paradigm_of
from gazespan.store.layout import DERIVED, EVENTS
from gazespan.store.reader import read_header
from gazespan.study.entries import Entry, Folder, Study

_FEW = 4  # sessions: starting more processes would not pay


class _Opened(NamedTuple):
    header: Header
    kind: ParadigmType
    options: Mapping[str, Any]
    own_task: str | None  # what the user named, if it is this session's task


class _SessionFiles(NamedTuple):
    plain: dict[str, Any]  # the entry in scores.json
    tables: Path  # the study's own copy
    report: Path | None  # None if derived/ could not be written


def read_sessions(
    root: Path, folders: list[Path], options: Mapping[str, Any], task: str | None, scratch: Path
) -> Study:
    """Read or score each session. One that fails is listed as unreadable.

    Parameters
    ----------
    root, folders
        The study's folder, and the sessions in it.
    options
        The scoring options that were given.
    task
        A task's name, which picks that task alone; or the protocol of a lab's own.
    scratch
        A folder for copies of the sessions' tables, since another command may replace derived/.
    """
    named = find_paradigm(task)[0] if task else None
    is_filter = named in BUILT_IN or bool(task and not task.endswith((".py", ".toml")))
    study, opened, examples = Study(root, options, []), {}, {}
    scored: dict[Path, _SessionFiles | str] = {}  # or why a session cannot be read
    for folder in folders:
        try:
            header = read_header(folder)
            if is_filter and header.task != named:
                continue
            own_task = task if header.task == named else None
            paradigm = paradigm_of(header, folder, own_task)
        except (InputError, OSError) as error:
            scored[folder] = str(error)
        else:
            examples[kind := type(paradigm)] = paradigm
            opened[folder] = _Opened(header, kind, lasting_options(folder, kind, options), own_task)

    checks = [(folder, each, scratch) for folder, each in opened.items()]
    stored = parallel.each(_stored, checks, _FEW, "Reading sessions", threads=True)
    scored |= {folder: found for folder, found in zip(opened, stored, strict=True) if found}
    study.n_reused = sum(isinstance(found, _SessionFiles) for found in stored)
    stale = {folder: each for folder, each in opened.items() if folder not in scored}
    if in_parallel := len(stale) > _FEW:
        for kind in {each.kind for each in stale.values()}:
            kind.analysis.warm_up(examples[kind].protocol)  # or every worker would compile
    jobs = [(folder, each.options, each.own_task, scratch) for folder, each in stale.items()]
    scored.update(zip(stale, parallel.each(_score, jobs, _FEW, "Fitting models"), strict=True))
    if in_parallel:
        parallel.stop_workers()

    for source, folder in sorted((f.relative_to(root).as_posix(), f) for f in scored):
        if isinstance(outcome := scored[folder], str):
            who = opened[folder].header.participant if folder in opened else ""
            entry = Entry(
                source=source, participant=who, visit="", result=Result(), trials=pd.DataFrame
            )
            entry.exclude("unreadable", outcome)
        else:
            entry = _entry(source, folder, opened[folder], outcome)
        study.entries.append(entry)
    if not study.entries:
        raise InputError(f"{root} has no session of {named}. Check --task, or leave it out.")
    if not (read := {entry: entry.folder for entry in study.entries if entry.folder}):
        raise InputError(f"No session in {root} can be read. {study.entries[0].exclusion_reason}")
    _name_protocols(read)
    _name_scripts_and_screens(read, "rig" in options.get("pool", ()))
    study.notes += [f"{e.source}: {note}" for e in read for note in read[e].scored.folder_notes]
    if locked := [entry.source for entry, each in read.items() if not each.report]:
        study.notes.append(
            f"The derived folder of {len(locked)} of the sessions could not be written "
            f"({locked[0]} is one). They were analysed, but have no link to a report."
        )
    return study


def _name_protocols(read: Mapping[Entry, Folder]) -> None:
    """Protocols that differ in nothing essential are pooled, under all their IDs, oldest first."""
    by_date = sorted(read, key=lambda entry: entry.began)
    designs = grouped(
        by_date, lambda e: (e.origin, fingerprint(essentials(read[e].header.protocol)))
    )
    for alike in designs.values():
        ids = "+".join(dict.fromkeys(read[entry].scored.protocol for entry in alike))
        for entry in alike:
            entry.protocol = ids


def _name_scripts_and_screens(read: Mapping[Entry, Folder], pool_screens: bool) -> None:
    by_date = sorted(read, key=lambda entry: entry.began)
    versions = as_one_series([read[entry].scored.scripts for entry in by_date])
    for entry, ran in zip(by_date, versions, strict=True):
        entry.script = " then ".join(each or "bundled" for each in ran) if any(ran) else ""
    for own in grouped(read, lambda entry: (entry.task, entry.origin)).values():
        screens = {entry: _geometry(read[entry].header) for entry in own}
        if len(set(screens.values())) > 1 and not pool_screens:
            for entry in own:
                entry.rig = screens[entry]


def _geometry(header: Header) -> str:
    screen = header.rig.screen
    return (
        f"{screen.width_px} × {screen.height_px} px {screen.refresh_hz:.0f} Hz "
        f"{screen.width_cm:g} cm at {screen.distance_cm:g} cm"
    )


def _stored(folder: Path, opened: _Opened, scratch: Path) -> _SessionFiles | str | None:
    """Return a session's stored result if it is current, or why the session cannot be read."""
    try:
        if not (stored := stored_result(folder, opened.header, opened.kind, opened.options)):
            return None
        result, files = stored
        return _SessionFiles(result, _copy(files, scratch), folder / DERIVED / REPORT)
    except (InputError, OSError) as error:
        return str(error)


def _score(
    folder: Path, options: Mapping[str, Any], task: str | None, scratch: Path
) -> _SessionFiles | str:
    """Score a session, or say why that failed."""
    try:
        scored = score_session(folder, options, task)
    except (InputError, OSError) as error:
        return str(error)
    except Exception as error:  # a lab's own scorer may raise anything
        return f"Scoring failed: {error!r}"
    report = None
    with contextlib.suppress(InputError):
        report = write_derived(scored).report
    files = {name: text.encode() for name, text in scored.tables.items()}
    return _SessionFiles(json.loads(to_json(scored.result.plain())), _copy(files, scratch), report)


def _copy(files: Mapping[str, bytes], scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for name in files.keys() & {table.file for table in SHARED}:
        (folder / name).write_bytes(files[name])
    return folder


def _entry(source: str, folder: Path, opened: _Opened, found: _SessionFiles) -> Entry:
    def trials() -> pd.DataFrame:
        rows = pd.read_csv(found.tables / TRIALS.file, keep_default_na=False, na_values=[""])
        return rows[(rows["status"] == "completed") & ~rows["practice"].astype(bool)]

    header, kind = opened.header, opened.kind
    scored = SessionResult.from_plain(found.plain, kind.result_model)
    with (folder / EVENTS).open("rb") as log:
        log_start, log_bytes = log.read(80), log.seek(0, os.SEEK_END)
    simulation = SIMULATED_GAZE if header.truth is None else SIMULATED
    return Entry(
        source=source,
        participant=scored.participant,
        visit=str(header.visit),
        began=header.created,
        result=scored.values,
        trials=trials,
        parts=scored.parts,
        gaze_measures=scored.gaze_measures,
        review_reasons=scored.review_reasons,
        task=header.task,
        paradigm=kind,
        origin=simulation if header.simulated else REAL,
        folder=Folder(folder, header, scored, found.tables, found.report, log_bytes, log_start),
    )
