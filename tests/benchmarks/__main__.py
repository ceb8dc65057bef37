"""uv run --group benchmarks python -m tests.benchmarks"""

import json
import signal
import sys
import time

import click

from tests.benchmarks import report, tuning
from tests.benchmarks.forking import Failed
from tests.benchmarks.lab import open_lab
from tests.benchmarks.settings import CHOSEN
from tests.benchmarks.targets import PEERS
from tests.benchmarks.workloads import TUNED, WORKLOADS


def _system_names(context, parameter, given):
    choice = click.Choice(list(CHOSEN))
    return given and [choice.convert(name.strip(), parameter, context) for name in given.split(",")]


@click.command(
    epilog=f"Workloads: {', '.join(WORKLOADS)}. With none named, all but soak.\n\n"
    "goals stands for the main ones, with only the peers that their targets name."
)
@click.argument("names", nargs=-1, type=click.Choice(list(WORKLOADS)), metavar="[WORKLOAD]...")
@click.option("--systems", callback=_system_names, metavar="A,B", help=f"Some of {', '.join(CHOSEN)}.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Multiplies every size.")
@click.option("--json", "json_file", type=click.File("w", lazy=False), help="Also write every round here.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False),
    help="Keep Postgres's data here, so that the next command finds the million-run database built.",
)
@click.option("--tune", is_flag=True, help="Try other settings for the peers, and print the best.")
def main(names, systems, rounds, scale, json_file, folder, tune):
    """Measure Turnout and its peers, in turns, on one Postgres. Exits 1 if a measurement fails."""
    workloads = [WORKLOADS[name] for name in names] or [
        each for each in WORKLOADS.values() if each.by_default
    ]
    systems = systems or list(PEERS if tune else CHOSEN)
    cases = list(dict.fromkeys(case for each in workloads for case in each.cases if case.system in systems))
    if tune:
        cases = [case for case in TUNED if case in cases]
    if sys.version_info < (3, 12) and any(case.system == "oban" for case in cases):
        click.echo("Oban is left out, as it needs Python 3.12. Use `uv run --python 3.12`.", err=True)
        cases = [case for case in cases if case.system != "oban"]
    if not cases:
        raise click.UsageError(
            f"These systems have nothing to {'tune' if tune else 'run'} in these workloads."
        )
    with open_lab(folder, scale) as lab:
        machine = f"{report.describe_machine(lab.url)} Sizes are scaled by {scale:g}."
        if tune:
            table, failed = tuning.tune(lab, cases)
            click.echo(f"{machine}\n\n{table}")
        else:
            results, failed = _measure(lab, cases, rounds)
            targets = dict.fromkeys(target for workload in workloads for target in workload.targets)
            sections = [
                machine,
                report.targets_table(results, targets),
                report.details_table(results),
                report.settings_table(cases),
            ]
            click.echo("\n\n".join(sections))
            if json_file:
                json.dump(report.record(machine, results, cases, failed), json_file, indent=2)
    if failed:
        raise click.ClickException(f"These failed, for the causes above: {'; '.join(failed)}.")


def _measure(lab, cases, rounds):
    """Each round takes every case in turn, so that a slow spell of the machine falls on all alike."""
    results, failed = report.Results(), []
    for round in range(1, rounds + 1):
        for case in cases:
            if (case.once and round > 1) or str(case) in failed:
                continue
            began = time.monotonic()
            try:
                figures = lab.measure(case)
            except Failed:
                failed.append(str(case))
                figures = []
            results.add(case.system, figures)
            said = ", ".join(f"{report.number(figure.value)} {figure.unit}" for figure in figures[:4])
            click.echo(
                f"Round {round}, {case}: {said or 'failed'} ({time.monotonic() - began:.0f} s)", err=True
            )
    return results, failed


# As for Ctrl-C, each process then stops the servers and workers that it started.
signal.signal(signal.SIGTERM, signal.default_int_handler)
main()
