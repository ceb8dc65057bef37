"""Effects on real workers: none is repeated, or taken for a failure, unless someone has said so."""

import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.waiting import wait_until
from tests.worker.site import TASKS, Site, script, task
from turnout.errors import Conflict, Forbidden, Invalid
from turnout.wire import RunSelection

# It pays, waits to be let go, and fails if it has been told to.
PAY = script(
    "echo $$ > $N.pid; echo -n + >> $N.started;"
    "until [ -e $N.go ]; do sleep 0.01; done; [ ! -e $N.bad ] && cat",
    env={"N": "{{ input }}"},
)


def turnout(site, *words):
    env = {**site.cluster.env, "TURNOUT_URL": site.cluster.url, "TURNOUT_TOKEN": "test-admin-token"}
    return subprocess.run([sys.executable, "-m", "turnout", *words], env=env, capture_output=True, text=True)


def test_running_scripts_finish_before_their_map_fails_so_a_retry_pays_nobody_twice(cluster):
    site, names = Site(cluster), list("abcde")
    (site.folder / "c.bad").touch()
    run = site.start({"kind": "map", "each": PAY}, input=names)
    site.await_start(*names)
    site.let_go("c")
    wait_until(lambda: "Children left: 4" in site.client.get_run(run).waiting_on.message)
    site.let_go(*names)
    assert site.ended(run).error.code == "child_failed"
    (site.folder / "c.bad").unlink()
    site.client.retry(run)
    assert site.result(run) == names
    assert [site.starts(name) for name in names] == [1, 1, 2, 1, 1]


@pytest.mark.heavy
def test_after_a_crash_in_a_map_every_interface_refuses_until_each_step_is_resolved(cluster):
    site = Site(cluster, "--lease", 1)
    client = site.client
    run = site.start({"kind": "map", "each": PAY, "concurrency": 2}, input=["a", "b", "c"])
    site.await_start("a", "b")
    site.worker.kill()
    assert site.ended(run).in_doubt
    a, b = sorted(client.in_doubt(run), key=lambda item: item.index)
    for call in (client.retry, client.fork):
        with pytest.raises(Conflict, match=a.step_in_doubt) as refused:
            call(run)
        assert (refused.value.code, len(refused.value.problems)) == ("in_doubt", 2)
    assert [one.code for one in client.retry_runs(RunSelection(all=True)).refused] == ["in_doubt"]
    refused = turnout(site, "runs", "retry", run)
    assert refused.returncode == 1 and b.step_in_doubt in refused.stderr
    assert a.step_in_doubt in turnout(site, "runs", "in-doubt").stdout
    with pytest.raises(Forbidden):
        cluster.client(client.create_token("bot", ["agent"]).token).resolve(a.step_in_doubt, "repeat")
    with pytest.raises(Invalid, match="takes an output"):
        client.resolve(a.step_in_doubt, "repeat", 1)

    site.let_go("a", "b", "c")
    cluster.worker(*TASKS)
    assert turnout(site, "runs", "resolve", a.step_in_doubt, "--done", '"by hand"').returncode == 0
    client.resolve(b.step_in_doubt, "repeat")
    assert site.result(run) == ["by hand", "b", "c"]
    assert [site.starts(name) for name in "abc"] == [1, 2, 1]
    [step] = client.steps(a.id)
    assert (step.status, step.output, step.resolution.as_, step.in_doubt) == (
        "completed",
        "by hand",
        "done",
        False,
    )
    assert list(client.in_doubt()) == []


@pytest.mark.parametrize("cut", ["stop", "signal"])
def test_an_order_is_not_shipped_and_refunded(cluster, cut):
    site = Site(cluster, "--grace", 0)
    site.client.publish(
        {"name": "order", "nodes": {"ship": {**PAY, "on_failure": "refund"}, "refund": {"kind": "exit"}}}
    )
    run = site.client.start("order", "a").id
    site.await_start("a")
    if cut == "stop":
        site.worker.stop()
    else:
        os.kill(int((site.folder / "a.pid").read_text()), signal.SIGKILL)
    assert site.ended(run).status == "failed"
    assert [(step.node, step.in_doubt) for step in site.client.steps(run)] == [("ship", True)]


@pytest.mark.parametrize("capture", ["status", "text"])
def test_a_script_whose_program_is_killed_is_in_doubt(cluster, capture):
    site = Site(cluster)
    runs = [
        site.start(script(kill, capture=capture)) for kill in ("kill -9 $$", "bash -c 'kill -9 $$'; exit")
    ]
    assert [site.ended(run).in_doubt for run in runs] == [True, True]


def test_a_cancelled_request_is_in_doubt(cluster):
    arrived, over = threading.Event(), threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            arrived.set()
            over.wait(60)

    site = Site(cluster)
    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as bank:
        threading.Thread(target=bank.handle_request, daemon=True).start()
        run = site.start({"kind": "http", "method": "POST", "url": f"http://127.0.0.1:{bank.server_port}/"})
        assert arrived.wait(30)
        assert site.client.cancel(run).step_in_doubt
        over.set()
    with pytest.raises(Conflict, match="cut short"):
        site.client.fork(run)
    assert site.client.fork(run, repeat_in_doubt=True).forked_from


@pytest.mark.parametrize("cut", ["timeout", "cancel"])
def test_a_thread_that_outlasts_its_attempt_keeps_its_throttle_and_holds_back_the_next(cluster, db, cut):
    site = Site(cluster)
    limits = {"timeout": "100ms"} if cut == "timeout" else {}
    throttle = {"throttle": {"key": "card", "concurrency": 1}}
    stuck = site.start(task("hold", retry={"attempts": 2, "delay": 0}, **throttle, **limits), input="stuck")
    site.await_start("stuck")
    other = site.start(task("echo", **throttle), input="other")
    if cut == "cancel":
        site.client.cancel(stuck)
    wait_until(lambda: db.execute("SELECT FROM lingering WHERE expires_at = 'infinity'").rowcount)
    if cut == "timeout":  # The sweeper has looked at the next attempt, and put it off again.
        due = "SELECT due_at FROM work WHERE run_id = %s"
        first = db.execute(due, [stuck]).fetchone()
        wait_until(lambda: db.execute(due, [stuck]).fetchone() != first)
    assert site.result(site.start(task("echo"), input=1)) == 1
    assert (site.starts("stuck"), site.attempts(other)) == (1, [])
    site.let_go("stuck")
    assert site.result(other) == "other"
    assert site.ended(stuck).status == ("completed" if cut == "timeout" else "cancelled")


@pytest.mark.heavy
def test_rolling_restarts_spend_no_attempt_of_a_safe_job(cluster):
    site = Site(cluster, "--grace", 0)
    run = site.start({**PAY, "retry_safe": True, "retry": {"attempts": 1}}, input="long")
    wait_until(lambda: site.starts("long") == 1)
    assert site.worker.stop() == 0
    server = cluster.spawn("serve", "--port", 0, "--grace", 0)
    wait_until(lambda: site.starts("long") == 2)
    assert server.stop() == 0
    site.let_go("long")
    cluster.worker()
    assert site.result(run) == "long"
