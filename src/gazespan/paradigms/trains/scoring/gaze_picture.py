"""Where the child looked, drawn over the train."""

import numpy as np
from matplotlib import colormaps
from matplotlib.patches import Rectangle
from PIL import Image
from scipy.ndimage import gaussian_filter

from gazespan.core.samples import both_eyes
from gazespan.core.scene import Box
from gazespan.paradigms.trains.running.protocol import Artwork
from gazespan.report.charts import INK, Figure, chart
from gazespan.report.section import Chart
from gazespan.store.reader import StoredSession

_PX_PER_DEG = 28
_BLUR_DEG = 0.2


def gaze_picture(session: StoredSession, artwork: Artwork, deterministic: str) -> Chart:
    view = artwork.backdrop.box.widened(1.0)
    left, top = view.x - view.width / 2, view.y + view.height / 2
    size = round(view.width * _PX_PER_DEG), round(view.height * _PX_PER_DEG)
    page = Image.new("RGBA", size, "white")
    layers = [(artwork.backdrop.box, artwork.backdrop.picture)]
    for box, file in layers + [(feature.box, feature.a) for feature in artwork.features.values()]:
        if path := file.locate(session.folder):
            with Image.open(path) as picture:
                scaled = round(box.width * _PX_PER_DEG), round(box.height * _PX_PER_DEG)
                small = picture.convert("RGBA").resize(scaled, Image.Resampling.BOX)
            corner = box.x - box.width / 2 - left, top - box.y - box.height / 2
            x, y = (round(deg * _PX_PER_DEG) for deg in corner)
            page.paste(small, (x, y), small)
    page = Image.blend(page.convert("L").convert("RGBA"), Image.new("RGBA", size, "white"), 0.45)
    density = _density(session, view, size)

    def draw(figure: Figure) -> None:
        heat = colormaps["YlOrRd"](density, alpha=np.minimum(0.85, 2.2 * density), bytes=True)
        shown = Image.alpha_composite(page, Image.fromarray(heat)).convert("RGB")
        axes = figure.subplots()
        extent = (left, left + view.width, top - view.height, top)
        axes.imshow(np.asarray(shown), extent=extent, interpolation="none")
        for name, feature in artwork.features.items():
            box, is_d = feature.area, name == deterministic
            corner = (box.x - box.width / 2, box.y - box.height / 2)
            width = 2 if is_d else 0.6
            axes.add_patch(Rectangle(corner, box.width, box.height, fill=False, ec=INK, lw=width))
            if is_d:
                axes.text(corner[0] - 0.2, box.y, "D", ha="right", va="center", weight="bold")
        axes.set_axis_off()

    caption = (
        "Gaze as it was scored, from each train's onset to the answer; redder is longer. "
        "Boxes are the AOIs, and the heavy one is the deterministic feature."
    )
    return chart(draw, caption, (9.4, 9.4 * view.height / view.width), (0, 0, 0, 0))


def _density(session: StoredSession, view: Box, size: tuple[int, int]) -> np.ndarray:
    """From 0 to 1, row by row from the top."""
    places = [np.empty((0, 2))]  # as shares of the view's height and width
    for attempt in session.scored:
        left, top, right, bottom = session.rig_of(attempt).screen.pixel_box(view)
        samples = session.samples(attempt)
        for phase in attempt.phases:
            if phase.name == "stimulus" and attempt.has_gaze:
                first, last = np.searchsorted(samples["time_s"], [phase.onset, phase.offset])
                y, x = (both_eyes(samples[first:last], axis) for axis in "yx")
                places.append(
                    np.column_stack([(y - top) / (bottom - top), (x - left) / (right - left)])
                )
    counts, _ = np.histogramdd(np.vstack(places), size[::-1], [(0, 1), (0, 1)])
    blurred = gaussian_filter(np.sqrt(counts), _BLUR_DEG * _PX_PER_DEG)
    return np.asarray(blurred / (blurred.max() or 1))
