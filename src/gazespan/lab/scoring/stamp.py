"""Whether a session's derived/ is what scoring it again would make."""

import hashlib
import json
import re
import uuid
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gazespan.core.records import Header
from gazespan.core.scoring import ScoringOptions
from gazespan.lab.scoring.session_tables import TABLES
from gazespan.lab.tasks import OWN, ParadigmType, paradigm_name
from gazespan.store.layout import DERIVED, RAW_FILES, filed_under

SCORING_VERSION = 17  # raise it when a change alters anything in derived/
SCORES, REPORT = "scores.json", "report.html"
STAMPED = (*(table.file for table in TABLES), REPORT)


def stored_result(
    folder: Path, header: Header, kind: ParadigmType, given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, bytes]] | None:
    """Return the entry in scores.json and the files beside it, if they are current.

    The contents are those that were checked. Another command may replace the files at any time.
    """
    try:
        stored = json.loads((folder / DERIVED / SCORES).read_bytes())
        (result,), stamp = stored["results"], stored["stamp"]
        paths = (folder / DERIVED / name for name in STAMPED)
        files = {path.name: path.read_bytes() for path in paths if path.exists()}
    except (OSError, ValueError, KeyError, TypeError):
        return None
    inputs = inputs_of(folder, header, kind, kind.options_model.among(given))
    return (result, files) if stamp == stamp_of(inputs, result, files.values()) else None


def stamp_of(inputs: bytes, result: dict[str, Any], files: Iterable[bytes]) -> str:
    """Hash a scoring's inputs, its result, and its files in the order of `STAMPED`."""
    checksums = [zlib.crc32(content) for content in files]
    return hashlib.sha256(inputs + json.dumps([result, checksums]).encode()).hexdigest()


def inputs_of(folder: Path, header: Header, kind: ParadigmType, options: ScoringOptions) -> bytes:
    """Describe all that a session's result depends on."""
    # A lab's own scorer may depend on any module or file, so its results never count as current.
    own = paradigm_name(kind) == OWN and uuid.uuid4().hex
    hashed = [folder / name for name in RAW_FILES] + ([Path(options.aois)] if options.aois else [])
    # A file that is missing is reported by its reader, with more help than we could give here.
    contents = [path.is_file() and _checksum(path) for path in hashed]
    # An EDF that has arrived, a sync client's copy, or a move to another participant's folder.
    others = [(p.name, p.stat().st_size) for p in sorted(folder.glob("[!.]*")) if p.is_file()]
    place = filed_under(folder, header.task, header.visit)
    versions = SCORING_VERSION, own
    return json.dumps(
        [contents, others, place, versions, asdict(replace(options, pool=()))]
    ).encode()


def _checksum(path: Path) -> int:
    """CRC-32 misses one change in four billion, and reads a study's gigabytes fastest."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(2**18):
            crc = zlib.crc32(chunk, crc)
    return crc


def remove_derived(folder: Path) -> None:
    """Delete what scoring wrote in a session's derived/, and leave the lab's own files."""
    for path in folder.glob(f"{DERIVED}/*"):
        # A file that was held open has a newer one beside it, with the time in its name.
        if re.sub(r"-\d{8}-\d{6}", "", path.name) in (SCORES, *STAMPED):
            path.unlink()
