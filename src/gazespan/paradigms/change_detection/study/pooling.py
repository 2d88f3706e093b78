"""A cohort's hierarchical model: a population for each group, visit and condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gazespan.group.cohort import Cohort, Member
from gazespan.group.statistics import MIN_GROUP
from gazespan.models.capacity.hierarchy import MEASURES, evidence, fit_population
from gazespan.models.capacity.rival import detection_advantage
from gazespan.models.capacity.sensitivity import by_stratum, sensitivity_by_size
from gazespan.paradigms.change_detection.scoring.counting import CELL, COUNTS, count_responses
from gazespan.paradigms.change_detection.scoring.result import CapacityResult

Person = Member[CapacityResult]
POPULATION = ["group", "visit", "condition"]
_UNLIKE_LENGTHS = 1.25  # times as many trials
_UNALIKE_SHARES = 0.2  # more than aborted trials leave between people on one fixed design


class Fitted:
    """What some people's results were fitted to. A lab's own scorer may have left trials out.

    `labels` has a row for each result: its member, person, group, visit and condition. `cells` has
    the columns CELL and COUNTS, and is indexed by the result's row in `labels`.
    """

    def __init__(self, members: Sequence[Person], by_condition: bool) -> None:
        labels: list[tuple[int, str, str, str, str]] = []
        cells, self.results = [], []
        for number, member in enumerate(members):
            for condition, result in member.results(by_condition).items():
                if result.counts and result.n_trials:
                    cells += [[len(labels), *cell] for cell in result.counts]
                    labels.append((number, member.person, member.group, member.visit, condition))
                    self.results.append(result)
        self.model = members[0].result.model
        self.labels = pd.DataFrame(labels, columns=["member", "person", *POPULATION])
        self.cells = pd.DataFrame(cells, columns=["result", *CELL, *COUNTS]).set_index("result")

    @cached_property
    def advantage_of_detection(self) -> float:
        """In AIC, of signal detection over the capacity model."""
        counts = count_responses(self.cells.assign(level=0), self.model)
        return detection_advantage(counts.design, counts.responses)

    @cached_property
    def on_like_trials(self) -> list[CapacityResult]:
        """The results, with d′ and the criterion by set size as the fewest trials would give them.

        It is empty where every group, visit and condition had about as many trials of each kind.
        """
        counts = count_responses(self.cells, self.model)
        trials = by_stratum(counts.design, counts.design.n_trials)
        populations = self.labels.groupby(POPULATION).indices.values()
        usual = np.array([np.median(trials[:, who], axis=1, keepdims=True) for who in populations])
        fewest = np.ceil(np.where(usual > 0, usual, np.inf).min(axis=0))
        if not (usual >= _UNLIKE_LENGTHS * fewest).any():
            return []
        sizes, d_primes, criteria = sensitivity_by_size(counts.design, counts.responses, fewest)

        def by_size(values: np.ndarray) -> dict[str, float]:
            return {str(n): x for n, x in zip(sizes, values, strict=True) if np.isfinite(x)}

        return [
            each.model_copy(update={"d_prime_by_size": by_size(d), "criterion_by_size": by_size(c)})
            for each, d, c in zip(self.results, d_primes, criteria, strict=True)
        ]

    @property
    def mix_sizes_unalike(self) -> bool:
        """Whether a set size has a far larger share of one result's trials than of another's."""
        shown = self.cells.assign(n=self.cells["n_trials"] + self.cells["n_missed"])
        trials = shown.groupby(["result", "set_size"])["n"].sum().unstack(fill_value=0)
        shares = trials.div(trials.sum(axis=1), axis=0)
        return bool((shares.max() - shares.min()).max() > _UNALIKE_SHARES)

    @property
    def are_whole_designs(self) -> bool:
        """K cannot be fitted to conditions that are the set sizes, or the kinds of trial."""
        cells = self.cells.assign(changed=self.cells["n_changes"] > 0)
        kinds = cells.groupby("result")[["changed", "set_size"]].nunique()
        restate_size = kinds["set_size"].max() == 1 and cells["set_size"].nunique() > 1
        return bool((kinds["changed"] == 2).mean() > 0.5 and not restate_size)


@dataclass(frozen=True)
class Pooled:
    """Each table has the columns of `Fitted.labels`, and one for each of MEASURES."""

    scores: pd.DataFrame  # for tests
    estimates: pd.DataFrame  # shrunk towards each person's population
    weighs_both_rules: bool  # of guessing
    most_held: float  # no more of K counted towards effective capacity


def pool(cohort: Cohort[CapacityResult], fitted: Fitted) -> Pooled:
    """Fit the model. A group with too few people at a visit and condition is left out."""
    options, labels = cohort.options, fitted.labels
    counts = count_responses(fitted.cells, fitted.model)
    grid, likelihoods = evidence(
        counts.design, counts.responses, options.guessing, options.detection
    )
    scores, estimates = np.full((2, len(labels), len(MEASURES)), np.nan)
    for who in labels.groupby(POPULATION).indices.values():
        if len(who) >= MIN_GROUP:
            population = fit_population(grid, likelihoods[who])
            scores[who], estimates[who] = population.scores, population.pooled

    def labelled(values: np.ndarray) -> pd.DataFrame:
        return cohort.in_order(labels.join(pd.DataFrame(values, columns=MEASURES)).dropna())

    return Pooled(labelled(scores), labelled(estimates), likelihoods.shape[1] > 1, grid.most_held)
