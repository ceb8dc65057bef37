"""How each system is set up for each job, and the changes that `--tune` tries."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Setup:
    """A field is None where the system has no such setting."""

    processes: int  # worker processes; with 0, the worker runs inside the client
    concurrency: int | None  # tasks at once, in each loop; with None, the system's default
    loops: int | None = None  # worker loops in each process, each fetching for itself
    claim: int | None = None  # tasks fetched by one query
    pool: int | None = None  # database connections in each process
    poll_ms: float | None = None  # pause of a worker that found nothing
    listen: bool | None = None  # whether a start wakes the worker
    asynchronous: bool = True  # coroutines, or else threads
    uvloop: bool = True
    batch: int | None = None  # starts in one transaction; with 1, the system's plain call
    callers: int | None = None  # batches that the client starts at once
    delete_jobs: bool | None = None
    fan: int | None = None  # a map's `concurrency`
    module: str | None = None  # the tasks that a worker imports, if not the usual ones

    def __str__(self):
        return ", ".join(f"{name}={value}" for name, value in asdict(self).items() if value is not None)


# fmt: off
CHOSEN = {
    "turnout": {
        "chain":   Setup(1, 512),
        "jobs":    Setup(1, 512),
        "map":     Setup(1, 256, fan=1000),
        "latency": Setup(1, 256),
        "workers": Setup(4, 256, fan=1000),
        "defaults":    Setup(1, None, asynchronous=False),
        "many-tasks":  Setup(1, 512, module="turnout_many_tasks"),
        "cloud chain": Setup(4, 1024),
        "cloud jobs":  Setup(4, 512),
    },
    "absurd": {
        "chain":   Setup(2, 1, loops=2, claim=32, poll_ms=5, asynchronous=False, batch=500),
        "jobs":    Setup(2, 1, loops=2, claim=64, poll_ms=5, asynchronous=False, batch=500),
        "map":     Setup(2, 1, loops=2, claim=256, poll_ms=5, asynchronous=False, batch=500),
        "latency": Setup(1, 1, loops=1, claim=1, poll_ms=5, asynchronous=False, batch=1),
        "cloud chain": Setup(4, 1, loops=20, claim=13, poll_ms=50, asynchronous=False, batch=500),
    },
    "dbos": {
        "chain":   Setup(2, 16, pool=20, poll_ms=10, asynchronous=False, batch=100),
        "jobs":    Setup(2, 256, pool=20, poll_ms=10, asynchronous=False, batch=100),
        "map":     Setup(2, 256, pool=20, poll_ms=10, asynchronous=False, batch=100),
        "latency": Setup(1, 16, pool=20, poll_ms=5, listen=False, batch=1),
    },
    "procrastinate": {
        "chain":   Setup(2, 16, loops=4, pool=16, poll_ms=20, listen=False, batch=500, delete_jobs=True),
        "jobs":    Setup(2, 16, loops=4, pool=16, poll_ms=20, listen=False, batch=500, delete_jobs=True),
        "map":     Setup(2, 16, loops=4, pool=16, poll_ms=20, listen=False, batch=500, delete_jobs=True),
        "latency": Setup(1, 4, loops=1, pool=4, poll_ms=1, listen=False, batch=1, delete_jobs=False),
        "enqueue": Setup(1, 4, loops=1, pool=4, poll_ms=1000, listen=True, batch=1, delete_jobs=False),
    },
    "pgqueuer": {
        "jobs":    Setup(2, None, claim=500, batch=1000),
        "cloud jobs": Setup(4, None, claim=500, batch=1000),
    },
    "oban": {
        "jobs":    Setup(2, 500, pool=4, poll_ms=50, batch=500, callers=1),
    },
}

# `--tune` tries these in order, each on top of the best so far.
CHANGES = {
    "turnout": {
        "chain":   [{"concurrency": 64}, {"concurrency": 256}, {"concurrency": 1024}],
        "jobs":    [{"concurrency": 1024}],
        "map":     [{"fan": 256}, {"fan": 10_000}],
        "latency": [],
        "cloud chain": [{"concurrency": 256}, {"concurrency": 512}],
        "cloud jobs":  [{"concurrency": 256}, {"concurrency": 1024}],
    },
    "absurd": {
        "chain":   [{"loops": 4}, {"loops": 8, "claim": 8}, {"processes": 1, "loops": 4}, {"processes": 0},
                    {"asynchronous": True, "concurrency": 16}, {"concurrency": 8}, {"batch": 100}],
        "jobs":    [{"claim": 256}, {"loops": 4}, {"batch": 100}],
        "map":     [{"claim": 64}, {"loops": 4}],
        "latency": [{"processes": 0}, {"asynchronous": True}, {"poll_ms": 1}],
        "cloud chain": [{"loops": 12}, {"loops": 40}, {"claim": 4}, {"claim": 25}, {"poll_ms": 200}],
    },
    "dbos": {
        "chain":   [{"concurrency": 4}, {"concurrency": 64}, {"asynchronous": True}, {"processes": 1},
                    {"processes": 0}, {"poll_ms": 50, "concurrency": 64}],
        "jobs":    [{"concurrency": 64}, {"batch": 1000}],
        "map":     [{"concurrency": 64}, {"batch": 1}],
        "latency": [{"asynchronous": False}, {"processes": 0, "listen": True, "poll_ms": 1000}],
    },
    "procrastinate": {
        "chain":   [{"loops": 1, "pool": 4}, {"loops": 2, "pool": 8}, {"concurrency": 64}, {"listen": True},
                    {"delete_jobs": False}, {"processes": 1}, {"processes": 0}, {"uvloop": False}],
        "jobs":    [{"loops": 2, "pool": 8}],
        "map":     [],
        "latency": [{"processes": 0}, {"listen": True, "poll_ms": 1000}],
    },
    "pgqueuer": {
        "jobs":    [{"processes": 1}, {"processes": 3}, {"pool": 4}, {"claim": 100}, {"claim": 250},
                    {"claim": 1000}, {"batch": 5000}],
        "cloud jobs": [{"pool": 4}, {"claim": 250}, {"claim": 1000}, {"batch": 5000}],
    },
    "oban": {
        "jobs":    [{"processes": 1}, {"concurrency": 100}, {"concurrency": 2000}, {"callers": 2},
                    {"poll_ms": 10}],
    },
}
# fmt: on
