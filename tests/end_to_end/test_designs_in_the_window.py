"""Triggers, sound, buttons, PsychoPy's own stimuli and batteries, in the real window."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.end_to_end.test_window import GAZESPAN, pixel
from tests.support import merged_protocol, recipe

pytestmark = pytest.mark.window
RUN = (*GAZESPAN, "run", "--participant", "P1", "--allow-no-vsync")
TWO = {"design": {"set_sizes": [2], "trials_per_cell": 1, "blocks": 1}, "practice": {"trials": 0}}


@pytest.mark.long
def test_eeg_codes_agree_on_the_line_in_the_edf_and_in_the_session(lab):
    plain = {"fixation": {"enabled": False}, "timing": {"sample_ms": 1500}}
    protocol = merged_protocol(lab.folder / "experiments", "cda", TWO, plain)
    protocol.write_text(
        "".join(
            line
            for line in protocol.open()
            if "set_size=2" in line
            or not any(word in line for word in ("set_size=", "practice=true"))
        )
    )
    lab.env["FAKE_PYLINK"] = json.dumps({"host": str(lab.folder / "host")})
    recorder, line = os.openpty()
    with (lab.folder / "experiments/rig.toml").open("a") as rig:
        rig.write(f'[triggers]\nkind = "serial"\naddress = "{os.ttyname(line)}"\n')
    lab.start(*RUN, "cda")
    lab.wait_for(lambda: lab.stored("cda") and bool(lab.stored("cda").attempts), ["space"])
    lit = lab.wait_to_see(lambda shot: shot[-30, -30].min() == 255)
    assert (lit[-60:, -60:] == 255).all() and (lit[-61, -61] == 128).all()
    assert (abs(lit[:900, :620] - 128).max() > 90) and (abs(lit[:900, 660:] - 128).max() > 90)
    lab.wait_to_see(lambda shot: shot[-30, -30].max() == 0)
    lab.wait_for(lambda: lab.stored("cda").finished, ["f"])
    assert lab.finish()[0] == 0

    stored = lab.stored("cda")
    codes = [trigger.code for attempt in stored.attempts for trigger in attempt.triggers]
    assert len(codes) == 10 and [byte for byte in os.read(recorder, 100) if byte] == codes
    edf = next(stored.folder.glob("*.edf")).read_bytes()
    assert [int(code) for code in re.findall(rb"TRIGGER (\d+)", edf)] == codes


@pytest.mark.long
@pytest.mark.skipif(Path("/dev/snd").exists(), reason="this machine has an audio device")
def test_a_missing_port_or_audio_device_stops_the_run_before_it_starts(lab):
    merged_protocol(lab.folder / "experiments", "trains", {"feedback_tones": True})
    lab.start(*RUN, "trains", "canonical", "--tracker", "none")
    assert lab.finish()[0] == 2
    merged_protocol(lab.folder / "experiments", "canonical", recipe("EEG")[1])
    lab.start(*RUN, "canonical", "--tracker", "none")
    code, terminal = lab.finish()
    assert code == 2 and "no audio device" in terminal and "has no port" in terminal
    assert not (lab.folder / "data").exists()


@pytest.mark.long
def test_a_battery_with_a_movie_speech_and_clicks_is_resumed_whole(lab):
    folder, heard = lab.folder / "experiments", lab.folder / "heard.raw"
    recording = rf"|tr -d '\\000' > {heard}"  # all but the silence
    device = f'pcm.!default {{ type file; slave.pcm {{ type null }}; file "{recording}" }}'
    (lab.folder / ".asoundrc").write_text(device)
    for name in ("welcome.wav", "yes_zoli.wav"):
        soundfile.write(folder / name, 0.5 * np.sin(np.arange(4000)), 8000)
    short = {
        "design": {"training_trials": 2, "test_trials_per_type": 2},
        "timing": {"blank_ms": 20},
    }
    merged_protocol(folder, "trains", recipe("Speech, tones")[1], short)
    merged_protocol(folder, "canonical", TWO)
    frames = [Image.new("RGB", (64, 64), (255 - n % 2, 0, 0)) for n in range(50)]
    frames[0].save(folder / "red.gif", save_all=True, append_images=frames[1:], duration=100)
    settings = {"filename": "experiments/red.gif", "noAudio": True}
    film = f'Stimulus(Box(8, 0, 4, 4), "MovieStim", {settings})'
    own = (
        recipe("Any PsychoPy")[1]
        .replace("(grating,)", f"(grating, {film})")
        .replace("1000", "2000")
    )
    with (folder / "canonical.py").open("a") as script:
        script.write(own)

    lab.start(*RUN, "canonical", "trains", "--tracker", "none", console=True)
    x, y = map(round, pixel(8, 0))
    shot = lab.wait_to_see(lambda shot: shot[y, x, 0] > 220 and shot[y, x, 1] < 40, ["space"])
    assert np.ptp(shot[512, 620:660, 0]) > 150  # the grating's stripes
    lab.process.kill()
    lab.process.wait()
    assert not lab.stored("trains").attempts

    lab.start(*GAZESPAN, "resume", lab.stored("trains").folder, "--allow-no-vsync")
    lab.wait_for(lambda: bool(lab.stored("trains").attempts), ["space", "f"])
    assert lab.stored("canonical").finished
    assert (lab.screenshot()[5, 5] == [245, 245, 240]).all()
    for side, answer in ((13.5, "B"), (-13.5, "A")):
        done, (x, y) = len(lab.stored("trains").scored), map(round, pixel(side, -8))
        lab.wait_to_see(lambda shot, x=x, y=y: (shot[y, x] != [245, 245, 240]).any())
        lab.tool("xdotool", "mousemove", str(x), str(y), "click", "1")
        lab.wait_for(lambda done=done: len(lab.stored("trains").scored) > done, ["space"])
        assert lab.stored("trains").scored[-1].answer.response == answer
    lab.process.terminate()
    assert lab.finish()[0] == 0
    assert heard.stat().st_size > 20_000


@pytest.mark.long
def test_quick_k_is_answered_and_rated_by_clicks(lab):
    buttons = {"buttons": {name: f"buttons/{name}.png" for name in ("change", "same")}}
    rated = {"design": {"confidence_levels": 3}}
    merged_protocol(lab.folder / "experiments", "quick-k", TWO, buttons, rated)

    def click_when_drawn(x_deg, y_deg):
        x, y = map(round, pixel(x_deg, y_deg))
        lab.wait_to_see(lambda shot: np.ptp(shot[y - 20 : y + 20, x - 20 : x + 20]))
        lab.tool("xdotool", "mousemove", str(x), str(y), "click", "1")

    lab.start(*RUN, "quick-k", "--tracker", "none")
    lab.wait_for(lambda: lab.stored("quick-k") and bool(lab.stored("quick-k").attempts), ["space"])
    for answer_x, digit_x in ((-4, 2.4), (4, -2.4)):
        click_when_drawn(answer_x, -7)
        lab.wait_to_see(lambda shot: not np.ptp(shot[round(pixel(0, -7)[1])]))
        done = len(lab.stored("quick-k").scored)
        click_when_drawn(digit_x, -4.5)
        lab.wait_for(lambda done=done: len(lab.stored("quick-k").scored) > done)
    lab.wait_for(lambda: lab.stored("quick-k").finished, ["space"])
    assert lab.finish()[0] == 0
    given = [[each.response for each in a.answers.values()] for a in lab.stored("quick-k").scored]
    assert given == [["change", "3"], ["same", "1"]]


@pytest.mark.long
def test_a_battery_goes_on_when_a_finished_part_cannot_be_scored(lab):
    for task in ("canonical", "partial-report"):
        merged_protocol(lab.folder / "experiments", task, TWO)
    lab.start(*RUN, "canonical", "partial-report", "--tracker", "none")
    lab.wait_for(lambda: lab.stored("partial-report"))  # it is made a moment after the first
    (lab.stored("canonical").folder / "derived").write_text("A file, where the folder should go.")
    lab.wait_for(lambda: lab.stored("partial-report").finished, ["space", "f"])
    code, terminal = lab.finish()
    assert code == 0 and "canonical is stored, but was not scored" in " ".join(terminal.split())
    assert (lab.stored("partial-report").folder / "derived/report.html").is_file()
