"""The train game in a paper's methods section."""

from collections import Counter
from collections.abc import Callable, Iterator

from gazespan.core.settings import BUNDLED, sha256
from gazespan.core.words import count, listed
from gazespan.group.cohort import Cohort
from gazespan.paradigms.trains.running.protocol import TrainsProtocol
from gazespan.paradigms.trains.scoring.result import CHOSEN_MODEL, ChildResult
from gazespan.paradigms.trains.scoring.screening import ACCURACY_CRITERION, FEWEST_ITEMS
from gazespan.paradigms.trains.study.controls import CONTROLS, MIN_CHILDREN
from gazespan.paradigms.trains.study.key_effects import with_gaze_models


def procedure_text(protocol: TrainsProtocol, duration: Callable[..., str]) -> Iterator[str]:
    design, names = protocol.design, [name.replace("_", " ") for name in protocol.artwork.features]
    features = listed((name.replace("_", " ") for name in design.deterministic), "or")
    if len(design.deterministic) > 1:
        features += ", by participant"
    yield (
        f"The task followed Weichart et al. (2024), with {_pictures(protocol)}. Each picture had "
        f"{len(names)} features ({listed(names)}). One was deterministic "
        f"(D; the {features}), and the "
        f"others probabilistic (P). After {design.training_trials} training trials with feedback "
        "came a recognition test and a categorization test without it, each of "
        f"{5 * design.test_trials_per_type} trials: {design.test_trials_per_type} each of "
        "high-match, conflict, one-new-P, new-D and all-new-P items. Each picture followed a "
        f"blank of {duration(protocol.timing.blank_ms)} and stayed until the answer was keyed in."
    )


def _pictures(protocol: TrainsProtocol) -> str:
    bundled = set(map(sha256, (BUNDLED / "stimuli" / "trains").glob("*.png")))
    used = {
        form.sha256
        for each in protocol.artwork.features.values()
        for form in (each.a, each.b, each.novel)
    }
    return "gazespan's drawings of trains" if used <= bundled else "the lab's own artwork"


def analysis_text(cohort: Cohort[ChildResult]) -> Iterator[str]:
    feedback_dwell = cohort.options.feedback_dwell and not cohort.from_table
    yield (
        f"Inclusion required more than {ACCURACY_CRITERION:.0%} correct on high-match items in "
        f"both tests, more than one kind of answer in each, and at least {FEWEST_ITEMS} items "
        "of each type that tells the strategies apart. All-new-P items were not scored. "
        "Each participant's strategy was the lowest in AIC of four generalized context models, "
        "fitted by maximum likelihood."
    )
    if not (cohort.from_table or cohort.options.keep_shown_again):
        yield "Recognition scores left out any picture shown again after an interruption."
    if fitted := with_gaze_models(cohort.members):
        how = ", counting dwell during feedback as part of training" if feedback_dwell else ""
        yield f"The 21 gaze-informed models were fitted to {count(len(fitted), 'session')}{how}."
        if not cohort.options.keep_gazeless:
            yield "Trials with no gaze were left out of all 25 models' comparison."
    usable = Counter((child.visit, child.group) for child in fitted)
    if max(usable.values(), default=0) >= MIN_CHILDREN:
        yield (
            f"Model {CHOSEN_MODEL} was compared in AIC, by one-sided paired t tests, with "
            f"{listed(CONTROLS.values())}."
        )
    yield (
        "d′ had the Snodgrass-Corwin correction. Strategy groups were described by effect sizes, "
        "with no test of the responses that define them."
    )
    if fitted:
        yield (
            "Their gaze was compared by one-way ANOVA and Tukey's HSD in each of three periods, "
            "with no correction for the number of periods."
        )
