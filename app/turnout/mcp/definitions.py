"""Reads the workflow definitions and names that agents give, converting those in Interlock's format."""

import asyncio
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from turnout import wire
from turnout.definition.model.spec import SLUG
from turnout.definition.reading.edits import with_fields
from turnout.errors import Invalid, NotFound, Problem
from turnout.importers.interlock import convert, is_interlock
from turnout.importers.names import slug
from turnout.mcp.tool import Call, decoded
from turnout.values import Json


class Given(NamedTuple):
    """A definition ready to store. `children` are the names and texts of others that its conversion made."""

    content: wire.Content | None
    children: Sequence[tuple[str, str]] = ()
    not_kept: Sequence[str] = ()
    notes: Sequence[str] = ()


def guide() -> str:
    return files("turnout.mcp").joinpath("guide.md").read_text(encoding="utf-8")


def split_name(name: str) -> tuple[str, str | None]:
    """Split free text, as Interlock's names are, into a valid name and a title."""
    return (name, None) if re.fullmatch(SLUG, name) else (slug(name), name.strip())


async def read_definition(
    call: Call, content: wire.Content | None, name: str | None, **heading: str | None
) -> Given:
    """Convert an Interlock definition, giving it `name` and the `heading` fields. Pass any other through."""
    if not is_interlock(data := decoded(content)):
        return Given(content)
    published = await _children_on_server(call, data)
    conversion = await asyncio.to_thread(convert, data, name=name, published=published)
    *children, (_, text) = conversion.workflows
    text = await asyncio.to_thread(with_fields, text, name=name, **heading)
    return Given(text, children, conversion.changes, conversion.notes)


async def store_children(call: Call, given: Given) -> list[str]:
    """Make each child a draft, and say what became of it. A workflow that exists is never replaced."""
    notes = []
    for name, text in given.children:
        try:
            draft = await call.service.drafts.get(name)
        except NotFound:
            draft = await call.service.drafts.create(call.caller, name, content=text)
        if draft.text != text:
            notes.append(f'The child "{name}" was not stored: the different workflow of that name is used.')
        elif draft.unpublished:
            notes.append(f'The child "{name}" is stored as a draft. Publish it before what calls it.')
    return notes


async def _children_on_server(call: Call, data: Json) -> dict[str, str]:
    """Look up the name of each `workflowId` that the nodes call. A bundle brings its own, so gives none."""
    definition = data.get("definition", data.get("draft", data))
    nodes = definition.get("nodes") if isinstance(definition, dict) else None
    names, problems = {}, []
    for id in dict.fromkeys(
        node["workflowId"]
        for node in (nodes if isinstance(nodes, list) else ())
        if isinstance(node, dict) and isinstance(node.get("workflowId"), str)
    ):
        try:
            names[id] = (await call.service.workflows.get(id)).name
        except NotFound as missing:
            advice = "Create and publish the child first, and give its id or name as workflowId."
            problems.append(Problem(f"{missing.message} {advice}", "$.nodes"))
    if problems:
        raise Invalid(
            "invalid_import", "The definition calls workflows that are not on this server.", problems
        )
    return names
