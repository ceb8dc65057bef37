"""What a job may ask of any system, and what the peers have in common."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import asynccontextmanager, contextmanager, nullcontext

from tests.benchmarks.forking import FORK, run_loop
from tests.benchmarks.payloads import check_hops


class System(ABC):
    def __init__(self, route, folder, setup, meter):
        self.route = route
        self.database = route.url
        self.folder = folder
        self.setup = setup
        self.meter = meter

    @staticmethod
    @abstractmethod
    def install(database):
        """Make the system's tables."""

    @abstractmethod
    def hosted(self):
        """A context in which its processes are up."""

    @abstractmethod
    def connected(self):
        """An async context in which its client is open."""

    @abstractmethod
    async def run(self, workflow, inputs):
        """Start a run for each input, and give their outputs in order.

        `chain` has five steps, `single` has one, and `map` takes a list and has one for each item.
        """

    async def run_one(self, workflow, input):
        [output] = await self.run(workflow, [input])
        return output

    async def check(self, outputs, inputs, steps):
        """Raise unless what `run` gave shows that each input went through its steps."""
        check_hops(outputs, inputs, steps)


class Peer(System):
    @abstractmethod
    def working(self):
        """An async context in which this process is a worker."""

    @abstractmethod
    def calling(self):
        """An async context in which this process is a client."""

    @contextmanager
    def hosted(self):
        ready = FORK.Semaphore(0)
        workers = [FORK.Process(target=self._work, args=[ready]) for _ in range(self.setup.processes)]
        for worker in workers:
            worker.start()
            self.meter.watch("worker", worker.pid)
        try:
            if not all(ready.acquire(timeout=60) for _ in workers):
                raise TimeoutError("A worker did not start.")
            yield
        finally:
            for worker in workers:
                worker.kill()
                worker.join()

    @asynccontextmanager
    async def connected(self):
        async with nullcontext() if self.setup.processes else self.working(), self.calling():
            yield

    def batches(self, inputs):
        return [inputs[first : first + self.setup.batch] for first in range(0, len(inputs), self.setup.batch)]

    def _work(self, ready):
        async def work():
            async with self.working():
                ready.release()
                await asyncio.Future()

        run_loop(work(), self.setup)


def poll_outputs(ids, read_outputs):
    """Outputs in order, from a system that announces none. `read_outputs` gives those there are, by id.

    Runs end in about the order of their starts, so only the last is polled, and then the rest read at once.
    """
    pause = 0.001 if len(ids) == 1 else 0.01
    outputs, pending = {}, ids
    while pending:
        while not (last := read_outputs(pending[-1:])):
            time.sleep(pause)
        outputs |= last | (read_outputs(pending[:-1]) if pending[:-1] else {})
        pending = [id for id in pending if id not in outputs]
    return [outputs[id] for id in ids]
