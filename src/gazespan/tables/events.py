"""Joins the rows of a table that has one for each event, such as a sample and then an answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import count, listed, quoted, some
from gazespan.tables.codes import is_blank
from gazespan.tables.reading import BLANKS, refuse
from gazespan.tables.responses import RT
from gazespan.tables.trial_table import Flags, Ints, TrialTable, combined, total_within
from gazespan.tables.visits import VISIT


def join_events(table: TrialTable, design: Sequence[str], answers: Sequence[str]) -> None:
    """Give `table` a row for each trial, if no row has both a whole `design` and its `answers`."""
    needs = [~is_blank(table.cells(role)) for role in design]
    needs.append(answered := np.any([~is_blank(table.cells(role)) for role in answers], axis=0))
    whole_file = (table.cells(role).cat.categories for role in (*design, answers[0]))
    never_filled = any(texts.str.lower().isin(BLANKS).all() for texts in whole_file)
    if np.all(needs, axis=0).any() or never_filled:
        return

    def are_whole(trial: Ints) -> Flags:
        return np.asarray(np.all([total_within(trial, need) > 0 for need in needs], axis=0))

    numberings = (_numbered(table, column) for column in table.trial_columns)
    trial = next((each for each in numberings if are_whole(each).any()), None)
    cut = [name for name in table.filtered if is_blank(table.frame[name])[answered].any()]
    if trial is None or cut:
        raise InputError(
            f"No row has all of {listed([*design, answers[0]])}. If a trial has several rows, name "
            "the column that numbers the trials with --column trial=NAME. --where can then use "
            "only a column that all of those rows fill; for any other, give --by."
        )
    conflicts, of_events = _differences(table, trial)
    # A count that begins again, as after practice, still joins the rows that are together.
    together = combined(trial, table.files, np.cumsum(np.diff(trial, prepend=0) != 0))
    if conflicts and are_whole(together)[answered].all():
        trial = together
        conflicts, of_events = _differences(table, trial)
    for name, differs in conflicts.items():
        refuse(
            table.frame[name],
            differs,
            "differs from another row of the same trial, so they cannot be joined. Give --column "
            "trial=NAME if another column numbers the trials, --where COLUMN!=VALUE to leave out a "
            f"kind of event, or --pool {quoted(name)} if that column is not scored.",
        )
    for name in set(of_events) & {table.find("rt"), *table.named_like(".*" + RT)}:
        cells = table.frame[name].astype(str).where(answered, "")  # the answer's own time
        table.frame = table.frame.assign(**{name: cells.astype("category")})
        of_events.remove(name)
    _join(table, trial, of_events)


def _numbered(table: TrialTable, column: str) -> Ints:
    """A number for each row's trial. A row with a blank in `column` stands alone."""
    outer = [name for name in (table.block_column, *table.named_like(VISIT)) if name]
    outer = [name for name in outer if table.comes_in_runs(name)]  # `time` may be a clock
    alone = np.where(is_blank(table.frame[column]), np.arange(len(table.frame)), -1)
    return combined(table.people, *map(table.codes, [*outer, column]), alone)


def _differences(table: TrialTable, trial: Ints) -> tuple[dict[str, Flags], list[str]]:
    """The rows that conflict within a trial, by column; and the columns that describe events.

    Those have no role, and are pooled or differ within most trials, as an event's name does.
    """
    conflicts, of_events = {}, []
    no_role = table.named_like(".*")
    for name, cells in table.frame.items():
        codes = pd.Series(table.codes(name)).mask(is_blank(cells))
        differs = (codes.notna() & (codes != codes.groupby(trial).transform("first"))).to_numpy()
        in_most = 2 * len(np.unique(trial[differs])) > len(np.unique(trial[codes.notna()]))
        may_differ = name in no_role or name == table.names.get("rt")
        if differs.any() and may_differ and (in_most or table.is_pooled(name)):
            of_events.append(name)
        elif differs.any():
            conflicts[name] = differs
    return conflicts, of_events


def _join(table: TrialTable, trial: Ints, left_out: list[str]) -> None:
    firsts = np.unique(trial, return_index=True)[1]
    columns = {}
    for name, cells in table.frame.drop(columns=left_out).items():
        # "None" goes before an empty cell, since it may be a kind of trial.
        fullness = pd.Series(2 * ~is_blank(cells) + (cells != "").to_numpy())
        columns[name] = cells.array[fullness.groupby(trial).idxmax().to_numpy()]
    note = f"Joined {count(len(trial), 'row')} into {len(firsts):,}, by participant and trial."
    if left_out:
        note += f" These columns differ within trials, and were not used: {some(left_out)}."
    table.notes.append(note)
    table.frame = pd.DataFrame(columns, table.frame.index[firsts])
    table.values = table.values.iloc[firsts].copy()
