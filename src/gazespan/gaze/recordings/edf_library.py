"""Unpacks a share of recording.edf, in the current folder, with SR Research's library.

It runs as a process of its own, because the library prints to standard output and can crash on a
damaged file. eyelinkio's own reader closes the gaps between blocks, so this uses its bindings,
which give the true times.
"""

import ctypes
import importlib.util
import pickle
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

MAGIC = b"SR_RESEARCH"  # how every EDF begins
COPY = "recording.edf"
MESSAGE, RECORDING, SAMPLE = 24, 30, 200
_MEND = 2  # this level of checking also takes the samples within a blink for missing

# Its kind, its time, and what it holds: a run of samples, a message, or the start of a block.
Element = tuple[int, int, Any]


def _bindings() -> Any:
    """Run alone, since importing eyelinkio would load numpy again for each file."""
    package = importlib.util.find_spec("eyelinkio")
    assert package and package.origin
    return SimpleNamespace(**runpy.run_path(str(Path(package.origin).parent / "edf/_edf2py.py")))


def events(
    name: bytes, samples: bytearray, share: int = 0, n_shares: int = 1
) -> Iterator[tuple[int, Any]]:
    """The kind and data of each event in a share of the file.

    Of each sample, the `time` and the fields from `pa` to `rx` are added to `samples`.
    """
    api, error = _bindings(), ctypes.c_int(1)
    opened = api.edf_open_file(name, _MEND, 1, 1, ctypes.byref(error))
    if not opened or error.value:
        raise OSError(f"SR Research's library gives error {error.value}")
    # These two run for each sample, and are quickest with no declared types and no change of lock.
    library, file = ctypes.PyDLL(api.fname), ctypes.byref(opened.contents)
    advance, fetch = library.edf_get_next_data, library.edf_get_float_data
    fetch.restype, known_address = ctypes.c_void_p, None
    length = library.edf_get_element_count(file) // n_shares
    for _ in range(share * length):  # passing over an element costs a tenth of fetching it
        advance(file)
    for _ in range(length if share < n_shares - 1 else sys.maxsize):
        if not (kind := advance(file)):
            return
        if (address := fetch(file)) != known_address:  # the library reuses one place
            known_address, data = address, api.ALLF_DATA.from_address(address)
            raw, fields = memoryview(data).cast("B"), api.FSAMPLE
            time, gaze = raw[: fields.px.offset], raw[fields.pa.offset : fields.ry.offset]
        if kind == SAMPLE:
            samples += time
            samples += gaze
        else:
            yield kind, data


def unpack(share: int, n_shares: int) -> Iterator[Element]:
    """The runs of samples; and between them, the messages and the starts and ends of blocks."""
    samples = bytearray()
    for kind, data in events(COPY.encode(), samples, share, n_shares):
        if samples and kind in (MESSAGE, RECORDING):
            yield SAMPLE, 0, bytes(samples)
            samples.clear()
        if kind == MESSAGE and (event := data.fe).message:
            text = event.message.contents
            raw = ctypes.string_at(ctypes.addressof(text) + 2, max(text.len, 0))
            if words := raw.strip(b"\0").decode(errors="replace").split():
                yield kind, event.sttime, " ".join(words)
        elif kind == RECORDING:
            rec = data.rec
            begun = (round(rec.sample_rate), rec.eye, rec.pupil_type) if rec.state else None
            yield kind, rec.time, begun
    if samples:
        yield SAMPLE, 0, bytes(samples)


if __name__ == "__main__":
    share, n_shares = map(int, sys.argv[1:])
    with Path(f"{share}.pickle").open("wb") as out:
        pickle.dump(list(unpack(share, n_shares)), out)
