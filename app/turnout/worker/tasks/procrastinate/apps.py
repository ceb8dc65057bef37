"""Find the Procrastinate apps that a task process has imported, and register their tasks."""

import asyncio
import gc
import logging
import os
from collections.abc import Iterator

from asgiref.sync import SyncToAsync
from procrastinate import App
from procrastinate.connector import BaseAsyncConnector

from turnout import hooks, tasks
from turnout.errors import Invalid
from turnout.worker.failures import summary
from turnout.worker.tasks.imports import import_modules
from turnout.worker.tasks.procrastinate.adapter import Adapter, TheirTask

_NAMES_SHOWN = 10


def adopt_apps() -> list[str]:
    """Register each app's tasks under their names and aliases. Return what the user should be told."""
    apps: list[App] = []
    # An app's `import_paths` may make more apps.
    while found := [app for app in _all_apps() if app not in apps]:
        apps += found
        import_modules(path for app in found for path in app.import_paths)
    notices: list[str] = []
    own = set(tasks.registered())
    for app in apps:
        if theirs := {name: task for name, task in app.tasks.items() if _is_users(task, app)}:
            adopted = {name: task for name, task in theirs.items() if name not in own}
            for name, task in adopted.items():
                Adapter(app, task).register(name)
            _keep_open(app)
            notices += _notices(app, theirs, adopted)
    return notices


def _all_apps() -> list[App]:
    """Apps have no registry, and one need not be any module's attribute."""
    gc.collect()
    return [each for each in gc.get_objects() if issubclass(type(each), App)]


def _is_users(task: TheirTask, app: App) -> bool:
    package = str(getattr(task.func, "__module__", "")).partition(".")[0]
    return task.blueprint is app and package != "procrastinate"


def _keep_open(app: App) -> None:
    """Have the app open while tasks run, as in its own worker, so that they can defer others."""
    loop: asyncio.AbstractEventLoop

    @hooks.on_startup
    async def open_app() -> None:
        nonlocal loop
        loop = asyncio.get_running_loop()
        # The pool's exception says only that it timed out. The cause is in its log, which is silenced.
        pool_log = logging.getLogger("psycopg.pool")
        level = pool_log.level
        pool_log.setLevel(logging.WARNING)
        try:
            if isinstance(app.connector, BaseAsyncConnector):
                await app.open_async()
            elif getattr(app.connector, "_engine", None) is None:  # SQLAlchemy's would replace the user's
                app.open()
        except Exception as error:
            message = (
                f"The Procrastinate app cannot connect to its database. {summary(error.__cause__ or error)}"
            )
            raise Invalid("startup_failed", message) from error
        finally:
            pool_log.setLevel(level)

    @hooks.on_shutdown
    async def close_app() -> None:
        if isinstance(app.connector, BaseAsyncConnector):
            await app.close_async()
        else:
            app.close()

    @hooks.middleware
    def defer_on_the_loop(attempt: hooks.Attempt) -> Iterator[None]:
        """A sync `defer()` goes through asgiref, which would use the app's pool from a loop of its own."""
        if not attempt.is_async:
            SyncToAsync.threadlocal.main_event_loop = loop
            SyncToAsync.threadlocal.main_event_loop_pid = os.getpid()
        yield


def _notices(app: App, theirs: dict[str, TheirTask], adopted: dict[str, TheirTask]) -> Iterator[str]:
    count = len(set(adopted.values()))
    yield (
        f"Took {count} task{'' if count == 1 else 's'} from a Procrastinate app. "
        "Jobs that are deferred through that app still need its own worker."
    )
    locked = {task.name for task in adopted.values() if task.lock or task.queueing_lock}
    periodic = {each.task.name for each in app.periodic_registry.periodic_tasks.values()}
    left_out = {
        "Procrastinate's locks are not carried over, so these may run side by side": locked,
        "Procrastinate's schedules are not carried over, so only its own worker starts these": periodic,
        "Procrastinate's worker_middleware is not run": set(
            map(hooks.name_of, app.worker_defaults.get("worker_middleware", ()))
        ),
        "A @turnout.task has the same name, and is run in place of these": theirs.keys() - adopted.keys(),
    }
    for what, names in left_out.items():
        if names:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            yield f"{what}: {', '.join(sorted(names)[:_NAMES_SHOWN])}{more}."
