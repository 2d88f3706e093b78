"""Gives a participant a folder and a condition, and makes the session's header and plan."""

import contextlib
import platform
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import differences
from gazespan.core.records import Header, Plan, Visit
from gazespan.core.rig import Rig
from gazespan.core.samples import SAMPLE
from gazespan.core.streams import Stream, stream
from gazespan.core.words import listed, some
from gazespan.lab.tasks import ParadigmType, Task, built_in_paradigm, paradigm_name
from gazespan.store.identity import checked_id, person
from gazespan.store.layout import HEADER, is_session
from gazespan.store.reader import StoredSession, read_header, read_session
from gazespan.store.writer import timestamp
from gazespan.tables.roster import find_roster

SIMULATED_TRACKERS = ("mock", "mouse", "replay")
_PACKAGES = ("gazespan", "psychopy-lib", "numpy", "numba", "sr-research-pylink")


@dataclass(frozen=True)
class Part:
    """A session that is about to run, alone or in a battery. `header.rig` is today's rig."""

    task: Task
    header: Header
    plan: Plan
    folder: Path
    notes: Sequence[str] = ()  # for the experimenter
    resumes: StoredSession | None = None  # a new one is not on disk until the rig is ready


def new_seed() -> int:
    return secrets.randbits(48)  # exact as a JSON number, in R and JavaScript too


def resolve_id(typed: str, out: Path) -> str:
    """Check an ID, and spell it as the roster or this person's folder in `out` already does."""
    participant = checked_id(typed)
    if roster := find_roster(out, covariates=False):
        participant = checked_id(roster.spelling(participant))
    folders = sorted(path.name for path in out.glob("*") if path.is_dir())
    return next((name for name in folders if person(name) == person(participant)), participant)


def place_for(
    within: Path,
    visit: Visit,
    protocol_name: str,
    protocol: dict[str, Any],
    planned: Sequence[Part] = (),
) -> Path:
    """Choose a session's folder `within` a participant's folder for its task.

    A visit's first protocol has the plain name, and any other adds its own.
    """
    plain, named = within / f"visit-{visit}", within / f"visit-{visit}_{protocol_name}"
    first = next((each.header for each in planned if each.folder == plain), None)
    with contextlib.suppress(InputError):
        first = first or read_header(plain)
    another = (
        first
        and (first.protocol_name or first.task) != protocol_name
        and differences(first.protocol, protocol)
    )
    return named if another or named.exists() else plain


def _folder_for(
    out: Path, participant: str, task: Task, visit: Visit, planned: Sequence[Part] = ()
) -> Path:
    protocol = task.protocol.model_dump(mode="json")
    return place_for(out / participant / task.name, visit, task.protocol_name, protocol, planned)


def unfinished_session(
    out: Path, participant: str, task: Task, visit: Visit
) -> StoredSession | None:
    """Find an unfinished session of this visit and protocol, or else of another visit."""
    own = _folder_for(out, participant, task, visit)
    folders = (path.parent for path in own.parent.glob(f"visit-*/{HEADER}"))
    for folder in sorted(folders, key=lambda each: each != own):
        try:
            session = read_session(folder)
            if not session.finished and (folder == own or session.header.visit != visit):
                return session
        except InputError as error:
            if folder == own:  # another visit's damage stops nothing
                raise InputError(f"{error} To start afresh, use another --visit.") from error
    return None


def as_battery(sessions: Sequence[Part]) -> list[Part]:
    """Have each session's header list them all, so that any of them leads to the rest."""
    folders = ["/".join(each.folder.parts[-2:]) for each in sessions] if len(sessions) > 1 else []
    return [
        replace(each, header=each.header.model_copy(update={"battery": folders}))
        for each in sessions
    ]


def battery_of(session: StoredSession) -> tuple[list[StoredSession], list[str]]:
    """The sessions of its battery, or itself alone; and the names of those that are not there."""
    own, members, lacking = session.folder.resolve(), [], []
    if "/".join(own.parts[-2:]) not in session.header.battery:
        return [session], []
    for name in session.header.battery:
        if (folder := own.parents[1] / name) == own:
            members.append(session)
        elif is_session(folder) and _battery_key(folder) == _battery_key(own):
            members.append(read_session(folder))
        else:
            lacking.append(name)
    return members, lacking


def _battery_key(folder: Path) -> tuple[str, list[str]]:
    """Everyone's battery has the same folders, so the ID as first typed tells them apart."""
    header = read_header(folder)
    return header.participant, header.battery


def enrol(
    tasks: Sequence[Task],
    rig: Rig,
    out: Path,
    participant: str,
    visit: Visit,
    tracker: str,
    seed: int | None,
) -> list[Part]:
    """Plan a person's session, or a battery of several.

    Parameters
    ----------
    tasks, rig, tracker
        What to run, and on what.
    out
        The data folder.
    participant, visit
        An ID from `resolve_id`, and the visit's number or name.
    seed
        For the trials. None draws a new one.
    """
    parts: list[Part] = []
    for task in tasks:
        folder = _folder_for(out, participant, task, visit, parts)
        if any(each.folder == folder for each in parts):
            raise InputError(f"The protocol {task.source.name} is given twice. Give it once.")
        if folder.exists():
            raise InputError(
                f"{folder} already exists, and is never overwritten. For a later visit, pass "
                f"--visit {visit + 1 if isinstance(visit, int) else 'NAME'}; for someone else, "
                "check the ID."
            )
        earlier = earlier_sessions(out, task.name, task.paradigm, tracker in SIMULATED_TRACKERS)
        condition = _condition_for(person(participant), task, earlier, out)
        header, plan = plan_session(task, rig, participant, visit, tracker, condition, seed)
        same_task = [before for _, before in earlier if before.task == task.name]
        notes = list(_likely_mistakes(folder, header, same_task))
        parts.append(Part(task, header, plan, folder, notes))
    return as_battery(parts)


def _condition_for(who: str, task: Task, earlier: list[tuple[str, Header]], out: Path) -> int:
    """A person keeps their earlier condition, or gets their group's least used."""
    conditions, choices = conditions_of(earlier), range(task.build().n_conditions)
    if conditions.get(who) in choices:
        return conditions[who]
    groups = roster.groups if (roster := find_roster(out, covariates=False)) else {}
    own, used = groups.get(who), Counter(conditions.values())
    in_group = Counter(each for name, each in conditions.items() if groups.get(name) == own)
    return min(choices, key=lambda choice: (in_group[choice], used[choice]))


def _likely_mistakes(folder: Path, header: Header, earlier: Sequence[Header]) -> Iterator[str]:
    """Notes on a new session, given the `earlier` ones of its task."""
    who, task, visit = header.participant, header.task, header.visit
    earlier = [each for each in earlier if each.protocol_name == header.protocol_name] or earlier
    visits = sorted({str(each.visit) for each in earlier})
    if folder.with_name(f"visit-{visit}").exists():
        yield f"{who} has done {task} at this visit, under another protocol."
    if isinstance(visit, str) and visits and visit not in visits:
        yield f"Nobody has had a visit '{visit}' yet; there are {listed(visits)}."
    if earlier and (changed := differences(earlier[-1].protocol, header.protocol)):
        yield (
            f"The protocol has changed since the last {task} session here: {some(changed)}. "
            "A study analyses it apart, unless only its wording, keys or set-up changed."
        )
    if isinstance(visit, int) and visit > 1 and not folder.with_name(f"visit-{visit - 1}").exists():
        yield f"{who} has no visit {visit - 1} of {task}. Is the ID right?"


def plan_session(
    task: Task,
    rig: Rig,
    participant: str,
    visit: Visit,
    tracker: str,
    condition: int,
    seed: int | None,
    truth: dict[str, Any] | None = None,
) -> tuple[Header, Plan]:
    """Check the task, and make a session's header and plan. `truth` is a simulated person's."""
    paradigm = task.build(condition)
    task.protocol.require_sensible(rig.screen)
    paradigm.check(rig.screen)
    if paradigm.protocol.requires_gaze() and tracker == "none":
        raise InputError(
            "This protocol has fixation control, which needs a tracker. "
            "Use one, or set enabled = false under [fixation]."
        )
    task.load_experiment()  # a script that does not load is found out before anything is written
    seed = new_seed() if seed is None else seed
    header = Header(
        session_id=secrets.token_hex(8),
        participant=participant,
        task=task.name,
        paradigm=paradigm_name(task.paradigm),
        visit=visit,
        created=timestamp(),
        simulated=tracker in SIMULATED_TRACKERS,
        truth=truth,
        tracker=tracker,
        seed=seed,
        condition=condition,
        protocol=task.protocol.model_dump(mode="json"),
        rig=rig,
        script=str(task.script),
        stimulus_hashes={file.path: file.sha256 for file in task.protocol.files()},
        versions=versions(),
        protocol_name=task.protocol_name,
        gaze_record=[(name, kind) for name, kind, *_ in SAMPLE.descr],
    )
    # With the visit in the stream, even a fixed seed gives a later visit fresh trials.
    return header, paradigm.design(stream(seed, Stream.DESIGN, visit))


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def conditions_of(sessions: list[tuple[str, Header]]) -> dict[str, int]:
    """Each person's first condition."""
    return {name: header.condition for name, header in reversed(sessions)}


def earlier_sessions(
    out: Path, task: str, kind: ParadigmType | None, simulated: bool
) -> list[tuple[str, Header]]:
    """List them oldest first. A paradigm's tasks share a condition, so keys never swap sides."""
    found = []
    for path in out.glob(f"*/*/visit-*/{HEADER}"):
        with contextlib.suppress(InputError):  # one damaged session must not stop the lab
            header = read_header(path.parent)
            related = header.task == task or (kind and built_in_paradigm(header) is kind)
            if related and header.simulated == simulated:
                found.append((person(path.parents[2].name), header))
    return sorted(found, key=lambda pair: pair[1].created)
