"""Tells a person's visits apart in a user's table."""

import numpy as np

from gazespan.core.words import listed, some
from gazespan.tables.labels import refuse_mixtures
from gazespan.tables.reading import as_labels
from gazespan.tables.restarts import read_runs
from gazespan.tables.trial_table import TrialTable, combined, varies_within

VISIT = r"(test)?(visit|sess?|session|day|week|wave|occasion|time(point)?)(no|nr|num|number|id)?"
_BEFORE_OR_AFTER = r"(?i)(pre|post)([-_ ]?(test|training|\d))?|baseline|follow[-_ ]?up"
_POOL = "(--pool visit takes them as one)"


def add_visits(table: TrialTable, part: str) -> bool:
    """Label each trial with its visit, where that is known, and leave out restarts.

    Parameters
    ----------
    table
        The table, after `add_labels`. Its values get `visit`.
    part
        One of its values that a lab may give a file to each level of, such as the set size.

    Returns
    -------
    bool
        Whether anyone has several visits.
    """
    apart = ("participant", "group", "protocol", *table.options.by)
    person = combined(*(table.values[name] for name in apart if name in table.values))
    columns = _visit_columns(table)
    sitting = combined(person, *map(table.codes, columns))
    refuse_mixtures(table, person, sitting)
    visit = np.full(len(person), "", object)
    for column in columns:
        visit = np.where(visit == "", visit, visit + "-") + np.asarray(table.labels(column), object)
    if columns:
        table.values["visit"] = as_labels(visit)
    pooled = [name for name in table.frame if table.is_pooled(name) and table.comes_in_runs(name)]
    read_runs(table, combined(sitting, *map(table.codes, pooled)), table.values[part].to_numpy())

    run = table.values.pop("full_run")
    if table.is_pooled("visit"):
        table.values = table.values.drop(columns="visit", errors="ignore")
    elif run.max() > 1:
        who = some(table.values["participant"][run > 1].unique())
        table.notes.append(f"Each full run is a visit of its own for {who} {_POOL}.")
        numbered = run.astype(str)
        if columns:
            named = table.values["visit"].astype(str)
            numbered = named.where(run == 1, named + ", run " + numbered)
        table.values["visit"] = as_labels(numbered)
    elif sitting.max() > person.max():
        table.notes.append(f"Each level of {listed(columns)} is a visit, fitted apart {_POOL}.")
    if "visit" in table.options.by and "visit" not in table.values:
        table.require("visit")
    return "visit" in table.values and bool(run.max() > 1 or sitting.max() > person.max())


def _visit_columns(table: TrialTable) -> list[str]:
    """The columns of `table` that together name each row's visit."""
    if "visit" in table.names:
        return [table.require("visit")]
    found: list[str] = []
    named = table.named_like(VISIT)
    for name in table.named_like(".*"):
        levels = table.frame[name].cat.categories
        pre_and_post = len(levels) < 8 and levels.str.fullmatch(_BEFORE_OR_AFTER).sum() > 1
        if table.is_pooled(name) or not (pre_and_post or name in named):
            continue
        # A cue before or after the array, or a display time, changes from trial to trial.
        if (pre_and_post or name.lower() == "time") and not table.comes_in_runs(name):
            continue
        known, codes = combined(table.people, *map(table.codes, found)), table.codes(name)
        if table.are_few(combined(table.people, codes).max()) and varies_within(known, codes).any():
            found.append(name)
    # With one visit each, its name is still of use. PsychoPy calls it the session.
    constant = [name for name in map(table.find, ("visit", "session")) if name][:1]
    return found or [name for name in constant if not table.is_pooled(name)]
