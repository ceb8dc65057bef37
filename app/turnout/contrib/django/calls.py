"""A call of one of Django's tasks: the input of its job, and how a worker runs it."""

from __future__ import annotations  # Django's own classes are not generic.

import os
import socket
import sys
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.apps import apps
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from turnout.contrib.django.framework import (
    InvalidTask,
    Task,
    TaskContext,
    TaskError,
    TaskResult,
    TaskResultStatus,
    normalize_json,
    signals,
)
from turnout.task_context import TaskContext as Context
from turnout.worker.failures import class_path, user_traceback


@dataclass
class Call:
    """`task` is the dotted path of a task. What is None is as the task declares it."""

    task: str
    args: list[Any] = field(default_factory=list)
    kwargs: dict[str, Any] = field(default_factory=dict)
    backend: str | None = None
    queue_name: str | None = None
    priority: int | None = None
    run_after: datetime | None = None
    enqueued_at: datetime | None = None

    def result(self, id: str) -> TaskResult[Any]:
        """Return this call's result as it is before the first attempt."""
        task = declared_task(self.task).using(
            backend=self.backend, queue_name=self.queue_name, priority=self.priority, run_after=self.run_after
        )
        return TaskResult(
            task=task,
            id=id,
            status=TaskResultStatus.READY,
            enqueued_at=self.enqueued_at,
            started_at=None,
            finished_at=None,
            last_attempted_at=None,
            args=self.args,
            kwargs=self.kwargs,
            backend=task.backend,
            errors=[],
            worker_ids=[],
        )


def declared_task(path: str) -> Task[Any, Any]:
    """Import a task. Whoever starts a job chooses the path, so only the project's packages are imported."""
    module = path.rpartition(".")[0]
    own = [settings.SETTINGS_MODULE or "", *(app.name for app in apps.get_app_configs())]
    is_own = path.partition(".")[0] in {name.partition(".")[0] for name in own} - {"django", "turnout"}
    if module not in sys.modules and not is_own:
        raise InvalidTask(f"{path} is in none of the project's packages. Give the worker --import {module}.")
    task: Task[Any, Any] = import_string(path)
    if getattr(task, "module_path", None) != path:
        raise InvalidTask(f"{path} is not a task. A task must keep the name of its function.")
    return task


def run(call: Call, ctx: Context) -> Any:
    """Make one attempt, between Django's signals."""
    now, workers = timezone.now(), [f"{socket.gethostname()}:{os.getpid()}"] * ctx.attempt
    result = replace(call.result(ctx.run_id), started_at=now, last_attempted_at=now, worker_ids=workers)
    update(result, status=TaskResultStatus.RUNNING)
    task, sender = result.task, type(result.task.get_backend())
    context = [TaskContext(task_result=result)] if task.takes_context else []
    signals.task_started.send(sender, task_result=result)
    try:
        value = normalize_json(task.call(*context, *result.args, **result.kwargs))
    except BaseException as error:
        result.errors.append(
            TaskError(exception_class_path=class_path(error), traceback=user_traceback(error))
        )
        update(result, status=TaskResultStatus.FAILED, finished_at=timezone.now())
        signals.task_finished.send_robust(sender, task_result=result)
        raise
    update(result, status=TaskResultStatus.SUCCESSFUL, finished_at=timezone.now(), _return_value=value)
    signals.task_finished.send_robust(sender, task_result=result)  # No receiver may fail work that is done.
    return value


def update(result: TaskResult[Any], **fields: object) -> None:
    """Change a frozen result in place, as Django's own backends do."""
    for name, value in fields.items():
        object.__setattr__(result, name, value)
