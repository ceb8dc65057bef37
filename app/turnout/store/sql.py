"""The text of each named query in `queries/*.sql`. One may include another as `{name}`."""

import re
from pathlib import Path

from turnout.store.work_columns import WORK_FRAGMENTS


def _read() -> dict[str, bytes]:
    texts = dict(WORK_FRAGMENTS)
    for file in sorted(Path(__file__).parent.glob("queries/*.sql")):
        _, *parts = re.split(r"^-- name: (\w+)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            texts[name] = re.sub(r"^\s*--.*\n", "", text, flags=re.MULTILINE).strip()

    def expand(text: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda included: expand(texts[included[1]]), text)

    return {name: _compact(expand(text)).encode() for name, text in texts.items()}


def _compact(text: str) -> str:
    """Drop needless spaces. On an application's connection, psycopg parses a query over 4 KiB each time."""
    return re.sub(r"('[^']*')|(?<=[,()=]) | (?=[()=])", r"\1", " ".join(text.split()))


SQL = _read()
# The queries that write, or that take a lock in order to write.
WRITES = frozenset(
    name
    for name, text in SQL.items()
    if re.search(rb"\b(INSERT|UPDATE|DELETE|pg_advisory_xact_lock)\b", text)
)
