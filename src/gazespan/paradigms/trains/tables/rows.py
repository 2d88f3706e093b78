"""A user's table of trains trials, read into the codes that scoring expects, or refused."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.models.gcm.catalogue import FEATURE_COUNTS
from gazespan.models.gcm.trials import NOVEL, looks_like_milliseconds
from gazespan.paradigms.trains.options import TrainsOptions
from gazespan.paradigms.trains.vocabulary import (
    ITEM_TYPES,
    PHASES,
    feature_columns,
    feature_columns_in,
)
from gazespan.tables.cleaning import CleanRows, select_trials
from gazespan.tables.codes import numbers, plain_code, truths
from gazespan.tables.copies import drop_copies
from gazespan.tables.files import column_key
from gazespan.tables.labels import add_labels
from gazespan.tables.reading import each_text, locate, refuse
from gazespan.tables.trial_table import Flags, TrialTable, combined, varies_within

_REQUIRED = ("phase", "item_type", "category", "response")
_FEATURES = [name for each in ("f", "dwell") for name in feature_columns(each, FEATURE_COUNTS[-1])]
_CATEGORIES, _OLD_NEW = ("A", "B"), ("old", "new")


def clean_rows(path: Path, task: str, options: TrainsOptions) -> CleanRows:
    """Read the table at `path`, for this `task`, with the user's `options`.

    The rows have `participant`, and the columns that a session's trials have.
    """
    table = TrialTable(path, replace(options, by=()), (*_REQUIRED, *_FEATURES))
    forms, dwells = _feature_roles(table)
    select_trials(table, ("phase", "item_type"), ("response",), has_training=True)
    table.drop(table.values["n_missed"] == 1, "of trials that were missed")
    if table.find("shown_again") and not options.keep_shown_again:
        again = truths(table.cells("shown_again")) == 1
        in_recognition = _labels(table.cells("phase"), PHASES) == "recognition"
        table.drop(again & in_recognition, "of recognition trains that were shown a second time")

    trials, meanings = table.values, _meanings(options.responses)
    trials["phase"] = _labels(table.cells("phase"), PHASES)
    trials["item_type"] = _labels(table.cells("item_type"), ITEM_TYPES)
    old_new = trials["phase"].to_numpy() == "recognition"
    trials["category"] = _answers(table.cells("category"), np.zeros_like(old_new), meanings)
    trials["response"] = _answers(table.cells("response"), old_new, meanings)
    for role in forms:
        codes = numbers(table.cells(role))
        problem = "is no form. Use 0 for category A's, 1 for B's and 2 for the novel one."
        refuse(table.cells(role), ~np.isin(codes, (0, 1, NOVEL)), problem)
        trials[role] = codes.astype(int)
    _check_items(trials)

    # Copies are found by their shared mistakes. Here that is an unusual answer for a kind of train.
    by_kind = trials.groupby(["phase", "item_type", "category"])["response"]
    trials["wrong"] = trials["response"] != by_kind.transform(lambda answers: answers.mode()[0])
    # Without dwell, nothing but the train and the answer tells one row from another.
    drop_copies(table, _REQUIRED if dwells else [*_REQUIRED, *forms])
    if (column := table.find("visit")) and not table.is_pooled(column):
        table.values["visit"] = table.labels(column)
    _check_one_session_each(table)
    _read_dwell(table, dwells)
    add_labels(table)

    # An unanswered training item was still seen, with its feedback, and so stays an exemplar.
    unanswered = (table.values["response"] == "") & (table.values["phase"] != "training")
    first = locate(table.frame, unanswered)
    table.drop(unanswered, f"of tests with no response, the first at {first}")
    if options.feedback_dwell:
        table.notes.append(
            "--feedback-dwell needs a session folder. The table's dwell was used as it is."
        )
    trials = table.values.drop(columns=["n_trials", "n_missed", "unwanted", "wrong"])
    trials = trials.astype(dict.fromkeys(trials.select_dtypes("category"), str))
    visits = trials.filter(["participant", "visit"]).drop_duplicates()
    returned = visits["participant"].duplicated().any()
    return CleanRows(trials.reset_index(drop=True), table.notes, several_visits=returned)


def _feature_roles(table: TrialTable) -> tuple[list[str], list[str]]:
    """The roles of the features' forms, and of the dwell on them if the table has any."""
    present = list(filter(table.find, _FEATURES))
    forms, dwells = (feature_columns_in(present, each) for each in ("f", "dwell"))
    if set(present) - {*forms, *dwells}:  # there are more features, so name the first one lacking
        forms = feature_columns("f", FEATURE_COUNTS[-1])
    if not set(dwells) & set(present):
        dwells = []
    for role in (*_REQUIRED, *forms, *dwells):
        table.require(role)
    return forms, dwells


def _labels(cells: pd.Series, known: Sequence[str]) -> np.ndarray:
    spellings = {column_key(label): label for label in known}
    labels = each_text(cells, lambda c: spellings.get(column_key(c).replace("isat", "izat"), ""))
    refuse(cells, labels == "", f"is not one of {', '.join(known)}. Correct it, or remove the row.")
    return labels


def _meanings(responses: Mapping[str, str]) -> dict[str, list[str]]:
    """What each code can mean. `1=A/old` is "old" in recognition and "A" elsewhere."""
    known = {answer.lower(): answer for answer in (*_CATEGORIES, *_OLD_NEW)}
    meanings = {code: [answer] for code, answer in known.items()} | {"": [""], "none": [""]}
    known |= {"drop": "", "missed": ""}
    for code, meaning in responses.items():
        parts = meaning.lower().split("/")
        if not set(parts) <= known.keys():
            raise InputError(
                f"--response {code}={meaning} gives no meaning that the trains task has. "
                "Use A, B, old, new or drop, or a pair such as A/old for a code used in both tests."
            )
        meanings[plain_code(code)] = [known[part] for part in parts]
    return meanings


def _answers(cells: pd.Series, old_new: Flags, meanings: Mapping[str, list[str]]) -> np.ndarray:
    """Each cell's meaning in its phase; "" where it is empty or dropped."""
    answers = np.full(len(cells), "?", object)
    for rows, (first, second) in ((~old_new, _CATEGORIES), (old_new, _OLD_NEW)):
        fitting = {c: m for c, each in meanings.items() for m in each if m in ("", first, second)}
        answers[rows] = [fitting.get(plain_code(cell), "?") for cell in cells[rows]]
        unknown = rows & (answers == "?")
        refuse(
            cells,
            unknown,
            f"should be {first} or {second}. Correct it, or say what it means with --response "
            f"{cells.iloc[unknown.argmax()]}={first} (or ={second}, =drop, or =A/old for a code "
            "used in both tests).",
        )
    return answers


def _check_items(trials: pd.DataFrame) -> None:
    """The models read the features and the rates read the labels, so the two must agree."""
    features = trials[feature_columns_in(trials, "f")].to_numpy()
    d, p, training = features[:, 0], features[:, 1:], trials["phase"] == "training"
    refuse(trials, training & (trials["category"] == ""), "a training item has no category.")
    refuse(
        trials,
        training & (d != (trials["category"] == "B")),
        "f_d does not give this training item's category. Put the deterministic feature in f_d, "
        "coded 0 on category A's items and 1 on B's.",
    )
    # Shares of the P features.
    novel, with_d, of_a = ((p == code).mean(axis=1) for code in (NOVEL, d[:, None], 0))
    old_d, old_p = d != NOVEL, novel == 0
    rules = {
        "high_match": (old_d & old_p & (with_d > 0.5), "most P features agree with D"),
        "conflict": (old_d & old_p & (with_d < 0.5), "most P features disagree with D"),
        "one_new_p": (old_d & (novel == 1 / p.shape[1]), "one P feature alone is novel"),
        "new_d": (~old_d & old_p & (of_a != 0.5), "D alone is novel and most P agree"),
        "all_new_p": (old_d & (novel == 1), "the P features alone are novel"),
    }
    for name, (fits, rule) in rules.items():
        problem = f"the features are not those of a {name} item, in which {rule}. Correct either."
        refuse(trials, (trials["item_type"] == name) & ~fits, problem)


def _check_one_session_each(table: TrialTable) -> None:
    """Each child's rows at one visit must be one run of the game."""
    trials = table.values
    session = combined(table.people, trials["visit"]) if "visit" in trials else table.people
    remedies = {
        "session": "for a second visit, give --column visit=session.",
        "group": "give each child their own name in a participant column.",
    }
    for label, remedy in remedies.items():
        if (column := table.find(label)) and not table.is_pooled(column):
            mixed = varies_within(session, table.codes(column))
            refuse(table.frame[column], mixed, f"is one of two: {remedy}")
    starts = trials["phase"] != trials["phase"].groupby(session).shift()
    repeats = trials.assign(session=session).duplicated(["session", "phase"])
    refuse(
        trials,
        starts & repeats & (trials["phase"] == "training"),
        "training starts a second time. Keep the rows in order, and tell children apart by a "
        "participant column and visits by a visit column.",
    )


def _read_dwell(table: TrialTable, roles: list[str]) -> None:
    if not roles:
        table.notes.append(
            "The table has no dwell columns (dwell_d, dwell_p1 to dwell_p6), so the strategy is "
            "scored alone. If they have other names, give each as --column dwell_d=NAME."
        )
        return
    trials, dwell = table.values, np.column_stack([numbers(table.cells(role)) for role in roles])
    refuse(trials, (dwell < 0).any(axis=1), "dwell is negative. Give seconds, and 0 for no gaze.")
    blank = np.isnan(dwell)
    refuse(
        trials,
        blank.any(axis=1) & ~blank.all(axis=1) & (dwell == 0).any(),
        "a dwell cell is empty, though the table writes 0 for no gaze elsewhere. Fill it in, "
        "or empty them all if the trial's gaze was lost.",
    )
    if blank.any():
        table.notes.append(f"Empty dwell cells were read as no gaze: {blank.sum():,}.")
    trials[roles] = np.nan_to_num(dwell)
    for _, rows in trials.groupby([table.people, "phase"], sort=False):
        total = rows[roles].sum(axis=1)
        looked = total > 0
        if looked.sum() >= 8 and any(np.allclose(total[looked], n, rtol=0.02) for n in (1, 100)):
            refuse(rows, looked, "dwell has a fixed sum, so it looks like shares. Give seconds.")
        if looks_like_milliseconds(rows[roles].to_numpy()):
            refuse(rows, looked, "dwell looks like milliseconds. Divide its columns by 1000.")
