"""The methods that `@task` gives a function. `types.py` has their types."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from turnout.jobs.backends import Order, backend_for
from turnout.jobs.job import Job

if TYPE_CHECKING:
    from turnout.tasks import Task
    from turnout.wire import StartRun

METHODS = ("enqueue", "aenqueue", "enqueue_many", "aenqueue_many", "using", "job")


class StartOptions(TypedDict, total=False):
    key: str | None
    priority: int
    labels: Mapping[str, str]
    start_at: datetime | None
    delay: str | float | timedelta | None
    queue: str | None


class EnqueueOptions(StartOptions, total=False):
    connection: object


class Enqueuer:
    """A task with the options of its next jobs. It imports what it needs on first use, which is slow."""

    def __init__(self, task: "Task", connection: object = None, **options: Any) -> None:
        self.task = task
        self._connection = connection
        self._options = options

    def using(self, **options: Unpack[EnqueueOptions]) -> "Enqueuer":
        for unknown in options.keys() - EnqueueOptions.__optional_keys__:
            raise TypeError(f"using() got an unexpected keyword argument {unknown!r}")
        return Enqueuer(self.task, **{"connection": self._connection, **self._options, **options})

    def enqueue(self, /, *args: object, **kwargs: object) -> Job[Any]:
        order, backend = self._order(args, kwargs), backend_for(self._connection)
        return Job(backend.start([order])[0], self.task, backend)

    async def aenqueue(self, /, *args: object, **kwargs: object) -> Job[Any]:
        order, backend = self._order(args, kwargs), backend_for(self._connection)
        return Job((await backend.astart([order]))[0], self.task, backend)

    def enqueue_many(self, inputs: Iterable[object]) -> list[Job[Any]]:
        backend = backend_for(self._connection)
        with _counted() as jobs:
            for batch in self._batches(inputs):
                jobs += (Job(id, self.task, backend) for id in backend.start(batch))
        return jobs

    async def aenqueue_many(self, inputs: Iterable[object]) -> list[Job[Any]]:
        backend = backend_for(self._connection)
        with _counted() as jobs:
            for batch in self._batches(inputs):
                jobs += (Job(id, self.task, backend) for id in await backend.astart(batch))
        return jobs

    def job(self, id: str) -> Job[Any]:
        return Job(id, self.task, backend_for(self._connection))

    @cached_property
    def _request(self) -> "StartRun":
        from turnout.jobs import orders

        return orders.request_for(self.task.name, self._options)

    def _order(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Order:
        from turnout.jobs import orders

        return orders.of_call(self.task, self._request, args, kwargs)

    def _batches(self, inputs: Iterable[object]) -> Iterator[list[Order]]:
        from turnout.jobs import orders

        return orders.batches(self.task, self._request, inputs)


@contextmanager
def _counted() -> Iterator[list[Job[Any]]]:
    """Yield a list for jobs, and tell of those in it if an error stops the rest."""
    jobs: list[Job[Any]] = []
    try:
        yield jobs
    except Exception as error:
        if jobs:
            error.add_note(f"The first {len(jobs)} jobs were enqueued before this.")
        raise
