"""Finds the columns that label a table's trials: its groups, conditions, tasks and people."""

from collections.abc import Sequence

from gazespan.core.words import quoted
from gazespan.tables.codes import group_label, truths
from gazespan.tables.files import column_key
from gazespan.tables.reading import FOLDER, refuse
from gazespan.tables.trial_table import Ints, TrialTable, combined, varies_within

CONDITION = (
    r".*cond(ition)?s?(name|no|nr|id|\d)?|(retro|pre)?cue(d|ing)?|(cue)?validity"
    r"|(probe|test|(retro|pre)?cue|stim(ulus)?|array|display|feature|block|trial|change)(type|kind)"
    r"|(delay|retention(interval)?|soa|(sample|encoding|exposure)(duration|time))(ms|s)?"
)
_TASK = r"task(name|type)?|paradigm|exp(eriment)?name"
_OF_A_PERSON = (
    r"(expt?|experiment|study|site|lab|cohort|school)(no|nr|number|id)?|age|sex|gender"
    rf"|(prolific)?pid|(worker|jatos(study)?result)id|{FOLDER}|jsonlist|struct"
)


def add_labels(table: TrialTable) -> None:
    """Give the values of `table` its group, protocol, `condition`, `simulated` and --by columns."""
    labels = {role: table.find(role) for role in ("group", "protocol", "condition")}
    for column in () if labels["group"] else table.unsettled(r".*group(name|id|no|nr)?|grp"):
        if table.comes_in_runs(column) and varies_within(table.people, table.codes(column)).any():
            labels["group"] = column  # IDs often start from 1 in each group
    for name in table.options.by:
        if name not in (*table.values, "visit") and not labels.get(name):
            labels[name] = table.column(name, "--by")
    for name, label in labels.items():
        if label:
            table.values[name] = table.labels(label)
    if labels["group"]:
        table.values["group"] = table.values["group"].cat.rename_categories(group_label)
    if "simulated" not in table.values and table.find("simulated"):
        table.values["simulated"] = truths(table.cells("simulated")) == 1


def refuse_mixtures(table: TrialTable, person: Ints, sitting: Ints) -> None:
    """Ask about a column of `table` that gives a `person` two tasks, or a `sitting` two people."""
    doubts = [(name, person, "several tasks") for name in table.unsettled(_TASK)]
    for name in filter(table.comes_in_runs, table.unsettled(_OF_A_PERSON)):
        doubts.append((name, sitting, "different people with one ID"))
    doubts += [(name, table.trials, "answers to one trial") for name in table.unsettled("attempt")]
    for column, within, what in doubts:
        mixed = varies_within(within, table.codes(column))
        first = quoted(f"{column}={table.frame[column].iloc[0]}")
        refuse(
            table.frame[column],
            mixed,
            f"is not this participant's only value there, so these may be {what}. Keep one, as in "
            f"--where {first}; take them as one with --pool {quoted(column)}; or, in gazespan "
            f"score, fit each apart with --by {quoted(column)}. If they are visits, give --column "
            f"{quoted('visit=' + column)}.",
        )


def add_conditions(table: TrialTable, design: Sequence[str]) -> list[str]:
    """Put the unsettled conditions in the values of `table`, and return their names there.

    A column is no condition if it says nothing about a person's trial beyond its `design` values.
    """
    cell, names = combined(table.people, *(table.values[name] for name in design)), []
    for column in table.unsettled(CONDITION):
        if varies_within(cell, table.codes(column)).any():
            names.append("condition" if column_key(column) == "condition" else column)
            table.values[names[-1]] = table.labels(column)
    return names
