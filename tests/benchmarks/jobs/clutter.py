"""Runs that only get in the way: a real one of each sort, and then copies of its rows."""

import asyncio
import itertools

import psycopg
from psycopg import sql

from tests.benchmarks.payloads import expect, make_values
from tests.benchmarks.systems.turnout import AGENT, in_a_row

_FAR_OFF_SECONDS = 300 * 86400

# Read from the catalog, so that a new column, or a new table with a `run_id`, is copied too.
_COLUMNS = """
    SELECT table_name, array_agg(ARRAY[column_name::text, data_type::text]) FROM information_schema.columns
    WHERE table_schema = 'turnout' AND is_identity = 'NO' AND is_generated = 'NEVER'
    GROUP BY 1 HAVING table_name = 'runs' OR bool_or(column_name = 'run_id')"""
# Copies come in the order of their ids, which are older than any real one, as an old database's are.
_COPY = """
    WITH seed AS MATERIALIZED (SELECT * FROM turnout.{table} WHERE {owner} = %(seed)s)
    INSERT INTO turnout.{table} ({names})
    SELECT {values} FROM (
        SELECT n, lpad(to_hex(n), 32, '0')::uuid AS id
        FROM generate_series(%(first)s::bigint, %(first)s::bigint + %(copies)s - 1) n OFFSET 0
    ) copy, LATERAL (SELECT * FROM seed WHERE copy.n > 0 OFFSET 0) seed"""
_COUNT = """
    SELECT count(*) FILTER (WHERE state = 'delayed'), count(*) FILTER (WHERE state = 'ready')
    FROM turnout.work"""


async def add_clutter(system, *, finished, delayed, unclaimable):
    """Of the delayed and of the unclaimable runs, half wait for an agent and half for a task."""
    seeds = {await _finished(system): finished} if finished else {}
    seeds |= dict.fromkeys(await _delayed(system), delayed // 2)
    seeds |= dict.fromkeys(await _unclaimable(system), unclaimable // 2)
    async with await psycopg.AsyncConnection.connect(system.database, autocommit=True) as connection:
        tables = await (await connection.execute(_COLUMNS)).fetchall()
        for (seed, count), first in zip(
            seeds.items(), itertools.accumulate([1, *seeds.values()]), strict=False
        ):
            arguments = {"seed": seed, "first": first, "copies": count - 1}
            await asyncio.gather(*(_copy(system.database, *table, arguments) for table in tables))
        expect(await (await connection.execute(_COUNT)).fetchone(), (delayed // 2 * 2, unclaimable // 2 * 2))


async def _copy(database, table, columns, arguments):
    query = sql.SQL(_COPY).format(
        table=sql.Identifier(table),
        owner=sql.Identifier("id" if table == "runs" else "run_id"),
        names=sql.SQL(", ").join(sql.Identifier(name) for name, _ in columns),
        values=sql.SQL(", ").join(_copied(name, kind) for name, kind in columns),
    )
    async with await psycopg.AsyncConnection.connect(database) as connection:
        await connection.execute(query, arguments)


def _copied(name, kind):
    column = sql.Identifier("seed", name)
    if kind == "uuid":
        return sql.SQL("CASE {0} WHEN %(seed)s THEN copy.id ELSE {0} END").format(column)
    return {"key": sql.SQL("copy.id::text"), "sort_key": sql.SQL("seed.sort_key - copy.n")}.get(name, column)


async def _finished(system):
    run = await system.client.start("chain", make_values(1)[0], wait=60)
    expect(run.status, "completed")
    return run.id


async def _delayed(system):
    """They are in the very lanes that the timed runs use."""
    [value], client = make_values(1), system.client
    for_agent = await client.start("agent", value)
    [claim] = await system.agent.claim(run=for_agent.id, wait=60)
    await system.agent.fail(claim.id, claim.token, "Try later.", retry_after=_FAR_OFF_SECONDS)

    await client.publish(
        in_a_row("patient", {**system.task, "retry": {"attempts": 2, "delay": _FAR_OFF_SECONDS}})
    )
    for_task = await client.start("patient", {**value, "hops": "not a number"})
    while (await client.get_run(for_task.id, wait=0.02)).waiting_on.reason != "retry":
        pass
    return [for_agent.id, for_task.id]


async def _unclaimable(system):
    """They are in the same queue as the timed runs, and ahead of them."""
    nodes = {
        "needs-a-tool": {**AGENT, "context": {"tools": ["a-tool-that-nobody-has"]}},
        "needs-a-task": {**system.task, "name": "a_task_that_nobody_has"},
    }
    for name, node in nodes.items():
        await system.client.publish(in_a_row(name, node))
    return [(await system.client.start(name, make_values(1)[0])).id for name in nodes]
