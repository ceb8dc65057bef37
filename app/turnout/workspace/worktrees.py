"""The files in a slot.

Each step gets a new `.git` of its own, which borrows the copy's objects. Turnout reads and writes the files
through the copy and a separate index, so nothing that a step does to its `.git` reaches another step.
"""

import asyncio
import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from turnout.workspace.configuration import Configuration
from turnout.workspace.copies import FETCH, object_format
from turnout.workspace.git import Git, WorkspaceError
from turnout.workspace.slots import Slot


class Worktree:
    def __init__(self, slot: Slot) -> None:
        self.copy = slot.copy
        self.path = slot.folder / "files"
        self.git_dir = self.path / ".git"
        self.steps_git = Git(env={"GIT_DIR": str(self.git_dir)})
        self._index = slot.folder / "index"
        self._made_under = slot.folder / "configuration"
        self._git = self.copy.git_in(self.path, self._index)
        self._exactly: str | None = None

    async def reset(self, commit: str, branch: str, configuration: Configuration) -> None:
        """Make the folder hold exactly the files of `commit`, and nothing else, not even ignored files."""
        # Under other filters or line endings, the same commit gives other files.
        same = self._made_under.exists() and self._made_under.read_text() == configuration.digest
        if not (same and await self._reuse(commit)):
            self._index.unlink(missing_ok=True)
            await self.copy.discard(self.path)
            self.path.mkdir()
            await self._read(commit)
            self._made_under.write_text(configuration.digest)
        await self._make_repository(commit, branch)
        configuration.apply(self.git_dir)

    async def is_exactly(self, commit: str) -> bool:
        """Whether every file is the commit's. If so, the next `reset` need not check again."""
        changed, others = await asyncio.gather(
            self._git.attempt("diff-index", "--quiet", commit, "--"),
            self._git.attempt("ls-files", "--others", "--directory"),
        )
        clean = changed.exit_code == others.exit_code == 0 and not others.stdout
        self._exactly = commit if clean else None
        return clean

    async def has_work_in_submodules(self) -> bool:
        if not (self.git_dir / "modules").exists():
            return False
        unsaved = "git status --porcelain && git rev-list -1 --all --not --remotes --tags"
        return bool(await Git(cwd=self.path)("submodule", "--quiet", "foreach", "--recursive", unsaved))

    async def filters(self, paths: Collection[str]) -> dict[str, str]:
        """Return each filter that applies to one of these files, with one such file."""
        asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
        listing = await self._git.output("check-attr", "-z", "--stdin", "filter", stdin=asked)
        said = os.fsdecode(listing).split("\0")
        return {
            driver: path
            for path, driver in zip(said[:-1:3], said[2::3], strict=True)
            if driver not in ("unspecified", "unset", "set", "") and (self.path / path).is_file()
        }

    def unlock(self) -> None:
        """Remove the locks that a killed git has left. None is running here, as we hold the slot."""
        for lock in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):
            lock.unlink()

    async def heads(self, given: str) -> list[str]:
        """Fetch the step's HEAD and MERGE_HEAD into the copy, and return them. Its `.git` may be gone."""
        ran = await self.steps_git.attempt("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
        heads = [ran.stdout.decode().strip() or given]
        with suppress(FileNotFoundError, NotADirectoryError):
            heads += filter(str.isalnum, (self.git_dir / "MERGE_HEAD").read_text().split())
        if heads != [given]:
            await self.copy.git(*FETCH, "--", str(self.git_dir), *heads)
        return heads

    async def snapshot(self, head: str | None) -> str:
        """Write the files as a tree, and return its id. Those that `head` tracks count even if ignored."""
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        if head:
            await self._git("read-tree", "--reset", head)
        await self._git("add", "--all")
        return await self._git("write-tree")

    async def _reuse(self, commit: str) -> bool:
        if not self._index.exists() or not self.path.is_dir():
            return False
        if (self.git_dir / "modules").exists():  # git would not clear a submodule
            return False
        try:
            await self.copy.discard(self.git_dir)
            if self._exactly != commit:
                await self._read(commit)
            if self._exactly is None:
                await self._git("clean", "--quiet", "-ffdx")
        except (WorkspaceError, OSError):  # such as a folder that a step made read-only
            return False
        return True

    async def _read(self, commit: str) -> None:
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        await self._git("read-tree", "--reset", "-u", commit)

    async def _make_repository(self, commit: str, branch: str) -> None:
        options = ("--quiet", "--template=", object_format(commit), f"--initial-branch={branch}")
        await Git()("init", *options, str(self.path))
        self.copy.lend(self.git_dir)
        ref = self.git_dir / "refs" / "heads" / branch
        ref.parent.mkdir(parents=True, exist_ok=True)
        ref.write_text(f"{commit}\n")
        # With its time, by which git knows which entries it cannot trust.
        shutil.copy2(self._index, self.git_dir / "index")
