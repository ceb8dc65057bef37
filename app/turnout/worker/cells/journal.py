"""A cell's journal: what it admitted, how many calls it has started, and how each has ended."""

import msgspec
from msgspec import Struct

from turnout.engine.core.state import Work
from turnout.store.connections.pools import fetch
from turnout.store.postgres import Store
from turnout.store.tables.rows import read_detail
from turnout.wire import Failure


class Ended(Struct, gc=False):
    """A call's end. It has neither an output nor an error if it was cancelled."""

    seq: int
    at: float
    position: int
    run_id: str
    version_id: int
    error: Failure | None
    input_hash: bytes
    output_seq: int | None
    small_output: str | None

    async def output(self, store: Store) -> str | None:
        if self.output_seq is None or self.small_output is not None:
            return self.small_output
        [(text,)] = await store.using(
            lambda connection: fetch(connection, "call_result", run=self.run_id, seq=self.output_seq),
            by_key=True,
        )
        return str(text)


class Journal(Struct):
    """The entries after some point. `read` is how far the latest advance among them had got, if any."""

    last_seq: int
    ended: dict[int, Ended] = {}  # by position, in the order in which they ended
    admitted: str | None = None
    started: int = 0
    read: int | None = None
    reopened: bool = False


async def read_journal(store: Store, work: Work, after: int) -> Journal:
    place = {"run": work.run_id, "step": work.step, "after": max(after, work.step)}
    rows = await store.using(lambda connection: fetch(connection, "cell_journal", **place), by_key=True)
    journal = Journal(after)
    for seq, type, at, text, value, run_id, version_id, error, *payloads in rows:
        journal.last_seq, detail = seq, read_detail(text)
        if type == "cell.advanced":
            assert detail.children is not None
            journal.admitted = journal.admitted or value
            journal.started, journal.read = detail.children.total, detail.read
            continue
        assert detail.call is not None
        journal.ended.pop(detail.call, None)
        if type == "call.reopened":
            journal.reopened = True
        else:
            failure = msgspec.json.decode(error, type=Failure) if error else None
            journal.ended[detail.call] = Ended(seq, at, detail.call, run_id, version_id, failure, *payloads)
    return journal
