"""`turnout work open`"""

import os
import shutil
import socket
from pathlib import Path

import click

from turnout.cli import options
from turnout.cli.connection import connected
from turnout.cli.display.terminal import note
from turnout.errors import Conflict, NotFound
from turnout.settings import AS_AGENT
from turnout.wire import ConversationHandle


@click.command("open")
@click.argument("step_id", metavar="STEP")
@options.profiles_file("The file that has the step's profile.")
def open_(step_id: str, file: Path | None) -> None:
    """Open an agent step's conversation in this terminal, in the program that held it.

    While the run goes on you get a copy, so that the run's own session is left as it is.
    """
    from turnout.agents.profiles import Profile, read_profiles
    from turnout.agents.providers import PROGRAMS
    from turnout.processes import child_environment

    with connected() as server:
        handle = server.client.get_conversation(step_id).handle
        live = not server.client.get_run(server.client.get_run(step_id.partition(".")[0]).root_id).ended
    if handle is None or handle.session_id is None or handle.provider not in PROGRAMS.keys() - {"command"}:
        raise _cannot(step_id, "No session of Claude Code, Codex or OpenCode is on record for this step.")
    if handle.host != socket.gethostname():
        raise _cannot(step_id, f"The session is on {handle.host}. Run this command there.")
    kind = PROGRAMS[handle.provider]
    # The handle is an agent's word, so the program comes from this machine's own profiles.
    profile = read_profiles(file).profiles.get(handle.profile or "")
    if profile is None or profile.provider != handle.provider:
        if handle.profile not in (None, handle.provider):
            note(
                f'The profile "{handle.profile}" is not known here (see --profiles), so its `env` is not set.'
            )
        profile = Profile.model_validate({"provider": handle.provider})
    folder = _folder(step_id, handle, kind.changes_folder)
    environment = child_environment({**AS_AGENT, **profile.env, "PWD": str(folder)})
    if (program := shutil.which(profile.executable, path=environment.get("PATH"))) is None:
        raise NotFound("no_program", f'The program "{profile.executable}" was not found.')

    note(f"Opening {'a copy of ' * live}the {handle.provider} session {handle.session_id} in {folder}.")
    if live:
        note(f"The run goes on, and may use that folder. To steer it: turnout messages send {step_id} TEXT")
    program = str(Path(program).absolute())
    os.chdir(folder)
    os.execve(program, [program, *kind.reopening(handle.session_id, copy=live)], environment)


def _folder(step_id: str, handle: ConversationHandle, may_change: bool) -> Path:
    if handle.folder and Path(handle.folder).is_dir():
        return Path(handle.folder)
    if not may_change:
        raise _cannot(
            step_id, f"{handle.provider} can open the session only in {handle.folder}, which is gone."
        )
    return Path.cwd()


def _cannot(step_id: str, reason: str) -> Conflict:
    return Conflict("cannot_open", f"{reason}\nIts transcript is here: turnout runs log {step_id}")
