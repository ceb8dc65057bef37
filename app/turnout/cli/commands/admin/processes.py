"""`turnout serve`, `turnout worker` and `turnout migrate`"""

import click

from turnout import limits
from turnout.cli import options
from turnout.settings import DEFAULT_PORT, Settings

_queues = click.option(
    "--queue",
    "queues",
    multiple=True,
    metavar="NAME",
    help="A queue to serve; repeatable.  [default: default, and the queues of its tasks]",
)
_concurrency = click.option(
    "--concurrency",
    type=click.IntRange(1, 10_000),
    default=16,
    show_default=True,
    metavar="N",
    help="How many steps run at once.",
)
_processes = click.option(
    "--processes",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    metavar="N",
    help="How many processes share the tasks, to use more cores.",
)
_reload = click.option("--reload", is_flag=True, help="Restart the tasks when their code changes.")
_grace = click.option(
    "--grace",
    type=options.Number(0),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long running steps get to finish after SIGTERM or Ctrl-C.",
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, metavar="PORT"
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A host name that callers use for this server; repeatable. Addresses and localhost always work.",
)
@click.option("--no-worker", is_flag=True, help="Leave script, task and http nodes to `turnout worker`.")
@options.imports
@_queues
@_concurrency
@_processes
@_reload
@_grace
def serve(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    no_worker: bool,
    imports: tuple[str, ...],
    queues: tuple[str, ...],
    concurrency: int,
    processes: int,
    reload: bool,
    grace: float,
) -> None:
    """Start the database, the API and a worker.

    With no TURNOUT_DATABASE_URL, the database is an embedded Postgres in the data folder.
    """
    from turnout.cli.hosts.server import serve_until_stopped

    worker = [
        *(f"--import={name}" for name in imports),
        *(f"--queue={name}" for name in queues),
        f"--concurrency={concurrency}",
        f"--processes={processes}",
        f"--grace={grace}",
        *(["--reload"] if reload else []),
    ]
    serve_until_stopped(Settings.from_environment(), host, port, allowed_hosts, None if no_worker else worker)


@click.command()
@options.imports
@_queues
@_concurrency
@_processes
@_reload
@click.option(
    "--lease",
    type=options.Number(1, limits.LEASE_SECONDS),
    default=20,
    show_default=True,
    envvar="TURNOUT_WORKER_LEASE",
    metavar="SECONDS",
    help="How long after this worker's last sign of life its steps count as lost.",
)
@_grace
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Answer /health and /ready on this port.  [default: none]",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address for --port.")
@click.option("--supervised", type=click.Choice(["queues", "run"]), hidden=True)
def worker(
    imports: tuple[str, ...],
    queues: tuple[str, ...],
    concurrency: int,
    processes: int,
    reload: bool,
    lease: float,
    grace: float,
    port: int | None,
    host: str,
    supervised: str | None,
) -> None:
    """Run script, task and http nodes.

    SIGTERM or Ctrl-C lets the running steps finish, and takes no more. A second one stops them.
    """
    from turnout.cli.hosts.worker import Code, work_until_stopped
    from turnout.worker.process import WorkerOptions

    settings = Settings.from_environment()
    chosen = WorkerOptions(settings.workdir, queues, concurrency, lease, grace)
    code = Code(imports, processes, reload)
    work_until_stopped(settings, chosen, code, supervised, None if port is None else (host, port))


@click.command()
def migrate() -> None:
    """Bring the database's schema up to date."""
    from turnout.cli.display.terminal import note
    from turnout.store.admin import schema
    from turnout.store.connections.database import direct_url, open_database

    settings = Settings.from_environment()
    with open_database(settings) as url:
        schema.migrate(direct_url(settings, url))
    note(f"The schema is up to date, at revision {schema.revisions()[-1]}.")
