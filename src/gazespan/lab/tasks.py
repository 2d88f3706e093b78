"""Finds a task's protocol, script and paradigm: for a new session, and for a stored one."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.records import Header
from gazespan.core.settings import BUNDLED, StimulusFile, read_toml, sha256, validate, with_files
from gazespan.lab.folder import RIG, experiment_file, lab_around
from gazespan.lab.script_version import names_used, script_version
from gazespan.lab.scripts import load_script
from gazespan.paradigms import modules_named
from gazespan.paradigms.paradigm import Paradigm
from gazespan.runtime.session import Session
from gazespan.store.layout import HEADER, filed_under, find_sessions
from gazespan.store.reader import DamagedSession, StoredSession, read_session

ParadigmType = type[Paradigm[Any]]

BUILT_IN: dict[str, ParadigmType] = {
    task: kind for module in modules_named("paradigm") for task, kind in module.PARADIGMS.items()
}
OWN = "own"  # in a session's header, in place of a built-in paradigm's name
# The versions of the scripts that `gazespan init` has written in earlier releases.
_RELEASED_SCRIPTS = ("8c77b262", "ea6fd904", "20dfc8fe", "0f5af0f8")


@dataclass(frozen=True)
class Task:
    paradigm: ParadigmType
    protocol: Protocol
    script: Path
    source: Path  # the protocol's file

    @property
    def name(self) -> str:
        return self.protocol.task

    @property
    def protocol_name(self) -> str:
        """Its file's name, in a form that suits a folder's."""
        return "-".join(re.findall(r"[^\W_]+", self.source.stem.lower()))[:40]

    def load_experiment(self) -> Callable[[Session, Any], None]:
        function = getattr(load_script(self._script_to_run), "experiment", None)
        if not callable(function):
            raise InputError(f"{self.script} has no function `experiment(session, task)`. Add it.")
        return function

    def build(self, condition: int = 0) -> Paradigm[Any]:
        """A script that has no `trial` gets that of the bundled script."""
        paradigm = self.paradigm(self.protocol, condition)
        for script in filter(None, (self._bundled, self._script_to_run)):
            paradigm.script_trial = getattr(load_script(script), "trial", paradigm.script_trial)
        return paradigm

    def names_used(self) -> set[str]:
        """The attributes and strings in the code that a session runs."""
        names, script = names_used(self.script), load_script(self.script)
        # A subclass's own `trial` may call the bundled one, through super().
        replaces_trial = self.paradigm.trial is not Paradigm.trial and "trial" not in names
        if self._bundled and not (hasattr(script, "trial") or replaces_trial):
            names |= names_used(self._bundled, only="trial")
        return names

    @property
    def _bundled(self) -> Path | None:
        return _bundled_script(self.protocol.bundled_task())

    @property
    def _script_to_run(self) -> Path:
        """An unedited script counts as the bundled one in a study, so it must run as that."""
        return self.script if self.script_version else self._bundled or self.script

    @cached_property
    def script_version(self) -> str:
        """It is empty for a bundled script that has not been edited."""
        version, bundled = script_version(self.script), self._bundled
        unedited = bundled and version in (script_version(bundled), *_RELEASED_SCRIPTS)
        return "" if unedited else version


def find_paradigm(named: str) -> tuple[str, ParadigmType]:
    """A task's name and paradigm. For a built-in task's name, no script is loaded."""
    name = named.lower().replace("_", "-")
    if name in BUILT_IN:
        return name, BUILT_IN[name]
    task = find_task(named)
    return task.name, task.paradigm


def paradigm_name(kind: ParadigmType) -> str:
    """The name that a session's header gives a paradigm."""
    return kind.__name__ if kind in BUILT_IN.values() else OWN


def built_in_paradigm(header: Header) -> ParadigmType | None:
    """The paradigm that ran a session, unless it was a lab's own."""
    if header.paradigm is None:  # format 1
        return BUILT_IN.get(header.task)
    return {paradigm_name(kind): kind for kind in BUILT_IN.values()}.get(header.paradigm)


def _bundled_script(task: str | None) -> Path | None:
    return BUNDLED / "experiments" / f"{task.replace('-', '_')}.py" if task else None


def find_task(name: str) -> Task:
    """`name` is a task's name, or the path of a protocol."""
    if name.endswith(".py"):
        raise InputError(f"{name} is a script. Give its protocol, such as {name[:-3]}.toml.")
    path: Path | None = Path(name)
    if not Path(name).is_file() and Path(name).suffix != ".toml":
        stem = name if experiment_file(f"{name}.toml") else name.lower().replace("-", "_")
        nearby = Path("experiments", f"{stem}.toml")
        if nearby.is_file() and lab_around() is None:
            raise InputError(
                f"There is a {nearby} here, but this is not a lab folder: it lies within data, or "
                f"has no experiments/{RIG}. If that protocol is yours, give its path."
            )
        path = experiment_file(f"{stem}.toml")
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


def paradigm_of(header: Header, folder: Path, task: str | None = None) -> Paradigm[Any]:
    """For scoring the session in `folder`, by its own protocol.

    For a task that is not built in, `task` is its protocol or script, as the user named it.
    """
    kind = built_in_paradigm(header)
    if kind and task and task.endswith((".py", ".toml")):  # the user has named the code to use
        named = _paradigm(_named_script(task, header), header.task)
        kind = named if named and issubclass(named, kind) else kind
    if kind is None:
        scripts = [_named_script(task, header)] if task else _own_scripts(header, folder)
        scripts.sort(key=lambda script: script.name != _script_name(header))
        kinds = (_paradigm(script, header.task) for script in scripts)
        kind = next((each for each in kinds if each and paradigm_name(each) == OWN), None)
    if kind is None:
        raise InputError(
            f"This session of '{header.task}' is scored by a lab's own code, which is not in your "
            "lab folder. Give its protocol with --task."
        )
    paradigm = kind(_stored_protocol(kind, header.protocol), header.condition)
    if paradigm_name(kind) != OWN and header.condition >= paradigm.n_conditions:
        raise DamagedSession(folder / HEADER, f"the task has no condition {header.condition}")
    return paradigm


def _own_scripts(header: Header, folder: Path) -> list[Path]:
    """The scripts of this task in the lab folder that the user is working in."""
    lab, folder = lab_around(), folder.resolve()
    data = folder.parents[2] if filed_under(folder, header.task, header.visit) else folder
    if lab is None or lab.is_relative_to(data):
        return []
    scripts = []
    for path in sorted((lab / "experiments").rglob("*.toml")):
        with contextlib.suppress(InputError):  # a broken protocol of another task does not matter
            values = read_toml(path)
            if values.get("task") == header.task:
                scripts.append(_script(path, values.get("script"), header.task))
    return [script for script in scripts if script]


def _named_script(named: str, header: Header) -> Path:
    if named.endswith(".py"):
        return Path(named).resolve()
    task = find_task(named)
    if task.name != header.task:
        raise InputError(f"--task gives '{task.name}', but this session is of '{header.task}'.")
    return task.script


def _script_name(header: Header) -> str:
    return PureWindowsPath(header.script).name  # splits at either slash


def _script_to_resume(session: StoredSession) -> Path | None:
    """Find the script that ran, or else an edited version, among the lab's and the bundled."""
    header = session.header
    own = _own_scripts(header, session.folder)
    is_built_in = built_in_paradigm(header) or header.task in BUILT_IN
    bundled = list(filter(None, map(_bundled_script, BUILT_IN))) if is_built_in else []
    ran = [segment["script_sha256"] for segment in session.logged("segment")[-1:]]
    same_bytes = [script for script in (*own, *bundled) if sha256(script) in ran]
    # A lab's script must never be replaced by the bundled one of the same name.
    was_bundled = (
        "bundled" in PureWindowsPath(header.script).parts or Path(header.script) in bundled
    )
    same_name = [s for s in (bundled if was_bundled else own) if s.name == _script_name(header)]
    return next(iter([s for s in same_bytes if s in same_name] + same_bytes + same_name), None)


def resume_command(folder: Path, task: Task) -> str:
    """What to type to resume this session, with --task only if the script would not be found."""
    found = _script_to_resume(read_session(folder)) == task.script
    return f'gazespan resume "{folder}"' + ("" if found else f' --task "{task.script}"')


def task_to_resume(session: StoredSession, named: str | None = None) -> Task:
    """Use the stored protocol, since its file may have changed or the lab may have moved."""
    header, folder = session.header, session.folder
    script = _named_script(named, header) if named else _script_to_resume(session)
    paradigm = built_in_paradigm(header) or _paradigm(script, header.task)
    if script is None or paradigm is None:
        raise InputError(
            f"This session was run with the script {header.script}. Resume it from inside the lab "
            "folder that has that script, or name the script with --task. A path in a session is "
            "never run unasked."
        )

    def relocated(value: dict[str, Any]) -> dict[str, Any]:
        if path := StimulusFile(**value).locate(folder):
            return value | {"path": str(path)}
        raise InputError(
            f"{value['path']} has changed or gone since this session began. Put it back."
        )

    protocol = _stored_protocol(paradigm, with_files(header.protocol, relocated))
    return Task(paradigm, protocol, script, script)


def _stored_protocol(paradigm: ParadigmType, stored: dict[str, Any]) -> Protocol:
    return validate(paradigm.protocol_model, stored, "The protocol in session.json")


def _paradigm(script: Path | None, task: str) -> ParadigmType | None:
    return getattr(load_script(script), "PARADIGM", BUILT_IN.get(task)) if script else None


def _script(protocol: Path, named: object, task: str) -> Path | None:
    if isinstance(named, str):
        if not (protocol.parent / named).is_file():
            raise InputError(f"{protocol} names the script {named}, which is not beside it.")
        return protocol.parent / named
    if protocol.with_suffix(".py").is_file():
        return protocol.with_suffix(".py")
    return experiment_file(task.replace("-", "_") + ".py", protocol.parent)


def table_paradigm(path: Path, task: str | None) -> tuple[str, ParadigmType]:
    """Find the paradigm that --task names. We never guess it, since it picks the formula."""
    if path.is_dir() and (sessions := find_sessions(path).sessions):
        raise InputError(
            f"{path} holds sessions. Score one, such as {sessions[0]}, or all with gazespan study."
        )
    if task is None:
        raise InputError(f"A table needs --task, which picks the model: {', '.join(BUILT_IN)}.")
    return find_paradigm(task)
