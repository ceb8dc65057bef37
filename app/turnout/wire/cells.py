"""Cells, and the catalog of what they can call."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from turnout import limits
from turnout.wire.basics import Labels, Name, Priority, Request


class StartCell(Request, frozen=True):
    """`code` is the body of an async Python function, which sees `input`. With none, nothing is run."""

    code: Annotated[str, Meta(max_length=limits.CELL_CODE_CHARS)] | None = None
    input: Any = None
    key: Name | None = None
    priority: Priority = 0
    labels: Labels = {}


class CatalogEntry(Struct):
    """`available` is false while no running worker serves the tool, so that a call would wait."""

    name: str
    signature: str
    description: str | None
    approval: Literal["allow", "ask"]
    available: bool


class Catalog(Struct):
    """What the caller's cells may call. `text` is all of it as Python, to read."""

    tools: list[CatalogEntry]
    text: str
