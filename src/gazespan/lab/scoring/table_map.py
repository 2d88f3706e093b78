"""A map: the options that say how to read and score one lab's tables, saved as TOML."""

from collections.abc import Mapping
from dataclasses import Field
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import TypeAdapter, ValidationError

from gazespan.core.errors import InputError
from gazespan.core.scoring import declared_options, flag_of
from gazespan.core.settings import read_toml
from gazespan.lab.tasks import BUILT_IN
from gazespan.paradigms import modules_named

_HEAD = "# How a table was read and scored. To do the same again, give this file to --map.\n"


def _key(option: "Field[Any]") -> str:
    return flag_of(option).removeprefix("--").replace("-", "_")


def map_used(task: str, options: Mapping[str, Any], columns: Mapping[str, str]) -> str:
    """The `options`, by the names of their flags and less defaults, with the `columns` found."""
    options = {**options, "columns": {**columns, **options.get("columns", {})}}
    values: dict[str, Any] = {"task": task}
    for name, (option, _) in declared_options(modules_named("options")).items():
        if name in options and options[name] != option.metadata["default"]:
            values[_key(option)] = options[name]
    return _HEAD + tomli_w.dumps(values)


def with_map(
    path: Path, task: str | None, given: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """The task and options in the map at `path`, with the command line's own on top."""
    saved = {key.lower().replace("-", "_"): value for key, value in read_toml(path).items()}
    saved_task, options = str(saved.pop("task", "")), dict(given)
    # A map travels with data, so it may not name a script to run.
    if task is None and saved_task and saved_task.lower().replace("_", "-") not in BUILT_IN:
        raise InputError(f"{path} names '{saved_task}', which is not a built-in task. Give --task.")
    declared = declared_options(modules_named("options"))
    names = {_key(option): name for name, (option, _) in declared.items()}
    for key, value in saved.items():
        if not (name := names.get(key)):
            raise InputError(f"{path} has '{key}', which is no option. Use: {', '.join(names)}.")
        option, kind = declared[name]
        value = _checked(value, kind, f"{path} has a wrong value for '{key}'")
        if isinstance(value, dict):
            options[name] = value | given[name]
        elif isinstance(value, tuple):
            options[name] = tuple(dict.fromkeys(value + given[name]))
        elif given[name] == option.metadata["default"]:
            options[name] = value
    return task or saved_task or None, options


def _checked(value: Any, kind: Any, problem: str) -> Any:
    if isinstance(value, str) and kind == tuple[str, ...]:
        value = [value]
    try:  # set_size = 6 is as good as "6"
        return TypeAdapter(kind, config={"coerce_numbers_to_str": True}).validate_python(value)
    except ValidationError as error:
        hint = "A name with a dot or a space in it needs quotes."
        raise InputError(f"{problem}: {error.errors()[0]['msg']}. {hint}") from None
