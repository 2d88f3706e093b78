"""Loads an experiment script, and tells its versions apart."""

import ast
import contextlib
import copy
import hashlib
import importlib.util
import sys
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from gazespan.core.errors import InputError

_RUN = ("experiment", "trial", "PARADIGM")
# What a paradigm does after the session, or only in pilots, makes no difference to a participant.
_NOT_RUN = {
    *("score", "measures", "item_columns", "analyse", "compare", "forecast", "procedure"),
    *("score_table", "result_model", "options_model", "trial_columns", "scoring_version"),
    *("observer", "truth_model", "population", "compile_models", "warm_up", "answer_names"),
}


def load_script(script: Path) -> ModuleType:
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


def script_version(script: Path) -> str:
    """A hash of the code that a session runs, without its comments and layout."""
    return _version_of(script.read_bytes())


@lru_cache(32)
def _version_of(source: bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            dropped = _NOT_RUN if isinstance(node, ast.ClassDef) else ()
            kept = (each for each in node.body if _defines(each) not in dropped)
            node.body = [each for each in kept if not _is_text_or_our_import(each)]
    tree = _without_empty_classes(tree)
    reached, code = set(_RUN), set[str]()
    for _ in tree.body:  # each pass follows the names one step further
        used = [each for each in tree.body if _is_reached(each, reached)]
        reached |= {n.id for each in used for n in ast.walk(each) if isinstance(n, ast.Name)}
        code = {text for text in map(ast.unparse, used) if not text.startswith("if __name__")}
    return hashlib.sha256("\n".join(sorted(code)).encode()).hexdigest()[:8]


def _defines(node: ast.stmt) -> str:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
    assigned = target.id if isinstance(target, ast.Name) and not isinstance(node, ast.For) else ""
    return getattr(node, "name", "") or assigned


def _is_reached(node: ast.stmt, reached: set[str]) -> bool:
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = {(each.asname or each.name).partition(".")[0] for each in node.names}
        return bool(names & {*reached, "*"})
    return _defines(node) in (*reached, "")


def _is_text_or_our_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] in ("gazespan", "__future__")
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _without_empty_classes(tree: ast.Module) -> ast.Module:
    """A subclass that only scores differently runs as its base does."""
    bases = {
        each.name: each.bases[0].id
        for each in tree.body
        if isinstance(each, ast.ClassDef)
        and not each.body
        and len(each.bases) == 1
        and isinstance(each.bases[0], ast.Name)
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = bases.get(node.id, node.id)
    return tree
