from collections import Counter
from pathlib import Path
from typing import Annotated

from gazespan.cli import options, recordings, terminal
from gazespan.cli.options import option


def events(
    source: recordings.Source,
    start: recordings.Start = None,
    end: recordings.End = None,
    columns: recordings.Columns = None,
    px_per_deg: recordings.PxPerDeg = None,
    csv: Annotated[Path | None, option("FILE", "Save a row for each event, in a new file.")] = None,
) -> None:
    """Fixations, saccades, microsaccades and blinks in recordings."""
    options.require_new(csv)
    each = recordings.each_recording(source, columns, px_per_deg)
    import pandas as pd

    from gazespan.gaze.events import KINDS
    from gazespan.gaze.recordings.events import COLUMNS, recorded_events
    from gazespan.gaze.recordings.trials import find_trials

    every, counts = [], []
    for recording in each:
        rows, has_microsaccades = recorded_events(recording, find_trials(recording, start, end))
        found = Counter(row["kind"] for row in rows)
        cells = {kind: f"{found[kind]:,}" for kind in KINDS}
        if not has_microsaccades:
            cells["microsaccade"] = "withheld"
        counts.append([recording.path.name, *cells.values()])
        every += [{"file": recording.path.name} | row for row in rows]
    terminal.table(["file", *(f"{kind}s" for kind in KINDS)], counts)
    if csv:
        terminal.save_csv(pd.DataFrame(every, columns=["file", *COLUMNS]), csv)
