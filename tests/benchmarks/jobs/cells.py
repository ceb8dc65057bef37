"""Cells: the cost of a call as the journal grows, and how soon a small one answers."""

import time
from statistics import median

from tests.benchmarks.jobs.latency import rest, samples
from tests.benchmarks.payloads import expect, hop, make_values
from turnout.client.runs import output_of

_WARM_UP = 3
_IN_SEQUENCE = """
value, seen = input["value"], []
for _ in range(input["calls"]):
    value = await hop_tool(value)
    seen.append(value)
return seen[-1]
"""


async def cells(system, scale):
    count = samples(20, scale)
    await _one_call_each(system, range(-_WARM_UP, 0))
    with system.meter.span() as span:
        times = await _one_call_each(system, range(count))
    figures = [system.meter.figure("a cell with one call", median(times) * 1000, "ms", count, span)]
    [value] = make_values(1)
    for calls, repeats in ((100, 5), (1000, 1)):
        given, wanted = {"value": value, "calls": calls}, hop(value, calls)
        with system.meter.span() as span:
            seconds = median([await _timed(system, _IN_SEQUENCE, given, wanted) for _ in range(repeats)])
        name = f"each of {calls:,} calls"
        figures.append(system.meter.figure(name, seconds * 1000 / calls, "ms", calls * repeats, span))
    return figures


async def _one_call_each(system, numbers):
    """Code that a worker has seen is not checked again, so each is new."""
    times = []
    for number, value in zip(numbers, make_values(len(numbers)), strict=True):
        await rest()
        times.append(await _timed(system, f"return await hop_tool(input)  # {number}", value, hop(value)))
    return times


async def _timed(system, code, input, wanted):
    began = time.perf_counter()
    run = await system.agent.cell(code, input, wait=60)
    seconds = time.perf_counter() - began
    expect(output_of(run), wanted)
    return seconds
