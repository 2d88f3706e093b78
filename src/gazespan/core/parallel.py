"""Long work, spread over the cores."""

import contextlib
import gc
import importlib
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from gazespan.core.waiting import track, waiting

T = TypeVar("T")


def each(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]], few: int, doing: str) -> list[T]:
    """Return the results in order. Up to `few` jobs run in this process, which is quicker."""
    from joblib import Parallel, delayed

    if many := len(jobs) > few:
        work = partial(_in_worker, work)
    pool = Parallel(-1 if many else 1, return_as="generator")
    return list(track(pool(delayed(work)(*job) for job in jobs), len(jobs), doing))


def collect_less_often() -> None:
    """At Python's own rate, collecting garbage is a quarter of loading, and slows reading too."""
    gc.set_threshold(200_000)


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """For short work that keeps what it makes, such as scoring one session."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with `unfreeze`, this files all as old, or all would be collected at once
        gc.unfreeze()
        gc.enable()


def _in_worker(work: Callable[..., T], *arguments: Any) -> T:
    collect_less_often()
    return work(*arguments)


class Helpers:
    """Processes that load `modules` while this one does, and then share a few long jobs with it."""

    def __init__(self, most: int, *modules: str) -> None:
        from joblib.externals import loky

        self._n = min(most, loky.cpu_count() - 1)
        self._pool = loky.ProcessPoolExecutor(max(self._n, 1))  # it starts when it is first used
        for _ in range(self._n):
            self._pool.submit(_load, modules)

    def each(self, work: Callable[[Any], T], jobs: Sequence[Any], doing: str) -> list[T]:
        """In order. Helpers begin at the far end, where the jobs are least like the first."""
        waiting_jobs, results = deque(enumerate(jobs)), {}

        def take(next_job: Callable[[], tuple[int, Any]], run: Callable[[Any], T]) -> None:
            with contextlib.ExitStack() as stack:
                stack.callback(waiting_jobs.clear)  # after a failure, nobody begins another
                for number, job in _until_empty(next_job):
                    results[number] = run(job)
                    step()

        def remote(job: Any) -> Any:
            return self._pool.submit(work, job).result()

        with waiting(doing, len(jobs)) as step, ThreadPoolExecutor(max(self._n, 1)) as threads:
            others = [threads.submit(take, waiting_jobs.pop, remote) for _ in range(self._n)]
            take(waiting_jobs.popleft, work)
        for other in others:
            other.result()
        return [results[number] for number in range(len(jobs))]

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _load(modules: Sequence[str]) -> None:
    collect_less_often()
    with without_collecting():
        for module in modules:
            importlib.import_module(module)


def _until_empty(take: Callable[[], T]) -> Iterator[T]:
    with contextlib.suppress(IndexError):
        while True:
            yield take()


def in_threads(work: Callable[..., T], jobs: Sequence[tuple[Any, ...]]) -> list[T]:
    """In order. For arithmetic, which releases the interpreter's lock."""
    if len(jobs) < 4:
        return [work(*job) for job in jobs]
    # The threads of the matrix library would only compete with these.
    with _libraries().limit(limits=1), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(lambda job: work(*job), jobs))


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
