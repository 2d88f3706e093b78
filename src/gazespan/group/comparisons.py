"""Tests one outcome between groups, visits and conditions, and against covariates.

The functions take a table of values, with the columns `person`, `group`, `visit`, `condition` and
`value`. `group` and `condition` are empty where there are none. Where the conditions cross several
factors, each of those has a column too.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazespan.core.parts import condition_names
from gazespan.core.results import Outcome
from gazespan.group import statistics
from gazespan.group.effects import Contrast, Effect, Test
from gazespan.group.statistics import MIN_GROUP, Statistic

MOST_COVARIATES = 6
MOST_LEVELS = 6  # of a covariate that holds categories
_INITIALLED = ("female", "male", "other", "yes", "no", "left", "right")

SHARED_FACTORS = ("group", "visit", "condition")

Levels = Mapping[str, Sequence[str]]  # of SHARED_FACTORS and any crossed ones, each in its order
_Found = tuple[Effect, Statistic | None]  # an effect, and its test if one was possible


def compare(
    outcome: Outcome, values: pd.DataFrame, levels: Levels, covariates: pd.DataFrame
) -> list[Test]:
    """Run every test that the design allows, and Sidak-correct each family of them.

    Parameters
    ----------
    outcome
        What the values measure.
    values
        A row for each person, visit and condition.
    levels
        The study's, which these values may not all have. An effect must get the same name for
        every outcome, since its tests are read together.
    covariates
        The roster's columns as text, indexed by person.
    """
    found: list[_Found] = []
    for visit in levels["visit"]:
        rows, at = values[values["visit"] == visit], visit if len(levels["visit"]) > 1 else ""
        found += _between_groups(rows, Effect((), visit=at), levels["group"])
        found += _covariates(over_conditions(rows).set_index("person"), covariates, at)
    visits, conditions = {"visit": levels["visit"]}, {"condition": levels["condition"]}
    found += _within_people(values, visits, levels["group"], ["condition"])
    found += _within_people(values, conditions, levels["group"], ["visit"])
    found += _within_people(values, visits | conditions, levels["group"], [])
    crossed = [name for name in levels if name not in SHARED_FACTORS]
    for names in (*itertools.combinations(crossed, 1), *itertools.combinations(crossed, 2)):
        held = ["visit", *(name for name in crossed if name not in names)]
        found += _within_people(values, {n: levels[n] for n in names}, levels["group"], held)
    tests = [(effect, test, test.p) for effect, test in found if test and test.p is not None]
    sizes = Counter(effect.family for effect, _, _ in tests)
    return [
        Test(outcome, effect, replace(test, p=statistics.sidak(p, sizes[effect.family])), p)
        for effect, test, p in tests
    ]


def correct_exploratory(tests: Iterable[Test]) -> None:
    """Holm-correct one effect's exploratory tests, so that more outcomes find no more by chance."""
    family = [test for test in tests if not test.outcome.primary]
    for test, p in zip(family, statistics.holm([t.found.p or 0 for t in family]), strict=True):
        test.found = replace(test.found, p=float(p))


def shared_conditions(values: pd.DataFrame) -> list[str]:
    """Those that each group has at each visit, in enough people for a test.

    One that few people had beside their others would give its noise to the mean of them all.
    """
    counts = values.groupby(["group", "visit", "condition"]).size().unstack()
    has = counts >= MIN_GROUP
    if values.duplicated(["person", "visit"]).any():
        has &= counts.ge(counts.max(axis=1) / 3, axis=0)
    return list(has.columns[has[has.any(axis=1)].all()])


def over_conditions(values: pd.DataFrame) -> pd.DataFrame:
    """Average each person's conditions at each visit, for a main effect of group or visit.

    Nobody must look worse for lacking an easy condition. So only the shared conditions are used,
    if there are any, and a person's gap is allowed for.
    """
    if values["condition"].nunique() < 2:
        return values
    if shared := shared_conditions(values):
        values = values[values["condition"].isin(shared)]
    table = values.pivot(index=["visit", "person", "group"], columns="condition", values="value")
    means = table.mean(axis=1)
    for _, own in table.groupby(["group", "visit"]) if table.isna().any(axis=None) else ():
        means[own.index] = _despite_gaps(own.dropna(axis=1, how="all").to_numpy())
    return means.reset_index(name="value").assign(condition="")


def _despite_gaps(table: statistics.Floats) -> statistics.Floats:
    """A value for each row, whose mean and its error are those of the mean over all the columns.

    Each cell is fitted as its person's level plus its condition's. So conditions are compared
    within people, and it is no matter if those with gaps are the weaker ones. A value is the mean
    plus the person's influence on it. Without gaps, that is the row's own mean.
    """
    has = ~np.isnan(table)
    # The 1e-6 lets conditions that nobody has together, as in a crossover, differ between people.
    shares = has / (has.sum(axis=1, keepdims=True) + 1e-6)

    def within(cells: statistics.Floats) -> statistics.Floats:
        return has * (cells - (shares * cells).sum(axis=1, keepdims=True))

    table, counts = np.nan_to_num(table), has.sum(axis=0)
    inverse = np.linalg.inv(np.diag(counts) - has.T @ shares)
    means = inverse @ within(table).sum(axis=0)
    # A condition's mean lies close to its own few people, as the jackknife allows for.
    residuals = (table - means) * counts / np.maximum(counts - 1, 1)
    influence = (within(inverse.mean(axis=0)) * residuals).sum(axis=1)
    return statistics.jackknifed(means.mean(), influence)


def _between_groups(values: pd.DataFrame, of: Effect, groups: Sequence[str]) -> Iterator[_Found]:
    """Welch's tests of the values, which are changes if `of` has contrasts."""

    def effect(*levels: str) -> Effect:
        return replace(of, contrasts=(Contrast("group", levels), *of.contrasts))

    def samples(*names: str) -> list[statistics.Floats]:
        people = over_conditions(values[values["group"].isin(names)])
        return [people["value"].to_numpy()[people["group"] == name] for name in names]

    sizes = Counter(group for group, _ in set(zip(values["group"], values["person"], strict=True)))
    large = [name for name in groups if sizes[name] >= MIN_GROUP]
    if len(large) > 2:
        named = () if len(large) == len(groups) else large
        yield effect(*named), statistics.welch_test(samples(*large))
    for earlier, later in itertools.combinations(large, 2):
        yield effect(later, earlier), statistics.welch_test(samples(later, earlier))


def _within_people(
    values: pd.DataFrame, factors: Levels, groups: Sequence[str], held: Sequence[str]
) -> Iterator[_Found]:
    """Test each change between these levels: overall, in each group, and between groups.

    A person's change is taken at each level of the `held` factors. Those are then averaged as
    conditions are, so that groups are compared only at the levels that they share.
    """
    if any(values[factor].nunique() < 2 for factor in factors):
        return
    table = values.pivot_table("value", ["person", "group", *held], list(factors))
    for chosen in itertools.product(*(itertools.combinations(own, 2) for own in factors.values())):
        contrasts = zip(factors, chosen, strict=True)
        effect = Effect(tuple(Contrast(factor, pair[::-1]) for factor, pair in contrasts))
        rows = _change(table, chosen).reset_index(name="value")
        rows = rows.assign(condition=condition_names(rows, held), visit="")
        everyone = rows.assign(group="")
        # In a crossover, hardly anyone has both conditions at one visit, or one at both visits.
        all_paired = values["person"].isin(rows["person"]).all()
        if held and values[held[0]].nunique() > 1 and not all_paired:
            across = _across(values, list(factors), chosen, held)
            paired = pd.Series(across.index.isin(rows["person"], "person"), across.index)
            shares = paired.groupby("group").agg(["mean", "size"])
            if paired.mean() < 0.5 or (shares["mean"][shares["size"] >= MIN_GROUP] < 0.5).any():
                everyone = _adjusted(across).assign(group="")
                rows = pd.concat(_adjusted(own) for _, own in across.groupby("group"))
                if held[0] == "visit":  # with one order, an effect of condition is that of visit
                    everyone, rows = everyone[everyone["adjusted"]], rows[rows["adjusted"]]
        yield effect, _against_zero(everyone)
        for name in groups if len(groups) > 1 else ():
            yield replace(effect, group=name), _against_zero(rows[rows["group"] == name])
        yield from _between_groups(rows, effect, groups)


def _against_zero(changes: pd.DataFrame) -> Statistic | None:
    return statistics.paired_test(over_conditions(changes)["value"].to_numpy())


def _across(
    values: pd.DataFrame, factors: list[str], pairs: Sequence[tuple[str, str]], held: Sequence[str]
) -> pd.DataFrame:
    """Each person's change in the value, and in having each level of the first `held` factor."""
    columns = [values["value"], *(values[held[0]] == each for each in values[held[0]].unique())]
    keys = [values[name] for name in ("person", "group", *held[1:], *factors)]
    table = pd.concat(columns, axis=1, ignore_index=True).astype(float).groupby(keys).mean()
    changes = {name: _change(cells.unstack(factors), pairs) for name, cells in table.items()}
    return pd.DataFrame(changes).groupby(["person", "group"]).mean()


def _adjusted(across: pd.DataFrame) -> pd.DataFrame:
    """The changes of `_across`, with the mean and error that they have once order is allowed for.

    Where more people had one order than another, the plain mean mixes visit with condition.
    """
    values = across.to_numpy()[:, 0]
    design = np.column_stack([np.ones(len(across)), across.to_numpy()[:, 1:]])
    solver = np.linalg.pinv(design, 1e-9)
    freedom = np.maximum(1 - (design * solver.T).sum(axis=1), 1e-6)  # 1 less each one's leverage
    # The orders must tell the two apart, and none that is needed may be one person's alone.
    if has_orders := np.isclose(solver[0].sum(), 1) and np.allclose(solver[0][freedom <= 1e-6], 0):
        influence = solver[0] * (values - design @ solver @ values) / freedom
        values = statistics.jackknifed(solver[0] @ values, influence)
    people = across.index.to_frame(index=False)
    return people.assign(value=values, adjusted=has_orders, condition="", visit="")


def _change(table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> pd.Series:
    """The later level less the earlier. With two factors, the difference of those differences."""
    columns = pd.MultiIndex.from_product(pairs) if len(pairs) > 1 else pairs[0]
    table = table.reindex(columns=columns)  # a level that nobody has gives no change
    for earlier, later in pairs:
        table = table[later] - table[earlier]
    return table.dropna()


def _covariates(people: pd.DataFrame, covariates: pd.DataFrame, visit: str) -> Iterator[_Found]:
    """Each covariate's slope, and the groups' differences with that covariate held equal."""
    if (people["group"] != "").any():
        people = people[people["group"] != ""]
    predictors = (
        (str(name), terms)
        for name, cells in covariates.reindex(people.index).items()
        if (terms := _terms(str(name), cells))
    )
    for name, terms in itertools.islice(predictors, MOST_COVARIATES):
        own = people.loc[next(iter(terms.values())).index]
        own = own[own.groupby("group")["value"].transform("size") >= MIN_GROUP]
        groups = sorted(own["group"].unique())
        # Each group but the last is the baseline in turn, which gives every pair of groups.
        for place, baseline in enumerate(groups[:-1] or groups):
            others = [group for group in groups if group != baseline]
            columns = [cells[own.index] for cells in terms.values()]
            columns += [own["group"] == group for group in others]
            design = np.column_stack(columns).astype(float)
            tests = statistics.regression(design, own["value"].to_numpy())
            for term, test in zip(terms, tests, strict=False) if place == 0 else ():
                yield Effect((term,), visit=visit), test
            for group, test in zip(others, tests[len(terms) :], strict=False):
                if group > baseline:
                    contrast = Contrast("group", (group, baseline))
                    yield Effect((contrast,), adjusted_for=name, visit=visit), test


def _terms(name: str, cells: pd.Series) -> dict[Contrast, pd.Series]:
    """By person, a covariate's numbers, or each of its categories against the first.

    A value that hardly anyone has is left out, since its error could not be estimated.
    """
    texts = cells.dropna().astype(str).str.casefold().loc[lambda each: each != ""]
    numbers = pd.to_numeric(texts, errors="coerce")
    if len(numbers) and numbers.notna().all():
        varied = len(numbers) - numbers.value_counts().max() >= MIN_GROUP
        return {Contrast("covariate", covariate=name): numbers} if varied else {}
    texts = texts.replace({word[0]: word for word in _INITIALLED if (texts == word).any()})
    texts = texts[texts.map(texts.value_counts()) >= MIN_GROUP]
    levels = sorted(texts.unique())
    if len(levels) > MOST_LEVELS:
        return {}
    return {Contrast("covariate", (each, levels[0]), name): texts == each for each in levels[1:]}
