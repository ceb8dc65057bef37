"""Each feature of the job queue, small and large, beside a plain job. Workers have their default settings.

A figure is the time of the whole, divided by the calls or jobs in it. A job's time runs from its enqueue
until its result has been read.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import date
from functools import partial
from unittest.mock import patch

import psycopg

from tests.benchmarks.jobs.rates import scaled
from tests.benchmarks.payloads import expect
from tests.support.processes import ADMIN_TOKEN
from turnout import enqueue, results
from turnout.testing.jobs import Jobs

_LINES_IN_A_MEGABYTE = 15_000
_THREADS = 32
_LATER = "nobody"  # a queue that no worker serves


class Bench:
    def __init__(self, system, scale):
        # Only in the measurement's own process, as the import registers tasks and makes a Procrastinate app.
        from tests.benchmarks.systems import turnout_features

        self.system = system
        self.tasks = turnout_features
        self.size = partial(scaled, scale=scale)
        self.figures = []

    @contextmanager
    def timing(self, name, count):
        with self.system.meter.span() as span:
            yield
        self.figures.append(self.system.meter.figure(name, 1000 * span.seconds / count, "ms", count, span))

    def calls(self, name, call, count, around=nullcontext):
        """`call` takes a number. A first one, which may connect or register, is not timed."""
        count = self.size(count)
        call(-1)
        with around(), self.timing(name, count):
            for number in range(count):
                call(number)

    def jobs(self, name, task, inputs, outputs=None):
        results(task.enqueue_many(inputs[:1]))
        with self.timing(name, len(inputs)):
            found = results(task.enqueue_many(inputs))
        expect(found, inputs if outputs is None else outputs)

    def numbers(self, count):
        return list(range(self.size(count)))

    @contextmanager
    def worker(self, *arguments):
        worker = self.system.cluster.worker("--import", self.tasks.__name__, *arguments)
        self.system.meter.watch("worker", worker.pid)
        yield
        self.system.meter.processes["worker"].pop()
        worker.stop()


async def job_features(system, scale):
    return await asyncio.to_thread(_measure, Bench(system, scale))


def _measure(bench):
    _pytest_plugin(bench)  # Before Django is loaded, which adds to each of its attempts.
    with bench.worker():
        for probe in (_options, _typed_values, _job_keys, _reports, _enqueues, _batches, _django):
            probe(bench)
    _other_workers(bench)
    return bench.figures


def _options(bench):
    tasks, numbers = bench.tasks, bench.numbers(1500)
    bench.jobs("job, plain", tasks.plain, numbers)
    calls = [{"number": number, "email": "a@example.com"} for number in numbers]
    bench.jobs("job, several arguments", tasks.signature, calls, numbers)
    bench.jobs("job, with a timeout", tasks.timed, numbers)
    bench.jobs("job, retried once", tasks.retried, bench.numbers(500))
    bench.jobs("job, process=True", tasks.isolated, bench.numbers(4))

    few = bench.numbers(300)
    for name, target in (("by name", "task:plain"), ("of a Procrastinate app, by name", "task:adopted")):
        with bench.timing(f"job, {name}", len(few)):
            found = results([tasks.plain.job(enqueue(target, {"number": number})) for number in few])
        expect(len(found), len(few))


def _typed_values(bench):
    tasks = bench.tasks
    for size, width, count in (("small", 3, bench.size(700)), ("1 MB", bench.size(_LINES_IN_A_MEGABYTE), 2)):
        rows = [tasks.Row(f"sku-{number}", number, 9.75, date(2030, 1, 31)) for number in range(width)]
        order = tasks.Order(number=7, lines=[asdict(row) for row in rows])
        data = order.model_dump(mode="json", exclude_unset=True)
        bench.jobs(f"job, {size} of JSON", tasks.plain, [data] * count)
        bench.jobs(f"job, {size} of models", tasks.model, [order] * count)
        bench.jobs(f"job, {size} of dataclasses", tasks.rows, [rows] * count)


def _job_keys(bench):
    tasks, numbers = bench.tasks, bench.numbers(1500)
    for option, task in (("unique", tasks.unique), ("debounce", tasks.debounced)):
        bench.jobs(f"job, {option}, all values differ", task, numbers)
        bench.jobs(f"job, {option}, 3 values", task, [number % 3 for number in numbers])
    for name, accounts, count in (
        ("all values differ", 10**6, 1500),
        ("30 values", 30, 900),
        ("1 value", 1, 200),
    ):
        numbers = bench.numbers(count)
        calls = [{"number": number, "account": number % accounts} for number in numbers]
        bench.jobs(f"job, ordered_by, {name}", tasks.ordered, calls, numbers)


def _reports(bench):
    for name, task in (("log line", bench.tasks.logs), ("progress report", bench.tasks.progresses)):
        bench.jobs(f"job, 1 {name}", task, [1] * bench.size(1500))
        bench.jobs(f"job, 10,000 {name}s", task, [bench.size(10_000)] * 2)


def _enqueues(bench):
    tasks, system = bench.tasks, bench.system
    later = tasks.plain.using(queue=_LATER)
    through_server = {
        "TURNOUT_DATABASE_URL": "",
        "TURNOUT_URL": system.cluster.url,
        "TURNOUT_TOKEN": ADMIN_TOKEN,
    }
    for way, environment in (("database", {}), ("server", through_server)):
        with patch.dict(os.environ, environment):
            bench.calls(f"enqueue, {way}", later.enqueue, 300)
            numbers = bench.numbers(300)
            with bench.timing(f"aenqueue, {way}", len(numbers)):
                asyncio.run(_one_by_one(later.aenqueue, numbers))
            numbers, name = bench.numbers(1500), f"enqueue, {way}, {_THREADS} threads"
            with ThreadPoolExecutor(_THREADS) as threads, bench.timing(name, len(numbers)):
                list(threads.map(later.enqueue, numbers))
    for task in (tasks.unique, tasks.debounced):  # An application's transaction cannot make a lane.
        task.using(queue=_LATER).enqueue(-2)
    with psycopg.connect(system.database, autocommit=True) as connection:
        options = {"queue": _LATER, "connection": connection}
        bench.calls("enqueue, connection in autocommit", tasks.plain.using(**options).enqueue, 300)
        for name, call in (
            ("plain", tasks.plain.using(**options).enqueue),
            ("with a delay", tasks.plain.using(delay="1h", **options).enqueue),
            ("unique", tasks.unique.using(**options).enqueue),
            ("ordered_by", partial(tasks.ordered.using(**options).enqueue, account=-1)),
        ):
            bench.calls(f"enqueue, open transaction, {name}", call, 200, connection.transaction)
        for option, task in (("unique", tasks.unique), ("debounce", tasks.debounced)):
            again = partial(_ignoring_number, task.using(**options).enqueue)
            bench.calls(f"enqueue, open transaction, {option}, 1 value", again, 700, connection.transaction)


def _ignoring_number(call, number):
    call(-3)


async def _one_by_one(call, numbers):
    for number in numbers:
        await call(number)


def _batches(bench):
    later = bench.tasks.plain.using(queue=_LATER)
    bench.calls("enqueue_many of 10", lambda _: later.enqueue_many(range(10)), 100)
    numbers = bench.numbers(100_000)
    with bench.timing("enqueue_many of 100,000", 1):
        expect(len(later.enqueue_many(numbers)), len(numbers))


def _django(bench):
    import django
    from django.conf import settings
    from django.db import connection, transaction

    from turnout.jobs import backends

    options = psycopg.conninfo.conninfo_to_dict(bench.system.database)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}
    settings.configure(DATABASES={"default": database}, INSTALLED_APPS=["turnout.contrib.django"])
    later = bench.tasks.plain.using(queue=_LATER).enqueue

    def request(act, number):
        with transaction.atomic():
            act(number)
        connection.close()

    with patch.object(backends, "default_connection"):
        django.setup()
        bench.calls("enqueue, Django in autocommit", later, 300)
        bench.calls("enqueue, Django in atomic()", later, 300, transaction.atomic)
        for name, act in (("no enqueue", int), ("an enqueue", later)):
            bench.calls(f"Django request that connects, {name}", partial(request, act), 40)


def _other_workers(bench):
    for name, arguments in (
        ("with middleware", ("--import", "tests.benchmarks.systems.turnout_middleware")),
        ("--processes 2", ("--processes", 2)),
    ):
        with bench.worker(*arguments):
            bench.jobs(f"job, {name}", bench.tasks.plain, bench.numbers(1500))


def _pytest_plugin(bench):
    for name, count in (("first", 1), ("10", 10), ("10,000", bench.size(10_000))):
        with Jobs() as jobs, bench.timing(f"job, pytest plugin, {name}", count):
            bench.tasks.plain.enqueue_many(range(count))
            expect(len(jobs.run()), count)
