"""Workflow files: finding them and their children, and publishing children first."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from turnout.cli.options import read_file
from turnout.client import Client
from turnout.errors import Invalid, NotFound, Problem, TurnoutError
from turnout.settings import shipped
from turnout.wire import Document, Published

# The checker takes a quarter of a second to import, and running a workflow by name does without it.
if TYPE_CHECKING:
    from turnout.definition.loading import Loaded

SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class WorkflowFile:
    path: Path
    content: bytes
    loaded: "Loaded"

    @property
    def name(self) -> str:
        return self.loaded.definition.name


class Bundle:
    """Some files or folders, and the children found beside them, all checked."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.files: list[WorkflowFile] = []
        """Each after its children."""
        self._absent: list[tuple[WorkflowFile, str]] = []
        self._problems: list[Problem] = []
        self._loaded: dict[Path, WorkflowFile | None] = {}
        self._named: dict[str, WorkflowFile] = {}
        self._declared: dict[Path, dict[str, Path]] = {}

        for file in [self._load(path) for given in paths for path in _expand(given)]:
            if file:
                self._add(file, [])
        _refuse(self._problems)

    def absent_children(self) -> list[tuple[WorkflowFile, str]]:
        """The references that no file here satisfies, and so must be published already."""
        return [(file, child) for file, child in self._absent if child.partition("@")[0] not in self._named]

    def publish(self, client: Client) -> list[Published]:
        """In one transaction, so a refusal leaves every workflow as it was."""
        from turnout.definition.editing import text_of

        return client.publish_all(Document(text_of(file.content), str(file.path)) for file in self.files)

    def _load(self, path: Path) -> WorkflowFile | None:
        from turnout.definition.loading import load

        place = path.resolve()
        if place not in self._loaded:
            self._loaded[place] = None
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
            if child in chain:
                circle = " -> ".join([*chain[chain.index(child) :], child])
                message = f"workflows cannot call each other in a circle: {circle}."
                self._problems.append(file.loaded.problem_at_child(child, message))
            elif "@" in child or not (path := self._find(child, file.path.parent)):
                self._absent.append((file, child))
            elif found := self._load(path):
                self._add(found, chain)
        self.files.append(file)

    def _find(self, name: str, folder: Path) -> Path | None:
        if name in self._named:
            return self._named[name].path
        for path in (folder / (name + suffix) for suffix in SUFFIXES):
            # A file too broken to give its name is taken, so that its problems are reported.
            if path.is_file() and _declared_name(path) in (name, None):
                return path
        if folder not in self._declared:
            paths = sorted(_data_files(folder), reverse=True)
            self._declared[folder] = {named: path for path in paths if (named := _declared_name(path))}
        return self._declared[folder].get(name)


def _data_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in SUFFIXES and path.is_file())


def examples() -> dict[str, Path]:
    """The workflows that ship with Turnout, by name."""
    return {path.stem: path for path in _data_files(shipped("workflows"))}


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := [file for file in _data_files(path) if _declared_name(file) != ""]:
        return found
    raise NotFound("not_found", f"The folder {path} has no workflow file ({', '.join(SUFFIXES)}).")


def _declared_name(path: Path) -> str | None:
    """The workflow's name; empty if the file is some other data, and None if it is too broken to say."""
    from turnout.definition.loading import read_data

    with suppress(TurnoutError):
        data = read_data(read_file(path), str(path))
        if not (isinstance(data, dict) and "nodes" in data):
            return ""
        return str(data.get("name") or "") or None
    return None


def _refuse(problems: list[Problem]) -> None:
    if problems:
        count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        raise Invalid("invalid_workflow", f"Found {count}.", problems)
