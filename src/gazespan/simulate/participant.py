"""Turns an observer's reactions into eye movements, key presses and clicks."""

import itertools
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gazespan.core.devices import CONSOLE_PAUSE, Clock, Devices, Display, KeyPress, Tracker
from gazespan.core.errors import InputError
from gazespan.core.protocol import Protocol
from gazespan.core.responses import GazeButton, nearest, somewhere_on
from gazespan.core.scene import Aoi, Picture, Point, Scene, Shape, Stimulus, on_screen
from gazespan.simulate.display import WatchedDisplay
from gazespan.simulate.eye import Eye
from gazespan.simulate.observer import Look, NoticingObserver, Observer, Reaction

_GUESS_S = 2.0
_STARE_S = 3.0  # at a GazeButton, before concluding that there is no tracker and clicking it
_REACH_S = 0.4  # the pointer's way to a click
_REACTION_S = 0.25
_PATIENCE_S = 900  # longer than any timed phase


class SimulatedParticipant:
    """A Keyboard and a Pointer, both worked by an observer."""

    focused = True

    def __init__(self, observer: Observer, eye: Eye, now: Clock, protocol: Protocol) -> None:
        self._observer, self._eye, self._now = observer, eye, now
        self._advance, self._pictures = protocol.keys.advance, protocol.buttons
        self._scene = Scene("nothing")
        self._keys: Mapping[str, str] | None = None  # of the question, while one is asked
        self._press = KeyPress(self._advance, math.inf)  # the next, or else the last
        self._pressed = self._asked_again = False
        self._resting_place: Point = (0.0, 0.0)
        self.is_shown = False
        self.went_on_at = 0.0  # when the script was last known not to be stuck
        self._notice = observer.notice if isinstance(observer, NoticingObserver) else None
        self._noticed: tuple[Sequence[Shape], Look] | None = None
        self._onset = 0.0
        self._looks = [(0.0, Look(0, 0))]  # each with its end; the eye rests on the last
        self._awaited: Sequence[Aoi] = ()  # while the script waits for a look at one of these
        self._awaited_since = 0.0
        self._was_kept = False  # whether the next press has had to wait for that

    def devices(self, display: Display, tracker: Tracker | None) -> Devices:
        """Seat them at this display, as its keyboard and its pointer."""
        return Devices(
            WatchedDisplay(display, self.see, self.watch),
            self,
            tracker,
            pointer=self,
            on_question=self.on_question,
            on_look_awaited=self.on_look_awaited,
        )

    def on_question(self, keys: Mapping[str, str] | None) -> None:
        is_answer = self._press.place is not None or self._press.name in (keys or ())
        self._keys = keys
        self._asked_again = keys is not None and (self._pressed or not is_answer)

    def on_look_awaited(self, aois: Sequence[Aoi]) -> None:
        """Meanwhile a key would do nothing, so it is kept until afterwards."""
        self._awaited, self._awaited_since = aois, self._now()
        if not aois:
            self._was_kept, soonest = True, self._now() + _REACTION_S
            self._press = self._press._replace(time=max(self._press.time, soonest))

    def see(self, scene: Scene, onset: float) -> None:
        if scene.name == CONSOLE_PAUSE:  # whoever paused it at the console lets it go on
            self._press = KeyPress(self._advance, math.inf)
            return
        self._scene, self._onset, self._noticed = scene, onset, None
        self._react(self._observer.see(_as_seen(scene.shapes)), onset)

    def watch(self, following: Sequence[Shape], time: float) -> None:
        """At every flip: react to shapes that follow gaze, and to a wait for a look."""
        if self._notice and self._scene.follow_gaze:
            look = self._look_at(time)
            if self._noticed != (following, look):
                self._noticed = following, look
                if reaction := self._notice(_as_seen([*self._scene.shapes, *following]), look):
                    self._react(reaction, time)
        if self._is_awaited:
            # People do as they were told, once they have looked at what they wanted to.
            end, last = self._looks[-1]
            is_free = time >= max(end, self._awaited_since + _REACTION_S)
            if is_free and (last.shut or not nearest(self._awaited, (last.x, last.y))):
                self._move_eye([Look(*self._awaited[0].centre)], time)

    @property
    def _is_awaited(self) -> bool:
        """Not so while a pause has taken the scene's place."""
        return bool(self._awaited) and self._awaited[0] in self._scene.aois

    def _react(self, reaction: Reaction, now: float) -> None:
        if self._keys is not None:
            scene, rng = self._scene, random.Random(self._onset)
            reaction = self._answering(reaction, scene, self._keys, rng)
            reaction = self._by_picture(reaction, _as_seen(scene.shapes), self._keys)
        if reaction.looks:
            self._move_eye(reaction.looks, now)
        time = max(now, self._onset + reaction.after_s)
        self._press = KeyPress(reaction.key or self._advance, time, place=reaction.click)
        self._pressed = self._asked_again = self._was_kept = False

    def _move_eye(self, looks: Sequence[Look], now: float) -> None:
        self._eye.follow(looks, now)
        ends = itertools.accumulate(look.duration_s for look in looks)
        self._looks = [(now + end, look) for end, look in zip(ends, looks, strict=True)]

    def _look_at(self, time: float) -> Look:
        return next((look for end, look in self._looks if time < end), self._looks[-1][1])

    def poll(self) -> Sequence[KeyPress]:
        now = self._now()
        if self._asked_again:  # and the picture has not changed
            self.see(self._scene, now)
        if now < self._press.time:
            return ()
        if now - max(self._press.time, self.went_on_at) > _PATIENCE_S:
            did = f"clicked at {self._press.place}" if self._press.place else None
            raise InputError(
                f"The simulated participant {did or f'pressed {self._press.name!r}'} at the "
                f"display '{self._scene.name}', and nothing happened. Check that the display shows "
                "what the paradigm's observer expects."
            )
        if self._pressed or self._is_awaited:
            return ()
        if self._was_kept:
            self._press = self._press._replace(time=now)
        self._pressed = True
        self._resting_place = self._press.place or self._resting_place
        return (self._press,)

    @property
    def place(self) -> Point:
        """The pointer goes straight to where it will click, and rests there just before."""
        start = self._resting_place
        if self._scene.follow_gaze:  # with no tracker, the hand does the eye's work
            look = self._look_at(self._now())
            start = look.x, look.y
        (x, y), (to_x, to_y) = start, self._press.place or start
        share = min(1.0, max(0.0, (self._now() - self._press.time) / _REACH_S + 1.25))
        return round(x + share * (to_x - x), 3), round(y + share * (to_y - y), 3)

    def show_at_centre(self) -> None:
        self._resting_place, self.is_shown = (0.0, 0.0), True
        self._press = self._press._replace(place=None)

    def hide(self) -> None:
        self.is_shown = False

    def _answering(
        self, reaction: Reaction, scene: Scene, keys: Mapping[str, str], rng: random.Random
    ) -> Reaction:
        """A question that the observer does not know, such as a lab's rating, gets a guess."""
        if reaction.key or reaction.click or self._advance in keys:
            return reaction
        if reaction.looks:
            last = reaction.looks[-1]
            if isinstance(button := nearest(scene.buttons, (last.x, last.y)), GazeButton):
                return _staring_at(button, reaction)
        options: list[str | Aoi] = [*keys, *scene.buttons]
        guess = rng.choice(options or [self._advance])
        if isinstance(guess, GazeButton):
            return _staring_at(guess, Reaction([Look(*guess.centre)]))
        reaction = replace(reaction, after_s=min(reaction.after_s, _GUESS_S))
        if isinstance(guess, Aoi):
            return replace(reaction, click=somewhere_on(guess, rng.random()))
        return replace(reaction, key=guess)

    def _by_picture(
        self, reaction: Reaction, shapes: Sequence[Shape], keys: Mapping[str, str]
    ) -> Reaction:
        """With the protocol's [buttons], touch the answer's picture, wherever that is drawn."""
        if picture := self._pictures.get(keys.get(reaction.key or self._advance, "")):
            for shape in shapes:
                if isinstance(shape, Picture) and shape.path == picture.path:
                    reaction = replace(reaction, click=(shape.box.x, shape.box.y))
        return reaction


def _as_seen(shapes: Sequence[Shape]) -> list[Shape]:
    simplified = [each.simplified if isinstance(each, Stimulus) else each for each in shapes]
    return on_screen(simplified, with_console=False)


def _staring_at(button: GazeButton, reaction: Reaction) -> Reaction:
    seconds = sum(look.duration_s for look in reaction.looks) + button.hold_ms / 1000 + _STARE_S
    return replace(reaction, click=button.centre, after_s=seconds)
