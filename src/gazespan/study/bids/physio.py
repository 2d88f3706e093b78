"""One eye's samples. In BIDS a row's number gives its time, so gaps between trials are filled."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from gazespan.core.samples import Samples
from gazespan.gaze.areas import Floats
from gazespan.study.bids.files import MISSING

_CHUNK = 100_000  # rows, so that a long pause takes no more memory than a trial
_ROW = b"%.6f\t%.2f\t%.2f\t%.1f\n"
_QUICK_GZIP = 1  # gaze is mostly noise, which higher levels are slow to squeeze


def write_physio(
    path: Path, trials: Iterable[Samples], eye: str, zero: float, rate_hz: float
) -> None:
    """Write a trial at a time, so that memory does not grow with the session.

    Parameters
    ----------
    path
        A new .tsv.gz file.
    trials
        The samples of each of a run's trials.
    eye
        "left" or "right".
    zero, rate_hz
        The time of the first row, on the display's clock; and the rows to a second.
    """
    fields = "time_s", f"{eye}_x", f"{eye}_y", f"{eye}_pupil"
    matrices = (np.column_stack([samples[name] for name in fields]) for samples in trials)
    # Left to itself, gzip stores the time and the file's name.
    with path.open("wb") as raw, gzip.GzipFile("", "wb", _QUICK_GZIP, raw, mtime=0) as file:
        for rows in _without_gaps(matrices, zero, rate_hz):
            rows[:, 0] = rows[:, 0].round(6) - zero
            rows[np.isnan(rows[:, 1]), 2:] = np.nan
            # One format call for a whole trial keeps the loop over samples out of Python.
            text = _ROW * len(rows) % tuple(rows.ravel().tolist())
            file.write(text.replace(b"nan", MISSING.encode()))


def _without_gaps(trials: Iterable[Floats], zero: float, rate_hz: float) -> Iterator[Floats]:
    """Every sample, in the row nearest to its time, with rows of missing gaze between them.

    Each trial is placed by the display's clock, so that the tracker's drift does not add up.
    """
    last_row, last_time = -1, zero - 1 / rate_hz
    for samples in trials:
        # A power cut can leave zeros in the records that follow a trial's end.
        samples = samples[samples[:, 0] > last_time]
        if not len(times := samples[:, 0]):
            continue
        first = max(last_row + 1, round((times[0] - zero) * rate_hz))
        steps = np.maximum(1, np.rint(np.diff(times) * rate_hz)).astype(int)
        rows = np.append(first, steps).cumsum()
        known = np.append(last_row, rows), np.append(last_time, times)
        for start in range(last_row + 1, rows[-1] + 1, _CHUNK):
            wanted = np.arange(start, min(start + _CHUNK, rows[-1] + 1))
            chunk = np.full((len(wanted), samples.shape[1]), np.nan)
            chunk[:, 0] = np.interp(wanted, *known)
            here = slice(*rows.searchsorted([start, start + _CHUNK]))
            chunk[rows[here] - start] = samples[here]
            yield chunk
        last_row, last_time = int(rows[-1]), float(times[-1])
