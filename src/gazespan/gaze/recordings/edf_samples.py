"""An EDF's samples and messages, from what `edf_library` unpacks."""

import importlib.util
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gazespan.core.errors import InputError
from gazespan.gaze.recordings import edf_library
from gazespan.gaze.recordings.eyelink import NOT_GAZE, EyeLinkFile, Header
from gazespan.gaze.recordings.recording import Recording

# At 2000 Hz, two samples share each time, as they do in an ASC.
_KEPT = np.dtype(
    [("ms", "u4"), ("pupil", "f4", 2), ("x", "f4", 2), ("y", "f4", 2), ("px_per_deg", "f4")]
)
_EYES = {1: ("left",), 2: ("right",), 3: ("left", "right")}
_SIDES = {"left": 0, "right": 1}
_MISSING = 1e7
_LEAST_SHARE_BYTES = 4_000_000  # each process must open the whole file, so a smaller gains little


def read_edf(content: bytes, path: Path, cores: int) -> Recording:
    """Read the `content` of the file at `path`, on up to that many `cores`."""
    remedy = f"convert it with `edf2asc {path.name}`, from the EyeLink Developers Kit"
    if not importlib.util.find_spec("eyelinkio"):
        raise InputError(
            f"{path} is an EDF, which takes SR Research's library to read. Install gazespan with "
            f"its `edf` extra, or {remedy}, and give the .asc file."
        )
    n_shares = min(cores, len(content) // _LEAST_SHARE_BYTES) or 1

    def unpack(share: int) -> tuple[bytearray, list[edf_library.Mark]]:
        command = [sys.executable, "-m", edf_library.__name__, str(share), str(n_shares)]
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            raise InputError(f"{path} could not be read, and may be damaged. Try to {remedy}.")
        with Path(folder, f"{share}.pickle").open("rb") as file:
            return pickle.load(file)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(n_shares) as pool:
        Path(folder, edf_library.COPY).write_bytes(content)  # the library takes only ASCII paths
        shares = list(pool.map(unpack, range(n_shares)))
    (samples, marks), *others = shares
    for more_samples, more_marks in others:
        before = len(samples) // edf_library.SAMPLE_BYTES
        marks += [(before + n, kind, ms, said) for n, kind, ms, said in more_marks]
        samples += more_samples
    return _Edf(path, np.frombuffer(samples, _KEPT)).read(marks)


class _Edf(EyeLinkFile):
    def __init__(self, path: Path, samples: np.ndarray) -> None:
        super().__init__(path)
        self._samples, self._is_gaze = samples, np.ones(len(samples), bool)
        self._first = self._reached = 0  # the open block's first sample, and the next to be read

    def read(self, marks: list[edf_library.Mark]) -> Recording:
        for n_before, kind, ms, said in marks:
            self._read_samples(n_before)
            if kind == edf_library.MESSAGE:
                self.add_message(ms, said)
                continue
            self._close(ended=said is None)
            if said:
                rate_hz, eye, is_diameter = said
                self.header = Header(_place(ms), rate_hz, _EYES.get(eye, ()))
                self.header.pupil_measure = "diameter" if is_diameter else "area"
        self._read_samples(len(self._samples))
        self._close(ended=False)
        return self.finish("It is cut short, or the tracker was set to store only events.")

    def _read_samples(self, until: int) -> None:
        first, self._reached = self._reached, until
        if first < until and (self.header is None or self.calibrating):
            self._is_gaze[first:until] = False
            what = NOT_GAZE if self.calibrating else "sample(s) outside any block"
            self.leave_out(what, _place(self._samples["ms"][first]), until - first)
        elif self.header and first == self._first:
            self.header.screen = self.screen

    def _close(self, ended: bool) -> None:
        header, own = self.take_header(ended), slice(self._first, self._reached)
        self._first = self._reached
        if not header or not len(rows := self._samples[own].compress(self._is_gaze[own])):
            return
        if not header.eyes:
            raise self.error(header.place, "the block names no eye", "Copy the file again.")
        scales = rows["px_per_deg"]
        if len(known := scales[(scales > 0) & (scales < _MISSING)]):
            header.px_per_deg = round(float(np.median(known)), 2)
        gaze = [[rows[name][:, _SIDES[eye]] for name in ("x", "y", "pupil")] for eye in header.eyes]
        self.add_block(header, rows["ms"], gaze, lambda n: _place(rows["ms"][n]))


def _place(ms: float) -> str:
    return f"millisecond {ms:.0f}"
