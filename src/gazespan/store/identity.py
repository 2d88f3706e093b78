"""Participant IDs, which become folder names and spreadsheet cells."""

import re
import unicodedata
from collections.abc import Iterable

from gazespan.core.errors import InputError
from gazespan.core.records import VISIT_NAME, Header
from gazespan.store.layout import STUDY

MAX_LENGTH = 40
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9¹²³]", re.IGNORECASE)


def checked_id(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed.strip())
    odd = [c for c in name if c not in "-_" and unicodedata.category(c)[0] not in "LMN"]
    if not name:
        problem = "it is empty"
    elif odd:
        problem = f"it contains {odd[0]!r}, which is unsafe in a folder name or a spreadsheet"
    elif not name[0].isalnum():
        problem = "it must begin with a letter or a digit, or it may be read as a formula or option"
    elif len(name) > MAX_LENGTH:
        problem = f"it is longer than {MAX_LENGTH} characters"
    elif _RESERVED_ON_WINDOWS.fullmatch(name):
        problem = "Windows reserves that name for a device"
    elif person(name) == STUDY:
        problem = "gazespan study writes to a folder of that name"
    else:
        return name
    raise InputError(
        f"{typed[:60]!r} cannot be a participant ID: {problem}. "
        "Use letters, digits, - and _, as in P012."
    )


def person(participant: str) -> str:
    """Equal for IDs that differ only in case, or in how a file system spells an accent."""
    return unicodedata.normalize("NFC", participant.strip()).casefold()


def shared_by_copies(header: Header) -> tuple[object, ...]:
    """Equal for copies of one session, even after a rename. Format 1 has no session ID."""
    return header.session_id, header.task, header.created, header.seed


def first_spellings(typed: Iterable[str]) -> dict[str, str]:
    """Maps each ID to the way that its person was first spelt."""
    first: dict[str, str] = {}
    return {name: first.setdefault(person(name), name) for name in typed}


def checked_visit(typed: str) -> int | str:
    name = typed.strip().lower()
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= 999:
        return int(name)
    if re.fullmatch(VISIT_NAME, name):
        return name
    raise InputError(
        f"{typed[:60]!r} cannot be a visit. Give a whole number from 1, or a name of letters and "
        "digits, such as pre or week2."
    )
