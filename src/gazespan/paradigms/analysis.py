"""What turns trials into results. It knows nothing of the Stage, and can serve several tasks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gazespan.core.errors import InputError
from gazespan.core.records import Attempt
from gazespan.core.results import Columns
from gazespan.core.words import some
from gazespan.group.cohort import grouped
from gazespan.paradigms.score import Score
from gazespan.report.section import Stat
from gazespan.store.derived import TRIALS_TABLE
from gazespan.tables.cleaning import CleanRows

_FEW_LEVELS = 12  # a column with more describes a trial's stimuli, and not its kind


class Analysis:
    """What a task's analysis can do besides `Paradigm.score`. Every part is optional.

    A task that scores other labs' tables overrides `read_table` and `score_each`.
    """

    # Sessions, studies and plans.

    scores_parts: ClassVar[bool] = True  # whether a condition, or half a session, has a result
    simulated_outcomes: ClassVar[tuple[str, ...]] = ()  # for --measure, in the task's `forecast`
    pooled_columns: ClassVar[Columns] = {}  # the meanings of a group model's values for a person

    def warm_up(self, protocol: Any) -> None:
        """Compile and load, before a person begins, what scoring would keep them waiting for."""

    def running_estimate(self, protocol: Any, attempts: Sequence[Attempt]) -> Sequence[Stat]:
        """What the console shows of the result, from the scored trials so far."""
        return ()

    def halves(
        self, trials: pd.DataFrame, person: np.ndarray, options: Any, answers: Collection[str]
    ) -> pd.Series | None:
        """Deal each person's trials into half 0 and half 1, for split-half reliability.

        Trials are sorted by kind and dealt in turn, so both halves have the whole design. The
        columns named in `answers` play no part, since halves matched on those would always agree.
        None means that these rows cannot be halved.
        """
        unused = [*TRIALS_TABLE, *answers]
        own = [name for name in trials if not any(fnmatchcase(name, each) for each in unused)]
        kinds = trials[own].astype(str)
        n_levels = kinds.nunique().loc[lambda n: n <= _FEW_LEVELS].sort_values(kind="stable")
        dealt = kinds.assign(_person=person).sort_values(
            ["_person", *n_levels.index], kind="stable"
        )
        return (dealt.groupby("_person").cumcount() % 2).reindex(trials.index)

    def concerns(self, whole: Score, conditions: Sequence[Score]) -> Sequence[str]:
        """The reasons to review a person, given their scores over all trials and by condition."""
        return whole.concerns

    def simulate_capacity(
        self,
        protocol: Any,
        k: np.ndarray,
        attention: np.ndarray,
        n_trials: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Simulate and fit people, and return each one's estimate of attention x K.

        `gazespan plan` compares tasks by this.

        Parameters
        ----------
        protocol
            The task's settings.
        k, attention
            Each person's true values.
        n_trials
            The length of a session, in place of the protocol's own.
        rng
            The source of chance.
        """
        raise InputError(
            f"{protocol.task} gives no estimate of capacity, so it cannot be compared with other "
            "tasks. Plan it alone."
        )

    # Other labs' tables.

    def read_table(self, path: Path, task: str, options: Any) -> CleanRows:
        """Read a table of trials, with the steps in `tables.cleaning`."""
        raise InputError(f"The {task} task cannot score a table. Give a session's folder.")

    def score_each(
        self, rows: pd.DataFrame, number: np.ndarray, task: str, options: Any
    ) -> list[Score]:
        """Return a score for the `rows` whose `number` is 0, then for those with 1, and so on."""
        raise NotImplementedError

    def shown(self, results: Sequence[Any]) -> list[str]:
        """The results' columns that are worth a place in the terminal."""
        return [outcome.name for outcome in results[0].list_outcomes() if not outcome.compute]

    def cautions(self, scores: dict[str, Score], rows: pd.DataFrame, options: Any) -> list[str]:
        """What a reader must know of a table's `scores`, which are keyed by whose they are."""
        own = {
            name: dict.fromkeys([*each.concerns, *(f"{t}." for t in each.values.list_caveats())])
            for name, each in scores.items()
        }
        return with_names(own)

    def dwell_table(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """Any dwell times in `rows`, with their index and the columns of `DWELL_TABLE`."""
        return None


def with_names(texts: Mapping[str, Iterable[str]]) -> list[str]:
    """Each of these people's `texts` once, with the names of those whom it applies to."""
    pairs = ((text, name) for name, own in texts.items() for text in own)
    return [
        f"{text} Applies to: {some([name for _, name in alike])}."
        for text, alike in grouped(pairs, lambda pair: pair[0]).items()
    ]
