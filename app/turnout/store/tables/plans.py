"""Compiled versions. A version never changes, so each process compiles it once."""

import asyncio
from weakref import WeakSet

import msgspec
from cachetools import LRUCache

from turnout.definition.model.spec import Definition
from turnout.definition.plan import Plan, PlannedNode
from turnout.definition.task_options import with_task_options
from turnout.engine.core.state import Work
from turnout.store import queries
from turnout.store.queries.binding import Db
from turnout.store.tables.lanes import Lanes

# Counted in nodes, as a plan's memory grows with them.
_KEPT_NODES = 6_000
_COMPILE_IN_THREAD_FROM = 20_000


class Plans:
    def __init__(self, lanes: Lanes, *, in_threads: bool = True) -> None:
        """`in_threads` compiles large versions off the event loop, and so needs one."""
        self.lanes = lanes
        self._in_threads = in_threads
        self._kept: LRUCache[int, Plan] = LRUCache(
            _KEPT_NODES, lambda plan: sum(len(graph.nodes) for graph in plan.graphs.values())
        )
        # A parent keeps its children's plans alive after the cache has dropped them.
        self._alive: WeakSet[Plan] = WeakSet()

    async def get(self, db: Db, version_id: int) -> Plan:
        if (plan := self._kept.get(version_id)) is not None:
            return plan
        _, workflow_id, name, version, text, pins, options = await queries.load_version(db, version_id)
        children = {reference: await self.get(db, child) for reference, child in pins.items()}

        def compile() -> Plan:
            definition = Definition.model_validate(with_task_options(msgspec.json.decode(text), options))
            return Plan(definition, children, workflow_id=workflow_id, version_id=version_id, version=version)

        in_thread = self._in_threads and len(text) >= _COMPILE_IN_THREAD_FROM
        plan = await asyncio.to_thread(compile) if in_thread else compile()
        plan.name = name
        self._kept[version_id] = plan
        self._alive.add(plan)
        return plan

    async def refresh_names(self, db: Db) -> None:
        """Give cached plans their current names: the one thing about a version that can change."""
        if names := await queries.renamed_workflows(db):
            for plan in self._alive:
                plan.name = names.get(plan.workflow_id, plan.name)

    async def many(self, db: Db, version_ids: set[int]) -> dict[int, Plan]:
        return {id: await self.get(db, id) for id in version_ids}

    async def nodes_of(self, db: Db, work: list[Work]) -> list[PlannedNode]:
        """Return each work row's node, in the queue that the work is in."""
        plans = await self.many(db, {one.version_id for one in work})
        nodes = []
        for one in work:
            node = plans[one.version_id].graphs[one.graph].nodes[one.node]
            if node.work and one.lane is not None and (node.picks_queue or one.lane != node.work.lane_id):
                node = node.in_queue((await self.lanes.get(db, one.lane)).queue)
            nodes.append(node)
        return nodes
