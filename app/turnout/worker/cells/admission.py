"""Which tools a cell may call. It is settled before the code runs, and holds while the cell lasts."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from msgspec import Struct

from turnout.definition.plan import Plan
from turnout.definition.signatures import signatures, stubs
from turnout.definition.tools import APPROVALS, BUILT_INS, WORKFLOWS, contract_of
from turnout.engine.state import Work
from turnout.service.tools import Listed, listed, listed_now
from turnout.store.connections import Connection, fetch
from turnout.store.postgres import Store
from turnout.worker.cells.sandbox import Sandbox
from turnout.worker.cells.source import Source
from turnout.worker.tools.toolbox import changed

# A schedule or `enqueue` has no token, and is the application's own doing.
_WITHOUT_A_TOKEN = ["app"]


class Admission(Struct):
    """Only what the code mentions, so that other tools may change freely."""

    at: float
    roles: list[str]
    built_ins: list[str]
    tools: dict[str, Listed]


async def admit(
    store: Store, sandbox: Sandbox, work: Work, source: Source, only: list[str] | None
) -> Admission:
    """`only` is the node's `tools`. Raises `StepFailed` if the code does not pass its check."""

    async def read(connection: Connection) -> tuple[list[str], dict[str, Listed]]:
        starter = await fetch(connection, "starter_roles", root=work.root_id)
        catalog = await listed(connection, with_workflows=WORKFLOWS in source.words)
        return starter[0][0] if starter else _WITHOUT_A_TOKEN, catalog

    roles, catalog = await store.using(read)
    refusals = {**dict.fromkeys(BUILT_INS), **{name: tool.refusal(roles) for name, tool in catalog.items()}}
    for name in refusals:
        if only is not None and not any(fnmatchcase(name, one.replace("-", "_")) for one in only):
            refusals[name] = "it is not among the node's tools"
    used = [name for name, refusal in refusals.items() if not refusal and source.mentions(name)]
    tools = {name: catalog[name] for name in used if name not in BUILT_INS}
    built_ins = [name for name in used if name in BUILT_INS]

    versions = {tool.version_id for tool in tools.values()}
    plans = await store.using(lambda connection: store.plans.many(connection, versions))
    written = signatures((name, plans[tool.version_id].definition) for name, tool in tools.items())
    await sandbox.check(source, stubs(written, built_ins), refusals)
    return Admission(work.claimed_at or 0, roles, built_ins, tools)


async def confirmed(store: Store, admission: Admission, names: Collection[str]) -> dict[str, Plan]:
    """The plans of these tools. Raises `StepFailed` for one that is not as it was admitted."""

    async def read(connection: Connection) -> dict[str, Plan]:
        plans = {name: await store.plans.get(connection, admission.tools[name].version_id) for name in names}
        offered = await listed_now(connection, plans)
        for name, plan in plans.items():
            was, now = admission.tools[name], offered.get(name)
            if now is None:
                raise changed(name, "has been withdrawn")
            if APPROVALS.index(now.approval) > APPROVALS.index(was.approval) or now.refusal(admission.roles):
                raise changed(name, "has been given a stricter policy")
            if now.version_id != was.version_id:
                latest = await store.plans.get(connection, now.version_id)
                if contract_of(latest.definition) != contract_of(plan.definition):
                    raise changed(name, "has been given another contract")
        return plans

    return await store.using(read, by_key=True) if names else {}
