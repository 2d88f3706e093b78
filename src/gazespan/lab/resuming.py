"""What a session is resumed on: the tracker that it began with, and today's rig."""

from pathlib import Path

from gazespan.core.devices import Tracker
from gazespan.core.errors import InputError
from gazespan.core.rig import Rig
from gazespan.lab.apparatus import TrackerChoice
from gazespan.lab.enrolment import Part
from gazespan.lab.tasks import Task
from gazespan.store.reader import StoredSession

_HARDWARE = ("model", "host_version", "configuration")  # as a tracker describes itself


def tracker_to_resume(stored: StoredSession, given: str | None) -> TrackerChoice:
    began_with = stored.header.tracker
    files = [s["recording"] for s in stored.logged("segment") if s.get("recording")]
    if began_with == "replay" and not (files or given):
        raise InputError("Name the recording again, with --tracker replay:FILE.")
    choice = TrackerChoice.parse(given or (f"replay:{files[-1]}" if files else began_with))
    if choice.kind not in (began_with, "none"):
        raise InputError(
            f"This session began with the tracker '{began_with}', and can go on only with that or "
            "with --tracker none."
        )
    return choice


def part_to_resume(stored: StoredSession, task: Task, rig: Rig, choice: TrackerChoice) -> Part:
    if choice.kind == "none":  # its settings are kept, to be compared when it is next used
        rig = rig.model_copy(update={"tracker": stored.latest_rig.tracker})
    header = stored.header.model_copy(update={"rig": rig})
    return Part(task, header, stored.plan, stored.folder, resumes=stored)


def rig_changes(
    stored: StoredSession, rig: Rig, tracker: Tracker | None, rig_file: Path, consented: bool
) -> list[str]:
    """What has changed since the session was last run. Without consent, any change is refused."""
    changes = rig.changes_from(stored.latest_rig)
    used = [segment["tracker"] for segment in stored.logged("segment") if segment["tracker"]]
    if tracker and used:
        before, now = used[-1], tracker.describe()
        for name in _HARDWARE:
            if before.get(name) != now.get(name):
                changes.append(f"the tracker's {name} from {before.get(name)} to {now.get(name)}")
    if changes and not consented:
        raise InputError(
            f"The rig ({rig_file}) has changed since this session was last run: "
            f"{'; '.join(changes)}. Put it back, or name the right rig file with --rig. To go on "
            "as it is now, run gazespan resume with --rig-changed: the change is then recorded for "
            "the trials to come, and the session is marked for review."
        )
    return changes
