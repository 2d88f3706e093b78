"""Keeps a study from taking a difference between its designs for one between its people."""

from collections.abc import Callable, Collection, Mapping, Sequence

from gazespan.core.words import listed
from gazespan.group.cohort import Cohort, Member, R, grouped
from gazespan.group.effects import Effect, Test
from gazespan.group.summary import Rival
from gazespan.report.section import Stat

BETWEEN = frozenset({"group", "visit", "covariate"})  # every other factor is one of conditions


def cells_of(
    cohort: Cohort[R], effect: Effect, fits: Callable[[Member[R]], list[R]]
) -> list[list[list[R]]]:
    """The results that an `effect` in a `cohort` rests on: by the cell compared, then by person.

    Where it compares no conditions, a person's results are their `fits`.
    """
    wanted = {each.factor: each.levels for each in effect.contrasts if each.factor != "covariate"}
    wanted |= {name: (level,) for name in ("group", "visit") if (level := getattr(effect, name))}
    within = [name for name in effect.factors if name not in BETWEEN]
    compared = ["group", "visit", *within] if BETWEEN & set(effect.factors) else within
    crossed, found = cohort.crossed.to_dict("index"), []
    for member in cohort.members:
        for name, fit in member.conditions.items() if within else (("", f) for f in fits(member)):
            own = {"group": member.group, "visit": member.visit, "condition": name}
            levels = own | crossed.get(name, {})
            if all(levels.get(f) and (not of or levels[f] in of) for f, of in wanted.items()):
                found.append((tuple(levels[factor] for factor in compared), member, fit))
    return [
        [[fit for *_, fit in own] for own in grouped(cell, lambda row: row[1]).values()]
        for cell in grouped(found, lambda row: row[0]).values()
    ]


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
