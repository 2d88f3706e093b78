"""Turns the bytes of a user's file into text."""

import re
from pathlib import Path

from gazespan.core.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "mac-roman")


def encoding_of(content: bytes) -> str:
    """The likeliest of the documented encodings, judged on all of `content`."""
    import chardet  # slow to load, and an EyeLink's files seldom need it

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def read_text(path: Path) -> tuple[str, list[str]]:
    """Read a text file that a user saved.

    Parameters
    ----------
    path
        The file. It is refused unless every byte fits one of the documented encodings.

    Returns
    -------
    text
        Its content, with every line ending in a line feed.
    notes
        For a file that is not Unicode, one word as it was read, so that the user can check it.
    """
    encoding = encoding_of(path.read_bytes())
    try:
        text = path.read_text(encoding)
    except UnicodeError:
        raise InputError(f"{path.name} cannot be read as text. Save it as UTF-8.") from None
    word = None if encoding.lower().startswith("utf") else re.search(r"\w{0,30}[^\0-\x7f]\w*", text)
    remedy = "If that is misspelt, save the file as UTF-8."
    notes = (
        [f"{path.name} was read as {encoding}, which gives '{word[0]}'. {remedy}"] if word else []
    )
    return text, notes
