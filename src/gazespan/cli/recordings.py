"""What the commands that read recordings share: their options, and the loop over files."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazespan.cli import options, terminal
from gazespan.cli.options import Repeated, option
from gazespan.core.errors import InputError
from gazespan.core.words import some

if TYPE_CHECKING:
    from concurrent.futures import Future

    from gazespan.gaze.recordings.recording import Recording

Source = Annotated[
    Path,
    typer.Argument(
        metavar="RECORDINGS", help="An EyeLink ASC or EDF file, a table of samples, or a folder."
    ),
]
Start = Annotated[str | None, option("MESSAGE", "What begins a trial, if not TRIALID.", "--start")]
End = Annotated[str | None, option("MESSAGE", "What ends a trial, if not TRIAL_RESULT.", "--end")]
Columns = Annotated[
    Repeated,
    option("ROLE=NAME", "A table's column for a role, such as time_ms, x, y or trial.", "--column"),
]
PxPerDeg = Annotated[
    float | None,
    option("N", "Pixels to a degree. By default, the file's own.", "--px-per-deg"),
]


def each_recording(
    source: Path, columns: Repeated, px_per_deg: float | None
) -> Iterator[Recording]:
    """Give a file's recording, or a folder's in turn. Notes are printed, even those added to it.

    Reading begins at once, so a command can load its libraries meanwhile.
    """
    from gazespan.gaze.recordings.reader import read_ahead, recording_files, recordings_below

    if px_per_deg is not None and not 0 < px_per_deg < 1e4:
        raise InputError(f"--px-per-deg {px_per_deg:g} fits no screen. Most have 25 to 60.")
    named = options.pairs(columns, "--column")
    if not named and (below := recordings_below(source)):
        terminal.notes([f"Not read, as they are in subfolders: {some(below)}."])
    files = recording_files(source, tables=bool(named))
    readings = read_ahead(files, named, px_per_deg)
    return _in_turn(chain([next(readings)], readings), len(files))


def _in_turn(readings: Iterator[Future[Recording]], n_files: int) -> Iterator[Recording]:
    from gazespan.core.waiting import track
    from gazespan.gaze.recordings.recording import NotSamples

    skipped = []
    for reading in track(readings, n_files, "Reading"):
        try:
            recording = reading.result()
        except NotSamples as refusal:
            skipped.append(refusal)
            continue
        path, n_notes = recording.path, len(recording.notes)
        terminal.notes(f"{path.name}: {note}" for note in recording.notes)
        yield recording
        terminal.notes(f"{path.name}: {note}" for note in recording.notes[n_notes:])
    if len(skipped) == n_files:
        raise skipped[0]
    terminal.notes(f"Skipped: {refusal}" for refusal in skipped)
