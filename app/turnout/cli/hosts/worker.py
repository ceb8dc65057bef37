"""The process behind `turnout worker`."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from functools import cache

from turnout import tasks
from turnout.cli.hosts.lifetime import Stopping, hosted_service, run_loop
from turnout.cli.hosts.logs import log_to_stderr
from turnout.cli.hosts.supervision import Parent
from turnout.errors import Invalid
from turnout.settings import Settings
from turnout.store.admin import schema
from turnout.store.connections import notifications
from turnout.store.connections.database import direct_url, open_database
from turnout.worker.imports import import_modules
from turnout.worker.process import WorkerOptions, run_worker
from turnout.worker.registration import register_tasks, register_tools
from turnout.worker.runner import Runner
from turnout.worker.tools.toolbox import Toolbox


def work_until_stopped(
    settings: Settings,
    options: WorkerOptions,
    imports: Sequence[str],
    supervised: str | None,
    address: tuple[str, int] | None,
) -> None:
    """Run a worker until it is signalled. `address` is the host and port for /health and /ready."""
    parent = Parent() if supervised else None
    if not options.workdir.is_dir():
        raise Invalid("workdir", f"TURNOUT_WORKDIR is {options.workdir}, which is not a folder.")
    import_modules(imports)
    tools = Toolbox(tasks.registered().values(), settings.mcp_config, settings.skills)
    runner = Runner(options.workdir, options.concurrency, tools)
    log_to_stderr(settings, "warning" if supervised == "run" else "info")
    with ExitStack() as stack:
        listening = None
        if address is not None:
            from turnout.api.server import listen  # Slow to import, and most workers have no port.

            listening = stack.enter_context(listen(*address))

        @cache
        def database() -> str:
            url = stack.enter_context(open_database(settings))
            # The embedded database is this account's own, so nobody else is there to migrate it.
            # The parent of a worker for one run does migrate, but perhaps not yet.
            if settings.database_url and supervised != "run":
                schema.check_schema(url)
            else:
                schema.migrate(direct_url(settings, url))
            return url

        if registered := tasks.registered():
            register_tasks(database(), registered.values())
        asyncio.run(tools.discover())
        if tools.offered:
            register_tools(database(), tools.offered)
        if parent is not None:
            parent.report_ready()
            if supervised == "run":
                options = replace(options, only_run=parent.read_run())
                if not options.only_run:
                    return
        run_loop(_work(database(), direct_url(settings, database()), runner, options, parent, listening))


async def _work(
    url: str,
    direct: str,
    runner: Runner,
    options: WorkerOptions,
    parent: Parent | None,
    listening: socket.socket | None,
) -> None:
    stopping = Stopping()
    obeying = asyncio.ensure_future(parent.obey(stopping) if parent else asyncio.Future())
    channels = [notifications.WORK, notifications.RUNS] if options.only_run else [notifications.WORK]
    async with (
        hosted_service(url, direct, channels=channels, temporary=bool(options.only_run)) as service,
        AsyncExitStack() as stack,
    ):
        if listening is not None:
            from turnout.cli.hosts.health import serving_health

            await stack.enter_async_context(serving_health(service.readiness, listening))
        await run_worker(service.store, runner, options, stopping.asked, stopping.hurried)
    obeying.cancel()
