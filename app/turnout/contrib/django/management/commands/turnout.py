"""`manage.py turnout`: the `turnout` command, on the project's database and with its tasks."""

import hashlib
import os
import subprocess
import sys
from argparse import REMAINDER, ArgumentParser
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError, CommandParser

from turnout.contrib.django import PATH_VARIABLE, database
from turnout.settings import Settings

_TURNOUT = [sys.executable, "-P", "-m", "turnout"]


class Command(BaseCommand):
    help = "Run a Turnout command, such as `worker`, `serve` or `runs list`, for this project."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("args", nargs=REMAINDER)

    def run_from_argv(self, argv: list[str]) -> None:
        """Become the command, so that a worker holds none of the project's code, and gets its signals."""
        applied = ArgumentParser(add_help=False, allow_abbrev=False)
        applied.add_argument("--settings")
        applied.add_argument("--pythonpath")
        _, arguments = applied.parse_known_args(argv[2:])
        try:
            environment = _environment()
        except ImproperlyConfigured as refusal:
            sys.exit(f"Error: {refusal}")
        sys.stdout.flush()
        os.execve(sys.executable, [*_TURNOUT, *arguments], environment)

    def handle(self, *arguments: str, **_: Any) -> str:
        """Run the command for `call_command`, whose process must go on."""
        ended = subprocess.run([*_TURNOUT, *arguments], env=_environment(), stdout=subprocess.PIPE, text=True)
        if code := ended.returncode:
            raise CommandError(f"`turnout {' '.join(arguments)}` ended with code {code}.", returncode=code)
        return ended.stdout


def _environment() -> dict[str, str]:
    url = database.url()
    # A server is found by its data folder, so one that serves another database must not share it.
    digest = hashlib.sha256(database.url(password=None).encode()).hexdigest()[:16]
    own_folder = f"{Settings.from_environment().data_dir}-django/{digest}"
    return {
        **os.environ,
        "TURNOUT_DATABASE_URL": url,
        "TURNOUT_DATA_DIR": os.environ.get("TURNOUT_DATA_DIR") or own_folder,
        "TURNOUT_IMPORT": f"{os.environ.get('TURNOUT_IMPORT', '')} turnout.contrib.django.setup",
        PATH_VARIABLE: os.pathsep.join(map(os.path.abspath, sys.path)),
    }
