"""Turnout alone: each feature, small and large, through each surface."""

import asyncio
import json
import sys
from collections import Counter
from functools import partial
from statistics import median
from uuid import UUID

import psycopg

from tests.benchmarks.figures import Span
from tests.benchmarks.jobs.rates import MAP_PADDING, run_checked, scaled
from tests.benchmarks.jobs.surfaces import Cli, open_surfaces, spawn
from tests.benchmarks.payloads import STEPS, expect, hop, make_values
from tests.benchmarks.systems.turnout import AGENT, CONTRACT, in_a_row
from turnout import limits, wire

_MOST_SAMPLES = 9
_ENOUGH_SECONDS = 0.5
_SCRIPTS = 20
[_VALUE] = make_values(1)


class Timer:
    def __init__(self, system, surfaces, enough=_ENOUGH_SECONDS):
        self.system = system
        self.surfaces = surfaces
        self.figures = []
        self._enough = enough

    async def time(self, name, act, wanted, *, before=None, most=_MOST_SAMPLES):
        """The median of a few samples, or one if it is slow. `before` makes each one's argument, untimed."""
        spans = []
        while len(spans) < most and sum(span.seconds for span in spans) < self._enough:
            arguments = [await before()] if before else []
            with self.system.meter.span() as span:
                found = await act(*arguments)
            expect(found, wanted)
            spans.append(span)
        cpu = {role: sum(span.cpu_seconds[role] for span in spans) for role in span.cpu_seconds}
        milliseconds = 1000 * median(span.seconds for span in spans)
        self.figures.append(self.system.meter.figure(name, milliseconds, "ms", len(spans), Span(0, cpu)))

    async def each(self, name, act, wanted, *, among=None, **options):
        """`act` takes a surface."""
        for label in among or self.surfaces:
            await self.time(f"{name}: {label}", partial(act, self.surfaces[label]), wanted, **options)

    async def run(self, name, workflow, input, output, **options):
        await self.each(name, lambda surface: surface.run(workflow, input), output, **options)

    async def publish(self, name, definition):
        """Each sample differs in its description, so that it makes a new version."""
        versions = Counter()

        async def publish(surface):
            own = f"{definition['name']}-{type(surface).__name__.lower()}"
            versions[own] += 1
            changed = {**definition, "name": own, "description": f"Version {versions[own]}"}
            return await surface.publish(changed) == versions[own]

        await self.each(name, publish, True)
        await self.system.client.publish(definition)


async def features(system, scale):
    async with open_surfaces(system) as surfaces:
        timer = Timer(system, surfaces)
        for probe in (
            _start_up,
            _small,
            _large_values,
            _many_nodes,
            _loops,
            _big_contract,
            _scripts,
            _cancel,
        ):
            await probe(timer, scale)
    [server] = system.meter.processes["server"]
    await asyncio.sleep(2)  # A server gives memory back once it is quiet.
    return [
        *timer.figures,
        system.meter.figure("the server after wide", server.memory_info().rss / 1e6, "MB"),
    ]


async def cli_call(system, scale):
    """`turnout runs list`, beside a Python that does nothing, by which to judge the machine."""
    run = await system.client.start("chain", _VALUE, wait=60)
    timer, cli = Timer(system, {}, enough=float("inf")), Cli(system)
    await cli.newest(1)  # It may have to compile its modules.
    await timer.time("a CLI call", partial(cli.newest, 1), [run.id])
    await timer.time("a bare Python process", _bare_python, "1\n")
    return timer.figures


async def browsing(system, scale):
    """In the million-run database."""
    runs = await system.client.start_many(wire.StartRun("chain", value) for value in make_values(50))
    await system.client.results(run.id for run in runs)
    newest, old = [run.id for run in reversed(runs)], str(UUID(int=scaled(1_000_000, scale) // 2))
    async with open_surfaces(system) as surfaces:
        timer = Timer(system, surfaces)
        await surfaces["MCP"].newest(1)  # Its first call loads it.
        await timer.each("aged, list 50 runs", lambda surface: surface.newest(50), newest)
        await timer.each("aged, list failed runs", lambda surface: surface.newest(50, "failed"), [])
        await timer.each("aged, show an old run", lambda surface: surface.show(old), ("completed", STEPS))
    return timer.figures


async def _bare_python():
    return await spawn([sys.executable, "-c", "print(1)"])


async def _start_up(timer, scale):
    async def show_help():
        return (await timer.surfaces["CLI"].call("--help")).split()[0]

    await timer.time("turnout --help", show_help, "Usage:")
    await timer.each("first call", lambda surface: surface.newest(1), [], most=1)


async def _small(timer, scale):
    async def offer():
        return (await timer.system.client.start("agent", _VALUE)).id

    await run_checked(timer.system, "chain", 20)  # The worker has had nothing to do so far.
    await timer.publish("publish five nodes", in_a_row("small", timer.system.task, STEPS))
    await timer.run("run five tasks", "small", _VALUE, hop(_VALUE, STEPS))
    await timer.each(
        "claim and submit", lambda surface, id: surface.claim_and_submit(id), "completed", before=offer
    )


async def _large_values(timer, scale):
    size = scaled(1_000_000, scale)
    [value] = make_values(1, padding=size)
    await timer.run(f"run five tasks on {size:,} bytes", "chain", value, hop(value, STEPS))


async def _many_nodes(timer, scale):
    count = min(scaled(1_000, scale), limits.WORKFLOW_NODES)
    await timer.publish(f"publish {count:,} nodes", in_a_row("long", timer.system.task, count))
    await timer.run(f"run {count:,} tasks in a row", "long", _VALUE, hop(_VALUE, count))


async def _loops(timer, scale):
    """Every second step is a condition. Only the CLI does more than wait, so the slow loop skips two."""
    laps = scaled(5_000, scale)
    counted = {"number": "{{ input.number }}", "hops": "{{ input.hops + 1 }}", "pad": "{{ input.pad }}"}
    again = {"kind": "condition", "cases": [{"when": f"{{{{ input.hops < {laps} }}}}", "next": "hop"}]}
    for node, among in (
        ({"kind": "transform", "input": counted}, None),
        (timer.system.task, ["client", "CLI"]),
    ):
        nodes = {
            "hop": {**node, "next": "again"},
            "again": {**again, "next": "done"},
            "done": {"kind": "exit"},
        }
        await timer.system.client.publish({"name": "loop", "limits": {"steps": 2 * laps + 1}, "nodes": nodes})
        name = f"run a loop of {2 * laps:,} steps, with a {node['kind']}"
        await timer.run(name, "loop", _VALUE, hop(_VALUE, laps), among=among)


async def _big_contract(timer, scale):
    names = [f"field{number}" for number in range(scaled(500, scale))]
    properties = {"code": {"type": "string", "pattern": "^[a-z]+-[0-9]+$"}, "size": {"enum": [1, 2, 3]}}
    field = {"type": "object", "required": list(properties), "properties": properties}
    contract = {"type": "object", "required": names, "properties": dict.fromkeys(names, field)}
    value = {**_VALUE, **{name: {"code": "part-1", "size": 2} for name in names}}
    definition = in_a_row("strict", {**timer.system.task, "output_schema": contract}, STEPS)
    await timer.publish(f"publish five contracts of {len(names):,} fields", definition)
    await timer.run(f"run five contracts of {len(names):,} fields", "strict", value, hop(value, STEPS))


async def _scripts(timer, scale):
    async def bare():
        value = _VALUE
        for _ in range(_SCRIPTS):
            value = json.loads(await spawn(command, json.dumps(value)))
        return value

    command, wanted = ["sed", "s/x/y/"], {**_VALUE, "pad": _VALUE["pad"].replace("x", "y", _SCRIPTS)}
    node = {"kind": "script", "command": command, "output_schema": CONTRACT}
    await timer.system.client.publish(in_a_row("scripts", node, _SCRIPTS))
    await timer.time(f"spawn {_SCRIPTS} bare processes", bare, wanted)
    await timer.run(f"run {_SCRIPTS} scripts in a row", "scripts", _VALUE, wanted)


async def _cancel(timer, scale):
    client = timer.system.client
    items = make_values(min(scaled(100_000, scale), limits.MAP_ITEMS), MAP_PADDING)

    async def start(at_once):
        await client.publish(in_a_row("doomed", {"kind": "map", "each": AGENT, "concurrency": at_once}))
        run = await client.start("doomed", items)
        while not ((children := run.waiting_on.children) and children.running == at_once):
            run = await client.get_run(run.id, wait=0.1)
        return run.id

    def cancel(surface, id):
        return surface.cancel(id)

    async def clear_up(id):
        status = (await client.cancel(id)).status
        with psycopg.connect(timer.system.database, autocommit=True) as connection:
            while connection.execute("SELECT FROM turnout.work WHERE root_id = %s LIMIT 1", [id]).rowcount:
                await asyncio.sleep(0.05)
        return status

    name = f"cancel a map of {len(items):,}"
    await timer.each(name, cancel, "cancelled", before=partial(start, min(10, len(items))), most=1)
    everything = partial(start, len(items))
    await timer.time(
        f"{name}, all started, until the last ends", clear_up, "cancelled", before=everything, most=1
    )
