"""The ASC text that edf2asc makes. numpy parses each block's samples; other lines are read here."""

import io
import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from gazespan.core.decoding import encoding_of
from gazespan.core.errors import InputError
from gazespan.gaze.recordings.eyelink import CONVERT, RATES, EyeLinkFile, OpenBlock
from gazespan.gaze.recordings.recording import Recording

_NOT_ASC = (
    "not an EyeLink ASC file. Its samples need these columns, in order: the time in milliseconds; "
    f"x, y and pupil for each eye; and the flags, such as '...'. {CONVERT}"
)
_LINE_OF_WORDS = re.compile(rb"\n(?![ \t]*\d)(.*)")
# edf2asc writes the decimal mark of the machine that it runs on.
_SAMPLE = rb"\d{1,10}(?:[.,]\d+)?(?:[ \t]+(?:-?\d{1,9}(?:[.,]\d+)?|[.,])){3}(?!\S)"
_FLAGS = rb"[ \t]([.I](?:[.C][.R]){1,2})(?!\S)"
_MESSAGE = re.compile(r"MSG\s+(\d{1,10}(?:[.,]\d+)?)\s+(.*)")
_DECLARATION = re.compile(r"SAMPLES\s+GAZE\s.*RATE\s+(\d{3,4})(?:[.,]0*)?(?!\S)")
# numpy would take 3e4, +3, inf and nan for numbers, but in a sample they are damage.
_FOR_NUMPY = bytes.maketrans(b",\teEnN+", b". ?????")
_WHOLE_TIMES = re.compile(rb"(\d+ .*\n){2}")  # with halves, one of any two has a fraction
_LONGEST_GAP_MS = 50  # within a block, in a file that does not mark its blocks
_OTHER_LINES = {
    *("SFIX", "EFIX", "SSACC", "ESACC", "SBLINK", "EBLINK"),
    *("MSG", "INPUT", "BUTTON", "PRESCALER", "VPRESCALER", "PUPIL", "EVENTS"),
}


def looks_like_asc(head: bytes) -> bool:
    """Whether a file that begins with `head` is an ASC, whatever its name."""
    head = head.replace(b"\0", b"")  # as in UTF-16
    marked = re.search(rb"(?m)^\W*(MSG\s+\d|START\s+\d+\s+(LEFT|RIGHT)|CONVERTED FROM)", head)
    return bool(marked or re.match(rb"\W*" + _SAMPLE + rb".*" + _FLAGS, head))


def read_asc(content: bytes, path: Path) -> Recording:
    """Read the `content` of the file at `path`. Raises InputError if it is damaged."""
    if not content.isascii() or b"\0" in content:
        # The samples' numbers would drown out the words that tell the encoding.
        words = b"\n".join([io.BytesIO(content).readline()[:-1], *_LINE_OF_WORDS.findall(content)])
        content = content.decode(encoding_of(words), "replace").replace("\ufeff", "").encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _Asc(path).read(b"\n" + content)


def _points(text: bytes) -> tuple[list[int], list[int]]:
    """Where points stand alone, for a missing value; and where they have digits on one side."""
    codes = np.frombuffer(text, np.uint8)
    is_point, is_gap = codes[1:-1] == ord("."), codes <= ord(" ")
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))
    alone = np.flatnonzero(is_point & is_gap[:-2] & is_gap[2:]) + 1
    lopsided = np.flatnonzero(is_point & (is_digit[:-2] != is_digit[2:])) + 1
    return alone.tolist(), lopsided.tolist()


class _Asc(EyeLinkFile):
    unit = "line"
    _number = 0  # of the line that was last read
    _marks_blocks = True

    def read(self, text: bytes) -> Recording:
        """Each line of the `text` follows a line feed."""
        self._marks_blocks = bool(re.search(rb"\n[^\w\n]*START\s", text))
        last_line = text.rindex(b"\n")
        self._read_lines(text, 0, last_line)
        if words := text[last_line:].split():
            self._check_last(words)
        self._read_lines(text, last_line, len(text))
        self.close_block(ended=not self._marks_blocks)
        return self.finish(f"It is cut short, holds only events, or is {_NOT_ASC}")

    def _read_lines(self, text: bytes, start: int, end: int) -> None:
        for found in _LINE_OF_WORDS.finditer(text, start, end):
            if start < found.start():
                self._read_samples(text[start : found.start()])
            self._number, start = self._number + 1, found.end()
            line = found[1].decode().strip()
            if message := _MESSAGE.match(line):
                self.add_message(float(message[1].replace(",", ".")), message[2])
            elif line:
                self._read_words(line)
        if start < end:
            self._read_samples(text[start:end])

    def _read_words(self, line: str) -> None:
        kind, *words = line.split()
        if kind == "START":
            self.close_block(ended=False)
            self.block = OpenBlock(self._number)
        elif not (block := self.block):
            return
        elif kind == "END":
            if resolution := re.search(r"RES\s+(\d+\.?\d*)", line.replace(",", ".")):
                block.px_per_deg = float(resolution[1]) or None
            self.close_block(ended=True)
        elif kind == "SAMPLES":
            declared = _DECLARATION.match(line)
            block.rate_hz = int(declared[1]) if declared else 0
            block.eyes = tuple(eye.lower() for eye in ("LEFT", "RIGHT") if eye in words)
            if block.rate_hz not in RATES or not block.eyes or block.runs:
                raise self.error(
                    self._number,
                    "a block must declare, once, GAZE samples (not HREF or PUPIL) of the LEFT or "
                    "RIGHT eye, at a RATE of 250, 500, 1000 or 2000",
                )
        elif kind == "PUPIL" and words in (["AREA"], ["DIAMETER"]):
            block.pupil_measure = words[0].lower()
        elif kind == "PRESCALER" and words != ["1"]:
            raise self.error(self._number, "positions are scaled, as only older EyeLinks do")
        elif kind not in _OTHER_LINES:
            self.leave_out("line(s) of no known kind", self._number)

    def _read_samples(self, run: bytes) -> None:
        """A run of lines that begin with digits."""
        first = self._number + 1
        self._number += run.count(b"\n")
        if self.block is None:
            if not (found := re.search(b"\n" + _SAMPLE, run)):  # a calibration's rows are indented
                return
            first, run = first + run.count(b"\n", 0, found.start()), run[found.start() :]
            if self._marks_blocks:
                count = len(re.findall(b"\n" + _SAMPLE, run))
                return self.leave_out("line(s) like samples, outside START and END", first, count)
            # Only the flags say that these numbers are an EyeLink's, and of how many eyes.
            if not (flags := re.match(b"\n" + _SAMPLE + rb".*?" + _FLAGS, run)):
                raise InputError(f"{self.recording.path} is {_NOT_ASC}")
            self.block = OpenBlock(
                first, eyes=("left", "right") if len(flags[1]) == 5 else ("left",)
            )
        self.add_samples(run, first, self._number + 1 - first)

    def read_runs(self, block: OpenBlock) -> None:
        numbers = np.concatenate([np.arange(first, first + count) for first, count in block.spans])
        rows = self._parse(b"".join(block.runs)[1:], block.eyes, numbers)
        edges = [0, len(rows)]
        if not self._marks_blocks:
            steps = np.diff(rows["ms"])
            edges[1:1] = np.flatnonzero((steps > _LONGEST_GAP_MS) | (steps < 0)) + 1
        for first, last in pairwise(edges):
            ms, gaze = rows["ms"][first:last], rows["gaze"][first:last].transpose(1, 2, 0)
            self.add_block(block, ms, gaze, numbers[first:last])

    def _parse(self, text: bytes, eyes: tuple[str, ...], numbers: np.ndarray) -> np.ndarray:
        """Every line must have as many columns as the first. `numbers` are those of the lines."""
        plain = text.translate(_FOR_NUMPY) + b"\n"
        n_more = max(len(io.BytesIO(text).readline().split()) - 1 - 3 * len(eyes), 0)
        time = "i8" if _WHOLE_TIMES.match(plain) else "f8"  # integers are parsed far sooner
        columns = [("ms", time), ("gaze", "f4", (len(eyes), 3)), ("more", "S1", (n_more,))]
        missing, damaged = _points(plain)  # numpy would accept 384. and .5
        if damaged:
            n = plain.count(b"\n", 0, damaged[0])
        else:
            edges = pairwise([-1, *missing, len(plain)])
            lines = io.BytesIO(plain := b"nan".join(plain[a + 1 : b] for a, b in edges))
            try:
                return np.loadtxt(lines, columns, comments=None, encoding="latin-1", ndmin=1)
            except ValueError:
                n = plain.count(b"\n", 0, lines.tell() - 1)
        line = " ".join(text.split(b"\n", n + 1)[n].decode().split())
        problem = f"{line!r:.70} is not a whole sample of the {' and '.join(eyes)} eye"
        raise self.error(numbers[n], problem)

    def _check_last(self, words: list[bytes]) -> None:
        """A last line with no line end. An editor may only have trimmed it."""
        runs = self.block.runs if self.block else []
        before = runs[-1].rpartition(b"\n")[2].split() if runs else [b""]
        is_whole = (len(words), len(words[-1])) == (len(before), len(before[-1]))
        if self.block is None or words[0] == b"END":
            self.recording.notes.append("The last line has no end: the file may be truncated.")
        elif not (words[0][:1].isdigit() and is_whole):
            raise InputError(
                f"{self.recording.path} is truncated: it stops part-way through line "
                f"{self._number + 1}. Copy or convert it again, or delete that line to use the "
                "samples before it."
            )
