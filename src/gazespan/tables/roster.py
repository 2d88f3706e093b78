"""The optional roster: who is in the study, in which group, and with which covariates."""

import difflib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from gazespan.core.errors import InputError
from gazespan.store.identity import person
from gazespan.tables.codes import (
    DATE,
    NOT_GIVEN,
    group_label,
    is_summary,
    numbers,
    plain_code,
    plain_label,
)
from gazespan.tables.reading import find_column, read_table, refuse, require_column

# With the names that sync clients and browsers give to a second version.
_NAME = r"(?i)roster(.*(conflict|copy).*| ?\(\d+\)| \d+|-(?-i:[A-Z][A-Z0-9-]+))?\.(csv|xlsx)"
_PRIVATE = r"name|mail|phone|address|birth|\bdob\b|post.?code|zip|contact|initials"
_REMARKS = r"note|comment|remark"
_UNKNOWN = r"(?i)\?+|-+|unknown|missing"
_NUMERIC = r"[-+−]?[.,]?\d[\d.,' ]*(e[-+]\d+)?!?|none"
_MISSING_CODE = r"-?(99+[78]?|777+|888+)|-(1|9|77|88)"


@dataclass(frozen=True)
class Roster:
    """A study's participants. Its dictionaries go by `identity.person`."""

    path: Path
    ids: dict[str, str]  # as the roster spells them
    groups: dict[str, str]
    # By column too. Numbers are plain text that float() reads, and "" is a missing value.
    covariates: dict[str, dict[str, str]] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)  # other columns, each with the reason
    notes: list[str] = field(default_factory=list, compare=False)  # for a study's report

    def spelling(self, participant: str) -> str:
        """The roster's spelling of `participant`. An ID that is not there is taken for a typo."""
        if person(participant) in self.ids:
            return self.ids[person(participant)]
        close = [self.ids[key] for key in difflib.get_close_matches(person(participant), self.ids)]
        hint = f"Did you mean {' or '.join(close)}? If not, add" if close else "Check it, or add"
        raise InputError(f"{participant} is not in {self.path}. {hint} it there.")


def find_roster(data: Path, covariates: bool | str = True) -> Roster | None:
    """As `read_roster`, for the roster in the folder `data` or beside it. Several must agree."""
    paths = [path for folder in (data, data.resolve().parent) for path in sorted(folder.glob("*"))]
    paths = [path for path in paths if re.fullmatch(_NAME, path.name) and path.is_file()]
    found = [read_roster(path, covariates) for path in paths]
    for other in found[1:]:
        if replace(other, path=found[0].path) != found[0]:
            raise InputError(
                f"There are two rosters, {found[0].path} and {other.path}, and they differ. "
                "Keep one, and move the other elsewhere."
            )
    return found[0] if found else None


def read_roster(path: Path, covariates: bool | str = True) -> Roster:
    """Read a roster.

    Parameters
    ----------
    path
        A table with `participant`, and perhaps `group` and other columns.
    covariates
        Whether to read the other columns, or a pattern for the headings of those to read. A number
        with two readings is then refused, which must never hold up a session.
    """
    table = read_table(path, ("participant", "group")).astype(str)
    id_column = require_column(table, "participant", "Head the column of IDs 'participant'.")
    table = table[(table[id_column] != "") & ~is_summary(table[id_column])]
    ids, group_column = table[id_column].map(plain_label), find_column(table, "group")
    people = ids.map(person)
    roster = Roster(path, dict(zip(people, ids, strict=True)), {}, notes=table.attrs["notes"])
    spellings: dict[str, str] = {}  # "Control" and "control" are one group
    for row, typed in _given(table[group_column]).map(group_label).items() if group_column else ():
        group = spellings.setdefault(plain_code(typed), typed)
        if roster.groups.setdefault(people[row], group) != group:
            raise InputError(f"{path} puts {ids[row]} in two groups. Keep one of the rows.")
    for name in table.columns.drop([id_column, group_column], errors="ignore"):
        if covariates is True or (covariates and re.fullmatch(covariates, name)):
            _add_covariate(roster, table[name], people)
    return roster


def _given(cells: pd.Series) -> pd.Series:
    """Without the cells that, among categories, say that the value is not known."""
    unknown = cells.map(plain_label).str.fullmatch(f"{_UNKNOWN}|-?999+|-99")
    return cells[~cells.str.lower().isin(NOT_GIVEN) & ~unknown]


def _add_covariate(roster: Roster, cells: pd.Series, people: pd.Series) -> None:
    """Short numbers and categories are covariates. Any other text may be a name or a remark."""
    given = _given(cells)
    # A stray word among numbers must not turn them into categories.
    is_numeric = given.map(plain_code).astype(str).str.fullmatch(_NUMERIC).mean() >= 0.8
    is_short = is_numeric and not given.str.match(r"\D*(\d ?){5}").any()
    if re.search(f"(?i){_PRIVATE}|{_REMARKS}", cells.name) or given.str.match(DATE).any():
        roster.withheld[cells.name] = "they may identify people"
    elif not is_short and given.str.casefold().nunique() > max(len(given) / 2, 2):
        roster.withheld[cells.name] = "they hold text or long numbers, which may identify people"
    else:
        if is_numeric:
            given = _read_numbers(roster, cells[~cells.str.fullmatch(_UNKNOWN)])
        if given.str.casefold().groupby(people).nunique().max() > 1:
            roster.withheld[cells.name] = "they give someone two values"
        else:
            known = dict(zip(people[given.index], given, strict=True))
            roster.covariates[cells.name] = dict.fromkeys(people, "") | known


def _read_numbers(roster: Roster, cells: pd.Series) -> pd.Series:
    """The numbers as plain text, less codes for a missing value. 999! is a true 999."""
    values = pd.Series(numbers(cells.str.removesuffix("!")), cells.index).dropna()
    texts = values.map("{:.12g}".format).astype(str)
    codes = texts[texts.str.fullmatch(_MISSING_CODE) & ~cells[texts.index].str.endswith("!")]
    others = values.drop(codes.index)
    scale = max(others.max() - others.min(), others.abs().max() / 2)
    for code, rows in codes.groupby(codes).groups.items():
        if code == "-1" and others.max() <= 1:  # as in the contrast -1, 0, 1
            continue
        gap = max(float(code) - others.max(), others.min() - float(code))  # below 0 among them
        is_rare = len(code) > 2  # 99 is an ordinary score, but a true 999 seldom comes
        where = f"In {roster.path.name}, {code} under '{cells.name}'"
        if gap > 3 * scale or (is_rare and float(code) < 0 <= others.min()):
            roster.notes.append(f"{where} was read as missing.")
            texts = texts.drop(rows)
        elif gap > scale / 4 or (is_rare and len(rows) > 1):
            problem = f"may stand for a missing value. If so, empty it. If not, write {code}!"
            refuse(cells, cells.index.isin(rows), f"{problem} there.")
        elif is_rare:
            roster.notes.append(f"{where} was read as a true value. If it is missing, empty it.")
    return texts
