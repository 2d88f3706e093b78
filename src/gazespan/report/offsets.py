"""What offset correction did, in a session's report."""

import math

import numpy as np

from gazespan.gaze.session import GazeSession
from gazespan.report.charts import BLUE, INK, ORANGE, Figure, chart
from gazespan.report.section import Chart, Content, Table, number

_MOST_DOTS = 600


def offset_blocks(session: GazeSession) -> list[Content]:
    if session.fixated is None or not len(session.fixated.trial):
        return []
    rows = []
    for offset in session.offsets:
        done = "corrected" if any(session.correction(offset.first_trial)) else "left as it is"
        if offset.estimate is None:
            why = "gaze does not follow the picture" if offset.has_evidence else "too few fixations"
            rows.append([str(offset.first_trial), "–", "–", "–", f"{done}: {why}"])
        else:
            x, y = offset.estimate
            rows.append(
                [str(offset.first_trial), f"{x:+.2f}", f"{y:+.2f}", number(math.hypot(x, y)), done]
            )
    caption = "The offset is estimated from where people are known to look. "
    caption += (
        "dwell.csv has raw dwell too." if session.corrects else "--raw-gaze turned correction off."
    )
    return [
        _before_and_after(session),
        Table(["Offset, from trial", "Right (°)", "Up (°)", "Size (°)", "Gaze was"], rows, caption),
    ]


def _before_and_after(session: GazeSession) -> Chart:
    assert session.fixated is not None
    targets = np.unique(session.fixated.targets.reshape(-1, 4).round(1), axis=0)
    targets = targets[~np.isnan(targets[:, 0])][:50]
    low, high = (
        (targets[:, :2] - targets[:, 2:] / 2).min(axis=0) - 3,
        (targets[:, :2] + targets[:, 2:] / 2).max(axis=0) + 3,
    )
    step = len(session.fixated.trial) // _MOST_DOTS + 1
    panels = [("As measured", session.fixated.place[::step], ORANGE)]
    if any(any(session.correction(each.first_trial)) for each in session.offsets):
        panels.append(("Corrected", session.corrected_places()[::step], BLUE))

    def draw(figure: Figure) -> None:
        from matplotlib.patches import Rectangle

        for axes, (title, places, colour) in zip(figure.subplots(1, 2), panels, strict=False):
            axes.plot(*places.T, ".", color=colour, ms=3, alpha=0.5, mew=0)
            for x, y, width, height in targets:
                axes.add_patch(
                    Rectangle(
                        (x - width / 2, y - height / 2),
                        width,
                        height,
                        fill=False,
                        ec=INK,
                        lw=0.7,
                        zorder=3,
                    )
                )
            axes.set(title=title, xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        for axes in figure.axes:
            axes.set_axis_off()

    return chart(
        draw,
        "Fixations, and the AOIs of what was there to be looked at.",
        (9.4, 2.5),
        (0, 0, 0, 0.3),
    )
