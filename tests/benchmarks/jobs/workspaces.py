"""What a workspace adds to a step, beside plain git doing the same.

Alone, with no database: python -m tests.benchmarks.jobs.workspaces
"""

import asyncio
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

from tests.benchmarks.payloads import expect
from turnout import wire
from turnout.settings import Settings
from turnout.workspace import checked_out, settle

_FILES = 5_000
_EDITED = 5
_COLD_SAMPLES = 3
_WARM_SAMPLES = 5
_IDENTITY = {f"GIT_{who}_{key}": "bench" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
STEPS = [f"{warmth} {mode}" for warmth in ("cold", "warm") for mode in ("read", "write")]


async def workspaces(system, scale):
    times = await _measure(scale)
    return [system.meter.figure(name, median(each), "ms", len(each)) for name, each in times.items()]


async def _measure(scale):
    """Cold is a machine's first step, which fetches the repository. A write includes moving the branch."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="turnout-") as temporary:
        folder = Path(temporary)
        repo = folder / "repo"
        base = _make_repository(repo, max(_EDITED, round(_FILES * scale)))
        for sample in range(_COLD_SAMPLES):
            for mode in ("read", "write"):
                sides = [
                    kind(repo, base, folder / f"{kind.__name__}-{mode}-{sample}") for kind in (Ours, Plain)
                ]
                for warmth in ["cold", *["warm"] * _WARM_SAMPLES]:
                    for side in sides:
                        began = time.perf_counter()
                        await side.step(mode)
                        times[f"{side.label}, {warmth} {mode}"].append((time.perf_counter() - began) * 1000)
                if mode == "write":
                    trees = [_git(repo, "rev-parse", f"{side.branch}^{{tree}}") for side in sides]
                    expect(trees[0], trees[1])
    return times


class Ours:
    label = "workspace"

    def __init__(self, repo, base, folder):
        self.repo, self.base, self.commit, self.branch = str(repo), base, base, folder.name
        self.settings = replace(Settings.from_environment(), data_dir=folder)

    async def step(self, mode):
        checkout = wire.Checkout(self.repo, self.base, self.branch, self.commit, "line", mode)
        async with checked_out(checkout, "step", settings=self.settings) as place:
            _work(place.path, mode)
            if mode == "read":
                return
            changes = (await place.commit("Edit")).changes
        expect(len(changes.touched), _EDITED)
        opens, self.commit = self.commit == self.base, changes.commit
        moving = wire.Settlement(self.repo, self.base, self.branch, "run", [self.commit], opens, True)
        await settle(moving, self.settings)


class Plain:
    """It pushes straight to the branch, and so has no fence against a stale attempt."""

    label = "plain git"

    def __init__(self, repo, base, folder):
        self.repo, self.base, self.commit, self.branch, self.folder = repo, base, base, folder.name, folder

    async def step(self, mode):
        if self.folder.exists():
            _git(self.folder, "reset", "--hard", self.commit)
            _git(self.folder, "clean", "-ffdx")
        else:
            _git(self.repo, "clone", "--no-local", "--single-branch", self.repo, self.folder)
        _work(self.folder, mode)
        if mode == "write":
            _git(self.folder, "add", "--all")
            _git(self.folder, "commit", "--message=Edit")
            _git(self.folder, "diff", "--numstat", self.base, "HEAD")
            _git(self.folder, "diff", self.base, "HEAD")
            _git(self.folder, "diff", self.commit, "HEAD")
            _git(self.folder, "push", "origin", f"HEAD:refs/heads/{self.branch}")
            self.commit = _git(self.folder, "rev-parse", "HEAD")


def _work(folder, mode):
    for number in range(_EDITED):
        path = folder / _name(number)
        text = path.read_text()
        if mode == "write":
            path.write_text(f"{text}edited\n")


def _name(number):
    return f"package{number % 100}/module{number}.py"


def _make_repository(repo, count):
    """Packed, as a repository that was cloned is. Each file has about 2 KB."""
    repo.mkdir()
    _git(repo, "init", "--initial-branch=main")
    stream = ["commit refs/heads/main\ncommitter bench <bench> 1700000000 +0000\ndata 5\nFirst\n"]
    for number in range(count):
        text = "".join(f"value_{line} = compute({number}, {line * number % 997})\n" for line in range(70))
        stream.append(f"M 644 inline {_name(number)}\ndata {len(text)}\n{text}\n")
    _git(repo, "fast-import", stdin="".join(stream))
    return _git(repo, "rev-parse", "HEAD")


def _git(folder, *arguments, stdin=""):
    env = {**os.environ, **_IDENTITY}
    command = ["git", "-C", folder, "-c", "gc.auto=0", *arguments]
    return subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, check=True
    ).stdout.strip()


if __name__ == "__main__":
    measured = {name: median(each) for name, each in asyncio.run(_measure(1)).items()}
    for step in STEPS:
        ours, plain = measured[f"workspace, {step}"], measured[f"plain git, {step}"]
        print(f"{step:10}  {ours:6.0f} ms; plain git {plain:6.0f} ms; {ours / plain:.2f}x")
