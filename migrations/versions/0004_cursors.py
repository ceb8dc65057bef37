"""Bring 0.1.0's cursors up to date.

Each node kind and each policy gets a tagged record for its state. And the steps that 0.1.0 left in doubt are
marked, so that no retry repeats them unasked: those that failed with `outcome_unknown`, and, in trees that
may yet be retried, the unsafe code that was cancelled or ran out of time.
"""

import json
from functools import lru_cache
from itertools import chain
from typing import Any

from alembic import op

revision = "0004"
down_revision = "0003"

_CUT_SHORT = """
SELECT r.id, r.version_id, r.graph, r.cursor, r.error FROM runs r JOIN runs root ON root.id = r.root_id
WHERE r.status IN ('failed', 'cancelled') AND (
    stored_json(r.error) ->> 'code' = 'outcome_unknown'
    OR root.status IN ('running', 'paused', 'failed') AND (
        SELECT stored_json(detail) #>> '{attempt,status}' = 'cancelled'
            OR stored_json(detail) #>> '{error,code}' = 'timeout'
        FROM history WHERE run_id = r.id
            AND type IN ('step.started', 'step.completed', 'step.failed', 'step.cancelled')
        ORDER BY seq DESC LIMIT 1
    )
)
"""
_ADD_DOUBTS = "INSERT INTO doubts (run_id, root_id) SELECT id, root_id FROM runs WHERE id = ANY (%s)"
_WITH_STATE = """
SELECT id, version_id, graph, cursor FROM runs WHERE id = ANY (%s::uuid[]) OR stored_json(cursor)::jsonb ?| %s
    OR stored_json(cursor) ->> 'phase' = 'wait'
"""
_STORE = """
UPDATE runs SET cursor = new.text FROM unnest(%s::uuid[], %s::text[]) new (id, text) WHERE runs.id = new.id
"""
# For each policy's tag, the fields of its record by their old names.
_POLICIES = {
    "approvals": {"seen": "seen", "source": "source"},
    "input_digest": {"input_digest": "digest"},
    "progress": {"novelties": "by_node"},
    "cache": {"cache_key": "key"},
    "budget": {name: name for name in ("tokens", "cost_usd", "token_limit", "cost_limit")},
}
_OLD_FIELDS = ["fan", "answers", "panel", "workspace", "budgeted", *chain(*_POLICIES.values())]


def upgrade() -> None:
    connection: Any = op.get_bind().connection.driver_connection

    @lru_cache(64)
    def definition(version_id: int) -> Any:
        query = "SELECT definition FROM versions WHERE id = %s"
        return json.loads(connection.execute(query, [version_id]).fetchone()[0])

    doubted = set()
    with connection.cursor("cut_short") as rows:
        for id, version_id, graph, text, error in rows.execute(_CUT_SHORT):
            node = _node(definition(version_id), graph, json.loads(text)["node"])
            unknown = error is not None and json.loads(error)["code"] == "outcome_unknown"
            if node.get("kind") in ("script", "task", "http") and (unknown or not _is_safe(node)):
                doubted.add(id)
    connection.execute(
        _ADD_DOUBTS,
        [list(doubted)],
    )

    with connection.cursor("with_state") as rows:
        rows.execute(_WITH_STATE, [list(doubted), _OLD_FIELDS])
        while chunk := rows.fetchmany(1000):
            texts = []
            for id, version_id, graph, text in chunk:
                cursor = json.loads(text) | {"doubt": id in doubted}
                kind = _node(definition(version_id), graph, cursor["node"])["kind"] if "fan" in cursor else ""
                texts.append(json.dumps(_reshaped(cursor, kind), separators=(",", ":")))
            connection.execute(_STORE, [[row[0] for row in chunk], texts])


def _reshaped(cursor: dict[str, Any], kind: str) -> dict[str, Any]:
    policies = cursor.setdefault("policies", [])
    for tag, names in _POLICIES.items():
        if fields := {new: cursor.pop(old) for old, new in names.items() if old in cursor}:
            policies.append({"type": tag, **fields})
    if workspace := cursor.pop("workspace", None):
        policies.append({"type": "workspace", **workspace})
    if fan := cursor.pop("fan", None):
        if tips := fan.pop("forks", None):
            policies.append({"type": "tips", "by_child": tips})
        fan.pop("widest", None)
        fan["blocked"] = fan.pop("starved", False)
        cursor["state"] = {"type": "map" if kind == "workflow" else kind, **fan}
    elif answers := cursor.pop("answers", None):
        cursor["state"] = {"type": "human", "given": answers}
    elif cursor.get("phase") == "wait":
        cursor["state"] = {"type": "wait", "until": cursor.pop("until", None)}
    if cursor.get("phase") in ("wait", "children"):
        cursor["phase"] = "work"
    if "panel" in cursor:
        cursor["distinct_step"], cursor["distinct_child"] = cursor.pop("panel"), cursor.pop("seat")
    return {name: value for name, value in cursor.items() if name not in ("budgeted", "handicap")}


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
