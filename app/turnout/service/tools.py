"""The catalog: the tools that workers offer, and the published workflows."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from turnout.definition.loading import Loaded
from turnout.definition.plan import Plan
from turnout.definition.tools import (
    ROLES,
    TOOL_PREFIX,
    WORKFLOWS,
    Approval,
    Tool,
    ToolRole,
    identifier,
    tool_workflow,
)
from turnout.service.tasks import register, registered_version
from turnout.store.catalog import changing
from turnout.store.connections import Connection, fetch
from turnout.store.postgres import Store


class Listed(Struct, frozen=True):
    name: str
    version_id: int
    approval: Approval = "allow"
    role: ToolRole = "agent"

    def refusal(self, roles: Collection[str]) -> str | None:
        """Why a cell whose starter has these roles may not call it."""
        if self.approval == "deny":
            return "the owner denies it to cells"
        if not any(role in roles for role in ROLES[ROLES.index(self.role) :]):
            return f"the run's starter needs the role {self.role} for it"
        return None


async def offer(connection: Connection, by_source: Mapping[str, Sequence[Tool]], by: str) -> None:
    """Replace all that these sources offered before. The caller holds a transaction."""
    await fetch(connection, "lock_catalog")
    await fetch(connection, "withdraw_tools", sources=list(by_source))
    for tools in by_source.values():
        for tool in tools:
            version_id = await register(connection, tool_workflow(tool), by, TOOL_PREFIX + tool.name)
            policy = {"approval": tool.approval, "role": tool.role}
            await fetch(
                connection, "offer_tool", name=tool.name, source=tool.source, version_id=version_id, **policy
            )


async def listed(connection: Connection, *, with_workflows: bool = True) -> dict[str, Listed]:
    found = {row[0]: Listed(*row) for row in await fetch(connection, "all_tools")}
    # Of a-b and a_b, the later one has the name that both would be given.
    for workflow, version_id in await fetch(connection, "all_workflow_tools") if with_workflows else ():
        name = f"{WORKFLOWS}.{identifier(workflow)}"
        found[name] = Listed(name, version_id)
    return dict(sorted(found.items()))


async def listed_now(connection: Connection, admitted: Mapping[str, Plan]) -> dict[str, Listed]:
    """Those of these tools that are still offered. A workflow is followed through a change of name."""
    found = {row[0]: Listed(*row) for row in await fetch(connection, "named_tools", names=list(admitted))}
    for name, plan in admitted.items():
        if name.startswith(f"{WORKFLOWS}."):
            for _, version_id in await fetch(connection, "workflow_tool", id=plan.workflow_id):
                found[name] = Listed(name, version_id)
    return found


async def ensured(store: Store, name: str, workflow: Loaded) -> int:
    """The id of a built-in workflow's version, which is stored when it is first needed."""
    known = await store.using(lambda connection: registered_version(connection, workflow, name))
    return known or await changing(store, lambda connection: register(connection, workflow, "turnout", name))
