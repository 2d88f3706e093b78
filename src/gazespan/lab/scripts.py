"""Loads an experiment script."""

import contextlib
import copy
import importlib.util
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from gazespan.core.errors import InputError

_folders: list[str] = []  # of the scripts loaded so far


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
    """Put the script's own variables back afterwards, such as a count of trials."""
    names = vars(load_script(script))
    before = dict(names)
    for name, value in before.items():
        if isinstance(value, list | dict | set) and not name.startswith("__"):
            with contextlib.suppress(TypeError):  # it holds something that cannot be copied
                names[name] = copy.deepcopy(value)
    try:
        yield
    finally:
        names.update(before)
