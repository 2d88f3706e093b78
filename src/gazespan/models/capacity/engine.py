"""Runs the search: in the interpreter for a few people, and compiled for more.

Compiling takes seconds, and even loading compiled code takes longer than one session's fits do
without it. Both ways run the same source and give the same numbers.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from gazespan.core.parallel import in_threads
from gazespan.models.capacity import kernel

Routine = Callable[..., None]
Job = tuple[Any, ...]

ALLOWANCE = 5_000  # the effort that a process may interpret; it comes to about half a second
_allowance = ALLOWANCE  # what is left of it


def run(routine: Routine, jobs: Sequence[Job], effort: int) -> None:
    """`effort` is about people times cells times units of K. Jobs fill their arrays in place."""
    global _allowance
    _allowance -= effort
    if _allowance < 0:
        in_threads(compiled(routine), jobs)
        return
    for job in jobs:
        interpret(routine, job)


def compile_from_now_on() -> None:
    """So that the next fit compiles, and no later one has to."""
    global _allowance
    _allowance = 0


def interpret(routine: Routine, job: Job) -> None:
    """Records become plain objects, whose fields the interpreter reads far more quickly."""
    records = {
        n: [SimpleNamespace(**{name: row[name] for name in each.dtype.names}) for row in each]
        for n, each in enumerate(job)
        if isinstance(each, np.ndarray) and each.dtype.names
    }
    with np.errstate(all="ignore"):  # as compiled, where a division by zero is infinite
        routine(*(records.get(n, each) for n, each in enumerate(job)))
    for n, rows in records.items():
        job[n][:] = [tuple(vars(row).values()) for row in rows]


@cache
def compiled(routine: Routine) -> Routine:
    return _compiler()(routine)


@cache
def _compiler() -> Callable[[Routine], Routine]:
    import numba.extending

    # What only compiled code calls is compiled sooner without wrappers for Python.
    inner = numba.extending.register_jitable(error_model="numpy", no_cfunc_wrapper=True)
    for _, function in inspect.getmembers(kernel, inspect.isfunction):
        inner(function)
    return numba.njit(cache=True, nogil=True, error_model="numpy")
