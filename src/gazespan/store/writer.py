"""Writes a session's raw files, which only ever grow."""

import contextlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from gazespan.core.errors import InputError
from gazespan.core.locks import exclusively
from gazespan.core.records import Attempt, GazeSpan, Header, Plan
from gazespan.core.samples import SAMPLE, Samples
from gazespan.core.settings import sha256
from gazespan.store.layout import EVENTS, GAZE, HEADER, PLAN
from gazespan.store.reader import gaze_checksum, read_events

# Stop while there is still room for the trial to come, the tracker's file being fetched later.
MIN_FREE_BYTES = 20_000_000


class DiskError(InputError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"Cannot write to {folder}: {cause}. The trials already stored are safe. "
            f'Free some space or mend the drive, then run: gazespan resume "{folder}"'
        )


def timestamp() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def locked(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Lock a session's folder against other processes."""
    if not folder.is_dir():  # the lock would make it, and so bar that ID's next session
        raise InputError(f"{folder} is no longer there.")
    return exclusively(folder / ".lock", folder)


def create_session(folder: Path, header: Header, plan: Plan) -> None:
    """The folder appears whole or not at all."""
    temporary = folder.with_name(f".new-{uuid.uuid4().hex[:8]}")
    try:
        temporary.mkdir(parents=True)
        _append(temporary / PLAN, plan.model_dump_json().encode())
        header = header.model_copy(update={"plan_sha256": sha256(temporary / PLAN)})
        _append(temporary / HEADER, header.model_dump_json(indent=1).encode())
        _append(temporary / EVENTS, b"")
        _append(temporary / GAZE, b"")
        temporary.rename(folder)  # fails, on every system, if a session is there
    except OSError as error:
        shutil.rmtree(temporary, ignore_errors=True)
        if folder.exists():
            raise InputError(f"{folder} already exists. Choose another visit or ID.") from error
        raise InputError(
            f"Cannot create {folder}: {error.strerror}. Free some space, or choose another --out."
        ) from error


def _append(path: Path, data: bytes, sync: bool = True) -> None:
    with path.open("ab") as file:
        file.write(data)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def as_line(values: object) -> bytes:
    """One line of JSON. A script's values may be numpy's, a Path, or NaN, which becomes null."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    # pydantic's own writer refuses a path that is not valid Unicode, which Linux allows.
    plain_values = to_jsonable_python(values, inf_nan_mode="null", fallback=plain)
    return json.dumps(plain_values, separators=(",", ":")).encode() + b"\n"


class SessionWriter:
    """Use it inside `locked(folder)`. It first sets aside whatever a crash left half written."""

    def __init__(self, folder: Path, sync: bool = True) -> None:
        """Without `sync`, a trial outlives a crash of the program, but not a power cut."""
        self.folder, self._sync = folder, sync
        self._failure: OSError | None = None
        lengths = [length for _, length in read_events(folder / EVENTS)]
        self._lines = len(lengths)
        self.gaze_records = (folder / GAZE).stat().st_size // SAMPLE.itemsize
        with self._writing():
            self._set_aside(folder / GAZE, self.gaze_records * SAMPLE.itemsize)
            self._set_aside(folder / EVENTS, sum(lengths))
            if lengths and not (folder / EVENTS).read_bytes().endswith(b"\n"):
                _append(folder / EVENTS, b"\n")

    def log(self, event: str, *, sync: bool = True, **fields: Any) -> None:
        line = {"line": self._lines + 1, "event": event, "at": timestamp(), **fields}
        with self._writing():
            _append(self.folder / EVENTS, as_line(line), sync and self._sync)
            self._lines += 1

    def begin(self, attempt: Attempt) -> None:
        """Note that a trial is about to start: if nothing follows, it was interrupted."""
        if shutil.disk_usage(self.folder).free < MIN_FREE_BYTES:
            raise DiskError(self.folder, "the disk is all but full")
        self.log("begin", sync=False, **attempt.model_dump(exclude_defaults=True))

    def store_gaze(self, samples: Samples, until: float, rate_hz: float) -> GazeSpan:
        """Call this before the trial's line is written, so that no line points at lost gaze."""
        with self._writing():
            _append(self.folder / GAZE, samples.tobytes(), self._sync)
        first, self.gaze_records = self.gaze_records, self.gaze_records + len(samples)
        crc32 = gaze_checksum(samples, until)
        return GazeSpan(first=first, count=len(samples), crc32=crc32, rate_hz=rate_hz)

    def store(self, attempt: Attempt) -> None:
        self.log("trial", **attempt.model_dump(exclude={"original_response"}))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """Refuse to write after a failed write, which would leave a torn record mid-file."""
        if self._failure:
            raise DiskError(self.folder, self._failure.strerror)
        self._failure = OSError(0, "a write was cut short")
        try:
            yield
        except OSError as error:
            self._failure = error
            raise DiskError(self.folder, error.strerror) from error
        self._failure = None

    @staticmethod
    def _set_aside(path: Path, whole_bytes: int) -> None:
        with path.open("r+b") as file:
            file.seek(whole_bytes)
            if torn := file.read():
                kept = path.with_name(f"{path.name}.torn-{whole_bytes}-{zlib.crc32(torn):08x}")
                kept.unlink(missing_ok=True)  # the same bytes, from an attempt that failed
                _append(kept, torn)
                file.truncate(whole_bytes)
