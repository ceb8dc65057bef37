"""`turnout run`"""

import os
import time
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

import click

from turnout.cli import options
from turnout.cli.connection import Connection, connect
from turnout.cli.display.reports import mention_kept_draft
from turnout.cli.display.terminal import note
from turnout.cli.display.watch import watch_or_report
from turnout.errors import NotFound
from turnout.files import SUFFIXES, WorkflowFiles, data_files
from turnout.settings import Settings, shipped


def _moment(_context: click.Context, _option: click.Parameter, given: str | None) -> datetime | None:
    if given is None:
        return None
    from turnout.definition.scalars import instant, seconds

    try:
        return datetime.fromtimestamp(
            time.time() + seconds(given[1:]) if given[:1] == "+" else instant(given), UTC
        )
    except ValueError as error:
        raise click.BadParameter(f"{error}. A time from now is written as +2h.") from None


@click.command()
@click.argument("workflow", metavar="FILE|NAME", required=False)
@click.option("--task", metavar="NAME", help="Run a task by itself, in place of a workflow.")
@click.option(
    "--input", "given", default="{}", metavar="JSON|@FILE|-", help="The run's input.  [default: {}]"
)
@options.detach
@options.start_key
@options.priority
@click.option(
    "--start-at",
    metavar="TIME|+DURATION",
    callback=_moment,
    help="Such as 2030-01-31T09:00Z, or +2h from now.",
)
@click.option("--after", multiple=True, metavar="ID", help="Begin once this run has completed. Repeatable.")
@click.option("--project", metavar="NAME", help="The project that the run belongs to.")
@options.labels
@options.imports
@click.option("--json", "as_json", is_flag=True, help="Print the whole run, and not only its output.")
def run(
    workflow: str | None,
    task: str | None,
    given: str,
    detach: bool,
    key: str | None,
    priority: int,
    start_at: datetime | None,
    after: tuple[str, ...],
    project: str | None,
    labels: dict[str, str],
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run a workflow or a task, show its progress and print its output.

    A FILE is published first, and its scripts run in this folder, if the server is on this machine.
    A NAME (or NAME@3) is a published workflow, or else an example that ships with Turnout. It sees
    this folder as run.cwd. With no server running, one is started for as long as the run takes.
    """
    if bool(workflow) == bool(task):
        raise click.UsageError("Give either a workflow's FILE or NAME, or --task NAME.")
    run_input = options.read_value(given, "--input")
    bundle = _bundle(workflow) if workflow else None
    server = connect(to_work=True, imports=imports)
    name, version = "", None
    if workflow:
        name, version = _publish(bundle, server) if bundle else _find(workflow, server)
    folder: Path | None = Settings.from_environment().workdir
    if server.work_on and not str(folder).isprintable():
        folder = None  # JSON may not hold its name, and the command's own worker is there already.
    started = server.client.start(
        name,
        run_input,
        task=task,
        version=version,
        key=key,
        priority=priority,
        labels=labels,
        start_at=start_at,
        project=project,
        after=after,
        cwd=folder,
        in_cwd=folder is not None and (bundle is not None or "/" in (workflow or "")),
    )
    watch_or_report(server, started, started.id, watch=not detach, as_json=as_json)


def examples() -> dict[str, Path]:
    """Return the files of the example workflows that ship with Turnout, by name."""
    return {path.stem: path for path in data_files(shipped("workflows"))}


def _bundle(workflow: str) -> WorkflowFiles | None:
    """Load and check the file before any server starts. Return None for a name or an example."""
    path = Path(workflow)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 - Path.exists raises on a long name
        return WorkflowFiles([path])
    is_example = path.parent == Path("workflows") and path.stem in examples()
    if ("/" in workflow or path.suffix in SUFFIXES) and not is_example:
        raise NotFound("not_found", f"There is no workflow file at {workflow}.")
    return None


def _publish(bundle: WorkflowFiles, server: Connection) -> tuple[str, int]:
    published = server.publish(bundle)
    for each in published:
        if each.created:
            note(f"Published {each.name}@{each.version}")
        mention_kept_draft(each)
    return published[-1].name, published[-1].version


def _find(workflow: str, server: Connection) -> tuple[str, int | None]:
    shipped = examples()
    if "/" in workflow:
        return _publish(WorkflowFiles([shipped[Path(workflow).stem]]), server)
    name, version = options.split_version(workflow)
    try:
        return server.client.get_workflow(name).name, version
    except NotFound as missing:
        # A renamed workflow is the user's own, so an example must not run in its place.
        if missing.code == "workflow_renamed":
            raise
        if workflow in shipped:
            return _publish(WorkflowFiles([shipped[workflow]]), server)
    close = get_close_matches(
        name, [*shipped, *(each.name for each in server.client.workflows(limit=1000))], 1
    )
    advice = f'Did you mean "{close[0]}"?' if close else f"The examples are: {', '.join(shipped)}."
    raise NotFound("not_found", f'"{workflow}" is not a file, a published workflow or an example. {advice}')
