"""The last release, as a baseline. It is taken from this clone's history."""

import contextlib
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

RELEASE = "736b6de"


@contextlib.contextmanager
def released() -> Iterator[dict[str, str]]:
    """The environment in which `python -m gazespan` is the release."""
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", RELEASE]
    archive = subprocess.run(command, check=True, capture_output=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield os.environ | {"PYTHONPATH": str(Path(folder, "src"))}
