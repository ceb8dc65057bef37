import asyncio
import json
from contextlib import suppress

import pytest

from tests.support.service import ADMIN, new_token, publish, start
from tests.support.worker import working
from turnout import AsyncClient, limits, tasks, wire
from turnout.errors import Conflict, Forbidden, Invalid, TooLarge


async def test_of_writers_who_read_one_revision_only_one_wins(service, api, turnout):
    async def add_one():
        while True:
            count = await api.get_memory("counts", "a/é")
            with suppress(Conflict):
                return await api.set_memory("counts", "a/é", (count.value or 0) + 1, revision=count.revision)

    receipts = await asyncio.gather(*(add_one() for _ in range(5)))
    assert sorted(receipt.revision for receipt in receipts) == [1, 2, 3, 4, 5]
    assert (await turnout("memory get counts a/é")).stdout == "5\n"
    assert "is at revision 5, not 4" in (await turnout("memory delete counts a/é --revision 4", 3)).stderr

    await turnout("memory delete counts a/é --revision 5")
    assert [scope async for scope in api.memory_scopes()] == []
    await turnout("memory set counts a/é -1.5 --revision 0")
    [again] = json.loads((await turnout("memory list counts --json")).stdout)
    assert (again["value"], again["revision"], again["updated_by"]) == (-1.5, 7, "admin-1")

    resent = wire.WriteMemory({"z": 2**70, "a": "\0"}, 7, "one")
    receipt = await service.memory.set(ADMIN, "counts", "a/é", resent)
    assert list((await api.get_memory("counts", "a/é")).value.items()) == [("z", 2**70), ("a", "\0")]
    await api.set_memory("counts", "a/é", "newer")
    assert await service.memory.set(ADMIN, "counts", "a/é", resent) == receipt
    assert (await api.get_memory("counts", "a/é")).value == "newer"


async def test_limits_names_and_guarded_scopes_are_kept(service, api, server_url, monkeypatch):
    monkeypatch.setattr(limits, "MEMORY_SCOPE_DOCUMENTS", 2)
    monkeypatch.setattr(limits, "MEMORY_SCOPE_BYTES", 100)
    racing = await asyncio.gather(*(api.set_memory("s", key, 1) for key in "abc"), return_exceptions=True)
    [refusal] = [one for one in racing if isinstance(one, TooLarge)]
    assert "limit of 2 documents" in refusal.message
    key = (await anext(api.memory("s"))).key
    await api.set_memory("s", key, "x" * 97)
    for value, words in [("x" * 98, 'scope "s"'), ("é" * 33_000, "64 KiB")]:
        with pytest.raises(TooLarge, match=words):
            await api.set_memory("s", key, value)
    assert [scope async for scope in api.memory_scopes()] == [wire.MemoryScope("s", 2, 100)]
    for scope, key, value, words in [
        ("a b", "k", 1, "cannot be a scope"),
        ("..", "k", 1, "cannot be a scope"),
        ("t", "k?", 1, "cannot be a key"),
        ("t", "../k", 1, "cannot be a key"),
        ("t", "k", float("nan"), "The document"),
    ]:
        with pytest.raises(Invalid, match=words):
            await api.set_memory(scope, key, value)
    async with AsyncClient(server_url, await new_token(service, "agent")) as agent:
        for call in (agent.set_memory("guarded.bars", "k", 1), agent.delete_memory("guarded.bars", "k")):
            with pytest.raises(Forbidden, match="guarded"):
                await call


async def test_a_models_stale_write_is_refused_with_its_reason_and_keeps_the_claim(service, site):
    await publish(service, {"ask": {"kind": "agent", "prompt": "Go."}})
    async with site.http() as agent:
        held = await agent.start_and_claim("flow")
        where = {"scope": "notes", "name": "today"}
        assert (await agent.call("read_memory", **where))["revision"] == 0
        await agent.call("write_memory", **where, revision=0, value="[1]", parseJson=True)
        assert "is at revision 1, not 0" in await agent.refusal("write_memory", **where, revision=0, value=2)
        assert "either a value" in await agent.refusal("write_memory", **where, revision=1)
        assert (await agent.call("read_memory", **where))["value"] == [1]
        await agent.call("write_memory", **where, revision=1, delete=True)
        assert not (await agent.call("read_memory", scope="notes")).get("names")
        assert (await agent.submit(held, "done"))["run"]["status"] == "completed"


async def test_tasks_and_scripts_keep_things_only_while_their_claims_hold(
    service, api, turnout, tmp_path, monkeypatch
):
    monkeypatch.setattr(tasks, "_registry", {})
    spent = []

    @tasks.task
    def blocking(ctx):
        spent.append(ctx)
        ctx.attach("blocking.txt", b"one")
        return ctx.memory.set("s", "k", ["blocking"]).revision

    @tasks.task
    async def awaiting(revision, ctx):
        with pytest.raises(Conflict):
            await ctx.memory.set("s", "k", None, revision=0)
        [document] = await ctx.memory.list("s")
        await ctx.memory.set("s", "k", [*document.value, "awaiting"], revision=revision)
        await ctx.attach("awaiting.txt", await ctx.read_artifact(ctx.run_id, "blocking.txt") + b", two")

    script = """
        set -e
        cd "$TURNOUT_ARTIFACTS"
        turnout memory get s k > seen.json
        turnout artifacts get "$TURNOUT_RUN_ID" awaiting.txt -o copy.txt
        printf %s "$TURNOUT_WORKER_ACCESS"
    """
    nodes = {
        "a": {"kind": "task", "name": "blocking", "next": "b"},
        "b": {"kind": "task", "name": "awaiting", "next": "c"},
        "c": {"kind": "script", "command": script, "capture": "text"},
    }
    await publish(service, nodes)
    async with working(service, tmp_path):
        run_id = (await start(service)).id
        monkeypatch.setenv("TURNOUT_WORKER_ACCESS", await api.result(run_id, timeout=60))
        assert "has ended" in (await turnout("memory get s k", 1)).stderr
        [ctx] = spent
        for call in (
            ctx.memory.get("s", "k"),
            ctx.memory.delete("s", "k"),
            ctx.attach("late", b""),
            ctx.read_artifact(run_id, "copy.txt"),
        ):
            with pytest.raises(Conflict, match="has ended"):
                await call
    made = {one.name: await api.read_artifact(one.digest) async for one in api.artifacts(run=run_id)}
    assert json.loads(made.pop("seen.json")) == ["blocking", "awaiting"]
    assert made == {"blocking.txt": b"one", "awaiting.txt": b"one, two", "copy.txt": b"one, two"}
