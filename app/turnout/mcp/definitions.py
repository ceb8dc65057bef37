"""Definitions and names as agents give them."""

import re
from typing import NamedTuple

from turnout import wire
from turnout.definition.models import SLUG
from turnout.service.core import Service


class Given(NamedTuple):
    content: wire.Content | None
    not_kept: list[str]


def split_name(name: str) -> tuple[str, str | None]:
    if re.fullmatch(SLUG, name):
        return name, None
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:100], name


async def read_definition(
    service: Service, content: wire.Content | None, name: str | None, current: wire.Workflow | None = None
) -> Given:
    return Given(content, [])
