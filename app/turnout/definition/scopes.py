"""`write_scope`: the paths that a step may change."""

from collections.abc import Callable


def in_scope(globs: list[str]) -> Callable[[str], bool]:
    """Globs start at the repository's top. `**` crosses folders, and a folder's name covers all within it."""
    from wcmatch import glob  # Few workflows need it.

    tidy = [one.removeprefix("./").strip("/") for one in globs]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL | glob.BRACE | glob.FORCEUNIX
    folders = [f"{one}/**" for one in tidy if "*" not in one.rpartition("/")[2]]
    return glob.compile([*tidy, *folders], flags=flags).match


def scope_problem(globs: list[str]) -> str | None:
    if any(one.count("*") > 8 for one in globs):
        return "a glob may have at most 8 stars"
    try:
        in_scope(globs)
    except Exception as error:  # wcmatch's errors have no common base.
        return str(error)
    return None
