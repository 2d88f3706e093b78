"""The tables that a MATLAB file could be read as. Psychtoolbox scripts save structs of arrays."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_MAX_STRUCT_DEPTH = 3
_MAX_VALUES = 100_000  # in a struct's matrix; a larger one is a picture
_LEAST_TRIALS = 10  # in a block; a shorter vector holds one trial's items

Struct = dict[str, Any]
Tables = Iterator[tuple[str, pd.DataFrame]]


def read_matlab(path: Path) -> dict[str, pd.DataFrame]:
    """Each table in the file at `path`, by name."""
    from scipy.io import loadmat

    loaded = loadmat(path, simplify_cells=True)
    saved = {name: value for name, value in loaded.items() if not name.startswith("__")}
    return dict(_tables(path.stem, saved, depth=0))


def _tables(name: str, value: Any, depth: int) -> Tables:
    """Each table that `value` could be read as, and those inside it."""
    if _are_structs(value):
        yield name, _a_row_each(value)
        yield from _a_block_each(name, value)
    elif fields_of := _struct_matrix(value):
        yield from _tables(name, fields_of, depth)
    elif isinstance(value, np.ndarray) and value.ndim == 2 and depth == 1:
        yield name, pd.DataFrame(value).rename(columns=lambda n: f"column{n + 1}")
    elif isinstance(value, dict) and depth <= _MAX_STRUCT_DEPTH:
        numbered = [field for field in value if re.fullmatch(r"(?i)block_?\d+", field)]
        if _are_structs(blocks := [value[field] for field in numbered]):
            value = {f: each for f, each in value.items() if f not in numbered} | {"blocks": blocks}
        for field, each in value.items():
            yield from _tables(f"{name}.{field}" if depth else field, each, depth + 1)
        for fields in _arrays_of_one_size([value]):
            size = "x".join(map(str, value[fields[0]].shape))
            yield f"{name}:{size}", _trials(value, fields)


def _are_structs(value: Any) -> bool:
    return isinstance(value, list) and {type(each) for each in value} == {dict}


def _struct_matrix(value: Any) -> Struct:
    """trials(t, b).rt as trials.rt(t, b). SciPy simplifies only a vector of structs."""
    if not isinstance(value, np.ndarray) or value.dtype != object or value.ndim != 2:
        return {}
    fields = dict.fromkeys(f for cell in value.flat for f in getattr(cell, "_fieldnames", ()))
    return {field: np.frompyfunc(getattr, 3, 1)(value, field, None) for field in fields}


def _a_row_each(structs: list[Struct]) -> pd.DataFrame:
    """A field that only ever holds arrays is left out."""
    return pd.DataFrame(structs).map(_scalar).dropna(axis=1, how="all")


def _a_block_each(name: str, structs: list[Struct]) -> Tables:
    """The trials of all `structs`, each of which holds vectors, or a struct for each trial."""
    blocks = [dict(struct) for struct in structs]
    for block in blocks:
        for inner in filter(_are_structs, list(block.values())):
            block.update({field: cells.to_numpy() for field, cells in _a_row_each(inner).items()})
    # Under any other name, such as data(2), a struct may be a person.
    label = "block" if re.search(r"(?i)(block|blk)[^.]*$", name) else "struct"
    for fields in _arrays_of_one_size(blocks):
        run = {n: each for n, each in enumerate(blocks, 1) if _may_hold_trials(each.get(fields[0]))}
        lengths = [each[fields[0]].size for each in run.values()]
        if max(lengths) >= _LEAST_TRIALS and sum(lengths) <= _MAX_VALUES:
            parts = (_trials({label: n} | each, fields) for n, each in run.items())
            yield f"{name}:{fields[0]}", pd.concat(parts, ignore_index=True)


def _may_hold_trials(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or value.size == 0:
        return False
    return value.ndim == 1 or (value.ndim == 2 and value.size <= _MAX_VALUES)


def _arrays_of_one_size(structs: list[Struct]) -> list[list[str]]:
    """Each set of two or more fields whose arrays have the same size, in all of the `structs`."""
    by_shapes: dict[tuple[Any, ...], list[str]] = {}
    for field in structs[0]:
        values: list[Any] = [struct.get(field) for struct in structs]
        shapes = tuple(np.shape(each) if _may_hold_trials(each) else None for each in values)
        by_shapes.setdefault(shapes, []).append(field)
    return [fields for shapes, fields in by_shapes.items() if any(shapes) and len(fields) > 1]


def _trials(struct: Struct, fields: list[str]) -> pd.DataFrame:
    """A column for each of the `fields`, and for each single value in `struct`.

    A matrix has trials along its longer side, and blocks across.
    """
    columns, shape = {}, struct[fields[0]].shape
    for field in fields:
        cells = struct[field].ravel("F" if shape[0] >= shape[-1] else "C")
        columns[field] = list(map(_scalar, cells)) if cells.dtype == object else cells
    if len(shape) == 2 and "block" not in map(str.lower, columns):
        columns["block"] = np.repeat(np.arange(min(shape)) + 1, max(shape))
    singles = {f: each for f, each in struct.items() if np.isscalar(each) and f not in columns}
    return pd.DataFrame(columns | singles)


def _scalar(cell: object) -> object:
    return cell if np.isscalar(cell) else None
