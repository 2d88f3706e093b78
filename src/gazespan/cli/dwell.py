from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from gazespan.cli import options, recordings, terminal
from gazespan.cli.options import Repeated, option
from gazespan.core.errors import InputError

if TYPE_CHECKING:
    from gazespan.core.rig import PixelBox
    from gazespan.gaze.recordings.recording import Recording

_WORST_SHOWN = 10
_MARGIN_MS = 50
_MOST_PX = 1e7


def dwell(
    source: recordings.Source,
    aois: Annotated[
        Repeated,
        option("NAME=LEFT,TOP,RIGHT,BOTTOM", "In pixels. By default, the file's own.", "--aoi"),
    ] = None,
    by: Annotated[
        str | None, option("trial|MESSAGE", "Split into trials, or at this message.")
    ] = None,
    start: recordings.Start = None,
    end: recordings.End = None,
    columns: recordings.Columns = None,
    px_per_deg: recordings.PxPerDeg = None,
    blink_margin: Annotated[
        float, option("MS", "Lost either side of missing gaze.", min=0, max=500)
    ] = _MARGIN_MS,
    csv: Annotated[
        Path | None, option("FILE", "Save dwell and fixation measures, in a new file.")
    ] = None,
    session: Annotated[
        Path | None, option("DIR", "Compare this session's live dwell with the file's.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Dwell and fixations in recordings from any tracker."""
    from gazespan.gaze.areas import Area
    from gazespan.gaze.recordings.reader import read_recording

    given = {name: Area(_box(name, text)) for name, text in options.pairs(aois, "--aoi").items()}
    if session:
        if any([given, by, start, end, csv, columns, px_per_deg, blink_margin != _MARGIN_MS]):
            raise InputError(
                "--session uses the session's own AOIs, trials and blink margin. Give it alone."
            )
        terminal.notes((read := read_recording(source)).notes)
        return _compare(read, session, as_json)
    options.require_new(csv)
    if by and start and by.lower() != "trial":
        raise InputError("--by and --start both name what begins a trial. Give one of them.")
    if by is not None and by.lower() != "trial":
        start = by
    by_trial, results = bool(by or start or end), {}
    each = recordings.each_recording(source, columns, px_per_deg)
    from gazespan.gaze import kernel  # noqa: F401  numba loads while the first files are read
    from gazespan.gaze.recordings.analysis import analyse_recording

    for read in each:
        results[read.path.name] = analyse_recording(
            read, given, blink_margin, start, end, bool(csv), by_trial
        )
    if csv:
        _save(results, csv)
    if not by_trial:
        for result in results.values():
            del result["trials"]
    if not as_json:
        _print(results)
    elif source.is_dir():
        print(json.dumps({"files": [{"file": name, **own} for name, own in results.items()]}))
    else:
        print(json.dumps(results[source.name]))
    return None


def _print(results: Mapping[str, Any]) -> None:
    def rows(dwell_ms: Mapping[str, float], *labels: str) -> list[list[str]]:
        total = sum(dwell_ms.values()) or 1
        return [[*labels, area, f"{ms:.1f}", f"{ms / total:.1%}"] for area, ms in dwell_ms.items()]

    header = ["area", "dwell (ms)", "share"]
    for name, result in results.items():
        terminal.out.print(f"{name}: {result['n_samples']:,} samples")
        if "trials" in result:
            by_trial = [rows(each["dwell_ms"], _label(each)) for each in result["trials"]]
            terminal.table(["trial", *header], [row for own in by_trial for row in own])
        else:
            terminal.table(header, rows(result["dwell_ms"]))


def _label(trial: Mapping[str, Any]) -> str:
    label: str = trial["trial"]
    if trial["aborted"] and not label.endswith("(aborted)"):
        label += " (aborted)"
    return label if trial["occurrence"] == 1 else f"{label} #{trial['occurrence']}"


def _save(results: Mapping[str, Any], path: Path) -> None:
    rows = []
    for name, result in results.items():
        for trial in result["trials"]:
            looks = trial.pop("looks")
            rows += [
                {"file": name, "trial": trial["trial"], "aoi": aoi, "dwell_ms": ms}
                | looks.get(aoi, {})
                | {"occurrence": trial["occurrence"], "aborted": trial["aborted"]}
                for aoi, ms in trial["dwell_ms"].items()
            ]
    terminal.save_csv(rows, path)


def _box(name: str, text: str) -> PixelBox:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        left = top = right = bottom = math.nan
    if not (-_MOST_PX < left < right < _MOST_PX and -_MOST_PX < top < bottom < _MOST_PX):
        raise InputError(
            f"--aoi {name}={text} is no rectangle on a screen. Give LEFT,TOP,RIGHT,BOTTOM in "
            "pixels from the top left, such as face=100,200,300,400."
        )
    return left, top, right, bottom


def _compare(recording: Recording, folder: Path, as_json: bool) -> None:
    from gazespan.gaze.recordings.acceptance import compare_with_recording
    from gazespan.store.reader import read_session

    session = read_session(folder)
    margin_ms = session.header.protocol["gaze"]["blink_margin_ms"]
    rows = compare_with_recording(
        session.attempts, recording, lambda a: session.rig_of(a).screen.bounds, margin_ms
    )
    if as_json:
        print(json.dumps({"rows": [row._asdict() for row in rows]}))
        return
    rows.sort(key=lambda row: -abs(row.live_ms - row.file_ms))
    terminal.table(["trial", "phase", "area", "live (ms)", "file (ms)"], rows[:_WORST_SHOWN])
    terminal.out.print(
        f"{len({row.trial for row in rows})} trials compared; these rows differ most. "
        f"The largest difference is {abs(rows[0].live_ms - rows[0].file_ms):.1f} ms."
    )
