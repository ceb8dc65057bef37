"""Live logs and conversations."""

import asyncio
import json

import pytest

from tests.support.service import ended, publish, start
from tests.support.worker import working
from turnout import limits, wire
from turnout.errors import Conflict, NotFound

ASK = {"kind": "agent", "prompt": "Go.", "retry": {"delay": 0}}


async def take(api):
    [held] = await api.claim("agent-1", wait=30)
    return held


async def logged(api, step_id, **options):
    return [(piece.attempt, piece.text) async for piece in api.log(step_id, **options)]


async def test_a_log_is_followed_through_attempts_and_only_the_holder_adds_to_it(service, api, http):
    await publish(service, {"ask": ASK})
    await start(service)
    first = await take(api)
    following = asyncio.create_task(logged(api, first.id, follow=True))
    for number, text in [(2, "a"), (2, "again"), (1, "late"), (None, "b"), (None, "b"), (3, "")]:
        await api.append_log(first.id, first.token, text, number=number)
    dirty = {"token": first.token, "text": "\0\ud800" + "x" * 20_000}
    assert (await http.post(f"/v1/work/{first.id}/log", content=json.dumps(dirty))).json() == {"full": False}
    await api.fail(first.id, first.token, "It broke.")
    second = await take(api)
    for token in (first.token, "guess"):
        with pytest.raises(Conflict, match="does not hold"):
            await api.append_log(first.id, token, "stale")
    await asyncio.gather(*(api.append_log(second.id, second.token, "c", number=2) for _ in range(4)))
    await api.submit(second.id, second.token, None)

    expected = [(1, "a"), (1, "late"), (1, "b"), (1, "b"), (1, "\ufffd?" + "x" * 20_000), (2, "c")]
    assert await following == await logged(api, first.id) == expected
    with pytest.raises(NotFound, match="has no step 99"):
        await logged(api, f"{first.run_id}.99")


async def test_a_full_log_says_so_once_and_comes_in_bounded_pages(service, api, http):
    await publish(service, {"ask": ASK})
    run = await start(service)
    held = await take(api)
    full = [(await api.append_log(held.id, held.token, "x" * 1_500_000, number=n)).full for n in range(4)]
    assert full == [False, False, True, True]
    page = (await http.get(f"/v1/steps/{held.id}/log")).json()
    assert (len(page["items"]), page["more"], page["ended"]) == (1, True, False)
    text = "".join(text for _, text in await logged(api, held.id))
    note = "\n[This attempt's log has reached its limit of 4,000,000 characters.]\n"
    assert (len(text.removesuffix(note)), text.count(note)) == (limits.ATTEMPT_LOG_CHARS, 1)
    await api.cancel(run.id)
    with pytest.raises(Conflict, match="cancelled"):
        await api.append_log(held.id, held.token, "more")


async def test_a_workers_stored_logs_are_read_the_same_way(service, api, tmp_path):
    script = {"kind": "script", "command": "echo said >&2; test -e flag || { touch flag; exit 1; }; echo 1"}
    later = {"kind": "script", "command": "echo other >&2; echo 2"}
    await publish(service, {"a": {**script, "retry": {"attempts": 2, "delay": 0}, "next": "b"}, "b": later})
    run = await start(service)
    async with working(service, tmp_path):
        assert await logged(api, run.waiting_on.work_id, follow=True) == [(1, "said\n"), (2, "said\n")]
        await ended(service, run)
    assert await logged(api, run.waiting_on.work_id) == [(1, "said\n"), (2, "said\n")]


async def test_a_step_keeps_its_handle_and_the_end_of_an_interrupted_attempt(service, api):
    await publish(service, {"ask": {**ASK, "next": "other"}, "other": ASK})
    await start(service)
    first = await take(api)
    handle = wire.ConversationHandle("claude", "session-1", usage=wire.Usage(input_tokens=5))
    await api.save_conversation(first.id, first.token, handle)
    for text in ("x" * 9000, "nearly ", "done"):
        await api.append_log(first.id, first.token, text)
    assert (await api.get_conversation(first.id)).interrupted is None
    await api.fail(first.id, first.token, "Killed.")

    second = await take(api)
    await api.append_log(second.id, second.token, "anew")
    with pytest.raises(Conflict):
        await api.save_conversation(first.id, first.token, wire.ConversationHandle("stale"))
    found = await api.get_conversation(second.id)
    assert (found.handle, found.interrupted) == (handle, "x" * 7989 + "nearly done")
    await api.submit(second.id, second.token, None)
    found = await api.get_conversation(second.id)
    assert (found.handle, found.saved_by, found.interrupted) == (handle, first.id, None)
    assert (await api.get_conversation((await take(api)).id)).handle is None


async def test_steps_that_name_a_conversation_share_its_handle_and_a_bounded_account(service, api):
    talk = {"kind": "agent", "prompt": "Say {{ input }}.", "context": {"conversation": "c"}, "next": "talk"}
    await publish(service, {"talk": {**talk, "on_failure": "end"}, "end": {"kind": "exit"}})
    await start(service, 0)
    first = await take(api)
    await api.save_conversation(first.id, first.token, handle := wire.ConversationHandle("codex", "thread-1"))
    held = first
    for result in [*range(1, 11), "\0" + "y" * 9000]:
        await api.submit(held.id, held.token, result)
        held = await take(api)
    found = await api.get_conversation(held.id)
    assert (found.id, found.handle, found.saved_by) == (held.conversation, handle, first.id)
    assert found.truncated
    told = [(step.prompt, step.input, step.result) for step in found.earlier]
    assert told[:-1] == [(f"Say {n}.", str(n), str(n + 1)) for n in range(1, 10)]
    assert len(found.earlier[-1].result) <= 4000

    other = await start(service, 0)
    apart = await api.get_conversation(other.waiting_on.work_id)
    assert (apart.handle, apart.earlier) == (None, [])
