"""The optional roster: who is in the study, and in which group."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from pathlib import Path

from gazespan.core.errors import InputError
from gazespan.store.identity import person
from gazespan.store.tables import find_column, read_table, require_column

_NAMES = ("roster.csv", "roster.xlsx")


@dataclass(frozen=True)
class Roster:
    path: Path
    ids: dict[str, str]  # both by `identity.person`
    groups: dict[str, str]

    def spelling(self, participant: str) -> str:
        """The ID as the roster has it; one that is not there is taken for a typo."""
        if person(participant) in self.ids:
            return self.ids[person(participant)]
        close = [self.ids[key] for key in difflib.get_close_matches(person(participant), self.ids)]
        hint = f"Did you mean {' or '.join(close)}? If not, add" if close else "Check it, or add"
        raise InputError(f"{participant} is not in {self.path}. {hint} it there.")


def find_roster(data: Path) -> Roster | None:
    """The roster in the data folder, or beside it."""
    places = [folder / name for folder in (data, data.resolve().parent) for name in _NAMES]
    return next((read_roster(path) for path in places if path.is_file()), None)


def read_roster(path: Path) -> Roster:
    table = read_table(path, ("participant", "group"))
    ids = table[require_column(table, "participant", "Head the column of IDs 'participant'.")]
    column = find_column(table, "group")
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}  # "Control" and "control" are one group
    for participant, typed in zip(ids, table[column] if column else (), strict=False):
        group = spellings.setdefault(typed.casefold(), typed)
        if participant and group and groups.setdefault(person(participant), group) != group:
            raise InputError(f"{path} puts {participant} in two groups. Keep one of the rows.")
    return Roster(path, {person(each): each for each in ids if each}, groups)
