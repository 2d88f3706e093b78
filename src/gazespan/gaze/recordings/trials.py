"""A recording's trials and interest areas, as its messages mark them."""

import math
import re
from collections import Counter

import numpy as np

from gazespan.core.decoding import encoding_of
from gazespan.core.errors import InputError
from gazespan.gaze.areas import Area
from gazespan.gaze.dwell import NOT_AOIS
from gazespan.gaze.recordings.recording import Announced, RecordedTrial, Recording, after
from gazespan.gaze.recordings.variables import trial_variables
from gazespan.store.layout import VIEWER

TRIAL_START, TRIAL_END = "TRIALID", "TRIAL_RESULT"
_STOP_CODES = ("1", "2", "3")  # pylink's, for repeat, skip and abort
_STOPPED = ("TRIAL ABORTED", "TRIAL REPEATED", "TRIAL ERROR")
_MOST_STOPPED = 0.4  # of the trials
_MAX_AREA_FILE_BYTES = 1_000_000
_NUMBER = r"-?\d{1,9}(?:[.,]\d+)?"
_BOXED = re.compile(rf"(RECTANGLE|ELLIPSE)\s+(\d+)((?:\s+{_NUMBER}){{4}})(?:\s+(.*))?")
_TIMED = re.compile(r"\s*(-?\d+\s+-?\d+)\s")  # when an area begins and ends
_FREEHAND = re.compile(r"(FREEHAND)\s+(\d+)((?:\s+-?[\d.]+,\s?-?[\d.]+){3,})(?:\s+(.*))?")


def find_trials(
    recording: Recording, start: str | None = None, end: str | None = None, with_areas: bool = False
) -> list[RecordedTrial]:
    """Split a recording into trials. If nothing marks any, it is one trial with no name.

    Parameters
    ----------
    recording
        Its messages are searched, and what the user should know is added to its notes.
    start, end
        A trial runs from a `start` message to an `end` message, or else to the next trial. One that
        never occurs is refused. By default they are TRIALID and TRIAL_RESULT, or a table's trials.
    with_areas
        Whether to read interest areas. Those sent before the first TRIALID belong to all trials.
    """
    if any(words is not None and not words.strip() for words in (start, end)):
        raise InputError("--by, --start or --end is empty. Give the words that begin a message.")
    if recording.table_trials:
        if start or end:
            raise InputError(f"A column marks {recording.path}'s trials. Give no --start or --end.")
        return _numbered(recording.table_trials)
    trials = _between_messages(recording, start or TRIAL_START, end or TRIAL_END, with_areas)
    if (start or end) and not trials[0].name:
        raise InputError(
            f"{recording.path} has no message that begins with {start or TRIAL_START}. "
            "Give --start the one that begins a trial."
        )
    unended = [trial.name for trial in trials if not trial.has_end]
    if end and len(unended) == len(trials):
        raise InputError(
            f"{recording.path} has no message that begins with {end} after one that begins with "
            f"{start or TRIAL_START}. Give --end the one that ends a trial."
        )
    if end and unended:
        recording.notes.append(
            f"{len(unended)} trial(s), such as {unended[0]}, have no {end} message, so each runs "
            "until the next begins."
        )
    return trials


def _between_messages(
    recording: Recording, start: str, end: str, with_areas: bool
) -> list[RecordedTrial]:
    trials: list[RecordedTrial] = []
    starts: list[int] = []
    announced = for_all = Announced()
    messages = recording.messages
    heeded = tuple(w.casefold() for w in (start, end, "TRIAL", "IAREA", "!V IAREA"))
    for position, (tracker_ms, text) in enumerate(messages):
        if not text.casefold().startswith(heeded):  # most are variables
            continue
        if (trial_id := after(text, TRIAL_START)) is not None:
            announced = Announced(trial_id, dict(for_all.areas), dict(for_all.shapes))
        elif text in _STOPPED:
            announced.aborted = True
        elif (result := after(text, TRIAL_END)) is not None:
            announced.result = result
            announced.aborted |= result == "-1"  # pylink's code for an error
        elif with_areas and (described := _area_in(text)):
            _add_areas(recording, described, announced)
        name, ends = after(text, start), after(text, end) is not None
        if trials and trials[-1].offset == math.inf and (ends or name is not None):
            trials[-1].offset, trials[-1].has_end = tracker_ms / 1000, ends
            trials[-1].messages = messages[starts[-1] : position + 1 if name is None else position]
        if name is not None:
            if not announced.trial_id:  # the trials then share their areas, but not their result
                announced = Announced("", announced.areas, announced.shapes)
            trials.append(
                RecordedTrial(recording.blocks, name, tracker_ms / 1000, math.inf, announced)
            )
            starts.append(position)
    if not trials:
        return [RecordedTrial(recording.blocks, announced=announced, messages=messages)]
    if trials[-1].offset == math.inf:
        trials[-1].messages = messages[starts[-1] :]
    variables, notes = trial_variables(messages, starts)
    recording.notes.extend(notes)
    for trial, own in zip(trials, variables, strict=True):
        trial.variables = own
    _mark_aborted(trials, recording.notes)
    _name(trials)
    if backwards := next((trial for trial in trials if trial.offset < trial.onset), None):
        raise InputError(
            f"In {recording.path}, trial {backwards.name} ends before it begins, so its messages "
            "are out of order. Convert the EDF again."
        )
    return _numbered(trials)


def _mark_aborted(trials: list[RecordedTrial], notes: list[str]) -> None:
    """Many scripts put the button or the accuracy in TRIAL_RESULT, where pylink has its codes."""
    coded = [trial for trial in trials if trial.announced.result in _STOP_CODES]
    if len(coded) > max(_MOST_STOPPED * len(trials), 2):
        notes.append(
            f"TRIAL_RESULT is 1, 2 or 3 in {len(coded)} of {len(trials)} trials, so it is taken "
            "for the answer, and not for a sign that the trial was aborted."
        )
        coded = [trial for trial in coded if trial.variables.get("status") == "aborted"]
    for trial in coded:
        trial.announced.aborted = True


def _name(trials: list[RecordedTrial]) -> None:
    """A trial's name is the rest of its message, or else its TRIALID, or else its number."""
    ids = [trial.announced.trial_id for trial in trials if not trial.announced.aborted]
    have_ids = all(trial.announced.trial_id for trial in trials) and len(set(ids)) == len(ids)
    for number, trial in enumerate(trials, 1):
        trial.name = trial.name or (trial.announced.trial_id if have_ids else str(number))
    completed = {trial.name for trial in trials if not trial.announced.aborted}
    for trial in trials:
        if trial.announced.aborted and trial.name in completed:  # the name goes to its rerun
            trial.name += " (aborted)"


def _numbered(trials: list[RecordedTrial]) -> list[RecordedTrial]:
    seen: Counter[str] = Counter()
    for trial in trials:
        seen[trial.name] += 1
        trial.occurrence = seen[trial.name]
    return trials


def _area_in(text: str) -> str | None:
    """gazespan's EDFs list areas without the !V, and name a file that repeats them with times."""
    if (described := after(text, "IAREA")) and _BOXED.fullmatch(described):
        return described
    return None if f"FILE {VIEWER}/" in text else after(text, "!V IAREA")


def _add_areas(recording: Recording, described: str, announced: Announced) -> None:
    file, areas = after(described, "FILE"), announced.areas
    for line in _area_lines(recording, file) if file else [described]:
        if not (found := _BOXED.fullmatch(line) or _FREEHAND.fullmatch(line)):
            raise InputError(
                f"{recording.path} has an interest area that cannot be read: {line:.80}. "
                "Give the areas with --aoi."
            )
        shape, number, numbers, label = found.groups()
        if shape == "FREEHAND":
            corners = np.array(re.findall(r"-?\d*\.?\d+", numbers), float)
            area = Area.polygon(corners[: len(corners) // 2 * 2].reshape(-1, 2).tolist())
        else:
            left, top, right, bottom = map(float, numbers.replace(",", ".").split())
            box = min(left, right), min(top, bottom), max(left, right), max(top, bottom)
            area = Area(box, "ellipse" if shape == "ELLIPSE" else "rectangle")
        name = (label or number).strip('"')
        if announced.shapes.setdefault((number, name), area) != area:
            raise InputError(
                f"{recording.path} gives the interest area '{name}' two places for one trial. It "
                "may move, or be sent ahead of its TRIALID. Give areas that stay still with --aoi."
            )
        clashes = name in NOT_AOIS or areas.get(name, area) != area  # two areas may share a label
        areas[f"{name} ({number})" if clashes else name] = area


def _area_lines(recording: Recording, name: str) -> list[str]:
    path = recording.path.parent / name.replace("\\", "/")
    is_ias = path.suffix.lower() == ".ias" and path.is_file()
    if not is_ias or path.stat().st_size > _MAX_AREA_FILE_BYTES:
        raise InputError(
            f"{recording.path} takes its interest areas from {name}, which is no .ias file "
            "there. Put it back, or give the areas with --aoi."
        )
    content = path.read_bytes()
    lines = content.decode(encoding_of(content), "replace").splitlines()
    if len({found[1] for line in lines if (found := _TIMED.match(line))}) > 1:
        raise InputError(
            f"The interest areas in {name} come and go within a trial. Give those of one display "
            "with --aoi, and its messages with --start and --end."
        )
    untimed = (re.sub(r"^\s*(-?\d+\s+)*", "", line).strip() for line in lines)
    return [line for line in untimed if line and not line.startswith("#")]
