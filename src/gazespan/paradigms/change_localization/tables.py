"""Any lab's change-localization table: each trial's accuracy, or its answer and its target."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gazespan.core.scoring import ScoringOptions
from gazespan.core.words import some
from gazespan.paradigms.arrays.protocol import MAX_SET_SIZE
from gazespan.paradigms.arrays.tables import SET_SIZE_NAME, answered_trials
from gazespan.tables.cleaning import CleanRows, finish, require_roles, select_trials
from gazespan.tables.codes import RIGHT, decode, plain_code, to_number
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.responses import NO_ANSWER_HINT
from gazespan.tables.trial_table import Flags, TrialTable

_DESIGN, _CHOICE = ("set_size",), ("response", "target")
_LIKELY_NAMES = {
    "set_size": SET_SIZE_NAME,
    "correct": r"(.*resp.*|.*key.*)?(is)?(acc|accuracy|cor|corr|correct)",
}
_HINT = (
    "With one set size and no column for it, give --constant set_size=N. The item chosen "
    "(response) and the one that changed (target) can stand in for correct."
)


def clean_rows(path: Path, task: str, options: ScoringOptions) -> CleanRows:
    """Read the table at `path`, for this `task`, with the user's `options`."""
    table = TrialTable(path, options, (*_DESIGN, "correct", *_CHOICE))
    answers = _answer_roles(table)
    require_roles(table, task, (*_DESIGN, *answers), _LIKELY_NAMES, _HINT)
    select_trials(table, _DESIGN, answers[:1])
    _refuse_change_detection(table)
    answered = answered_trials(table, answers[0])
    sizes = table.whole("set_size", 2, MAX_SET_SIZE)
    right = _marked(table, answered) if "correct" in answers else _matched(table, answered, sizes)
    table.values = table.values.assign(
        set_size=sizes,
        n_choices=sizes,
        n_correct=(answered & right).astype(int),
        wrong=answered & ~right,
    )
    # Trials that share their target and response are common, and must not pass for copies.
    codes = {
        f"{role}_code": table.codes(table.require(role)) for role in _CHOICE if table.find(role)
    }
    table.values = table.values.assign(**codes)
    clean = finish(table, _DESIGN, ["n_correct", *codes])
    return replace(clean, rows=clean.rows.drop(columns=list(codes)), answers=["n_correct"])


def _refuse_change_detection(table: TrialTable) -> None:
    """Its tables have `set_size` and `correct` too, and would give a wrong K."""
    for name in table.named_like("n?changes?|ischange|changed"):
        codes = each_text(table.frame[name], plain_code)
        if len(set(codes)) == 2:  # with more, it may be the place of the change
            problem = "marks a trial with no change, so this is change detection. Correct --task."
            refuse(table.frame[name], np.isin(codes, ["0", "false", "same"]), problem)


def _answer_roles(table: TrialTable) -> tuple[str, ...]:
    """The first shows which trials had no answer. A role that the user names goes before others."""
    choice_is_named = table.names.keys() & _CHOICE and "correct" not in table.names
    if table.find("target") and (choice_is_named or not table.find("correct")):
        return _CHOICE
    return ("response", "correct") if table.find("response") else ("correct",)


def _marked(table: TrialTable, answered: Flags) -> Flags:
    cells = table.cells("correct")
    right = decode(cells, RIGHT)
    problem = (
        f"is neither right nor wrong. If the column holds the right answer, give --column "
        f"target={cells.name}, and name the response's column too. {NO_ANSWER_HINT}"
    )
    refuse(cells, answered & np.isnan(right), problem)
    return np.asarray(right == 1)


def _matched(table: TrialTable, answered: Flags, sizes: np.ndarray) -> Flags:
    """Whether each response names its target. The two must number the items in the same way."""
    cells = table.cells("response")
    response, target = (each_text(table.cells(role), _item_code) for role in _CHOICE)
    refuse(table.cells("target"), answered & (target == ""), "names no item. Fill it in.")
    targets = sorted(set(target) - {""})
    # In a short table, an item may never have been the target.
    first = 0 if "0" in targets else 1
    number = each_text(cells, lambda text: to_number(_item_code(text)))
    is_item = pd.Series(response).isin(targets).to_numpy()
    if all(map(str.isdecimal, targets)):
        is_item = is_item | ((number >= first) & (number < first + sizes))
    problem = (
        f"is not among the targets, which are: {some(targets)}. If one column counts from 0 and "
        f"the other from 1, recode one. {NO_ANSWER_HINT}"
    )
    refuse(cells, answered & ~is_item, problem)
    return np.asarray(response == target)


def _item_code(text: str) -> str:
    """PsychoPy calls the keypad's 3 num_3."""
    return plain_code(text).removeprefix("num_")
