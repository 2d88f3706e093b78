"""gazespan init"""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Annotated

import typer

from gazespan.cli import terminal
from gazespan.core.errors import InputError


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The lab folder.")]) -> None:
    """Make a lab folder of scripts, protocols, stimuli and rig file."""
    from gazespan.core.settings import BUNDLED

    parts = ("experiments", "stimuli")
    for part in parts:
        if (folder / part).exists():
            raise InputError(
                f"{folder / part} exists, and is not overwritten. Choose a new folder."
            )
    for part in parts:
        shutil.copytree(
            BUNDLED / part,
            folder / part,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,  # editable, even from a read-only installation
        )
    terminal.out.print(
        f"Made {folder}. Commands run inside it use its files.\n"
        f'  1. cd "{folder}"\n'
        "  2. Put your screen's measurements in experiments/rig.toml.\n"
        "  3. gazespan check"
    )
