"""Finds recordings, and gives each to the reader of its kind."""

import gzip
import lzma
import os
import tempfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from gazespan.core.errors import InputError
from gazespan.gaze.recordings.asc import looks_like_asc, read_asc
from gazespan.gaze.recordings.edf_library import MAGIC
from gazespan.gaze.recordings.edf_samples import read_edf
from gazespan.gaze.recordings.recording import Recording

MAX_FILE_MB = 500

_EYELINK = (".edf", ".asc")
_PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_CORES = min(os.cpu_count() or 1, 4)  # each holds a file in memory


def recording_files(path: Path, tables: bool = False) -> list[Path]:
    """The file at `path`, or that folder's EyeLink files, or else its tables.

    With `tables`, only those are taken. An EDF that has been converted is read only once, and so
    is a file that has been unpacked.
    """
    if not path.is_dir():
        return [path]
    shown = [each for each in path.iterdir() if not each.name.startswith((".", "~$"))]
    shown.sort(key=lambda each: (each == _unpacked(each), each))

    def of_kinds(suffixes: Sequence[str]) -> list[Path]:
        by_stem = {
            _unpacked(each).stem.casefold(): each
            for suffix in suffixes
            for each in shown
            if _unpacked(each).suffix.lower() == suffix
        }
        return sorted(by_stem.values())

    if not tables and (files := of_kinds(_EYELINK)):
        return files
    from gazespan.tables.files import SUFFIXES  # pandas is slow to load

    if files := sorted({file for suffix in SUFFIXES for file in of_kinds([suffix])}):
        return files
    kinds = "tables" if tables else ".asc or .edf files, and no tables"
    raise InputError(f"{path} holds no {kinds}. Give the folder that they are in.")


def recordings_below(path: Path) -> list[str]:
    """The EyeLink files in a folder's subfolders. They are not read, since they may be copies."""
    below = (each for each in path.glob("[!.]*/**/[!.]*") if each.is_file())
    found = (each for each in below if _unpacked(each).suffix.lower() in _EYELINK)
    return sorted(each.relative_to(path).as_posix() for each in found)


def read_ahead(
    files: Sequence[Path], columns: Mapping[str, str], px_per_deg: float | None
) -> Iterator[Future[Recording]]:
    """Call `read_recording` on a few of the `files` at a time, so that no more are in memory."""
    at_once = min(_CORES, len(files))
    with ThreadPoolExecutor(at_once) as pool:
        waiting: deque[Future[Recording]] = deque()
        for path in files:
            waiting.append(
                pool.submit(read_recording, path, columns, px_per_deg, _CORES // at_once)
            )
            if len(waiting) > at_once:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()


def read_recording(
    path: Path,
    columns: Mapping[str, str] | None = None,
    px_per_deg: float | None = None,
    cores: int = 1,
) -> Recording:
    """Read one recording. Raises InputError for one that is damaged, or of another kind.

    Parameters
    ----------
    path
        An ASC file, an EDF or a table of samples. It may be packed as .gz or .xz.
    columns
        A table's column for each role that has another name there.
    px_per_deg
        The pixels to a degree, in place of the file's own.
    cores
        How many may share the work on a large EDF.
    """
    content, plain = _content(path), _unpacked(path)
    is_edf = content.startswith(MAGIC)
    if is_edf or plain.suffix.lower() in _EYELINK or looks_like_asc(content[:100_000]):
        if columns:
            raise InputError(f"--column is for a table, but {path} is an EyeLink's own file.")
        read = read_edf(content, path, cores) if is_edf else read_asc(content, path)
    else:
        from gazespan.gaze.recordings.sample_table import read_sample_table  # loads pandas

        with tempfile.TemporaryDirectory() as folder:
            if plain != path:
                (plain := Path(folder, plain.name)).write_bytes(content)
            read = replace(read_sample_table(plain, columns or {}), path=path)
    known = [block.px_per_deg for block in read.blocks if block.px_per_deg]
    usual = median(known) if known else None  # for a block that has lost its END
    for block in read.blocks:
        block.px_per_deg = px_per_deg or block.px_per_deg or usual
    return read


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _PACKED else path


def _content(path: Path) -> bytes:
    limit, content = MAX_FILE_MB * 1_000_000, b""
    try:
        if (size := path.stat().st_size) <= limit:
            with _PACKED.get(path.suffix.lower(), open)(path, "rb") as file:
                size = len(content := file.read(limit + 1))
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError):
        raise InputError(f"{path} cannot be unpacked, and may be cut. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if size > limit:
        raise InputError(
            f"{path} is over {MAX_FILE_MB} MB, the limit for a recording. "
            "Split it between trials, after an END line if it has them, and give each part."
        )
    return content
