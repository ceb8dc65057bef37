"""Which folder a step gets, what it finds there, and what becomes of work that was left in it."""

import asyncio
import os
import time

import pytest

from tests.workspace.repositories import sh
from turnout.workspace import WorkspaceError, slots


def folders(machine):
    return list(machine.settings.data_dir.glob("workspaces/*/checkouts/*"))


async def test_steps_of_a_line_share_a_path_and_nothing_else(repo, machine):
    async with machine.step("read") as first:
        sh(
            first.path,
            "echo x > a.txt; git stash -q; git sparse-checkout set none; git config my.key 1;"
            "git branch mine; touch new cache.log .git/index.lock; git init -q inner; chmod +x a.txt",
        )
        with pytest.raises(WorkspaceError, match="workspace: write"):
            await first.commit("No")

    async with machine.step(step="run.2") as second:
        assert second.path == first.path
        assert sh(second.path, "git status --short --ignored; git for-each-ref --format='%(refname)'") == (
            "refs/heads/turnout/one"
        )
        assert sh(second.path, "cat src/b.txt; git config my.key || true") == "two"
        assert (await second.commit("Nothing")).changes.commit == repo.base
    assert not machine.kept.exists()


async def test_the_next_attempt_continues_unfinished_work_but_not_work_that_was_delivered(machine):
    said = []
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as deadline, machine.step(log=said.append) as first:
            sh(first.path, "echo half > half; touch .git/index.lock")
            deadline.reschedule(0)
            await asyncio.Event().wait()
    assert str(first.path) in said[0]
    assert str(machine.kept / "run.1") in said[0]

    async with machine.step() as second:
        assert second.continued
        sh(second.path, "git add half")
        assert (await second.commit("Work")).changes.touched == ["half"]

    async with machine.step() as third:
        assert not third.continued
        assert not (third.path / "half").exists()
    assert not machine.kept.exists()


async def test_work_that_is_not_continued_is_kept_as_a_patch_with_the_steps_own_commits(repo, machine):
    async with machine.step(resume=False) as place:
        sh(place.path, r"echo own > own; git add .; git commit -qm Own; printf '\0\1' > left.bin; rm a.txt")

    async with machine.step(resume=False) as place:
        assert sh(place.path, "git status --short; git rev-parse HEAD") == repo.base
        sh(place.path, "echo stashed > a.txt; git stash -q")
        await place.commit("Nothing")
    sh(place.path, "echo 'typed by a person afterwards' > a.txt")
    async with machine.step("read", step="run.2"):
        pass

    kept = machine.kept / "run.1"
    assert repo.run(f"git apply '{kept}/1.patch'; git status --short") == "D a.txt\n?? left.bin\n?? own"
    assert (repo.path / "left.bin").read_bytes() == b"\0\1"
    assert sh(kept, "git --git-dir=1.git log -1 --format=%s") == "Own"
    assert sh(kept, "git --git-dir=2.git show stash:a.txt") == "stashed"
    assert "+typed by a person afterwards" in (kept / "2.patch").read_text()


async def test_an_attempt_that_still_runs_does_not_share_a_folder_with_its_successor(machine):
    async with machine.step() as stale, machine.step() as successor:
        sh(stale.path, "echo stale > stale")
        sh(successor.path, "echo fresh > fresh")
        made = (await successor.commit("Work")).changes

    assert made.touched == ["fresh"]
    assert (stale.path / "stale").exists()
    async with machine.step(commit=made.commit, step="run.2") as later:
        assert later.path == successor.path


async def test_steps_that_start_together_on_a_new_machine_each_get_a_folder(repo, machine):
    async def write(number):
        async with machine.step(line=f"line {number % 2}", step=f"run.{number}") as place:
            (place.path / str(number)).touch()
            return (await place.commit("Work")).changes

    made = await asyncio.gather(*map(write, range(4)))

    assert [each.touched for each in made] == [["0"], ["1"], ["2"], ["3"]]
    assert repo.commit_refs() == {each.commit for each in made}


async def test_folders_are_taken_over_and_in_the_end_removed_with_their_work_kept(machine, monkeypatch):
    monkeypatch.setattr(slots, "_PLENTY", 2)
    async with machine.step(line="unfinished") as unfinished:
        sh(unfinished.path, "echo half > half")
    for line in "abc":
        async with machine.step("read", line=line, step="other.1"):
            pass
    assert len(folders(machine)) == 2
    assert (unfinished.path / "half").exists()

    long_ago = time.time() - slots.IDLE_SECONDS - 1
    for path in [*folders(machine), machine.kept.parent / "tidied"]:
        os.utime(path, (long_ago, long_ago))
    async with machine.step("read", line="c", step="other.2") as place:
        assert folders(machine) == [place.path.parent]
        assert sh(place.path, "git fsck --no-dangling; git status --short") == ""
    assert "+half" in (machine.kept / "run.1" / "1.patch").read_text()
