"""Real processes: `kill -9` of all of them, and no server at all."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import wait_until

TOOLS = Path(__file__).with_name("counted_tools.py")
CODE = """
done = [await step("one"), await step("two")]
lost = await parallel(sleep("1h"), hang("hang"))
done += [await step("three"), await pay("pay"), await step("four")]
return [done, lost[1]["error"]["code"]]
"""


@pytest.mark.heavy
def test_a_cell_outlives_every_process_between_calls_and_while_an_approval_waits(cluster, clock):
    entered = cluster.folder / "entered"

    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    def crash(server):
        family = psutil.Process(server.pid).children(recursive=True)
        server.kill()
        wait_until(lambda: all(map(is_gone, family)))
        return cluster.serve("--import", TOOLS, worker=True)

    server = cluster.serve("--import", TOOLS, worker=True)
    client = cluster.client()
    run = client.cell(CODE, wait=0)
    wait_until(lambda: entered.exists() and "hang" in entered.read_text())
    server = crash(server)
    clock.advance(3600)
    [work] = wait_until(lambda: list(client.work(run=run.id, kind="human")), timeout=60)
    crash(server)
    client.answer(work.id, {"outcome": "approved"})
    assert client.result(run.id, timeout=60) == [["one", "two", "three", "pay", "four"], "outcome_unknown"]
    assert entered.read_text().split() == ["one", "two", "hang", "three", "pay", "four"]


def test_a_worker_that_meets_no_cell_imports_neither_the_sandbox_nor_the_sdk():
    code = "import json, sys, turnout.cli.hosts.worker; print(json.dumps(list(sys.modules)))"
    modules = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "turnout.worker.tools.toolbox" in modules and not {"pydantic_monty", "mcp"} & set(modules)
