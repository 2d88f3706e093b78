"""Reads a table's confidence ratings. One that cannot be read is noted, as K does not need it."""

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.tables.codes import numbers_among_strays
from gazespan.tables.trial_table import TrialTable

_NAME = r"conf(idence)?(rating|resp(onse)?|level|key)?(keys|response)?"
_MOST_STRAYS = 0.05  # a commoner word, such as "guess", is a rating
_REVERSED_Z = 3.0  # wrong answers rated surer than right ones, by this many standard errors


def read_confidence(table: TrialTable) -> None:
    """After `read_answers`: put the ratings in the values of `table`, with higher as surer."""
    named = table.find("confidence")
    columns = [named] if named else table.named_like(_NAME)
    if not columns or (table.values["n_trials"] > 1).any():
        return
    try:
        if len(columns) > 1:
            raise InputError("Say which column has them, with --column confidence=NAME.")
        given = numbers_among_strays(table.frame[columns[0]], _MOST_STRAYS, table.notes)
        ratings = pd.Series(given, table.values.index).mask(table.values["n_missed"] > 0)
        if (middle := _middle(ratings, table.values["n_change_responses"] > 0)) is not None:
            ratings = (ratings - middle).abs()
            table.notes.append(
                f"Column '{columns[0]}' is read as one scale from 'same' to 'change'."
            )
        _refuse_reversed(ratings, table.values["wrong"].astype(float))
    except InputError as error:
        table.notes.append(f"Confidence ratings were not read. {error}")
    else:
        table.values["confidence_response"] = ratings  # as a session's trials have them


def _middle(ratings: pd.Series, said_change: pd.Series) -> float | None:
    """Where the answers meet, on a scale such as 1 for a sure 'same' to 6 for a sure 'change'."""
    one, other = ratings[said_change], ratings[~said_change]
    for low, high in ((one, other), (other, one)):
        if low.max() <= high.min() and low.nunique() > 1 and high.nunique() > 1:
            return float(low.max() + high.min()) / 2
    return None


def _refuse_reversed(ratings: pd.Series, wrong: pd.Series) -> None:
    rated, wrong = ratings.dropna(), wrong[ratings.notna()]
    both_vary = rated.nunique() > 1 and wrong.nunique() > 1
    if both_vary and np.corrcoef(rated, wrong)[0, 1] * np.sqrt(len(rated)) > _REVERSED_Z:
        raise InputError(
            "Wrong answers have the higher ratings, so the lowest may mean 'certain'. Recode them "
            "so that higher is surer."
        )
