"""Declares the queries in catalog.sql."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from turnout.definition.model.lanes import Lane
from turnout.definition.model.tools import ROLES, Approval, ToolRole
from turnout.definition.task_options import TaskOptions
from turnout.store.queries.binding import Db, Paged, PageSize
from turnout.wire import Version, Workflow

Pins = dict[str, int]  # for each child reference, the id of its version


class Entry(Struct):
    """A row of `workflows`."""

    id: str
    name: str
    edited_by: str
    title: str | None = None
    description: str | None = None
    former_names: list[str] = []
    archived: bool = False
    latest: int = 0
    source: str | None = None
    draft: str | None = None
    based_on: int = 0
    revision: int = 0
    updated_at: datetime | None = None

    @property
    def text(self) -> str:
        return self.draft if self.draft is not None else self.source or ""


class VersionLookup(NamedTuple):
    name: str
    latest: int
    archived: bool
    id: int | None  # None if the workflow has no such version


class StoredVersion(NamedTuple):
    id: int
    workflow_id: str
    name: str
    version: int
    definition: str
    pins: Pins
    task_options: TaskOptions


class Publication(NamedTuple):
    source: str
    published_at: datetime
    published_by: str


class StoredLane(NamedTuple):
    id: int
    lane: Lane
    paused: bool
    number: int  # rises with each new lane, pause and resumption


class Listed(Struct, frozen=True):
    """A tool in the catalog, with its policy."""

    name: str
    version_id: int
    approval: Approval = "allow"
    role: ToolRole = "agent"

    def refusal(self, roles: Collection[str]) -> str | None:
        """Return why a cell whose starter has these roles may not call this tool, if it may not."""
        if self.approval == "deny":
            return "the owner denies it to cells"
        if not any(role in roles for role in ROLES[ROLES.index(self.role) :]):
            return f"the run's starter needs the role {self.role} for it"
        return None


class Starter(Struct, frozen=True):
    """The token that started a run. It counts as `revoked` only if it sent the cell's code itself."""

    roles: list[str]
    revoked: bool = False


async def lock_catalog(db: Db) -> None: ...
async def try_lock_catalog(db: Db) -> bool: ...
async def find_version(db: Db, id: str | None, name: str, version: int | None) -> VersionLookup | None: ...
async def load_version(db: Db, id: int) -> StoredVersion: ...
async def stored_version(db: Db, id: str, version: int) -> StoredVersion | None: ...
async def latest_definitions(db: Db, names: list[str]) -> list[str]: ...
async def workflow_names(db: Db, tasks: bool) -> list[str]: ...
async def workflow_or_task(db: Db, name: str) -> str | None: ...
async def worker_function(db: Db, name: str) -> str | None: ...
async def set_worker_function(db: Db, version: int, identity: str | None) -> None: ...
async def equal_version(db: Db, name: str, definition: str) -> int | None: ...
async def list_tasks(db: Db, size: PageSize, after: str, limit: int) -> Paged[tuple[str, int, str]]: ...
async def renamed_workflows(db: Db) -> dict[str, str]: ...
async def renamed_from(db: Db, name: str) -> str | None: ...
async def get_workflow(db: Db, id: str | None, name: str) -> Workflow | None: ...
async def list_workflows(
    db: Db, size: PageSize, after: str, words: list[str], archived: bool, limit: int
) -> Paged[Workflow]: ...
async def get_entry(db: Db, id: str | None = None, name: str | None = None) -> Entry | None: ...
async def save_entry(db: Db, entry: Entry, searched: str) -> datetime: ...
async def remove_unpublished(db: Db, id: str) -> None: ...
async def list_versions(
    db: Db, id: str | None, name: str, newest: int, limit: int, with_definition: bool
) -> list[Version]: ...
async def export_versions(db: Db, id: int) -> list[tuple[StoredVersion, Publication]]: ...
async def add_version(
    db: Db,
    id: str,
    version: int,
    definition: str,
    source: str,
    pins: Pins,
    task_options: TaskOptions,
    by: str,
    at: datetime | None,
) -> None: ...
async def all_lanes(db: Db) -> list[StoredLane]: ...
async def add_lanes(db: Db, lanes: list[dict[str, object]]) -> None: ...
async def withdraw_tools(db: Db, sources: list[str]) -> None: ...
async def offer_tool(db: Db, tool: Listed, source: str) -> None: ...
async def all_tools(db: Db) -> list[Listed]: ...
async def named_tools(db: Db, names: list[str]) -> list[Listed]: ...
async def all_workflow_tools(db: Db) -> list[tuple[str, int]]: ...
async def workflow_tool(db: Db, id: str) -> list[tuple[str, int]]: ...
async def starter(db: Db, root: str, cell: str) -> Starter | None: ...
