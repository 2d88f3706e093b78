"""An EDF's samples and messages, from what `edf_library` unpacks."""

import importlib.util
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from gazespan.core.errors import InputError
from gazespan.gaze.recordings import edf_library
from gazespan.gaze.recordings.eyelink import EyeLinkFile, OpenBlock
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

    def unpack(share: int) -> list[edf_library.Element]:
        command = [sys.executable, "-m", edf_library.__name__, str(share), str(n_shares)]
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            raise InputError(f"{path} could not be read, and may be damaged. Try to {remedy}.")
        with Path(folder, f"{share}.pickle").open("rb") as file:
            return pickle.load(file)

    edf = _Edf(path)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(n_shares) as pool:
        Path(folder, edf_library.COPY).write_bytes(content)  # the library takes only ASCII paths
        for elements in pool.map(unpack, range(n_shares)):
            for element in elements:
                edf.add(*element)
    edf.close_block(ended=False)
    return edf.finish("It is cut short, or the tracker was set to store only events.")


class _Edf(EyeLinkFile):
    unit = "millisecond"

    def add(self, kind: int, ms: int, content: Any) -> None:
        if kind == edf_library.SAMPLE:
            times = np.frombuffer(content, _KEPT)["ms"]
            self.add_samples(content, times[0], len(times))
        elif kind == edf_library.MESSAGE:
            self.add_message(float(ms), content)
        else:
            self.close_block(ended=content is None)
            if content:
                rate_hz, eye, is_diameter = content
                self.block = OpenBlock(ms, rate_hz, _EYES.get(eye, ()))
                self.block.pupil_measure = "diameter" if is_diameter else "area"

    def read_runs(self, block: OpenBlock) -> None:
        rows = np.frombuffer(b"".join(block.runs), _KEPT)
        scales = rows["px_per_deg"]
        if len(known := scales[(scales > 0) & (scales < _MISSING)]):
            block.px_per_deg = round(float(np.median(known)), 2)
        gaze = [[rows[name][:, _SIDES[eye]] for name in ("x", "y", "pupil")] for eye in block.eyes]
        self.add_block(block, rows["ms"], gaze, places=rows["ms"])
