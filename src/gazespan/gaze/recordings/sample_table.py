"""A table of samples from any tracker."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazespan.core.errors import InputError
from gazespan.core.samples import Samples
from gazespan.core.words import count, listed, quoted, some
from gazespan.gaze.recordings.recording import (
    Message,
    NotSamples,
    RecordedTrial,
    Recording,
    RecordingBlock,
    as_samples,
)
from gazespan.tables.codes import TRUTH, Floats, decode, is_blank, numbers, plain_label, to_number
from gazespan.tables.files import column_key
from gazespan.tables.reading import each_text, find_column, read_table, refuse
from gazespan.tables.trial_table import combined, varies_within

Rows = NDArray[np.intp]

_MS_IN = {"time_ms": 1.0, "time_s": 1000.0, "time_us": 0.001}
_ROLES = (*_MS_IN, "x", "y", "pupil", "valid", "trial", "message")
_SLOWEST_HZ, _FASTEST_HZ = 5, 2500  # under a thousandfold apart, so a wrong unit always shows
_LATEST_MS = 1e14  # later times have lost their fractions
_OFF_BEAT = 0.6  # of a period; any time between two samples is within half of one
_FAR_PX = 9999  # beyond any screen, where trackers put a lost eye
_LEAST_CONFIDENCE = 0.6
_FEWEST_UNEVEN_HZ = 10  # slower rows, if uneven, are fixations
# The keys of columns that trackers' own exports have.
_SOURCE = r"(participant|subject|subj|sub|ppt|recording(session)?|eye)(id|no|nr|number|name|label)?"
_VALIDITY = r"bpogv|confidence|worn"


def read_sample_table(path: Path, named: Mapping[str, str]) -> Recording:
    """Read the table at `path`. `named` gives the column of each role that has another name."""
    if unknown := sorted(named.keys() - set(_ROLES)):
        raise InputError(f"--column has no role '{unknown[0]}'. Its roles are {listed(_ROLES)}.")
    return _Table(path, named).read()


class _Table:
    def __init__(self, path: Path, named: Mapping[str, str]) -> None:
        self._path, self._frame = path, read_table(path, [*_ROLES, *named.values()])
        self._notes: list[str] = self._frame.attrs.pop("notes")
        self._unit = next((role for role in _MS_IN if role in named), None) or next(
            (role for role in _MS_IN if find_column(self._frame, role)), "time_ms"
        )
        self._columns = self._find_columns(named)
        self._ms = numbers(self._cells(self._unit)) * _MS_IN[self._unit]

    def read(self) -> Recording:
        self._refuse_several_sources()
        self._drop_events()
        has_time, has_x = ~np.isnan(self._ms), ~is_blank(self._cells("x"))
        is_no_time = (has_x & ~has_time) | (abs(self._ms) > _LATEST_MS)
        refuse(self._cells(self._unit), is_no_time, "is no time. Give each sample one.")
        samples, texts, names = self._samples(), self._texts("message"), self._texts("trial")
        is_sample = has_time & (has_x | (texts == ""))  # a message may have a row of its own
        named = np.flatnonzero(is_sample | (has_time & (names != "")))
        firsts = named[1:][names[named[1:]] != names[named[:-1]]]
        stretches = np.split(np.arange(len(names)), firsts)
        stretches = [rows for rows in stretches if is_sample[rows].any()]
        steps = [self._steps(rows[is_sample[rows]]) for rows in stretches]
        rate_hz = self._checked_rate(np.concatenate([[], *steps]))
        recording = Recording(self._path, [], [], self._notes)
        for rows, own_steps in zip(stretches, steps, strict=True):
            own, sent = rows[is_sample[rows]], rows[has_time[rows] & (texts[rows] != "")]
            block = self._block(samples[own], own_steps, rate_hz)
            messages = [  # Data Viewer joins those of one sample
                Message(ms, part.strip())
                for ms, text in zip(self._ms[sent].tolist(), texts[sent], strict=True)
                for part in text.split(";")
            ]
            recording.blocks.append(block)
            if name := plain_label(names[own[0]]):
                trial = RecordedTrial([block], name, block.start_s, block.end_s)
                trial.messages, trial.variables = messages, self._variables(own)
                recording.table_trials.append(trial)
            else:
                recording.messages.extend(messages)
        self._check_repeats(recording.table_trials)
        return recording

    def _find_columns(self, named: Mapping[str, str]) -> dict[str, str]:
        roles = [self._unit, *(role for role in _ROLES if role not in _MS_IN)]
        given = {role: find_column(self._frame, name) for role, name in named.items()}
        own = {role: find_column(self._frame, role) for role in roles if role not in named}
        found = given | {role: name for role, name in own.items() if name not in given.values()}
        if lacking := [role for role in (self._unit, "x", "y", *named) if not found.get(role)]:
            raise NotSamples(
                f"{self._path.name} has no column {named.get(lacking[0], lacking[0])!r}. A table "
                "of samples needs the time in milliseconds; x, y and pupil if it has one. Call "
                "them time_ms, x, y and pupil, or name each as in --column x=NAME. Its columns "
                f"are: {', '.join(self._frame.columns[:100])}."
            )
        if found["x"] == found["y"]:
            raise InputError(f"--column gives '{found['x']}' as both x and y. Give each its own.")
        return {role: name for role, name in found.items() if name}

    def _named_like(self, pattern: str) -> list[str]:
        return [name for name in self._frame if re.fullmatch(pattern, column_key(name))]

    def _refuse_several_sources(self) -> None:
        for name in set(self._named_like(_SOURCE)) - {self._columns.get("trial")}:
            if len(levels := self._frame[name][~is_blank(self._frame[name])].unique()) > 1:
                raise InputError(
                    f"{self._path.name} holds several people, recordings or eyes: '{name}' is "
                    f"{some(levels)}. Give each a file of its own. Or rename that column."
                )

    def _drop_events(self) -> None:
        """Rows such as a key press or a mouse's. As lost samples, each would cost margins."""
        with_gaze = pd.Series(self._ms).mask(no_gaze := is_blank(self._cells("x")))
        clock = combined(self._texts("trial"))  # each trial may have its own
        before, after = with_gaze.groupby(clock).ffill(), with_gaze.groupby(clock).bfill()
        nearest = np.fmin(abs(self._ms - before), abs(self._ms - after))
        is_event = no_gaze & (nearest < _OFF_BEAT * with_gaze.dropna().diff().median()).to_numpy()
        for name in self._named_like("type|sensor"):  # SMI's and Tobii's
            if (own := self._frame[name].isin(["SMP", "Eye Tracker"]).to_numpy()).any():
                is_event = ~own
        if (is_event := is_event & (self._texts("message") == "")).any():
            self._notes.append(f"Left out {count(is_event.sum(), 'row')} of events, not samples.")
            self._frame, self._ms = self._frame[~is_event], self._ms[~is_event]

    def _cells(self, role: str) -> pd.Series:
        return self._frame[self._columns[role]]

    def _texts(self, role: str) -> np.ndarray:
        if role not in self._columns:
            return np.full(len(self._frame), "", object)
        return np.where(is_blank(self._cells(role)), "", each_text(self._cells(role), plain_label))

    def _pupil(self) -> Floats:
        """A size of 3,764 cannot show that its comma is a decimal one, but another column may."""
        texts = (text for _, cells in self._frame.items() for text in cells.cat.categories[:100])
        has_commas = any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", text) for text in texts)
        cells = self._cells("pupil")
        return numbers(cells.str.replace(",", ".") if has_commas else cells)

    def _samples(self) -> Samples:
        x, y = numbers(self._cells("x")), numbers(self._cells("y"))
        # No eye stays on one exact spot beyond the screen's corner.
        is_code = (np.maximum(x, y) <= 0) & ((x == y) | pd.Series(x + 1j * y).duplicated(False))
        if (coded := np.asarray(is_code) | (np.maximum(abs(x), abs(y)) >= _FAR_PX)).any():
            at = f"{x[coded][0]:g}, {y[coded][0]:g}"
            self._notes.append(f"Taken as lost: {count(coded.sum(), 'sample')}, first at {at}.")
        x[coded | self._invalid()] = np.nan
        seen = np.column_stack([x, y])[~np.isnan(x + y)]
        for unlike_pixels, most, what in (
            ((abs(seen) < 100).all(axis=1), 0.9, "fractions of the screen, or degrees"),
            ((seen < 0).any(axis=1), 0.5, "distances from the screen's centre"),
        ):
            if unlike_pixels.sum() > most * len(seen):
                raise InputError(
                    f"In {self._path.name}, x and y look like {what}. Turn them into pixels from "
                    "the top left."
                )
        pupil = self._pupil() if "pupil" in self._columns else x * np.nan
        return as_samples(self._ms, {"left": (x, y, np.where(pupil > 0, pupil, np.nan))})

    def _invalid(self) -> NDArray[np.bool_]:
        """Some trackers go on giving a position when they have lost the eye, and mark it."""
        given = self._columns.get("valid")
        for name in [given] if given else self._named_like(_VALIDITY):
            cells = self._frame[name]
            words = decode(cells, TRUTH | {"valid": 1, "invalid": 0})
            marks = np.fmax(words, each_text(cells, to_number))
            unknown = ~((marks >= 0) & (marks <= 1)) & ~is_blank(cells)
            refuse(cells, unknown & bool(given), "is not true, false or from 0 to 1. Recode it.")
            is_rating = not given and not varies_within(combined(self._texts("trial")), cells).any()
            if not (unknown.any() or is_rating) and (invalid := marks < _LEAST_CONFIDENCE).any():
                self._notes.append(f"Taken as lost: {count(invalid.sum(), 'sample')}, by '{name}'.")
                return np.asarray(invalid)
        return np.zeros(len(self._frame), bool)

    def _steps(self, rows: Rows) -> Floats:
        if (early := (steps := np.diff(self._ms[rows])) <= 0).any():
            refuse(
                self._cells(self._unit).iloc[rows[1:]],
                early,
                "is not after the time of the sample before. Give one person's samples, in order "
                "and once each. If the clock starts again in each trial, give --column trial=NAME.",
            )
        return steps

    def _checked_rate(self, steps: Floats) -> float:
        name, column = self._path.name, self._columns[self._unit]
        if len(steps) < max(len(self._ms) / 4, 1):
            raise InputError(
                f"{name} has too few samples in a row to tell their rate. Give a row for each "
                "sample, sorted by trial and then by time."
            )
        if _is_rounded_too_far(steps):
            raise InputError(
                f"In {name}, the steps of '{column}' are 1 and 2 ms in a regular pattern, so the "
                "rate cannot be told from lost samples. Give times with fractions of a millisecond."
            )
        if _SLOWEST_HZ <= (rate_hz := _rate_hz(steps)) <= _FASTEST_HZ:
            short, long = np.percentile(steps, [25, 75])
            if rate_hz < _FEWEST_UNEVEN_HZ and long > 1.3 * short:
                raise InputError(f"{name} has slow, uneven rows, like fixations. Give the samples.")
            return rate_hz
        remedy = f"Give the samples' own times, at {_SLOWEST_HZ} to {_FASTEST_HZ} Hz."
        for unit, ms in _MS_IN.items():
            if _SLOWEST_HZ <= (other_hz := rate_hz * _MS_IN[self._unit] / ms) <= _FASTEST_HZ:
                option = f"--column {quoted(f'{unit}={column}')}"
                remedy = f"If the tracker ran at {other_hz:.0f} Hz, give {option} instead."
        raise InputError(
            f"In {name}, '{column}' taken as {self._unit} puts samples {1000 / rate_hz:g} ms "
            f"apart, so it may be in another unit, such as seconds or microseconds. {remedy}"
        )

    def _block(self, samples: Samples, steps: Floats, rate_hz: float) -> RecordingBlock:
        if len(steps) > 10 and abs((own_hz := _rate_hz(steps)) / rate_hz - 1) > 0.1:
            rate_hz = own_hz
        heading = self._columns.get("pupil", "").casefold()
        measure = next((word for word in ("diameter", "area") if word[:4] in heading), None)
        return RecordingBlock(samples, rate_hz, ("left",), None, None, measure)

    def _variables(self, rows: Rows) -> dict[str, str]:
        """The columns, but for the samples' own, that hold one value throughout these rows."""
        variables = {}
        of_samples = [name for role, name in self._columns.items() if role != "trial"]
        for name in self._frame.columns.difference(of_samples, sort=False):
            cells = self._frame[name].array[rows]
            if len(values := set(cells.unique()) - {""}) == 1:
                variables[name] = plain_label(values.pop())
        return variables

    def _check_repeats(self, trials: list[RecordedTrial]) -> None:
        contents = Counter((t.name, hash(t.blocks[0].samples.tobytes())) for t in trials)
        if copied := [name for (name, _), n in contents.items() if n > 1]:
            raise InputError(
                f"{self._path.name} holds the samples of trial {copied[0]} twice, as when a table "
                "is pasted under itself. Keep one copy."
            )
        if repeated := [name for name, n in Counter(t.name for t in trials).items() if n > 1]:
            self._notes.append(
                f"Trials {some(repeated)} occur more than once. If these are several people, give "
                "each a file."
            )


def _rate_hz(steps: Floats) -> float:
    """From the mean step, since times may be rounded or jitter. Gaps are left out."""
    return float(f"{1000 / steps[steps <= 1.5 * np.median(steps)].mean():.5g}")


def _is_rounded_too_far(steps: Floats) -> bool:
    """At 750 Hz in whole milliseconds, every third step would pass for a lost sample."""
    apart = np.diff(np.flatnonzero(np.isclose(steps, 2)))
    if not np.isclose(np.median(steps), 1) or len(apart) < max(len(steps) / 50, 10):
        return False
    return bool(np.mean(abs(apart - np.median(apart)) <= 1) > 0.95)
