"""What chaos runs have met while the database was away, each brought about on purpose."""

import procrastinate
from procrastinate.jobs import Status

from tests.support.service import ended, plain, publish, start
from tests.support.worker import working
from turnout.store.connections import pools
from turnout.worker.cells import advance
from turnout.worker.job_loop import _FetchWhenFree


def away_once(monkeypatch, owner, name):
    real = getattr(owner, name)

    async def away(*arguments):
        monkeypatch.setattr(owner, name, real)
        raise pools.unavailable()

    monkeypatch.setattr(owner, name, away)


async def test_a_cell_loses_no_attempt_to_an_outage(service, tmp_path, monkeypatch):
    away_once(monkeypatch, advance, "read_journal")
    await publish(service, {"a": {"kind": "cell", "code": "return 1", "retry": {"attempts": 1}}})
    async with working(service, tmp_path):
        run = await ended(service, await start(service))
    assert (run.error, plain(run.output)) == (None, 1)


async def test_an_outage_ends_an_event_stream_in_good_order(service, http, monkeypatch):
    await publish(service, {"a": {"kind": "agent", "prompt": "Go."}})
    run = await start(service)
    away_once(monkeypatch, service.history, "_events")
    response = await http.get(f"/v1/runs/{run.id}/events", headers={"Accept": "text/event-stream"})
    assert response.text == ":\n\n"


async def test_a_job_whose_end_cannot_be_stored_is_let_go():
    asked = []

    class Away(procrastinate.PsycopgConnector):
        async def execute_query_async(self, query, **arguments):
            asked.append(arguments["job_id"])
            raise procrastinate.exceptions.ConnectorException

    await _FetchWhenFree(Away(), None, None).finish_job_by_id_async(7, Status.SUCCEEDED, True)
    assert asked == [7]
