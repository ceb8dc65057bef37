"""The app: it ties the schema to `migrate`, and enqueues to the project's connection."""

from typing import Any

from django.apps import AppConfig
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate, pre_migrate

from turnout.contrib.django import database, schema


class TurnoutConfig(AppConfig):
    name = "turnout.contrib.django"
    label = "turnout"

    def ready(self) -> None:
        checks.register(check_database)
        pre_migrate.connect(schema.migrate, sender=self)
        post_migrate.connect(schema.flush_after_test, sender=self)


def check_database(**_: Any) -> list[checks.CheckMessage]:
    try:
        database.connection()
    except ImproperlyConfigured as refusal:
        return [checks.Error(str(refusal), id="turnout.E001")]
    return []
