"""Conversations: how to resume one, and what to tell a new one where it cannot be resumed."""

from turnout import values, wire
from turnout.engine.core.state import step_id
from turnout.errors import Conflict
from turnout.service.access.roles import Caller, require
from turnout.service.base import Operations
from turnout.service.runs.steps import FoundStep, find_step
from turnout.service.work.claims import as_holder
from turnout.store import queries
from turnout.store.postgres import Store
from turnout.store.queries.transcripts import ConversationStep

_EARLIER_STEPS = 10
_TEXT_CHARS = 4_000
_TAIL_CHARS = 8_000
_TAIL_PIECES = 500


class Conversations(Operations):
    async def save(self, caller: Caller, id: str, request: wire.SaveConversation) -> None:
        require(caller, "save a conversation", "agent")
        step = await find_step(self._store, id)
        name, handle = _conversation_of(step), values.dumps(request.handle)
        await as_holder(queries.save_conversation, self._store, id, request.token, name, step.id, handle)

    async def get(self, id: str) -> wire.Conversation:
        step = await find_step(self._store, id)
        root, name = step.run.root_id, _conversation_of(step)
        saved = await queries.get_conversation(self._store, root, name)
        handle, saved_by, saved_at = saved or (None, None, None)
        earlier = await queries.conversation_steps(self._store, root, name, step.number, _EARLIER_STEPS + 1)
        shown = [_earlier_step(row) for row in reversed(earlier[:_EARLIER_STEPS])]
        has_more = len(earlier) > _EARLIER_STEPS
        interrupted = await _interrupted(self._store, step)
        return wire.Conversation(name, handle, saved_by, saved_at, shown, has_more, interrupted)


def _conversation_of(step: FoundStep) -> str:
    if step.node.kind != "agent":
        raise Conflict("not_agent", f"This is a {step.node.kind} step. Only agent steps have conversations.")
    return (step.brief and step.brief.data.get("conversation")) or step.id


def _earlier_step(row: ConversationStep) -> wire.EarlierStep:
    error = row.detail.error if row.detail else None
    return wire.EarlierStep(
        step_id(row.run_id, row.seq),
        row.node,
        values.clean(row.brief.data["prompt"], _TEXT_CHARS),
        values.clean(row.input or "null", _TEXT_CHARS),
        row.result and values.clean(row.result, _TEXT_CHARS),
        error and wire.Failure(error.code, values.clean(error.message, _TEXT_CHARS), error.node),
    )


async def _interrupted(store: Store, step: FoundStep) -> str | None:
    """Return the end of the log of an earlier attempt at this step, if it has not completed."""
    work = step.run.work
    live = values.fingerprint(work.token) if work and work.token else ""
    pieces = await queries.interrupted_log(store, step.run.id, step.number, live, _TAIL_CHARS, _TAIL_PIECES)
    return "".join(reversed(pieces))[-_TAIL_CHARS:] or None
