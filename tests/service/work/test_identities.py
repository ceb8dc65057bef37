"""`distinct_workers` knows a worker by its identity, however its name is written."""

from tests.support.service import claim, publish, start


async def test_another_spelling_of_a_workers_name_gets_no_sibling(service):
    each = {"kind": "agent", "prompt": "Go."}
    await publish(service, {"m": {"kind": "map", "each": each, "distinct_workers": True}})
    await start(service, [1, 2])
    [held] = await claim(service, worker="Judge")
    assert held.worker == "Judge"
    for alias in ("judge", "Judge ", "Ju\u200bdge"):
        assert await claim(service, worker=alias) == []
    assert await claim(service, worker="Other")
