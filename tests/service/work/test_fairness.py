"""Under a steady backlog, every tree and every queue keeps getting claims."""

from collections import Counter

import pytest

from tests.support.service import ADMIN, claim, ended, eventually, next_claim, plain, publish, start, submit
from tests.support.worker import working
from turnout import task, wire
from turnout.service.core import open_service
from turnout.service.work.operations import WorkFilter

AGENT = {"kind": "agent", "prompt": "Go."}
SHARE = 6
ITEMS = list(range(150))


def mapped(each, concurrency):
    return {"kind": "map", "each": each, "concurrency": concurrency}


def throttled(key, concurrency=1):
    return {**AGENT, "throttle": {"key": key, "concurrency": concurrency}}


@pytest.fixture
async def unswept(database):
    """With no sweeper to put things right, each share is the claims' own doing."""
    async with open_service(database, sweep=False) as service:
        yield service


@pytest.fixture(autouse=True)
def whole_fan_outs_at_once(monkeypatch):
    monkeypatch.setattr("turnout.store.write.batch.TREE_SECONDS", 60)
    monkeypatch.setattr("turnout.store.write.batch.BATCH_SECONDS", 60)


async def start_many(service, workflow, count):
    return await service.runs.start(ADMIN, [wire.StartRun(workflow, n) for n in range(count)])


async def claims_beside_singles(service, count, limit=1):
    """Take and finish work, while five runs of `single` are always waiting."""
    await start_many(service, "single", 5)
    taken = []
    while len(taken) < count:
        batch = await claim(service, limit=limit)
        assert batch
        taken += batch
        for held in batch:
            await submit(service, held)
            if held.workflow == "single":
                await start(service, workflow="single")
    return taken


def longest_wait(taken, workflow):
    """The most claims in a row that went to others."""
    return max(map(len, "".join("x" if held.workflow == workflow else "." for held in taken).split("x")))


@pytest.mark.parametrize(
    ("node", "input"),
    [
        pytest.param(mapped(AGENT, SHARE), ITEMS, id="narrow"),
        pytest.param(mapped(AGENT, 16), ITEMS, id="16"),
        pytest.param(mapped(AGENT, 100), ITEMS, id="100"),
        pytest.param(mapped(mapped(AGENT, 10), 10), [ITEMS[:10]] * 15, id="nested"),
        pytest.param(
            {"kind": "parallel", "branches": {f"b{n}": mapped(AGENT, 5) for n in range(20)}},
            ITEMS[:8],
            id="parallel",
        ),
        pytest.param(mapped(throttled("k{{ input }}"), 100), ITEMS, id="a key each"),
    ],
)
async def test_a_wide_tree_has_the_same_share_at_any_width(unswept, node, input):
    await publish(unswept, {"a": AGENT}, "single")
    await publish(unswept, {"m": node}, "wide")
    await start(unswept, input, "wide")
    taken = await claims_beside_singles(unswept, 55)
    assert Counter(held.workflow for held in taken) == {"wide": 30, "single": 25}
    assert max(longest_wait(taken, "wide"), longest_wait(taken, "single")) <= SHARE


async def test_the_calls_of_a_cell_have_their_trees_share(service, tmp_path):
    await publish(service, {"a": AGENT}, "single")
    await publish(service, {"a": AGENT}, "ask")
    code = "import asyncio\nawait asyncio.gather(*[workflows.ask(n) for n in range(40)])"
    await publish(service, {"c": {"kind": "cell", "code": code, "tools": ["workflows.ask"]}}, "wide")
    run = await start(service, workflow="wide")
    async with working(service, tmp_path):

        async def all_called():
            assert not (now := await service.runs.get(run.id)).ended, now.error
            return sum(queue.available for queue in await service.queues.all()) >= 16

        await eventually(all_called)
    taken = await claims_beside_singles(service, 22)
    assert Counter(held.workflow for held in taken) == {"ask": 12, "single": 10}


async def test_two_maps_get_as_much_as_each_other_and_keep_their_order(unswept):
    await publish(unswept, {"a": AGENT}, "single")
    for name, concurrency in [("wide", 20), ("wider", 150)]:
        await publish(unswept, {"m": mapped(AGENT, concurrency)}, name)
        await start(unswept, ITEMS, name)
    taken = await claims_beside_singles(unswept, 4 * 17)
    for name in ("wide", "wider"):
        assert [plain(held.input) for held in taken if held.workflow == name] == ITEMS[:24]


async def test_a_share_holds_for_claims_of_many_at_once(unswept):
    await publish(unswept, {"a": AGENT}, "single")
    await publish(unswept, {"m": mapped(AGENT, 100)}, "wide")
    await start(unswept, ITEMS, "wide")
    counts = Counter(held.workflow for held in await claims_beside_singles(unswept, 64, limit=8))
    assert min(counts["wide"], counts["single"]) >= 20


async def test_a_map_and_single_runs_share_a_full_throttle(unswept):
    await publish(unswept, {"a": throttled("one")}, "single")
    await publish(unswept, {"m": mapped(throttled("one"), 100)}, "wide")
    await start(unswept, ITEMS, "wide")
    taken = await claims_beside_singles(unswept, 77, limit=2)
    assert max(longest_wait(taken, "wide"), longest_wait(taken, "single")) <= 2 * SHARE
    counts = Counter(held.workflow for held in taken)
    assert min(counts["wide"], counts["single"]) >= 30


async def test_items_behind_a_full_key_do_not_hold_up_their_siblings(service):
    await publish(service, {"a": AGENT}, "single")
    await publish(service, {"m": mapped(throttled("{{ input }}"), 100)}, "wide")
    await start(service, ["full"] * 50 + ITEMS[:50], "wide")
    assert plain((await next_claim(service)).input) == "full"

    async def siblings():
        return [held for held in await claims_beside_singles(service, 11) if held.workflow == "wide"]

    assert "full" not in [plain(held.input) for held in await eventually(siblings)]


async def test_places_that_no_claim_passed_on_are_refilled_by_the_sweeper(unswept):
    await publish(unswept, {"a": AGENT}, "single")
    await publish(unswept, {"m": mapped(AGENT, 100)}, "wide")
    await start(unswept, ITEMS[:100], "wide")
    for work in (await unswept.work.search(ADMIN, WorkFilter(), SHARE, None)).items:
        await unswept.work.claim_one(ADMIN, work.id, wire.ClaimOne())
    await unswept.sweeper.sweep()
    assert Counter(held.workflow for held in await claims_beside_singles(unswept, 22))["wide"] == 12


async def test_idle_claimants_take_all_of_a_wide_map_at_once_and_in_order(unswept):
    await publish(unswept, {"m": mapped(AGENT, 100)})
    await start(unswept, ITEMS)
    assert [plain(held.input) for held in await claim(unswept, limit=100)] == ITEMS[:100]


async def test_claims_under_a_run_take_its_items_in_order(unswept):
    await publish(unswept, {"m": mapped(AGENT, 20)})
    run = await start(unswept, ITEMS[:40])
    for item in ITEMS[:40]:
        await submit(unswept, held := await next_claim(unswept, run=run.id))
        assert plain(held.input) == item


async def fill_queues(service, **counts):
    for queue, count in counts.items():
        await publish(service, {"a": {**AGENT, "queue": queue}}, queue)
        await start_many(service, queue, count)


async def test_an_agents_queues_take_turns(unswept):
    await fill_queues(unswept, bulk=100, mail=5, sms=5)
    held, queues = await next_claim(unswept), []
    for _ in range(16):
        queues.append(held.queue)
        [held] = (await submit(unswept, held, next=wire.ClaimWork())).next
    assert queues == ["bulk", "mail", "sms"] * 5 + ["bulk"]


async def test_a_claim_of_many_is_divided_among_the_queues_of_the_top_priority(unswept):
    await fill_queues(unswept, bulk=100, mail=20, sms=20)
    await publish(unswept, {"a": {**AGENT, "queue": "low", "priority": -1}}, "low")
    await start(unswept, workflow="low")
    batches = [Counter(held.queue for held in await claim(unswept, limit=10)) for _ in range(3)]
    assert all(sorted(batch.values()) == [3, 3, 4] for batch in batches)
    assert sum(batches, Counter()) == {"bulk": 10, "mail": 10, "sms": 10}
    rest = [*await claim(unswept, limit=100), *await claim(unswept, limit=100)]
    assert (len({held.id for held in rest}), rest[-1].queue) == (111, "low")


async def test_a_queue_keeps_its_turn_while_other_agents_take_from_it(unswept):
    await publish(unswept, {"a": {**AGENT, "queue": "mail", "context": {"skills": ["law"]}}}, "legal")
    await fill_queues(unswept, bulk=20)
    await start_many(unswept, "legal", 5)
    await fill_queues(unswept, mail=20)
    workflows = []
    for _ in range(6):
        await next_claim(unswept, queue="mail")
        workflows.append((await next_claim(unswept, skills=["law"])).workflow)
    assert workflows == ["bulk", "legal"] * 3


async def test_within_a_queue_the_oldest_goes_first_whatever_it_needs(unswept):
    await publish(unswept, {"a": AGENT}, "plain")
    await publish(unswept, {"a": {**AGENT, "context": {"skills": ["law"]}}}, "legal")
    order = ["plain", "plain", "plain", "legal", "legal", "plain"]
    for workflow in order:
        await start(unswept, workflow=workflow)
    assert [(await next_claim(unswept, skills=["law"])).workflow for _ in order] == order


@pytest.mark.parametrize("slots", [1, 16])
async def test_a_workers_queues_take_turns(service, tmp_path, monkeypatch, slots):
    monkeypatch.setattr("turnout.tasks._registry", {})
    done = []

    async def note(queue: str) -> None:
        done.append(queue)

    task(name="note")(note)
    for name in ("bulk", "mail"):
        await publish(service, {"a": {"kind": "task", "name": "note", "queue": name}}, name)
    await service.runs.start(ADMIN, [wire.StartRun("bulk", "bulk") for _ in range(500)])
    mail = await service.runs.start(ADMIN, [wire.StartRun("mail", "mail") for _ in range(16)])
    async with working(service, tmp_path, queues=("bulk", "mail"), concurrency=slots):
        assert [(await ended(service, run)).error for run in mail] == [None] * 16
    assert done[:64].count("mail") == 16


async def test_work_behind_a_backlog_is_not_said_to_be_next(service, tmp_path):
    await publish(service, {"a": {"kind": "script", "command": "sleep 600"}})
    *_, last = await start_many(service, "flow", 5)

    async def message():
        said = (await service.runs.get(last.id)).waiting_on.message
        return "No worker" not in said and said

    async with working(service, tmp_path, concurrency=1):
        said = await eventually(message)
    assert said == 'A worker serves the queue "default". It waits there for its turn and a free slot.'
