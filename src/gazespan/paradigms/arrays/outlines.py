"""The shapes that items can have, as corners in shares of their box."""

from __future__ import annotations

import math

from gazespan.core.scene import Point


def _around(n: int, radii: tuple[float, ...] = (0.5,)) -> tuple[Point, ...]:
    turns = ((2 * math.pi * i / n, radii[i % len(radii)]) for i in range(n))
    return tuple((round(r * math.sin(turn), 3), round(r * math.cos(turn), 3)) for turn, r in turns)


def _mirrored(*right_half: Point) -> tuple[Point, ...]:
    return (*right_half, *((-x, y) for x, y in reversed(right_half) if x))


OUTLINES = {
    "square": _mirrored((0.5, 0.5), (0.5, -0.5)),
    "circle": _around(32),
    "triangle": _mirrored((0, 0.5), (0.5, -0.5)),
    "diamond": _around(4),
    "star": _around(10, (0.5, 0.2)),
    "cross": _mirrored(
        (0.15, 0.5), (0.15, 0.15), (0.5, 0.15), (0.5, -0.15), (0.15, -0.15), (0.15, -0.5)
    ),
    "hourglass": _mirrored((0.5, 0.5), (0.08, 0), (0.5, -0.5)),
    "arch": _mirrored((0.5, 0.5), (0.5, -0.5), (0.2, -0.5), (0.2, 0.2)),
    "tee": _mirrored((0.5, 0.5), (0.5, 0.2), (0.15, 0.2), (0.15, -0.5)),
    "bar": _mirrored((0.11, 0.5), (0.11, -0.5)),  # upright at an orientation of 0
}
_ARROW = ((0.5, 0), (0.1, 0.5), (0.1, 0.15), (-0.5, 0.15), (-0.5, -0.15), (0.1, -0.15), (0.1, -0.5))
ARROWS = {"right": _ARROW, "left": tuple((-x, y) for x, y in _ARROW)}  # each begins at its tip
