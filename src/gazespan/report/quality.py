"""How well a session went, and whether to keep it or review it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import fmean, median

from gazespan.core.protocol import Review
from gazespan.core.records import Attempt
from gazespan.core.results import Result, column
from gazespan.core.vsync import is_out_of_step
from gazespan.core.words import count, listed
from gazespan.gaze.dwell import lost_and_tracked_ms
from gazespan.gaze.scoring.session import GazeSession
from gazespan.report.gaze_checks import (
    calibration_doubts,
    gaze_faults,
    judged_trials,
    noise_deg,
    on_stimulus,
    remaining_offset_deg,
    validations_in_use,
)


class Quality(Result):
    """Shares are of the completed, non-practice trials; None where nothing can be said."""

    accuracy: float | None = column("The share of scored trials answered correctly.")
    anticipations: float | None = column("The share of answers that came too soon to be informed.")
    missed: float | None = column("The share of trials past their deadline.", optional=True)
    n_missed: int = column("Trials in scored blocks that had no answer before the deadline.")
    aborted: float | None = column("The share of attempts in scored blocks that were aborted.")
    n_aborted: int = column("Attempts in scored blocks that fixation control aborted.")
    same_response: float | None = column("The share taken by the commonest answer to a question.")
    track_loss: float | None = column(
        "The share of time without gaze, blinks and margins included."
    )
    trials_without_gaze: int = column("Scored trials with no gaze recording.")
    calibration_error_deg: float | None = column("The worst mean validation error in use.", "deg")
    on_stimulus: float | None = column("The share of fixation time within 2° of the stimulus.")
    noise_deg: float | None = column("Precision: the median RMS spread within a fixation.", "deg")
    offset_deg: float | None = column("The largest offset that was corrected.", "deg")
    stretch: float | None = column(
        "The largest stretch that was corrected: 0.05 put gaze 5% too far from the screen's centre."
    )
    remaining_offset_deg: float | None = column("The RMS offset that correction left.", "deg")
    trials_with_dropped_frames: float | None = column("The share of trials with a late frame.")
    between_trials_ms: float | None = column(
        "The median blank from one trial's end to the next one's start.", "ms", optional=True
    )
    gaze_delay_ms: float | None = column(
        "The median time from a gaze sample to the flip that followed it.", "ms", optional=True
    )
    fixation_offset_deg: float | None = column(
        "The largest offset that fixation control allowed for.", "deg", optional=True
    )
    n_recentred: int | None = column("How often the experimenter recentred gaze.", optional=True)
    changed_on_tracker: str | None = column(
        "What the operator chose during set-up, in place of the rig file or protocol.",
        optional=True,
    )
    vsync: bool = column("true if the display was synchronised to its refresh.")


def track_loss(attempts: Sequence[Attempt]) -> float | None:
    lost, tracked = lost_and_tracked_ms(attempts)
    return lost / tracked if tracked else None


def between_trials_ms(attempts: Sequence[Attempt]) -> float | None:
    """No setting fixes it: a trial is stored, and the tracker's recording stopped and started."""
    gaps = [
        later.phases[0].onset - earlier.phases[-1].offset
        for earlier, later in pairwise(attempts)
        if earlier.phases and later.phases and earlier.status != "interrupted"
        if (earlier.segment, earlier.block) == (later.segment, later.block)
    ]
    return round(1000 * median(gaps), 1) if gaps else None


def gaze_delay_ms(attempts: Sequence[Attempt]) -> float | None:
    moves = (move for attempt in attempts for phase in attempt.phases for move in phase.moves)
    delays = [move.time - move.sample_time for move in moves if move.sample_time is not None]
    return round(1000 * median(delays), 1) if delays else None


def _changed_on_tracker(session: GazeSession) -> str | None:
    changes = [
        f"{name.replace('_', ' ')} to {value}"
        for event in session.logged("tracker_changed")
        for name, value in event["settings"].items()
    ]
    return listed(dict.fromkeys(changes)) if changes else None


def measure_quality(session: GazeSession, review: Review) -> Quality:
    def share(flags: list[bool]) -> float | None:
        return fmean(flags) if flags else None

    trials = session.scored
    answers = [attempt.answer for attempt in trials if attempt.answer]
    by_question: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    for answer in answers:
        by_question[frozenset(answer.options)][answer.response] += 1
    tallies = [tally for tally in by_question.values() if tally.total() >= review.min_answers]
    errors = [validation.mean_error_deg for validation in validations_in_use(session)]
    statuses = Counter(attempt.status for attempt in session.attempts if not attempt.practice)
    corrections = [session.correction(trial) for trial in judged_trials(session)]
    allowed = [attempt.fixation_offset for attempt in session.attempts]
    return Quality(
        accuracy=share([answer.correct for answer in answers if answer.correct is not None]),
        anticipations=share([answer.rt_s * 1000 < review.anticipation_ms for answer in answers]),
        same_response=max((max(t.values()) / t.total() for t in tallies), default=None),
        missed=share([not each.scored for each in session.attempts if each.done]) or None,
        n_missed=statuses["missed"],
        aborted=statuses["aborted"] / statuses.total() if statuses else None,
        n_aborted=statuses["aborted"],
        track_loss=track_loss(trials),
        trials_without_gaze=sum(not attempt.has_gaze for attempt in trials),
        calibration_error_deg=max((error for error in errors if error is not None), default=None),
        on_stimulus=on_stimulus(session),
        noise_deg=noise_deg(session),
        offset_deg=max((math.hypot(*each.offset) for each in corrections), default=None),
        stretch=max((axis for each in corrections for axis in each.stretch), key=abs, default=None),
        remaining_offset_deg=remaining_offset_deg(session),
        trials_with_dropped_frames=share([attempt.dropped_frames > 0 for attempt in trials]),
        between_trials_ms=between_trials_ms(session.attempts),
        gaze_delay_ms=gaze_delay_ms(trials),
        fixation_offset_deg=max((math.hypot(*each) for each in allowed if each), default=None),
        n_recentred=sum(bool(each["offset_deg"]) for each in session.logged("recentre")) or None,
        changed_on_tracker=_changed_on_tracker(session),
        vsync=all(segment["vsync"] for segment in session.logged("segment")),
    )


def review_reasons(session: GazeSession, quality: Quality, review: Review) -> Iterator[str]:
    yield from _aborts(session, quality, review)
    done, planned = session.n_done, session.n_planned
    chose_its_length = session.finished and planned != session.plan.n_trials
    if done < planned and chose_its_length:
        yield f"{count(planned - done, 'trial')} could not be completed, with no repeats left."
    elif done < planned:
        yield f"Only {done} of the {planned} planned trials were completed."
    if quality.accuracy is not None:
        least = review.least_accuracy(_chance(session.scored))
        if quality.accuracy < least:
            yield f"Accuracy was {quality.accuracy:.0%}, under {least:.0%}."
    too_soon = f"of answers came within {review.anticipation_ms:g} ms, too soon to be informed"
    dropped = quality.trials_with_dropped_frames
    upper_limits = (
        (quality.anticipations, review.max_anticipations, too_soon),
        (quality.missed, review.max_missed, "of trials had no answer before the deadline"),
        (quality.same_response, review.max_same_response, "of answers were the same one"),
        (quality.track_loss, review.max_track_loss, "of gaze was lost"),
        (dropped, review.max_trials_with_dropped_frames, "of trials had dropped frames"),
    )
    for share, limit, what in upper_limits:
        if share is not None and share > limit:
            yield f"{share:.0%} {what} (the limit is {limit:.0%})."
    starts = [datetime.fromisoformat(segment["at"]) for segment in session.logged("segment")]
    if starts and starts[-1] - starts[0] > timedelta(hours=review.max_hours_to_resume):
        yield f"It was begun on {starts[0]:%Y-%m-%d} and resumed on {starts[-1]:%Y-%m-%d}."
    for trial, changes in session.rig_changes:
        yield f"From trial {trial} on, the rig was different: {'; '.join(changes)}."
    if len(set(session.scripts.values())) > 1:
        yield "The script was changed before the session was resumed."
    yield from session.doubts
    practised = any(each.practice and each.status != "aborted" for each in session.attempts)
    if session.logged("practice_failed") and practised:
        yield "Practice never met its criterion."
    if not quality.vsync and not session.header.simulated:
        yield "The display had no vsync."
    if unsteady := _out_of_step(session):
        yield (
            f"The display lost step with its refresh in {count(len(unsteady), 'trial')}, first in "
            f"trial {unsteady[0]}, so their onsets and durations may be off by a frame or more."
        )
    if session.header.tracker != "none":
        yield from _tracker_reasons(session, quality, review)


def _out_of_step(session: GazeSession) -> list[int]:
    """The scored trials in which vsync was lost, having been found at the start."""
    had_vsync = {each["segment"] for each in session.logged("segment") if each["vsync"]}
    return [
        attempt.trial
        for attempt in session.scored
        if attempt.segment in had_vsync
        and is_out_of_step(attempt.flips, session.rig_of(attempt).screen.refresh_hz)
    ]


def _chance(trials: Sequence[Attempt]) -> float:
    """The accuracy that guessing would give. A question with one key can also be let pass."""
    judged = [each.answer for each in trials if each.answer and each.answer.correct is not None]
    return fmean(1 / max(len(set(each.options)), 2) if each.options else 0 for each in judged)


def _aborts(session: GazeSession, quality: Quality, review: Review) -> Iterator[str]:
    aborted = [attempt for attempt in session.attempts if attempt.status == "aborted"]
    practice = [attempt.status == "aborted" for attempt in session.attempts if attempt.practice]
    limit = review.max_aborted
    if quality.aborted is not None and quality.aborted > limit:
        how_many = f"{quality.aborted:.0%} of attempts in scored blocks (the limit is {limit:.0%})"
        if any(practice):
            how_many += f", and {sum(practice)} in practice"
    elif practice and all(practice):
        how_many = "every attempt in practice"
    else:
        return
    yield f"Fixation control aborted {len(aborted)} trials: {how_many}."
    offsets = [(session.offset_of(a.trial).estimate, a.fixation_offset or (0, 0)) for a in aborted]
    # What fixation control allowed for cannot have aborted a trial.
    offset = fmean(math.dist(found or allowed, allowed) for found, allowed in offsets)
    if offset > review.max_calibration_error_deg:
        yield (
            f"The calibration is the likely cause: gaze was {offset:.1f}° off on those trials, "
            "beyond what was allowed for. Recalibrate when trials keep aborting."
        )


def _tracker_reasons(session: GazeSession, quality: Quality, review: Review) -> Iterator[str]:
    if quality.trials_without_gaze:
        yield f"Gaze is absent from {quality.trials_without_gaze} of {len(session.scored)} trials."
    yield from gaze_faults(session, review)
    yield from calibration_doubts(session, review)
    if session.unfetched:
        yield f"{', '.join(session.unfetched)} is still on the tracker: run gazespan fetch."
