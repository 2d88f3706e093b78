"""The EDF: its name on the host, and its way into the session folder."""

from __future__ import annotations

import filecmp
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gazespan.core.errors import TrackerError
from gazespan.devices.eyelink.link import Link

_LEGAL_NAME = re.compile(r"\w{1,8}\.edf", re.ASCII | re.IGNORECASE)
_YEAR_2020_MS = 1_577_836_800_000
_DESTINATION_IS_A_PATH = 6


def new_name(previous: str | None) -> str:
    """The millisecond, in base 36. The host cannot be asked which names are taken."""
    moment = time.time_ns() // 1_000_000 - _YEAR_2020_MS
    if previous:
        moment = max(moment, int(Path(previous).stem, 36) + 1)
    return f"{np.base_repr(moment % 36**8, 36):0>8}.edf"


def open_file(link: Link, name: str) -> None:
    link.go_offline()
    with link.asked_to(f"open {name}") as eyelink:
        if code := eyelink.openDataFile(name.upper()):
            raise link.failure(f"open {name}", f"code {code}; is its disk full?")
    link.offer("add_file_preamble_text 'RECORDED BY gazespan'")


def close_file(link: Link) -> None:
    with link.asked_to("close its file") as eyelink:
        eyelink.setOfflineMode()
        link.pylink.pumpDelay(500)  # for the host to finish writing
        eyelink.closeDataFile()


def receive(link: Link, name: str, folder: Path) -> int:
    """Copy a closed file and return its size. It gets its name only once it is whole."""
    if not _LEGAL_NAME.fullmatch(name):
        raise TrackerError(f"{name!r} cannot be the name of a file on an EyeLink.")
    final = folder / name
    with TemporaryDirectory(prefix=".receiving-", dir=folder) as scratch:
        partial = Path(scratch, name).resolve()
        with link.asked_to(f"send {name}") as eyelink:
            size = eyelink.receiveDataFile(name.upper(), str(partial), _DESTINATION_IS_A_PATH)
        arrived = partial.stat().st_size if partial.exists() else 0
        if size <= 0 or arrived != size:
            cause = f"{arrived} of {size} bytes arrived" if size > 0 else f"code {size}"
            raise link.failure(f"send {name}", cause)
        if not final.exists():
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.rename(final)
        elif not filecmp.cmp(partial, final, shallow=False):
            raise TrackerError(
                f"{final} is there already, and differs from the Host PC's file. "
                "Move it elsewhere, then fetch again."
            )
    return int(size)
