"""Change detection in a paper's methods section."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gazespan.core.words import count, listed
from gazespan.models.capacity.adaptive import MAX_LEAD, MIN_TRIALS_TO_STOP, RANDOM_SHARE
from gazespan.models.capacity.goodness import POOR_FIT_P
from gazespan.models.capacity.grid import PRIOR_TEXT
from gazespan.paradigms.arrays.methods import Procedure, in_degrees
from gazespan.paradigms.change_detection.options import CapacityOptions
from gazespan.paradigms.change_detection.running.protocol import ChangeDetectionProtocol
from gazespan.paradigms.change_detection.scoring.result import CapacityResult
from gazespan.paradigms.change_detection.scoring.wording import FORMULA_POOLS, MISSES_ALLOWED_FOR

_Words = Procedure[ChangeDetectionProtocol]

_TESTS = {
    "whole": "the whole array returned",
    "lone": "one item returned alone",
    "cued": "the array returned with one item outlined",
}


def trial_text(protocol: ChangeDetectionProtocol, words: _Words) -> Iterator[str]:
    design, varied = protocol.design, protocol.varied
    either, where, lasting = words.either, words.where, words.lasting
    if design.hemifield:
        yield (
            f"An arrow for {lasting('cue_ms')}, followed by a gap of {lasting('cue_gap_ms')}, cued "
            "the hemifield to remember; the other had as many items, which never changed."
        )
    items = either(_items)
    midline = either(lambda p: in_degrees(p.display.midline_deg))
    beside = f" starting {midline} to each side of the cross" if design.hemifield else ""
    yield words.sample(items, either(_values_drawn), beside)
    yield from _distractors_and_sequence(words)
    tests = either(lambda p: _TESTS[p.design.test])
    retro = where(lambda p: p.design.item_cue == "retro", " and then a retro-cue")
    each = f" {design.trials_per_cell} for each set size and number of changes,"
    if design.adaptive or design.change_rate or varied:
        each = ""
    yield (
        f"After a delay of {words.delay()}{retro}, {tests} "
        f"until the participant answered 'change' or 'same'{words.deadline('for at most')}; "
        f"{listed(sorted(design.changes), 'or')} of the {items} had changed "
        f"{either(lambda p: p.display.feature)}. There were "
        f"{'up to ' if design.stop_at_width else ''}{words.length()},{each} without feedback."
    )
    if late := where(lambda p: p.timing.deadline_ms, "A late answer was called too slow"):
        yield f"{late}."
    if rate := either(lambda p: p.design.change_rate and f"{p.design.actual_change_rate:.0%}"):
        told = "; participants were told the rate to expect" if protocol.text.change_rate else ""
        yield f"There was a change on {rate} of the trials{told}."
    yield from _item_cue(protocol, words)
    if top := either(lambda p: p.design.confidence_levels):
        yield f"After each answer, confidence was rated from 1 to {top}."
    if protocol.buttons:
        yield "Answers could be given by clicking or touching a picture."
    if design.adaptive:
        yield (
            "Each set size was the one expected to lower the posterior variance of K most, or on "
            f"{RANDOM_SHARE:.0%} of trials a random one. The number of changes was random, except "
            f"that within a set size no kind of trial could lead by more than {MAX_LEAD}; the "
            "last trials made them equal, unless trials were missed or cut short."
        )
    if design.stop_at_width:
        yield (
            f"After at least {MIN_TRIALS_TO_STOP} trials, a session ended once K's 95% interval "
            f"was no wider than {design.stop_at_width:g}."
        )


def _distractors_and_sequence(words: _Words) -> Iterator[str]:
    def look(protocol: ChangeDetectionProtocol) -> str:
        display = protocol.display
        if display.feature == "colour":
            return f"their shape ({display.distractor_shape})"
        return "their colour (RGB {}, {}, {})".format(*display.distractor_colour)

    if words.either(lambda p: p.design.distractors):
        yield (
            f"The number of distractors among them was "
            f"{words.either(lambda p: str(p.design.distractors))}. These were marked by "
            f"{words.either(look)}, never changed, were never tested, and are not counted in set "
            "sizes."
        )
    if in_turn := words.where(lambda p: p.design.sequential, "The items came one at a time"):
        yield (
            f"{in_turn}, in a random order, each for that duration and with "
            f"{words.lasting('sample_gap_ms')} between them."
        )


def _item_cue(protocol: ChangeDetectionProtocol, words: _Words) -> Iterator[str]:
    if not (kinds := words.either(lambda p: p.design.item_cue and f"{p.design.item_cue}-cue")):
        return
    before = words.either(lambda p: "the sample" if p.design.item_cue == "pre" else "the test")
    twin = ", and one in the other hemifield" if protocol.design.hemifield else ""
    yield (
        f"The {kinds} was a frame round one item's place{twin}. It lasted "
        f"{words.lasting('item_cue_ms')}, and ended {words.lasting('item_cue_gap_ms')} before "
        f"{before}."
    )
    trials = sum((each.design.validities for each in protocol.by_condition()), Counter())
    validity = words.either(lambda p: f"{p.design.actual_validity:.0%}")
    others = ", and otherwise another target" if trials["invalid"] else ""
    told = "; participants were told this" if protocol.text.cue_validity else ""
    yield f"It marked the item to be tested on {validity} of the cued trials{others}{told}."
    if trials["neutral"]:
        framed = words.either(lambda p: "every" if p.display.neutral_cue == "all" else "no")
        yield (
            f"Neutral trials had the same timing, with {framed} place framed. In all, "
            f"{listed(f'{n:,} trials were {kind}' for kind, n in trials.items())}."
        )


def _items(protocol: ChangeDetectionProtocol) -> str:
    display = protocol.display
    items = {"colour": f"{display.shape}s", "orientation": "bars", "shape": "shapes"}
    return items[display.feature]


def _values_drawn(protocol: ChangeDetectionProtocol) -> str:
    display = protocol.display
    drawn = "without replacement" if protocol.max_alike == 1 else "with repeats"
    if (display.max_alike or 1) > 1:
        drawn += f" (at most {display.max_alike} alike)"
    return f"{display.feature}s drawn {drawn} from {len(protocol.values)}"


def analysis_text(results: Sequence[CapacityResult], options: CapacityOptions) -> Iterator[str]:
    model, bayes = "the single-probe model of Rouder et al. (2008)", options.method == "bayes"
    if results[0].model != "partial-report":
        guessing = {
            None: "their two guessing solutions averaged by posterior probability, from even odds,",
            "equal": "informed and uninformed guessing set equal",
            "ideal": "an ideal informed guesser",
        }[options.guessing or (None if bayes else "equal")]
        detection = {
            "continuous": "detection made continuous in K",
            "published": "detection as in their Equation 1b",
        }[options.detection]
        model = f"the model of Feuerstahler et al. (2019), with {guessing} and {detection}"
    sizes = sorted({int(size) for result in results for size in result.d_prime_by_size or ()})
    yield f"The analysis covered {count(len(sizes), 'set size')}: {listed(sizes)}."
    how = "as posterior means" if bayes else "by maximum likelihood"
    yield f"Capacity (K), attention and guessing were fitted to each session {how}, using {model}."
    if any(result.guesses for result in results):
        level = f"level of {options.guess_by}" if options.guess_by else "change rate"
        yield f"Each {level} had its own guessing rate, d′ and criterion. {FORMULA_POOLS}"
    if bayes:
        yield f"The priors were {PRIOR_TEXT}."
    yield (
        "Effective capacity was attention times K. d′ and the response criterion had the "
        "log-linear correction, and were averaged over set sizes: d′ over those of 4 and up (or "
        "taken at the largest), where it is free of the ceiling. A positive criterion is a "
        "reluctance to say 'change'."
    )
    yield (
        "Sessions at or below chance were excluded. The model was said to fit a person poorly if "
        f"G² had p < {POOR_FIT_P:g}."
    )
    if any(result.roc_area for result in results):
        yield (
            "The area under the ROC was found from the confidence ratings by the trapezoid rule, "
            "within each set size and any change rate, and averaged."
        )
    if any(result.n_missed for result in results):
        yield MISSES_ALLOWED_FOR
