"""A real server and worker, with short ways to drive them."""

from pathlib import Path

from tests.support.groups import STUBBORN, group_in
from tests.support.waiting import wait_until
from turnout import StartRun

TASKS = ("--import", Path(__file__).with_name("crash_tasks.py"))


def task(name, **fields):
    return {"kind": "task", "name": name, **fields}


def script(command, **fields):
    return {"kind": "script", "command": command, **fields}


class Site:
    """A server and its first worker, started side by side, and short ways to drive them.

    The server is a process of its own only if the test is about what that process does.
    """

    def __init__(self, cluster, *worker_options, server_process=False, tasks=None):
        self.cluster = cluster
        self.folder = cluster.folder
        self.worker = cluster.spawn("worker", *(("--import", tasks) if tasks else TASKS), *worker_options)
        self.server = cluster.serve() if server_process else cluster.serve_in_thread()
        self.worker.await_log("slots")
        self.client = cluster.client()

    def publish(self, name, *nodes):
        """The nodes run one after another."""
        chain = {f"n{at}": {**node, "next": f"n{at + 1}"} for at, node in enumerate(nodes)}
        del chain[f"n{len(nodes) - 1}"]["next"]
        self.client.publish({"name": name, "nodes": chain})

    def start(self, *nodes, input=None):
        self.publish("flow", *nodes)
        return self.client.start("flow", input).id

    def start_together(self, node, inputs):
        """One transaction makes them all ready, so they share a job."""
        self.publish("flow", node)
        return [run.id for run in self.client.start_many(StartRun("flow", input) for input in inputs)]

    def start_stubborn(self, name, **fields):
        """A script that has to be killed: its run, and its process group."""
        (self.folder / name).mkdir()
        run = self.start(script(STUBBORN, cwd=name, **fields))
        return run, wait_until(lambda: group_in(self.folder / name))

    def starts(self, name):
        file = self.folder / f"{name}.started"
        return len(file.read_text()) if file.exists() else 0

    def await_start(self, *names):
        wait_until(lambda: all(map(self.starts, names)))

    def let_go(self, *names):
        for name in names:
            (self.folder / f"{name}.go").touch()

    def ended(self, run):
        return self.client.wait(run, timeout=40)

    def result(self, run):
        return self.client.result(run, timeout=40)

    def attempts(self, run):
        """How each attempt at the run's steps has ended: its error's code, or else its status."""
        attempts = [attempt for step in self.client.steps(run) for attempt in step.attempts]
        return [attempt.error.code if attempt.error else attempt.status for attempt in attempts]
