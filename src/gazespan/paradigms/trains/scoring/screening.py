"""Whether a child's session can be scored, and whether it belongs in a group analysis."""

from collections import Counter

from gazespan.paradigms.trains.scoring.measures import Phases, item_counts, observed_rates
from gazespan.paradigms.trains.scoring.result import GazeSummary
from gazespan.paradigms.trains.vocabulary import PHASES, TESTS

ITEM_LABELS = {
    "high_match": "high-match",
    "conflict": "conflict",
    "one_new_p": "one-new-P",
    "new_d": "new-D",
    "all_new_p": "all-new-P",
}
ACCURACY_CRITERION = 0.6  # on high-match items, to be exceeded in both tests

# The items whose contrast tells selective from distributed attention.
_TELLING_ITEMS = {
    "recognition": ("high_match", "one_new_p", "new_d"),
    "categorization": ("high_match", "conflict"),
}
_PUBLISHED_ITEMS = 8
FEWEST_ITEMS = 4
_SHORTEST_RUN = 8  # fewer identical answers than this happen by chance
_NEARLY_ALWAYS = 0.9
_MANY_WITHOUT_GAZE = 0.1  # of all trials


def fewest_telling_items(phases: Phases) -> tuple[int, str]:
    """Count the scarcest item type that the strategy depends on, and describe that count."""
    counts = item_counts(phases)
    count, test, kind = min(
        ((counts[test][kind], test, kind) for test in TESTS for kind in _TELLING_ITEMS[test]),
        key=lambda entry: entry[0],
    )
    amount = f"only {count}" if count else "no"
    items = "item" if count == 1 else "items"
    return count, f"the {test} test has {amount} {ITEM_LABELS[kind]} {items}"


def why_no_fit(phases: Phases) -> str | None:
    if not any(map(len, phases.values())):
        return "No trial was completed."
    if missing := [name for name in PHASES if not len(phases[name])]:
        return f"The session is incomplete: it has no {' or '.join(missing)} trials."
    count, shortage = fewest_telling_items(phases)
    return None if count else f"The session is incomplete: {shortage}."


def why_no_gaze_models(phases: Phases, gaze: GazeSummary | None) -> str | None:
    if gaze is None:
        return "No gaze was recorded."
    for name, lost in gaze.trials_without_gaze.items():
        if 2 * len(lost) > len(phases[name]):
            return (
                f"No gaze fell on the train on {len(lost)} of {len(phases[name])} {name} trials: "
                "the tracker lost the child, or the child looked away."
            )
    return None


def unusable_responses(phases: Phases) -> list[str]:
    """Reasons why the responses can show no strategy, whatever the models make of them."""
    reasons = []
    count, shortage = fewest_telling_items(phases)
    if unfitted := why_no_fit(phases):
        reasons.append(unfitted)
    elif count < FEWEST_ITEMS:
        reasons.append(f"The session is too short: {shortage}, and {FEWEST_ITEMS} are needed.")
    for test in TESTS:
        answer, times = _commonest_answer(phases, test)
        if times == len(phases[test]) >= _SHORTEST_RUN:
            reasons.append(f'Constant responding: "{answer}" on all {times} {test} trials.')
    return reasons


def exclusions(phases: Phases) -> list[str]:
    """Every reason to leave the child out of a study."""
    observed = observed_rates(phases)
    return unusable_responses(phases) + [
        f"Accuracy on high-match items in {test} was {accuracy:.0%}; "
        f"inclusion needs more than {ACCURACY_CRITERION:.0%}."
        for test in TESTS
        if (accuracy := observed[test]["high_match"]) is not None and accuracy <= ACCURACY_CRITERION
    ]


def lesser_concerns(phases: Phases) -> list[str]:
    """These call for a review, but do not exclude the child."""
    concerns = []
    count, shortage = fewest_telling_items(phases)
    if FEWEST_ITEMS <= count < _PUBLISHED_ITEMS:
        concerns.append(
            f"The session is shorter than the published one: {shortage}, not {_PUBLISHED_ITEMS}. "
            "The strategy is less certain than its margin suggests."
        )
    for name, rows in phases.items():
        answer, times = _commonest_answer(phases, name)
        excluded = name in TESTS and times == len(rows)
        if times >= max(_SHORTEST_RUN, _NEARLY_ALWAYS * len(rows)) and not excluded:
            concerns.append(f'The answer was "{answer}" on {times} of {len(rows)} {name} trials.')
    return concerns


def _commonest_answer(phases: Phases, name: str) -> tuple[str, int]:
    answers = Counter(filter(None, phases[name].responses.tolist()))
    return answers.most_common(1)[0] if answers else ("", 0)


def gaze_concerns(gaze: GazeSummary, unfitted_because: str | None, n_trials: int) -> list[str]:
    if unfitted_because:
        return [f"{unfitted_because} The 21 gaze models were not fitted."]
    lost = sum(map(len, gaze.trials_without_gaze.values()))
    if lost > _MANY_WITHOUT_GAZE * n_trials:
        return [f"No gaze fell on the train on {lost} of {n_trials} trials."]
    return []
