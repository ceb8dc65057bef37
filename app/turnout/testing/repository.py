"""A fake git repository, whose commits know only which files differ from the base, and by how many lines."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from turnout.testing.formats import Lines
from turnout.wire import ChangedFile, Changes, Settlement


@dataclass(frozen=True)
class _Commit:
    """Each file has the number of the commit that last changed it. With no lines, it is as in the base."""

    tree: str
    files: dict[str, tuple[int, Lines | None]] = field(default_factory=dict)


def _id(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


class Repository:
    def __init__(self) -> None:
        self._base = _id("base")
        self._commits = {self._base: _Commit(_id("the base's tree"))}

    def commit(self, parent: str, changes: Mapping[str, Lines | None], tree: str | None) -> Changes:
        """Add a commit on top of `parent`. Commits that name the same `tree` have the same content."""
        if not changes and tree is None:
            return self._changes(parent)
        number = len(self._commits)
        files = self._commits[parent].files | {path: (number, lines) for path, lines in changes.items()}
        return self._changes(self._add(files, tree), list(changes))

    def settle(self, settlement: Settlement) -> Changes:
        """Merge the tips, which never conflict. Where several changed a file, the latest change wins."""
        commits = list(dict.fromkeys(settlement.commits)) or [self._base]
        if len(commits) == 1:
            return self._changes(commits[0])
        every = (file for commit in commits for file in self._commits[commit].files.items())
        return self._changes(self._add(dict(sorted(every, key=lambda file: file[1][0])), None))

    def _add(self, files: dict[str, tuple[int, Lines | None]], tree: str | None) -> str:
        id = _id(f"commit {len(self._commits)}")
        self._commits[id] = _Commit(_id(f"tree {tree or id}"), files)
        return id

    def _changes(self, id: str, touched: list[str] | None = None) -> Changes:
        commit = self._commits[id]
        files = [
            ChangedFile(path, lines.added, lines.deleted)
            for path, (_, lines) in sorted(commit.files.items())
            if lines
        ]
        return Changes(self._base, id, commit.tree, files, touched or [])
