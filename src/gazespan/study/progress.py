"""How long work shows its progress."""

from collections.abc import Callable, Iterable
from typing import Any

# Passes items through, given how many there are and what is being done.
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]
