"""Turnout alone: what agents share and leave behind, small and large, through each surface that has it."""

import asyncio
import json
import os
import sys
from functools import partial

from tests.benchmarks.jobs.rates import scaled
from tests.benchmarks.jobs.surfaces import open_surfaces, spawn
from tests.benchmarks.jobs.wide import Timer
from tests.benchmarks.payloads import STEPS, hop, make_values
from tests.benchmarks.systems.turnout import AGENT, in_a_row
from turnout import Agent, Usage, limits
from turnout.client.runs import output_of

[_VALUE] = make_values(1)
_ECHO = r"""sed -E 's/.*"input":(\{[^}]*\}).*/\1/'"""
_USAGE = Usage("model", 7, 3, 0.001)


async def sharing(system, scale):
    async with open_surfaces(system) as surfaces:
        timer = Timer(system, surfaces)
        await surfaces["MCP"].newest(1)  # Its first call loads it.
        for probe in (
            _cells,
            _memory,
            _artifacts,
            _logs,
            _teams,
            _usage_and_archives,
            _reuse,
            _agents,
            _offline,
        ):
            await probe(timer, scale)
    return timer.figures


async def _through(timer, name, wanted, **acts):
    """Each act takes its surface. The client's takes the client itself."""
    for label, act in acts.items():
        surface = timer.system.client if label == "client" else timer.surfaces[label]
        await timer.time(f"{name}: {label}", partial(act, surface), wanted)


async def _then(awaitable, pick):
    return pick(await awaitable)


async def _count(items, size=lambda _: 1):
    return sum([size(item) async for item in items])


async def _held(timer):
    run = await timer.system.client.start("agent", _VALUE)
    return (await timer.system.client.claim(run=run.id))[0]


async def _cells(timer, scale):
    code = "return await hop_tool(input)"
    await timer.system.client.cell(code, _VALUE)  # The first starts the interpreter.
    await _through(
        timer,
        "run a cell with one call",
        hop(_VALUE),
        HTTP=lambda http: _then(
            http.post("/v1/cells", {"code": code, "input": _VALUE}), lambda run: run["output"]
        ),
        client=lambda client: _then(client.cell(code, _VALUE), output_of),
        MCP=lambda mcp: _then(mcp.call("cell", code=code, input=_VALUE), lambda ran: ran["run"]["output"]),
        CLI=lambda cli: _then(cli.call("cell", "-c", code, "--input", json.dumps(_VALUE)), json.loads),
    )


async def _memory(timer, scale):
    await timer.system.client.set_memory("bench", "notes", notes := ["x" * 60] * 100)
    await _through(
        timer,
        "read a document of 6 kB",
        notes,
        HTTP=lambda http: _then(http.get("/v1/memory/bench/notes"), lambda found: found["value"]),
        client=lambda client: _then(client.get_memory("bench", "notes"), lambda found: found.value),
        MCP=lambda mcp: _then(
            mcp.call("read_memory", scope="bench", name="notes"), lambda found: found["value"]
        ),
        CLI=lambda cli: _then(cli.call("memory", "get", "bench", "notes"), json.loads),
    )


async def _artifacts(timer, scale):
    client, held, file = timer.system.client, await _held(timer), timer.system.folder / "artifact"

    async def new_content():
        return os.urandom(size)

    async def attach(content):
        return (await client.attach(held.id, held.token, "file", content)).size

    for size in (1_000, scaled(64 * limits.MIB, scale)):
        await timer.time(f"attach {size:,} bytes: client", attach, size, before=new_content)
        [digest] = [one.digest async for one in client.artifacts(step=held.id)]
        await _through(
            timer,
            f"fetch {size:,} bytes",
            size,
            client=lambda client, digest=digest: _count(client.download(digest), len),
            CLI=lambda cli, digest=digest: _then(
                cli.call("artifacts", "get", digest, "-o", file), lambda _: file.stat().st_size
            ),
        )


async def _logs(timer, scale):
    client, held, pieces = timer.system.client, await _held(timer), scaled(2_000, scale)

    async def write():
        for number in range(1, pieces + 1):
            await client.append_log(held.id, held.token, "x" * 999 + "\n", number=number)

    await timer.time(f"log {pieces:,} pieces of 1 kB, one by one: client", write, None, most=1)
    await _through(
        timer,
        f"read a log of {pieces:,} kB",
        pieces,
        client=lambda client: _count(client.log(held.id), lambda piece: piece.text.count("\n")),
        CLI=lambda cli: _then(cli.call("runs", "log", held.id), lambda text: text.count("x\n")),
    )


async def _teams(timer, scale):
    client, other = timer.system.client, {"first": "second", "second": "first"}

    async def talk():
        for _ in range(turns):
            [turn] = await client.claim(run=run.id, wait=30)
            post = {"text": "x" * 200, "mentions": [other[turn.node]]}
            await client.submit(turn.id, turn.token, {"posts": [post]})
        return (await client.result(run.id))["turns"]

    for turns in (10, min(scaled(1_000, scale), 1_000)):
        team = {"kind": "team", "members": {name: {} for name in other}, "max_turns": turns}
        await client.publish(in_a_row("team", team))
        run = await client.start("team")
        await timer.time(f"take {turns:,} turns in a team: client", talk, turns, most=1)
    step = (await anext(client.steps(run.id))).id
    await _through(
        timer,
        f"read {turns:,} messages",
        turns,
        client=lambda client: _count(client.messages(step)),
        CLI=lambda cli: _then(cli.call("messages", "list", step), lambda text: text.count("x" * 200)),
    )


async def _usage_and_archives(timer, scale):
    client, count, file = timer.system.client, scaled(5_000, scale), timer.system.folder / "run.zip"
    await client.publish(in_a_row("spending", {"kind": "map", "each": AGENT, "concurrency": 100}))
    run = await client.start("spending", make_values(count))
    while not (await client.get_run(run.id)).ended:
        claims = await client.claim(run=run.id, limit=100)
        await asyncio.gather(*(client.submit(one.id, one.token, one.input, usage=_USAGE) for one in claims))
    await _through(
        timer,
        f"sum the usage of {count:,} attempts",
        count * _USAGE.input_tokens,
        HTTP=lambda http: _then(
            http.get(f"/v1/runs/{run.id}/usage"), lambda u: u["total"]["input_tokens"]["value"]
        ),
        client=lambda client: _then(client.usage(run.id), lambda usage: usage.total.input_tokens.value),
        CLI=lambda cli: _then(
            cli.json("runs", "usage", run.id), lambda u: u["total"]["input_tokens"]["value"]
        ),
    )
    await _through(
        timer,
        f"archive a tree of {count:,} runs",
        True,
        client=lambda client: _then(_count(client.archive_run(run.id), len), bool),
        CLI=lambda cli: _then(cli.call("archives", "export", run.id, "-o", file), lambda _: file.exists()),
    )


async def _reuse(timer, scale):
    await timer.system.client.publish(in_a_row("cached", {**timer.system.task, "cache": "1h"}, STEPS))
    await timer.system.run_one("cached", _VALUE)
    await timer.run("reuse five results", "cached", _VALUE, hop(_VALUE, STEPS))


async def _agents(timer, scale):
    system, count = timer.system, scaled(100, scale)
    await system.client.publish(in_a_row("relay", AGENT, count))
    token = (await system.client.create_token("relay", ["agent"])).token

    async def start():
        return (await system.client.start("relay", _VALUE)).id

    async def handle(work):
        return work.input

    async def in_python(run):
        return (await Agent(handle, run=run, url=system.cluster.url, token=token).serve()).output

    async def by_command(run):
        await timer.surfaces["CLI"].call("agent", "--run", run, "--exec", _ECHO)
        return await system.client.result(run)

    for label, act in (("client", in_python), ("CLI", by_command)):
        await timer.time(f"do {count:,} agent steps in a row: {label}", act, _VALUE, before=start, most=1)


async def _offline(timer, scale):
    for count in (STEPS, min(scaled(1_000, scale), limits.WORKFLOW_NODES)):
        workflow = in_a_row(f"planned-{count}", AGENT, count)
        case = {"input": _VALUE, "answers": {node: {"output": _VALUE} for node in workflow["nodes"]}}
        (file := timer.system.folder / f"planned-{count}.yaml").write_text(json.dumps(workflow))
        file.with_suffix(".test.yaml").write_text(json.dumps({"cases": {"all": case}}))
        for verb in ("plan", "test"):
            command = [sys.executable, "-m", "turnout", "workflows", verb, file, "--json"]
            await timer.time(
                f"{verb} {count:,} nodes: CLI", lambda command=command: _then(spawn(command), bool), True
            )
