"""Profiles: the programs, models and permissions that a worker's owner lets steps use."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from turnout.definition.model.spec import Model, Prose, Word
from turnout.definition.reading.documents import Fault
from turnout.definition.reading.text import Source
from turnout.definition.wording import json_path, show, suggest
from turnout.errors import Invalid, NotFound
from turnout.settings import Settings, user_path

Provider: TypeAlias = Literal["claude", "codex", "opencode", "command"]
_Dollars = Annotated[float, Field(ge=0, le=10**6)]
_Variable = Annotated[str, Field(pattern=r"^[^\x00=]+$")]


class Prices(Model):
    """Dollars for a million tokens. Cached input costs as much as other input unless it says otherwise."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None


class Profile(Model):
    provider: Provider
    model: Word | None = None
    program: Prose | None = None
    command: Prose | None = None
    arguments: list[Prose] = Field(default_factory=list)
    env: dict[_Variable, Prose] = Field(default_factory=dict)
    prices: Prices | None = None

    @property
    def executable(self) -> str:
        if self.provider == "command":
            return "bash"
        program = self.program or self.provider
        return str(user_path(program).absolute()) if "/" in program else program


class ProfileFile(Model):
    """`default` is what a step gets if its node names no profile. Without it, that is the first profile."""

    profiles: dict[Word, Profile] = Field(default_factory=dict)
    default: list[Word] = Field(default_factory=list)


def default_path() -> Path:
    return Settings.from_environment().data_dir / "profiles.yaml"


def read_profiles(path: Path | None) -> ProfileFile:
    """Read and check the file at `path`, or else the one in the data folder, which need not exist."""
    file = path or default_path()
    try:
        source = Source(file.read_bytes(), str(file))
    except OSError as error:
        if path is None and isinstance(error, FileNotFoundError):
            return ProfileFile()
        raise NotFound("no_profiles", f"Cannot read the profiles in {file}: {error.strerror}.") from None
    faults, data = source.faults, source.data or {}
    if isinstance(data, dict) and isinstance(data.get("default"), str):
        data = {**data, "default": [data["default"]]}
    if not faults:
        try:
            profiles = ProfileFile.model_validate(data)
        except ValidationError as error:
            faults = [_shape_fault(each) for each in error.errors()]
        else:
            if not (faults := list(_faults(profiles))):
                return profiles
    raise Invalid(
        "invalid_profiles", f"The profiles in {file} cannot be used.", [*map(source.problem, faults)]
    )


def _shape_fault(error: ErrorDetails) -> Fault:
    path = error["loc"]
    if error["type"] == "extra_forbidden":
        keys = {1: ProfileFile.model_fields, 3: Profile.model_fields}.get(len(path), Prices.model_fields)
        return Fault(
            path, f"{show(path[-1])} is not a key here.{suggest(str(path[-1]), keys, 'The keys are')}"
        )
    if error["type"] == "missing":
        return Fault(path[:-1], f"{show(path[-2])} needs {show(path[-1])}.")
    path = tuple(step for step in path if step != "[key]")
    wrong = "Input should be a mapping" if error["type"] in ("model_type", "dict_type") else error["msg"]
    return Fault(
        path, f"{json_path(path)[2:] or 'the file'}{wrong.removeprefix('Input').removeprefix('String')}."
    )


def _faults(file: ProfileFile) -> Iterator[Fault]:
    for index, name in enumerate(file.default):
        if name not in file.profiles:
            hint = suggest(name, file.profiles, "The profiles are")
            yield Fault(("default", index), f"there is no profile {show(name)}.{hint}")
    for name, profile in file.profiles.items():
        here = ("profiles", name)
        if profile.provider != "command":
            if profile.command is not None:
                yield Fault(
                    (*here, "command"), '"command" is for `provider: command`. Did you mean "program"?'
                )
        elif profile.program is not None:
            yield Fault((*here, "program"), '`provider: command` takes "command", not "program".')
        elif not (profile.command or "").strip():
            yield Fault(here, f'{show(name)} needs "command", a line for Bash.')
