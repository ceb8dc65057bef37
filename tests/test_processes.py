import asyncio
import os
import signal
import subprocess
import sys

import pytest
import uvloop

from tests.support.groups import STUBBORN, group_in, is_alive
from turnout.processes import CannotStart, OutputTooLarge, child_environment, run_process

REGROUPED = "timeout 300 bash -c 'echo $PPID > group.new; mv group.new group; sleep 300'; true"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and GNU timeout")


@pytest.fixture(params=[asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def on_loop(request):
    return request.param


async def run(command, *, stdin=b"", cwd=None, env=None, limit=1 << 24, on_stderr=print):
    argv = ["bash", "-c", command] if isinstance(command, str) else command
    env = child_environment(env or {})
    return await run_process(argv, stdin=stdin, env=env, cwd=cwd, stdout_limit=limit, on_stderr=on_stderr)


async def until(condition):
    async with asyncio.timeout(20):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


def test_a_process_gets_its_input_and_gives_its_output_and_exit_code(on_loop):
    finished = on_loop(run("cat /dev/stdin > /dev/stdout; exit 3", stdin=b"\n\\ a\0b\n"))
    assert (finished.exit_code, finished.stdout) == (3, b"\n\\ a\0b\n")


def test_a_large_input_and_a_large_output_flow_at_once(on_loop):
    data = os.urandom(4 << 20)
    assert on_loop(run(["cat"], stdin=data, limit=len(data))).stdout == data


@pytest.mark.parametrize("command", ["echo ok", "exec <&-; echo ok"])
def test_a_process_need_not_read_its_input(on_loop, command):
    assert on_loop(run(command, stdin=bytes(4 << 20))).stdout == b"ok\n"


def test_a_character_split_between_two_writes_to_stderr_is_whole(on_loop, tmp_path):
    pieces = []

    def on_stderr(text):
        pieces.append(text)
        (tmp_path / "seen").touch()

    command = r"exec >&2; printf 'a\342\202'; until [ -e seen ]; do sleep 0.01; done; printf '\254\342'"
    on_loop(run(command, cwd=tmp_path, on_stderr=on_stderr))
    assert "".join(pieces) == "a€\ufffd"


def test_cancelling_kills_the_whole_group(on_loop, tmp_path):
    async def scenario():
        running = asyncio.create_task(run(STUBBORN, cwd=tmp_path))
        group = await until(lambda: group_in(tmp_path))
        assert is_alive(group)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        with pytest.raises(ProcessLookupError):
            os.kill(group, 0)
        await until(lambda: not is_alive(group))

    on_loop(scenario())


@linux_only
async def test_cancelling_also_kills_a_child_that_made_a_group_of_its_own(tmp_path):
    running = asyncio.create_task(run(REGROUPED, cwd=tmp_path))
    group = await until(lambda: group_in(tmp_path))
    assert is_alive(group)
    running.cancel()
    await asyncio.wait([running])
    await until(lambda: not is_alive(group))


def test_passing_the_output_limit_kills_the_whole_group(on_loop, tmp_path):
    with pytest.raises(OutputTooLarge):
        on_loop(run("echo $$ > group; sleep 300 & yes", cwd=tmp_path, limit=100_000))
    on_loop(until(lambda: not is_alive(group_in(tmp_path))))


def test_a_child_left_in_the_background_does_not_hold_the_step_and_is_killed(on_loop):
    finished = on_loop(run("sleep 300 & echo $$"))
    assert finished.exit_code == 0
    on_loop(until(lambda: not is_alive(int(finished.stdout))))


async def test_output_that_passes_through_a_filter_is_not_lost():
    assert (await run("exec > >(sort); echo b; echo a")).stdout == b"a\nb\n"


async def test_closing_the_pipes_does_not_end_the_process_early():
    assert (await run("exec >&- 2>&-; sleep 0.05; exit 4")).exit_code == 4


def test_no_file_descriptor_is_left_open(on_loop):
    async def scenario():
        await run(["true"])
        before = len(os.listdir("/dev/fd"))  # noqa: PTH208
        finished = await asyncio.gather(*(run(["cat"], stdin=b"%d" % n) for n in range(40)))
        assert [int(each.stdout) for each in finished] == list(range(40))
        assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208

    on_loop(scenario())


@pytest.mark.parametrize(
    ("argv", "options", "cause"),
    [
        (["no-such-program"], {}, "not found on the PATH"),
        (["./missing.sh"], {}, "does not exist"),
        (["./plain.sh"], {}, "chmod"),
        (["true"], {"env": {"A": "\0"}}, "null byte"),
        (["true"], {"env": {"A": "x" * (8 << 20)}}, "too long"),
    ],
)
async def test_a_program_that_cannot_start_is_refused_with_the_cause(tmp_path, argv, options, cause):
    (tmp_path / "plain.sh").write_text("echo hi")
    with pytest.raises(CannotStart, match=cause):
        await run(argv, cwd=tmp_path, **options)


async def test_arguments_and_variables_arrive_as_given():
    show = "import os, sys; print(sys.argv[1:], os.environ['log.level'])"
    finished = await run([sys.executable, "-c", show, "$HOME *", ""], env={"log.level": "$(x)"})
    assert finished.stdout == b"['$HOME *', ''] $(x)\n"


def test_a_child_inherits_no_secret_of_turnouts(monkeypatch):
    secrets = [
        "TURNOUT_DATABASE_URL",
        "TURNOUT_TOKEN",
        "TURNOUT_ADMIN_TOKEN",
        "TURNOUT_SECRET_A",
        "PGPASSWORD",
    ]
    for name in secrets:
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("PGP_KEY_ID", "kept")
    environment = child_environment({"PGUSER": "given"})
    assert "hunter2" not in environment.values()
    assert (environment["PGP_KEY_ID"], environment["PGUSER"]) == ("kept", "given")


PARENT = """
import asyncio, os, pathlib, sys
from turnout.processes import guard, run_process

def run(command, folder="."):
    argv, cwd = ["bash", "-c", command], pathlib.Path(folder)
    return run_process(argv, stdin=b"", env=os.environ, cwd=cwd, stdout_limit=9, on_stderr=print)

async def main():
    scripts = [asyncio.create_task(run(sys.argv[1], folder)) for folder in "ab"]
    await run("true")
    {then}
    print("ready", flush=True)
    await asyncio.gather(*scripts)

asyncio.run(main())
"""


FORK = "if os.fork() == 0: sys.stdin.read(); os._exit(0)"
KILL_GUARD = "guard.guard._process.kill(); guard.guard._process.wait(); await run('true')"


@pytest.mark.parametrize(
    ("script", "then"),
    [
        pytest.param(STUBBORN, "pass", id="alone"),
        pytest.param(STUBBORN, FORK, id="with a fork that lives on"),
        pytest.param(STUBBORN, KILL_GUARD, id="after its first guard was killed"),
        pytest.param(REGROUPED, "pass", id="with groups that the scripts made", marks=linux_only),
    ],
)
async def test_kill_9_of_the_parent_kills_every_group(tmp_path, script, then):
    folders = [tmp_path / "a", tmp_path / "b"]
    for folder in folders:
        folder.mkdir()
    argv = [sys.executable, "-c", PARENT.format(then=then), script]
    with subprocess.Popen(argv, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline() == b"ready\n"
            await until(lambda: all(map(group_in, folders)))
            groups = list(map(group_in, folders))
            assert all(map(is_alive, groups))
        finally:
            parent.kill()
        await until(lambda: not any(map(is_alive, groups)))


async def test_a_program_never_starts_if_the_parent_dies_before_guarding_it(tmp_path):
    (tmp_path / "a").mkdir()
    die = "guard.guard.watch = lambda group: (print(group, flush=True), os.kill(os.getpid(), 9))"
    program = PARENT.format(then="pass").replace("asyncio.run(", f"{die}\nasyncio.run(")
    parent = subprocess.run([sys.executable, "-c", program, "touch ran"], cwd=tmp_path, capture_output=True)
    assert parent.returncode == -signal.SIGKILL
    await until(lambda: not is_alive(int(parent.stdout)))
    assert not (tmp_path / "a" / "ran").exists()
