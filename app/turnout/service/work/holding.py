"""Writes that only a claim's holder may make, and that leave its run as it is."""

from psycopg.rows import TupleRow

from turnout import values
from turnout.engine.work import attempts
from turnout.errors import Conflict
from turnout.service import ids
from turnout.store.postgres import Store
from turnout.store.write.batch import Batch
from turnout.store.write.commands import Command


class _WhyNot(Command[Conflict | None]):
    def __init__(self, run_id: str, step: int, token: str) -> None:
        self.run_id = self._id = run_id
        self._step, self._token = step, token

    def apply(self, batch: Batch) -> Conflict | None:
        tree, run = batch.find(self._id)
        # This raises if the work is being stopped, before its attempt has reached the history.
        attempts.held_work(run, self._step, self._token)
        return attempts.refusal(tree, run, self._step, self._token)


async def write_as_holder(store: Store, query: str, id: str, token: str, **arguments: object) -> TupleRow:
    """Run a query that begins with `held_work`. A spent token is refused as its result would be."""
    run, step = ids.step_id(id)
    for row in await store.fetch(query, run=run, step=step, token=values.clean(token), **arguments):
        return row
    raise await store.commit(_WhyNot(run, step, token)) or AssertionError()
