"""Any lab's change-detection table, checked and reduced to the columns that scoring needs."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import quoted
from gazespan.models.capacity.design import MAX_SET_SIZE, TASKS, check_choice
from gazespan.paradigms.arrays.conditions import MAX_CONDITIONS
from gazespan.paradigms.arrays.tables import SET_SIZE_NAME
from gazespan.paradigms.change_detection.change_rates import (
    change_rates,
    marks_blocks,
    states_the_rate,
)
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.tables import codes
from gazespan.paradigms.change_detection.tables.confidence import read_confidence
from gazespan.tables.cleaning import CleanRows, finish, require_roles, select_trials
from gazespan.tables.codes import truths
from gazespan.tables.files import column_key
from gazespan.tables.labels import CONDITION
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.trial_table import TrialTable

_DESIGN = ("set_size", "n_changes")
_ROLES = (*_DESIGN, "response", "correct", *codes.COUNTS, "n_missed", "change_rate", "confidence")
_LIKELY_NAMES = {
    "set_size": SET_SIZE_NAME,
    "n_changes": r"(?!.*resp).*(change|same|diff|match|type|cond).*",
    "response": r"(?!.*(corr|acc|rt)).*(resp|key|answer|choice|button).*",
    "correct": r"cor(r|rect)?(ans|answer|key|resp)|" + codes.ACCURACY_NAME,
}
_HINT = (
    "With one set size and no column for it, give --constant set_size=N. Accuracy (correct), or "
    "n_trials and n_change_responses, can stand in for the response."
)
_SINGLE = r"(?i)(single|partial)[-_ ]?(probe|report|item)?"
_WHOLE = r"(?i)(whole|full)[-_ ]?(display|array|report|probe)?|canonical"


def clean_rows(path: Path, task: str, options: CapacityOptions) -> CleanRows:
    """Read a table of change-detection trials, or of counts of them.

    Parameters
    ----------
    path
        A file, or a folder of them.
    task
        "canonical", "partial-report" or "multiple-change".
    options
        The user's options.

    Returns
    -------
    CleanRows
        Its rows have `participant`, `set_size`, `n_changes`, `n_trials`, `n_change_responses`,
        `n_missed`, and whichever labels the table has.
    """
    check_choice("task", task, TASKS)
    table = TrialTable(path, options, _ROLES)
    answers = codes.answer_roles(table)
    require_roles(table, task, (*_DESIGN, *answers), _LIKELY_NAMES, _HINT)
    _drop_other_tasks(table, task)
    select_trials(table, _DESIGN, answers)
    _require_one_kind_of_test(table)

    table.values["set_size"] = table.whole("set_size", 1, MAX_SET_SIZE)
    codes.read_changes(table, task, options.changes)
    codes.read_answers(table, answers, options.changes)
    read_confidence(table)
    if table.find("unseen"):
        table.values["unseen"] = pd.array(truths(table.cells("unseen")), dtype="boolean")
    if options.guess_by and options.guess_by not in (*table.values, "visit"):
        column = table.column(options.guess_by, "--guess-by")
        table.values[options.guess_by] = table.labels(column)
        table.settled.add(column_key(column))

    clean = finish(table, _DESIGN, ["n_change_responses"])
    if codes.COUNTED_MISSES in clean.rows:
        clean.rows["n_missed"] = clean.rows.pop(codes.COUNTED_MISSES)
    _add_change_rates(table, clean.rows)
    conditions = [name for name in clean.conditions if _can_be_fitted(table, clean.rows, name)]
    unused = set(clean.conditions) - {*conditions, "condition"}
    return replace(clean, rows=clean.rows.drop(columns=unused), conditions=conditions)


def _drop_other_tasks(table: TrialTable, task: str) -> None:
    if table.find("task"):
        cells, other_names = table.cells("task"), set(TASKS) - {task}
        others = each_text(cells, lambda text: text.lower().replace("_", "-") in other_names)
        refuse(cells, others & others.all(), f"is not the {task} task. Correct --task.")
        table.drop(others, f"of another task, as column '{cells.name}' shows")


def _require_one_kind_of_test(table: TrialTable) -> None:
    """Single probes and whole displays need different models, so they cannot be scored at once."""
    for column in table.named_like(CONDITION + "|probe|test|display|report"):
        levels = table.frame[column].unique()[:MAX_CONDITIONS]
        single = [quoted(f"{column}={each}") for each in levels if re.fullmatch(_SINGLE, each)]
        whole = [quoted(f"{column}={each}") for each in levels if re.fullmatch(_WHOLE, each)]
        if single and whole and not table.is_pooled(column):
            raise InputError(
                f"Column '{column}' mixes single probes with whole displays, which need different "
                f"models. Give --where {single[0]} with --task partial-report, then --where "
                f"{whole[0]} with --task canonical. If it does not, give --pool {quoted(column)}."
            )


def _add_change_rates(table: TrialTable, rows: pd.DataFrame) -> None:
    """Gives `rows` the column that states the change rate, or one whose blocks differ in it."""
    others = {name: table.frame[name].reset_index(drop=True) for name in table.named_like(".*")}
    stating = (name for name, cells in others.items() if states_the_rate(cells, rows))
    if stated := table.find("change_rate") or next(stating, None):
        rows["change_rate"] = table.labels(stated)
    elif "block" not in rows:
        blocks = [name for name, cells in others.items() if marks_blocks(cells, rows)]
        for name in sorted(blocks, key=lambda name: others[name].nunique()):
            if change_rates(rows.assign(block=table.codes(name)), table.people) is not None:
                rows["block"] = table.labels(name)
                return


def _can_be_fitted(table: TrialTable, rows: pd.DataFrame, name: str) -> bool:
    """Whether a condition's levels are whole designs, which differ in more than the change rate."""
    kinds = (rows["n_changes"] > 0).groupby(rows[name], observed=True).nunique()
    if len(kinds) > MAX_CONDITIONS or (kinds == 2).mean() <= 0.5:
        table.notes.append(
            f"The levels of '{name}' are scored as one, as they are too many or most lack one "
            "kind of trial. To score some alone, give --where."
        )
        return False
    as_blocks = rows[["n_changes", "n_trials", "n_missed"]].assign(block=rows[name])
    return not states_the_rate(rows[name], rows) and change_rates(as_blocks, table.people) is None
