"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from gazespan.core.errors import InputError
from gazespan.core.scoring import declared_options, flag_of
from gazespan.paradigms import modules_named

Command = Callable[..., None]
Repeated = list[str] | None


def option(metavar: str | None, meaning: str, *flag: str, **limits: Any) -> Any:
    return typer.Option(*flag, metavar=metavar, help=meaning, **limits)


SessionFolder = Annotated[
    Path, typer.Argument(metavar="SESSION", help="Such as data/P01/TASK/visit-1.")
]
RigFile = Annotated[Path | None, option("FILE", "Instead of experiments/rig.toml.", "--rig")]
TrackerName = Annotated[
    str | None,
    option(
        "KIND",
        "eyelink, mock, mouse, none or replay:FILE. By default, the rig file's.",
        "--tracker",
    ),
]
AllowNoVsync = Annotated[
    bool, option(None, "Run without vsync. The report will say so.", "--allow-no-vsync")
]
NoConsole = Annotated[bool, option(None, "Do not start the experimenter's page.", "--no-console")]
Visit = Annotated[str, option("N|NAME", "Which visit this is, such as 2 or pre.")]
Seed = Annotated[int | None, option("N", "For a repeatable result.", min=0, max=2**53)]
TrueValues = Annotated[
    Repeated, option("NAME=VALUE", "A true value, such as k=3 or attention=0.9.", "--set")
]
DataFolder = Annotated[Path | None, option("DIR", "By default, data/.", "--out")]
Tasks = Annotated[
    Repeated, typer.Argument(metavar="[TASK]...", help="By default, all built-in ones.")
]
AsJson = Annotated[bool, option(None, "Print JSON, and nothing else.", "--json")]

OwnTask = Annotated[
    str | None, option("TASK", "Needed for a table, or a task of your own.", "--task")
]
RosterFile = Annotated[
    Path | None, option("FILE", "Groups. By default, roster.csv in or beside DIR.", "--roster")
]


def require_new(csv: Path | None) -> None:
    if csv and csv.exists():
        raise InputError(f"{csv} exists, and is not overwritten. Give --csv a new name.")


def pairs(given: Repeated, flag: str) -> dict[str, str]:
    """The NAME=VALUE arguments of a repeated option."""
    found: dict[str, str] = {}
    for text in given or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"{flag} takes NAME=VALUE, not '{text}'.")
        if found.setdefault(name, value) != value:
            raise InputError(f"{flag} gives '{name}' twice. Give it once.")
    return found


def true_values(given: Repeated) -> dict[str, str]:
    return {name.lower(): value for name, value in pairs(given, "--set").items()}


def with_scoring_options(command: Command) -> Command:
    """Give a command every paradigm's scoring options. It gets them in its argument `scoring`."""
    declared = declared_options(modules_named("options"))
    parameters = []
    for name, (each, kind) in declared.items():
        about, repeated = each.metadata, get_origin(kind) in (tuple, Mapping)
        typed: Any = Repeated if repeated else kind
        annotation: Any = Annotated[typed, option(about["metavar"], about["help"], flag_of(each))]
        default = None if repeated else about["default"]
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )

    map_file: Any = Annotated[Path | None, option("FILE", "These options, saved as TOML.", "--map")]
    parameters.append(
        Parameter("map_file", Parameter.KEYWORD_ONLY, default=None, annotation=map_file)
    )

    @functools.wraps(command)
    def wrapped(**given: Any) -> None:
        scoring = {name: given.pop(name) for name in declared}
        for name, (each, kind) in declared.items():
            if get_origin(kind) is Mapping:
                scoring[name] = pairs(scoring[name], flag_of(each))
            elif get_origin(kind) is tuple:
                scoring[name] = tuple(scoring[name] or ())
        if path := given.pop("map_file"):
            from gazespan.lab.scoring.table_map import with_map

            given["task"], scoring = with_map(path, given["task"], scoring)
        command(scoring=scoring, **given)

    signature = inspect.signature(command, eval_str=True)
    own = [each for each in signature.parameters.values() if each.name != "scoring"]
    vars(wrapped)["__signature__"] = inspect.Signature([*own, *parameters])
    wrapped.__annotations__ = {each.name: each.annotation for each in (*own, *parameters)}
    return wrapped


def refuse_table_options(given: Mapping[str, Any]) -> None:
    """An option that sessions would ignore must not look as if it had been heeded."""
    for name, (each, _) in declared_options(modules_named("options")).items():
        pools_rigs = (name, given[name]) == ("pool", ("rig",))
        if each.metadata["table_only"] and given[name] and not pools_rigs:
            raise InputError(
                "--column, --response, --where and their like are for a table, not for sessions. "
                "Leave them out, or give a session's derived/trials.csv."
            )
