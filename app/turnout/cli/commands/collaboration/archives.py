"""`turnout archives`"""

import sys
from pathlib import Path

import click
import msgspec

from turnout import limits
from turnout.artifacts import verifier
from turnout.cli import downloads, options
from turnout.cli.display.terminal import note, one_line, print_json

_GIB = 1024 * limits.MIB


@click.group()
def archives() -> None:
    """Export a run or a project as a ZIP, and verify one."""


@archives.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--project", metavar="NAME", help="A project with all its runs, in place of one run.")
@click.option(
    "--output", "-o", type=options.FILE, required=True, help="The file to write, or - for standard output."
)
def export(run_id: str | None, project: str | None, output: Path) -> None:
    """Save definitions, history, logs, messages and artifacts, with a manifest of their digests."""
    from turnout.cli.connection import connected  # slow to import, and `verify` does without it

    if bool(run_id) == bool(project):
        raise click.UsageError("Give either a run's id or --project NAME.")
    with connected() as server:
        client = server.client
        downloads.save(
            client.archive_project(project) if project else client.archive_run(run_id or ""), output
        )
    if str(output) != "-" and output.is_file():
        _report(output, verifier.verify(output, most_bytes=sys.maxsize))


@archives.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--digest", help="The manifest's digest at the export. It also exposes a rewritten manifest.")
@click.option(
    "--max-gib",
    type=click.IntRange(1),
    default=limits.VERIFIED_BYTES // _GIB,
    show_default=True,
    help="Refuse an archive that unpacks to more.",
)
@options.as_json
def verify(file: Path, digest: str | None, max_gib: int, as_json: bool) -> None:
    """Check an archive against its manifest, with no server. Exits with 1 if anything differs."""
    verdict = verifier.verify(file, digest, max_gib * _GIB)
    if as_json:
        print_json({"intact": verdict.intact, **msgspec.structs.asdict(verdict)})
        raise SystemExit(0 if verdict.intact else 1)
    _report(file, verdict)


def _report(file: Path, verdict: verifier.Verdict) -> None:
    if verdict.intact:
        click.echo(one_line(f"{file} is intact: {verdict.files:,} files of {verdict.subject}.", 1000))
        click.echo(f"Manifest digest: {verdict.manifest_digest}")
        return
    for how, paths in (("changed", verdict.changed), ("added", verdict.added), ("missing", verdict.missing)):
        for path in paths:
            click.echo(f"{how:8} {one_line(path)}")
    note(f"{file} is not as it was exported.")
    raise SystemExit(1)
