"""Where sessions lie: <out>/<participant>/<task>/visit-<n>/."""

import os
from dataclasses import dataclass, field
from pathlib import Path

HEADER, PLAN, EVENTS, GAZE = "session.json", "plan.json", "events.jsonl", "gaze.bin"
RAW_FILES = (HEADER, PLAN, EVENTS, GAZE)
DERIVED = "derived"
VIEWER = f"{DERIVED}/viewer"  # the files that an EDF names for Data Viewer
STUDY = "study"  # a study's output, beside the participants' folders
STUDY_MANIFEST = ".gazespan-study.json"  # the digests of a study's files, as they were written


@dataclass
class Found:
    sessions: list[Path] = field(default_factory=list)  # those that have lost a file included
    unreadable: dict[Path, str] = field(default_factory=dict)  # places that may hold more, and why


def session_folder(out: Path, participant: str, task: str, visit: int | str) -> Path:
    return out / participant / task / f"visit-{visit}"


def filed_under(folder: Path, task: str, visit: int | str) -> str | None:
    """The participant whose folder a session lies in. None if it lies outside a data folder."""
    parts = folder.resolve().parts
    # A visit's second protocol of one task has its name after an underscore.
    filed = len(parts) > 3 and (parts[-2], parts[-1].partition("_")[0]) == (task, f"visit-{visit}")
    return parts[-3] if filed else None


def find_sessions(root: Path) -> Found:
    """Every session at or below `root`. Links are followed, and no folder is listed twice."""
    found, visited, starts = Found(), set(), [root]

    def note(error: OSError) -> None:
        found.unreadable[Path(error.filename)] = f"It cannot be read ({error.strerror})."

    for start in starts:  # links come last, so that a session is found under its own name first
        for place, folders, files in os.walk(start, onerror=note):
            folder = Path(place)
            if folder.resolve() in visited:
                folders.clear()
                continue
            visited.add(folder.resolve())
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            if HEADER in files or EVENTS in files:
                found.sessions.append(folder)
            # Unlike Path's methods, os.path's do not raise in a folder that cannot be entered.
            for link in filter(os.path.islink, (folder / name for name in folders)):
                if link.resolve() not in root.resolve().parents:  # it would lead out and back in
                    starts.append(link)
            for path in (folder / name for name in files if not name.startswith(".")):
                if path.suffix.lower() == ".lnk":
                    found.unreadable[path] = "It is a Windows shortcut, which cannot be followed."
                elif not os.access(path, os.F_OK) and os.path.islink(path):  # noqa: PTH114
                    found.unreadable[path] = f"It links to {path.readlink()}, which is not there."
    found.sessions.sort()
    return found


def is_session(folder: Path) -> bool:
    return (folder / HEADER).exists() or (folder / EVENTS).exists()
