"""What the train game looks like. Words for the experimenter lie below every AOI."""

import math
from collections.abc import Mapping
from functools import partial

from gazespan.core.scene import Aoi, Box, Picture, Scene, Text
from gazespan.paradigms.trains.running.protocol import TrainsProtocol

_GAP_DEG, _PROMPT_DEG, _HINT_DEG = 1.8, 2.8, 0.8
_HINT = (130, 130, 130)
_STAR_DEG = 4.0


def prompt_area(protocol: TrainsProtocol) -> Box:
    height = _PROMPT_DEG + _HINT_DEG
    return Box(0, protocol.artwork.bottom - _GAP_DEG - height / 2, 22, height)


def words(protocol: TrainsProtocol, prompt: str, hint: str) -> tuple[Text, Text]:
    """What to read aloud, and beneath it which keys to press."""
    top = protocol.artwork.bottom - _GAP_DEG
    text = partial(Text, hanging=True, audience="experimenter")
    return text(prompt, y=top, height=0.55), text(
        hint, y=top - _PROMPT_DEG, height=0.4, colour=_HINT
    )


def train(
    protocol: TrainsProtocol, phase: str, forms: Mapping[str, int], prompt: str, hint: str
) -> Scene:
    backdrop, features = protocol.artwork.backdrop, protocol.artwork.features
    pictures = [feature.picture(forms[name]) for name, feature in features.items()]
    return Scene(
        phase,
        (Picture(backdrop.box, backdrop.picture.path), *pictures, *words(protocol, prompt, hint)),
        tuple(Aoi(name, feature.area) for name, feature in features.items()),
    )


def feature_alone(protocol: TrainsProtocol, name: str, form: int, prompt: str, hint: str) -> Scene:
    feature = protocol.artwork.features[name]
    picture = Picture(Box(0, 0, *feature.size), feature.picture(form).path)
    return Scene("instructions", (picture, *words(protocol, prompt, hint)))


def star(protocol: TrainsProtocol, scale: float = 1.0) -> Picture:
    side = round(_STAR_DEG * scale, 2)
    return Picture(Box(0, 0, side, side), protocol.attention_getter.path)


def attention_getter(protocol: TrainsProtocol) -> list[Scene]:
    """A star that swells and shrinks."""
    scales = (1 - 0.35 * math.cos(2 * math.pi * step / 10) for step in range(10))
    return [Scene("attention", (star(protocol, scale),)) for scale in scales]
