"""Register tasks in the database, so that they can be started by name, and its tools."""

import socket
from collections.abc import Iterable, Mapping, Sequence

from turnout import values
from turnout.definition.loader import Loaded
from turnout.definition.model.tasks import task_workflow
from turnout.definition.model.tools import Tool
from turnout.service.catalog.tasks import register
from turnout.service.catalog.tools import offer
from turnout.store.connections.borrowed import Borrowed, finish
from turnout.store.connections.database import connect
from turnout.worker.task_info import TaskInfo


def workflow_of(task: TaskInfo) -> Loaded:
    summary = values.clean((task.doc or "").partition("\n")[0])
    return task_workflow(task.name, task.options, task.input_schema, summary or None, task.place)


async def register_all(connection: Borrowed, workflows: Iterable[Loaded]) -> None:
    async with connection.transaction() as transaction:
        for workflow in workflows:
            await register(transaction, workflow, socket.gethostname())


def register_tasks(url: str, workflows: Iterable[Loaded]) -> None:
    with connect(url) as connection:
        finish(register_all(Borrowed(connection), workflows))


def register_tools(url: str, by_source: Mapping[str, Sequence[Tool]]) -> None:
    async def offer_all(connection: Borrowed) -> None:
        async with connection.transaction() as transaction:
            await offer(transaction, by_source, socket.gethostname())

    with connect(url) as connection:
        finish(offer_all(Borrowed(connection)))
