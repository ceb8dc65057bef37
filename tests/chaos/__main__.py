"""`python -m tests.chaos`: see docs/reliability.md."""

import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import click
import msgspec
import uvloop

from tests.chaos import checks, faults, ledger, report, sabotage
from tests.chaos.cluster import FAKETIME
from tests.chaos.storm import Storm


@click.command()
@click.option("--seed", default=1, show_default=True, help="Chooses the runs and the faults.")
@click.option(
    "--steps", default=100_000, show_default=True, type=click.IntRange(0), help="At least this many."
)
@click.option("--faults", "count", default=240, show_default=True, type=click.IntRange(0))
@click.option("--without", type=click.Choice(list(sabotage.SAFEGUARDS)), help="Take out this safeguard.")
@click.option("--keep", is_flag=True, help="Keep the ledger, the logs and the database, even of a sound run.")
def main(seed, steps, count, without, keep):
    """Run mixed workflows on a private cluster under faults, and check every guarantee."""
    if FAKETIME is None:
        raise click.ClickException("The wrong clocks need libfaketime: apt-get install libfaketime")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Postgres must not be left running.
    folder = Path(tempfile.mkdtemp(prefix="turnout-chaos-"))
    os.environ[ledger.VARIABLE] = str(folder / "ledger.jsonl")
    os.environ[sabotage.VARIABLE] = without or ""
    ledger.path().touch()
    click.echo(f"Seed {seed}, in {folder}")

    planned, began = faults.plan(random.Random(seed), count, steps), time.monotonic()
    storm = Storm(folder, seed, steps, planned)
    stored = uvloop.run(storm.run())
    (folder / "faults.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(planned))
    noted = ledger.read()
    breaches = checks.check(noted, stored)
    totals = report.totals(noted, stored, planned, time.monotonic() - began)
    commits = report.commits(storm.relays)
    for part in (
        totals,
        commits,
        report.tracebacks(folder),
        report.recovery(planned),
        report.verdict(breaches),
    ):
        click.echo("\n" + "\n".join(part))
    failed = any(breaches.values())
    if not (failed or keep):
        shutil.rmtree(folder)
    sys.exit(failed)


if __name__ == "__main__":
    main()
