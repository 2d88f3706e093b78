"""What the real recordings show: the tracker's own fixations, noise, blinks and known targets."""

import re

import numpy as np

from gazespan.core.samples import both_eyes
from gazespan.gaze.events import find_events
from gazespan.gaze.fixations import find_fixations
from gazespan.gaze.recordings import edf_library
from gazespan.gaze.recordings.reader import read_recording
from gazespan.gaze.scoring.targets import fixated_from
from gazespan.lab.tasks import find_task
from gazespan.simulate.display import VirtualDisplay
from gazespan.simulate.eye import Eye
from gazespan.simulate.observer import Look, Truth
from gazespan.simulate.tracker import MockTracker
from tests.support import RIG

RECORDINGS = ("mono500.asc", "bino500.asc", "monoRemote500.asc", "test_raw.edf")


def inside(times, spans):
    starts, ends = np.reshape(spans, (-1, 2)).T
    return ((times[:, None] >= starts) & (times[:, None] < ends)).any(axis=1)


def agreement(path, degrade=lambda block: block.samples):
    """Cohen's kappa with the tracker's fixations of its first eye, over the samples with gaze.

    The wobble after a saccade is not compared, since the tracker takes most of it for fixation.
    """
    if path.suffix == ".edf":  # 8 is the end of a fixation
        every = edf_library.events(bytes(path), bytearray())
        ends = (data.fe for kind, data in every if kind == 8)
        events = [(end.eye, end.sttime, end.entime) for end in ends]
    else:
        events = re.findall(r"^EFIX\s+(\w)\s+(\d+)\s+(\d+)", path.read_text("latin-1"), re.M)
    theirs = [(int(a) / 1000, (int(b) + 0.5) / 1000) for eye, a, b in events if eye == events[0][0]]
    one, other = [], []
    for block in read_recording(path).blocks:
        ours = find_events(degrade(block), block.rate_hz, block.px_per_deg)
        found, moves = ours.fixations, np.concatenate([ours.saccades, ours.microsaccades])
        wobbles = np.column_stack([moves["end_s"], moves["end_s"] + moves["wobble_ms"] / 1000])
        times = block.samples["time_s"][~np.isnan(both_eyes(block.samples, "x"))] + 1e-5
        times = times[~inside(times, wobbles)]
        one.append(inside(times, theirs))
        other.append(inside(times, np.column_stack([found["start_s"], found["end_s"]])))
    one, other = np.concatenate(one), np.concatenate(other)
    chance = one.mean() * other.mean() + (1 - one.mean()) * (1 - other.mean())
    return float((np.mean(one == other) - chance) / (1 - chance))


def habits(parts):
    """From (samples, rate, pixels a degree): noise within fixations, and losses of the eye."""
    steps, spreads, losses, seconds = [], [], [], 0
    for samples, rate_hz, px_per_deg in parts:
        gaze = (both_eyes(samples, "x") + 1j * both_eyes(samples, "y")) / px_per_deg
        for fixation in find_fixations(samples, rate_hz, px_per_deg):
            first, last = np.searchsorted(
                samples["time_s"], [fixation["start_s"], fixation["end_s"]]
            )
            own = gaze[first + 10 : last - 10]
            if len(own) > 30:
                steps.append(np.sqrt(np.nanmean(abs(np.diff(own)) ** 2)))
                spreads.append(np.nanstd(own))
        edges = np.flatnonzero(np.diff(np.isnan(gaze), prepend=False, append=False))
        losses += list(np.diff(edges)[::2] / rate_hz)
        seconds += len(gaze) / rate_hz
    return {
        "step_deg": float(np.median(steps)),
        "spread_deg": float(np.median(spreads)),
        "losses_per_min": 60 * len(losses) / seconds,
        "loss_s": float(np.mean(losses)) if losses else 0.0,
        "lost": sum(losses) / seconds,
    }


def real_habits(path):
    return habits((b.samples, b.rate_hz, b.px_per_deg) for b in read_recording(path).blocks)


def cross_fixations(path, shift_deg):
    """A saccade task's fixations on its central cross and then on its target, moved by a shift."""
    recording, rows = read_recording(path), []
    times = [
        [ms / 1000 for ms, text in recording.messages if text == name]
        for name in ("Initial_display", "Target_display", "Saccade_target")
    ]
    sides = [int(text.split()[-1]) for _, text in recording.messages if "TRIAL_VAR t_x" in text]
    for trial, (block, cross, target, reached, x) in enumerate(
        zip(recording.blocks, *times, sides, strict=True), 1
    ):
        scale, samples = block.px_per_deg, block.samples.copy()
        for eye in ("left", "right"):
            samples[f"{eye}_x"] += shift_deg[0] * scale
            samples[f"{eye}_y"] -= shift_deg[1] * scale
        for start, end, *place, _ in find_fixations(samples, block.rate_hz, scale).tolist():
            at = (place[0] - 512) / scale, (384 - place[1]) / scale
            if end > cross and start < target:
                rows.append((trial, at, np.array([[0, 0, 1.5, 1.5]]), end - start))
            elif end > reached:
                rows.append((trial, at, np.array([[(x - 512) / scale, 0, 1.5, 1.5]]), end - start))
    return fixated_from(rows)


def train_fixations(kind, offset, rng, n=1000):
    """Ways of looking at the bundled train that owe nothing to the simulated child."""
    parts = np.array(
        [[*f.centre, *f.aoi] for f in find_task("trains").protocol.artwork.features.values()]
    )
    chosen = parts[rng.choice(7, n, p=rng.dirichlet(np.full(7, 4)))]
    anywhere = rng.uniform((-13, -4.5), (13, 5.5), (n, 2))
    places = {
        "all over the parts": chosen[:, :2] + rng.uniform(-0.45, 0.45, (n, 2)) * chosen[:, 2:],
        "anywhere on the picture": anywhere,
        "the middle of the screen": rng.normal(0, (5, 2.5), (n, 2)),
        "along a line": np.column_stack([anywhere[:, 0], rng.normal(rng.uniform(-3, 3), 0.7, n)]),
        "one spot": anywhere[0] + rng.normal(0, 0.6, (n, 2)),
        "three spots": anywhere[rng.integers(3, size=n)] + rng.normal(0, 0.6, (n, 2)),
    }
    place = places.get(kind)
    if kind == "parts, and a third elsewhere":
        place = np.where(rng.random((n, 1)) < 1 / 3, anywhere, places["all over the parts"])
    place = place + offset + rng.normal(0, 0.2, (n, 2))
    return fixated_from([(i // 10 + 1, each, parts, 0.3) for i, each in enumerate(place)])


ON_THE_TRAIN = ("all over the parts", "parts, and a third elsewhere")
UNRELATED = (
    "anywhere on the picture",
    "the middle of the screen",
    "along a line",
    "one spot",
    "three spots",
)


def mock_samples(truth, seconds):
    """At 500 Hz, of someone who looks around."""
    display, rng = VirtualDisplay(2), np.random.default_rng(0)
    eye = Eye(rng, truth)
    tracker = MockTracker(eye, RIG.screen, RIG.tracker, display.now, rng)
    tracker.start_trial(1, {})
    eye.follow([Look(*rng.uniform(-8, 8, 2), 0.3) for _ in range(round(seconds / 0.3))], 0)
    return np.concatenate([tracker.drain() for _ in range(2 * seconds) if display.flip(None)])


def mock_habits(preset, seconds=600):
    samples = mock_samples(Truth(preset=preset), seconds)
    return habits(
        (part, 500, RIG.screen.px_per_deg) for part in np.array_split(samples, seconds // 20)
    )
