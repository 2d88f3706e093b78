"""Who may reach the console, what it may send, and what it warns of."""

import contextlib
import http.client
import json
import math
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from gazespan.console.live import Live
from gazespan.console.status import Status
from gazespan.core.samples import SAMPLE
from gazespan.core.scene import Box, Rect, Scene
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.pilot import plan_pilots, run_pilot
from gazespan.lab.renaming import rename
from gazespan.lab.scoring.session import report_session
from gazespan.lab.tasks import find_task
from gazespan.store.reader import read_session
from tests.support import RIG, merged_protocol, new_session, short_protocol


@pytest.fixture(scope="module")
def link():
    with contextlib.closing(ConsoleLink()) as started:
        yield started


def page_socket(link, origin=None, query=None):
    url = urlsplit(link.url)
    address = f"ws://{url.netloc}/live?{url.query if query is None else query}"
    return connect(address, origin=origin or f"http://{url.netloc}", proxy=None)


def test_only_this_computers_page_with_the_token_is_served(link):
    url = urlsplit(link.url)

    def status(query=url.query, **headers):
        with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("GET", f"/?{query}", headers=headers)
            return connection.getresponse().status

    assert status() == 200
    refused = (status(""), status("token=%C3%A4"), status(Host="lab.test"), status(Origin="null"))
    assert refused == (403,) * 4
    for wrong in ({"origin": "http://lab.test"}, {"query": ""}):
        with pytest.raises(InvalidStatus, match="403"):
            page_socket(link, **wrong)
    process = psutil.Process(link._process.pid)
    sockets = [each for p in (process, *process.children()) for each in p.net_connections()]
    assert {each.laddr.ip for each in sockets} <= {"127.0.0.1"}


def test_a_page_can_press_a_menus_keys_but_never_answer(link):
    def pressed(page, choices):
        link.update(Scene("test"), choices, None)
        for message in (
            "[]",
            "nonsense",
            *(json.dumps({"press": key}) for key in ("f", "console:pause")),
        ):
            page.send(message)
        found = []
        while "console:pause" not in found:
            found += [press.name for press in link.poll()]
            time.sleep(0.01)
        return found

    with page_socket(link) as page:
        assert pressed(page, None) == ["console:pause"]
        assert pressed(page, ["f"]) == ["console:f", "console:pause"]


def heard(page, name):
    while name not in (news := json.loads(page.recv(timeout=20))):
        pass
    return news[name]


def test_the_page_gets_shapes_that_follow_gaze(link):
    scene = Scene("covered", follow_gaze=lambda gaze: [])
    link.prepare([scene])
    link.follow([Rect(Box(3, 4, 1, 2))])
    with page_socket(link) as page:
        for _ in range(2):
            link.update(scene, None, None)
        assert [shape["box"] for shape in heard(page, "following")] == [[3, 4, 1, 2]]


def test_a_scene_made_during_a_trial_is_sent_alone(link, monkeypatch):
    send, sent = link._send, []
    link.prepare([Scene("prepared")])
    monkeypatch.setattr(link, "_send", lambda *message: (sent.append(message), send(*message)))
    for number in range(3):
        link.update(Scene(f"made {number}"), None, None)
    assert [len(scenes) for _, scenes, _ in sent] == [1, 1, 1]
    with page_socket(link) as page:
        while heard(page, "scene")["name"] != "made 2":
            pass


def test_keys_are_a_notes_from_when_it_is_opened_until_it_is_saved_or_its_page_is_gone(link):
    def becomes(is_writing):
        deadline = time.monotonic() + 20
        while link.is_writing != is_writing:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with page_socket(link) as page:
        for message in ({"writing": True}, {"note": ""}, {"writing": True}):
            page.send(json.dumps(message))
            becomes("writing" in message)
    becomes(False)


@pytest.mark.long
def test_the_page_is_told_when_its_figures_cannot_be_brought_up_to_date(tmp_path):
    session = new_session(tmp_path, short_protocol(tmp_path, "canonical"))
    with contextlib.closing(ConsoleLink()) as link, page_socket(link) as page:
        link.begin(session.folder, session.task, RIG.screen, time.monotonic)
        (session.folder / "events.jsonl").write_text("damaged\n" * 2)
        while not (trouble := json.loads(page.recv(timeout=90)).get("status_trouble")):
            pass
    assert trouble.startswith("The figures and alerts are out of date")


@pytest.mark.long
def test_a_last_note_and_the_report_follow_a_renamed_session(tmp_path):
    protocol = short_protocol(tmp_path, "canonical")
    typo, link = new_session(tmp_path, protocol), ConsoleLink()
    with page_socket(link) as page:
        link.begin(typo.folder, typo.task, RIG.screen, time.monotonic)
        link.report(report_session(typo.folder))
        heard(page, "outcomes")
        link.close()
        heard(page, "ended")
        (moved,), _ = rename(typo.folder, "P2", "typo")
        real_owner = new_session(tmp_path, protocol)
        page.send(json.dumps({"note": "was tired"}))
        assert heard(page, "note_trouble") is None
        url = urlsplit(link.url)
        with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("GET", f"/report/0?{url.query}")
            report = connection.getresponse().read().decode()
    assert "P2: canonical" in report and "was tired" in report
    assert [note["text"] for note in read_session(moved).logged("note")] == ["was tired"]
    assert not read_session(real_owner.folder).events


@pytest.mark.parametrize(
    ("x_px", "alert"), [(640, None), (-300, "They are looking away"), (math.nan, "The eye is lost")]
)
def test_looking_away_is_noticed_within_seconds_of_one_long_trial(x_px, alert):
    live = Live()
    live.on_begin(RIG.screen.model_dump())
    live.on_scenes([{"shapes": []}], 1)
    alerts = {}
    for tick in range(200):  # 20 a second. They blink at 4 s, and turn away at 6
        x = x_px if tick >= 120 else math.nan if 80 <= tick < 90 else 640
        y = math.nan if math.isnan(x) else 512
        sample = np.array([(tick / 20, 0, math.nan, math.nan, 0, x, y, 1)], SAMPLE)
        board = SimpleNamespace(scene=lambda: (1, 0, True), gaze=sample.tobytes)
        if away := live.on_board(board)["away"]:
            alerts[tick / 20] = away
    assert bool(alerts) == bool(alert)
    if alert:
        assert 7 < min(alerts) < 9 and all(text.startswith(alert) for text in alerts.values())


def pilot_status(folder, protocol, task, truth):
    (pilot,) = plan_pilots([find_task(str(protocol))], RIG, folder, 1, 1, truth)
    session = run_pilot(pilot)
    return session, Status(str(session), task)


@pytest.mark.slow
@pytest.mark.parametrize(("offset_deg", "is_poor"), [("0.2", False), ("2", True)])
def test_the_figures_are_the_reports_and_a_poor_validation_stands_out(
    tmp_path, offset_deg, is_poor
):
    design = {"set_sizes": [2], "trials_per_cell": 10, "blocks": 1}
    hurried = {"design": design, "timing": {"deadline_ms": 700}}
    protocol = merged_protocol(tmp_path, "canonical", hurried)
    session, status = pilot_status(tmp_path, protocol, "canonical", {"offset_deg": offset_deg})
    summary, reported = status.refreshed(), report_session(session)
    figures, quality = {each["label"]: each for each in summary["figures"]}, reported.result.quality
    assert figures["Last validation"]["is_poor"] == is_poor
    assert figures["Trials missed"]["value"] == str(quality.n_missed)
    assert figures["Track loss"]["value"] == f"{quality.track_loss:.0%}"
    assert summary["done"] == 20
    assert reported.page.subtitle.endswith(f" 20 trials · {figures['Accuracy']['value']} correct")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "truth", "alerts"),
    [
        ("canonical", {"offset_deg": "0.2"}, []),
        ("canonical", {"offset_deg": "2"}, ["Gaze has drifted"]),
        ("canonical", {"offset_deg": "5"}, ["Gaze has drifted"]),
        ("trains", {"offset_deg": "5"}, ["Gaze has drifted"]),
        ("trains", {"offset_deg": "0.2"}, []),
        ("canonical", {"offset_deg": "0", "k": "0", "guess": "1"}, ["The same answer, 'change'"]),
        ("canonical", {"dropouts_per_min": "60", "dropout_s": "3"}, ["The eye was lost"]),
        ("trains", {"offset_deg": "0", "look_away": "0.8"}, ["They have stopped looking"]),
    ],
)
def test_alerts_name_what_is_wrong(tmp_path, task, truth, alerts):
    _, status = pilot_status(tmp_path, short_protocol(tmp_path, task), task, truth)
    summary = status.refreshed()
    assert [
        text[: len(start)] for text, start in zip(summary["alerts"], alerts, strict=True)
    ] == alerts
    assert summary["done"] == summary["planned"] and status.refreshed() is None
