"""A person's turn in a team, taken in a terminal."""

from collections.abc import Iterator
from typing import Any

import click
import msgspec
from msgspec import Struct

from turnout.cli.commands.work import forms
from turnout.cli.display.reports import message_text
from turnout.cli.display.terminal import one_line
from turnout.values import Json
from turnout.wire import Work


class _Said(Struct, frozen=True):
    number: int
    room: str
    sender: str
    text: str
    mentions: tuple[str, ...]


class _Room(Struct):
    members: list[str]
    tail: list[_Said]


class Turn(Struct):
    task: Any
    member: str
    woken_by: list[_Said]
    rooms: dict[str, _Room]

    def print_messages(self) -> None:
        seen = {*self.woken_by, *(said for room in self.rooms.values() for said in room.tail)}
        for said in sorted(seen, key=lambda said: said.number):
            aside = "woke you" if said in self.woken_by else ""
            click.echo(
                message_text(said.number, said.sender, said.room, said.mentions, said.text, aside), err=True
            )

    def fill_in(self, schema: Json, earlier: dict[str, Json]) -> dict[str, Json]:
        form = {**schema, "properties": {"result": schema["properties"]["result"]}}
        answer = forms.fill_in(form, earlier)
        posts = list(self._ask_for_posts())
        return answer | {"posts": posts} if posts else answer

    def _ask_for_posts(self) -> Iterator[Json]:
        for name, room in self.rooms.items():
            if text := _ask(f"Post in #{name} (optional)"):
                others = ", ".join(one for one in room.members if one != self.member)
                named = _ask(f"Who should take a turn on it ({others}; optional)") if others else ""
                mentions = named.replace(",", " ").replace("@", " ").split()
                yield {"room": name, "text": text, "mentions": mentions}


def turn_of(work: Work) -> Turn | None:
    """Read the work as a turn in a team. Return None for other work, or for a member who is in no room."""
    fields = work.output_schema.get("properties", {}) if isinstance(work.output_schema, dict) else {}
    try:
        return msgspec.convert(work.input, Turn) if fields.keys() == {"result", "posts"} else None
    except msgspec.ValidationError:
        return None


def _ask(question: str) -> str:
    return str(click.prompt(one_line(question, 1000), default="", show_default=False, err=True)).strip()
