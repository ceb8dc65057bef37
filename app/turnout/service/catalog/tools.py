"""The catalog: the tools that workers offer, and the published workflows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from turnout.definition.loader import Loaded
from turnout.definition.model.spec import TaskNode
from turnout.definition.model.tools import (
    CELL_WORKFLOW,
    ROLES,
    TOOL_PREFIX,
    WORKFLOWS,
    Approval,
    Tool,
    ToolRole,
    identifier,
    tool_workflow,
)
from turnout.definition.plan import Plan
from turnout.service.catalog.tasks import register, registered_version
from turnout.store.connections.pools import Connection, fetch
from turnout.store.postgres import Store
from turnout.store.tables.catalog import changing

# A schedule or `enqueue` has no token, and is the application's own doing.
_WITHOUT_A_TOKEN = ["app"]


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


class Starter(Struct, frozen=True):
    """`revoked` holds only where the token sent the code, so replacing one stops no published workflow."""

    roles: list[str]
    revoked: bool = False


async def starter_of(connection: Connection, root_id: str) -> Starter:
    rows = await fetch(connection, "starter", root=root_id, cell=CELL_WORKFLOW)
    return Starter(*rows[0]) if rows else Starter(_WITHOUT_A_TOKEN)


def refusal_within(workflow: Plan, tools: Mapping[str, Listed], roles: Collection[str]) -> str | None:
    """Why a cell may not call this workflow: it would get round the policy of one of its tasks."""
    for node in _task_nodes([workflow]):
        if (tool := tools.get(identifier(node.name))) is None:
            continue
        if why := tool.refusal(roles):
            return f"it runs {tool.name}(), and {why}"
        if tool.approval == "ask" and not node.requires:
            return f"it runs {tool.name}(), which needs an approval, in a node that `requires` none"
    return None


def _task_nodes(plans: Iterable[Plan]) -> Iterator[TaskNode]:
    """Of these workflows and all that they nest, each workflow once."""
    waiting, seen = list(plans), set()
    while waiting:
        if (plan := waiting.pop()).version_id not in seen and not plan.name.startswith(TOOL_PREFIX):
            seen.add(plan.version_id)
            waiting += plan.children.values()
            yield from (node.model for node in plan.all_nodes() if isinstance(node.model, TaskNode))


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


async def named(connection: Connection, names: Collection[str]) -> dict[str, Listed]:
    return {row[0]: Listed(*row) for row in await fetch(connection, "named_tools", names=list(names))}


async def listed_now(connection: Connection, admitted: Mapping[str, Plan]) -> dict[str, Listed]:
    """Those of these tools that are still offered, and of the tasks that they run.

    A workflow is followed through a change of name.
    """
    found = await named(
        connection, {*admitted, *(identifier(n.name) for n in _task_nodes(admitted.values()))}
    )
    for name, plan in admitted.items():
        if name.startswith(f"{WORKFLOWS}."):
            for _, version_id in await fetch(connection, "workflow_tool", id=plan.workflow_id):
                found[name] = Listed(name, version_id)
    return found


async def ensured(store: Store, name: str, workflow: Loaded) -> int:
    """The id of a built-in workflow's version, which is stored when it is first needed."""
    known = await store.using(lambda connection: registered_version(connection, workflow, name))
    return known or await changing(store, lambda connection: register(connection, workflow, "turnout", name))
