import asyncio
import json
from datetime import datetime, timedelta

import pytest

from tests.support.service import ADMIN, eventually, new_token, next_claim, publish, submit
from turnout import AsyncClient, wire
from turnout.definition.model.tasks import task_workflow
from turnout.errors import Forbidden, Invalid, NotFound, TooLarge
from turnout.service.catalog.tasks import register
from turnout.service.core import open_service
from turnout.store.tables.catalog import changing

QUICK = {"say": {"kind": "transform", "input": "{{ run.scheduled_for }}"}}
SLOW = {"ask": {"kind": "agent", "prompt": "Go."}}
NOON = datetime.fromisoformat("2040-06-01T12:00Z")
HOUR = timedelta(hours=1)


@pytest.fixture
def go_to(clock, db):
    """Move the clock, and wait until every tick up to then has been dealt with."""
    clock.move_to(NOON + HOUR / 2)

    async def go_to(moment):
        clock.move_to(moment)
        await eventually(
            lambda: not db.execute("SELECT FROM schedules WHERE due_at <= %s", [moment]).rowcount
        )

    return go_to


async def hours_run(api):
    return sorted([(run.scheduled_for - NOON) / HOUR async for run in api.runs()])


async def outcomes(api, name="s"):
    return [tick.outcome for tick in (await api.get_schedule(name)).recent]


async def test_a_tick_starts_one_labelled_run_that_knows_its_time(service, api, go_to):
    await publish(service, QUICK)
    saved = await api.put_schedule(
        "s", "0 9 * * *", workflow="flow", input={"n": 2**53 + 1}, timezone="Asia/Tokyo", labels={"a": "b"}
    )
    assert saved.next_times[0].isoformat() == "2040-06-02T09:00:00+09:00"
    await api.update_workflow("flow", name="renamed")
    await go_to(saved.next_times[0])

    [run] = [run async for run in api.runs(labels={"schedule": "s", "a": "b"})]
    assert (run.input, run.output) == ({"n": 2**53 + 1}, "2040-06-02T00:00:00+00:00")
    [shown] = [each async for each in api.schedules()]
    assert shown.recent == [wire.Tick(saved.next_times[0], "started", run.id)]
    assert (shown.workflow, shown.next_times[0]) == ("renamed", saved.next_times[1])


async def test_a_schedule_starts_a_task_whose_run_forks_and_exports_like_any(service, api, go_to):
    await changing(service.store, lambda connection: register(connection, task_workflow("resize", {}), "w"))
    saved = await api.put_schedule("s", "@hourly", task="resize", input=7)
    assert (saved.workflow, saved.task) == (None, "resize")
    await go_to(NOON + HOUR)
    [run] = [run async for run in api.runs()]
    assert (run.workflow, run.input, run.waiting_on.node) == ("task:resize", 7, "resize")
    fork = await api.fork(run.id, input=8)
    export = json.loads(b"".join([piece async for piece in api.export_run(fork.id)]))
    assert (export["runs"][0]["input"], export["definitions"][0]["name"]) == (8, "task:resize")


@pytest.mark.parametrize(("overlap", "expected"), [("skip", [1, 3]), ("allow", [1, 2, 3])])
async def test_a_tick_during_the_last_run_follows_the_overlap_policy(service, api, go_to, overlap, expected):
    await publish(service, SLOW)
    await api.put_schedule("s", "@hourly", workflow="flow", overlap=overlap)
    await go_to(NOON + HOUR)
    await go_to(NOON + 2 * HOUR)
    await submit(service, await next_claim(service))
    await go_to(NOON + 3 * HOUR)
    assert await hours_run(api) == expected
    assert (await outcomes(api)).count("skipped") == 3 - len(expected)


@pytest.mark.parametrize(("catch_up", "expected"), [(0, []), (1, [9000]), (3, [8998, 8999, 9000])])
async def test_after_downtime_only_the_latest_ticks_are_caught_up(service, api, go_to, catch_up, expected):
    await publish(service, QUICK)
    await api.put_schedule("s", "@hourly", workflow="flow", catch_up=catch_up)
    await go_to(NOON + 9000.5 * HOUR)
    assert await hours_run(api) == expected
    assert await outcomes(api) == ["started"] * catch_up + ["missed"]
    await go_to(NOON + 9001 * HOUR)
    assert await hours_run(api) == [*expected, 9001]


async def test_runs_that_may_not_overlap_catch_up_one_after_another(service, api, go_to, clock):
    await publish(service, SLOW)
    await api.put_schedule("s", "@hourly", workflow="flow", catch_up=2)
    await go_to(NOON + 5.5 * HOUR)
    assert await hours_run(api) == [4]
    await submit(service, await next_claim(service))
    clock.advance(1)
    await next_claim(service)
    assert await hours_run(api) == [4, 5]


async def test_a_pause_is_never_caught_up_and_saving_again_neither_loses_nor_repeats_a_tick(
    service, api, go_to, database, clock
):
    await publish(service, QUICK)
    await api.put_schedule("s", "@hourly", workflow="flow", catch_up=5)
    assert (await api.pause_schedule("s")).next_times == []
    assert (await api.put_schedule("s", "@hourly", workflow="flow", catch_up=5)).paused
    await go_to(NOON + 3.5 * HOUR)
    await api.resume_schedule("s")

    clock.move_to(NOON + 4 * HOUR)
    await asyncio.gather(*(api.put_schedule("s", "@hourly", workflow="flow") for _ in range(3)))
    await go_to(NOON + 4.5 * HOUR)
    await api.delete_schedule("s")
    await go_to(NOON + 6 * HOUR)
    assert await hours_run(api) == [4]


async def test_a_tick_that_cannot_start_is_recorded_and_holds_up_nothing(service, api, go_to, db):
    for name in ("archived", "changed", "broken", "sound"):
        await publish(service, QUICK, name)
        await api.put_schedule(name, "@hourly", workflow=name)
    await api.update_workflow("archived", archived=True)
    await publish(service, QUICK, "changed", input_schema={"type": "object"})
    db.execute("ALTER TABLE runs ADD CONSTRAINT fault CHECK (labels ->> 'schedule' <> 'broken')")
    await go_to(NOON + HOUR)

    ticks = {each.name: each.recent[0] async for each in api.schedules()}
    assert [name for name, tick in ticks.items() if tick.outcome != "failed"] == ["sound"]
    assert "is archived" in ticks["archived"].message
    assert "breaks the contract" in ticks["changed"].message
    db.execute("ALTER TABLE runs DROP CONSTRAINT fault")
    await api.update_workflow("archived", archived=False)
    await go_to(NOON + 2 * HOUR)
    assert await outcomes(api, "archived") == ["started", "failed"]
    assert (await outcomes(api, "broken"))[0] == "started"


async def test_a_bad_schedule_is_refused_and_only_an_admin_changes_one(service, api, server_url):
    await publish(service, QUICK, input_schema={"type": ["string", "null"]})
    await api.put_schedule("nightly", "@daily", workflow="flow")
    for kind, words, name, changes in [
        (Invalid, "bad hour", "s", {"cron": "0 24 * * *"}),
        (Invalid, "cannot be a schedule's name", "My Schedule", {}),
        (Invalid, "either a .workflow. or a .task.", "s", {"task": "resize"}),
        (Invalid, "either a .workflow. or a .task.", "s", {"workflow": None}),
        (NotFound, "No task", "s", {"workflow": None, "task": "resize"}),
        (Invalid, "breaks the contract", "s", {"input": 1}),
        (Invalid, "catch_up", "s", {"catch_up": 101}),
        (TooLarge, "1 MiB", "s", {"input": "x" * 2**20}),
        (NotFound, 'Did you mean "flow"', "s", {"workflow": "flwo"}),
    ]:
        with pytest.raises(kind, match=words):
            await api.put_schedule(name, **{"cron": "@daily", "workflow": "flow", **changes})
    with pytest.raises(NotFound, match='Did you mean "nightly"'):
        await api.pause_schedule("nihgtly")
    async with AsyncClient(server_url, await new_token(service, "app")) as app:
        assert [each.name async for each in app.schedules()] == ["nightly"]
        for call in (app.pause_schedule, app.delete_schedule, lambda name: app.put_schedule(name, "@daily")):
            with pytest.raises(Forbidden):
                await call("nightly")


async def test_a_server_that_lasts_for_one_command_starts_no_scheduled_run(database, db, clock):
    async with open_service(database, temporary=True) as service:
        await publish(service, QUICK)
        await service.schedules.put(ADMIN, "s", wire.PutSchedule("* * * * *", "flow"))
        clock.advance(60)
        assert await service.sweeper.sweep() > 0
    assert not db.execute("SELECT FROM runs").rowcount


@pytest.mark.heavy
async def test_200_schedules_tick_once_each_through_a_kill_and_both_clock_changes(cluster, db, clock, go_to):
    lines = {
        ("30 1 * * *", "America/New_York"): ["11-04 05:30", "03-10 06:30"],
        ("30 2 * * *", "America/New_York"): ["11-04 07:30", "03-10 07:00"],
        ("15 2 * * *", "Australia/Lord_Howe"): ["10-06 15:30", "04-06 15:45"],
        ("45 1 * * *", "Australia/Lord_Howe"): ["10-06 15:15", "04-06 14:45"],
    }
    doomed = cluster.spawn("worker")
    async with open_service(cluster.database, sweep=False) as service:
        await publish(service, QUICK)
        for number, (cron, zone) in enumerate(list(lines) * 50):
            request = wire.PutSchedule(cron, "flow", timezone=zone, overlap="allow")
            await service.schedules.put(ADMIN, f"s{number}", request)

    # The worker has written its runs, and is about to advance their schedules, when it is killed.
    db.execute("""
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END';
        CREATE TRIGGER hold AFTER UPDATE ON schedules EXECUTE FUNCTION hold();
        SELECT pg_advisory_lock(7)""")
    clock.advance(86400)
    await eventually(lambda: db.execute("SELECT FROM pg_locks WHERE objid = 7 AND NOT granted").rowcount)
    doomed.kill()
    db.execute("SELECT pg_advisory_unlock(7)")
    assert not db.execute("SELECT FROM runs").rowcount

    async with open_service(cluster.database), open_service(cluster.database):
        await go_to(clock.now())
        counts = db.execute("SELECT count(*), count(DISTINCT labels) FROM runs").fetchone()
        assert counts == (200, 200)

        seen = {line: [] for line in lines}
        for zone, day in [
            ("Lord", "2040-10-06"),
            ("New", "2040-11-04"),
            ("New", "2041-03-10"),
            ("Lord", "2041-04-06"),
        ]:
            opens = datetime.fromisoformat(f"{day}T{'14' if zone == 'Lord' else '05'}:00Z")
            await go_to(opens)
            for half_hours in range(1, 6):
                await go_to(opens + half_hours * HOUR / 2)
            for cron, timezone, tick, runs, names in db.execute(TICKS_SINCE, [opens]):
                assert (runs, names) == (50, 50)
                seen[cron, timezone].append(tick)
    assert seen == lines


TICKS_SINCE = """
    SELECT settings::json ->> 'cron', settings::json ->> 'timezone',
        to_char(tick AT TIME ZONE 'UTC', 'MM-DD HH24:MI'), count(*), count(DISTINCT name)
    FROM runs JOIN schedules ON name = labels ->> 'schedule',
        to_timestamp((cursor::json ->> 'scheduled_for')::float8) tick
    WHERE tick > %s GROUP BY 1, 2, 3"""
