"""Workflow files: reading them, and finding their children."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from turnout import limits, values
from turnout.errors import Invalid, Malformed, NotFound, Problem, TurnoutError

# The checker takes a quarter of a second to import, and running a workflow by name does without it.
if TYPE_CHECKING:
    from turnout.definition.loader import Loaded

SUFFIXES = (".yaml", ".yml", ".json")


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.REQUEST_BYTES + 1)
    except OSError as error:
        raise Malformed("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > limits.REQUEST_BYTES:
        raise values.refuse_size(str(path), limits.REQUEST_BYTES)
    return content


def holds_cases(path: Path) -> bool:
    """Whether the file is named as a workflow's test cases are, such as review.test.yaml."""
    return path.suffix in SUFFIXES and path.stem.endswith(".test")


@dataclass(frozen=True)
class WorkflowFile:
    path: Path
    content: bytes
    loaded: "Loaded"

    @property
    def name(self) -> str:
        return self.loaded.definition.name


class WorkflowFiles:
    """Some files or folders, and the children found beside them, all checked.

    With `any_version`, a file also stands for a reference that names a version, such as review@3.
    """

    def __init__(self, paths: Iterable[Path], *, any_version: bool = False) -> None:
        self._any_version = any_version
        self.files: list[WorkflowFile] = []
        """The files, each after its children."""
        self._absent: list[tuple[WorkflowFile, str]] = []
        self._problems: list[Problem] = []
        self._loaded: dict[Path, WorkflowFile | None] = {}
        self._named: dict[str, WorkflowFile] = {}
        self._folders: dict[Path, Folder] = {}

        for file in [self._load(path) for given in paths for path in _expand(given)]:
            if file:
                self._add(file, [])
        if problems := self._problems:
            count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
            raise Invalid("invalid_workflow", f"Found {count}.", problems)

    def absent_children(self, *, pinned: bool = False) -> list[tuple[WorkflowFile, str]]:
        """Return the references that no file here satisfies, and so must be published already.

        With `pinned`, they include those that name a version of a workflow that is here.
        """
        return [
            (file, child)
            for file, child in self._absent
            if (child if pinned else child.partition("@")[0]) not in self._named
        ]

    def _load(self, path: Path) -> WorkflowFile | None:
        from turnout.definition.loader import load

        place = path.resolve()
        if place not in self._loaded:
            self._loaded[place] = None
            if holds_cases(path):
                message = "this is named as a file of test cases. Run it with `turnout workflows test`."
                self._problems.append(Problem(message, file=str(path)))
                return None
            content = read_file(path)
            try:
                file = WorkflowFile(path, content, load(content, str(path)))
            except TurnoutError as error:
                self._problems += error.problems or [Problem(error.message, file=str(path))]
                return None
            if (first := self._named.setdefault(file.name, file)) is not file:
                message = f'the name "{file.name}" is also that of {first.path}. Rename one of them.'
                self._problems.append(Problem(message, file=str(path)))
            self._loaded[place] = file
        return self._loaded[place]

    def _add(self, file: WorkflowFile, callers: list[str]) -> None:
        if any(file is added for added in self.files):
            return
        chain = [*callers, file.name]
        for child in file.loaded.children:
            name = child.partition("@")[0] if self._any_version else child
            if name in chain:
                circle = " -> ".join([*chain[chain.index(name) :], name])
                message = f"workflows cannot call each other in a circle: {circle}."
                self._problems.append(file.loaded.problem_at_child(child, message))
            elif "@" in name or not (path := self._find(name, file.path.parent)):
                self._absent.append((file, child))
            elif found := self._load(path):
                self._add(found, chain)
        self.files.append(file)

    def _find(self, name: str, folder: Path) -> Path | None:
        if name in self._named:
            return self._named[name].path
        return self._folders.setdefault(folder, Folder(folder)).find(name)


class Folder:
    """Finds workflows by name: in the file that is named after one, or else in any other."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, name: str) -> Path | None:
        for path in (self._path / (name + suffix) for suffix in SUFFIXES):
            # A file too broken to give its name is taken, so that its problems are reported.
            if path.is_file() and _declared_name(path) in (name, None):
                return path
        return self._declared.get(name)

    @cached_property
    def _declared(self) -> dict[str, Path]:
        return {name: path for path in reversed(data_files(self._path)) if (name := _declared_name(path))}


def data_files(folder: Path) -> list[Path]:
    """List the files in a folder that may be workflows."""
    found = (path for path in folder.glob("*") if path.suffix in SUFFIXES and not holds_cases(path))
    return sorted(path for path in found if path.is_file())


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := [file for file in data_files(path) if _declared_name(file) != ""]:
        return found
    raise NotFound("not_found", f"The folder {path} has no workflow file ({', '.join(SUFFIXES)}).")


def _declared_name(path: Path) -> str | None:
    """Return the workflow's name: empty if the file is other data, and None if it is too broken to say."""
    from turnout.definition.loader import read_data

    with suppress(TurnoutError):
        data = read_data(read_file(path), str(path))
        if not (isinstance(data, dict) and "nodes" in data):
            return ""
        return str(data.get("name") or "") or None
    return None
