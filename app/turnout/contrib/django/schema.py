"""Turnout's schema, as Django's `migrate` and its test runner keep it."""

from dataclasses import replace
from typing import Any

from django.core import mail
from django.core.management.base import CommandError
from django.db import connections

from turnout.contrib.django import database
from turnout.enqueueing import shared
from turnout.errors import TurnoutError
from turnout.settings import Settings

# Django's test runner later gives each database its test name.
_REAL_NAMES = {alias: each.get("NAME") for alias, each in connections.settings.items()}


def migrate(using: str, verbosity: int = 1, stdout: Any = None, **_: Any) -> None:
    """Upgrade the schema ahead of the project's migrations, so that those may enqueue."""
    if using != database.alias() or connections[using].vendor != "postgresql":
        return
    from turnout.store.admin import schema
    from turnout.store.connections.database import direct_url

    url, settings = database.url(), Settings.from_environment()
    if _is_test_database(using):
        settings = replace(settings, direct_database_url=None)  # It leads to the real one.
        _disconnect_before_drop(connections[using].creation)
    try:
        upgraded = schema.migrate(direct_url(replace(settings, database_url=url), url))
    except TurnoutError as refusal:
        raise CommandError(str(refusal)) from None
    if upgraded and verbosity:
        print(f"Turnout's schema is now at revision {schema.revisions()[-1]}.", file=stdout)


def flush_after_test(using: str, **details: Any) -> None:
    """Remove the jobs that a `TransactionTestCase` has left. The signal of a flush has no plan."""
    in_tests = hasattr(mail, "outbox") and _is_test_database(using)
    if in_tests and "plan" not in details and using == database.alias():
        from turnout.store.admin import schema

        if connections[using].vendor == "postgresql":
            schema.remove_runs(database.url())


def _disconnect_before_drop(creation: Any) -> None:
    """Close the connections by which jobs were read, or Postgres refuses the drop. No signal tells of it."""

    def destroy_test_db(*arguments: Any, **options: Any) -> None:
        shared.close()
        type(creation).destroy_test_db(creation, *arguments, **options)

    creation.destroy_test_db = destroy_test_db


def _is_test_database(alias: str) -> bool:
    return bool(connections[alias].settings_dict["NAME"] != _REAL_NAMES[alias])
