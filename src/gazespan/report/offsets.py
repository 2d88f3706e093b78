"""What offset correction did, in a session's report."""

import numpy as np
from matplotlib.patches import Rectangle

from gazespan.gaze.scoring.offset import Offset
from gazespan.gaze.scoring.session import GazeSession
from gazespan.report.charts import BLUE, INK, ORANGE, Figure, chart
from gazespan.report.gaze_checks import why_unknown
from gazespan.report.section import Chart, Content, Table

_MOST_DOTS = 600


def offset_blocks(session: GazeSession) -> list[Content]:
    if not len(session.fixated):
        return []
    header = [
        "Offset, from trial",
        "Right (°)",
        "Up (°)",
        "Stretch across",
        "Stretch up",
        "Gaze was",
    ]
    caption = "The calibration's error is estimated from where people are known to look. "
    if session.options.raw_gaze:
        caption += "--raw-gaze turned correction off."
    else:
        caption += "dwell.csv has raw dwell too."
    rows = [_row(session, offset) for offset in session.offsets]
    return [_before_and_after(session), Table(header, rows, caption)]


def _row(session: GazeSession, offset: Offset) -> list[str]:
    trial = offset.first_trial
    if offset.estimate is None:
        return [str(trial), "–", "–", "–", "–", f"left as it is: {why_unknown(offset)}"]
    return [
        str(trial),
        *(f"{degrees:+.2f}" for degrees in offset.estimate),
        *(f"{share:+.0%}" if any(offset.stretch) else "–" for share in offset.stretch),
        "corrected" if session.correction(trial).moves_gaze else "left as it is",
    ]


def _before_and_after(session: GazeSession) -> Chart:
    targets = np.unique(session.fixated.targets.reshape(-1, 4).round(1), axis=0)
    centres, sizes = np.hsplit(targets[~np.isnan(targets[:, 0])][:50], 2)
    corners = centres - sizes / 2
    low, high = corners.min(axis=0) - 3, (corners + sizes).max(axis=0) + 3
    step = len(session.fixated.trial) // _MOST_DOTS + 1
    panels = [("As measured", session.fixated.place[::step], ORANGE)]
    if any(session.correction(each.first_trial).moves_gaze for each in session.offsets):
        panels.append(("Corrected", session.corrected_places[::step], BLUE))

    def draw(figure: Figure) -> None:
        for axes, (title, places, colour) in zip(figure.subplots(1, 2), panels, strict=False):
            axes.plot(*places.T, ".", color=colour, ms=3, alpha=0.5, mew=0)
            for corner, size in zip(corners, sizes, strict=True):
                axes.add_patch(Rectangle(corner, *size, fill=False, ec=INK, lw=0.7, zorder=3))
            axes.set(title=title, xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        for axes in figure.axes:
            axes.set_axis_off()

    caption = "Fixations, and the AOIs of what was there to be looked at."
    return chart(draw, caption, (9.4, 2.5), (0, 0, 0, 0.3))
