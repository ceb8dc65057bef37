"""One attempt at a code node, from its claim to its report."""

import asyncio
import logging
from pathlib import Path

from turnout import tasks
from turnout.definition.models import ScriptNode, TaskNode
from turnout.engine.attempts import Report, timed_out
from turnout.engine.offers import Assignment, policy_of
from turnout.tasks import TaskContext
from turnout.values import Value, fingerprint
from turnout.wire import Failure
from turnout.worker.attempts import StepFailed
from turnout.worker.functions import Functions
from turnout.worker.leases import Holding
from turnout.worker.scripts import run_script

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, workdir: Path, concurrency: int) -> None:
        self._workdir = workdir
        self._tasks = tasks.registered()
        self.functions = Functions(concurrency)
        for task in self._tasks.values():
            self.functions.prepare(task)

    async def attempt(self, assignment: Assignment, holding: Holding) -> Report | None:
        """None if the claim was lost, so that there is nothing to report."""
        work, policy = assignment.work, policy_of(assignment.node)
        token = holding.token = work.token or ""
        context = holding.context = TaskContext(work.run_id, work.id, work.attempt)
        deadline = holding.deadline = asyncio.timeout(policy.timeout)
        holding.interruption = None
        report = Report(work.step, token, "failed")
        try:
            async with deadline:
                report.output = await self._run(assignment, context)
            report.digest = fingerprint(report.output.text)
        except Exception as error:
            if deadline.expired():
                context.cancelled = True
                if holding.interruption == "lost":
                    return None
                if holding.interruption is None:
                    report.failure = timed_out(policy)
                else:
                    report.failure = _cut_short(policy.retry_safe)
                    report.retryable = policy.retry_safe
            elif isinstance(error, StepFailed):
                report.failure = Failure(error.code, error.message, None, error.details)
                report.retryable, report.retry_after = error.retryable, error.retry_after
            else:
                log.exception("Step %s could not be run.", work.id)
                report.failure = Failure("task_error", f"The worker could not run the step: {error!r}")
        finally:
            holding.deadline = holding.token = None
        report.log = context.logged()
        return report

    async def _run(self, assignment: Assignment, context: TaskContext) -> Value:
        model = assignment.node.model
        if isinstance(model, TaskNode):
            return await self.functions.run(self._tasks[model.name], assignment.input, context)
        assert isinstance(model, ScriptNode)
        env = assignment.brief.data["env"] if assignment.brief else {}
        return await run_script(model, assignment.input, env, self._workdir, context)


def _cut_short(retry_safe: bool) -> Failure:
    if retry_safe:
        return Failure("lease_expired", "The worker was stopped before the attempt had finished.")
    return Failure(
        "outcome_unknown", "The worker was stopped in mid-step, so its effect may or may not have happened."
    )
