"""A tree or a project as a ZIP, made as it is sent."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable

import msgspec

from turnout import limits
from turnout.artifacts.archives import Packer, check_count
from turnout.errors import NotFound
from turnout.service.base import Operations
from turnout.service.collaboration.artifacts import ArtifactFilter, Artifacts
from turnout.service.collaboration.logs import Logs
from turnout.service.collaboration.messages import Messages
from turnout.service.collaboration.projects import Projects
from turnout.service.runs.exports import RunExports
from turnout.service.runs.history import History
from turnout.store import queries
from turnout.store.tables import contents
from turnout.wire.projects import Project

_PAGE = 200
_FILES_PER_TREE = 5


class Archives(Operations):
    """Each method checks its request at once, and returns an archive that is read as it is consumed."""

    _history: History
    _exports: RunExports
    _logs: Logs
    _messages: Messages
    _artifacts: Artifacts
    _projects: Projects

    async def of_run(self, id: str) -> AsyncIterator[bytes]:
        root, _ = await self._history.locate(id)
        await self._check_count([root])
        return self._packed(f"run {root}", [root], None)

    async def of_project(self, name: str) -> AsyncIterator[bytes]:
        project = await self._projects.get(name)
        roots = await queries.project_roots(self._store, name, limits.ARCHIVE_FILES)
        await self._check_count(roots)
        return self._packed(f"project {name}", roots, project)

    async def _check_count(self, roots: list[str]) -> None:
        check_count(most := 1 + _FILES_PER_TREE * len(roots))
        check_count(most + await queries.count_contents(self._store, roots))

    async def _packed(
        self, subject: str, roots: list[str], project: Project | None
    ) -> AsyncGenerator[bytes, None]:
        packer = Packer(subject)
        if project:
            async for packed in packer.add("project.json", _line(project)):
                yield packed
        for root in roots:
            try:
                document = await self._exports.export(root)
            except NotFound:
                if project is None:
                    raise
                continue  # Retention has taken it out of the project.
            async for path, pieces in self._files(root, document):
                if path not in packer:
                    async for packed in packer.add(path, pieces):
                        yield packed
            # Retention takes the root first. So if that is still here, nothing above was missing.
            await self._history.locate(root)
        yield await asyncio.to_thread(packer.finish)

    async def _files(
        self, root: str, document: AsyncIterator[bytes]
    ) -> AsyncGenerator[tuple[str, AsyncIterator[bytes]], None]:
        """Yield a tree's files by path. The caller must read each to its end before taking the next."""
        named: dict[str, int] = {}
        yield f"runs/{root}/run.json", document
        yield f"runs/{root}/logs.jsonl", self._log_lines(root)
        yield f"runs/{root}/messages.jsonl", self._message_lines(root)
        yield f"runs/{root}/pull_requests.jsonl", self._pull_request_lines(root)
        yield f"runs/{root}/artifacts.jsonl", self._artifact_lines(root, named)
        for digest, size in named.items():
            yield f"artifacts/{digest}", contents.read(self._store, digest, size)

    async def _log_lines(self, root: str) -> AsyncGenerator[bytes, None]:
        for step in await queries.steps_with_logs(self._store, root):
            cursor, more = None, True
            while more:
                log = await self._logs.read(step, cursor)
                yield _encode({"step_id": step, **msgspec.structs.asdict(piece)} for piece in log.items)
                cursor, more = log.cursor, log.more

    async def _message_lines(self, root: str) -> AsyncGenerator[bytes, None]:
        for step in await queries.steps_with_messages(self._store, root):
            after, more = 0, True
            while more:
                page = await self._messages.read(step, after)
                yield _encode(page.items)
                after, more = page.after, page.more

    async def _pull_request_lines(self, root: str) -> AsyncGenerator[bytes, None]:
        if rows := await queries.list_pull_requests(self._store, root):
            yield _encode(pull_request._asdict() for pull_request, _ in rows)

    async def _artifact_lines(self, root: str, named: dict[str, int]) -> AsyncGenerator[bytes, None]:
        cursor = None
        while (page := await self._artifacts.search(ArtifactFilter(root), _PAGE, cursor)).items:
            named |= {artifact.digest: artifact.size for artifact in page.items}
            yield _encode(page.items)
            if (cursor := page.next_cursor) is None:
                return


async def _line(record: object) -> AsyncGenerator[bytes, None]:
    yield _encode([record])


def _encode(records: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)
