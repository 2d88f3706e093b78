"""From a press to an answer."""

from collections.abc import Mapping, Sequence

from gazespan.core.devices import CLICK, KeyPress
from gazespan.core.records import Answer
from gazespan.core.responses import Dial
from gazespan.core.scene import Aoi


def answer_from(
    press: KeyPress,
    choices: Mapping[str, str],
    buttons: Sequence[Aoi],
    expected: str | float | Mapping[str, str] | None,
    rt_s: float,
) -> Answer:
    """`choices` has the response of each press that answers. Any other gives a missed answer."""
    dials = {CLICK + each.name: each for each in buttons if isinstance(each, Dial)}
    response, value, error = choices.get(press.name, ""), None, None
    if isinstance(expected, Mapping):
        expected = expected.get(response)
    if press.name in dials and press.place:
        value = dials[press.name].value_at(press.place)
        response = f"{value:g}"
        if expected is not None:
            error = round(dials[press.name].error(value, float(expected)), 6)
    return Answer(
        response=response,
        expected=None if dials or expected is None else str(expected),
        options=list(dict.fromkeys(each for key, each in choices.items() if key not in dials)),
        rt_s=round(rt_s, 6),
        place=press.place,
        value=value,
        error=error,
    )
