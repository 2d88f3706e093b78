"""Runs the benchmarks: python -m benchmarks [--quick] [NAME...]"""

import argparse
import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.result import show

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="modules of this folder; by default, all")
parser.add_argument("--quick", action="store_true", help="smaller samples, in a few minutes")
arguments = parser.parse_args()

found = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if each.name != "__main__"]
results = []
for name in arguments.names or found:
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "measure"):
        print(f"{name}...", file=sys.stderr)
        results += module.measure(arguments.quick)
show(results)
