"""What the page shows of the present moment. Each `on_` method returns what has changed."""

from __future__ import annotations

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from gazespan.core.console_board import Board
from gazespan.core.rig import Screen
from gazespan.core.samples import SAMPLE, both_eyes
from gazespan.report.pictures import Pictures

_WATCHED_S, _MOSTLY = 3.0, 0.75  # gaze that is away for this share of this time raises an alert
_AWAY = {
    "lost": "The eye is lost. Check that they face the screen, and the camera's view.",
    "off": "They are looking away from the screen. Draw their attention back, or pause.",
}


class Live:
    def __init__(self) -> None:
        self.state: dict[str, Any] = {}  # all that a page needs to catch up
        self._scenes: list[dict[str, Any]] = []
        self._pictures = Pictures(Path)
        self._batch, self._latest = 0, b""
        self._choices: list[str] = []
        self._shown: tuple[int, int, bool] | None = None
        self._looks: deque[tuple[float, str]] = deque()  # recent samples: "on", "off" or "lost"

    def remember(self, **news: Any) -> dict[str, Any]:
        self.state |= news
        return news

    def on_begin(self, screen: dict[str, Any]) -> dict[str, Any]:
        self._screen = own = Screen(**screen)
        size = [px / own.px_per_deg for px in (own.width_px, own.height_px)]
        return self.remember(screen=size, scene=None, status=None, scored=False)

    def on_scenes(self, scenes: list[dict[str, Any]], batch: int) -> dict[str, Any]:
        """A trial may add to its batch scenes that it has made from the others."""
        if batch != self._batch:
            self._scenes, self._batch = [], batch
        self._scenes += [each | {"shapes": self._embedded(each["shapes"])} for each in scenes]
        return self._new_pictures()

    def on_following(self, shapes: list[dict[str, Any]]) -> dict[str, Any]:
        return self.remember(following=self._embedded(shapes)) | self._new_pictures()

    def on_choices(self, choices: list[str]) -> dict[str, Any]:
        self._choices, self._shown = choices, None
        return {}

    def on_facts(self, facts: dict[str, Any]) -> dict[str, Any]:
        return self.remember(**facts)

    def on_report(self, outcome: dict[str, Any]) -> dict[str, Any]:
        return self.remember(outcomes=[*self.state.get("outcomes", ()), outcome], scored=True)

    def on_board(self, board: Board) -> dict[str, Any]:
        batch, number, in_trial = shown = board.scene()
        news, latest = {}, board.gaze()
        if shown != self._shown and batch == self._batch and number < len(self._scenes):
            self._shown, choices = shown, None if in_trial else self._choices
            news = self.remember(scene=self._scenes[number], choices=choices)
            if not in_trial:
                self._looks.clear()
                news |= {"away": None}
        if in_trial and self._shown and latest != self._latest:
            self._latest = latest
            return news | (self._gaze(latest) if latest else {"gaze": None})
        return news

    def _embedded(self, shapes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return list(map(self._pictures.embedded, shapes))

    def _new_pictures(self) -> dict[str, Any]:
        known = self.state.setdefault("pictures", {})
        new = {key: source for key, source in self._pictures.sources.items() if key not in known}
        known |= new
        return {"pictures": new} if new else {}

    def _gaze(self, latest: bytes) -> dict[str, Any]:
        sample = np.frombuffer(latest, SAMPLE, 1)
        x, y = self._screen.to_degrees(*(float(both_eyes(sample, axis)[0]) for axis in "xy"))
        dwell_us = np.frombuffer(latest, np.int64, offset=SAMPLE.itemsize)
        return {
            "gaze": None if np.isnan(x) else [x, y],
            "dwell_ms": (dwell_us // 1000).tolist(),
            "away": self._away(float(sample["time_s"][0]), x, y),
        }

    def _away(self, time: float, x: float, y: float) -> str | None:
        """An alert, if gaze has been lost or off the screen for most of the last seconds."""
        width, height = self.state["screen"]
        where = "on" if abs(x) <= width / 2 and abs(y) <= height / 2 else "off"
        looks = self._looks
        looks.append((time, "lost" if np.isnan(x) else where))
        while len(looks) > 1 and looks[1][0] <= time - _WATCHED_S:
            looks.popleft()
        away = [where for _, where in looks if where != "on"]
        if time - looks[0][0] < _WATCHED_S or len(away) < _MOSTLY * len(looks):
            return None
        return _AWAY[max(_AWAY, key=away.count)]
