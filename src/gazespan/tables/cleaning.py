"""The steps that every task's table goes through, before and after the task reads its own roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import tomli_w

from gazespan.core.errors import InputError
from gazespan.core.words import count, listed, some
from gazespan.tables.codes import decode, is_blank
from gazespan.tables.copies import drop_copies
from gazespan.tables.events import join_events
from gazespan.tables.labels import add_conditions, add_labels
from gazespan.tables.practice import drop_practice, refuse_short_first_block
from gazespan.tables.reading import refuse
from gazespan.tables.trial_table import Flags, TrialTable, total_within
from gazespan.tables.visits import add_visits

_STATUS = {"completed": 1, "missed": 2, "aborted": 0, "interrupted": 0}


@dataclass(frozen=True)
class CleanRows:
    """A table's trials, ready to score."""

    rows: pd.DataFrame  # in their order; a missed trial has `n_missed` 1 and `n_trials` 0
    notes: list[str]
    columns: dict[str, str] = field(default_factory=dict)  # the table's name for each role
    several_visits: bool = False
    conditions: Sequence[str] = ()  # columns of `rows` that vary within people, and are unsettled
    answers: Sequence[str] = ()  # the columns of `rows` that hold the answers


def require_roles(
    table: TrialTable, task: str, roles: Sequence[str], likely: Mapping[str, str], hint: str = ""
) -> None:
    """Refuse a table that lacks a role, showing the columns that could serve and a map to edit.

    Parameters
    ----------
    table
        The table.
    task
        The task's name, for the map.
    roles
        The roles that the task cannot do without.
    likely
        For some roles, a pattern for the `column_key` of a column that may well have it.
    hint
        What else the user can do.
    """
    if not (missing := [role for role in roles if not table.find(role)]):
        return
    lines = [f"The table has no column for {', '.join(missing)}. Its columns hold:"]
    for name in table.frame.columns[:100]:
        lines.append(f"  {name}: {some([text[:20] for text in table.labels(name).categories])}")
    lines += [note for note in table.notes if "--table" in note]
    guesses = dict(table.options.columns) | dict.fromkeys(missing, "?")
    for role, pattern in likely.items():
        fitting = [name for name in table.named_like(pattern) if name not in guesses.values()]
        if fitting and (role in missing or (role not in roles and "?" in guesses.values())):
            guesses[role] = fitting[0]
    lines.append(
        f"Name each as in --column {missing[0]}=NAME. {hint} Or save the lines below as map.toml, "
        "check the guesses in them, and give --map map.toml.\n"
    )
    raise InputError("\n".join([*lines, tomli_w.dumps({"task": task, "column": guesses})]))


def select_trials(
    table: TrialTable, design: Sequence[str], answers: Sequence[str], has_training: bool = False
) -> None:
    """Leave out instructions, other tasks' rows, practice, and trials that were not completed.

    Parameters
    ----------
    table
        The table. Rows of events are joined. Its values get `n_missed`, which is 1 where
        `status` says so.
    design
        The roles that every trial fills, such as its set size.
    answers
        The roles that hold the answer.
    has_training
        Whether training is a part of this task, so that the word never marks practice.
    """
    join_events(table, design, answers)
    table.drop(_other_rows(table, design, answers), "with no trial, such as instructions")
    drop_practice(table, has_training)
    table.values = table.values.assign(n_missed=0, unwanted=False)
    if table.find("status"):
        status = decode(table.cells("status"), _STATUS)
        # Elsewhere a column of this name may say "patient" or "control".
        if "status" in table.names or not np.isnan(status).all():
            problem = f"is not {listed(_STATUS, 'or')}. Recode or rename it."
            refuse(table.cells("status"), np.isnan(status), problem)
            table.values["n_missed"] = (status == _STATUS["missed"]).astype(np.int64)
            table.drop(status == 0, "of trials that were not completed")
    if table.id_column:
        problem = "names nobody. Fill it in, or give --column participant=NAME or --id-from-name."
        refuse(table.frame[table.id_column], table.values["participant"] == "", problem)


def _other_rows(table: TrialTable, design: Sequence[str], answers: Sequence[str]) -> Flags:
    # "None" is a blank only where the first role is too. It may be a kind of trial: no change.
    blank = [is_blank(table.cells(role)) for role in design if role not in table.added]
    says_none = np.any([table.equal_to(table.require(role), "none") for role in design], axis=0)
    lacks_some = np.any(blank, axis=0) & (is_blank(table.cells(design[0])) | ~says_none)
    unanswered = np.all([is_blank(table.cells(role)) for role in answers], axis=0)
    other = lacks_some & (np.all(blank, axis=0) | unanswered)
    # Another task may share a column with this one, but it fills some that this one never does.
    for _, cells in table.frame.items() if (lacks_some & ~other).any() else ():
        if is_blank(cells[~lacks_some]).all() and not lacks_some.all():
            other |= ~is_blank(cells)
    return np.asarray(other)


def finish(table: TrialTable, design: Sequence[str], answers: Sequence[str]) -> CleanRows:
    """Leave out copies and restarts, and label each trial with its visit, group and conditions.

    Parameters
    ----------
    table
        The table, after `select_trials` and `read_unanswered`. Its values also have `wrong`,
        which is true for a mistake.
    design
        The values that say what a trial showed. A lab may give a file to each level of the first.
    answers
        The values that hold the answer.

    Returns
    -------
    CleanRows
        The values, less `wrong` and `unwanted`.
    """
    drop_copies(table, [*design, *answers, "n_trials"])
    add_labels(table)
    several_visits = add_visits(table, design[0])
    refuse_short_first_block(table)
    table.drop(table.values["unwanted"], "as --response asks")
    silent = total_within(table.people, table.values["n_missed"] == 0) == 0
    table.drop(silent, "with a blank response, from people who never respond")
    missed = table.values["n_missed"] == 1
    table.values.loc[missed, ["n_trials", *answers]] = 0
    if "rt_s" in table.values:
        table.values.loc[missed, "rt_s"] = np.nan
    if missed.any():
        table.notes.append(f"Counted {count(missed.sum(), 'trial')} with no response as missed.")
    if lost := sorted(table.everyone - {"", *table.values["participant"].unique()}):
        table.notes.append(f"No trials are left for: {some(lost)}.")
    conditions = add_conditions(table, design)
    found = {role: table.find(role) for role in table.roles} | {"participant": table.id_column}
    columns = {role: name for role, name in found.items() if name and role not in table.added}
    rows = table.values.drop(columns=["wrong", "unwanted"]).reset_index(drop=True)
    return CleanRows(rows, table.notes, columns, several_visits, conditions, answers)
