"""The limits that no single request to a server can reach. Those that are slow to reach are lowered."""

import zipfile

import pytest

from tests.engine.conftest import memory as memory
from tests.engine.policies.test_workspaces import WRITE, opened, write
from tests.support.service import publish, start
from tests.worker.cells.conftest import empty_registry as empty_registry
from tests.worker.cells.conftest import worker as worker
from turnout import limits
from turnout.artifacts.verifier import verify
from turnout.definition.model.write_scope import in_scope
from turnout.errors import Invalid, TooLarge


async def test_messages_forks_and_retention_keep_to_their_limits(service, api, monkeypatch):
    monkeypatch.setattr(limits, "STEP_MESSAGES", 2)
    monkeypatch.setattr(limits, "FORK_BYTES", limits.MIB)
    await publish(service, {"a": {"kind": "agent", "prompt": "Go."}})
    run = await start(service, "x" * limits.MIB)
    for _ in range(2):
        await api.send_message(run.id, "Hello.")
    with pytest.raises(TooLarge, match="at most 2 messages"):
        await api.send_message(run.id, "Hello.")
    await api.cancel(run.id)
    with pytest.raises(TooLarge, match="limit of 1 MiB"):
        await api.fork(run.id, step="a")
    with pytest.raises(Invalid, match="hour"):
        await api.set_retention(limits.SHORTEST_RETENTION_SECONDS - 1)


def test_too_many_forks_of_a_workspace_fail_their_join(memory, monkeypatch):
    monkeypatch.setattr(limits, "WORKSPACE_TIPS", 2)
    run, _ = opened(memory, {"m": {"kind": "map", "items": [1, 2, 3], "each": WRITE}})
    for work, letter in zip(memory.offered(), "abc", strict=True):
        write(memory, work, letter)
    assert "limit of 2" in memory.error(run).message


def test_the_widest_write_scope_is_held_to_the_most_paths():
    covered = in_scope([f"**/*a*a*a*{n}/**/a/**/b" for n in range(100)])
    paths = [f"{'a/' * 20}{'a' * 40}{n}/a/b" for n in range(limits.CHANGED_FILES)]
    assert sum(map(covered, paths)) == len(paths)


def test_an_archive_that_would_unpack_to_too_much_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a", "")
        archive.getinfo("a").file_size = limits.VERIFIED_BYTES + 1
    with pytest.raises(TooLarge, match="--max-gib"):
        verify(path)


async def test_a_cell_keeps_to_its_limits_of_time_schemas_and_skill_files(worker, api, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELL_TOTAL_SECONDS", 0.2)
    (tmp_path / "skills/long").mkdir(parents=True)
    (tmp_path / "skills/long/SKILL.md").write_text("Read on.")
    (tmp_path / "skills/long/more.md").write_text("x" * (limits.SKILL_FILE_BYTES + 1))
    schema = {"title": "x" * limits.CELL_SCHEMA_CHARS}
    cells = {
        "while True:\n  pass": "0.2s in all",
        f"await agent('Go.', output_schema={schema})": "32,768 characters",
        "await skills.read(name='long', path='more.md')": "limit of 1 MiB",
    }
    async with worker(skills=[tmp_path / "skills"]):
        for code, cause in cells.items():
            assert cause in (await api.cell(code)).error.message
