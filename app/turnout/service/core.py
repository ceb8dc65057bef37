"""The operations of one process, put together."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from turnout.service.diffs import Diffs
from turnout.service.drafts import Drafts
from turnout.service.exports import Exports
from turnout.service.history import History
from turnout.service.queues import Queues
from turnout.service.runs import Runs
from turnout.service.sweeper import Sweeper
from turnout.service.tokens import Tokens
from turnout.service.waiting import LongPolls
from turnout.service.work import AgentWork
from turnout.service.workflows import Workflows
from turnout.store import notifications
from turnout.store.postgres import Store


class Service:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.polls = LongPolls(store.listener)
        self.tokens = Tokens(store)
        self.workflows = Workflows(store)
        self.drafts = Drafts(store, self.workflows)
        self.diffs = Diffs(self.workflows, self.drafts)
        self.exports = Exports(store)
        self.history = History(store, self.polls)
        self.runs = Runs(store, self.workflows, self.polls)
        self.work = AgentWork(store, self.history, self.polls)
        self.queues = Queues(store)
        self.sweeper = Sweeper(store)


@asynccontextmanager
async def open_service(
    url: str, *, channels: Iterable[str] = (notifications.WORK, notifications.RUNS), sweep: bool = True
) -> AsyncIterator[Service]:
    service = Service(Store(url, channels))
    async with service.store.opened():
        sweeping = asyncio.ensure_future(service.sweeper.run() if sweep else asyncio.Future())
        renaming = asyncio.ensure_future(service.workflows.follow_renames())
        try:
            yield service
        finally:
            for loop in (sweeping, renaming):
                loop.cancel()
                with suppress(asyncio.CancelledError):
                    await loop
