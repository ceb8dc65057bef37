"""Tasks with options, and a worker's claims and reports made one at a time."""

from turnout import values, wire
from turnout.definition.model.lanes import Capabilities
from turnout.definition.model.tasks import task_workflow
from turnout.engine.core.state import Report
from turnout.engine.work.offers import Claimant
from turnout.service.catalog.tasks import register
from turnout.service.work.finish import Finish
from turnout.store.tables.catalog import changing
from turnout.store.write.commands import Demand, Take

from .service import ADMIN, eventually, plain

WORKER = Claimant(
    "worker-1", Capabilities(frozenset(["task"]), None, frozenset(["job", "other", "plain"])), 60
)


class Jobs:
    def __init__(self, service):
        self.service = service

    async def define(self, name="job", schema=True, **options):
        workflow = task_workflow(name, options, schema)
        await changing(self.service.store, lambda connection: register(connection, workflow, "test"))

    async def start(self, input, task="job", **fields):
        [id] = await self.start_many([wire.StartRun(task=task, input=input, **fields)])
        return id

    async def start_many(self, requests):
        return [run.id for run in await self.service.runs.start(ADMIN, requests, batch=len(requests) > 1)]

    async def get(self, id):
        return plain(await self.service.runs.get(id))

    async def claim(self, limit=100):
        await self.service.store.commit(take := Take(Demand(WORKER, limit, by_worker=True)))
        return list(take.claims)

    async def next(self):
        """The only job that can be claimed, once there is one."""
        [held] = await eventually(self.claim)
        return held

    async def finish(self, held, **fields):
        """End the attempt, and return what the same transaction can claim."""
        output = None if "failure" in fields else values.submitted(None, "")
        report = Report(held.work.step, held.work.token, "", output, **fields)
        await self.service.store.commit(
            finish := Finish(held.work.run_id, report, Demand(WORKER, 100, by_worker=True))
        )
        return list(finish.claims)

    async def fail(self, held, code="task_error", **fields):
        return await self.finish(held, failure=wire.Failure(code, "It broke."), **fields)
