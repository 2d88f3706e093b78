"""One gazespan at a time may use the screen and the tracker."""

import subprocess
import sys

import pytest

from gazespan.core.errors import InputError
from gazespan.core.locks import sole_use_of_rig
from gazespan.store.writer import locked
from tests.support import command, new_session, short_protocol

FIRST_COPY = """
from gazespan.core.locks import sole_use_of_rig
with sole_use_of_rig():
    print("running", flush=True)
    input()
"""


def test_a_second_copy_is_refused_until_the_first_has_gone(tmp_path, capsys):
    protocol = short_protocol(tmp_path, "canonical")
    unfinished = new_session(tmp_path, protocol).folder
    out = ("--out", tmp_path / "more")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FIRST_COPY], **pipes) as first:
        assert first.stdout.readline()
        for arguments in (
            ("run", protocol, "--participant", "P2", "--tracker", "none", *out),
            ("check", protocol, "--tracker", "none", *out),
            ("resume", unfinished, "--tracker", "none"),
            ("fetch", unfinished),
            ("pilot", protocol, "--watch", *out),
        ):
            assert "This rig is in use by another gazespan" in command(capsys, *arguments).err
        assert not (tmp_path / "more").exists()
        assert command(capsys, "pilot", protocol, *out).code == 0  # it needs no screen
        first.kill()
    with sole_use_of_rig(), sole_use_of_rig():  # as when `run` goes on to resume
        pass


def test_locking_a_session_that_has_moved_leaves_no_folder_in_its_place(tmp_path):
    with pytest.raises(InputError, match="no longer there"), locked(tmp_path / "P1/visit-1"):
        pass
    assert not (tmp_path / "P1").exists()
