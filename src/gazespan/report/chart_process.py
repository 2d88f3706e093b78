"""A second process that loads matplotlib and draws, while the first scores and writes tables."""

from __future__ import annotations

import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cloudpickle

from gazespan.report.charts import drawn, postponed
from gazespan.report.section import Chart, Section


def saves_time() -> bool:
    return "matplotlib.figure" not in sys.modules and (os.cpu_count() or 1) > 1


class ChartProcess:
    """For one report. Start it early: loading matplotlib takes longer than the drawing."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        # It finds modules where this process does, and not in the current folder, among data.
        code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-c", code, *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def begin(self, make: Callable[[], list[Section]]) -> Callable[[], list[Section]]:
        """Make sections, and have their charts drawn. The function returned waits for them.

        If that fails, the function returned does the work here, where an error can be seen.
        """
        try:
            with postponed():
                sections = make()
        except Exception:
            return make
        blocks = (block for section in sections for block in section.blocks)
        charts = [block for block in blocks if isinstance(block, Chart)]
        reply = self._thread.submit(self._process.communicate, cloudpickle.dumps(charts))

        def finish() -> list[Section]:
            try:
                done = iter(pickle.loads(reply.result()[0]))
            except Exception:  # it died, or a library printed into its answer
                done = map(drawn, charts)
            return [
                replace(s, blocks=[next(done) if isinstance(b, Chart) else b for b in s.blocks])
                for s in sections
            ]

        return finish

    def close(self) -> None:
        with self._process:
            self._process.kill()
            self._thread.shutdown()


def serve() -> None:
    gc.disable()  # it lives for a second
    for module in ("matplotlib.figure", "matplotlib.backends.backend_svg"):
        importlib.import_module(module)
    charts = pickle.load(sys.stdin.buffer)
    pickle.dump([replace(drawn(each), render=None) for each in charts], sys.stdout.buffer)
    gc.freeze()  # or all would be collected at exit
