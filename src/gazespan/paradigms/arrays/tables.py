"""What these tasks share in reading another lab's table."""

from gazespan.core.errors import InputError
from gazespan.tables.responses import read_unanswered
from gazespan.tables.trial_table import Flags, TrialTable

SET_SIZE_NAME = r".*(size|load|items).*|n|ss"  # of a column that may well hold it


def answered_trials(table: TrialTable, role: str) -> Flags:
    """As `read_unanswered`, for a `table` whose `role` has no codes that need a meaning."""
    for code, meaning in table.options.responses.items():
        if meaning.lower() not in ("missed", "drop"):
            raise InputError(
                f"In this task, --response can only give {code}=missed or {code}=drop. Recode the "
                "column for anything else."
            )
    return read_unanswered(table, role)
