"""What it costs to do nothing: CPU time when idle, and database connections while many callers wait."""

import asyncio
import resource

import psutil
import psycopg

from tests.benchmarks.jobs.rates import run_checked, scaled
from tests.benchmarks.payloads import check_hops, expect, hop, make_values
from turnout import wire

_CONNECTIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""


async def idle(system, scale):
    # Only now, so that the server keeps the limit on open files that a user's would have.
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    await run_checked(system, "chain", 100)
    await asyncio.sleep(1)
    with system.meter.span() as span:
        await asyncio.sleep(max(2, 10 * scale))
    figures = [
        system.meter.figure(f"idle {role}", 100 * span.cpu_seconds[role] / span.seconds, "% of a core")
        for role in ("server", "worker", "postgres")
    ]
    for name, hold in (("claims", _claims), ("waits for a run", _waits), ("streams", _streams)):
        inputs = make_values(scaled(1_000, scale))
        connections, outputs = await hold(system, inputs)
        check_hops(outputs, inputs, 1)
        figures.append(system.meter.figure(f"open {name}", connections, "database connections", len(inputs)))
    return figures


async def _claims(system, inputs):
    waiting = [asyncio.create_task(_work(system, wait=60)) for _ in inputs]
    connections = await _connections_while(system, waiting)
    outputs = await system.run("agent", inputs)
    await asyncio.gather(*waiting)
    return connections, outputs


async def _waits(system, inputs):
    async def wait(run):
        return (await system.client.get_run(run.id, wait=60)).output

    return await _watching(system, inputs, wait)


async def _streams(system, inputs):
    async def follow(run):
        expect([event.type async for event in system.client.events(run.id)][-1], "run.completed")
        return await system.client.result(run.id)

    return await _watching(system, inputs, follow)


async def _watching(system, inputs, watch):
    runs = await system.client.start_many(wire.StartRun("agent", input) for input in inputs)
    waiting = [asyncio.create_task(watch(run)) for run in runs]
    connections = await _connections_while(system, waiting)
    async with system.claimants():
        return connections, await asyncio.gather(*waiting)


async def _work(system, wait):
    [claim] = await system.agent.claim(wait=wait)
    await system.agent.submit(claim.id, claim.token, hop(claim.input))


async def _connections_while(system, waiting):
    """The server's and the worker's together, once the server has taken every call and answered none."""
    [server] = system.meter.processes["server"]
    while not any(task.done() for task in waiting):
        await asyncio.sleep(0.5)
        if sum(each.status == psutil.CONN_ESTABLISHED for each in server.net_connections()) >= len(waiting):
            break
    await asyncio.sleep(1)
    expect([task.result() for task in waiting if task.done()], [])
    with psycopg.connect(system.database) as connection:
        return connection.execute(_CONNECTIONS).fetchone()[0]
