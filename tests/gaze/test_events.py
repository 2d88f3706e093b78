"""The detectors, against people's coding, the tracker's own events and movements of known size."""

import numpy as np
import pandas as pd
import pytest

from gazespan.gaze.events import find_events
from gazespan.gaze.recordings.reader import read_recording
from tests.reference import coders, saccades
from tests.reference.saccades import PX_PER_DEG, as_samples, duration_s, noise, saccade
from tests.support import command

TIMES = np.arange(0, 2, 1 / 500)


def events_of(*eyes, times=TIMES):
    return find_events(as_samples(times, *eyes), round(1 / (times[1] - times[0])), PX_PER_DEG)


def counts(events):
    kinds = events.fixations, events.saccades, events.microsaccades, events.blinks
    return tuple(map(len, kinds))


@pytest.mark.parametrize("who", ["adult", "infant"])
def test_fixations_are_as_close_to_the_coders_as_they_are_to_each_other(reference_data, who):
    trials = coders.coded_trials(reference_data, who)
    assert coders.between_coders(trials) == pytest.approx({"adult": 0.75}.get(who, 0.89), abs=0.01)
    for part in (trials, trials[coders.HELD_OUT]):
        assert coders.with_coders(part) >= coders.between_coders(part)
    for as_rows in (False, True):
        assert coders.with_coders(trials, 0.05, as_rows) > coders.with_coders(trials) - 0.02


def test_saccades_match_the_trackers_own(reference_data):
    theirs, ours = saccades.against_tracker(reference_data / "eyelink/monoRemote500.asc")
    matched = abs(ours[:, 0] - theirs[:, 0]) < 0.01
    assert len(theirs) > 150 and matched.mean() > 0.95
    assert np.median(ours[matched, 1:] / theirs[matched, 1:], axis=0) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("rate_hz", [250, 500, 1000, 2000])
def test_the_wobble_is_in_neither_the_saccade_nor_the_fixation(rate_hz):
    times, ends = np.arange(0, 2, 1 / rate_hz), 1 + duration_s(8)
    found = events_of(saccade(times, 1, -8j, wobble_deg=0.5) + noise(times, 0.01), times=times)
    assert counts(found) == (2, 1, 0, 0)
    (only,), (before, after) = found.saccades, found.fixations
    assert before["end_s"] == only["start_s"] == pytest.approx(1, abs=0.005)
    assert only["end_s"] == pytest.approx(ends, abs=0.005)
    assert after["start_s"] == pytest.approx(ends + 0.03, abs=0.006)
    assert only["wobble_ms"] == pytest.approx(30, abs=8)
    assert only["amplitude_deg"] == pytest.approx(8, abs=0.05)
    assert only["peak_velocity_deg_s"] == pytest.approx(2 * 8 / duration_s(8), rel=0.12)
    assert only["direction_deg"] == pytest.approx(90, abs=1)  # up the screen
    assert (only["end_x"], only["end_y"]) == pytest.approx((500, 80), abs=2)


@pytest.mark.parametrize("rate_hz", [250, 500, 1000])
def test_microsaccades_are_found_or_else_withheld(rate_hz):
    results = [saccades.microsaccades_found(rate_hz, sd, 0.3, 30) for sd in (0.01, 0.03, 0.05, 0.2)]
    assert results[0] and not results[-1]
    for found, false_per_s in filter(None, results):
        assert found >= 0.8 and false_per_s < 0.1


@pytest.mark.parametrize(
    ("rate_hz", "sd_deg", "reason"), [(120, 0.01, "under 250 Hz"), (500, 0.1, "too noisy")]
)
def test_where_microsaccades_are_withheld_a_small_step_is_a_saccade(rate_hz, sd_deg, reason):
    times = np.arange(0, 2, 1 / rate_hz)
    found = events_of(saccade(times, 1, 0.9) + noise(times, sd_deg), times=times)
    assert reason in found.no_microsaccades_because
    assert counts(found) == (2, 1, 0, 0)


@pytest.mark.parametrize("sd_deg", [0, 0.01, 0.04, 0.3, 1])
def test_noise_alone_is_one_fixation(sd_deg):
    times = np.arange(0, 20, 1 / 500)
    assert counts(events_of(noise(times, sd_deg), times=times)) == (1, 0, 0, 0)


def test_one_eye_that_is_lost_or_jumps_makes_no_movement():
    left, right = noise(TIMES, 0.01), noise(TIMES, 0.01, seed=1) + 1.5
    right[200:400] = np.nan
    assert counts(events_of(left, right)) == (1, 0, 0, 0)
    right[700:] += 0.5
    assert counts(events_of(left, right))[1:] == (0, 0, 0)
    both = saccade(TIMES, 1.8, 0.4)
    assert counts(events_of(left + both, right + both))[1:] == (0, 1, 0)


def test_a_jump_across_a_loss_and_a_sweep_that_returns_are_no_saccades():
    gaze = noise(TIMES, 0.01) + saccade(TIMES, 0.5, 6) + saccade(TIMES, 1.5, 7j)
    gaze += saccade(TIMES, 1.54, -6.5j)
    gaze[245:265] = np.nan
    assert counts(events_of(gaze)) == (3, 0, 0, 0)


def test_with_a_pupil_a_dropout_is_no_blink_and_without_one_its_length_decides():
    samples = as_samples(TIMES, noise(TIMES, 0.01))
    for first, last in ((0, 50), (200, 275), (400, 410), (600, 900)):
        samples["left_x"][first:last] = np.nan
    for given in (samples, samples[50:][~np.isnan(samples["left_x"][50:])]):
        assert find_events(given, 500, PX_PER_DEG).blinks.tolist() == [pytest.approx((0.4, 0.55))]
    samples["left_pupil"] = 900
    assert not len(find_events(samples, 500, PX_PER_DEG).blinks)


def test_a_pupil_that_vanishes_abruptly_gets_a_note(tmp_path, capsys):
    table = pd.DataFrame({"time_ms": np.arange(0, 3000, 2), "x": 500.0, "y": 400.0, "pupil": 3.5})
    table.loc[[*range(300, 375), *range(900, 990)], ["x", "y", "pupil"]] = np.nan
    table.to_csv(path := tmp_path / "a.csv", index=False)
    ran = command(capsys, "events", path, "--px-per-deg", 40)
    assert "2 losses of 50 to 500 ms but 0 blinks" in ran.err


@pytest.mark.parametrize("n", [0, 1, 2, 9])
def test_a_few_samples_have_no_events(n):
    samples = as_samples(TIMES, noise(TIMES, 0.01))[:n]
    assert counts(find_events(samples, 500, PX_PER_DEG)) == (0, 0, 0, 0)


def test_real_blinks_are_found_with_samples_lost(reference_data):
    pytest.importorskip("eyelinkio")
    rng, n_blinks = np.random.default_rng(0), 0
    for block in read_recording(reference_data / "eyelink/test_raw.edf").blocks:
        samples = block.samples.copy()
        samples["left_x"][rng.random(len(samples)) < 0.05] = np.nan
        n_blinks += len(find_events(samples, block.rate_hz, block.px_per_deg).blinks)
    assert n_blinks == 7  # as the tracker has


def test_the_command_lists_each_event_once_on_the_recordings_clock(
    reference_data, tmp_path, capsys
):
    path, out = reference_data / "eyelink/mono500.asc", tmp_path / "events.csv"
    assert command(capsys, "events", path, "--csv", out).code == 0
    table = pd.read_csv(out)
    assert list(table)[:5] == ["file", "trial", "kind", "start_ms", "end_ms"]
    assert table["trial"].nunique() == 4 and table["start_ms"].is_monotonic_increasing
    theirs, _ = saccades.against_tracker(path)
    large = table[table["amplitude_deg"] >= 1.5]
    assert list(large["start_ms"]) == pytest.approx(list(1000 * theirs[:, 0]), abs=6)
    assert command(capsys, "events", path, "--csv", out).code == 2  # never over a file


def test_the_command_reads_a_table_whose_clock_restarts_and_says_what_it_withholds(
    tmp_path, capsys
):
    times = np.arange(0, 1, 1 / 120)
    x = 500 + PX_PER_DEG * (saccade(times, 0.5, 5) + noise(times, 0.02)).real
    rows = pd.DataFrame({"time_ms": 1000 * times, "x": x, "y": 400})
    path, out = tmp_path / "gaze.csv", tmp_path / "events.csv"
    pd.concat([rows.assign(trial="a"), rows.assign(trial="b")]).to_csv(path, index=False)
    assert "--px-per-deg" in command(capsys, "events", path).err
    done = command(capsys, "events", path, "--px-per-deg", PX_PER_DEG, "--csv", out)
    assert "withheld" in done.out and "under 250 Hz" in " ".join(done.err.split())
    table = pd.read_csv(out)
    assert list(table["trial"]) == list("aaabbb") and table["microsaccades_withheld"].all()
    assert list(table["kind"]) == ["fixation", "saccade", "fixation"] * 2
    assert list(table["start_ms"]) == pytest.approx([0, 500, 536] * 2, abs=15)
