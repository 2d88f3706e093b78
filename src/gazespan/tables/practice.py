"""Finds practice in a user's table. It is left out on clear evidence, and else asked about."""

import re

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import quoted
from gazespan.tables.codes import TRUTH, decode, is_blank
from gazespan.tables.files import column_key
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.trial_table import Flags, TrialTable, combined, varies_within
from gazespan.tables.visits import VISIT

# The first words mean practice, even with an accent misread, as in Übung and práctica. The
# doubtful ones may also name a condition or a picture.
_PRACTICE = (
    r"(prac(t|ti[cs]e)?|warm ?up|tutorial|\w?e?bung|oefen(ing)?|pr\w?ctica|pratique)"
    r" ?(trials?|blocks?|list|proc|loop|phase|run|round|flag|mode)?\b"
)
_DOUBTFUL = r"(train(ing|proc|list|\b)|demo\b|example|familiari[sz]|entra[iî]nement)"
_DENIED = r"\b(no|non|not|post|after|end|done|over|completed?)\b"
_MAIN = r"(main|test|real|exp|trial|block|task|no|(na|none)?$)"
_FLAG = r"(is)?(prac|pract|practi[cs]e|train|training|warmup|demo)(trials?|block|flag|phase|mode)?"
_LOOP = r".+this(trial|rep)?n"  # the counter of a PsychoPy loop
_MOST_LEVELS = 5000  # a column with more is a measurement
_SHORT = 0.6  # of the other blocks' length


def _words(text: str) -> str:
    """The words in a name such as PracProc_2, in lower case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", text[:200]).casefold().strip()


def _says(pattern: str, text: str) -> bool:
    return bool(re.search(rf"\b{pattern}", _words(text))) and not re.search(_DENIED, _words(text))


def drop_practice(table: TrialTable, has_training: bool = False) -> None:
    """Leave out the practice trials, unless `--keep practice` is given.

    Parameters
    ----------
    table
        The table, with other tasks' rows gone.
    has_training
        Whether training is a part of this task, so that the word never marks practice.
    """
    if "practice" in table.options.keep:
        return
    n_rows = len(table.frame)
    role = [table.require("practice")] if "practice" in table.names else []
    for pattern in (_PRACTICE,) if has_training else (_PRACTICE, _DOUBTFUL):
        sure = pattern == _PRACTICE
        for column in role + table.unsettled(".*"):
            marked = _marks(table.frame[column], pattern, column in role)
            if marked.all() and sure:
                table.notes.append(f"Column '{column}' marks all rows as practice. All are scored.")
            elif marked.any() and not marked.all():
                marked &= column in role or _is_practice(table, column, marked, sure)
                table.drop(marked, f"of practice, as column '{column}' marks them")
    if (counter := table.counter()) is not None and (counter >= 0).any():
        table.drop(counter < 0, "of practice, whose trial numbers are negative")
    if len(table.frame) == n_rows and _says(_PRACTICE, table.path.stem):
        table.notes.append(f"{table.path.name} is named as practice, but was scored as given.")


def _marks(cells: pd.Series, pattern: str, is_flag: bool) -> Flags:
    """The rows that one column marks with a word: in its cells, or in its own name."""
    name = column_key(cells.name)
    if re.fullmatch(_LOOP, name):
        return ~is_blank(cells) & _says(pattern, cells.name)
    if len(cells.cat.categories) > _MOST_LEVELS:
        return np.zeros(len(cells), bool)
    if not (is_flag or (re.fullmatch(_FLAG, name) and _says(pattern, name.removeprefix("is")))):
        return each_text(cells, lambda text: _says(pattern, text))
    flags = decode(cells, TRUTH | {"": 0})
    named = each_text(cells, lambda text: _says(_PRACTICE, text) or _says(_DOUBTFUL, text))
    main = each_text(cells, lambda text: bool(re.match(_MAIN, text.casefold())))
    if pattern == _PRACTICE and cells.nunique() > 1:
        problem = "is not true or false. Recode it, or give --keep practice and --where."
        refuse(cells, np.isnan(flags) & ~named & ~main, problem)
    return np.asarray((flags == 1) | named)


def _is_practice(table: TrialTable, column: str, marked: Flags, sure: bool) -> bool:
    """Whether the marked rows are practice. With two readings, it asks."""
    cells, is_loop = table.frame[column], re.fullmatch(_LOOP, column_key(column))
    is_flag = is_loop or re.fullmatch(_FLAG, column_key(column))
    if sure and (is_flag or column == "file"):
        return True
    mixed = varies_within(table.people, marked)  # rows of people who have other trials too
    if not mixed.any() and (not sure or re.search("group|arm", column_key(column))):
        return False  # it tells people apart, as a training group does
    rest_is_main = is_flag or all(re.match(_MAIN, _words(t)) for t in cells[~marked].unique())
    mean_run = marked.sum() / np.count_nonzero(np.diff(marked * 1, prepend=0) == 1)
    scattered = mean_run < min(1.5 / (1 - marked.mean()), 5)  # about as if placed by chance
    if scattered and not rest_is_main:
        return False
    # Each file or visit may open with practice. One that holds nothing else may be a later block.
    source = combined(table.people, table.files, *map(table.codes, table.named_like(VISIT)))
    source = combined(table.people, np.where(varies_within(source, marked), source, -1))
    opens = mixed.any() and not pd.Series(~marked).groupby(source).cumsum()[marked].any()
    if sure and (opens or (mixed.any() and rest_is_main and not scattered)):
        return True
    if opens and rest_is_main and marked[mixed].mean() < 1 / 3:
        return True
    condition = f"{column}=" if is_loop else f"{column}!={cells[marked].iloc[0]}"
    raise _doubt(f"Column '{column}' marks {marked.sum():,} rows that", column, condition)


def refuse_short_first_block(table: TrialTable) -> None:
    """Ask about a first block of `table` that is much shorter than the others, for most people."""
    column = table.block_column
    if not column or column not in table.unsettled(".*") or "practice" in table.options.keep:
        return
    keys = [table.people, np.asarray(table.labels(column))]
    lengths = table.values["n_trials"].groupby(keys, sort=False).sum()
    later = lengths.index.get_level_values(0).duplicated()
    usual = lengths[later].groupby(level=0).median()
    short = lengths[~later & (lengths.div(usual, level=0) < _SHORT)].droplevel(0)
    if len(short) and 2 * short.index.value_counts().max() >= len(usual):
        block, n = short.index.value_counts().idxmax(), short.median()
        finding = f"Block {block} has {n:.0f} trials, and the others {usual.median():.0f}, so it"
        raise _doubt(finding, column, f"{column}!={block}")


def _doubt(finding: str, column: str, condition: str) -> InputError:
    return InputError(
        f"{finding} may be practice. If so, give --where {quoted(condition)}. If not, give "
        f"--pool {quoted(column)}."
    )
