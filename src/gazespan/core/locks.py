"""Keeps two copies of gazespan apart. The system frees a lock if its process dies."""

import contextlib
import os
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from gazespan.core.errors import InputError


@contextlib.contextmanager
def exclusively(lock_file: Path, what: object, may_nest: bool = False) -> Iterator[None]:
    """Refuse at once if `what` is in use. With `may_nest`, this process may hold it already."""
    from filelock import FileLock, Timeout  # too slow to load for --help

    try:
        lock = FileLock(lock_file, timeout=0, is_singleton=may_nest).acquire()
    except Timeout as error:
        raise InputError(
            f"{what} is in use by another gazespan. Let that one finish, or close it."
        ) from error
    with lock:
        yield


@contextlib.contextmanager
def sole_use_of_rig() -> Iterator[None]:
    """A second window would cover the task, and a second connection would disturb its tracker.

    The lock is not in the lab folder, which several rigs may share over a network.
    """
    seat = zlib.crc32(os.fsencode(f"{Path.home()} {os.environ.get('DISPLAY')}"))
    with exclusively(Path(tempfile.gettempdir(), f"gazespan-{seat}.lock"), "This rig", True):
        yield
