"""A stand-in for SR Research's pylink, as unforgiving as the device. It opens no socket.

Its public names all exist in the real package. Tests reach the simulated Host PC through
`pylink._host`, or from outside the process through the environment variable FAKE_PYLINK.
"""

from pylink import _host
from pylink._data import (
    ABORT_EXPT,
    ESC_KEY,
    LOSTDATAEVENT,
    MESSAGEEVENT,
    MISSING_DATA,
    SAMPLE_TYPE,
    STARTFIX,
    TRIAL_ERROR,
    TRIAL_OK,
    MessageEvent,
    Sample,
)
from pylink._eyelink import EyeLink

__all__ = [
    "ABORT_EXPT",
    "ESC_KEY",
    "LOSTDATAEVENT",
    "MESSAGEEVENT",
    "MISSING_DATA",
    "SAMPLE_TYPE",
    "STARTFIX",
    "TRIAL_ERROR",
    "TRIAL_OK",
    "EyeLink",
    "EyeLinkCustomDisplay",
    "MessageEvent",
    "Sample",
    "closeGraphics",
    "msecDelay",
    "openGraphicsEx",
    "pumpDelay",
]


class EyeLinkCustomDisplay:
    pass


def openGraphicsEx(eyeCustomDisplay):
    host = _host.current()
    if host.graphics or not isinstance(eyeCustomDisplay, EyeLinkCustomDisplay):
        raise RuntimeError("graphics are open already, or are of the wrong type")
    host.graphics = eyeCustomDisplay


def closeGraphics():
    _host.current().graphics = None


def msecDelay(delay):
    _host.current().block(_host.whole(delay))


def pumpDelay(delay):
    msecDelay(delay)
