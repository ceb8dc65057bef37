"""The app: it ties the schema to `migrate`, and enqueues to the project's connection."""

from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate, pre_migrate
from django.utils.module_loading import import_string

from turnout.contrib.django import database, schema
from turnout.jobs import backends


class TurnoutConfig(AppConfig):
    name = "turnout.contrib.django"
    label = "turnout"

    def ready(self) -> None:
        backends.default_connection = database.proxy
        checks.register(check_database)
        pre_migrate.connect(schema.migrate, sender=self)
        post_migrate.connect(schema.flush_after_test, sender=self)
        # Django checks the backends of its Tasks framework only once something has imported that.
        for each in getattr(settings, "TASKS", {}).values():
            import_string(each["BACKEND"])


def check_database(**_: Any) -> list[checks.CheckMessage]:
    try:
        database.connection()
    except ImproperlyConfigured as refusal:
        return [checks.Error(str(refusal), id="turnout.E001")]
    return []
