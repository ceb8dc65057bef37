"""`turnout artifacts`"""

from pathlib import Path
from typing import IO

import click

from turnout.cli import downloads, options
from turnout.cli.connection import connect
from turnout.cli.display.reports import print_list, print_result
from turnout.cli.worker_access import download, in_script
from turnout.errors import NotFound


@click.group()
def artifacts() -> None:
    """List, fetch and attach the files that steps leave."""


@artifacts.command("list")
@click.argument("id", metavar="[RUN|STEP]", required=False)
@click.option("--commit", help="Only those about this commit, by its full id.")
@click.option("--name", help="Only those with this name.")
@options.limit
@options.as_json
def list_(id: str | None, commit: str | None, name: str | None, limit: int, as_json: bool) -> None:
    """List the artifacts of a step, or of a run with its descendants, newest first."""
    found = list(connect().client.artifacts(**_owner(id), commit=commit, name=name, limit=limit))
    rows = ((one.name, f"{one.size:,}", one.node, one.attempt, one.digest) for one in found)
    print_list(
        found, ["NAME", "BYTES", "NODE", "ATTEMPT", "DIGEST"], rows, "No artifacts found.", as_json, limit
    )


@artifacts.command()
@click.argument("id", metavar="DIGEST|RUN|STEP")
@click.argument("name", required=False)
@downloads.output
def get(id: str, name: str | None, output: Path | None) -> None:
    """Print an artifact: by its digest, or the newest with this NAME in a run or a step."""
    if name is None and "-" in id:
        raise click.UsageError("After a run or a step, give the artifact's name.")
    if in_script():
        downloads.save(download(id, name), output)
        return
    client = connect().client
    if name is not None:
        if not (found := list(client.artifacts(**_owner(id), name=name, limit=1))):
            advice = f"`turnout artifacts list {id}` shows what it has."
            raise NotFound("artifact_not_found", f'{id} has no artifact named "{name}". {advice}')
        id = found[0].digest
    downloads.save(client.download(id), output)


@artifacts.command()
@click.argument("step_id", metavar="STEP")
@downloads.output
def diff(step_id: str, output: Path | None) -> None:
    """Print the diff from the base to the commit that a step saw."""
    client = connect().client
    downloads.save(client.download(client.get_diff(step_id).digest), output)


@artifacts.command()
@click.argument("work_id", metavar="WORK")
@click.argument("file", type=click.File("rb"))
@click.option("--token", required=True, help="The claim's token.")
@click.option("--name", help="By default, the file's own.")
@click.option("--media-type", help="By default, guessed from the name.")
@click.option("--commit", help="The commit that the file is about.")
@options.as_json
def attach(
    work_id: str,
    file: IO[bytes],
    token: str,
    name: str | None,
    media_type: str | None,
    commit: str | None,
    as_json: bool,
) -> None:
    """Attach a file, or - for standard input, to work that you hold, and print its digest."""
    if name is None and file.name == "<stdin>":
        raise click.UsageError("Give standard input a --name.")
    artifact = connect().client.attach(
        work_id, token, name or Path(file.name).name, file, media_type=media_type, commit=commit
    )
    print_result(artifact, artifact.digest, as_json)


def _owner(id: str | None) -> dict[str, str | None]:
    return {"step" if id and "." in id else "run": id}
