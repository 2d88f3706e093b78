"""The parts of a session's report that every task shares: gaze, timing and the record."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from statistics import fmean

import numpy as np

from gazespan.core.protocol import fingerprint
from gazespan.core.records import Header
from gazespan.core.words import count
from gazespan.gaze.areas import ELSEWHERE, OFF_SCREEN
from gazespan.gaze.courses.roles import kind_of
from gazespan.gaze.dwell import LOST, watched_phases
from gazespan.gaze.scoring.session import GazeSession
from gazespan.report.charts import BLUE, GREEN, GREY, INK, ORANGE, RED, SKY, Figure, chart
from gazespan.report.offsets import offset_blocks
from gazespan.report.quality import Quality, between_trials_ms, gaze_delay_ms, track_loss
from gazespan.report.section import Caution, Chart, Content, Section, Table, number
from gazespan.store.reader import Event, StoredSession

_MOST_KINDS_OF_AOI = 3  # any more, and they are shown as one
_SOURCES = {
    None: "the tracker",
    "link": "the tracker",
    "file": "the tracker's file",
    "typed": "typed by the experimenter",
}
_SETTINGS = (("Tracker settings", "commands"), ("Refused by the tracker", "refused_commands"))
_FATES = {ELSEWHERE: GREY, OFF_SCREEN: ORANGE, LOST: RED}


def what_is_simulated(header: Header, of_gaze: Collection[str]) -> str:
    """The true values that are named in `of_gaze` are left out, in favour of the task's own."""
    if header.truth is not None:
        truth = [
            f"{name} = {value:.3g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in header.truth.items()
            if value is not None and name not in of_gaze
        ]
        more = ", …" if truth[3:] else "."
        values = f" True values: {', '.join(truth[:3])}{more}" if truth else ""
        return f"No person took part.{values}"
    if header.simulated:
        return f"No eye tracker recorded this gaze. It came from the {header.tracker} tracker."
    return ""


def cautions(session: StoredSession, quality: Quality) -> Iterator[str]:
    if not session.finished:
        yield (
            f"UNFINISHED: {session.n_done} of {session.n_planned} trials, scored as they "
            "are. `gazespan resume` goes on with this session."
        )
    if not quality.vsync:
        yield "The display had no vsync. Durations were timed by the clock, and may be a frame out."
    yield from session.notes
    for note in session.logged("note"):
        yield f"The experimenter's note, after trial {note['trials_before']}: {note['text']}"


def gaze_section(session: GazeSession, quality: Quality) -> Section:
    if quality.track_loss is None:
        return Section("Gaze", ["No gaze was recorded in the scored trials."])
    facts = (
        (
            "Gaze was lost for {:.1%} of the time, blinks and their margins included.",
            quality.track_loss,
        ),
        ("Calibration error: {:.2f}°.", quality.calibration_error_deg),
        ("{:.0%} of fixation time was on the stimulus.", quality.on_stimulus),
        ("Gaze spreads by {:.2f}° within a fixation.", quality.noise_deg),
        ("The offset that remains is {:.2f}°.", quality.remaining_offset_deg),
    )
    sentences = [text.format(value) for text, value in facts if value is not None]
    if quality.calibration_error_deg is None:
        sentences.append("There was no validation.")
    if quality.changed_on_tracker:
        sentences.append(f"During set-up, the operator changed the {quality.changed_on_tracker}.")
    blocks: list[Content] = [" ".join(sentences)]
    if quality.trials_without_gaze:
        blocks.append(
            Caution(f"There is no gaze in {count(quality.trials_without_gaze, 'trial')}.")
        )
    rows = [
        [str(v.first_trial), number(v.mean_error_deg), number(v.max_error_deg), _SOURCES[v.source]]
        for v in session.validations
        if v.mean_error_deg is not None
    ]
    if rows:
        header = ["Validation, from trial", "Average error (°)", "Maximum (°)", "Source"]
        blocks.append(Table(header, rows))
    blocks += offset_blocks(session)
    return Section("Gaze quality and dwell", [*blocks, _dwell_chart(session), _loss_chart(session)])


def _dwell_chart(session: StoredSession) -> Chart:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for phase in (phase for attempt in session.scored for phase in watched_phases(attempt)):
        for aoi, ms in (phase.dwell_ms or {}).items():
            totals[phase.name][kind_of(aoi)] += ms
    kinds = list(dict.fromkeys(k for by in totals.values() for k in by if k not in _FATES))
    series = {kind: [kind] for kind in kinds}
    if len(kinds) > _MOST_KINDS_OF_AOI:
        series = {"AOIs": kinds}
    colours = dict(zip(series, (BLUE, SKY, GREEN), strict=False)) | _FATES
    series |= {fate: [fate] for fate in _FATES}

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        left = np.zeros(len(totals))
        for label, names in series.items():
            shares = [100 * sum(by[n] for n in names) / sum(by.values()) for by in totals.values()]
            name = label.replace("_", " ")
            axes.barh(list(totals), shares, 0.6, left=left, color=colours[label], label=name)
            left += shares
        axes.set(xlim=(0, 100), xlabel="% of the phase")
        axes.invert_yaxis()
        axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(-0.03, 1), handlelength=1)

    margin = max(0.8, 0.2 + 0.08 * min(max(map(len, totals), default=0), 20))  # for the names
    return chart(draw, "Where gaze went in each phase.", (4.6, 2.7), (margin, 0.5, 0.2, 0.55))


def _loss_chart(session: StoredSession) -> Chart:
    losses = [track_loss([attempt]) for attempt in session.scored]
    percent = [100 if loss is None else 100 * loss for loss in losses]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.stairs(percent, np.arange(len(percent) + 1) + 0.5, fill=True, color=RED, lw=0)
        axes.set(xlabel="Scored trial", ylabel="% lost", ylim=(0, 100), yticks=(0, 50, 100))

    caption = "Track loss through the session. A rise suggests fatigue, or a head that has moved."
    return chart(draw, caption, (4.6, 2.7))


def timing_section(session: StoredSession) -> Section:
    trials = session.scored
    if not trials:
        return Section("Timing", ["No trial was completed."])
    screens = [session.rig_of(attempt).screen for attempt in trials]
    screen = min(screens, key=lambda each: each.refresh_hz)
    rates = " and ".join(dict.fromkeys(f"{each.refresh_hz:g}" for each in screens))
    asked: dict[str, set[float]] = defaultdict(set)
    timed = [(p, p.requested_ms) for attempt in trials for p in attempt.phases if p.requested_ms]
    for phase, requested in timed:
        asked[phase.name].add(requested)
    jittered = {name: f"{min(ms):g} to {max(ms):g}" for name, ms in asked.items() if len(ms) > 4}
    measured: dict[tuple[str, str], list[float]] = defaultdict(list)
    for phase, requested in timed:
        measured[phase.name, jittered.get(phase.name, f"{requested:g}")].append(phase.measured_ms)
    rows = [
        [name, label, *(f"{summary(ms):.1f}" for summary in (fmean, min, max))]
        for (name, label), ms in measured.items()
    ]
    intervals = 1000 * np.concatenate([np.diff(attempt.flips) for attempt in trials])
    affected = sum(attempt.dropped_frames > 0 for attempt in trials)
    dropped = sum(attempt.dropped_frames for attempt in trials)
    edges = (np.arange(0, 82) - 0.5) * screen.frame_ms / 20
    counts, _ = np.histogram(np.minimum(intervals, 4 * screen.frame_ms), edges)
    late_ms = 1.5 * screen.frame_ms

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.stairs(np.log10(counts + 1), edges, fill=True, color=BLUE)
        axes.axvline(late_ms, color=INK, lw=0.8, ls=":")
        axes.set_yticks(np.log10([1, 11, 1001, 100_001]), ["0", "10", "1,000", "100,000"])
        axes.set(xlabel="Time between flips (ms)", ylabel="Flips")

    source = "Flip times come from software, not from a photodiode."
    if session.header.truth is not None:
        source = "A pilot's timing says nothing about a real monitor."
    caption = "Flips to the right of the dotted line were late. The scale is logarithmic."
    text = f"{dropped} frames were dropped at {rates} Hz, in {affected} of {len(trials)} trials."
    if (gap_ms := between_trials_ms(session.attempts)) is not None:
        text += f" Between trials, the screen was blank for a median of {gap_ms:.0f} ms more."
    if (delay_ms := gaze_delay_ms(session.scored)) is not None:
        text += f" The picture followed gaze a median of {delay_ms:.0f} ms after the sample."
    if n := sum(attempt.behind_another_window for attempt in trials):
        text += (
            f" Another window had the focus during {count(n, 'trial')}, which on Windows can make "
            "the picture a refresh late."
        )
    table = Table(["Phase", "Requested (ms)", "Mean", "Shortest", "Longest"], rows)
    histogram = chart(draw, caption, (4.6, 2.2), (0.9, 0.5, 0.15, 0.1))
    return Section("Timing", [f"{text} {source}", table, histogram])


def record_section(session: StoredSession) -> Section:
    header, screen = session.header, session.header.rig.screen
    statuses = Counter(attempt.status for attempt in session.attempts if not attempt.practice)
    pixels = f"{screen.width_px} × {screen.height_px} px"
    facts = [
        ["Attempts", ", ".join(f"{n} {status}" for status, n in statuses.items()) or "none"],
        ["Counterbalancing", f"condition {header.condition + 1}"],
        ["Protocol", fingerprint(header.protocol)],
        ["Script", ", ".join(each or "bundled" for each in session.scripts.values())],
        ["Seed", str(header.seed)],
        ["Screen", f"{pixels}, {screen.width_cm:g} cm wide, at {screen.distance_cm:g} cm"],
        ["Tracker", header.tracker],
        ["Software", ", ".join(f"{name} {version}" for name, version in header.versions.items())],
    ]
    events = [event for event in session.events if event["event"] != "keys"]
    log = [[event["at"][:19].replace("T", " "), *_describe(event)] for event in events]
    if tracker := next((e["tracker"] for e in session.logged("segment") if e["tracker"]), None):
        facts += [[name, "; ".join(tracker[key])] for name, key in _SETTINGS if tracker.get(key)]
    tables = [Table(["Item", "Value"], facts), Table(["When", "Event", "Details"], log)]
    return Section("The session's record", tables, folded=True)


def _describe(event: Event) -> tuple[str, str]:
    unsaid = ("line", "event", "at", "gaze_first", "trials_before", "session_id")
    details = [
        f"{name.replace('_', ' ')}: {value}"
        for name, value in event.items()
        if name not in unsaid and value not in (None, "") and not isinstance(value, list | dict)
    ]
    return event["event"].replace("_", " "), "; ".join(details)
