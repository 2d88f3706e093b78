"""Serves the console's page on this computer alone, and relays between it and the session."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import secrets
import sys
import time
from http import HTTPStatus
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from gazespan.console.live import Live
from gazespan.core.console_board import Board
from gazespan.core.errors import InputError
from gazespan.report.scripts import content_policy, script

MAX_NOTE = 2000  # characters
_BEAT_S, _LOG_EVERY_S = 0.04, 0.3
_LINGER_S = 10  # after the session, for a page that is being reloaded
_LONGEST_LINE = 2**24


class Begun(NamedTuple):
    """The session that is being followed."""

    folder: str
    base: str | None  # the built-in task that it is, or extends
    script: str
    identity: list[object]  # which a rename does not change

    def place(self) -> Path:
        """Its folder now. After a rename, the old one may be gone, or be someone else's."""
        from gazespan.store.identity import shared_by_copies
        from gazespan.store.reader import read_header

        was = Path(self.folder)
        for folder in (was, *was.parent.parent.parent.glob(f"*/{was.parent.name}/visit-*")):
            with contextlib.suppress(InputError):
                if list(shared_by_copies(read_header(folder))) == self.identity:
                    return folder
        raise InputError(f"The session is no longer in {was}.")


class Relay:
    def __init__(self, session: asyncio.StreamWriter, board: Board) -> None:
        self.token, self.host = secrets.token_urlsafe(24), ""
        self._session, self._board, self._live = session, board, Live()
        self._n_told = self._n_clicks = 0
        self._pages: set[ServerConnection] = set()
        self._pages_writing: set[ServerConnection] = set()  # those on which a note is open
        self._page_seen_at = 0.0
        self._begun: Begun | None = None
        self._reports: list[tuple[Begun, str]] = []  # each with its path in the session's folder
        self._notes: list[str] = []  # while the session runs, all; after it, those not yet stored
        own = resources.files("gazespan.console")
        self._script = script("scene.js") + (own / "console.js").read_text("utf-8")
        self._html = (own / "console.html").read_text("utf-8").replace("SCRIPT", self._script)

    def admit(self, connection: ServerConnection, request: Request) -> Response | None:
        """Another site's page must get nothing, even through a name that points here."""
        address, origins = urlsplit(request.path), request.headers.get_all("Origin")
        token = parse_qs(address.query).get("token", [""])[0]
        is_socket = address.path == "/live"
        if not (
            request.headers.get_all("Host") == [self.host]
            and (origins == [f"http://{self.host}"] or not (origins or is_socket))
            and secrets.compare_digest(token.encode(), self.token.encode())
        ):
            return connection.respond(HTTPStatus.FORBIDDEN, "Use the address that gazespan gave.\n")
        if is_socket:
            return None
        reports = {f"/report/{n}": each for n, each in enumerate(self._reports)}
        if address.path in reports:  # a browser follows no link from here to a file
            begun, report = reports[address.path]
            html, policy = (begun.place() / report).read_text("utf-8"), "sandbox allow-scripts"
        else:
            html, policy = (
                self._html,
                f"{content_policy(self._script)}; connect-src ws://{self.host}",
            )
        response = connection.respond(HTTPStatus.OK, html)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html; charset=utf-8"
        response.headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'none'"
        response.headers["Cache-Control"] = "no-store"
        return response

    async def serve_page(self, page: ServerConnection) -> None:
        self._pages.add(page)
        broadcast([page], json.dumps(self._live.state))
        self._report()
        try:
            async for text in page:
                with contextlib.suppress(ValueError, AttributeError):
                    self._hear(page, json.loads(text))
        except ConnectionClosed:
            pass
        finally:
            self._pages.remove(page)
            self._pages_writing.discard(page)

    async def follow_session(self, line: asyncio.StreamReader) -> None:
        n_stored = None
        with contextlib.suppress(ConnectionError):
            while (text := await line.readline()).endswith(b"\n"):
                kind, *values = json.loads(text)
                if kind == "end":
                    (n_stored,) = values
                    break
                if kind == "begin":
                    self._begun, values = Begun(*values[:-1]), values[-1:]
                elif kind == "report" and self._begun:
                    self._reports.append((self._begun, values.pop()))
                self._publish(getattr(self._live, f"on_{kind}")(*values))
        del self._notes[:n_stored]
        self._publish(self._live.remember(ended=True, choices=[], waiting=[], scene=None))

    async def outlive_session(self) -> None:
        """Store last notes, for as long as the page stays open."""
        while self._notes or time.time() < self._page_seen_at + _LINGER_S:
            if self._notes and self._begun:
                trouble = await asyncio.to_thread(_add_note, self._begun, self._notes[0])
                self._publish(self._live.remember(note_trouble=trouble))
            del self._notes[:1]
            await asyncio.sleep(_BEAT_S)

    async def beat(self) -> None:
        while True:
            self._report()
            if not self._live.state.get("ended"):
                self._publish(self._live.on_board(self._board))
            await asyncio.sleep(_BEAT_S)

    async def follow_log(self) -> None:
        """In a thread, as loading and fitting the models takes a while."""
        status, begun = None, None
        while True:
            try:
                if self._begun is not begun:
                    begun, status = self._begun, None
                    status = await asyncio.to_thread(_status_of, begun)
                if status and (news := await asyncio.to_thread(status.refreshed)):
                    self._publish(self._live.remember(status=news, status_trouble=None))
            except Exception as error:  # figures that froze unannounced would be trusted
                trouble = f"The figures and alerts are out of date: {error!r}"
                self._publish(self._live.remember(status_trouble=trouble))
            await asyncio.sleep(_LOG_EVERY_S)

    def _hear(self, page: ServerConnection, message: dict[str, Any]) -> None:
        if message.get("writing"):
            self._pages_writing.add(page)
        elif "note" in message:
            self._pages_writing.discard(page)
        if isinstance(note := message.get("note"), str) and note.strip():
            self._notes.append(note.strip()[:MAX_NOTE].encode(errors="replace").decode())
            self._tell(note=self._notes[-1])
        elif isinstance(key := message.get("press"), str):
            self._tell(press=key)
        elif message.get("clicked"):
            self._n_clicks += 1
        self._report()

    def _report(self) -> None:
        if self._pages:
            self._page_seen_at = time.time()
        is_writing = bool(self._pages_writing)
        self._board.post_page(self._page_seen_at, self._n_clicks, self._n_told, is_writing)

    def _tell(self, **message: Any) -> None:
        if not self._live.state.get("ended"):
            self._session.write(json.dumps(message).encode() + b"\n")
            self._n_told += 1

    def _publish(self, news: dict[str, Any]) -> None:
        if news:
            broadcast(self._pages, json.dumps(news))


def _status_of(begun: Any) -> Any:
    from gazespan.console.status import Status

    return Status(begun.folder, begun.base)


def _add_note(begun: Begun, text: str) -> str | None:
    """Add it to a session that has ended, and to its report. Returns any trouble."""
    from gazespan.lab.scoring.session import report_session
    from gazespan.store.writer import SessionWriter, locked

    try:
        with locked(folder := begun.place()):
            SessionWriter(folder).log("note", text=text)
    except (InputError, OSError) as error:
        return f"This note was not stored: “{text}” {error}"
    try:
        report_session(folder, task=begun.script)
    except InputError as error:
        return f"The note is stored, but the report lacks it. {error}"
    return None


async def main(port: int, secret: str, board: Board) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=_LONGEST_LINE)
    relay = Relay(writer, board)
    options: dict[str, Any] = {
        "compression": None,
        "max_size": 20 * MAX_NOTE,
        "ping_interval": 5,
        "ping_timeout": 5,
    }
    server = await serve(relay.serve_page, "127.0.0.1", 0, process_request=relay.admit, **options)
    relay.host = f"127.0.0.1:{next(iter(server.sockets)).getsockname()[1]}"
    writer.write(f"{secret} http://{relay.host}/?token={relay.token}\n".encode())
    helpers = [asyncio.create_task(each) for each in (relay.beat(), relay.follow_log())]
    await relay.follow_session(reader)
    await relay.outlive_session()
    for task in helpers:
        task.cancel()
    os._exit(0)  # without waiting for a fit that nobody will see


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    port, secret, path = sys.stdin.buffer.read().decode().split(" ", 2)
    asyncio.run(main(int(port), secret, Board(Path(path))))
