"""`turnout workflows`"""

import io
from pathlib import Path

import click

from turnout.cli import options
from turnout.cli.connection import connect
from turnout.cli.terminal import dim, moment, note, one_line, print_json, print_table, safe
from turnout.errors import Invalid

_files = click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)


@click.group()
def workflows() -> None:
    """Check, publish and read workflows."""


@workflows.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """List the published workflows."""
    with connect() as server:
        found = list(server.client.workflows())
    if as_json:
        print_json(found)
        return
    print_table(
        ["NAME", "VERSION", "UPDATED", "ABOUT"],
        (
            [
                each.name,
                each.version,
                moment(each.updated_at),
                one_line(each.title or each.description or "", 60),
            ]
            for each in found
        ),
        empty="Nothing is published yet. Publish a file with `turnout workflows publish FILE`.",
    )


@workflows.command()
@click.argument("name", metavar="NAME[@VERSION]")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Print a published definition, as YAML that can be published again."""
    from ruamel.yaml import YAML

    name, number = options.split_version(name)
    with connect() as server:
        version = server.client.get_version(name, number or server.client.get_workflow(name).version)
    if as_json:
        print_json(version)
        return
    pins = "".join(f"; {child} is version {pinned}" for child, pinned in version.children.items())
    about = f"Version {version.version}, published {moment(version.published_at)} by {version.published_by}"
    click.echo(dim(f"# {one_line(about + pins, 1000)}"))
    yaml, text = YAML(), io.StringIO()
    yaml.width = 100_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        str,
        lambda representer, value: representer.represent_scalar(
            "tag:yaml.org,2002:str",
            value,
            # Only inside double quotes are the escapes that `safe` writes read back.
            style='"' if safe(value) != value else "|" if "\n" in value else None,
        ),
    )
    yaml.dump(version.definition, text)
    click.echo(safe(text.getvalue()), nl=False)


@workflows.command()
@_files
@options.as_json
def validate(paths: tuple[Path, ...], as_json: bool) -> None:
    """Check files or folders, and the children found beside them. Needs no server."""
    from turnout.cli.files import Bundle

    try:
        bundle = Bundle(paths)
    except Invalid as error:
        if as_json:
            print_json({"valid": False, "problems": error.problems})
        else:
            note("\n".join(map(str, error.problems)))
        raise SystemExit(1) from None
    for file, child in bundle.absent_children():
        note(
            str(
                file.loaded.problem_at_child(child, f'note: "{child}" must be published before this file is.')
            )
        )
    if as_json:
        print_json({"valid": True, "problems": []})
        return
    for file in bundle.files:
        click.echo(safe(f"{file.path}: {file.name} is valid."))


@workflows.command()
@_files
@options.as_json
def publish(paths: tuple[Path, ...], as_json: bool) -> None:
    """Publish files or folders, and first the children found beside them.

    All are checked before any is published.
    """
    from turnout.cli.files import Bundle

    bundle = Bundle(paths)
    with connect() as server:
        published = bundle.publish(server.client)
    if as_json:
        print_json(published)
        return
    for each in published:
        click.echo(safe(f"{each.name}@{each.version} {'published' if each.created else 'unchanged'}"))
