"""Conversations: how to resume one, and what to tell a new one where it cannot be resumed."""

import msgspec
from psycopg.rows import TupleRow

from turnout import values, wire
from turnout.engine.core.state import step_id
from turnout.errors import Conflict
from turnout.service.access.roles import Caller, require
from turnout.service.runs.steps import FoundStep, find_step
from turnout.service.work.holding import write_as_holder
from turnout.store.postgres import Store
from turnout.store.tables.rows import read_detail
from turnout.values import Value

_EARLIER_STEPS = 10
_TEXT_CHARS = 4_000
_TAIL_CHARS = 8_000
_TAIL_PIECES = 500


class Conversations:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def save(self, caller: Caller, id: str, request: wire.SaveConversation) -> None:
        require(caller, "save a conversation", "agent")
        step = await find_step(self._store, id)
        await write_as_holder(
            self._store,
            "save_conversation",
            id,
            request.token,
            conversation=_conversation_of(step),
            saved_by=step.id,
            handle=values.dumps(request.handle),
        )

    async def get(self, id: str) -> wire.Conversation:
        step = await find_step(self._store, id)
        name = _conversation_of(step)
        where = {"root": step.run.root_id, "conversation": name}
        saved = await self._store.fetch("get_conversation", **where)
        handle, saved_by, saved_at = saved[0] if saved else (None, None, None)
        earlier = await self._store.fetch(
            "conversation_steps", **where, step=step.number, limit=_EARLIER_STEPS + 1
        )
        return wire.Conversation(
            name,
            handle and msgspec.json.decode(handle, type=wire.ConversationHandle),
            saved_by,
            saved_at,
            [_earlier_step(row) for row in reversed(earlier[:_EARLIER_STEPS])],
            len(earlier) > _EARLIER_STEPS,
            await _interrupted(self._store, step),
        )


def _conversation_of(step: FoundStep) -> str:
    if step.node.kind != "agent":
        raise Conflict("not_agent", f"This is a {step.node.kind} step. Only agent steps have conversations.")
    return (step.brief and step.brief.data.get("conversation")) or step.id


def _earlier_step(row: TupleRow) -> wire.EarlierStep:
    run_id, number, node, brief, input, result, detail = row
    error = read_detail(detail).error if detail else None
    return wire.EarlierStep(
        step_id(run_id, number),
        node,
        values.clean(Value(brief).data["prompt"], _TEXT_CHARS),
        values.clean(input or "null", _TEXT_CHARS),
        result and values.clean(result, _TEXT_CHARS),
        error and wire.Failure(error.code, values.clean(error.message, _TEXT_CHARS), error.node),
    )


async def _interrupted(store: Store, step: FoundStep) -> str | None:
    work = step.run.work
    rows = await store.fetch(
        "interrupted_log",
        run=step.run.id,
        step=step.number,
        live=values.fingerprint(work.token) if work and work.token else "",
        chars=_TAIL_CHARS,
        limit=_TAIL_PIECES,
    )
    return "".join(text for (text,) in reversed(rows))[-_TAIL_CHARS:] or None
