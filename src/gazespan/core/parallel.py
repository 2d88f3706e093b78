"""Long work, spread over the cores."""

from collections.abc import Callable, Sequence, Sized
from contextlib import nullcontext
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from gazespan.core.waiting import track

T = TypeVar("T")


def each(
    work: Callable[..., T],
    jobs: Sequence[tuple[Any, ...]],
    few: int = 3,
    doing: str = "",
    *,
    threads: bool = False,
) -> list[T]:
    """Call `work` for each job, and return the results in order.

    Parameters
    ----------
    work, jobs
        A function, and its arguments for each call.
    few
        Up to this many jobs run one after another, which is quicker than starting workers.
    doing
        The label of a progress bar. Without it there is none.
    threads
        Use threads, not processes. That suits arithmetic, which releases the interpreter's lock.
    """
    many, kind = len(jobs) > few, "threads" if threads else "processes"
    # The matrix library's threads would compete with ours. In processes, joblib limits them.
    with threadpool_limits(1) if many and threads else nullcontext():
        pool = Parallel(-1 if many else 1, prefer=kind, return_as="generator")
        results = pool(delayed(work)(*job) for job in jobs)
        return list(track(results, len(jobs), doing) if doing else results)


def slices(items: Sized, size: int) -> list[slice]:
    """Divide `items` into runs of at most this `size`."""
    return [slice(first, first + size) for first in range(0, len(items), size)]


def stop_workers() -> None:
    """End the processes that `each` keeps for its next call, since they hold their memory."""
    get_reusable_executor(reuse=True).shutdown()
