"""The session's end of the line to the console, which is a process of its own.

Scenes go down the line between trials, and it never blocks. Most frames only touch shared memory.
"""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazespan.core.console_board import SIZE, Board
from gazespan.core.devices import CONSOLE, CONTROLS, NOTE, Clock, KeyPress
from gazespan.core.errors import InputError
from gazespan.core.rig import Screen
from gazespan.core.scene import Scene, Shape, stored_shape
from gazespan.core.words import unsigned_zeros
from gazespan.gaze.live.accumulator import DwellAccumulator
from gazespan.lab.tasks import BUILT_IN, Task, resume_command
from gazespan.store.identity import shared_by_copies
from gazespan.store.layout import DERIVED
from gazespan.store.reader import read_header
from gazespan.store.writer import as_line

if TYPE_CHECKING:
    from gazespan.lab.scoring.session import Reported

_START_S = 30
_FOLLOW_EVERY_S = 0.1
_MAX_UNSENT = 8_000_000  # bytes


class ConsoleLink:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._unsent, self._unread = bytearray(), b""
        self._n_read = self._n_notes = self._batch = 0
        self._told: dict[str, Any] = {}
        self._scratch = tempfile.mkdtemp()
        (board := Path(self._scratch, "board")).write_bytes(bytes(SIZE))
        self._board = Board(board)
        self._now: Clock = time.monotonic
        self._prepared: dict[int, int] = {}  # each scene's number, by its id
        self._scenes: list[Scene] = []  # keeps those ids from being reused
        self._scene: Scene | None = None
        self._choices: Collection[str] | None = ()
        self._following: Sequence[Shape] | None = None  # until they are sent
        self._followed_at = 0.0
        secret = secrets.token_hex()
        with socket.create_server(("127.0.0.1", 0)) as door:
            self._process = _start(f"{door.getsockname()[1]} {secret} {board}")
            try:
                self._line, self.url = _admit(door, secret, self._process)
            except OSError as error:
                self._process.kill()
                raise InputError(f"The console did not start: {error}.") from error
        # The memory stays. On Windows so does the file, until both ends have closed it.
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._line.setblocking(False)

    def begin(
        self, folder: Path, task: Task, screen: Screen, now: Clock, to_come: Sequence[str] = ()
    ) -> None:
        """Follow this session. `to_come` are the tasks of its battery that are still to run."""
        # A lab's own code is not run beside the session, so the console gets the task it extends.
        base = next(
            (name for name, kind in BUILT_IN.items() if issubclass(task.paradigm, kind)), None
        )
        self._now = now
        folder = folder.resolve()
        script, identity = str(task.script.resolve()), shared_by_copies(read_header(folder))
        self._send("begin", str(folder), base, script, identity, screen.model_dump())
        self.tell(
            task=task.name,
            planned=None,
            to_come=list(to_come),
            resume=resume_command(folder, task),
            correction_key=task.protocol.keys.correction_key,
            recalibration_key=task.protocol.keys.recalibrate,
            pause_key=task.protocol.keys.pause,
        )

    def report(self, reported: Reported) -> None:
        """Show what came of the session that was last begun."""
        result = reported.result
        outcome = {
            "task": result.task,
            "finished": result.finished,
            "about": reported.page.subtitle,
            "headline": [
                unsigned_zeros(f"{stat.label}: {stat.value}") for stat in reported.page.headline
            ],
            "reasons": result.review_reasons,
        }
        self._send("report", outcome, f"{DERIVED}/{reported.report.name}")

    def tell(self, **news: Any) -> None:
        if not news.items() <= self._told.items():
            self._told |= news
            self._send("facts", news)

    @property
    def is_open(self) -> bool:
        return self._board.page().is_open

    @property
    def n_clicks(self) -> int:
        return self._board.page().n_clicks

    @property
    def is_writing(self) -> bool:
        return self._board.page().is_writing

    def prepare(self, scenes: Sequence[Scene]) -> None:
        self._scenes, self._prepared, self._scene, self._batch = [], {}, None, self._batch + 1
        self._add(scenes)

    def follow(self, shapes: Sequence[Shape]) -> None:
        self._following = shapes

    def update(
        self, scene: Scene, choices: Collection[str] | None, dwell: DwellAccumulator | None
    ) -> None:
        if scene is not self._scene or choices is not self._choices:
            if id(scene) not in self._prepared:
                self._add([scene])
            self._scene, self._choices = scene, choices
            if choices is not None:
                self._send("choices", list(choices))
            self._board.post_scene(self._batch, self._prepared[id(scene)], choices is None)
        elif self._following is not None:
            self._send_following(self._following)
        if dwell:
            self._board.post_gaze(dwell.latest())
        if self._unsent:
            self._flush()

    def poll(self) -> Sequence[KeyPress]:
        return self._read() if self._board.page().n_messages > self._n_read else ()

    def close(self) -> None:
        """While its page is open the console lives on, and stores the notes that are left."""
        self._send("end", self._n_notes - len(self.notes))
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
            self._line.recv(2**20)  # closing with bytes unread would cut off what was sent
        self._line.close()
        if not self.is_open:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
        self._board.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _add(self, scenes: Sequence[Scene]) -> None:
        self._prepared |= {id(scene): n for n, scene in enumerate(scenes, len(self._scenes))}
        self._scenes += scenes
        described = [
            {
                "name": scene.name,
                "shapes": list(map(stored_shape, scene.shapes)),
                "aois": {aoi.name: list(vars(aoi.box).values()) for aoi in scene.aois},
                "follows": bool(scene.follow or scene.follow_gaze),
            }
            for scene in scenes
        ]
        self._send("scenes", described, self._batch)

    def _send_following(self, shapes: Sequence[Shape]) -> None:
        if (now := time.monotonic()) > self._followed_at + _FOLLOW_EVERY_S:
            self._following, self._followed_at = None, now
            self._send("following", list(map(stored_shape, shapes)))

    def _send(self, *message: Any) -> None:
        self._unsent += as_line(message)
        self._flush()

    def _flush(self) -> None:
        with contextlib.suppress(OSError):  # it is full, or broken
            del self._unsent[: self._line.send(self._unsent)]
        if len(self._unsent) > _MAX_UNSENT:
            self._line.close()
            self._unsent.clear()

    def _read(self) -> list[KeyPress]:
        """One message a frame: a menu acts on the first press, and would drop a second."""
        with contextlib.suppress(OSError):  # nothing has arrived yet, or it never will
            self._unread += self._line.recv(2**16)
        if b"\n" not in self._unread:
            return []
        line, _, self._unread = self._unread.partition(b"\n")
        self._n_read += 1
        message = json.loads(line)
        if "note" in message:
            self.notes.append(message["note"])
            self._n_notes += 1
        key = message.get("press", NOTE)
        # No answer can come from the page: it has only the controls, and a menu's keys.
        if key in CONTROLS:
            return [KeyPress(key, self._now())]
        return [KeyPress(CONSOLE + key, self._now(), key)] if key in (self._choices or ()) else []


def _start(handover: str) -> subprocess.Popen[bytes]:
    """It gets a low priority, and no Ctrl-C. It ends once the line and the page are closed."""
    options: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NEW_PROCESS_GROUP
        options = {"creationflags": flags}
    process = subprocess.Popen(
        [sys.executable, "-m", "gazespan.console.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=Path(sys.executable).parent,  # Python would look for modules in the current folder
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        **options,
    )
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(handover.encode())
    return process


def _admit(
    door: socket.socket, secret: str, process: subprocess.Popen[bytes]
) -> tuple[socket.socket, str]:
    """The line from the caller who knows the secret, and the page's address."""
    door.settimeout(0.5)
    deadline = time.monotonic() + _START_S
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(TimeoutError):
            line, _ = door.accept()
            line.settimeout(5)
            with line.makefile("rb", 0) as greeting:
                given, _, url = greeting.readline(500).strip().partition(b" ")
            if secrets.compare_digest(given, secret.encode()):
                return line, url.decode()
            line.close()
    raise OSError("its process did not answer")
