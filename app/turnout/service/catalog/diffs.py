"""What changed between two versions of a workflow, or between a version and the draft."""

import asyncio
import difflib
from contextlib import suppress
from typing import Literal, NamedTuple

from turnout import limits, wire
from turnout.definition.loader import read_data
from turnout.definition.reading.edits import as_json, is_json
from turnout.errors import Invalid, TooLarge
from turnout.service.catalog.drafts import Drafts
from turnout.service.catalog.workflows import Workflows
from turnout.values import dumps

Side = int | Literal["draft"]


class _Text(NamedTuple):
    label: str
    text: str
    pins: list[str] | None = None  # what a version took from elsewhere, as comments


class Diffs:
    def __init__(self, workflows: Workflows, drafts: Drafts) -> None:
        self._workflows = workflows
        self._drafts = drafts

    async def between(
        self, workflow: str, before: Side | None = None, after: Side | None = None
    ) -> wire.Diff:
        """Compare two texts. By default: the draft or else the latest, with the version before it."""
        found = await self._workflows.get(workflow)
        after = after or ("draft" if found.has_draft and before != "draft" else found.version)
        if before is None:
            newest = found.version if after == "draft" else after - 1
            earlier = (await self._workflows.versions(found.id, 1, str(newest))).items
            before = earlier[0].version if earlier else None
        old = await self._read(found, before) if before else _Text("nothing", "", [])
        new = await self._read(found, after)
        return wire.Diff(old.label, new.label, await asyncio.to_thread(_unified, old, new))

    async def _read(self, workflow: wire.Workflow, side: Side) -> _Text:
        if side == "draft":
            return _Text(f"{workflow.name}@draft", (await self._drafts.get(workflow.id)).text)
        version = await self._workflows.version(workflow.id, side)
        pins = [f"# pinned: {child} is version {at}" for child, at in sorted(version.children.items())]
        pins += (
            f"# pinned: task {name} has {dumps(its)}" for name, its in sorted(version.task_options.items())
        )
        return _Text(f"{workflow.name}@{side}", version.text or "", pins)


def _unified(old: _Text, new: _Text) -> str:
    texts = [old.text, new.text]
    if any(map(is_json, texts)):
        # JSON may be one long line, or stand against YAML: compare the data, laid out alike.
        with suppress(Invalid):
            texts = [text and as_json(read_data(text)) for text in texts]
    sides = [text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else [] for text in texts]
    if max(map(len, sides)) > limits.DIFF_LINES:
        raise TooLarge("limit_exceeded", f"A diff compares texts of at most {limits.DIFF_LINES:,} lines.")
    if old.pins is not None and new.pins is not None:
        sides = [sides[0] + old.pins, sides[1] + new.pins]
    changes = difflib.unified_diff(sides[0], sides[1], old.label, new.label, lineterm="")
    return "".join(f"{line}\n" for line in changes)
