"""`turnout runs usage`"""

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.terminal import note, print_json, print_table
from turnout.wire import RunUsage, Spending, amounts

_FIGURES = ["ATTEMPTS", "INPUT", "CACHED", "OUTPUT", "COST"]


@click.command()
@options.run_id
@options.as_json
def usage(run_id: str, as_json: bool) -> None:
    """List the tokens and cost of a run and its descendants, by model and by node."""
    with connect() as server:
        used = server.client.usage(run_id)
    if as_json:
        print_json(used)
    elif not used.total.attempts:
        note("No agent attempt has ended in this run.")
    else:
        print_table(
            ["MODEL", *_FIGURES], ([one.model or "unknown", *_figures(one)] for one in used.models), empty=""
        )
        click.echo()
        print_table(
            ["WORKFLOW", "NODE", *_FIGURES],
            ([one.workflow, one.node, *_figures(one)] for one in used.nodes),
            empty="",
        )
        click.echo(f"\nIn all: {amounts.summary(used.total, used.limits)}")


def _figures(spent: Spending) -> list[object]:
    counts = (spent.input_tokens, spent.cached_tokens, spent.output_tokens)
    return [spent.attempts, *map(amounts.tokens, counts), amounts.cost(spent.cost_usd)]


def usage_facts(used: RunUsage) -> dict[str, str | None]:
    models = [
        f"{one.model or 'unknown'}: tokens {amounts.tokens(one.tokens)}, cost {amounts.cost(one.cost_usd)}"
        for one in used.models
    ]
    return {
        "Usage": amounts.summary(used.total, used.limits) if used.total.attempts else None,
        "Models": "\n".join(models) if any(one.model for one in used.models) else None,
    }
