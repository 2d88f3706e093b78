"""Reads a table's trial types and answers, in whatever codes the lab used."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import some
from gazespan.models.capacity.design import Flags, Floats, check_choice
from gazespan.tables.codes import RIGHT, TRUTH, decode, is_blank, plain_code
from gazespan.tables.files import column_key
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.responses import NO_ANSWER_HINT, read_unanswered
from gazespan.tables.trial_table import TrialTable, combined, total_within, varies_within

COUNTS = ("n_trials", "n_change_responses")
COUNTED_MISSES = "counted misses"
ACCURACY_NAME = r"(.*resp.*|.*key.*|probe|test)?(is)?(acc|accuracy|cor|corr|correct)"

_LEFT_OUT = -1.0
_MEANINGS = {"change": 1.0, "same": 0.0, "drop": _LEFT_OUT, "missed": _LEFT_OUT}
_CHANGE = TRUTH | dict.fromkeys(("change", "changed", "different", "diff"), 1.0)
_CHANGE |= dict.fromkeys(("same", "no change", "nochange", "no_change", "no-change"), 0.0)
_RIGHT = RIGHT | {"hit": 1.0, "cr": 1.0, "miss": 0.0, "fa": 0.0}
_SAME_NAME = r".*(same|match|nochange|nochg|unchanged|identical).*|(is|probe)?old(trial|flag)?"


def _meanings(given: Mapping[str, str], flag: str) -> dict[str, float]:
    found = {}
    for code, meaning in given.items():
        counted = flag == "--changes" and meaning.isdecimal()
        if not counted:
            check_choice(f"meaning in {flag}", meaning.lower(), tuple(_MEANINGS))
        found[plain_code(code)] = float(meaning) if counted else _MEANINGS[meaning.lower()]
    return found


def _check_codes(cells: pd.Series, read: Floats, flag: str, hint: str = "") -> None:
    """Refuse a code that has no meaning, and different codes that all have the same one."""
    if np.isnan(read).any():
        code = cells[np.isnan(read)].iloc[0]
        held = some([text or "(blank)" for text in cells.unique()])
        refuse(
            cells,
            cells == code,
            f"is not a known code. Say what it means with {flag} {code or 'NA'}=change or {flag} "
            f"{code or 'NA'}=same, or leave those rows out with {flag} {code or 'NA'}=drop. The "
            f"column holds: {held}. {hint}",
        )
    codes = sorted({plain_code(text) for text in cells[read >= 0].unique()})
    if len(codes) > 1 and np.ptp(read[read >= 0]) == 0:
        raise InputError(
            f"The codes {some(codes)} would all mean '{'change' if read.max() else 'same'}'. "
            f"Give each its meaning with {flag} CODE=change or {flag} CODE=same."
        )


def read_changes(table: TrialTable, task: str, given: Mapping[str, str]) -> None:
    """Put `n_changes` in the values of `table`, checked against the `task` and the set sizes.

    `given` holds the meanings from --changes.
    """
    cells = table.cells("n_changes")
    counts = {code: float(code) for code in map(plain_code, cells.unique()) if code.isdecimal()}
    changes = decode(cells, counts | _CHANGE | _meanings(given, "--changes"))
    _check_codes(cells, changes, "--changes")
    if not given and set(np.unique(changes)) == {1, 2}:
        raise InputError(
            f"Column '{cells.name}' holds 1 and 2, and no 0, so they are codes. Say which is "
            "which, as in --changes 1=change --changes 2=same."
        )
    _ask_what_true_means(cells, "--changes", given)
    problem = "is more changes than the row has items. Check it, or give --changes CODE=MEANING."
    refuse(cells, changes > table.values["set_size"], problem)
    refuse(
        cells,
        (changes > 1) & (task != "multiple-change"),
        f"does not fit the {task} task, in which 0 or 1 items change. Use --task "
        "multiple-change, or say what the code means with --changes CODE=MEANING.",
    )
    if task == "multiple-change" and changes.max() < 2:
        raise InputError(
            f"Column '{cells.name}' never has more than one change. Use --task canonical or --task "
            "partial-report, or name a column that counts them with --column n_changes=NAME."
        )
    table.values["n_changes"] = changes.astype(np.int64)
    table.drop(changes == _LEFT_OUT, "as --changes asks")


def _ask_what_true_means(cells: pd.Series, flag: str, given: Mapping[str, str]) -> None:
    """In a column named for sameness, 1 may well mean that nothing changed."""
    truth = decode(cells, TRUTH)
    is_said = any(plain_code(code) in TRUTH for code in given)
    if re.fullmatch(_SAME_NAME, column_key(cells.name)) and not is_said and (truth >= 0).any():
        yes, no = (next(iter(cells[truth == n]), str(n)) for n in (1, 0))
        raise InputError(
            f"What does {yes} mean in column '{cells.name}'? If it means no change, as the name "
            f"suggests, give {flag} {yes}=same {flag} {no}=change. If not, give the reverse."
        )


def answer_roles(table: TrialTable) -> tuple[str, ...]:
    """The roles that hold the answers in `table`. One that the user names goes before one found."""
    if "correct" in table.names:
        return ("correct", "response") if table.find("response") else ("correct",)
    if "response" in table.names:
        return ("response",)
    if table.names.keys() & COUNTS or (not table.find("response") and table.find(COUNTS[1])):
        return COUNTS
    return ("correct",) if table.find("correct") and not table.find("response") else ("response",)


def read_answers(table: TrialTable, roles: Sequence[str], changes: Mapping[str, str]) -> None:
    """Put `n_change_responses` and `wrong` in the values of `table`, from its `answer_roles`.

    `changes` holds the meanings from --changes, which responses in the same codes follow.
    """
    meanings = _meanings(table.options.responses, "--response")
    if roles == COUNTS:
        _read_counts(table)
        return
    answered = read_unanswered(table, roles[-1])
    is_change = table.values["n_changes"].to_numpy() > 0
    if "correct" in roles:
        said = _accuracy(table, answered, is_change, "response" in roles) == is_change
    else:
        cells = table.cells("response")[answered]
        read = decode(cells, _CHANGE | meanings)
        as_changes = decode(cells, _meanings(changes, "--changes") | meanings).clip(max=1)
        if np.isnan(read).any() and not np.isnan(as_changes).any():
            read = as_changes
            table.notes.append("The responses have the codes of --changes, and are read by them.")
        hint = f"{NO_ANSWER_HINT} If the keys differ between people, give --column correct=NAME."
        _check_codes(cells, read, "--response", hint)
        _ask_what_true_means(cells, "--response", table.options.responses)
        if max(meanings.values(), default=_LEFT_OUT) == _LEFT_OUT:
            _refuse_accuracy(cells, table.values[answered])
        said = np.zeros(len(answered), bool)
        said[answered] = read == 1
    table.values["n_change_responses"] = (said & answered).astype(np.int64)
    table.values["wrong"] = answered & (said != is_change)


def _read_counts(table: TrialTable) -> None:
    """Misses wait in COUNTED_MISSES, since to `finish` a row's `n_missed` marks one whole trial."""
    table.drop(is_blank(table.cells(COUNTS[1])), "with no responses counted")
    trials, yes = (table.whole(role, 0, 10**7) for role in COUNTS)
    problem = "is more than the row's trials. Check that the two columns are not swapped."
    refuse(table.cells(COUNTS[1]), yes > trials, problem)
    table.values = table.values.assign(n_trials=trials, n_change_responses=yes, wrong=False)
    if table.find("n_missed"):
        missed = table.whole("n_missed", 0, 10**7, ~is_blank(table.cells("n_missed")))
        table.values[COUNTED_MISSES] = missed
        trials = trials + missed
    table.drop(trials == 0, "with no responses counted")


def _accuracy(table: TrialTable, answered: Flags, is_change: Flags, keyed: bool) -> Flags:
    """`correct` holds either whether the answer was right or, beside the keys, the right key."""
    cells = table.cells("correct")
    right, wanted = decode(cells, _RIGHT), each_text(cells, plain_code)
    run = combined(table.people, table.files)
    by_kind = not varies_within(combined(run, is_change), wanted).any()
    is_key = by_kind and varies_within(run, wanted).any()
    if keyed:
        keys = table.cells("response")
        pressed = each_text(keys, plain_code)
        if is_key or np.isnan(right).mean() > 0.5:
            refuse(cells, answered & (wanted == ""), "gives no right answer. Fill it in.")
            right = pressed == wanted
        key = combined(pressed)
        ever_right, ever_wrong = (total_within(key, right == n) > 0 for n in (1, 0))
        if len(set(pressed[ever_right])) > 1 or not ever_right.any():
            problem = f"is never the right answer, so it may be none. {NO_ANSWER_HINT}"
            refuse(keys, answered & ~ever_right, problem)
        if (answered & ever_right & ever_wrong).any():  # an instruction's key may be "right"
            on_both = varies_within(combined(run, key), is_change)
            problem = f"is right with or without a change, so it may be no answer. {NO_ANSWER_HINT}"
            refuse(keys, answered & on_both & ~ever_wrong, problem)
    elif is_key:
        raise InputError(
            f"Column '{cells.name}' holds the right answer, and not whether it was given. Name "
            "the answers too, with --column response=NAME."
        )
    problem = f"is neither right nor wrong. If it is a key, name the response too. {NO_ANSWER_HINT}"
    refuse(cells, answered & np.isnan(right), problem)
    return np.asarray(right == 1)


def _refuse_accuracy(cells: pd.Series, rows: pd.DataFrame) -> None:
    """Accuracy is high with no change too, and there it falls with set size; false alarms rise."""
    ones, sizes = decode(cells, TRUTH), rows["set_size"].to_numpy()
    same = rows["n_changes"].to_numpy() == 0
    if np.isnan(ones).any():
        return
    likely = bool(re.fullmatch(ACCURACY_NAME, column_key(cells.name)))
    if min(same.sum(), (~same).sum()) >= 20 and np.ptp(ones):
        rise = np.cov(sizes[same], ones[same])[0, 1] * np.sqrt(same.sum())
        rises = rise > 2 * sizes[same].std() * ones[same].std()  # by two standard errors
        likely |= ones[same].mean() > 0.6 and ones[~same].mean() > 0.45 and not rises
    if likely:
        raise InputError(
            f"Column '{cells.name}' looks like accuracy, and not like the answer 'change' or "
            f"'same'. If it is, give --column correct={cells.name} in place of the response. If "
            "it is the answer, say so with --response 1=change --response 0=same."
        )
