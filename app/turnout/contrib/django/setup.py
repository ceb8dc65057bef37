"""Set up Django in a task process. Run as a program, this prints the project's database instead."""

import os
import sys

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.utils.module_loading import autodiscover_modules

from turnout import hooks
from turnout.contrib.django import PATH_VARIABLE, database
from turnout.contrib.django.connections import lend_thread, recycle_connections

_APP = "turnout.contrib.django"


def set_up() -> None:
    # Connections idle for longer here than in a web server, and no job should fail on one that has been cut.
    for each in connections.settings.values():
        each["CONN_HEALTH_CHECKS"] = True
    hooks.middleware(lend_thread)
    hooks.middleware(recycle_connections)
    if not apps.ready:
        django.setup()
    if apps.is_installed(_APP):
        autodiscover_modules("tasks")
        if backend := sys.modules.get(f"{_APP}.backend"):  # The app has imported it if `TASKS` uses it.
            backend.register_tasks()
    hooks.on_startup(connections.close_all)  # those that the imports and the hooks so far have opened


def print_database() -> None:
    try:
        installed = any(name.startswith(_APP) for name in settings.INSTALLED_APPS)
        print(f"\n{database.url() if installed else ''}")
    except (ImproperlyConfigured, ImportError) as refusal:
        sys.exit(str(refusal))


sys.path[:0] = filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))
if __name__ == "__main__":
    print_database()
elif settings.configured or os.environ.get(ENVIRONMENT_VARIABLE):
    set_up()
