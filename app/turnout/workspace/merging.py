"""Merging forks in the bare copy, without a checkout."""

from collections.abc import Sequence

from turnout.workspace.copies import Copy
from turnout.workspace.git import WorkspaceError, paths

_NAMED_FILES = 10
_LISTED_FILES = 1_000
_UNKNOWN_OPTION = 129


async def merge(copy: Copy, commits: Sequence[str]) -> str:
    """One commit that descends from them all. Any attempt, on any machine, makes the same one."""
    tips = (await copy.git("merge-base", "--independent", *commits)).split() if commits[1:] else commits
    merged, *others = (commit for commit in dict.fromkeys(commits) if commit in tips)
    for other in others:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        ran = await copy.git.attempt("merge-tree", *options, merged, other)
        if ran.exit_code == _UNKNOWN_OPTION:
            raise WorkspaceError("Merging parallel writers needs git 2.38 or later on the worker.")
        if not ran.stdout:
            raise WorkspaceError(f"git could not merge {other}:\n{ran.complaint}", retryable=True)
        tree, *files = paths(ran.stdout)
        if ran.exit_code != 0:
            raise _conflict(files, commits)
        merged = await repeatable_commit(copy, tree, [merged, other], f"Merge parallel work {other[:12]}")
    return merged


async def repeatable_commit(copy: Copy, tree: str, parents: Sequence[str], message: str) -> str:
    """Its id depends on nothing but the arguments: it takes its time from its parents."""
    times = await copy.git("rev-list", "--no-walk", "--no-commit-header", "--format=%ct", *parents)
    git = copy.git.as_turnout(DATE=f"@{max(map(int, times.split()))} +0000")
    return await git("commit-tree", *(word for each in parents for word in ("-p", each)), "-m", message, tree)


def _conflict(files: list[str], commits: Sequence[str]) -> WorkspaceError:
    named = ", ".join(files[:_NAMED_FILES]) or "the same folders"
    more = f" and {len(files) - _NAMED_FILES:,} more" if files[_NAMED_FILES:] else ""
    return WorkspaceError(
        f"Parallel writers made conflicting changes to {named}{more}. "
        "Route `on_failure` to a writer that merges the commits in the error's details.",
        code="merge_conflict",
        details={"files": list(files[:_LISTED_FILES]), "commits": list(commits)},
    )
