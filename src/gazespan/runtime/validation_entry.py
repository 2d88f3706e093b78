"""Asks the experimenter for a validation that the tracker did not report."""

import string

from gazespan.core.devices import Calibration
from gazespan.core.errors import SetUpRequested
from gazespan.core.protocol import Messages
from gazespan.runtime.menus import Menus

_MAX_ERROR_DEG = 20  # more is a missed decimal point
_MAX_CHARACTERS = 5
_CHARACTERS = {
    **{name: digit for digit in string.digits for name in (digit, f"num_{digit}")},
    **dict.fromkeys(("period", "comma", "num_decimal"), "."),
}


def ask_for_validation(menus: Menus, messages: Messages) -> Calibration | None:
    """None if they go on without one. Raises SetUpRequested if they go back to validate."""
    entered: list[float] = []
    typed = ""
    keys: list[str] = []
    while len(entered) < 2:
        average, maximum, *_ = *(f"{error:g}" for error in entered), f"{typed}_", ""
        wording = messages.enter_validation.format(average=average, maximum=maximum)
        keys = keys or menus.typed(messages.menu(wording))
        key = keys.pop(0)
        if key == "c":
            raise SetUpRequested
        if key == "w":
            return None
        if key == "backspace":
            typed = typed[:-1] if typed or not entered else f"{entered.pop():g}"
        elif key in _CHARACTERS:
            typed = (typed + _CHARACTERS[key])[:_MAX_CHARACTERS]
        elif key == "return":
            error = float(typed) if typed.replace(".", "", 1).isdigit() else 0
            # An impossible number, such as a maximum under the average, has to be typed again.
            if max([0.01, *entered]) <= error < _MAX_ERROR_DEG:
                entered.append(error)
            typed = ""
    return Calibration("calibration", entered[0], entered[1], source="typed")
