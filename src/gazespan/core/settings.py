"""TOML files that people edit, checked so that each mistake gets a cause and a remedy."""

import difflib
import glob
import hashlib
import itertools
import string
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, TypeVar

import tomli
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from gazespan.core.errors import InputError

MAX_FILE_BYTES = 1_000_000
MAX_SOUND_S = 600

_PACKAGE = Path(__file__).parents[1]
# A wheel carries experiments/ and stimuli/ inside the package; a checkout has them at its top.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


class Settings(BaseModel):
    """A table of a TOML file. Subclass it, with a typed field for each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                known = ", ".join(cls.model_fields)
                remedy = f"Did you mean '{close[0]}'?" if close else f"The settings here: {known}."
                raise ValueError(f"there is no setting '{key}'. {remedy}")
        return given


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
Number = Annotated[float, BeforeValidator(_not_a_switch)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Positive = Annotated[Number, Field(gt=0)]
Proportion = Annotated[Number, Field(ge=0, le=1)]
Milliseconds = Annotated[Number, Field(gt=0, le=600_000)]
Channel = Annotated[Whole, Field(ge=0, le=255)]
Rgb = tuple[Channel, Channel, Channel]

# The names that PsychoPy's keyboard gives alike on Windows, macOS and Linux.
_NAMED_KEYS = (
    *("space", "return", "backspace", "tab", "left", "right", "up", "down", "lshift"),
    *("comma", "period", "slash", "semicolon", "minus", "equal", "pageup", "pagedown"),
)
_KEYS = {
    *string.ascii_lowercase,
    *string.digits,
    *_NAMED_KEYS,
    *(f"f{n}" for n in range(1, 13)),
    *(f"num_{n}" for n in range(10)),
}


def _key_name(name: str) -> str:
    if name.lower() not in _KEYS and not (len(name) == 1 and name.isalpha()):
        raise ValueError(
            f"'{name}' is not a key. Use a letter, a digit, f1 to f12, num_0 to num_9, "
            f"or one of: {', '.join(_NAMED_KEYS)}"
        )
    return name.lower()


Key = Annotated[str, AfterValidator(_key_name)]


def placeholders(*allowed: str) -> AfterValidator:
    """Marks wording that may hold these {placeholders}, and no others."""

    def check(text: str) -> str:
        for _, name, spec, conversion in string.Formatter().parse(text):
            if name is not None and (name not in allowed or spec or conversion):
                known = ", ".join(f"{{{each}}}" for each in allowed) or "none"
                raise ValueError(f"{{{name}}} cannot be filled in here. Placeholders: {known}")
        return text

    return AfterValidator(check)


def added(default: Any) -> Any:
    """A setting that came after format 1. At its default it is not stored.

    That keeps an unedited protocol's fingerprint the same, so its old and new sessions are pooled.
    """
    if isinstance(default, list | dict):  # pydantic's own copy, a deep one, is slow
        return Field(default_factory=default.copy, exclude_if=lambda value: value == default)
    return Field(default=default, exclude_if=lambda value: value == default)


def find_stimulus(name: str, info: ValidationInfo) -> Path:
    """A file that a setting names: beside the settings file, or in the stimuli folder."""
    folder = (info.context or {}).get("folder", Path())
    stimuli = folder.parent / "stimuli"
    places = [folder, stimuli if stimuli.is_dir() else BUNDLED / "stimuli"]
    for place in places:
        if (place / name).is_file():
            return (place / name).resolve()
    raise ValueError(
        f"the file '{name}' is in neither {places[0]} nor {places[1]}. "
        "Put it there, or correct the name"
    )


class StimulusFile(Settings):
    """Written as a file name; a session stores where it was found and what it held."""

    path: str
    sha256: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        path = find_stimulus(given, info)
        cls.verify(path)
        return {"path": str(path), "sha256": sha256(path)}

    @staticmethod
    def verify(path: Path) -> None:
        """Raise ValueError if the file at `path` is not of this kind."""

    def locate(self, near: Path) -> Path | None:
        """Find the identical file at its old path, in a stimuli folder above `near`, or bundled."""
        name = glob.escape(PureWindowsPath(self.path).name)  # splits at either slash
        stimuli = [lab / "stimuli" for lab in (*near.resolve().parents, BUNDLED)]
        places = itertools.chain([Path(self.path)], *(each.rglob(name) for each in stimuli))
        same = (path for path in places if path.is_file() and sha256(path) == self.sha256)
        return next(same, None)


def with_files(stored: Any, change: Callable[[dict[str, Any]], object]) -> Any:
    """A copy of stored settings, in which each StimulusFile has been through `change`."""
    if isinstance(stored, list):
        return [with_files(each, change) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if stored.keys() == StimulusFile.model_fields.keys():
        return change(stored)
    return {name: with_files(each, change) for name, each in stored.items()}


class PictureFile(StimulusFile):
    """A setting that names a picture. It then has the file's full `path`, and its `sha256`."""

    @staticmethod
    def verify(path: Path) -> None:
        """Raise ValueError if the file at `path` is no picture."""
        from PIL import Image

        try:
            with Image.open(path) as picture:
                picture.verify()
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path} is not a readable picture. Save it again as PNG") from error


class SoundFile(StimulusFile):
    @staticmethod
    def verify(path: Path) -> None:
        import soundfile

        try:
            seconds = soundfile.info(path).duration
        except soundfile.SoundFileError as error:
            raise ValueError(f"{path} is not a readable sound. Save it again as WAV") from error
        if not 0 < seconds <= MAX_SOUND_S:
            raise ValueError(f"{path} must last between 0 and {MAX_SOUND_S} s. Split it")


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


S = TypeVar("S", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over 1 MB, too large for settings. Is it the right file?")
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. "
            'Text needs straight "quotes", decimals a point, and true and false lower case.'
        ) from error


def validate(model: type[S], values: Any, source: object, folder: Path | None = None) -> S:
    """`source` says, in a message, where the values came from."""
    try:
        return model.model_validate(values, context={"folder": folder or Path()})
    except ValidationError as error:
        problems = "\n".join(f"  {_explain(each)}" for each in error.errors()[:10])
        raise InputError(f"{source} needs correcting:\n{problems}") from error


def load(model: type[S], path: Path) -> S:
    return validate(model, read_toml(path), path, path.resolve().parent)


def included(model: type[Settings]) -> BeforeValidator:
    """Marks a setting that names another TOML file, whose contents take its place."""

    def read(given: Any, info: ValidationInfo) -> Any:
        return load(model, find_stimulus(given, info)) if isinstance(given, str) else given

    return BeforeValidator(read)


def _explain(error: ErrorDetails) -> str:
    place = ".".join(str(part) for part in error["loc"])
    if error["type"] == "missing":
        problem = "this setting is missing. Add it."
    elif error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        problem = f"{error['msg'].removeprefix('Input ')} (it is {error['input']!r:.60})"
    return f"{place}: {problem}" if place else problem
