"""Arguments and options that several commands share."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from gazespan.core.errors import InputError


class Guessing(str, Enum):
    equal = "equal"
    ideal = "ideal"


class Detection(str, Enum):
    continuous = "continuous"
    published = "published"


TASK_HELP = "canonical, partial-report, multiple-change, trains, or the path of a protocol."

TaskName = Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)]
SessionFolder = Annotated[
    Path, typer.Argument(metavar="SESSION", help="Such as data/P01/canonical/visit-1.")
]
RigFile = Annotated[
    Path | None, typer.Option("--rig", metavar="FILE", help="Instead of experiments/rig.toml.")
]
TrackerName = Annotated[
    str | None,
    typer.Option(
        "--tracker",
        metavar="KIND",
        help="eyelink, mock, mouse, none or replay:FILE. By default, the rig file's.",
    ),
]
AllowNoVsync = Annotated[
    bool, typer.Option("--allow-no-vsync", help="Run without vsync. The report will say so.")
]
Visit = Annotated[int, typer.Option(min=1, max=999, metavar="N", help="Which visit this is.")]
Seed = Annotated[
    int | None, typer.Option(min=0, max=2**53, metavar="N", help="For a repeatable result.")
]
TrueValues = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A true value, such as k=3 or attention=0.9."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]

OwnTask = Annotated[
    str | None,
    typer.Option("--task", metavar="TASK", help="Needed for a table, or a task of your own."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="The table's name for a column."),
]
Responses = Annotated[
    list[str] | None,
    typer.Option("--response", metavar="CODE=MEANING", help="Such as 1=change, 2=same or -1=drop."),
]
RosterFile = Annotated[
    Path | None,
    typer.Option(
        "--roster", metavar="FILE", help="Groups. By default, roster.csv in or beside DIR."
    ),
]
GuessBy = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A guessing rate for each level; K and A shared."),
]
GuessingRule = Annotated[Guessing, typer.Option(help="How informed guessing is identified.")]
DetectionRule = Annotated[Detection, typer.Option(help="`published` is Eq 1b as printed.")]
Thorough = Annotated[bool, typer.Option("--thorough", help="Trains: a much longer search.")]
FeedbackDwell = Annotated[
    bool, typer.Option("--feedback-dwell", help="Trains: count looking during feedback too.")
]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    """The NAME=VALUE arguments of a repeated option."""
    found: dict[str, str] = {}
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{option} takes NAME=VALUE, not '{text}'.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives '{name}' twice. Give it once.")
    return found
