"""A damaged file gives a result or a message. `benchmarks/fuzz.py` tries many more."""

import pytest

from tests.reference.fuzz import targets, tracebacks


@pytest.mark.slow
def test_no_damage_ends_in_a_traceback(tmp_path):
    for name, (files, arguments) in targets(tmp_path).items():
        assert tracebacks(files, arguments, range(8 if "session" in name else 25)) == [], name
