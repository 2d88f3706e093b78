"""Refuses a setting that a lab's edited script would ignore, as one from before it existed does."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gazespan.core.errors import InputError
from gazespan.core.protocol import flattened
from gazespan.core.settings import BUNDLED, read_toml
from gazespan.paradigms.arrays.protocol import ArrayProtocol

# A setting that is switched on, and the names in a script's code of which it needs one.
_NAMES = {
    "design.hemifield": {"hemifield", "cue"},
    "design.sequential": {"sequential", "sequence"},
    "design.distractors": {"distractors", "scenes", "sequence"},
    "design.confidence_levels": {"confidence_levels"},
    "fixation.enabled": {"fixate"},
}
# A setting that the participant must be told of: its wording, and the call that shows that.
_TOLD = (
    ("design.item_cue", "item_cue", "explanations"),
    ("design.item_cue", "cue_validity", "announcement"),
    ("design.sequential", "sequential", "explanations"),
    ("design.distractors", "distractors", "explanations"),
    ("design.change_rate", "change_rate", "announcement"),
)
_BUNDLED = BUNDLED / "experiments"


def require_used(
    protocol: ArrayProtocol, names: Collection[str], shown_ms: Mapping[str, Sequence[float]]
) -> None:
    """The arguments are those of `Protocol.require_used_by_edited_script`."""
    every = [flattened(each.model_dump()) for each in protocol.by_condition()]
    switched_on = {name for own in every for name, value in own.items() if value}
    unused = [
        name for name, needed in _NAMES.items() if name in switched_on and needed.isdisjoint(names)
    ]
    if "design.item_cue" in switched_on and "item_cue" not in shown_ms:
        unused.append("design.item_cue")
    if "design.confidence_levels" in unused and "confidence" in shown_ms:
        unused.remove("design.confidence_levels")
    unused += _unused_durations(protocol, every, names, shown_ms)
    script = _BUNDLED / f"{str(protocol.bundled_task()).replace('-', '_')}.py"
    if unused:
        raise InputError(
            f"Your edited script never uses {unused[0]}, so the session would run without it. "
            f"Copy the lines for it from {script}, or take the setting out."
        )
    for setting, wording, call in _TOLD:
        if setting in switched_on and getattr(protocol.text, wording) and call not in names:
            raise InputError(
                f"Your edited script never tells the participant of {setting}. Copy the line with "
                f'task.{call} from {script}; or, if they need no telling, set text.{wording} = "".'
            )


def _unused_durations(
    protocol: ArrayProtocol,
    every: Sequence[Mapping[str, object]],
    names: Collection[str],
    shown_ms: Mapping[str, Sequence[float]],
) -> Iterator[str]:
    """Those that the lab has changed, varied or jittered. Others it may have had no way to omit."""
    usual = read_toml(_BUNDLED / "canonical.toml")["timing"]
    jittered = {name for each in protocol.by_condition() for name in each.jitter}
    for name in type(protocol.timing).model_fields.keys() - set(names):
        levels = {own.get(f"timing.{name}") for own in every}
        # A script may have the same number written into it.
        as_written = {usual.get(name), *shown_ms.get(name.removesuffix("_ms"), ())}
        if name in jittered or len(levels) > 1 or not levels <= as_written:
            yield f"timing.{name}"
