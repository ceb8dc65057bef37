"""`turnout mcp`"""

import asyncio
import json
import os
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from turnout.cli.display.terminal import note
from turnout.client.address import DEFAULT_URL, locate
from turnout.settings import Settings

_Writer = Callable[[list[str], dict[str, str]], str]


def _for_claude(command: list[str], env: dict[str, str]) -> str:
    settings = [part for name, value in env.items() for part in ("--env", f"{name}={value}")]
    return shlex.join(["claude", "mcp", "add", "--scope", "user", "turnout", *settings, "--", *command])


def _for_codex(command: list[str], env: dict[str, str]) -> str:
    toml = partial(json.dumps, ensure_ascii=False)  # JSON's strings and lists are TOML's too.
    lines = ["[mcp_servers.turnout]", f"command = {toml(command[0])}", f"args = {toml(command[1:])}"]
    return "\n".join([*lines, *(f"env.{name} = {toml(value)}" for name, value in env.items())])


def _for_opencode(command: list[str], env: dict[str, str]) -> str:
    server = {"type": "local", "command": command, **({"environment": env} if env else {})}
    return json.dumps({"mcp": {"turnout": server}}, indent=2)


_HARNESSES: dict[str, tuple[_Writer, str]] = {
    "claude": (_for_claude, "Run this command:"),
    "codex": (_for_codex, "Add this to ~/.codex/config.toml:"),
    "opencode": (_for_opencode, "Add this to ~/.config/opencode/opencode.json:"),
}


@click.command()
@click.option(
    "--allow-publish",
    is_flag=True,
    help="Use the admin token, so that the agent can publish workflows, and so run code on the workers.",
)
@click.option(
    "--print-config",
    "harness",
    type=click.Choice(list(_HARNESSES)),
    help="Print a harness's set-up and exit.",
)
def mcp(allow_publish: bool, harness: str | None) -> None:
    """Serve Turnout's tools to an agent harness, over stdio.

    The harness starts this command. It passes each call to the running server, with TURNOUT_TOKEN or else
    the local agent token.
    """
    settings = Settings.from_environment()
    find_server = partial(locate, settings, None, None, "admin" if allow_publish else "agent")
    find_server()  # A malformed address is refused now rather than at each call.
    if harness is not None:
        _print_config(harness, settings, allow_publish)
        return
    if sys.stdin.isatty():
        note("This speaks MCP on stdin and stdout. `turnout mcp --print-config claude` sets up a harness.")

    from turnout.mcp.bridge import serve_stdio

    asyncio.run(serve_stdio(find_server))


def _print_config(harness: str, settings: Settings, allow_publish: bool) -> None:
    # Links are not resolved: a virtual environment's Python is one. -P keeps the project's folder,
    # where the harness starts this, out of the import path.
    command = [str(Path(sys.executable).absolute()), "-P", "-m", "turnout", "mcp"]
    env = {}
    # Some harnesses hand on only a few variables, and XDG_DATA_HOME is not among them.
    if os.environ.get("TURNOUT_DATA_DIR") or os.environ.get("XDG_DATA_HOME"):
        env["TURNOUT_DATA_DIR"] = str(settings.data_dir)
    if settings.url and settings.url.rstrip("/") != DEFAULT_URL:
        env["TURNOUT_URL"] = settings.url
    write, advice = _HARNESSES[harness]
    note(advice)
    click.echo(write([*command, *["--allow-publish"] * allow_publish], env))
    if settings.token or (allow_publish and settings.admin_token) or "TURNOUT_URL" in env:
        note(
            "Tokens are not printed. Unless the data folder has one for this server, add TURNOUT_TOKEN there."
        )
