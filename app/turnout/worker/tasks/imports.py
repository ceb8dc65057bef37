"""`--import`: load the modules that register tasks."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from turnout.errors import Invalid, TurnoutError
from turnout.settings import user_path
from turnout.worker.failures import user_traceback


def import_modules(names: Iterable[str]) -> None:
    """Import each module name or path to a .py file. The current folder is importable."""
    for name in names:
        _make_importable(Path.cwd())
        try:
            if name.endswith(".py") or "/" in name:
                _import_file(user_path(name).resolve())
            else:
                _import_name(name)
        except TurnoutError:
            raise
        except (Exception, SystemExit) as error:
            # A module of Turnout's own is here only to set up a framework, which imports the user's code.
            what = "the project" if name.startswith("turnout.") else f'"{name}"'
            message = f"Importing {what} failed.\n{user_traceback(error).rstrip()}"
            raise Invalid("import_failed", message) from error


def adopt_procrastinate() -> list[str]:
    """Register the tasks of any Procrastinate app that was imported. Return what the user should be told."""
    if "procrastinate" not in sys.modules:
        return []
    from turnout.worker.tasks.procrastinate.apps import adopt_apps

    return adopt_apps()


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_name(name: str) -> None:
    missing = Invalid(
        "module_not_found",
        f'There is no module "{name}" in {Path.cwd()} or among the installed packages. '
        "Give a module's name, such as myapp.tasks, or the path of a .py file.",
    )
    if not all(name.split(".")):
        raise missing
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        # Any other missing module is one that the user's module imports.
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from None
        raise


def _import_file(path: Path) -> None:
    if not path.is_file() or path.suffix != ".py":
        raise Invalid("module_not_found", f'There is no .py file at "{path}".')
    # A file in a package is imported as part of it, so that its relative imports work.
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    _make_importable(root)
    name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    if _file_of(name) == path:
        importlib.import_module(name)
        return
    # Another module has this name, as when two folders each have a tasks.py.
    name = str(path.with_suffix("")).replace(".", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def _file_of(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None
