"""The calls of `AsyncClient` that read, draft, publish, compare, export and import workflows."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from pathlib import Path
from typing import Literal

from turnout import values, wire
from turnout.client.calls import Calls
from turnout.client.transport import Query, segment
from turnout.values import Json
from turnout.wire import Draft, Page, Published

Source = Path | str | bytes | Mapping[str, Json]
Side = int | Literal["draft"]


class Workflows(Calls):
    def workflows(
        self, *, search: str | None = None, archived: bool = False, limit: int | None = None
    ) -> AsyncGenerator[wire.Workflow, None]:
        """`search` keeps those whose name, title or description has each of its words."""
        query = {"search": search, "archived": "true" if archived else None}
        return self._items("/v1/workflows", Page[wire.Workflow], query, limit)

    def tasks(self, *, limit: int | None = None) -> AsyncGenerator[wire.Task, None]:
        """The tasks that workers and `enqueue` have registered."""
        return self._items("/v1/tasks", Page[wire.Task], {}, limit)

    async def get_workflow(self, workflow: str) -> wire.Workflow:
        """A workflow, by name or id, with its latest definition."""
        return await self._http.call("GET", _path(workflow), wire.Workflow)

    def versions(self, workflow: str) -> AsyncGenerator[wire.Version, None]:
        return self._items(f"{_path(workflow)}/versions", Page[wire.Version], {})

    async def get_version(self, workflow: str, version: int) -> wire.Version:
        path = f"{_path(workflow)}/versions/{version:d}"
        return await self._http.call("GET", path, wire.Version)

    async def publish(self, definition: Source, *, file: str | None = None) -> Published:
        """Publish a `Path`, YAML or JSON text, or a mapping. `file` names it in problems."""
        return await self._http.call("POST", "/v1/workflows", Published, *_body(definition, file))

    async def publish_all(self, definitions: Iterable[Source | wire.Document]) -> list[Published]:
        """Publish all or none, children before their parents. The answers are in the order given."""
        request = wire.PublishAll([_document(each) for each in definitions])
        return (await self._http.call("POST", "/v1/publications", Page[Published], request)).items

    async def validate(self, definition: Source, *, file: str | None = None) -> None:
        """Raise `Invalid`, with every problem, if `publish` would."""
        await self._http.call("POST", "/v1/validations", object, *_body(definition, file))

    async def update_workflow(
        self,
        workflow: str,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        archived: bool | None = None,
    ) -> wire.Workflow:
        """Rename, describe, archive or restore a workflow. What is None stays as it is."""
        request = wire.UpdateWorkflow(name, title, description, archived)
        return await self._http.call(
            "PATCH", _path(workflow), wire.Workflow, request, repeatable=name is None
        )

    async def create_draft(
        self, name: str | None = None, content: Source | None = None, *, description: str | None = None
    ) -> Draft:
        """Begin a new workflow. The content may be incomplete, and gives the name if there is none."""
        request = wire.CreateDraft(name, description, None if content is None else _content(content))
        return await self._http.call("POST", "/v1/drafts", Draft, request, repeatable=False)

    async def clone_workflow(self, workflow: str, name: str, *, version: int | None = None) -> Draft:
        """Begin a new workflow from a copy of this one's draft, or of one of its versions."""
        request = wire.CloneWorkflow(name, version)
        return await self._http.call("POST", f"{_path(workflow)}/clone", Draft, request, repeatable=False)

    async def get_draft(self, workflow: str) -> Draft:
        return await self._http.call("GET", f"{_path(workflow)}/draft", Draft)

    async def save_draft(self, workflow: str, content: Source, revision: int) -> Draft:
        """Replace the draft. Raises `Conflict` if it has changed since `revision`."""
        request = wire.SaveDraft(_content(content), revision)
        return await self._http.call("PUT", f"{_path(workflow)}/draft", Draft, request)

    async def discard_draft(self, workflow: str, revision: int) -> None:
        """Go back to the published text. A workflow that was never published is removed."""
        await self._http.call("DELETE", f"{_path(workflow)}/draft", object, query={"revision": revision})

    async def publish_draft(self, workflow: str, revision: int | None = None) -> Published:
        request = wire.PublishDraft(revision)
        return await self._http.call("POST", f"{_path(workflow)}/draft/publish", Published, request)

    async def diff(self, workflow: str, before: Side | None = None, after: Side | None = None) -> wire.Diff:
        """By default, `after` is the draft or else the latest, and `before` is the version before it."""
        query = {"before": before, "after": after}
        return await self._http.call("GET", f"{_path(workflow)}/diff", wire.Diff, query=query)

    async def export_workflow(self, workflow: str, version: int | None = None) -> wire.Export:
        """A version, by default the latest, with every version that it pins."""
        query = {"version": version}
        return await self._http.call("GET", f"{_path(workflow)}/export", wire.Export, query=query)

    async def import_workflows(self, export: wire.Export) -> list[Published]:
        """Add an export's versions, all or none. A repeat changes nothing."""
        return (await self._http.call("POST", "/v1/imports", Page[Published], export)).items


def _path(workflow: str) -> str:
    return f"/v1/workflows/{segment(workflow)}"


def _body(definition: Source, file: str | None) -> tuple[bytes, Query]:
    if isinstance(definition, Path):
        return definition.read_bytes(), {"file": file or str(definition)}
    return definition if isinstance(definition, bytes) else _text(definition).encode(), {"file": file}


def _document(source: Source | wire.Document) -> wire.Document:
    if isinstance(source, wire.Document):
        return source
    return wire.Document(_content(source), str(source) if isinstance(source, Path) else None)


def _content(source: Source) -> wire.Content:
    if isinstance(source, Mapping):
        return dict(values.submitted(dict(source), "The workflow").data)
    return _text(source.read_bytes() if isinstance(source, Path) else source)


def _text(source: bytes | str | Mapping[str, Json]) -> str:
    from turnout.definition.reading.edits import text_of  # YAML is slow to import, and few calls need it.

    return text_of(source)
