"""Keeps a study from taking a difference between its designs for one between its people."""

from collections.abc import Callable, Collection, Mapping, Sequence

import pandas as pd

from gazespan.core.words import listed
from gazespan.group.cohort import Cohort, Member, R, grouped
from gazespan.group.effects import Contrast, Effect, Test
from gazespan.group.summary import Rival
from gazespan.report.section import Stat

BETWEEN = frozenset({"group", "visit", "covariate"})  # every other factor is one of conditions


def cells_of(
    cohort: Cohort[R], effect: Effect, fits: Callable[[Member[R]], list[R]]
) -> list[list[list[R]]]:
    """The results that an `effect` in a `cohort` rests on: by the cell compared, then by person.

    Where it compares no conditions, a person's results are their `fits`.
    """
    wanted = {each.factor: each.levels for each in effect.contrasts}
    compared = list(wanted)
    wanted |= {name: (level,) for name in ("group", "visit") if (level := getattr(effect, name))}
    within = not BETWEEN.issuperset(compared)
    crossed, found = cohort.crossed.to_dict("index"), []
    covariate = _covariate_levels(cohort, effect.contrasts[0])
    for member in cohort.members:
        own = {"group": member.group, "visit": member.visit}
        own["covariate"] = covariate.get(member.person, "")
        for name, fit in member.conditions.items() if within else (("", f) for f in fits(member)):
            levels = own | {"condition": name} | crossed.get(name, {})
            if all(levels.get(f) and (not of or levels[f] in of) for f, of in wanted.items()):
                found.append((tuple(levels[factor] for factor in compared), member, fit))
    return [
        [[fit for *_, fit in own] for own in grouped(cell, lambda row: row[1]).values()]
        for cell in grouped(found, lambda row: row[0]).values()
    ]


def _covariate_levels(cohort: Cohort[R], contrast: Contrast) -> dict[str, str]:
    """Each person's category. For a slope, it is their side of the mean."""
    if not contrast.covariate:
        return {}
    texts = cohort.covariates[contrast.covariate].dropna().astype(str).str.casefold()
    if not contrast.levels:
        numbers = pd.to_numeric(texts, errors="coerce").dropna()
        texts = (numbers > numbers.mean()).astype(str)
    return {str(person): level for person, level in texts.items()}


def unlike_designs(
    title: str, effect: Effect, tests: Sequence[Test], causes: Mapping[str, Collection[str]]
) -> Rival | None:
    """The account of an `effect`'s `tests` by its `causes`, each with the outcomes that it spares.

    The `title` is the cohort's.
    """
    if not causes:
        return None
    names = (test.outcome.name for test in tests)
    return Rival(
        [name for name in names if not all(name in spared for spared in causes.values())],
        Stat(f"Designs differ: {title}, {effect}", "not comparable", listed(causes)),
        f"{listed(causes)} differed, which can by itself change an estimate.",
    )
