"""Response times in a user's table, and the trials on which no response came."""

import re

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.words import listed, quoted, some
from gazespan.tables.codes import (
    RIGHT,
    TRUTH,
    Floats,
    decode,
    is_blank,
    numbers_among_strays,
    plain_code,
    to_number,
)
from gazespan.tables.files import column_key
from gazespan.tables.reading import each_text, refuse
from gazespan.tables.trial_table import Flags, TrialTable, combined, total_within

NO_ANSWER_HINT = "For a time-out, give --response CODE=missed; to leave it out, CODE=drop."
RT = r"((resp|response)?rts?|(reaction|response|resp)time|latency)(ms|msec|s|sec)?"
_SCREEN = r"task(name|type)?|trial(type|part)|testpart|(screen|event|zone)(name|type)?|sender|phase"
_KEY = r"keys?|keypress(ed)?|resp"
_TIMED_OUT = r"(is)?(timed?out|tooslow|noresponse)"
_THOUSANDS = re.compile(r"([1-9]\d?)([.,'’\s])(\d{3}(?:(?!\2)[.,]\d+)?)")
_LONGEST_MEDIAN_S = 30  # a median above this is in a smaller unit
_SHORTEST_MEDIAN_MS = 5  # among milliseconds; even a key that is held down repeats more slowly
_UNITS = {1: "seconds", 1e3: "milliseconds", 1e6: "microseconds"}  # by how many make a second
_LONGEST_RUN = 30  # of one answer, from someone who is still trying
_MOST_BLANK = 0.4  # a table with more may have a row for each screen


def read_unanswered(table: TrialTable, role: str) -> Flags:
    """Find the trials that have no answer to score.

    The table's values get `n_missed`, `unwanted` (by `--response CODE=drop`), and `rt_s` if one
    column clearly holds the response times.

    Parameters
    ----------
    table
        The table. It loses the rows of screens that take no response.
    role
        The role that holds the answers.

    Returns
    -------
    numpy.ndarray
        True for each row that has an answer.
    """
    column = table.require(role)
    given = {plain_code(code): meaning.lower() for code, meaning in table.options.responses.items()}

    def meanings() -> np.ndarray:
        """What --response says of each row: "blank" or "" where it says nothing."""
        known = {"": "blank", "none": "blank"} | given
        return each_text(table.frame[column], lambda text: known.get(plain_code(text), ""))

    for screen in table.named_like(_SCREEN):  # a fixation's row is no missed trial
        silent = total_within(table.codes(screen), meanings() != "blank") == 0
        # Gorilla saves a time-out as a row of the time limit's, in a trial that has no answer.
        limit = table.equal_to(screen, "timelimit_screen")
        limit &= total_within(table.trials, meanings() != "blank") == 0
        silent &= ~limit | pd.Series(combined(table.trials, limit)).duplicated("last").to_numpy()
        table.drop(silent, f"of screens that take no response, as column '{screen}' shows")
    meant = meanings()
    blank = (meant == "blank") & ~table.values["n_missed"].to_numpy(bool)
    responds = total_within(table.people, meant != "blank") > 0
    if blank[responds].sum() > _MOST_BLANK * responds.sum():
        raise InputError(
            f"Column '{column}' is blank in {blank.sum():,} of {len(blank):,} rows. If those are "
            f"not trials, give --where {quoted(column + '!=')}. If they are, say what a blank "
            "means, as in --response NA=missed --response None=missed."
        )
    # Each PsychoPy routine has columns of its own, so a blank may be an answer that lies elsewhere.
    ending = re.escape(column_key(column.partition(".")[2]))
    for other in table.named_like(".+" + ending) if ending else ():
        if is_blank(cells := table.frame[other])[meant != "blank"].all():
            problem = (
                f"may be the answer, as '{column}' is blank there. If those rows are practice or "
                f"another task, give --where {quoted(other + '=')}. If they are this task's, merge "
                "the two columns. If they are misses, give --response NA=missed "
                "--response None=missed."
            )
            refuse(cells, blank & responds & ~is_blank(cells), problem)
    missed = blank | (meant == "missed") | table.values["n_missed"].to_numpy(bool)
    if (times := _response_times(table, column)) is not None:
        missed |= _timed_out(table, column, times, ~missed)
    # PsychoPy and E-Prime mark no answer as wrong, but leave its key empty.
    for keys in table.named_like(f"{_stem(column)}({_KEY})") if role == "correct" else ():
        no_key = is_blank(table.frame[keys])
        missed |= no_key & (decode(table.frame[column], RIGHT) == 0) & ~no_key.all()
    for flag in table.named_like(_TIMED_OUT):
        late = decode(table.frame[flag], TRUTH | {"": 0})
        missed |= (late == 1) & (late == 0).any() & ~np.isnan(late).any()  # or it is the deadline
    if times is None:
        _note_closing_zeros(table, column, ~missed & (meant != "drop"))
    table.values["n_missed"], table.values["unwanted"] = missed.astype(np.int64), meant == "drop"
    return np.asarray(~missed & (meant != "drop"))


def _note_closing_zeros(table: TrialTable, column: str, answered: Flags) -> None:
    """Psychtoolbox scripts fill their arrays with 0 first, and save them whole after a quit."""
    is_other = pd.Series(~table.equal_to(column, "0") & answered)
    others_to_come = is_other[::-1].groupby(table.people[::-1]).cumsum()[::-1].to_numpy()
    n_closing = total_within(table.people, (others_to_come == 0) & answered)
    doubted = (n_closing >= _LONGEST_RUN) & (total_within(table.people, is_other) > 0)
    if doubted.any():
        who = list(dict.fromkeys(table.values["participant"][doubted].astype(str)))
        table.notes.append(
            f"The last {_LONGEST_RUN} or more values of '{column}' are all 0 for: {some(who)}. If "
            "those trials were never run, delete their rows, since they are scored as answers."
        )


def _stem(column: str) -> str:
    """What key_resp.keys shares with key_resp.rt, as a pattern."""
    return re.escape(column_key(column.rpartition(".")[0]))


def _response_times(table: TrialTable, answers: str) -> Floats | None:
    """The times in seconds. Where they can be read without doubt, it sets `rt_s`."""
    named = [table.require("rt")] if "rt" in table.names else []
    columns = named or table.named_like(_stem(answers) + RT) or table.named_like(RT)
    if len(columns) > 1:
        table.notes.append(
            f"Response times were not read. For {listed(columns, 'or')}, give --column rt=NAME."
        )
    if len(columns) != 1:
        return None
    times = each_text(cells := _plain_times(table.frame[columns[0]]), to_number)
    if not (times > 0).any():
        return None
    steps = np.diff(times[times > 0])
    if not named and len(steps) > 20 and np.mean(steps > 0) > 0.9:
        table.notes.append(
            f"'{columns[0]}' rises like a clock. For a response time, give --column rt=NAME."
        )
        return times
    per_second = _units(table, times)
    try:
        table.values["rt_s"] = numbers_among_strays(cells, _MOST_BLANK, table.notes) / per_second
    except InputError as error:
        table.notes.append(f"Response times were not read. {error}")
    # Unlike a blank or "timeout", a garbled time such as #DIV/0! is no sign that no answer came.
    garbled = np.isnan(times) & each_text(cells, lambda text: bool(re.search(r"\d|#ERROR", text)))
    return np.where(garbled, np.median((times / per_second)[times > 0]), times / per_second)


def _units(table: TrialTable, times: Floats) -> Floats:
    """For each row, how many of its unit make a second. A study may have changed its software."""
    timed = pd.Series(times).where(times > 0)
    own = timed.groupby(combined(table.people, table.files)).transform("median")
    most_s = _LONGEST_MEDIAN_S if timed.median() <= _LONGEST_MEDIAN_S else _SHORTEST_MEDIAN_MS
    own = own.fillna(timed.median())
    per_second = np.select([own > 1000 * _LONGEST_MEDIAN_S, own > most_s], [1e6, 1e3], 1)
    if np.ptp(per_second) or per_second[0] == 1e6:
        units = [_UNITS[n] for n in np.unique(per_second)]
        table.notes.append(f"Response times were read as {listed(units)}, by each person's median.")
    return per_second


def _plain_times(cells: pd.Series) -> pd.Series:
    """Without PsychoPy's brackets, as in [0.53], or the thousands separator in 1,105.

    Among milliseconds, that cannot be 1.105 of them; and 1.105 s would be the same time.
    """
    texts = {text: text.strip("[]") for text in cells.unique().tolist()}
    split = {text: found for text in texts if (found := _THOUSANDS.fullmatch(text))}
    others = [text for text in texts if split and text not in split and to_number(text) > 0]
    # One other number, such as 999, may only be a code.
    in_ms = len(others) > 1 and np.median(list(map(to_number, others))) > _LONGEST_MEDIAN_S
    if in_ms or not others:
        decimal_marks = set("".join(others))  # such as the point in 850.5
        texts |= {t: each[1] + each[3] for t, each in split.items() if each[2] not in decimal_marks}
    return cells.map(texts)


def _timed_out(table: TrialTable, answers: str, times: Floats, answered: Flags) -> Flags:
    """Trials whose answer is only a filler, such as response 0 with a response time of 0.

    Such rows have a time of 0, no time, or the deadline's, and nearly all have one answer.
    """
    codes = pd.Series(each_text(table.frame[answers], plain_code))
    answered = answered & (total_within(table.people, times > 0) > 0)
    at_deadline, found = times == np.nanmax(times), np.zeros(len(times), bool)
    for untimed in (times <= 0, np.isnan(times), at_deadline & (at_deadline.sum() > 2)):
        shares = codes[answered & untimed].value_counts(normalize=True)
        timed_codes = set(codes[answered & ~untimed].unique())
        # With one code left, only one kind of answer was timed, as in a go/no-go task.
        if shares.max() >= 0.9 and len(timed_codes) > 1:
            filler = shares.idxmax()
            if filler in ("0", "false") or filler not in timed_codes or (times[untimed] <= 0).all():
                found |= answered & untimed & (codes == filler).to_numpy()
    return found
