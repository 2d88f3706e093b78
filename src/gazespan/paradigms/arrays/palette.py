"""Named colours that can be told from one another."""

import math
from collections.abc import Mapping

import numpy as np

from gazespan.core.scene import Colour
from gazespan.core.settings import Rgb, Settings

_MIN_DISTANCE = 40  # in RGB units; closer than this, a change is hard to see at all


class Palette(Settings):
    colours: dict[str, Rgb]

    def require_enough(self, n: int) -> None:
        """Raise ValueError unless it has `n` colours."""
        if len(self.colours) < n:
            raise ValueError(
                f"this design needs {n} colours, and the palette has {len(self.colours)}. Add "
                "colours, or lower design.set_sizes"
            )

    def draw(self, n: int, rng: np.random.Generator) -> list[str]:
        """Draw from `rng` the names of `n` different colours."""
        names = list(self.colours)
        return [names[index] for index in rng.permutation(len(names))[:n]]


def require_visible(name: str, colour: Colour, others: Mapping[str, Colour]) -> None:
    """Raise ValueError, with its `name`, if a `colour` is too like one of the `others`."""
    for other, other_colour in others.items():
        if math.dist(colour, other_colour) < _MIN_DISTANCE:
            raise ValueError(f"{name} is too like {other}. Change one")
