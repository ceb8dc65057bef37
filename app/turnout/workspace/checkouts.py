"""A step's checkout, from the commit that it is given to the commit that it makes."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from turnout import wire
from turnout.settings import Settings
from turnout.values import fingerprint
from turnout.workspace import leftovers, slots
from turnout.workspace.changes import Delivery, describe, diffs
from turnout.workspace.configuration import Configuration
from turnout.workspace.copies import Copy
from turnout.workspace.git import WorkspaceError, explaining_disk_errors, paths
from turnout.workspace.remotes import Remote
from turnout.workspace.slots import Slot, Use
from turnout.workspace.worktrees import Worktree


class Place:
    """A step's checkout. `path` is its top. With `continued`, it holds the work of an earlier attempt."""

    def __init__(
        self, checkout: wire.Checkout, remote: Remote, slot: Slot, configuration: Configuration
    ) -> None:
        self._configuration = configuration
        self._checkout = checkout
        self._remote = remote
        self._slot = slot
        self._worktree = Worktree(slot)
        self._git = slot.copy.git
        self._last: tuple[list[str], Delivery] | None = None
        self.path = self._worktree.path
        self.continued = False

    async def prepare(self, step_id: str, resume: bool, log: Callable[[str], None]) -> None:
        checkout, last, worktree = self._checkout, self._slot.use, self._worktree
        same_step = (last.step, last.given) == (step_id, checkout.commit)
        self.continued = resume and last.resumable and same_step and worktree.git_dir.is_dir()
        if self.continued:
            worktree.unlock()
            self._configuration.apply(worktree.git_dir)
            log(f"Continuing the work that an earlier attempt left in {self.path}.\n")
        else:
            await leftovers.vacate(self._slot, worktree)
            await worktree.reset(checkout.commit, checkout.branch, self._configuration)
            if (kept := leftovers.kept_folder(worktree.copy, step_id)).exists():
                log(f"What an earlier attempt left is kept in {kept}.\n")
        writes = checkout.mode == "write"
        use = Use(step_id, checkout.commit, checkout.commit, writes, writes and resume, time.time())
        self._slot.record(use)

    @property
    def delivered(self) -> bool:
        return self._last is not None

    async def write_diff(self) -> Path | None:
        """Write the diff from the base, for a step that cannot run git. It is in `.git`, so not committed."""
        checkout, file = self._checkout, self._worktree.git_dir / "branch.diff"
        made = await diffs(self._git, checkout.base, checkout.commit, checkout.commit)
        if file.name not in made:
            return None
        file.write_bytes(made[file.name])
        return file

    async def commit(self, message: str) -> Delivery:
        """Commit what is left, and push it. The step's own HEAD stays, so it may go on and commit again."""
        checkout, given = self._checkout, self._checkout.commit
        if checkout.mode != "write":
            raise WorkspaceError("Only a node with `workspace: write` can commit.")
        heads = await self._worktree.heads(given)
        untouched = heads == [given] and not self.continued and not self._last
        tree = await self._worktree.snapshot(None if untouched else heads[0])
        if self._last and self._last[0] == heads and self._last[1].changes.tree == tree:
            return self._last[1]
        touched = await self._changed_paths(tree)
        commit = await self._commit(heads, tree, message) if touched or heads != [given] else given
        if heads != [given]:
            touched |= await self._committed_paths(commit, heads[0])
        if touched:
            await self._check_filters(touched)
        if self._last:
            touched.update(self._last[1].changes.touched)
        changes, made = await asyncio.gather(
            describe(self._git, checkout.base, commit, tree, touched),
            diffs(self._git, checkout.base, given, commit),
        )
        if commit != given:
            await self._slot.copy.publish(self._remote, commit)
        self._slot.record(replace(self._slot.use, saved=commit))
        self._last = heads, Delivery(changes, made)
        return self._last[1]

    async def _changed_paths(self, tree: str) -> set[str]:
        listing = paths(await self._git.output("diff-tree", "-r", "-z", self._checkout.commit, tree))
        for modes, path in zip(listing[::2], listing[1::2], strict=True):
            if modes.startswith(":000000 160000") and not await self._is_submodule(path):
                raise WorkspaceError(
                    f'"{path}" is a git repository of its own, so its files cannot be committed. '
                    "Remove its .git, add it as a submodule, or list it in .gitignore."
                )
        return set(listing[1::2])

    async def _check_filters(self, touched: set[str]) -> None:
        """Refuse files whose filter is not defined. git would skip it, and commit their plain text."""
        for driver, path in (await self._worktree.filters(touched)).items():
            if driver == "lfs" and self._remote.folder is None:
                raise WorkspaceError(
                    f'"{path}" belongs in Git LFS, whose contents cannot be sent to a URL, so nothing was '
                    "committed. Set `workspace.repo` to the path of a clone."
                )
            if not self._configuration.can_filter(driver):
                raise WorkspaceError(
                    f'"{path}" must pass through the filter "{driver}", which git does not have here, so '
                    f"nothing was committed. Define filter.{driver}.clean in the repository's git "
                    "configuration or in the worker's."
                )

    async def _is_submodule(self, path: str) -> bool:
        modules = f"--file={self.path / '.gitmodules'}"
        ran = await self._git.attempt("config", modules, "--fixed-value", "--get-regexp", r"\.path$", path)
        return ran.exit_code == 0

    async def _commit(self, heads: list[str], tree: str, message: str) -> str:
        """Make the step's commit. History that the step rewrote becomes a second parent."""
        git, given = self._git, self._checkout.commit
        parents = [given]
        if heads != [given]:
            parents = await self._slot.copy.independent([given, *heads])
            if len(parents) == 1 and await git("rev-parse", f"{parents[0]}^{{tree}}") == tree:
                return parents[0]
        text = re.sub("[\0\ud800-\udfff]", "", message).strip() or "Change the workspace"
        text += f"\n\nTurnout-Step: {self._slot.use.step}\n"
        return await self._slot.copy.commit(tree, parents, text, signed=self._configuration.signs)

    async def _committed_paths(self, commit: str, head: str) -> set[str]:
        """Return the paths that the step's own commits changed, less those that an amend only repeats."""

        async def changed_in(commits: str) -> set[str]:
            listed = await self._git.output("rev-list", commits)
            options = ("--stdin", "--no-commit-id", "--root", "-r", "-c", "-z", "--name-only")
            return set(paths(await self._git.output("diff-tree", *options, stdin=listed)))

        given = self._checkout.commit
        return await changed_in(f"{given}..{commit}") - await changed_in(f"{head}..{given}")


@asynccontextmanager
async def checked_out(
    checkout: wire.Checkout,
    step_id: str,
    *,
    log: Callable[[str], None] = lambda line: None,
    resume: bool = True,
    settings: Settings | None = None,
) -> AsyncIterator[Place]:
    """Hold a checkout of the step's commit, or raise `WorkspaceError`. `log` is given whole lines.

    With `resume`, a writer goes on from what an earlier attempt at its step left on this machine.
    """
    settings = settings or Settings.from_environment()
    remote = Remote(checkout.repo, settings.workdir)
    with explaining_disk_errors():
        copy = await Copy.of(remote, settings.data_dir, checkout.commit)
        await copy.fetch(remote, checkout.commit, *checkout.unmerged)
        configuration = await copy.configure(remote)
        slot = slots.take(copy, fingerprint(f"{checkout.branch} {checkout.line}")[:12])
    try:
        with explaining_disk_errors():
            await leftovers.tidy(copy.home.parent)
            place = Place(checkout, remote, slot, configuration)
            await place.prepare(step_id, resume, log)
        finished = False
        try:
            yield place
            finished = place.delivered
        finally:
            slot.record(replace(slot.use, resumable=slot.use.resumable and not finished))
            if checkout.mode == "write" and not finished:
                log(
                    f"Any uncommitted work is in {place.path}. "
                    f"It moves to {leftovers.kept_folder(copy, step_id)} before that folder is cleared.\n"
                )
    finally:
        slot.release()
