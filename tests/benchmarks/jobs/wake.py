"""How soon work that has become ready reaches whoever waits for it."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from tests.benchmarks.jobs.latency import rest, samples
from tests.benchmarks.payloads import expect, hop, make_values
from tests.benchmarks.systems.turnout import in_a_row

_WARM_UP = 2
_DELAY_SECONDS = 0.1


async def wake(system, scale):
    retry = {"attempts": 2, "delay": _DELAY_SECONDS}
    node = {"kind": "task", "name": "second_time", "retry": retry, "output_schema": {"type": "number"}}
    await system.client.publish(in_a_row("second-time", node))
    await system.client.publish(
        {
            "name": "timer",
            "nodes": {
                "pause": {"kind": "wait", "until": "{{ input }}", "next": "after"},
                "after": {"kind": "task", "name": "tell_time", "output_schema": {"type": "number"}},
            },
        }
    )
    figures = []
    for name, sample, count in (
        ("new work to a waiting claimant", _new_work, samples(30, scale)),
        ("lateness of an agent's retry", _agent_retry, samples(8, scale)),
        ("lateness of a task's retry", _task_retry, samples(8, scale)),
        ("lateness of a timer", _timer, samples(8, scale)),
    ):
        times = [await sample(system, value) * 1000 for value in make_values(_WARM_UP + count)][_WARM_UP:]
        figures.append(system.meter.figure(name, median(times), "ms", count))
        figures.append(system.meter.figure(f"{name}, at worst", max(times), "ms", count))
    return figures


async def _new_work(system, value):
    """From before the start is sent, so its commit counts as well as the claim's."""
    claiming = asyncio.create_task(_claim(system))
    await rest()
    began = time.time()
    run = await system.client.start("agent", value)
    claim, received = await claiming
    await _finish(system, run, claim, value)
    return received - began


async def _agent_retry(system, value):
    run = await system.client.start("agent", value)
    first, _ = await _claim(system)
    await system.agent.fail(first.id, first.token, "Try again.", retry_after=_DELAY_SECONDS)
    second, received = await _claim(system)
    expect(second.attempt, 2)
    await _finish(system, run, second, value)
    return await _lateness(system, run, received)


async def _task_retry(system, value):
    run = await system.client.start("second-time", value)
    return await _lateness(system, run, await system.client.result(run.id))


async def _timer(system, value):
    """Until the task after it has begun."""
    due = datetime.now(UTC) + timedelta(seconds=_DELAY_SECONDS)
    return _since(due, await system.run_one("timer", due.isoformat()))


async def _claim(system):
    [claim] = await system.agent.claim(wait=60)
    return claim, time.time()


async def _finish(system, run, claim, value):
    await system.agent.submit(claim.id, claim.token, hop(claim.input))
    expect(await system.client.result(run.id), hop(value))


async def _lateness(system, run, moment):
    [due] = [
        event.data["retry_at"] async for event in system.client.history(run.id) if "retry_at" in event.data
    ]
    return _since(datetime.fromisoformat(due), moment)


def _since(due, moment):
    """The database is on this machine, so its clock is ours."""
    late = moment - due.timestamp()
    expect("early" if late < 0 else "not early", "not early")
    return late
