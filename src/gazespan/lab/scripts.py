"""Loads an experiment script."""

import contextlib
import importlib.util
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gazespan.core.errors import InputError

_folders: list[str] = []  # of the scripts loaded so far
# The modules that these come from. What belongs to any other library is left alone.
_CONTAINERS = ("builtins", "collections", "numpy")
_STAIRCASES = ("psychopy.data", "psychopy.contrib")


def load_script(script: Path) -> ModuleType:
    """Run a script's top level, once for each state of its file, and return it as a module."""
    source = script.read_bytes()
    name = f"gazespan_script_{zlib.crc32(bytes(script) + source):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, script)
        if spec is None:
            raise InputError(f"{script} is not a Python script. Name a .py file.")
        _import_from(script.parent)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(source, script, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_from(folder: Path) -> None:
    """Let a script import its neighbours, even where another task's have the same names."""
    others = [each for each in _folders if each != str(folder)]
    for name in (path.stem for path in folder.glob("*.py")):
        loaded = getattr(sys.modules.get(name), "__file__", None)
        if loaded and str(Path(loaded).parent) in others:
            del sys.modules[name]
    _folders[:] = [str(folder), *others]
    sys.path[:] = [each for each in sys.path if each not in _folders] + _folders


@contextlib.contextmanager
def variables_restored(script: Path) -> Iterator[None]:
    """Afterwards, put back what the script keeps between trials, such as a count or a staircase.

    Things are put back in place, and never copied, since one of them may hold a device.
    """
    saved: dict[int, tuple[Any, Any]] = {}  # by id: each thing that can change, and what it held
    to_save: list[Any] = [load_script(script)]
    while to_save:
        thing = to_save.pop()
        is_own = _is_own(thing, script.parent)
        if id(thing) in saved or not (is_own or type(thing).__module__ in _CONTAINERS):
            continue
        if isinstance(thing, dict):
            saved[id(thing)] = thing, dict(thing)
            to_save += thing.values()
        elif isinstance(thing, list | tuple | set | deque):
            saved[id(thing)] = thing, list(thing)
            to_save += thing
        elif type(thing) is np.ndarray and thing.flags.writeable:
            saved[id(thing)] = thing, thing.copy()
        elif is_own and hasattr(thing, "__dict__"):
            names = {name: each for name, each in vars(thing).items() if not name.startswith("__")}
            saved[id(thing)] = thing, names
            to_save += names.values()
    try:
        yield
    finally:
        for thing, held in saved.values():
            _put_back(thing, held)


def _is_own(thing: object, folder: Path) -> bool:
    """Whether it is a module, class or object of the code in this `folder`, or a staircase."""
    kind = thing if isinstance(thing, type) else type(thing)
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(kind.__module__)
    is_here = Path(getattr(module, "__file__", None) or "/").parent == folder
    return is_here or (kind is not thing and kind.__module__.startswith(_STAIRCASES))


def _put_back(thing: Any, held: Any) -> None:
    if isinstance(thing, dict | set):
        thing.clear()
        thing.update(held)
    elif isinstance(thing, list | deque):
        thing.clear()
        thing.extend(held)
    elif isinstance(thing, np.ndarray):
        thing[...] = held
    elif not isinstance(thing, tuple):
        for name, value in held.items():
            if name not in vars(thing) or vars(thing)[name] is not value:
                setattr(thing, name, value)
