"""Turns the options of `turnout agent` into its roster of profiles."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from turnout.agents.profiles import Profile, default_path, read_profiles
from turnout.agents.roster import Roster
from turnout.cli.display.terminal import note
from turnout.definition.wording import suggest
from turnout.errors import NotFound

_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex", "opencode": "opencode-ai"}


def roster_for(
    path: Path | None, names: Sequence[str], providers: Sequence[str], model: str | None
) -> Roster:
    """Choose the profiles. A provider stands for the file's profile of its name, or else a default one."""
    file, where = read_profiles(path), path or default_path()
    for name in names:
        if name not in file.profiles:
            hint = suggest(name, file.profiles, "It has")
            raise NotFound("no_profile", f'There is no profile "{name}" in {where}.{hint}')
    plain = {provider: Profile.model_validate({"provider": provider}) for provider in providers}
    chosen = {name: (plain | file.profiles)[name] for name in (*names, *providers)}
    profiles = chosen or file.profiles
    if not profiles:
        raise click.UsageError(f"Give --provider or --exec, or write profiles in {where}.")
    if model is not None:
        if len(chosen) != 1:
            raise click.UsageError("--model goes with exactly one --provider or --profile.")
        profiles = {name: profile.model_copy(update={"model": model}) for name, profile in chosen.items()}
    missing = [fault for name, profile in profiles.items() if (fault := _missing_program(name, profile))]
    if len(missing) == len(profiles):
        raise NotFound("no_program", "\n".join(missing))
    for fault in missing:
        note(fault)
    return Roster(profiles, list(chosen) or file.default or list(profiles)[:1])


def _missing_program(name: str, profile: Profile) -> str | None:
    if shutil.which(profile.executable, path=profile.env.get("PATH")):
        return None
    package = None if profile.program else _PACKAGES.get(profile.provider)
    hint = f" Install it with `npm install -g {package}`." if package else ""
    return f'The program "{profile.executable}" of the profile "{name}" was not found.{hint}'
