from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from gazespan.cli import options, recordings, terminal
from gazespan.cli.options import Repeated, option
from gazespan.core.errors import InputError
from gazespan.core.words import count

if TYPE_CHECKING:
    from gazespan.gaze.courses.courses import Courses
    from gazespan.gaze.courses.epochs import Span
    from gazespan.gaze.courses.recordings import TraceRequest

_SIGNALS = ("pupil", "x", "y")
_COLUMNS = ("file", "time_ms", "value", "n_trials")
_MOST_TIMES = 20_000
_LONGEST_MS = 600_000


def trace(
    source: recordings.Source,
    csv: Annotated[Path, option("FILE", "A new file for the table. The plot goes beside it.")],
    signal: Annotated[str, option("pupil|x|y", "The pupil's size, or gaze in pixels.")] = "pupil",
    start: recordings.Start = None,
    end: recordings.End = None,
    at: Annotated[
        str | None, option("MESSAGE", "What marks time 0. By default, the trial's start.")
    ] = None,
    from_ms: Annotated[float, option("MS", "The first time.", "--from")] = -200,
    to_ms: Annotated[float, option("MS", "The last time.", "--to")] = 3000,
    step: Annotated[float, option("MS", "The time between rows.")] = 10,
    baseline: Annotated[
        str | None,
        option("FROM,TO|none", "Subtracted from each trial. For the pupil, -200,0 by default."),
    ] = None,
    percent: Annotated[
        bool, option(None, "Give the change as a percentage of the baseline.", "--percent")
    ] = False,
    by: Annotated[Repeated, option("NAME", "A trial variable whose levels are kept apart.")] = None,
    where: Annotated[Repeated, option("NAME=VALUE", "Keep only these trials.")] = None,
    columns: recordings.Columns = None,
    px_per_deg: recordings.PxPerDeg = None,
) -> None:
    """The pupil or gaze over time, in recordings."""
    from gazespan.gaze.courses.recordings import TraceRequest, trace_recording, trace_table
    from gazespan.gaze.recordings.trials import find_trials

    options.require_new(csv)
    if baseline is None and signal.lower() == "pupil":
        baseline = "-200,0" if at else "0,100"  # recording often begins only with the trial
    request = TraceRequest(
        signal=signal.lower(),
        at=at,
        span=(from_ms, to_ms),
        step_ms=step,
        baseline=_baseline(baseline),
        percent=percent,
        by=list(dict.fromkeys(by or ())),
        where=options.pairs(where, "--where"),
    )
    _require_sensible(request)
    used, counts, measures = {}, [], set()
    for recording in recordings.each_recording(source, columns, px_per_deg):
        courses, left_out = trace_recording(recording, find_trials(recording, start, end), request)
        reasons = ", ".join(f"{n} ({reason})" for reason, n in left_out.most_common())
        counts.append([recording.path.name, len(courses.labels), reasons or "0"])
        if len(courses.labels):
            used[recording.path.name] = courses
        measures |= {block.pupil_measure or "size" for block in recording.blocks}
    terminal.table(["file", "trials used", "left out"], counts)
    if request.signal == "pupil" and measures >= {"area", "diameter"}:
        raise InputError(
            "Some of these recordings have the pupil's area and some its diameter, whose changes "
            "are half as large. Trace each kind from a folder of its own."
        )
    if not used:
        raise InputError(
            "No trial is left. Check --where, that the recordings have this signal, and that they "
            "cover --baseline, --from and --to."
        )
    terminal.save_csv(
        ({"file": name} | row for name in used for row in trace_table(used[name])), csv
    )
    _plot(used, request, measures.pop() if len(measures) == 1 else "size", csv)


def _baseline(text: str | None) -> Span | None:
    if text is None or text.lower() == "none":
        return None
    try:
        first, last = map(float, text.split(","))
    except ValueError:
        first = last = math.nan
    if not -_LONGEST_MS <= first <= last - 1 < _LONGEST_MS:
        raise InputError(f"--baseline {text} is no span in ms. Give FROM,TO, as --baseline=-100,0.")
    return first, last


def _require_sensible(request: TraceRequest) -> None:
    (first, last), step = request.span, request.step_ms
    if request.signal not in _SIGNALS:
        raise InputError(f"There is no signal '{request.signal}'. Give pupil, x or y.")
    if not (step >= 0.5 and -_LONGEST_MS <= first <= last - step and last <= _LONGEST_MS):
        raise InputError(
            "--from, --to and --step are in milliseconds, within 10 minutes of time 0. "
            "--to must be at least a step after --from, and a step at least 0.5."
        )
    if (last - first) / step > _MOST_TIMES:
        raise InputError(f"That makes over {_MOST_TIMES:,} times. Give a longer --step.")
    if request.percent and not (request.baseline and request.signal == "pupil"):
        raise InputError("--percent is for the pupil, with a baseline. Leave it out.")
    if clash := set(request.by) & set(_COLUMNS):
        raise InputError(f"--by cannot take '{clash.pop()}', which is a column of the table.")


def _plot(used: dict[str, Courses], request: TraceRequest, measure: str, csv: Path) -> None:
    from gazespan.gaze.courses.confounds import pupil_caveat
    from gazespan.gaze.courses.courses import joined
    from gazespan.report.time_courses import recordings_chart

    if len(used) == 1:
        (courses,) = used.values()
        rows = count(len(courses.labels), "trial")
    else:
        people = [own.averaged(["condition"]).labelled(person=name) for name, own in used.items()]
        courses, rows = joined(people), count(len(used), "file")
    label, caveat = f"Gaze {request.signal} (px)", ""
    if request.signal == "pupil":
        label = f"Pupil {measure} ({'% of baseline' if request.percent else 'tracker units'})"
        caveat = pupil_caveat(courses, span=(0, math.inf))
    if request.baseline:
        label += ", less {:g} to {:g} ms".format(*request.baseline)
    terminal.out.print(f"value: {label}")
    if request.signal == "pupil" and measure == "size":
        terminal.notes(["Not every recording says whether it has the pupil's area or diameter."])
    terminal.notes(filter(None, [caveat]))
    chart = recordings_chart(courses, label, request.at or "the trial's start", rows, caveat)
    names = (f"{csv.stem}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    path = next(path for path in map(csv.with_name, names) if not path.exists() and path != csv)
    with path.open("xb") as file:
        file.write(chart.file("png"))
    terminal.err.print(f"Saved {path}")
