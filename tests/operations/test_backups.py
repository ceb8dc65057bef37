import asyncio
from contextlib import suppress

import psycopg
import pytest

from tests.support import invariants
from tests.support.service import ADMIN, claim, ended, new_token, plain, publish, start, submit
from turnout import wire
from turnout.errors import Conflict, NotFound
from turnout.service.core import open_service
from turnout.store.embedded.programs import major_version, wheel_programs

FLOW = {"fan": {"kind": "map", "each": {"kind": "agent", "prompt": "Go."}}}
ODD = {"z": "é\u0000😀\\.\n", "a": 2**80}


async def finish_everything(url, token, held):
    """The outputs of all runs, once each piece of work has been answered with its input."""
    async with open_service(url) as service:
        assert (await service.tokens.authenticate(token)).roles == ["agent"]
        for work in held:
            with suppress(NotFound, Conflict):  # The claim came after the snapshot.
                await submit(service, work, plain(work.input))
        while ready := await claim(service, limit=100):
            await asyncio.gather(*(submit(service, work, plain(work.input)) for work in ready))
        with psycopg.connect(url) as db:
            ids = db.execute("SELECT id::text FROM turnout.runs WHERE parent_id IS NULL").fetchall()
        runs = [await service.runs.get(id, wait=30) for (id,) in ids]
        assert (await ended(service, await start(service, []))).status == "completed"
    invariants.check(url)
    return [plain(run.output) for run in runs]


@pytest.mark.heavy
async def test_a_backup_of_live_runs_moves_to_a_newer_embedded_postgres_and_back_to_a_server(
    turnout, service, database, empty_database, tmp_path
):
    token = await new_token(service, "agent")
    await publish(service, FLOW)
    await start(service, [ODD, 2])
    held = list(await claim(service))
    file = tmp_path / "the backup"

    backing_up = asyncio.create_task(turnout("backup", file, database_url=database))
    while not backing_up.done():
        [run] = await service.runs.start(ADMIN, [wire.StartRun("flow", [ODD, 2])])
        for work in await claim(service, run=run.id, limit=2):
            held.append(work)
            await submit(service, work, plain(work.input))
    assert backing_up.result().exit_code == 0
    assert file.stat().st_mode & 0o777 == 0o600

    newest = max(wheel_programs(), key=major_version)
    assert (await turnout("restore", file, postgres_bin=newest)).exit_code == 0
    assert (await turnout("backup", file, "--force", postgres_bin=newest)).exit_code == 0
    assert (tmp_path / "data/postgres/PG_VERSION").read_text().strip() == str(major_version(newest))

    with psycopg.connect(empty_database, autocommit=True) as db:
        db.execute("CREATE SCHEMA turnout; CREATE TABLE public.orders AS SELECT 1")
        db.execute(f"REVOKE CREATE ON DATABASE {db.info.dbname} FROM current_user")
        assert (
            await turnout("restore", "-", input=file.read_bytes(), database_url=empty_database)
        ).exit_code == 0
        assert db.execute("SELECT * FROM public.orders").fetchall() == [(1,)]
    outputs = await finish_everything(empty_database, token, held)
    assert len(outputs) > 1
    assert all(output == [ODD, 2] and list(output[0]) == ["z", "a"] for output in outputs)


async def test_nothing_is_overwritten_and_a_damaged_file_leaves_nothing(
    turnout, database, empty_database, tmp_path
):
    file, other = tmp_path / "backup", tmp_path / "other"
    file.write_text("notes")

    async def refusal(*arguments, **settings):
        result = await turnout(*arguments, **settings)
        assert result.exit_code
        return result.stderr

    assert "There is no database in" in await refusal("backup", other)
    assert "no Turnout schema" in await refusal("backup", file, "--force", database_url=empty_database)
    assert "--force" in await refusal("backup", file, database_url=database)
    assert "Cannot write" in await refusal("backup", other / "backup", database_url=database)
    assert "needs a file from `turnout backup`" in await refusal("restore", file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["notes"]

    assert (await turnout("backup", file, "--force", database_url=database)).exit_code == 0
    assert "never overwrites" in await refusal("restore", file, database_url=database)
    other.write_bytes(file.read_bytes()[:-40])
    assert "pg_restore failed" in await refusal("restore", other, database_url=empty_database)
    with psycopg.connect(empty_database) as db:
        assert db.execute("SELECT to_regnamespace('turnout')").fetchone() == (None,)
