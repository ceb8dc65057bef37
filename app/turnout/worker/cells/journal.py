"""A cell's journal: what it admitted, how many calls it has started, and how each has ended."""

from functools import partial

from msgspec import Struct

from turnout.engine.core.facts import ValueAt
from turnout.engine.core.state import Work
from turnout.store import queries
from turnout.store.postgres import Store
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
        read = partial(queries.load_payloads, payloads=[ValueAt(self.run_id, self.output_seq)])
        return (await store.using(read, by_key=True))[0]


class Journal(Struct):
    """The entries after some point. `read` is how far the latest advance among them had got, if any."""

    last_seq: int
    ended: dict[int, Ended] = {}  # by position, in the order in which they ended
    admitted: str | None = None
    started: int = 0
    read: int | None = None
    reopened: bool = False


async def read_journal(store: Store, work: Work, after: int) -> Journal:
    read = partial(queries.cell_journal, run=work.run_id, step=work.step, after=max(after, work.step))
    journal = Journal(after)
    for seq, type, at, detail, value, call in await store.using(read, by_key=True):
        journal.last_seq = seq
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
            assert call is not None
            journal.ended[detail.call] = Ended(seq, at, detail.call, *call)
    return journal
