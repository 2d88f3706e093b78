"""A methods paragraph, from the protocol and rig that a sample's sessions stored."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from statistics import median

import pandas as pd

from gazespan.core.protocol import GazeSettings, Protocol
from gazespan.core.records import Header, Phase
from gazespan.core.rig import Screen
from gazespan.core.scoring import ScoringOptions
from gazespan.core.words import count, listed
from gazespan.gaze.live.centre import TRIALS_KEPT
from gazespan.gaze.scoring.offset import LEAST_OFFSET_DEG
from gazespan.group.cohort import NO_GROUP, SIMULATED, Findings, grouped, roster_groups
from gazespan.lab.tasks import BUILT_IN
from gazespan.store.reader import read_session
from gazespan.study.entries import Entry, Pool, tally
from gazespan.study.selection import COPY
from gazespan.study.wording import differences_in_words

_LOST = {"aborted": "were aborted and not scored", "missed": "had no answer in time"}
_MOST_DURATIONS = 4  # of one display; more are given as a range
_STAND_INS = {"mock": "a mock tracker", "mouse": "the mouse", "replay": "replaying a recording"}


def methods(pool: Pool, *analyses: Findings) -> list[str]:
    """Return paragraphs on the participants, on the procedure, and on each of the `analyses`."""
    sentences: list[str] = []
    if headers := pool.headers:
        protocol = pool.paradigm.protocol_model.model_validate(headers[0].protocol)
        sentences += _apparatus(headers, protocol.gaze, pool.first.origin == SIMULATED)
        if any(header.tracker != "none" for header in headers):
            sentences += _gaze_scoring(pool.cohort.options)
        sentences += _procedure(pool, protocol)
        sentences += _as_measured(pool)
        sentences += differences_in_words([entry for entry in pool.entries if entry.included])
    else:
        sentences.append(
            "The trials came from a table, which does not record the procedure. They were analysed "
            f"with gazespan {version('gazespan')}."
        )
    sentences += _trial_counts(pool)
    paragraphs = _participants(pool), sentences, *(each.methods for each in analyses)
    return [text for text in map(" ".join, paragraphs) if text]


def _procedure(pool: Pool, protocol: Protocol) -> Iterator[str]:
    """Only an unedited script is sure to match its description. Others are also told as run."""
    kind, version = pool.paradigm, pool.first.script
    duration = partial(_duration, [header.rig.screen for header in pool.headers])
    described = list(kind(protocol).procedure(duration))
    built_in = BUILT_IN.get(protocol.bundled_task() or "")
    if version and built_in:
        yield f"The task's script had been edited (version {version})."
        inherited = list(built_in(protocol).procedure(duration))
        described = [sentence for sentence in described if sentence not in inherited]
    yield from described
    if version or not described:
        yield from _as_recorded(pool, duration)
    if built_in and kind.score is not built_in.score:
        yield (
            "Each session was scored by the lab's own code, which may depart from the analysis "
            "described below."
        )


def _as_measured(pool: Pool) -> Iterator[str]:
    """What no protocol says, since it depends on the rig and on the calibration."""
    found = [each.folder.scored.quality for each in pool.entries if each.folder and each.included]
    for change, n in Counter(each.changed_on_tracker for each in found).items():
        if change:
            yield f"In {count(n, 'session')}, the tracker's operator changed the {change}."
    if gaps := [round(each.between_trials_ms) for each in found if each.between_trials_ms]:
        spread = f"; {min(gaps)} to {max(gaps)} ms by session" if min(gaps) < max(gaps) else ""
        yield (
            "Between trials, while the data were stored, the screen was blank for a further "
            f"{median(gaps):.0f} ms (the measured median{spread})."
        )
    offsets = [each.fixation_offset_deg for each in found if each.fixation_offset_deg is not None]
    if offsets:
        which = f" in {len(offsets)} of the sessions" if len(offsets) < len(found) else ""
        yield (
            f"Fixation control allowed for the calibration's offset{which}: the median place of "
            f"gaze on the cross, before any cue, in up to {TRIALS_KEPT} earlier trials since the "
            "last calibration. It was fixed within each trial, and was at most "
            f"{max(offsets):.1f}°."
        )
    if n := sum(each.n_recentred or 0 for each in found):
        yield f"The experimenter set it from the last trial alone {count(n, 'time')}."


def _trial_counts(pool: Pool) -> Iterator[str]:
    """Count the scored trials, and the aborted and missed ones in all and by group."""
    included = [entry for entry in pool.entries if entry.included]
    table = pd.DataFrame(map(_attempts, included), [entry.group or NO_GROUP for entry in included])
    groups, begun = table.groupby(level=0).sum(), table.to_numpy().sum()
    fewest, most = table["completed"].min(), table["completed"].max()
    from_fewest = f"{fewest:,} to " if fewest < most else ""
    yield f"A session had {from_fewest}{count(most, 'scored trial')}."
    for status, words in _LOST.items():
        if n := table[status].sum():
            text = f"Of the {begun:,} trials begun after practice, {n:,} ({n / begun:.1%}) {words}"
            shares = (groups[status] / groups.sum(axis=1)).items()
            by_group = "; ".join(f"{name}: {share:.1%}" for name, share in shares)
            yield f"{text} ({by_group})." if len(groups) > 1 else f"{text}."


def _attempts(entry: Entry) -> dict[str, int]:
    """By how they ended. A table's row may stand for several trials."""
    trials = entry.trials()
    if entry.folder:
        quality = entry.folder.scored.quality
        return {"completed": len(trials), "aborted": quality.n_aborted, "missed": quality.n_missed}
    completed = trials["n_trials"].sum() if "n_trials" in trials else len(trials)
    missed = trials["n_missed"].sum() if "n_missed" in trials else 0
    return {"completed": completed, "aborted": 0, "missed": missed}


def _as_recorded(pool: Pool, duration: Callable[..., str]) -> Iterator[str]:
    """The procedure as the first session stored it, for a script that gazespan cannot describe."""

    def lasting(phases: Sequence[Phase]) -> str:
        ms = sorted({phase.requested_ms for phase in phases if phase.requested_ms})
        if len(ms) > _MOST_DURATIONS:
            return f"{duration(ms[0])} to {duration(ms[-1])}"
        return listed(dict.fromkeys(map(duration, ms)), "or") if ms else "no fixed duration"

    folder = next(entry.folder for entry in pool.entries if entry.folder and entry.included)
    session = read_session(folder.path)
    sequences = grouped(session.scored, lambda attempt: tuple(p.name for p in attempt.phases))
    for names, alike in sorted(sequences.items(), key=lambda each: -len(each[1]))[:3]:
        phases = zip(*(attempt.phases for attempt in alike), strict=True)
        if steps := [f"{name} ({lasting(own)})" for name, own in zip(names, phases, strict=True)]:
            share = f"{len(alike):,} of {count(len(session.scored), 'scored trial')}"
            yield f"In the first session, {share} showed {listed(steps)}."


def _participants(pool: Pool) -> Iterator[str]:
    entries = [entry for entry in pool.entries if entry.exclusion != COPY]
    included, simulated = pool.cohort.members, pool.first.origin == SIMULATED
    who = "simulated participant" if simulated else "participant"
    if simulated:
        yield "These data were simulated; no person took part."
    verb = "has data from" if pool.cohort.from_table else "was run with"
    people, kept = ({entry.person for entry in some} for some in (entries, included))
    yield (
        f"The {pool.first.task} task {verb} "
        f"{count(len(people), who)}, in {count(len(entries), 'session')}."
    )
    if excluded := len(entries) - len(included):
        yield (
            f"Excluding {count(excluded, 'session')} ({tally(entries)}) left "
            f"{len(included):,}, from {count(len(kept), who)}."
        )
    if len(groups := roster_groups(entries)) > 1:
        sizes = []
        for name, own in groups.items():
            everyone = {entry.person for entry in own}
            sizes.append(f"{name} ({len(everyone & kept)} of {len(everyone)} analysed)")
        yield f"The groups were {listed(sizes)}."


def _apparatus(used: Sequence[Header], gaze: GazeSettings, virtual: bool) -> Iterator[str]:
    def each(descriptions: Iterable[str]) -> str:
        kinds = Counter(descriptions)
        if len(kinds) == 1:
            return next(iter(kinds))
        return listed((f"{kind} ({count(n, 'session')})" for kind, n in kinds.items()), "or")

    versions = listed(sorted({header.versions.get("gazespan", "") for header in used}))
    verb = "simulated" if virtual else "presented the task on"
    displays = each(_display(header.rig.screen) for header in used)
    yield f"gazespan {versions} {verb} {displays}."
    if versions != version("gazespan"):
        yield f"The data were analysed with gazespan {version('gazespan')}."
    yield f"Gaze was {each(map(_tracking, used))}."
    if any(header.tracker != "none" for header in used):
        yield (
            "Dwell was the time that valid samples lay in an area of interest, leaving out "
            f"{gaze.blink_margin_ms:g} ms on each side of missing data."
        )


def _gaze_scoring(options: ScoringOptions) -> Iterator[str]:
    if not options.raw_gaze:
        yield (
            "Where fixations on the things shown revealed a calibration error of over "
            f"{LEAST_OFFSET_DEG:g}° (an offset, and with three or more targets a stretch), it was "
            "removed before dwell was counted."
        )
    if options.aois:
        yield "The areas of interest were redrawn afterwards."
    if options.aoi_margin:
        yield f"Each area of interest had {options.aoi_margin:+g}° added on every side."


def _display(screen: Screen) -> str:
    return (
        f"a {screen.width_px} × {screen.height_px} px, {screen.refresh_hz:g} Hz display, "
        f"{screen.width_cm:g} cm wide and viewed from {screen.distance_cm:g} cm"
    )


def _tracking(header: Header) -> str:
    if header.tracker == "none":
        return "not recorded"
    if header.simulated:
        return f"simulated by {_STAND_INS.get(header.tracker, header.tracker)}"
    tracker = header.rig.tracker
    own = GazeSettings(calibration_points=header.protocol["gaze"]["calibration_points"])
    make = "an EyeLink" if header.tracker == "eyelink" else f"a {header.tracker} tracker"
    eye = "both eyes" if tracker.eye == "both" else f"the {tracker.eye} eye"
    return (
        f"recorded from {eye} by {make} ({tracker.mount}) at {tracker.rate_hz} Hz, set to "
        f"{own.points_on(tracker.mount)}-point calibration"
    )


def _duration(screens: Sequence[Screen], *parts: float) -> str:
    """As shown: each part is rounded to whole frames."""
    shown = {sum(s.frames(ms) for ms in parts if ms) * s.frame_ms for s in screens}
    return f"{listed(sorted({round(ms) for ms in shown}), 'or')} ms"
