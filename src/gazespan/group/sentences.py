"""A study's tests and caveats in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gazespan.core.results import Result
from gazespan.core.words import listed, some
from gazespan.group.cohort import Cohort, Member, grouped, roster_groups
from gazespan.group.comparisons import MOST_COVARIATES, MOST_LEVELS, SHARED_FACTORS
from gazespan.group.effects import Effect, Test
from gazespan.group.statistics import PERMUTED, REGRESSION, WELCHS_ANOVA, WELCHS_T

BRACKETS = "Brackets hold 95% intervals."
DIFFERENCES = (
    "A difference is the first named less the second. Intervals are not corrected for multiple "
    "tests, so one may exclude 0 where p is above .05."
)
OTHER_TESTS = "Any other exploratory test of these effects had p above .05."


def opening(effect: Effect) -> str:
    """Return the words that begin a sentence about this effect."""
    if len(effect.factors) > 1:
        return f"For {' by '.join(effect.factors)} ({effect.compared})"
    if effect.factors == ["covariate"]:
        return f"For a covariate ({effect.compared})"
    if effect.factors[0] not in SHARED_FACTORS:
        return f"Between levels of {effect.factors[0]} ({effect.compared})"
    return f"Between {effect.factors[0]}s ({effect.compared})"


def each_result(tests: Sequence[Test]) -> str:
    """List tests of one effect, each with its outcome."""
    return "; ".join(f"{test.outcome.label}, {test.found}" for test in tests)


def in_words(effect: Effect, tests: Sequence[Test]) -> str:
    """Return a sentence that gives these tests of one effect."""
    noun = "difference" if tests[0].found.interval_text else "test"
    if effect.contrasts[0].covariate and not effect.contrasts[0].levels:
        noun = "slope"
    return f"{opening(effect)}, the {noun} in each measure was: {each_result(tests)}."


def each_effect(tests: Sequence[Test]) -> Iterator[str]:
    """Yield a sentence for each effect that these tests are of."""
    for effect, own in grouped(tests, lambda test: test.effect).items():
        assert isinstance(effect, Effect)
        yield in_words(effect, own)


def in_brief(effect: Effect, tests: Sequence[Test]) -> str:
    """Return a sentence that counts the tests of a large family, which has this effect."""
    counts = (
        f"{outcome.label}, {sum(t.supported and t.found.significant for t in own)} of {len(own)}"
        for outcome, own in grouped(tests, lambda test: test.outcome).items()
    )
    where = " within groups" if effect.group else ""
    where += f" at visit {effect.visit}" if effect.visit else ""
    return (
        f"The comparisons of {' by '.join(effect.factors)}{where} are too many to list, and are in "
        f"statistics.csv. Those with a supported difference were: {'; '.join(counts)}."
    )


def tests_methods(tests: Sequence[Test]) -> Iterator[str]:
    """For a methods text, the tests that were run and how their p values were corrected."""
    methods = {test.found.method.removesuffix(PERMUTED) for test in tests}
    effects = [test.effect for test in tests if isinstance(test.effect, Effect)]
    if WELCHS_T in methods:
        yield "Groups were compared by Welch's t tests."
    if WELCHS_ANOVA in methods:
        yield "Three or more groups were also compared by Welch's ANOVA."
    if any(test.found.method.endswith(PERMUTED) for test in tests):
        yield "A t or F without degrees of freedom is of skewed values, and has a permutation p."
    if "paired t" in methods:
        factors = {name for effect in effects for name in effect.factors} - {"group", "covariate"}
        # A task's own factors are those of its conditions.
        kinds = sorted({"visits" if name == "visit" else "conditions" for name in factors})
        yield f"{listed(kinds).capitalize()} were compared by paired t tests."
    if any(len(effect.factors) > 1 for effect in effects):
        yield "Interactions were tested in the same way, on each person's differences."
    if REGRESSION in methods:
        yield (
            f"Each covariate was tested by itself, in a {REGRESSION} and Bell-McCaffrey degrees "
            "of freedom that included any groups."
        )
    if any(t.outcome.primary and t.found.p != t.p_uncorrected for t in tests):
        yield "Each p was Sidak-corrected for the number of like comparisons of its measure."
    if others := dict.fromkeys(t.outcome.label for t in tests if not t.outcome.primary):
        primary = dict.fromkeys(test.outcome.label for test in tests if test.outcome.primary)
        if primary:
            yield f"The primary tests were of {listed(primary)}."
        yield (
            f"Tests of {listed(others)} were exploratory, and their p values were Holm-corrected "
            "for each effect."
        )


def caveats(fits: Mapping[Member[Any], Sequence[Result]]) -> Iterator[str]:
    """Count the people whose results have each caveat, in all and in each group."""
    members, found = list(fits), []
    for member in members:
        texts = dict.fromkeys(text for result in fits[member] for text in result.list_caveats())
        found += [(text, member) for text in texts]
    groups = roster_groups(members)
    for text, own in grouped(found, lambda pair: pair[0]).items():
        sentence = f"{text} for {len(own)} of {len(members)}"
        if any(len(fits[member]) > 1 for _, member in own):
            sentence += ", in at least one condition"
        if len(groups) > 1:
            shares = (
                f"{name}: {sum(member.group == name for _, member in own)} of {len(group)}"
                for name, group in groups.items()
            )
            sentence += f" ({'; '.join(shares)})"
        yield f"{sentence}."


def untested_covariates(cohort: Cohort[Any]) -> str:
    """Say which of the roster's columns are in no test, or return ""."""
    effects = [test.effect for test in cohort.tests if isinstance(test.effect, Effect)]
    tested = {effect.contrasts[0].covariate for effect in effects}
    lacking = [name for name in cohort.covariates if name not in tested]
    if not lacking or not effects:
        return ""
    return (
        f"Not tested as covariates: {some(lacking)}. A test needs about 10 people. The column must "
        f"hold varied numbers, or 2 to {MOST_LEVELS} categories other than the groups. Only the "
        f"first {MOST_COVARIATES} such columns are tested."
    )
