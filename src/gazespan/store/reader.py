"""Reads a session's raw files, and names the place of any damage. It never writes."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from gazespan.core.errors import InputError
from gazespan.core.records import FORMAT_VERSION, Attempt, Header, Item, Plan
from gazespan.core.rig import Rig
from gazespan.core.samples import NO_SAMPLES, SAMPLE, Samples, as_bytes
from gazespan.store import strays
from gazespan.store.events import model_of
from gazespan.store.identity import person
from gazespan.store.layout import EVENTS, GAZE, HEADER, PLAN, filed_under, is_session

Event = dict[str, Any]
# The hashes of the scripts that came with format 1, with either kind of line end.
_FORMAT_1_SCRIPTS = "1fd218be 2a3329a8 4f7ddb7a 5c14f40c 7229b883 a006704b e5431c37 f29636df"
R = TypeVar("R", bound=BaseModel)


class DamagedSession(InputError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} is damaged: {problem}. Restore it from a backup.")


@dataclass(frozen=True)
class StoredSession:
    """A session with its corrections applied. `read_session` makes one.

    Parameters
    ----------
    folder, header, plan
        Where it lies, and what its session.json and plan.json hold.
    attempts
        Every trial that was begun, in order, with practice and aborted ones.
    events
        The log's other lines, each with the number of `trials_before` it.
    rigs
        The rig of each segment. Each resumption begins a new segment.
    notes
        On stray files, or a folder that is out of place.
    doubts
        Signs that the files of two sessions are mixed.
    """

    folder: Path
    header: Header
    plan: Plan
    attempts: list[Attempt]
    events: list[Event]
    rigs: dict[int, Rig] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    # The trials whose samples have passed their checksum. Scoring reads each several times.
    _checked: set[int] = field(default_factory=set, repr=False, compare=False)

    def rig_of(self, attempt: Attempt) -> Rig:
        """The rig that an `attempt` ran on: the header's, unless it was resumed on another."""
        return self.rigs.get(attempt.segment, self.header.rig)

    @property
    def latest_rig(self) -> Rig:
        return self.rigs[max(self.rigs)] if self.rigs else self.header.rig

    @property
    def rig_changes(self) -> list[tuple[int, list[str]]]:
        """The first trial after each change of rig, and what changed."""
        changed = (event for event in self.logged("segment") if event.get("rig_changes"))
        return [(event["trials_before"] + 1, event["rig_changes"]) for event in changed]

    @property
    def finished(self) -> bool:
        last = max((attempt.trial for attempt in self.attempts if not attempt.practice), default=0)
        return any(event["trials_before"] >= last for event in self.logged("finish"))

    @property
    def n_done(self) -> int:
        """The planned trials that are over, answered in time or not."""
        return sum(attempt.done for attempt in self.attempts)

    @property
    def n_planned(self) -> int:
        """A script may choose its blocks as it goes, so a finished session has what it began.

        One that stops once it has enough no longer needs the repeats that were still to come.
        """
        last = {(a.block, a.slot): a for a in self.attempts if not a.practice}
        if not self.finished:
            return max(len(last), self.plan.n_trials)
        return sum(
            a.done or not (a.replacement or a.status == "interrupted") for a in last.values()
        )

    @property
    def scripts(self) -> dict[str, str]:
        """The version of each script that ran, by its hash: "" for an unedited bundled one."""
        versions: dict[str, str] = {}
        for segment in self.logged("segment"):
            digest = segment["script_sha256"][:8]
            unrecorded = "" if digest in _FORMAT_1_SCRIPTS.split() else digest
            version = segment.get("script_version", unrecorded)
            # A long version also covers imported files, which may have changed. A short one that
            # differs for the same file is only an earlier release's name for it.
            if len(versions.get(digest, "")) > len(digest) and versions[digest] != version:
                digest += f"-{segment['segment']}"
            versions[digest] = version
        return versions

    @property
    def scored(self) -> list[Attempt]:
        """The completed attempts, without practice."""
        return [attempt for attempt in self.attempts if attempt.scored]

    @property
    def shown_again(self) -> set[int]:
        """The trials whose display was, or may have been, seen in an attempt that was cut short."""
        seen: dict[tuple[str, int], list[Item]] = {}
        again = set()
        for attempt in self.attempts:
            earlier = seen.setdefault((attempt.block, attempt.slot), [])
            if attempt.item in earlier:
                again.add(attempt.trial)
            was_seen = attempt.was_cut_by_crash or any(phase.aois for phase in attempt.phases)
            if was_seen and attempt.status in ("aborted", "interrupted"):
                earlier.append(attempt.item)
        return again

    @property
    def unfetched(self) -> list[str]:
        """The tracker's own files that are not in the folder yet."""
        names = [event["name"] for event in self.logged("tracker_file")]
        present = {path.name.casefold() for path in self.folder.iterdir()}
        return [name for name in names if name.casefold() not in present]

    def logged(self, kind: str) -> list[Event]:
        """The events of one `kind`, such as "calibration"."""
        return [event for event in self.events if event["event"] == kind]

    def samples(self, attempt: Attempt) -> Samples:
        """One `attempt`'s gaze, checked against what was written."""
        span = attempt.gaze
        if span is None:
            return NO_SAMPLES
        start = span.first * SAMPLE.itemsize
        samples = np.fromfile(self.folder / GAZE, SAMPLE, span.count, offset=start)
        if attempt.trial in self._checked and len(samples) == span.count:
            return samples
        if gaze_checksum(samples, attempt.phases[-1].offset) != span.crc32:
            raise DamagedSession(
                self.folder / GAZE,
                f"trial {attempt.trial}'s samples, bytes {start} to {start + samples.nbytes}, "
                "are not those that were written",
            )
        self._checked.add(attempt.trial)
        return samples


def gaze_checksum(samples: Samples, until: float) -> int:
    return zlib.crc32(as_bytes(samples).compress(samples["time_s"] < until, axis=0).data)


def read_header(folder: Path) -> Header:
    """session.json as first written; `read_session` also applies a corrected ID."""
    path = folder / HEADER
    if not is_session(folder):
        raise InputError(
            f"{folder} is not a session: it has no {HEADER}. "
            "Give a folder such as data/P01/TASK/visit-1."
        )
    values = _json(path)
    version = values.get("format_version") if isinstance(values, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, and this gazespan reads up to "
            f"{FORMAT_VERSION}. Upgrade gazespan; the session was not touched."
        )
    return _record(Header, values, path, "")


def read_session(folder: Path | str) -> StoredSession:
    """Read a session of any released format. Damage raises an InputError that names its place.

    Parameters
    ----------
    folder
        Such as data/P01/TASK/visit-1.
    """
    folder = Path(folder)
    header = read_header(folder)
    notes = list(strays.stale_copies(folder))
    plan = _record(Plan, _json(folder / PLAN), folder / PLAN, "")
    attempts: dict[int, Attempt] = {}
    events, rigs = [], {}
    for event, _ in read_events(folder / EVENTS):
        place = f"line {event['line']}, "
        _record(model_of(event), event, folder / EVENTS, place)
        if event["event"] in ("begin", "trial"):
            # A trial's own line replaces its "begin", which describes it as interrupted.
            attempt = _record(Attempt, event, folder / EVENTS, place)
            attempts[attempt.trial] = attempt
            if attempt.trial != len(attempts):
                raise DamagedSession(
                    folder / EVENTS, f"{place}trial {attempt.trial} is out of turn"
                )
            continue
        events.append(event | {"trials_before": len(attempts)})
        try:
            if event["event"] == "correction":
                attempts[event["trial"]] = attempts[event["trial"]].corrected(event["response"])
            elif event["event"] == "rename" or _rename_was_made(event, header, folder):
                header = header.model_copy(update={"participant": event["participant"]})
            elif event["event"] == "segment" and "rig" in event:
                rigs[event["segment"]] = _record(Rig, event["rig"], folder / EVENTS, place)
        except (KeyError, AssertionError) as error:
            raise DamagedSession(folder / EVENTS, f"{place}{error} is unknown") from error
    segments = [event for event in events if event["event"] == "segment"]
    strays.require_one_session(folder, header, segments)
    stored = _within_gaze_file(list(attempts.values()), events, folder / GAZE)
    notes += strays.misfiled(folder, header)
    doubts = list(strays.doubts(header, segments))
    return StoredSession(folder, header, plan, stored, events, rigs, notes, doubts)


def _rename_was_made(event: Event, header: Header, folder: Path) -> bool:
    """An interrupted rename counts as made if the folder was moved."""
    if event["event"] != "rename_begun":
        return False
    owner = filed_under(folder, header.task, header.visit)
    return person(owner or "") == person(event["participant"])


def read_events(path: Path) -> Iterator[tuple[Event, int]]:
    """Each whole line, and its length in bytes. A crash may have left part of one more."""
    lines = _bytes(path).splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line)
            numbered, _ = event["line"], event["event"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            # A power cut can also leave zeros where the last line's bytes should be.
            if number == len(lines) and (not line.endswith(b"\n") or b"\0" in line):
                break
            raise DamagedSession(path, f"line {number} cannot be read") from error
        if numbered != number:
            raise DamagedSession(path, f"line {number} was written as line {numbered}")
        yield event, len(line)


def _within_gaze_file(attempts: list[Attempt], events: list[Event], path: Path) -> list[Attempt]:
    """Allow for a torn last record, which lies after its trial's end; more than that is damage."""
    if not path.is_file():
        raise DamagedSession(path, "it is missing")
    records = path.stat().st_size // SAMPLE.itemsize
    ends = {e["segment"] - 1: e["gaze_first"] for e in events if e["event"] == "segment"}
    for index, attempt in enumerate(attempts):
        if span := attempt.gaze:
            end = min(records, ends.get(attempt.segment, records))
            if span.first + span.count > end + 1:
                raise DamagedSession(
                    path,
                    f"it ends at byte {end * SAMPLE.itemsize}, before trial {attempt.trial}'s"
                    " samples do",
                )
            if span.first + span.count > end:
                shorter = span.model_copy(update={"count": max(0, span.count - 1)})
                attempts[index] = attempt.model_copy(update={"gaze": shorter})
    return attempts


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DamagedSession(path, f"it cannot be read ({error.strerror})") from error


def _json(path: Path) -> Any:
    try:
        return json.loads(_bytes(path))
    except (ValueError, RecursionError) as error:
        raise DamagedSession(path, str(error)) from error


def _record(model: type[R], values: Any, path: Path, place: str) -> R:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise DamagedSession(path, f"{place}{name}: {first['msg']}") from error
