"""Finds a task's protocol, script and paradigm, and the rig file, in the lab folder or bundled."""

from __future__ import annotations

import importlib.util
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Header
from gazespan.core.rig import Rig
from gazespan.core.settings import BUNDLED, PictureFile, load, read_toml, validate
from gazespan.paradigms.change_detection.paradigm import ChangeDetection
from gazespan.paradigms.paradigm import Paradigm
from gazespan.paradigms.trains.paradigm import Trains
from gazespan.runtime.session import Session

BUILT_IN: dict[str, type[Paradigm[Any]]] = {
    "canonical": ChangeDetection,
    "partial-report": ChangeDetection,
    "multiple-change": ChangeDetection,
    "trains": Trains,
}
RIG = "rig.toml"


@dataclass(frozen=True)
class Task:
    paradigm: type[Paradigm[Any]]
    protocol: Protocol
    script: Path
    source: Path  # the protocol's file

    @property
    def name(self) -> str:
        return self.protocol.task

    def load_experiment(self) -> Callable[[Session, Any], None]:
        function = getattr(_module(self.script), "experiment", None)
        if not callable(function):
            raise InputError(f"{self.script} has no function `experiment(session, task)`. Add it.")
        return function


def lab_folder(start: Path | None = None) -> Path:
    """The nearest folder, from here up, that has experiments/rig.toml; else here."""
    here = (start or Path.cwd()).resolve()
    labs = (folder for folder in (here, *here.parents) if (folder / "experiments" / RIG).is_file())
    return next(labs, here)


def _experiment_file(name: str, beside: Path | None = None) -> Path | None:
    folders = [*([beside] if beside else []), lab_folder() / "experiments", BUNDLED / "experiments"]
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def find_rig(given: Path | None, task: Task | None = None) -> tuple[Rig, Path]:
    beside = task.source.parent if task and BUNDLED not in task.source.parents else None
    path = given or _experiment_file(RIG, beside)
    assert path is not None, "the bundled rig file is always there"
    return load(Rig, path), path


def find_task(name: str) -> Task:
    """`name` is a task's name, or the path of a protocol."""
    path: Path | None = Path(name)
    if not Path(name).is_file() and Path(name).suffix != ".toml":
        path = _experiment_file(name.lower().replace("-", "_") + ".toml")
    if path is None:
        raise InputError(
            f"There is no task '{name}'. Give {', '.join(BUILT_IN)}, or the path of a protocol."
        )
    values, source = read_toml(path), path.resolve()
    task = str(values.get("task", ""))
    script = _script(source, values.get("script"), task)
    paradigm = _paradigm(script, task)
    if script is None or paradigm is None:
        raise InputError(
            f"{path} has task = '{task}'. Make it one of {', '.join(BUILT_IN)}; or, for a task of "
            f"your own, put {source.stem}.py beside it, defining PARADIGM."
        )
    protocol = validate(paradigm.protocol_model, values, path, source.parent)
    return Task(paradigm, protocol, script, source)


def paradigm_of(header: Header, task: str | None = None) -> Paradigm[Any]:
    """For scoring a stored session, by its own protocol. No code that it names is run.

    For a task that is not built in, `task` is the path of its protocol or script.
    """
    script = Path(task) if task and task.endswith(".py") else None
    try:
        kind = _paradigm(script, header.task) or find_task(task or header.task).paradigm
    except InputError as error:
        raise InputError(
            f"'{header.task}' is not a built-in task. Give its protocol with --task. ({error})"
        ) from error
    return kind(_stored_protocol(kind, header.protocol), header.condition)


def task_to_resume(header: Header, folder: Path) -> Task:
    """The protocol as it was stored, whatever has become of its file. The lab may have moved."""
    script: Path | None = Path(header.script)
    if not Path(header.script).is_file():
        name = PureWindowsPath(header.script).name  # which takes either slash
        script = _experiment_file(name, lab_folder(folder) / "experiments")
    paradigm = _paradigm(script, header.task)
    if script is None or paradigm is None:
        raise InputError(f"This session needs its script, {header.script}. Put it back as it was.")

    def relocated(value: Any) -> Any:
        if isinstance(value, list):
            return [relocated(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.keys() != PictureFile.model_fields.keys():
            return {name: relocated(each) for name, each in value.items()}
        if path := PictureFile(**value).locate(folder):
            return value | {"path": str(path)}
        raise InputError(
            f"{value['path']} has changed or gone since this session began. Put it back."
        )

    return Task(paradigm, _stored_protocol(paradigm, relocated(header.protocol)), script, script)


def _stored_protocol(paradigm: type[Paradigm[Any]], stored: dict[str, Any]) -> Protocol:
    return validate(paradigm.protocol_model, stored, "The protocol in session.json")


def _paradigm(script: Path | None, task: str) -> type[Paradigm[Any]] | None:
    return BUILT_IN.get(task) or (getattr(_module(script), "PARADIGM", None) if script else None)


def _script(protocol: Path, named: object, task: str) -> Path | None:
    if isinstance(named, str):
        if not (protocol.parent / named).is_file():
            raise InputError(f"{protocol} names the script {named}, which is not beside it.")
        return protocol.parent / named
    if protocol.with_suffix(".py").is_file():
        return protocol.with_suffix(".py")
    return _experiment_file(task.replace("-", "_") + ".py", protocol.parent)


def _module(script: Path) -> ModuleType:
    name = f"gazespan_script_{zlib.crc32(bytes(script) + script.read_bytes()):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, script)
        if spec is None or spec.loader is None:
            raise InputError(f"{script} is not a Python script. Name a .py file.")
        sys.path.append(str(script.parent))  # so that it can import its neighbours
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
