"""Whether a session's gaze shows what the participant looked at."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

import numpy as np

from gazespan.core.protocol import Review
from gazespan.core.words import count
from gazespan.gaze.scoring.offset import Offset
from gazespan.gaze.scoring.session import GazeSession
from gazespan.gaze.scoring.validations import Validation

_SOUND_VALIDATION_DEG = 0.5  # under this, a few trials need no check of their own
_MOST_UNCHECKED = 0.25  # of the trials; the train game's shortest phase is 27% of it
_USUAL_STRETCH = 0.1  # real calibrations are stretched by up to 7%


def judged_trials(session: GazeSession) -> list[int]:
    """The scored trials that have gaze. With none, the others may show what went wrong."""
    return [each.trial for each in session.scored if each.has_gaze] or list(session.gaze)


def validations_in_use(session: GazeSession) -> list[Validation]:
    """One that was done again before any of the `judged_trials` harmed nothing."""
    firsts = [each.first_trial for each in session.validations]
    used = {bisect_right(firsts, trial) for trial in judged_trials(session)}
    return [each for n, each in enumerate(session.validations, 1) if n in used or not used]


def on_stimulus(session: GazeSession) -> float | None:
    """The share of fixation time that lay near the things to be looked at."""
    weights = session.fixated.duration * np.isin(session.fixated.trial, judged_trials(session))
    if not weights.any():
        return None
    return float(np.average(session.fixated.on_stimulus(session.corrected_places), weights=weights))


def noise_deg(session: GazeSession) -> float | None:
    fixations = (session.gaze[trial].counted.fixations for trial in judged_trials(session))
    noises = [noise for own in fixations for noise in own["noise"]]
    return float(np.median(noises)) if noises else None


def remaining_offset_deg(session: GazeSession) -> float | None:
    """The RMS over trials of what correction left, where the offset is known."""
    squares = [
        offset.wander**2 + (0 if session.correction(trial).moves_gaze else offset.size**2)
        for trial in judged_trials(session)
        if (offset := session.offset_of(trial)).estimate
    ]
    return float(np.sqrt(np.mean(squares))) if squares else None


def why_unknown(offset: Offset) -> str:
    return "gaze does not follow the picture" if offset.has_evidence else "too few fixations"


def _periods(session: GazeSession) -> Counter[Offset]:
    """The offsets under which scored trials were recorded, each with the number of those."""
    return Counter(session.offset_of(each.trial) for each in session.scored if each.has_gaze)


def _unchecked(session: GazeSession) -> Counter[Offset]:
    """The periods with no estimate of the offset, and no good validation to rely on instead."""
    errors = {each.first_trial: each.mean_error_deg for each in session.validations}
    unchecked: Counter[Offset] = Counter()
    for offset, n_trials in _periods(session).items():
        error = errors.get(offset.first_trial)
        vouched_for = error is not None and error <= _SOUND_VALIDATION_DEG
        if offset.estimate is None and (offset.has_evidence or not vouched_for):
            unchecked[offset] = n_trials
    return unchecked if len(session.fixated) else Counter()  # a task may have no targets


def gaze_faults(session: GazeSession, review: Review) -> Iterator[str]:
    """Reasons why dwell does not show what the participant looked at."""
    share, noise, left = on_stimulus(session), noise_deg(session), remaining_offset_deg(session)
    unchecked, n_trials = _unchecked(session).total(), _periods(session).total()
    if share is not None and share < review.min_on_stimulus:
        yield (
            f"Gaze was on the stimulus for only {share:.0%} of the time (the limit is "
            f"{review.min_on_stimulus:.0%}): the participant looked away, or calibration failed."
        )
    elif unchecked > _MOST_UNCHECKED * n_trials:
        yield f"Gaze could not be matched to the things shown on {unchecked} of {n_trials} trials."
    if noise is not None and noise > review.max_noise_deg:
        limit = review.max_noise_deg
        yield f"Gaze spreads by {noise:.2f}° within a fixation (the limit is {limit:g}°)."
    if left is not None and left > review.max_remaining_offset_deg:
        limit = review.max_remaining_offset_deg
        yield f"Gaze is still {left:.1f}° off its targets (the limit is {limit:g}°)."


def calibration_doubts(session: GazeSession, review: Review) -> Iterator[str]:
    """These call for a look at the replay, and leave dwell in use."""
    for offset, n_trials in _unchecked(session).items():
        yield (
            f"No offset could be estimated for {count(n_trials, 'trial')} from trial "
            f"{offset.first_trial} on ({why_unknown(offset)}), so dwell there may be on the wrong "
            "AOIs."
        )
    for offset in _periods(session):
        if offset.rests_on_validation:
            yield (
                f"From trial {offset.first_trial} on, gaze stayed on one or two things, so only "
                "the validation tells which they were."
            )
        if abs(stretch := max(offset.stretch, key=abs)) > _USUAL_STRETCH:
            yield (
                f"From trial {offset.first_trial} on, the calibration was stretched by "
                f"{stretch:+.0%} (the limit is {_USUAL_STRETCH:.0%})."
            )
    for validation in (in_use := validations_in_use(session)):
        error, limit = validation.mean_error_deg, review.max_calibration_error_deg
        # An error that was found and taken off no longer counts.
        trial = validation.first_trial
        corrected = session.offset_of(trial).size if session.correction(trial).moves_gaze else 0
        if error is not None and error - corrected > limit:
            yield f"Calibration error was {error:.2f}° (the limit is {limit:g}°)."
    errors = [validation.mean_error_deg for validation in in_use]
    if not session.header.simulated and (not errors or None in errors):
        yield "The tracker reported no validation, so the accuracy of gaze is unknown."
