"""Where sessions lie: <out>/<participant>/<task>/visit-<n>/."""

from __future__ import annotations

from pathlib import Path

from gazespan.store.identity import person

HEADER, PLAN, EVENTS, GAZE = "session.json", "plan.json", "events.jsonl", "gaze.bin"
DERIVED = "derived"


def known_spelling(out: Path, participant: str) -> str:
    """The ID as this person's folder already spells it."""
    folders = sorted(path.name for path in out.glob("*") if path.is_dir())
    return next((name for name in folders if person(name) == person(participant)), participant)


def session_folder(out: Path, participant: str, task: str, visit: int) -> Path:
    return out / participant / task / f"visit-{visit}"


def find_sessions(root: Path) -> list[Path]:
    """Every session folder at or below `root`, those that have lost a file included."""
    found = {path.parent for name in (HEADER, EVENTS) for path in root.rglob(name)}
    return sorted(
        folder
        for folder in found
        if not any(part.startswith(".") for part in folder.relative_to(root).parts)
    )


def is_session(folder: Path) -> bool:
    return (folder / HEADER).exists() or (folder / EVENTS).exists()
