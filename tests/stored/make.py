"""Store a small database with runs in every state, as this version writes them.

    python -m tests.stored.make

It writes tests/stored/VERSION/. Once that version is released, its files must never change.
"""

import tempfile
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import msgspec

from tests.stored.setting import HERE, ODD, REPO, git, reply, start_worker
from tests.support.processes import cluster_on
from tests.support.waiting import wait_until
from turnout import Usage
from turnout.store.admin import backups
from turnout.store.embedded import embedded_postgres

AGENT = {"kind": "agent", "prompt": "Repeat {{ input }}.", "lease": "1h"}
HUMAN = {
    "kind": "human",
    "prompt": "Agreed?",
    "outcomes": ["approved", "denied"],
    "output": "{{ output.outcome }}",
}
WRITE = {"kind": "script", "workspace": "write", "capture": "text"}
WORKFLOWS = {
    "one": {"nodes": {"a": AGENT}},
    "throttled": {"nodes": {"a": {**AGENT, "throttle": {"key": "one", "concurrency": 1}}}},
    "cached": {"nodes": {"a": {**AGENT, "cache": "365d"}}},
    "human": {"nodes": {"a": {**HUMAN, "approvals": 2}}},
    "timer": {"nodes": {"a": {"kind": "wait", "duration": "1d"}}},
    "signals": {
        "nodes": {"a": {"kind": "wait", "signal": "x", "next": "b"}, "b": {"kind": "wait", "signal": "y"}}
    },
    "map": {
        "nodes": {"m": {"kind": "map", "concurrency": 2, "each": {"kind": "workflow", "workflow": "one"}}}
    },
    "branches": {
        "nodes": {"p": {"kind": "parallel", "branches": {"x": AGENT, "y": {**AGENT, "needs": ["x"]}}}}
    },
    "budget": {"limits": {"tokens": 10}, "nodes": {"a": {**AGENT, "next": "b"}, "b": AGENT}},
    "team": {"nodes": {"t": {"kind": "team", "members": {"first": {}, "second": {}}}}},
    "cell": {"nodes": {"c": {"kind": "cell", "code": "return await pay(await double(21))"}}},
    "workspace": {
        "workspace": {"repo": REPO, "branch": "stored"},
        "nodes": {
            "a": {**WRITE, "command": "echo a > a.txt", "next": "ok"},
            "ok": {**HUMAN, "next": "b"},
            "b": {**WRITE, "command": "echo b > b.txt", "requires": "ok", "output": "{{ workspace.files }}"},
        },
    },
}


def fill(cluster):
    """Gives the claims that are left open."""
    client = cluster.client()
    client.put_project("stored", goals=["Open in every later release."])
    for name, workflow in WORKFLOWS.items():
        client.publish({"name": name, **workflow})

    def start(key, workflow="one", input=ODD, **options):
        return client.start(workflow, input, key=key, project="stored", **options).id

    def claim(run):
        return client.claim(run=run, wait=30)[0]

    def step(run, **options):
        held = claim(run)
        client.submit(held.id, held.token, reply(held), **options)

    def fail(run, **options):
        held = claim(run)
        client.fail(held.id, held.token, "It broke.", **options)

    held = claim(completed := start("completed", "cached"))
    client.append_log(held.id, held.token, "Working.\n")
    client.attach(held.id, held.token, "report.txt", b"All is well.")
    client.submit(held.id, held.token, ODD, usage=Usage("model", 5, 2, 0.5))
    client.assign_pull_request(completed, "acme/shop#7")
    fail(start("failed"), retryable=False)
    fail(start("delayed"), retry_after=3600)
    client.cancel(start("cancelled", "map", [1, 2, 3]))
    client.pause(start("paused"))
    start("after", after=[start("available")])
    start("later", start_at=datetime.now(UTC) + timedelta(days=1))
    open_claims = [claim(start("claimed", "throttled"))]
    client.claim(run=start("throttled", "throttled"))
    [approval] = client.work(run=start("human", "human"), kind="human")
    cluster.client(client.create_token("reviewer-1", ["approver"]).token).answer(
        approval.id, {"outcome": "approved"}
    )
    start("timer", "timer")
    client.signal(start("signals", "signals"), "y", "early")
    step(start("map", "map", [1, 2, 3, 4, 5]))
    step(start("branches", "branches", 1))
    step(start("budget", "budget"), usage=Usage("model", 8, 4))
    step(team := start("team", "team"))
    open_claims.append(claim(team))
    for run in (start("cell", "cell"), start("workspace", "workspace")):
        wait_until(lambda run=run: list(client.work(run=run, kind="human")))
    client.set_memory("notes", "odd", ODD)
    client.put_schedule("yearly", "0 0 1 7 *", workflow="one")
    client.pause_schedule("yearly")
    client.create_draft("unfinished")
    return open_claims


def main():
    target = HERE / version("turnout")
    target.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="turnout-") as data,
        tempfile.TemporaryDirectory(prefix="turnout-") as folder,
        embedded_postgres(Path(data)) as url,
        cluster_on(url, Path(folder)) as cluster,
    ):
        git("init", "--bare", "--initial-branch=main", repo := Path(folder, "shop.git"))
        author = ("-c", "user.name=Turnout", "-c", "user.email=turnout@localhost")
        empty = git("-C", repo, "hash-object", "-w", "-t", "tree", "/dev/null")
        git("-C", repo, "update-ref", "HEAD", git("-C", repo, *author, "commit-tree", empty, "-m", "Begin"))
        cluster.serve()
        worker = start_worker(cluster)
        claims = fill(cluster)
        worker.stop()
        client = cluster.client()
        facts = {
            "made_at": datetime.now(UTC),
            "agent_token": client.create_token("agent-1", ["agent"]).token,
            "claims": claims,
            "runs": [{"run": run, "steps": list(client.steps(run.id))} for run in client.runs()],
        }
        backups.dump(url, target / "turnout.backup")
        git("-C", repo, "bundle", "create", target / "shop.bundle", "--all")
    (target / "facts.json").write_bytes(msgspec.json.encode(facts) + b"\n")


if __name__ == "__main__":
    main()
