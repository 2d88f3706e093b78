"""Time courses as figures, and a session's section of them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from gazespan.core.parts import MAX_CONDITIONS
from gazespan.core.words import count
from gazespan.gaze.courses.confounds import pupil_caveat
from gazespan.gaze.courses.courses import BIAS, LOOK, PUPIL, Courses
from gazespan.gaze.courses.facts import CourseFacts
from gazespan.gaze.courses.roles import TARGET
from gazespan.gaze.courses.session import SessionCourses
from gazespan.gaze.courses.trial import STEP_MS
from gazespan.report.charts import GREY, GROUP_STYLES, Axes, Figure, Legend, chart
from gazespan.report.section import Caution, Chart, Content, Section

_FEW_TRIALS, _SMOOTHING_MS = 20, 300
_PAGE_IN, _PANEL_IN = 9.6, 2.2
_LINES = ("-", "--", ":", "-.")  # for when the six colours have been used


def label_of(signal: str) -> str:
    """As it is written within a sentence."""
    names = {PUPIL: "pupil size", BIAS: "gaze bias", LOOK + TARGET: "looks to cued or tested item"}
    return names.get(signal) or f"looks to {signal.removeprefix(LOOK).replace('_', ' ')}"


def courses_chart(courses: Courses, factor: str, facts: CourseFacts, caption: str) -> Chart:
    """A panel for each signal, with a curve for each level of the `factor`."""
    signals = [name for name in (PUPIL, BIAS, *courses.looks) if name in courses.signals]
    curves = dict(courses.split(factor))
    n_columns = 3 if len(signals) in (5, 6, 9) else min(len(signals), 4)
    n_rows = -(-len(signals) // n_columns)
    titles = {PUPIL: f"Pupil {facts.pupil_unit} (% change)", BIAS: "Bias to cued or tested (°)"}

    def draw(figure: Figure) -> None:
        places = figure.add_gridspec(n_rows, n_columns, wspace=0.24, hspace=0.42)
        for n, signal in enumerate(signals):
            axes = figure.add_subplot(places[n], sharex=figure.axes[0] if n else None)
            axes.set_title(titles.get(signal) or f"L{label_of(signal)[1:]} (%)")
            _draw(axes, curves, signal, facts.phases_ms)
            if signal.startswith(LOOK):
                top = np.clip(axes.get_ylim()[1], 5, 103)
                axes.set_ylim(-0.03 * top, top)
            else:
                axes.axhline(0, color=GREY, lw=0.6)
            if n >= len(signals) - n_columns:
                axes.set_xlabel(f"Time from {facts.phase} (ms)")
        _legend(figure, list(curves))

    legend_in = _legend_in(list(curves))
    size = (_PAGE_IN, _PANEL_IN * n_rows + 0.3 + legend_in)
    return chart(draw, caption, size, (0.5, 0.5 + legend_in, 0.15, 0.3))


def recordings_chart(courses: Courses, label: str, zero: str, rows: str, caveat: str) -> Chart:
    """The plot of `gazespan trace`. `rows` says what the curves are means of."""
    curves = dict(courses.split())

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        _draw(axes, curves, "value", {})
        axes.set(xlabel=f"Time from {zero} (ms)", ylabel=label)
        axes.set_title(f"Mean ± standard error, of {rows}. {caveat}", wrap=True)
        _legend(figure, list(curves))

    legend_in = _legend_in(list(curves))
    return chart(draw, "", (_PAGE_IN, 5.4 + legend_in), (0.8, 0.55 + legend_in, 0.3, 0.6))


def _draw(
    axes: Axes, curves: Mapping[str, Courses], signal: str, phases_ms: Mapping[str, float]
) -> None:
    for n, (name, own) in enumerate(list(curves.items())[:MAX_CONDITIONS]):
        (mean, error, _), colour = own.curve(signal), GROUP_STYLES[n][0]
        axes.plot(own.times_ms, mean, _LINES[n // 6], color=colour, lw=1.2, label=f" {name}")
        axes.fill_between(own.times_ms, mean - error, mean + error, color=colour, alpha=0.2, lw=0)
    marks = [0, *phases_ms.values()]
    axes.vlines(marks, 0, 1, GREY, ":", lw=0.8, transform=axes.get_xaxis_transform())
    axes.margins(x=0)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=9)


def _legend_in(names: Sequence[str]) -> float:
    return Legend(names[:MAX_CONDITIONS]).height_in


def _legend(figure: Figure, names: Sequence[str]) -> None:
    title = f"The first {MAX_CONDITIONS}" if len(names) > MAX_CONDITIONS else None
    Legend(names[:MAX_CONDITIONS]).draw(figure, title)


def caption_of(courses: Courses, facts: CourseFacts, rows: str) -> str:
    """How to read `courses_chart`. `rows` says what the curves are means of."""
    phases = "".join(f", {name} at {ms:,.0f} ms" for name, ms in facts.phases_ms.items())
    text = (
        f"Means ± standard errors, of {rows}. Dotted lines: {facts.phase} at 0{phases}. A curve "
        "stops where half of its trials have ended."
    )
    if courses.looks:
        text += " Looks are a share of the gaze that was tracked."
    if BIAS in courses.signals:
        text += " Bias is the shift of gaze towards the cue or the item, against the other items."
    return text


def time_course_sections(found: SessionCourses | None) -> list[Section]:
    """A session's: one, or none if it has no gaze."""
    if not found or not ({PUPIL, BIAS} & found.courses.signals.keys() or found.courses.looks):
        return []
    courses, facts = found.courses, found.facts
    caption = caption_of(courses, facts, count(facts.n_trials, "trial"))
    drawn = courses
    if courses.looks and courses.labels["condition"].value_counts().min() < _FEW_TRIALS:
        drawn = courses.smoothed(courses.looks, _SMOOTHING_MS // STEP_MS)
        caption += f" With so few trials, looks are smoothed over {_SMOOTHING_MS} ms."
    blocks: list[Content] = [courses_chart(drawn, "condition", facts, caption)]
    if PUPIL in courses.signals and (caveat := pupil_caveat(courses)):
        blocks.append(Caution(caveat))
    if facts.gaze_fault:
        blocks.append(Caution(f"A study leaves out these looks and bias. {facts.gaze_fault}"))
    if facts.pupil_left_out or PUPIL in courses.signals:
        blocks.append(pupil_methods([facts]))
    return [Section("Time courses", blocks)]


def pupil_methods(sessions: Sequence[CourseFacts]) -> str:
    """How the pupil was cleaned in these `sessions`, and how many trials were left out."""
    recorded = {each.pupil_recorded_as for each in sessions}
    measure = "The pupil is given as a diameter"
    if None in recorded:
        measure = "The tracker did not say whether it gave the pupil's area or its diameter"
    elif "area" in recorded:
        measure += ", from the square root of the area that was recorded"
    left_out = sum((Counter(each.pupil_left_out) for each in sessions), Counter[str]())
    reasons = "; ".join(f"{reason}: {n:,}" for reason, n in left_out.items())
    first, n_trials = sessions[0], sum(each.n_trials for each in sessions)
    return (
        f"{measure}. Blinks were widened by 100 ms and bridged by a line. Each trial's mean from "
        f"{first.baseline_from_ms:g} to {first.baseline_to_ms:g} ms was subtracted, and the change "
        f"is a percentage of the session's mean baseline. Left out: {sum(left_out.values()):,} of "
        f"{count(n_trials, 'trial')}{f' ({reasons})' if reasons else ''}."
    )
