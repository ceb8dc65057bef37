import pytest

from tests.support.service import ended, eventually, publish, start
from turnout.cli.hosts import memory
from turnout.limits import MIB


@pytest.fixture
def resident(monkeypatch):
    sizes = [100 * MIB]
    monkeypatch.setattr(memory.Trimmer, "_resident_bytes", lambda _: sizes[-1])
    return sizes


async def test_a_process_is_trimmed_once_for_each_burst_and_never_for_small_growth(resident):
    trimmed_at = []

    async def reconnect():
        trimmed_at.append(resident[-1] // MIB)
        resident.append(130 * MIB)

    trimmer = memory.Trimmer(reconnect)
    for size in (115, 120, 200, 130, 135, 110, 135):
        resident.append(size * MIB)
        await trimmer.trim_if_grown()
    assert trimmed_at == [200, 135]


async def test_a_quiet_process_drops_the_connection_that_carried_a_large_value(
    service, db, resident, monkeypatch
):
    monkeypatch.setattr(memory, "_LOOK_SECONDS", 0.01)

    async def backend(connection):
        await connection.execute("SELECT length(%s)", ["x" * MIB])
        return connection.info.backend_pid

    await publish(service, {"same": {"kind": "transform"}})
    pids = [await service.store.using(backend, by_key=by_key) for by_key in (True, False)]
    async with memory.trimming(service.store.reconnect):
        resident.append(200 * MIB)
        await eventually(
            lambda: not db.execute("SELECT FROM pg_stat_activity WHERE pid = ANY (%s)", [pids]).rowcount
        )
    assert (await ended(service, await start(service))).status == "completed"
