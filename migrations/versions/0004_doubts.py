"""Mark the steps that 0.1.0 left in doubt, so that no retry repeats them unasked.

These are the steps that failed with `outcome_unknown`, and, in trees that may yet be retried, the unsafe
code that was cancelled or ran out of time.
"""

import json
from functools import lru_cache
from typing import Any

from alembic import op

revision = "0004"
down_revision = "0003"

_CUT_SHORT = """
SELECT r.id, r.version_id, r.graph, r.cursor, r.error FROM runs r JOIN runs root ON root.id = r.root_id
WHERE r.status IN ('failed', 'cancelled') AND (
    starts_with(r.error, '{"code":"outcome_unknown"')
    OR root.status IN ('running', 'paused', 'failed') AND (
        SELECT strpos(detail, '"status":"cancelled"') > 0 OR strpos(detail, '"error":{"code":"timeout"') > 0
        FROM history WHERE run_id = r.id
            AND type IN ('step.started', 'step.completed', 'step.failed', 'step.cancelled')
        ORDER BY seq DESC LIMIT 1
    )
)
"""
_MARK = """
WITH marked AS (
    UPDATE runs SET cursor = '{"doubt":true,' || substr(cursor, 2) WHERE id = ANY (%s) RETURNING id, root_id
)
INSERT INTO doubts (run_id, root_id) SELECT * FROM marked
"""


def upgrade() -> None:
    connection: Any = op.get_bind().connection.driver_connection

    @lru_cache(64)
    def definition(version_id: int) -> Any:
        query = "SELECT definition FROM versions WHERE id = %s"
        return json.loads(connection.execute(query, [version_id]).fetchone()[0])

    doubted = []
    with connection.cursor("cut_short") as rows:
        for id, version_id, graph, text, error in rows.execute(_CUT_SHORT):
            node = _node(definition(version_id), graph, json.loads(text)["node"])
            unknown = error is not None and json.loads(error)["code"] == "outcome_unknown"
            if node.get("kind") in ("script", "task", "http") and (unknown or not _is_safe(node)):
                doubted.append(id)
    connection.execute(_MARK, [doubted])


def _node(body: Any, path: str, id: str) -> Any:
    """A path names each enclosing node, and after a parallel node or a team, its branch or member."""
    parts = iter(path.split("/")[1:])
    for part in parts:
        node = body if "kind" in body else body["nodes"][part]
        inner = node.get("branches") or node.get("members")
        body = inner[next(parts)] if inner else node["each"]
    return body if "kind" in body else body.get("nodes", {}).get(id, {})


def _is_safe(node: Any) -> bool:
    said = node.get("retry_safe")
    reads = node["kind"] == "http" and node.get("method", "GET").upper() in ("GET", "HEAD")
    return reads if said is None else bool(said)
