"""The command line. Commands import what they need when they run, so that --help is quick."""

import importlib
import io
import os
import sys
from typing import Annotated

import typer

from gazespan.core.errors import InputError

app = typer.Typer(
    help="Working-memory experiments with eye tracking, scored the moment they end.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = "pilot init check run resume score dwell events trace study plan export fetch rename"
for name in _COMMANDS.split():
    app.command()(getattr(importlib.import_module(f"{__name__}.{name}"), name))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(metadata.version("gazespan"))
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows pipe cannot hold every character
    # Python looks for modules in the current folder, which may be someone else's data. This keeps
    # worker processes from it, from Python 3.11 on.
    os.environ["PYTHONSAFEPATH"] = "1"
    # Our matrices are small, and the matrix library's idle threads spin on cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(arguments, prog_name="gazespan")
    except (InputError, OSError) as error:
        remedy = ". Check the path, your right to write there, and the free space."
        print(f"gazespan: {error}{remedy if isinstance(error, OSError) else ''}", file=sys.stderr)
        sys.exit(2)
