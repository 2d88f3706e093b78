"""A user's table of trials while it is cleaned: its roles, its people, and what was left out."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from gazespan.core.errors import InputError
from gazespan.core.scoring import ScoringOptions
from gazespan.core.words import count, some
from gazespan.store.identity import first_spellings
from gazespan.tables import reading
from gazespan.tables.codes import (
    Floats,
    is_blank,
    is_summary,
    numbers,
    plain_code,
    plain_label,
    to_number,
)
from gazespan.tables.files import column_key
from gazespan.tables.reading import as_labels, each_text, refuse

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_SHARED_ROLES = ("practice", "status", "visit", "group", "protocol", "simulated", "rt", "trial")
_ID = r"(participant|subject|subj|sub|ppt)(private)?(id|no|nr|num|number|code)?|(prolific)?pid"
_DOUBTFUL_ID = r"id|runid|workerid|pp|observer"
_BLOCK = r"(block|blk)(no|nr|num|number|index|id|n)?"
_TRIAL = r"(trial|trl)s?(no|nr|num|number|index|id|n)?"
_NO_PERSON = r"(?i)(ses(sion)?|visit|day|week|block|run|exp(eriment)?|pre|post|practice)[-_ \d]*$"
_LEAST_RUN = 10  # trials, on average, for a column to describe blocks or visits and not trials


def combined(first: ArrayLike, *others: ArrayLike) -> Ints:
    """A number for each row's combination of values in these columns, from 0 in their order."""
    key = pd.factorize(first, use_na_sentinel=False)[0]
    for column in others:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        key = pd.factorize(key * len(levels) + codes)[0]
    return np.asarray(key, np.int64)


def total_within(group: Ints, values: ArrayLike) -> Floats:
    """For each row, the sum of `values` over its `group`."""
    return np.asarray(np.bincount(group, np.asarray(values))[group])


def distinct_within(group: Ints, values: ArrayLike) -> Floats:
    """For each row, how many different `values` its `group` has."""
    return total_within(group, ~pd.Series(combined(group, values)).duplicated())


def varies_within(group: Ints, values: ArrayLike) -> Flags:
    """For each row, whether its `group` has more than one of the `values`."""
    return distinct_within(group, values) > 1


class TrialTable:
    """A user's table, cut down to the rows that `--where` keeps.

    Parameters
    ----------
    path
        A file, or a folder of them.
    options
        The user's options.
    roles
        The task's own roles. Every task also has `participant`, `visit`, `group` and the like.

    Attributes
    ----------
    frame
        The file's text, as `read_table` gives it.
    values
        What has been read from the same rows. It starts with `participant`, and `n_trials` of 1.
    filtered
        The columns that `--where` names.
    notes
        What to tell the user, such as the rows that were left out.
    """

    def __init__(self, path: Path, options: ScoringOptions, roles: Sequence[str]) -> None:
        self.path, self.options, self.names = path, options, dict(options.columns)
        self.roles = ("participant", *roles)
        for flag, given, known in (
            ("role in --column", options.columns, self.roles + _SHARED_ROLES),
            ("role in --constant", options.constants, self.roles + _SHARED_ROLES),
            ("word after --keep", options.keep, ("practice", "repeats", "restarts")),
            ("word after --drop", options.drop, ("restarts",)),
        ):
            if unknown := [name for name in given if name not in known]:
                raise InputError(f"Unknown {flag} '{unknown[0]}'. Use one of: {', '.join(known)}.")
        wanted = ({role: role for role in self.roles} | self.names).values()
        self.frame = reading.read_table(path, wanted, options.table)
        if {"session", "sample", "included"} <= set(self.frame):
            raise InputError(
                "This table was written by gazespan study, and has rows that must not be pooled. "
                "Give its source; or keep the rows to analyse and delete the 'included' column."
            )
        self.notes: list[str] = self.frame.attrs.pop("notes")
        self.settled = {column_key(name) for name in (*options.pool, *options.by)}
        self.added = self._constants() | self._from_names()  # roles that options give
        self.frame = self.frame.assign(**self.added)
        self.names |= {role: role for role in self.added}
        self.id_column = self._find_ids()
        self.settled.add(column_key(self.id_column or ""))
        self.values = self.frame[[]].assign(participant=self._read_ids(), n_trials=1)
        if self.id_column:
            self.drop(is_summary(self.frame[self.id_column]), "of totals or means")
        self._select(options.where)
        self.everyone = set(self.values["participant"].unique())

    def find(self, role: str) -> str | None:
        """The column that has this `role`, by its name or by --column."""
        return self.require(role) if role in self.names else reading.find_column(self.frame, role)

    def require(self, role: str) -> str:
        """As `find`, but a `role` with no column is refused."""
        remedy = f"Say which one to use with --column {role}=NAME."
        return reading.require_column(self.frame, self.names.get(role, role), remedy)

    def column(self, name: str, flag: str) -> str:
        """The column that the user means by `name`, its own or its role's, after the `flag`."""
        own = reading.find_column(self.frame, name) or self.names.get(name, name)
        return reading.require_column(self.frame, own, f"Name one of them in {flag}.")

    def cells(self, role: str) -> pd.Series:
        """The text in the column that has this `role`."""
        return self.frame[self.require(role)]

    def named_like(self, pattern: str) -> list[str]:
        """The columns whose `column_key` fits `pattern`, less those that have a role already."""
        taken = {column_key(name) for name in (*self.roles, *self.names.values())}
        keys = {name: column_key(name) for name in self.frame if column_key(name) not in taken}
        return [name for name, key in keys.items() if re.fullmatch(pattern, key)]

    def whole(self, role: str, least: int, most: int, rows: Flags | bool = True) -> Ints:
        """The `role` as whole numbers from `least` to `most`. Outside `rows` they are 0."""
        cells = self.cells(role)
        values = numbers(cells if rows is True else cells.astype(str).where(rows, "0"))
        problem = f"is not a whole number from {least} to {most:,}. Correct it, or give --column."
        refuse(cells, rows & (values != values.round().clip(least, most)), problem)
        return values.astype(np.int64)

    def codes(self, column: str) -> Ints:
        """A number for each level of `column`, however the level is spelt."""
        return combined(each_text(self.frame[column], plain_code))

    def labels(self, column: str) -> pd.Categorical:
        """The levels of `column` as the user will see them, each in its first spelling."""
        first, cells = {"": "(blank)"}, self.frame[column]
        texts = each_text(cells, lambda text: first.setdefault(plain_code(text), plain_label(text)))
        return as_labels(texts)

    def equal_to(self, column: str, value: str) -> Flags:
        """Which cells of `column` hold `value`, however it is spelt. "" stands for any blank."""
        if not (code := plain_code(value)):
            return is_blank(self.frame[column])
        return each_text(self.frame[column], lambda text: plain_code(text) == code)

    def unsettled(self, pattern: str) -> list[str]:
        """As `named_like`, less the columns that --by, --pool or --where has dealt with."""
        return [name for name in self.named_like(pattern) if column_key(name) not in self.settled]

    def is_pooled(self, column: str) -> bool:
        """Whether --pool names `column`."""
        return column_key(column) in map(column_key, self.options.pool)

    def are_few(self, n: int) -> bool:
        """Whether `n` levels, or changes of level, are few enough to be blocks and not trials."""
        return bool(n < self.values["n_trials"].sum() / _LEAST_RUN)

    def comes_in_runs(self, column: str) -> bool:
        """Whether `column` keeps its value over runs of trials."""
        return self.are_few(int(np.count_nonzero(np.diff(self.codes(column)))))

    @property
    def people(self) -> Ints:
        """A number for each row's participant."""
        return combined(self.values["participant"])

    @property
    def files(self) -> Ints:
        """A number for each row's file."""
        return np.asarray(self.frame.index.codes[0], np.int64)

    @property
    def file_names(self) -> pd.Series:
        """The name of each row's file."""
        return pd.Series(pd.Categorical.from_codes(self.files, self.frame.index.levels[0]))

    @property
    def block_column(self) -> str | None:
        """The column that numbers the blocks."""
        return next(iter(self.named_like(_BLOCK)), None)

    @property
    def trial_columns(self) -> list[str]:
        """The columns that may number the trials."""
        return [self.require("trial")] if "trial" in self.names else self.named_like(_TRIAL)

    @property
    def trials(self) -> Ints:
        """A number for each row, which neighbours with the same trial number share."""
        own = [self.codes(name) for name in self.trial_columns] or [np.arange(len(self.frame))]
        return np.cumsum(np.diff(combined(self.people, self.files, *own), prepend=0) != 0)

    def counter(self) -> Floats | None:
        """The trials' numbers, if a column has them."""
        columns = (each_text(self.frame[name], to_number) for name in self.trial_columns)
        return next((each for each in columns if not np.isnan(each).any()), None)

    def drop(self, mask: ArrayLike, why: str) -> None:
        """Leave out the rows that `mask` picks, and note "Left out 3 rows " and `why`."""
        if (mask := np.asarray(mask)).any():
            self.notes.append(f"Left out {count(mask.sum(), 'row')} {why}.")
            self.frame, self.values = self.frame[~mask], self.values[~mask].copy()
        if self.frame.empty:
            raise InputError(f"{self.path} has no trials to score. {' '.join(self.notes)}")

    def _find_ids(self) -> str | None:
        if column := self.find("participant") or next(iter(self.named_like(_ID)), None):
            return column if (self.frame[column] != "").any() else None
        for name in self.named_like(_DOUBTFUL_ID):  # it may number the trials, or the stimuli
            codes = self.codes(name)[~is_blank(self.frame[name])]
            n_runs = np.count_nonzero(np.diff(codes)) + 1
            if self.files.max() + 1 < len(set(codes)) == n_runs <= len(codes) / 2:
                return name
        return None

    def _read_ids(self) -> pd.Categorical:
        if not self.id_column:
            return self._ids_from_paths()
        if not self.find("participant"):
            self.notes.append(f"Column '{self.id_column}' is taken for the participant.")
        cells = self.frame[self.id_column]
        spellings = first_spellings(map(plain_label, cells.unique()))
        if twins := [f"{one} as {first}" for one, first in spellings.items() if one != first]:
            self.notes.append(f"IDs that differ only in case are one person: {some(twins)}.")
        ids = pd.Series(list(dict.fromkeys(spellings.values())))
        if len(alike := ids[ids.str.lstrip("0").duplicated(keep=False)]):
            self.notes.append(f"These IDs are scored as different people: {some(list(alike))}.")
        return as_labels(each_text(cells, lambda text: spellings[plain_label(text)]))

    def _ids_from_paths(self) -> pd.Categorical:
        """Each file is a person, named by the first level of its path whose name varies."""
        paths = self.frame.index.levels[0]
        levels = pd.DataFrame(dict(enumerate(Path(name).with_suffix("").parts)) for name in paths)
        last = levels.columns[-1]
        level = next((n for n in levels if levels[n].nunique() > 1), 0)
        names, is_nested = levels[level], last > 0
        if is_nested and (
            levels[last].isna().any()
            or (level != last and (names.duplicated().any() or names.str.match(_NO_PERSON).any()))
        ):
            raise InputError(
                "There is no participant column, and the paths do not show who is who: "
                f"{some(paths)}. Their folders are the columns folder1, folder2 and so on. Give, "
                'say, --column participant=folder1, or --id-from-name "{participant}" for the '
                "file's name; and for other folders, --column visit=folder2 or group=folder2."
            )
        each = "each file" if self.path.is_dir() else "the whole table"
        if level != last:
            each = f"each folder, such as {names[0]},"
        self.notes.append(
            f"There is no participant column, so {each} is scored as one person. If that is "
            "wrong, give --column participant=NAME or --id-from-name."
        )
        return as_labels(names.to_numpy()[self.files])

    def _constants(self) -> dict[str, pd.Categorical]:
        for role, value in self.options.constants.items():
            if (column := self.find(role)) and not is_blank(self.frame[column]).all():
                raise InputError(f"'{column}' has {role} already. Give --where {column}={value}.")
        constants = self.options.constants.items()
        return {role: as_labels(np.full(len(self.frame), text, object)) for role, text in constants}

    def _from_names(self) -> dict[str, pd.Categorical]:
        if not (pattern := self.options.id_from_name):
            return {}
        parts = {"{participant}": "(?P<participant>.+?)", "{visit}": "(?P<visit>.+?)", "*": ".*"}
        pieces = re.split(r"(\{\w*\}|\*)", pattern)
        if pieces.count("{participant}") != 1 or pieces.count("{visit}") > 1 or len(pieces) > 11:
            raise InputError(
                "--id-from-name takes a file's name with {participant} once where the ID is, and "
                'a few * for any other text, as in "sub-{participant}_*".'
            )
        form = re.compile("".join(parts.get(each) or re.escape(each) for each in pieces), re.I)
        found = []
        for name in self.frame.index.levels[0]:
            if not (match := form.fullmatch(Path(name).stem) or form.fullmatch(Path(name).name)):
                raise InputError(f"{name} does not fit --id-from-name {pattern}. Change either.")
            found.append(match.groupdict())
        by_row = pd.DataFrame(found).iloc[self.files]
        return {role: as_labels(texts) for role, texts in by_row.items()}

    def _select(self, conditions: Sequence[str]) -> None:
        """Several values after = for one column are alternatives."""
        chosen: dict[tuple[str, bool], Flags] = {}  # by column, and whether to keep the rows
        for condition in conditions:
            if not (parts := re.fullmatch(r"\s*(.+?)\s*(!=|==?)\s*(.*?)\s*", condition)):
                raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not '{condition}'.")
            column, keep, value = self.column(parts[1], "--where"), parts[2] != "!=", parts[3]
            if not (found := self.equal_to(column, value)).any():
                holds = some(self.labels(column).categories)
                finding = f"No row has '{value}' in column '{column}', which holds: {holds}."
                if keep:
                    raise InputError(f"{finding} Correct --where.")
                self.notes.append(finding)
            chosen[column, keep] = found | chosen.get((column, keep), False)
        self.filtered = [column for column, _ in chosen]
        self.settled |= {column_key(column) for column, keep in chosen if keep}
        unwanted = [found != keep for (_, keep), found in chosen.items()]
        self.drop(np.any(unwanted, axis=0), "as --where asks")
