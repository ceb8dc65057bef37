"""Support for frameworks, and the way in which a worker finds it.

A framework has a set-up module here. A task process imports it, before the user's modules if the framework's
variable is set, and after them if they have loaded the framework themselves. Run as a program, it prints the
URL of the project's database, if that is Turnout's too. So no worker has to load a framework to ask it.
Its testing module has `around_attempt`, a context manager for each attempt that a test runs.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from turnout.errors import Invalid


class _Framework(NamedTuple):
    package: str
    variable: str
    setup: str
    testing: str

    @property
    def is_named(self) -> bool:
        return bool(os.environ.get(self.variable)) and find_spec(self.package) is not None


_FRAMEWORKS = [
    _Framework(
        "django", "DJANGO_SETTINGS_MODULE", "turnout.contrib.django.setup", "turnout.contrib.django.testing"
    )
]


def with_frameworks(imports: Iterable[str]) -> Iterator[str]:
    """Yield these modules and the set-up of the frameworks in use. Import each before taking the next."""
    yield from (each.setup for each in _FRAMEWORKS if each.is_named)
    yield from imports
    yield from (each.setup for each in _FRAMEWORKS if each.package in sys.modules)


def around_test_attempts() -> list[Callable[[], AbstractContextManager[None]]]:
    """Return what the frameworks in use put around each attempt in a test, on the thread of its sync code."""
    return [import_module(each.testing).around_attempt for each in _FRAMEWORKS if each.package in sys.modules]


def project_database() -> str | None:
    """Return the URL of the database of the project that the environment names, if it names one."""
    for each in _FRAMEWORKS:
        if each.is_named:
            asked = subprocess.run([sys.executable, "-m", each.setup], capture_output=True, text=True)
            if asked.returncode:
                project = f"{each.variable}={os.environ[each.variable]}"
                raise Invalid("import_failed", f"Loading {project} failed.\n{asked.stderr.rstrip()}")
            if url := asked.stdout.splitlines()[-1]:  # The project may have printed lines of its own.
                return url
    return None
