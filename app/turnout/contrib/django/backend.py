"""A backend for Django's Tasks framework.

A task in an app's `tasks` module is a Turnout task under its dotted path. No worker knows of one elsewhere
until it is called, so those share one Turnout task for each queue, which imports them.
"""

from __future__ import annotations  # Django's own classes are not generic.

import sys
import threading
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core import checks
from django.utils import timezone

from turnout import tasks
from turnout.contrib.django import calls
from turnout.contrib.django.calls import Call, declared_task
from turnout.contrib.django.framework import (
    BaseTaskBackend,
    Task,
    TaskResult,
    normalize_json,
    signals,
    task_backends,
)
from turnout.errors import Invalid
from turnout.jobs.enqueuer import Enqueuer

_registering = threading.Lock()


class TurnoutBackend(BaseTaskBackend):
    """Its `OPTIONS` are those of `@turnout.task`, for all of its tasks."""

    supports_async_task = supports_defer = supports_get_result = supports_priority = True

    def enqueue(self, task: Task[Any, Any], args: Any, kwargs: Any) -> TaskResult[Any]:
        self.validate_task(task)
        path, queue, after = task.module_path, task.queue_name, task.run_after
        arguments = normalize_json(args), normalize_json(kwargs)
        call = Call(path, *arguments, self.alias, queue, task.priority, after, timezone.now())
        start_at = timezone.make_aware(after) if after and timezone.is_naive(after) else after
        runner = self._own_runner(declared_task(path)) or self._shared_runner(queue)
        job = Enqueuer(runner, queue=queue, priority=int(task.priority), start_at=start_at).enqueue(call)
        result = call.result(job.id)
        signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> TaskResult[Any]:
        from turnout.contrib.django.results import read_result  # A task process may do without the store.

        return read_result(str(result_id))

    def check(self, **_: Any) -> Iterator[checks.CheckMessage]:
        if not apps.is_installed(__package__):
            yield checks.Error(f'This backend needs "{__package__}" in INSTALLED_APPS.', id="turnout.E002")
        try:
            for queue in self.queues or ["default"]:
                self._shared_runner(queue)
        except Invalid as refusal:
            yield checks.Error(f'TASKS["{self.alias}"] cannot be used. {refusal}', id="turnout.E003")

    def register(self) -> None:
        """Register every Turnout task that `enqueue` may use. A worker then serves their queues."""
        for queue in self.queues or ["default"]:
            self._shared_runner(queue)
        for app in apps.get_app_configs():
            for member in list(getattr(sys.modules.get(f"{app.name}.tasks"), "__dict__", {}).values()):
                if hasattr(type(member), "module_path"):
                    self._own_runner(member)

    def _own_runner(self, task: Task[Any, Any]) -> tasks.Task | None:
        app, _, module = task.func.__module__.rpartition(".")
        if task.backend == self.alias and module == "tasks" and apps.is_installed(app):
            return self._runner(task.module_path, task.queue_name, task.func.__doc__)
        return None

    def _shared_runner(self, queue: str) -> tasks.Task:
        queue = queue if self.queues else "default"
        about = "Run one of Django's tasks that is outside a `tasks` module."
        return self._runner(f"django.tasks.{self.alias}.{queue}", queue, about)

    def _runner(self, name: str, queue: str, doc: str | None) -> tasks.Task:
        def run(call: Call, ctx: tasks.TaskContext) -> Any:
            return calls.run(call, ctx)

        with _registering:
            if name not in tasks.registered():
                run.__doc__ = doc
                tasks.task(**{**self.options, "name": name, "queue": queue})(run)
        return tasks.registered()[name]


def register_tasks() -> None:
    for backend in task_backends.all():
        if isinstance(backend, TurnoutBackend):
            backend.register()
