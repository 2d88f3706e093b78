"""Writes one session. Each of its segments has its own clock, and so is a BIDS run."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt
from gazespan.core.results import Columns
from gazespan.core.scoring import ScoringOptions
from gazespan.gaze.scoring.session import GazeSession, prepare_gaze
from gazespan.lab.scoring.session import session_trials
from gazespan.lab.scoring.session_tables import DWELL, SHARED, TRIALS
from gazespan.lab.tasks import paradigm_of
from gazespan.paradigms.paradigm import Paradigm, fixation_target
from gazespan.store.reader import read_session
from gazespan.study.bids import columns, sidecars
from gazespan.study.bids.files import impersonal, write_json, write_tsv
from gazespan.study.bids.physio import write_physio
from gazespan.study.bids.survey import Exportable

DERIVATIVES = "derivatives"
_NOT_SHARED = ["participant", "reason"]
_IN_FILE_NAME = ["task", "visit", "segment"]
_TAKEN_BY_BIDS = ("onset", "duration", "response_time", "stim_file", "HED")


@dataclass(frozen=True)
class _Run:
    session: GazeSession
    attempts: list[Attempt]
    stem: str  # its files' path within a data set, up to their last parts
    zero: float  # the display clock's reading at its start: uptime, or even the date

    def save(
        self, root: Path, suffix: str, table: pd.DataFrame, meanings: Columns, about: dict[str, Any]
    ) -> None:
        """Write this run's rows of a table of the whole session, if it has any."""
        own = table[table["trial"].isin([attempt.trial for attempt in self.attempts])]
        if own.empty:
            return
        clocked = [name for name in own if meanings.get(name) in columns.ONSETS]
        onsets = {name: (own[name] - self.zero).round(6) for name in clocked}
        own = own.assign(**onsets, simulated=self.session.header.simulated)
        write_tsv(root / f"{self.stem}_{suffix}.tsv", own)
        sidecar = sidecars.provenance(self.session) | about | columns.described(own, meanings)
        write_json(root / f"{self.stem}_{suffix}.json", sidecar)

    def save_gaze(self, root: Path, number: int, eye: str) -> None:
        """Write one `eye`'s samples as they were recorded. BIDS knows it by its `number`."""
        rate_hz = next(attempt.gaze.rate_hz for attempt in self.attempts if attempt.gaze)
        stem = f"{self.stem}_recording-eye{number}_physio"
        about = sidecars.recording(self.session, self.attempts[0].segment, eye, rate_hz)
        write_json(root / f"{stem}.json", sidecars.provenance(self.session) | about)
        trials = map(self.session.raw_samples, self.attempts)
        write_physio(root / f"{stem}.tsv.gz", trials, eye, self.zero, rate_hz)


def write_session(entry: Exportable, root: Path, task: str | None) -> list[str]:
    """Write a session's runs. Return their tables of trials, as paths within the visit's folder."""
    header, visit, paradigm = entry.header, entry.visit_folder, None
    # A lab's own code may not be on this machine. Its columns then go undescribed.
    with contextlib.suppress(InputError):
        paradigm = paradigm_of(header, entry.folder, task)
    targets = paradigm.gaze_targets if paradigm else fixation_target
    margin_ms = header.protocol["gaze"]["blink_margin_ms"]
    session = prepare_gaze(read_session(entry.folder), targets, margin_ms, ScoringOptions())
    trials = session_trials(session, paradigm)
    behaviour, meanings = _behaviour(trials, paradigm)
    stem = f"{visit}/beh/{'_'.join(visit.parts)}_task-{entry.task_label}{entry.acquisition}"
    runs = []
    for number, (segment, eyes) in enumerate(entry.eyes.items(), 1):
        attempts = [attempt for attempt in session.attempts if attempt.segment == segment]
        run = _Run(session, attempts, f"{stem}_run-{number}", _start(session, attempts, eyes))
        run.save(root, "beh", behaviour, meanings, sidecars.task_details(session))
        shown = sidecars.presentation(header, session.rig_of(attempts[0]).screen)
        run.save(root, "events", _events(attempts), columns.EVENTS, shown)
        for eye_number, eye in enumerate(eyes, 1):
            run.save_gaze(root, eye_number, eye)
        runs.append(run)
    for name, table, meanings, about in _derivatives(session, trials):
        suffix = f"desc-{name.replace('_', '')}_beh"  # BIDS allows only letters and digits
        for run in runs:
            run.save(root / DERIVATIVES / name, suffix, table, meanings, about)
    return [f"beh/{Path(run.stem).name}_beh.tsv" for run in runs]


def _derivatives(
    session: GazeSession, trials: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame, Columns, dict[str, Any]]]:
    """Each one's name, rows, columns and metadata. They are made one at a time, to spare memory."""
    yield DWELL.name, _dwell(session), columns.DWELL, sidecars.dwell_rule(session.header)
    for table in SHARED:
        is_wanted = table not in (TRIALS, DWELL) and "trial" in table.columns
        if is_wanted and (rows := table.make(session, trials)) is not None:
            yield table.name, rows, {**table.columns, **columns.EYE_EVENT}, {}


def _start(session: GazeSession, attempts: Sequence[Attempt], eyes: Sequence[str]) -> float:
    """The first gaze sample, from which BIDS counts onsets; with no gaze, the first flip."""
    if eyes:
        first = next(samples for samples in map(session.raw_samples, attempts) if len(samples))
        return round(float(first["time_s"][0]), 6)
    return next((attempt.phases[0].onset for attempt in attempts if attempt.phases), 0.0)


def _behaviour(
    trials: pd.DataFrame, paradigm: Paradigm[Any] | None
) -> tuple[pd.DataFrame, Columns]:
    meanings = {**(paradigm.trial_columns if paradigm else {}), **TRIALS.columns}
    names = {name: f"{name}_item" for name in _TAKEN_BY_BIDS}
    names |= {name: each.bids for name, each in meanings.items() if each.bids}
    table = trials.drop(columns=[*_NOT_SHARED, *_IN_FILE_NAME]).rename(columns=names)
    return table.map(impersonal), {names.get(name, name): each for name, each in meanings.items()}


def _events(attempts: Sequence[Attempt]) -> pd.DataFrame:
    """A trigger is the `value` of its phase; one that began no phase has a row of its own."""
    rows = []
    for attempt in attempts:
        codes = {(t.time, t.name.split()[0]): t.code for t in reversed(attempt.triggers)}
        for phase in attempt.phases:
            asked_s = phase.requested_ms and round(phase.requested_ms / 1000, 6)
            shown_s = round(phase.offset - phase.onset, 6)
            code = codes.get((phase.onset, phase.name))
            rows.append((phase.onset, shown_s, phase.name, attempt.trial, asked_s, code))
        onsets = {(phase.onset, phase.name) for phase in attempt.phases}
        for trigger in attempt.triggers:
            if (trigger.time, name := trigger.name.split()[0]) not in onsets:
                rows.append((trigger.time, 0, name, attempt.trial, None, trigger.code))
    names = ["onset", "duration", "trial_type", "trial", "requested_duration", "value"]
    table = pd.DataFrame(rows, columns=names).sort_values("onset", kind="stable")
    return table if table["value"].notna().any() else table.drop(columns="value")


def _dwell(session: GazeSession) -> pd.DataFrame:
    """Unlike a study's, it has the areas' edges, and a row for each showing of a phase."""
    rows = []
    for attempt in session.attempts:
        if gaze := session.gaze.get(attempt.trial):
            correction = *gaze.shift_px, *session.correction(attempt.trial).stretch
            for phase, raw in zip(attempt.phases, gaze.raw_dwell_ms, strict=True):
                for aoi, raw_ms in raw.items():
                    area = aoi, *phase.aois.get(aoi, (None,) * 4)
                    dwell = (phase.dwell_ms or {})[aoi], raw_ms, *correction
                    rows.append((attempt.trial, phase.name, phase.onset, *area, *dwell))
    return pd.DataFrame(rows, columns=list(columns.DWELL))
