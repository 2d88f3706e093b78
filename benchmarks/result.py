"""One line of the benchmark table."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Result:
    what: str
    measured: str
    baseline: str = ""  # measured in the same run
    target: str = ""
    met: bool | None = None  # None where there is no target


def show(results: Iterable[Result]) -> None:
    table = Table("What", "Measured", "Baseline", "Target", "Met")
    for row in results:
        verdict = {True: "yes", False: "NO", None: ""}[row.met]
        table.add_row(row.what, row.measured, row.baseline, row.target, verdict)
    Console(markup=False).print(table)
