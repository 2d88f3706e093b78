"""Pilots: the real scripts, run by simulated participants."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from gazespan.core.errors import InputError
from gazespan.core.records import Header, Plan, Visit
from gazespan.core.rig import Rig
from gazespan.core.streams import Stream, stream
from gazespan.lab.console_link import ConsoleLink
from gazespan.lab.enrolment import plan_session
from gazespan.lab.running import OnTrial, run_segment, simulated_devices
from gazespan.lab.scoring.session import Reported, report_session
from gazespan.lab.screens import check_screens
from gazespan.lab.scripts import variables_restored
from gazespan.lab.tasks import Task, find_task
from gazespan.planning.population import draw_one
from gazespan.planning.question import amount
from gazespan.runtime.preflight import Check
from gazespan.runtime.signals import stop_on_signals
from gazespan.runtime.stage import Stage, in_real_time
from gazespan.simulate.display import VirtualDisplay
from gazespan.store.layout import session_folder
from gazespan.store.reader import read_header
from gazespan.store.writer import create_session

_WATCH_HEIGHT_PX = 720  # fits a laptop
_USUAL = 1000  # people, whose mean is taken for the population's


@dataclass(frozen=True)
class Pilot:
    """One simulated session, in a form that can be sent to another process."""

    protocol: str
    rig: Rig
    out: Path
    participant: str
    visit: Visit
    turn: int  # among the participants, for counterbalancing
    seed: int
    truth: dict[str, Any]
    suffix: str  # of its folder, for a second protocol of one task


def plan_pilots(
    tasks: Sequence[Task],
    rig: Rig,
    out: Path,
    participants: int,
    seed: int,
    given: Mapping[str, str],
    visit: Visit = 1,
    sd: Mapping[str, str] | None = None,
) -> list[Pilot]:
    """One participant has typical values, and several vary; `given` values hold for all.

    A value that has an `sd` varies by that much, about the given value or the usual mean.
    """
    if len({(task.name, task.protocol_name) for task in tasks}) < len(tasks):
        raise InputError("The same protocol is given twice. Give it once, or rename one file.")
    require_known(tasks, given)
    require_known(tasks, sd or {}, "--sd")
    if sd and participants == 1:
        raise InputError("--sd says how people differ. Give --participants too, such as 20.")
    for task in tasks:
        paradigm = task.build()
        paradigm.check(rig.screen)
        check_screens(task, paradigm.design(stream(seed, Stream.DESIGN)), 0, rig.screen, False)
    pilots, returning = [], _returning(out, tasks, visit)
    names = (f"sim-{number:03}" for number in itertools.count(1))
    free = (name for name in names if _is_free(out, name, tasks, visit))

    def seed_of(turn: int, name: str) -> int:
        return int(stream(seed, Stream.SESSIONS, turn, name).integers(2**48))

    varied = [_varied(task, participants, seed, given, sd or {}) for task in tasks]
    known = [returning.get(seed_of(turn, tasks[0].name)) for turn in range(participants)]
    taken = set(known)
    for turn, earlier in enumerate(known):
        participant = earlier or next(name for name in free if name not in taken)
        for task, people in zip(tasks, varied, strict=True):
            own = {**given, **people[turn]}
            truth = true_values(task, turn if participants > 1 else None, seed, own)
            first = next(each for each in tasks if each.name == task.name) is task
            suffix = "" if first else f"_{task.protocol_name}"
            own_seed = seed_of(turn, task.name + suffix)
            pilots.append(
                Pilot(str(task.source), rig, out, participant, visit, turn, own_seed, truth, suffix)
            )
    return pilots


def true_values(
    task: Task, turn: int | None, seed: int, given: Mapping[str, object]
) -> dict[str, Any]:
    """Draw the values of participant number `turn`. With None, return typical values."""
    paradigm = task.build()
    drawn = {} if turn is None else paradigm.population(turn, stream(seed, Stream.POPULATION, turn))
    return paradigm.truth_model.for_protocol(paradigm.protocol, given, drawn)


def _varied(
    task: Task, n: int, seed: int, given: Mapping[str, str], sd: Mapping[str, str]
) -> list[dict[str, float]]:
    """Each person's values of those with an `sd`. Nobody's depend on how many others there are."""
    people: list[dict[str, float]] = [{} for _ in range(n)]
    fields, paradigm = task.paradigm.truth_model.model_fields, task.build()
    for name in sd.keys() & fields.keys():
        mean = true_values(task, None, seed, given)[name]
        if isinstance(mean, bool) or not isinstance(mean, int | float):
            raise InputError(f"--sd needs a number for {name} to vary about. Give one with --set.")
        if name not in given:
            rng = stream(0, Stream.POPULATION)
            mean = fmean(paradigm.population(turn, rng).get(name, mean) for turn in range(_USUAL))
        size = amount("--sd", name, sd[name])
        for turn, own in enumerate(people):
            rng = stream(seed, Stream.POPULATION, turn, name)
            own[name] = draw_one(name, mean, size, fields[name], rng)
    return people


def require_known(tasks: Sequence[Task], given: Mapping[str, str], option: str = "--set") -> None:
    known = list(dict.fromkeys(n for task in tasks for n in task.paradigm.truth_model.model_fields))
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"{option} knows no '{unknown[0]}' here. Use: {', '.join(known)}.")


def run_pilot(pilot: Pilot) -> Path:
    """Run the pilot on a virtual clock, with no screen."""
    task = find_task(pilot.protocol)
    folder, header, plan = _planned(pilot, task, pilot.rig)
    create_session(folder, header, plan)
    run_virtually(folder, task)
    return folder


def report_pilot(pilot: Pilot) -> Reported:
    return report_session(run_pilot(pilot), task=pilot.protocol)


def check_rehearsal(task: Task, rig: Rig) -> Check:
    """Run and score a whole pilot, then delete it."""
    name = f"{task.name} rehearsal"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            report_pilot(plan_pilots([task], rig, Path(scratch), 1, 0, {})[0])
        except InputError as error:
            return Check(name, "failed", str(error))
    return Check(name, "ok", "a simulated participant ran it from start to report")


def run_virtually(folder: Path, task: Task, on_trial: OnTrial = lambda progress: None) -> None:
    header = read_header(folder)
    display = VirtualDisplay(header.rig.screen.refresh_hz)
    with variables_restored(task.script):  # for the next participant in this process
        run_segment(folder, task, simulated_devices(task, header, display), on_trial)


def watch_pilot(pilot: Pilot, on_trial: OnTrial, console: ConsoleLink | None) -> Path:
    """Run the pilot in a real window, with gaze and dwell drawn on top. Escape stops it."""
    from gazespan.devices.keyboard import PtbKeyboard
    from gazespan.devices.overlay import gaze_overlay
    from gazespan.devices.window import Window

    task, screen = find_task(pilot.protocol), pilot.rig.screen
    scale = min(1.0, _WATCH_HEIGHT_PX / screen.height_px)
    size = {side: round(getattr(screen, side) * scale) for side in ("width_px", "height_px")}
    screen = screen.model_copy(update={**size, "fullscreen": False, "number": 0})
    with contextlib.closing(Window(screen, task.protocol.background)) as window:
        screen = screen.model_copy(update={"refresh_hz": window.refresh_hz or screen.refresh_hz})
        rig = pilot.rig.model_copy(update={"screen": screen})
        folder, header, plan = _planned(pilot, task, rig)
        window.set_up(task.protocol, rig)
        devices = simulated_devices(task, header, window)
        keyboard = PtbKeyboard(window.window, console)
        window.console = console

        @contextlib.contextmanager
        def overlaid(stage: Stage) -> Iterator[None]:
            frames = stage.frames
            frames.counts_dwell = True
            draw = gaze_overlay(
                window.window, screen, lambda: frames.recorder.dwell if frames.recorder else None
            )

            def each_frame() -> None:
                draw()
                if any(key.name == "escape" and not key.elsewhere for key in keyboard.poll()):
                    stop.reason = "escape"

            window.overlay = each_frame
            with in_real_time(stage):
                yield

        create_session(folder, header, plan)
        devices = replace(devices, about={"vsync": window.refresh_hz is not None}, console=console)
        if console:
            console.begin(folder, task, rig.screen, window.now)
        with variables_restored(task.script), stop_on_signals() as stop:
            run_segment(folder, task, devices, on_trial, overlaid, stop)
    return folder


def _planned(pilot: Pilot, task: Task, rig: Rig) -> tuple[Path, Header, Plan]:
    condition = pilot.turn % task.build().n_conditions
    header, plan = plan_session(
        task, rig, pilot.participant, pilot.visit, "mock", condition, pilot.seed, pilot.truth
    )
    folder = session_folder(pilot.out, pilot.participant, task.name, pilot.visit)
    return folder.with_name(folder.name + pilot.suffix), header, plan


def _is_free(out: Path, name: str, tasks: Sequence[Task], visit: Visit) -> bool:
    return not any(session_folder(out, name, task.name, visit).exists() for task in tasks)


def _returning(out: Path, tasks: Sequence[Task], visit: Visit) -> dict[int, str]:
    """By seed, the IDs of those who have had the first task and are yet to have this visit."""
    found: dict[int, str] = {}
    for path in sorted(out.glob(f"sim-*/{tasks[0].name}/visit-*")):
        name = path.parents[1].name
        if _is_free(out, name, tasks, visit):
            with contextlib.suppress(InputError):
                found.setdefault(read_header(path).seed, name)
    return found
