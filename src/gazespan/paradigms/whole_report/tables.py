"""Any lab's whole-report table: a row for each trial, with the number of items that were right."""

from pathlib import Path

from gazespan.core.scoring import ScoringOptions
from gazespan.paradigms.arrays.protocol import MAX_SET_SIZE
from gazespan.paradigms.arrays.tables import SET_SIZE_NAME, answered_trials
from gazespan.tables.cleaning import CleanRows, finish, require_roles, select_trials
from gazespan.tables.reading import refuse
from gazespan.tables.trial_table import TrialTable

_DESIGN, _ANSWERS = ("set_size", "n_choices"), ("n_correct",)
_MAX_CHOICES = 40
_LIKELY_NAMES = {
    "set_size": SET_SIZE_NAME,
    "n_correct": r".*(correct|right|acc|score|perf).*",
    "n_choices": r".*(choices|colou?rs|options|alternatives).*",
}
_HINT = (
    "n_correct counts one trial's right answers, and n_choices the colours that each was picked "
    "from. For a role that never varies, give such as --constant n_choices=9."
)


def clean_rows(path: Path, task: str, options: ScoringOptions) -> CleanRows:
    """Read the table at `path`, for this `task`, with the user's `options`."""
    table = TrialTable(path, options, (*_DESIGN, *_ANSWERS))
    require_roles(table, task, (*_DESIGN, *_ANSWERS), _LIKELY_NAMES, _HINT)
    select_trials(table, _DESIGN, _ANSWERS)
    answered = answered_trials(table, "n_correct")
    sizes = table.whole("set_size", 1, MAX_SET_SIZE)
    right = table.whole("n_correct", 0, MAX_SET_SIZE, answered)
    cells = table.cells("n_correct")
    refuse(cells, right > sizes, "is more than the row's set size. Check the two columns.")
    if right.max() == 1 and (sizes[answered] > 2).sum() >= 100:  # guessing alone would get more
        problem = (
            "is the most in this column, so a row may be one answer and not one trial. Sum each "
            "trial's answers into one row."
        )
        refuse(cells, right == 1, problem)
    table.values = table.values.assign(
        set_size=sizes,
        n_choices=table.whole("n_choices", 2, _MAX_CHOICES),
        n_correct=right,
        wrong=answered & (right < sizes),
    )
    return finish(table, _DESIGN, _ANSWERS)
