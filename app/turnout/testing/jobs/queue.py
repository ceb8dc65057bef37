"""Captured jobs on the in-memory engine, which decides their order and their retries."""

import time
from collections.abc import Sequence
from functools import cache, partial

import msgspec

from turnout import tasks, wire
from turnout.definition.model.lanes import Capabilities
from turnout.definition.model.tasks import PREFIX, task_workflow
from turnout.definition.plan import Plan
from turnout.engine import machine
from turnout.engine.children import stop
from turnout.engine.core.state import Report, Work
from turnout.engine.work import attempts, offers
from turnout.errors import Conflict, NotFound
from turnout.jobs.backends import Order
from turnout.service.runs.start import NewRun, prepare
from turnout.service.runs.views import Takers, run_view
from turnout.tasks import Task
from turnout.testing.jobs.captured import CapturedJob
from turnout.testing.memory import Memory, on, starting
from turnout.values import Value

_CLAIMANT = offers.Claimant("pytest", Capabilities(frozenset()), 60)


class Queue:
    """Its clock is the real one, plus all the waits that it has skipped. It is not thread-safe."""

    def __init__(self) -> None:
        self.jobs: dict[str, CapturedJob] = {}
        self._memory = Memory()
        self._skipped = 0.0
        self._live: dict[str, CapturedJob] = {}  # those that can be run, and have not ended
        self._keys: dict[tuple[str, str], tuple[str, str | None]] = {}  # to a job and its request's hash

    def now(self) -> float:
        self._memory.now = time.time() + self._skipped
        return self._memory.now

    def skip_to(self, moment: float) -> None:
        self._skipped += max(moment - self.now(), 0)

    def get(self, id: str) -> CapturedJob:
        if id not in self.jobs:
            raise NotFound("run_not_found", f"No job with the id {id} was enqueued in this test.")
        return self.jobs[id]

    def add(self, orders: Sequence[Order]) -> list[str]:
        checked = []
        for request, task in orders:
            task = task or tasks.registered().get(request.workflow.removeprefix(PREFIX))
            checked.append((request, task, prepare(request, _plan(task or request.workflow), None)))
        return [self._add(*each) for each in checked]

    def claim(self, until: float) -> tuple[CapturedJob, Work, Value] | None:
        """Claim the next job, skipping any wait that ends by `until`."""
        while True:
            waiting = [work for id in self._live if (work := self._memory.runs[id].work) and not work.token]
            ready = [work for work in waiting if work.state == "ready"]
            due = min(
                ((work.due_at, work.run_id) for work in waiting if work.due_at is not None), default=None
            )
            if due and due[0] <= max(self.now(), 0 if ready else until):
                self.skip_to(due[0])
                self._memory.now = max(self.now(), due[0])
                self._memory.do(on(due[1], machine.wake))
            elif ready:
                return self._claim(min(ready, key=lambda work: -work.priority))
            else:
                return None

    def report(self, job: CapturedJob, report: Report) -> None:
        if job.status == "running":
            self.now()
            self._memory.do(on(job.id, partial(attempts.accept, report=report)))
            run = self._memory.runs[job.id]
            job.output = report.output and report.output.data
            job.status = "waiting" if run.ended_at is None else "completed" if run.output_seq else "failed"
            if run.ended_at is not None:
                del self._live[job.id]

    def cancel(self, job: CapturedJob) -> bool:
        if job.status in ("waiting", "running"):
            self._memory.do(on(job.id, partial(stop.cancel, by="pytest")))
            job.status = "cancelled"
            self._live.pop(job.id, None)
        return job.status == "cancelled"

    def run_of(self, job: CapturedJob) -> wire.Run:
        """Return an ended job as the API shows it."""
        view = run_view(self._memory.runs[job.id], None, None, Takers((), frozenset()))
        return msgspec.structs.replace(view, input=job.input, output=job.output)

    def _add(self, request: wire.StartRun, task: Task | None, new: NewRun) -> str:
        key = new.plan.name, request.key or ""
        if key in self._keys:
            id, request_hash = self._keys[key]
            if request_hash != new.origin.request_hash:
                raise Conflict(
                    "key_reused", f'The key "{request.key}" started run {id} with another request.'
                )
            return id
        options = {"priority": new.priority, "origin": new.origin, "start_at": new.starts_at(self.now())}
        id = str(self._memory.do(starting(new.plan, new.input, new.id, **options)))
        # It may be given a job that was waiting, and may have replaced that one's input.
        job = self.jobs.setdefault(id, CapturedJob(id, request, task))
        input = self._memory.value(id, self._memory.runs[id].input_seq)
        job.request = msgspec.structs.replace(job.request, input=input)
        if request.key is not None:
            self._keys[key] = id, new.origin.request_hash
        if task is not None:
            self._live[id] = job
        return id

    def _claim(self, work: Work) -> tuple[CapturedJob, Work, Value]:
        job = self.jobs[work.run_id]
        offers.claim(self._memory.new_facts(), work, self._memory.runs[job.id].node, _CLAIMANT)
        job.status, job.attempts = "running", job.attempts + 1
        return job, work, Value(self._memory.text(job.id, work.input_seq))


@cache
def _plan(task: Task | str) -> Plan:
    """Compile a task's workflow. For a name alone it is a stand-in, which is never run."""
    name, options = (task.removeprefix(PREFIX), {}) if isinstance(task, str) else (task.name, task.options)
    plan = Plan(task_workflow(name, options).definition, {}, workflow_id=name, version_id=0, version=1)
    plan.name = PREFIX + name
    return plan
