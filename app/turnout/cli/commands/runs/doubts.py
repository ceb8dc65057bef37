"""`turnout runs in-doubt` and `turnout runs resolve`"""

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.reports import print_result
from turnout.cli.display.terminal import moment, note, one_line, print_json, print_table
from turnout.cli.display.watch import watch_to_the_end


@click.command("in-doubt")
@click.argument("run_id", metavar="[ID]", required=False)
@options.limit
@options.as_json
def in_doubt(run_id: str | None, limit: int, as_json: bool) -> None:
    """List steps that were cut short, and may have had their effect. With ID, those in that run's tree."""
    with connect() as server:
        found = list(server.client.in_doubt(run_id, limit=limit))
    if as_json:
        print_json(found)
        return
    rows = (
        [
            run.step_in_doubt,
            run.workflow,
            moment(run.ended_at or run.created_at),
            one_line(f"{run.error.node}: {run.error.message}") if run.error else "It was cancelled.",
        ]
        for run in found
    )
    print_table(["STEP", "WORKFLOW", "SINCE", "CAUSE"], rows, empty="No step is in doubt.")
    options.mention_limit(found, limit)


@click.command()
@click.argument("step_id", metavar="STEP")
@click.option("--done", metavar="JSON|@FILE|-", help="It had its effect. Go on with this as its result.")
@click.option("--repeat", is_flag=True, help="Run it again.")
@click.option("--dismiss", is_flag=True, help="Leave it failed.")
@click.option("--watch", is_flag=True, help="Then show its run's progress, and print the output.")
@options.imports
@options.as_json
def resolve(
    step_id: str,
    done: str | None,
    repeat: bool,
    dismiss: bool,
    watch: bool,
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say what became of a step in doubt. Its run goes on, unless something else holds it up."""
    if (done is not None) + repeat + dismiss != 1:
        raise click.UsageError("Give one of --done JSON, --repeat and --dismiss.")
    output = None if done is None else options.read_value(done, "--done")
    with connect(to_work=watch, imports=imports) as server:
        if done is None:
            run = server.client.resolve(step_id, "repeat" if repeat else "dismissed")
        else:
            run = server.client.resolve(step_id, "done", output)
        if watch:
            watch_to_the_end(server, run, as_json=as_json)
            return
        print_result(run, f"Resolved {step_id}. Run {run.id}: {run.status}", as_json)
        if not run.ended:
            server.mention_if_unattended(run.id)
        elif run.error and not dismiss:
            note(f"It cannot go on yet: {one_line(run.error.message)}")


COMMANDS = (in_doubt, resolve)
