"""Ten minutes of tasks, agents and maps, to see whether memory and speed stay flat."""

import time
from statistics import median

from tests.benchmarks.jobs.rates import run_checked, scaled
from tests.benchmarks.payloads import STEPS

SECONDS = 600
_PERIODS = 10


async def soak(system, scale):
    """Growth is from the third tenth to the last: until then, pools and caches are still filling."""
    count, meter, figures = scaled(500, scale), system.meter, []
    memory = {"server": [], "worker": []}
    began = time.monotonic()
    async with system.claimants():
        for period in range(1, _PERIODS + 1):
            samples = []
            with meter.span() as span:
                while not samples or time.monotonic() < began + SECONDS * scale * period / _PERIODS:
                    for workflow in ("chain", "agents", "map"):
                        await run_checked(system, workflow, count)
                    samples.append({role: meter.processes[role][0].memory_info().rss for role in memory})
            steps = len(samples) * count * (2 * STEPS + 1)
            name = f"soak, {period} of {_PERIODS}"
            figures.append(meter.figure(name, steps / span.seconds, "steps/s", steps, span))
            for role, levels in memory.items():
                levels.append(median(sample[role] for sample in samples))
    for role, levels in memory.items():
        figures.append(meter.figure(f"soak, growth of the {role}", 100 * (levels[-1] / levels[2] - 1), "%"))
    return figures
