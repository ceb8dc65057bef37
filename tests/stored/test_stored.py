"""What an earlier version stored opens whole, and its runs finish. If not, add a migration."""

import json
from datetime import datetime

import msgspec
import psycopg
import pytest

from tests.stored.setting import HERE, ODD, git, reply, start_worker
from tests.support import invariants
from tests.support.processes import cluster_on
from tests.support.service import Clock
from tests.support.waiting import wait_until
from turnout import wire
from turnout.store.admin.backups import Backup
from turnout.store.admin.schema import migrate

STORED = sorted(backup.parent for backup in HERE.glob("*/turnout.backup"))
OUTPUTS = {
    **dict.fromkeys(["completed", "failed", "delayed", "paused", "available", "after", "later"], ODD),
    **dict.fromkeys(["claimed", "throttled", "timer", "budget"], ODD),
    "cancelled": None,
    "human": "approved",
    "signals": "early",
    "map": [1, 2, 3, 4, 5],
    "branches": {"x": 1, "y": {"x": 1}},
    "team": {"outcome": "quiet", "turns": 4, "results": {"first": 2, "second": 3}},
    "cell": "paid 42",
    "workspace": ["a.txt", "b.txt"],
}


def within(now, then):
    """`now`, without the fields that have been added since. Explanations may be reworded."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: then[key] if key == "message" else within(now.get(key), then[key]) for key in then}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_a_stored_release_migrates_shows_what_it_showed_and_finishes_its_runs(
    stored, empty_database, tmp_path
):
    facts = json.loads((stored / "facts.json").read_bytes())
    Backup(stored / "turnout.backup", stored.name).restore(empty_database)
    migrate(empty_database)
    git("clone", "--mirror", stored / "shop.bundle", tmp_path / "shop.git")
    with (
        psycopg.connect(empty_database, autocommit=True, options="-c search_path=turnout") as db,
        cluster_on(empty_database, tmp_path) as cluster,
    ):
        (clock := Clock(db)).move_to(datetime.fromisoformat(facts["made_at"]))
        cluster.serve_in_thread()
        client, agent = cluster.client(), cluster.client(facts["agent_token"])
        runs = {run.key: run.id for run in client.project_runs("stored")}
        shown = [{"run": run, "steps": list(client.steps(run.id))} for run in client.runs()]
        assert within(json.loads(msgspec.json.encode(shown)), facts["runs"]) == facts["runs"]
        assert {one["run"].status for one in shown} == {
            "running",
            "paused",
            "completed",
            "failed",
            "cancelled",
        }

        [report] = client.artifacts(run=runs["completed"])
        assert client.read_artifact(report.digest) == b"All is well."
        assert [piece.text for piece in client.log(report.step_id)] == ["Working.\n"]
        assert client.get_memory("notes", "odd").value == client.start("cached", ODD).output == ODD
        assert [link.run.id for link in client.pull_requests("acme/shop", 7)] == [runs["completed"]]
        assert (client.get_schedule("yearly").paused, client.get_draft("unfinished").revision) == (True, 1)

        start_worker(cluster)
        for held in msgspec.convert(facts["claims"], list[wire.Claim]):
            agent.submit(held.id, held.token, reply(held))
        client.retry(runs["failed"])
        client.retry(runs["budget"], tokens=100)
        client.resume(runs["paused"])
        client.signal(runs["signals"], "x")
        for work in list(client.work(kind="human")):
            client.answer(work.id, {"outcome": "approved"})
        wait_until(lambda: all(client.get_run(runs[key]).ended for key in ("cell", "workspace")))
        clock.advance(2 * 86400)

        def all_have_ended():
            for held in agent.claim(limit=10, wait=0.2):
                agent.submit(held.id, held.token, reply(held))
            return all(run.ended for run in client.runs())

        wait_until(all_have_ended)
        assert {key: client.get_run(id).output for key, id in runs.items()} == OUTPUTS
        assert (
            git("-C", tmp_path / "shop.git", "ls-tree", "--name-only", "stored").split()
            == OUTPUTS["workspace"]
        )
    invariants.check(empty_database)


def test_there_is_a_stored_release():
    assert STORED
