"""The calls of `AsyncClient` that answer for a person, send signals, and pause runs and queues."""

from collections.abc import AsyncGenerator

from msgspec import Raw
from uuid_utils import uuid7

from turnout import values, wire
from turnout.client.transport import Transport, segment
from turnout.values import Json
from turnout.wire import Page, Queue, Receipt, Run


class Controls:
    _http: Transport

    async def answer(
        self, work_id: str, output: Json, *, commit: str | None = None, input_digest: str | None = None
    ) -> Receipt:
        """Answer human work as the token's owner. The same answer twice counts once.

        With `commit` or `input_digest`, it raises `Conflict` unless that is what the step shows.
        """
        request = wire.GiveAnswer(Raw(values.submitted(output, "The answer").text), commit, input_digest)
        return await self._http.call("POST", f"/v1/work/{segment(work_id)}/answer", Receipt, request)

    async def signal(self, run_id: str, name: str, value: Json = None, *, key: str | None = None) -> Run:
        """Queue a signal for a `wait` node, also before it begins. A repeated `key` sends it only once."""
        sent = Raw(values.submitted(value, "The signal's value").text)
        request = wire.SendSignal(sent, str(uuid7()) if key is None else key)
        return await self._http.call(
            "POST", f"/v1/runs/{segment(run_id)}/signals/{segment(name)}", Run, request
        )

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
