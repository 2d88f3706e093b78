"""A recording's trials and interest areas, as its messages mark them, and the gaze in each."""

import bisect
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gazespan.core.decoding import encoding_of
from gazespan.core.errors import InputError
from gazespan.gaze.areas import Area, Areas
from gazespan.gaze.dwell import NOT_AOIS, dwell_among
from gazespan.gaze.fixations import FIXATION, find_fixations
from gazespan.gaze.looks import looks_in, measures_by_area
from gazespan.gaze.recording import Recording, RecordingBlock

_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_USUAL_PX_PER_DEG = 35  # for a file that does not say; it only sets the least saccade
_MAX_AREA_FILE_BYTES = 1_000_000
_NUMBER = r"-?\d{1,9}(?:[.,]\d+)?"
_BOXED = re.compile(rf"(RECTANGLE|ELLIPSE)\s+(\d+)((?:\s+{_NUMBER}){{4}})(?:\s+(.*))?")
_FREEHAND = re.compile(r"FREEHAND\s+(\d+)((?:\s+-?[\d.]+,\s?-?[\d.]+){3,})(?:\s+(.*))?")


@dataclass
class RecordedTrial:
    name: str
    onset: float
    offset: float = math.inf
    areas: dict[str, Area] = field(default_factory=dict)


def find_trials(
    recording: Recording, start: str, end: str, with_areas: bool
) -> list[RecordedTrial]:
    """A trial runs from a `start` message to an `end` message, or else to the next trial.

    Areas belong to the stretch between TRIALIDs in which they are sent. Those sent before the
    first belong to all. A trial's name is the rest of its message, or else its TRIALID if no
    two trials share one, or else its number.
    """
    marked: list[RecordedTrial] = []
    ids = []
    stretches = [RecordedTrial("", -math.inf)]
    for tracker_ms, text in recording.messages:
        time_s = tracker_ms / 1000
        if (trial_id := _after(text, "TRIALID")) is not None:
            stretches.append(RecordedTrial(trial_id, time_s, areas=dict(stretches[0].areas)))
        begins = _after(text, start)
        if marked and (begins is not None or _after(text, end) is not None):
            marked[-1].offset = min(marked[-1].offset, time_s)
        if begins is not None:
            marked.append(RecordedTrial(begins, time_s))
            ids.append(stretches[-1].name)
            marked[-1].areas = stretches[-1].areas  # which later messages may still fill
        if with_areas and (described := _after(text, "!V IAREA")):
            _add_areas(recording, described, stretches[-1].areas)
    if not all(ids) or len(set(ids)) < len(ids):
        ids = [str(n + 1) for n in range(len(ids))]
    for trial, name in zip(marked, ids, strict=True):
        trial.name = trial.name or name
    return marked or [RecordedTrial("", -math.inf, areas=stretches[-1].areas)]


def _after(text: str, words: str) -> str | None:
    """The rest of a message that begins with these words, in any case."""
    rest = text[len(words) :]
    begins = text[: len(words)].casefold() == words.casefold() and not rest[:1].strip()
    return rest.strip() if begins else None


def _add_areas(recording: Recording, described: str, areas: dict[str, Area]) -> None:
    lines = [described]
    if name := _after(described, "FILE"):
        path = recording.path.parent / name.replace("\\", "/")
        if (
            path.suffix.lower() != ".ias"
            or not path.is_file()
            or path.stat().st_size > _MAX_AREA_FILE_BYTES
        ):
            raise InputError(
                f"{recording.path} takes its interest areas from {name}, which is no .ias file "
                "there. Put it back, or give the areas with --aoi."
            )
        content = path.read_bytes()
        lines = [
            re.sub(r"^\s*(-?\d+\s+)*", "", line)
            for line in content.decode(encoding_of(content), "replace").splitlines()
        ]
    for line in (each.strip() for each in lines if each.strip() and not each.startswith("#")):
        if found := _BOXED.fullmatch(line):
            left, top, right, bottom = map(float, found[3].replace(",", ".").split())
            box = min(left, right), min(top, bottom), max(left, right), max(top, bottom)
            number, label, area = (
                found[2],
                found[4],
                Area(box, "ellipse" if found[1] == "ELLIPSE" else "rectangle"),
            )
        elif found := _FREEHAND.fullmatch(line):
            corners = np.array(re.findall(r"-?\d*\.?\d+", found[2]), float)
            number, label, area = (
                found[1],
                found[3],
                Area.polygon(corners[: len(corners) // 2 * 2].reshape(-1, 2).tolist()),
            )
        else:
            raise InputError(
                f"{recording.path} has an interest area that cannot be read: {line:.80}. "
                "Give the areas with --aoi."
            )
        name = (label or number).strip('"')
        clashes = name in NOT_AOIS or areas.get(name, area) != area  # two areas may share a label
        areas[f"{name} ({number})" if clashes else name] = area


class RecordedGaze:
    def __init__(self, recording: Recording, blink_margin_ms: float) -> None:
        self._recording, self._margin_ms = recording, blink_margin_ms

    def _parts(self, trial: RecordedTrial) -> list[RecordingBlock]:
        """The trial's share of each block, with enough around it for margins and fixations."""
        parts = []
        for block in self._recording.blocks:
            if block.start_s < trial.offset and trial.onset < block.end_s:
                times = block.samples["time_s"]
                first, last = (
                    bisect.bisect_left(times, edge) for edge in (trial.onset - 1, trial.offset + 1)
                )
                if first < last:
                    parts.append(replace(block, samples=block.samples[first:last]))
        return parts

    def dwell(self, trial: RecordedTrial, areas: Areas) -> dict[str, float]:
        """In the file's own pixels. Time between blocks is not counted."""
        totals = dict.fromkeys([*areas, *NOT_AOIS], 0.0)
        for block in self._parts(trial):
            onset, offset = max(block.start_s, trial.onset), min(block.end_s, trial.offset)
            screen, spans = block.screen or _EVERYWHERE, [(onset, max(offset, onset), areas)]
            (dwell,) = dwell_among(block.samples, spans, screen, block.rate_hz, self._margin_ms)
            totals = {name: round(ms + dwell[name], 3) for name, ms in totals.items()}
        return totals

    def looks(self, trial: RecordedTrial, areas: Areas) -> dict[str, dict[str, Any]]:
        """Latencies run from the trial's start, or its first sample if that is later."""
        parts = self._parts(trial)
        found = [
            find_fixations(p.samples, p.rate_hz, p.px_per_deg or _USUAL_PX_PER_DEG) for p in parts
        ]
        fixations = np.concatenate([np.empty(0, FIXATION), *found])
        onset = max(trial.onset, parts[0].start_s) if parts else trial.onset
        screen = (parts[0].screen if parts else None) or _EVERYWHERE
        (looks,) = looks_in(fixations, [(onset, trial.offset, areas)], screen)
        return measures_by_area(looks, areas)


def recording_files(path: Path) -> list[Path]:
    """In a folder, an EDF that has been converted is read only once."""
    if not path.is_dir():
        return [path]
    files = {
        each.stem.casefold(): each
        for suffix in (".edf", ".asc")
        for each in sorted(path.iterdir())
        if each.suffix.lower() == suffix and each.name[0] != "."
    }
    if not files:
        raise InputError(f"{path} holds no .asc or .edf files. Give the folder that they are in.")
    return sorted(files.values())


def analyse_recording(
    recording: Recording,
    given: Areas,
    blink_margin_ms: float,
    start: str | None = None,
    end: str = "TRIAL_RESULT",
    with_looks: bool = False,
) -> dict[str, Any]:
    """Dwell in the `given` areas, or else the file's own. With `start`, for each trial too."""
    if taken := given.keys() & NOT_AOIS:
        raise InputError(f"'{taken.pop()}' is kept for time outside the AOIs. Use another name.")
    gaze, whole = RecordedGaze(recording, blink_margin_ms), RecordedTrial("", -math.inf)
    trials = find_trials(recording, start or "TRIALID", end, with_areas=not given)
    if start and not trials[0].name:
        raise InputError(
            f"{recording.path} has no message that begins with {start}. "
            "Give --start the one that begins a trial."
        )
    if not given and not any(trial.areas for trial in trials):
        raise InputError(
            f"{recording.path} has no !V IAREA lines. "
            "Give --aoi NAME=LEFT,TOP,RIGHT,BOTTOM, once or more."
        )
    rows = []
    for trial in trials if start or not given else [whole]:
        areas = given or trial.areas
        looks = {"looks": gaze.looks(trial, areas)} if with_looks else {}
        rows.append({"trial": trial.name, "dwell_ms": gaze.dwell(trial, areas), **looks})
    totals = (
        gaze.dwell(whole, given) if given and start else summed(row["dwell_ms"] for row in rows)
    )
    return {"n_samples": recording.n_samples, "dwell_ms": totals, "trials": rows}


def summed(dwells: Iterable[Any]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for name, ms in (item for dwell in dwells for item in dwell.items()):
        totals[name] = round(totals.get(name, 0) + ms, 3)
    return dict(sorted(totals.items(), key=lambda item: item[0] in NOT_AOIS))
