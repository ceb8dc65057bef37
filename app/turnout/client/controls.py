"""The calls of `AsyncClient` that answer for a person, and signal, cancel, retry, resolve or pause."""

from collections.abc import AsyncGenerator

from msgspec import UNSET

from turnout import wire
from turnout.client.calls import Calls, checked, keyed
from turnout.client.transport import segment
from turnout.values import Json
from turnout.wire import AnswerReceipt, Page, Queue, Run


class Controls(Calls):
    async def answer(
        self, work_id: str, output: Json, *, commit: str | None = None, input_digest: str | None = None
    ) -> AnswerReceipt:
        """Answer human work as the token's owner. The same answer twice counts once.

        Approvals add up only when they agree: the receipt says whether this one `decided` the step.
        With `commit` or `input_digest`, it raises `Conflict` unless that is what the step shows.
        """
        request = wire.GiveAnswer(checked(output, "The answer"), commit, input_digest)
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/answer", AnswerReceipt, request)

    async def signal(self, run_id: str, name: str, value: Json = None, *, key: str | None = None) -> Run:
        """Queue a signal for a `wait` node, also before it begins. A repeated `key` sends it only once."""
        request = keyed(wire.SendSignal(checked(value, "The signal's value"), key))
        return await self._http.call(
            "POST", f"/v1/runs/{segment(run_id)}/signals/{segment(name)}", Run, request
        )

    async def cancel(self, run_id: str) -> Run:
        return await self._http.call("POST", f"/v1/runs/{segment(run_id)}/cancel", Run, repeatable=False)

    async def retry(
        self,
        run_id: str,
        *,
        steps: int | None = None,
        deadline: str | float | None = None,
        tokens: int | None = None,
        cost_usd: float | None = None,
        repeat_in_doubt: bool = False,
    ) -> Run:
        """Reopen a failed run at its failed step. The first four options raise its limits.

        Without `repeat_in_doubt`, it raises `Conflict` if that would repeat a step in doubt.
        """
        request = wire.RetryRun(wire.RaisedLimits(steps, deadline, tokens, cost_usd), repeat_in_doubt)
        path = f"/v1/runs/{segment(run_id)}/retry"
        return await self._http.call("POST", path, Run, request, repeatable=False)

    async def resolve(self, step_id: str, as_: wire.Resolved, output: Json = UNSET) -> Run:
        """Settle a step in doubt as "done" with `output`, "repeat" or "dismissed". Gives its root run."""
        request = wire.ResolveStep(as_, output if output is UNSET else checked(output, "The output"))
        path = f"/v1/steps/{segment(step_id)}/resolve"
        return await self._http.call("POST", path, Run, request, repeatable=False)

    def in_doubt(self, run: str | None = None, *, limit: int | None = None) -> AsyncGenerator[Run, None]:
        """The runs whose own step, `step_in_doubt`, awaits `resolve`. With `run`, only those in its tree."""
        return self._items("/v1/unknown-outcomes", Page[Run], {"run": run}, limit)

    async def pause(self, run_id: str) -> Run:
        """Take a root run's work off offer. Live claims may finish, and deadlines go on."""
        return await self._http.call("POST", f"/v1/runs/{segment(run_id)}/pause", Run, repeatable=False)

    async def resume(self, run_id: str) -> Run:
        return await self._http.call("POST", f"/v1/runs/{segment(run_id)}/resume", Run, repeatable=False)

    async def queues(self) -> AsyncGenerator[Queue, None]:
        for queue in (await self._http.call("GET", "/v1/queues", Page[Queue])).items:
            yield queue

    async def pause_queue(self, name: str) -> Queue:
        """Stop all claims from the queue. Live claims may finish."""
        return await self._http.call("POST", f"/v1/queues/{segment(name)}/pause", Queue)

    async def resume_queue(self, name: str) -> Queue:
        return await self._http.call("POST", f"/v1/queues/{segment(name)}/resume", Queue)
