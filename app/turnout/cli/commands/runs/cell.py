"""`turnout cell`"""

import json
from pathlib import Path

import click

from turnout import limits
from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.display.terminal import print_json, safe
from turnout.cli.display.watch import watch_or_report
from turnout.errors import Invalid, TooLarge
from turnout.files import read_file


@click.command()
@click.argument("file", required=False, type=click.Path(allow_dash=True, path_type=Path))
@click.option("-c", "--code", help="The code itself, in place of a file.")
@click.option(
    "--input", "given", default="null", metavar="JSON|@FILE|-", help="What the code sees as `input`."
)
@click.option("--search", metavar="WORDS", help="List only the tools that have these words.")
@options.detach
@options.start_key
@options.labels
@options.imports
@options.as_json
def cell(
    file: Path | None,
    code: str | None,
    given: str,
    search: str | None,
    detach: bool,
    key: str | None,
    labels: dict[str, str],
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run Python that calls tools, and print what it returns.

    The code is the body of an async function, from FILE, from standard input (-) or from --code.
    With none, this prints the catalog of tools and runs nothing.
    """
    if file is not None and code is not None:
        raise click.UsageError("Give either a FILE or --code.")
    if file == Path("-") and given == "-":
        raise click.UsageError("Standard input can carry the code or the input, but not both.")
    code = code if file is None else _read(file)
    if code is not None and len(code) > limits.CELL_CODE_CHARS:
        raise TooLarge("limit_exceeded", f"A cell's code has at most {limits.CELL_CODE_CHARS:,} characters.")
    cell_input = options.read_value(given, "--input")
    server = connect(to_work=True, imports=imports)
    if code is not None:
        run = server.client.cell(code, cell_input, key=key, labels=labels, wait=0)
        watch_or_report(server, run, run.id, watch=not detach, as_json=as_json)
    elif as_json:
        print_json(server.client.catalog(search=search))
    else:
        click.echo(safe(server.client.catalog(search=search).text))


def _read(file: Path) -> str:
    from_stdin = file == Path("-")
    content = options.read_stdin() if from_stdin else read_file(file)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError:
        message = f"{'Standard input' if from_stdin else file} is not UTF-8 text. Save it as UTF-8."
        raise Invalid("unreadable_file", message) from None
