"""No index, query or migration depends on the spacing or the key order of stored JSON."""

import json

import psycopg
import pytest

from tests.stored.setting import HERE
from tests.support.service import ended, publish, start
from tests.support.worker import working
from turnout import wire
from turnout.store.admin.backups import Backup
from turnout.store.admin.schema import migrate


def respell(db, table, *columns):
    """Rewrite these columns with each object's keys reversed, and with other spacing and escapes."""
    for column in columns:
        for (text,) in db.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} <> ''").fetchall():
            data = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
            respelled = json.dumps(data, indent=1, separators=(" ,", " : "))
            db.execute(f"UPDATE {table} SET {column} = %s WHERE {column} = %s", [respelled, text])


async def test_conversations_usage_and_logs_are_read_the_same(service, api, db, tmp_path):
    talk = {"kind": "agent", "prompt": "\0 {{ input }}", "context": {"conversation": "c"}, "next": "talk"}
    await publish(
        service, {"talk": talk | {"retry": {"delay": 0}, "on_failure": "end"}, "end": {"kind": "exit"}}
    )
    await publish(service, {"say": {"kind": "script", "command": "echo hello >&2"}}, "script")
    run, script = await start(service, 0), await start(service, workflow="script")
    [held] = await api.claim("agent-1", wait=30)
    await api.fail(held.id, held.token, "It broke.", usage=wire.Usage(input_tokens=3))
    for result in (1, 2):
        [held] = await api.claim("agent-1", wait=30)
        await api.submit(held.id, held.token, result, usage=wire.Usage(input_tokens=10))
    [held] = await api.claim("agent-1", wait=30)
    async with working(service, tmp_path):
        await ended(service, script)

    async def answers():
        return (
            await api.get_conversation(held.id),
            await api.usage(run.id),
            [piece async for piece in api.log(script.waiting_on.work_id)],
            await api.get_run(run.id),
            [step async for step in api.steps(run.id)],
        )

    conversation, usage, log, *_ = before = await answers()
    assert [step.result for step in conversation.earlier] == ["1", "2"]
    assert usage.total.attempts == 3
    assert "hello" in log[0].text
    respell(db, "history", "detail", "brief")
    respell(db, "runs", "cursor", "error")
    assert await answers() == before


def test_the_migration_finds_each_step_s_conversation(empty_database):
    Backup(HERE / "0.1.0" / "turnout.backup", "0.1.0").restore(empty_database)
    with psycopg.connect(empty_database, autocommit=True, options="-c search_path=turnout") as db:
        respell(db, "history", "brief")
        briefs = db.execute("SELECT run_id, seq, brief FROM history WHERE type = 'step.started'").fetchall()
        named = {(run, seq, json.loads(brief or "{}").get("conversation")) for run, seq, brief in briefs}
        migrate(empty_database)
        found = db.execute("SELECT run_id, seq, conversation FROM history WHERE conversation IS NOT NULL")
        assert set(found) == {step for step in named if step[2]} != set()


@pytest.mark.parametrize("odd", ["\0", "\ud800", "\udc00\ud800", "\U0001f600", "\\u0000", "\\\0", '"a":2'])
def test_stored_json_is_read_whatever_its_strings_hold(db, odd):
    text = json.dumps({odd: odd, "a": 1, "z": [odd]})
    query = "SELECT stored_json(%(text)s) ->> 'a', stored_json(%(text)s)::jsonb ->> 'a'"
    assert db.execute(query, {"text": text}).fetchone() == ("1", "1")
