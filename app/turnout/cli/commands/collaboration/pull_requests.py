"""`turnout prs`"""

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.reports import print_list, print_result
from turnout.cli.display.terminal import moment, safe
from turnout.definition.model.pull_requests import pull_request
from turnout.wire.projects import PullRequestLink

_run_id = click.argument("run_id", metavar="RUN")
_reference = click.argument("reference", metavar="URL|OWNER/NAME#NUMBER")


@click.group()
def prs() -> None:
    """Find the runs of a pull request, and assign one to a run."""


@prs.command()
@click.argument("reference", metavar="URL|OWNER/NAME#NUMBER|NUMBER")
@options.as_json
def find(reference: str, as_json: bool) -> None:
    """List the runs of a pull request, newest first. A bare number is looked for in every repository."""
    try:
        bare = reference.removeprefix("#")
        repository, number = (None, int(bare)) if bare.isdecimal() else pull_request(reference)[:2]
    except ValueError as error:
        raise click.UsageError(safe(f"{error}.")) from None
    found = list(connect().client.pull_requests(repository, number))
    _show(found, as_json, "No run names that pull request.")


@prs.command("list")
@_run_id
@options.as_json
def list_(run_id: str, as_json: bool) -> None:
    """List the pull requests of a run."""
    _show(list(connect().client.pull_requests(run=run_id)), as_json, "This run names no pull request.")


@prs.command()
@_run_id
@_reference
@options.as_json
def assign(run_id: str, reference: str, as_json: bool) -> None:
    """Record that a run belongs to a pull request."""
    link = connect().client.assign_pull_request(run_id, reference)
    print_result(link, f"Run {link.run.id} belongs to {link.repository}#{link.number}.", as_json)


@prs.command()
@_run_id
@_reference
def unassign(run_id: str, reference: str) -> None:
    """Undo an assignment."""
    connect().client.unassign_pull_request(run_id, reference)


def _show(links: list[PullRequestLink], as_json: bool, empty: str) -> None:
    rows = (
        (f"{to.repository}#{to.number}", to.run.id, to.run.workflow, to.run.status, moment(to.run.created_at))
        for to in links
    )
    print_list(links, ["PULL REQUEST", "RUN", "WORKFLOW", "STATUS", "STARTED"], rows, empty, as_json)
