"""Merging forks in the bare copy, without a checkout."""

from collections.abc import Sequence
from pathlib import Path

from turnout.workspace.copies import Copy
from turnout.workspace.git import Git, WorkspaceError, paths
from turnout.workspace.remotes import Remote

_NAMED_FILES = 10
_LISTED_FILES = 1_000
_UNKNOWN_OPTION = 129


async def merge(copy: Copy, remote: Remote, commits: Sequence[str]) -> str:
    """One commit that descends from them all. Attempts differ at most in its author and signature."""
    tips = (await copy.git("merge-base", "--independent", *commits)).split() if commits[1:] else commits
    merged, *others = (commit for commit in dict.fromkeys(commits) if commit in tips)
    signed = bool(others) and (await copy.configure(remote)).signs
    for other in others:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        with copy.scratch() as scratch:
            git = await _with_attributes(copy, merged, Path(scratch))
            ran = await git.attempt("merge-tree", *options, merged, other)
        if ran.exit_code == _UNKNOWN_OPTION:
            raise WorkspaceError("Merging parallel writers needs git 2.38 or later on the worker.")
        if not ran.stdout:
            raise WorkspaceError(f"git could not merge {other}:\n{ran.complaint}", retryable=True)
        tree, *files = paths(ran.stdout)
        if ran.exit_code != 0:
            raise _conflict(files, commits)
        parents, message = [merged, other], f"Merge parallel work {other[:12]}\n"
        merged = await copy.commit(
            tree, parents, message, signed=signed, date=await _latest_date(copy, parents)
        )
    return merged


async def is_same_merge(copy: Copy, one: str, other: str) -> bool:
    """Whether two commits have the same files, and the same work behind them but for merges."""
    trees = (await copy.git("rev-parse", f"{one}^{{tree}}", f"{other}^{{tree}}")).split()
    return trees[0] == trees[1] and not await copy.git("rev-list", "--no-merges", "-1", f"{one}...{other}")


async def repeatable_commit(copy: Copy, tree: str, parents: Sequence[str], message: str) -> str:
    """Its id depends on nothing but the arguments: it takes its time from its parents."""
    git = copy.git.as_turnout(DATE=await _latest_date(copy, parents))
    return await git("commit-tree", *(word for each in parents for word in ("-p", each)), "-m", message, tree)


async def _latest_date(copy: Copy, commits: Sequence[str]) -> str:
    times = await copy.git("rev-list", "--no-walk", "--no-commit-header", "--format=%ct", *commits)
    return f"@{max(map(int, times.split()))} +0000"


async def _with_attributes(copy: Copy, commit: str, scratch: Path) -> Git:
    """git in a folder with only the commit's `.gitattributes`, which name its merge drivers."""
    (top := scratch / "files").mkdir()
    git = Git(
        env={**copy.git.env, "GIT_WORK_TREE": str(top), "GIT_INDEX_FILE": str(scratch / "index")}, cwd=top
    )
    await git("read-tree", commit)
    if found := await git.output("ls-files", "-z", ":(glob)**/.gitattributes"):
        await git("checkout-index", "-z", "--stdin", stdin=found)
    return git


def _conflict(files: list[str], commits: Sequence[str]) -> WorkspaceError:
    named = ", ".join(files[:_NAMED_FILES]) or "the same folders"
    more = f" and {len(files) - _NAMED_FILES:,} more" if files[_NAMED_FILES:] else ""
    return WorkspaceError(
        f"Parallel writers made conflicting changes to {named}{more}. "
        "Route `on_failure` to a writer that merges the commits in the error's details.",
        code="merge_conflict",
        details={"files": list(files[:_LISTED_FILES]), "commits": list(commits)},
    )
