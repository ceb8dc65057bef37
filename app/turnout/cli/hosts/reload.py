"""`worker --reload`: noticing a change of code."""

from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

import watchfiles

from turnout.settings import user_path


async def code_changed(imports: Sequence[str]) -> None:
    """Wait for a Python file to change, below the current folder or beside a file that is imported."""
    folders = {Path.cwd(), *(user_path(name).resolve().parent for name in imports if name.endswith(".py"))}
    watching = watchfiles.awatch(*filter(Path.is_dir, folders), watch_filter=watchfiles.PythonFilter())
    async with aclosing(watching):
        await anext(watching)
