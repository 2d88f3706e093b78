import contextlib
import time

from gazespan.cli import options, terminal
from gazespan.core.errors import InputError
from gazespan.core.locks import sole_use_of_rig


@sole_use_of_rig()
def fetch(session: options.SessionFolder) -> None:
    """Copy a session's EDF files from the tracker, if that failed."""
    from gazespan.core.devices import TrackerSetup
    from gazespan.core.protocol import GazeSettings
    from gazespan.devices import trackers
    from gazespan.lab.apparatus import TrackerChoice
    from gazespan.runtime.tracking import fetch_files
    from gazespan.store.reader import read_session
    from gazespan.store.writer import SessionWriter, locked

    stored = read_session(session)
    if not stored.unfetched:
        terminal.out.print("This session has no file left on the tracker.")
        return
    connect = trackers()[TrackerChoice.parse(stored.header.tracker).kind]
    setup = TrackerSetup(stored.latest_rig, GazeSettings(), time.perf_counter)
    with locked(session), contextlib.closing(connect(setup)) as tracker:
        transfers = fetch_files(tracker, stored.unfetched, SessionWriter(session))
    for transfer in transfers:
        if not transfer.error:
            terminal.out.print(f"Fetched {session / transfer.name} ({transfer.size:,} bytes).")
    if failures := [f"{each.name}: {each.error}" for each in transfers if each.error]:
        raise InputError("\n".join(failures))
    terminal.out.print(f'To bring the report up to date: gazespan score "{session}"')
