"""A sound file of each kind that has no example in workflows/."""

from tests.importers.exports import (
    agent,
    bind,
    bundle,
    call,
    condition,
    definition,
    export,
    node,
    script,
    workflow,
)

PROFILES = """\
default: careful
profiles:
  careful:
    provider: claude
    model: café
    program: ~/bin/claude
    arguments: [--since, 2024-01-01]
    env: {ASK: no}
    prices: {input: 3, output: 15.5, cached_input: 0.3}
  own:
    provider: command
    command: |
      cat
      echo
"""
TOOL_SERVERS = """\
mcpServers:
  tracker:
    type: http
    url: https://tracker.example/mcp
    headers: {X-Team: "${TURNOUT_TEST_TEAM:-café}", X-Since: 2024-01-01}
    turnout: {approval: {search: allow, "*": deny}, retry_safe: [search], role: app, timeout: 5m}
  files: {command: files-server, args: [--ask, no], env: {MODE: off}, disabled: false}
"""

_NOTE = [{"name": "note", "value": {"kind": "input", "path": "note"}}]
_ROUTED = {"default": "out", "failed": "out"}
_SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "pattern": "^a", "nullable": True}}}
_POLL = {"kind": "poll", "check": {"kind": "script", "command": "echo 0"}, "path": "a", "equals": 1}
_BINDINGS = {
    "fixed": {"source": "literal", "value": ["{{ 1 }}"]},
    "deep": {"source": "object", "fields": {"count": bind("rootInput", "list.length")}},
    "kept": bind("node", "a.b", nodeId="a", default=0),
}
INTERLOCK = [
    export(
        agent("a", "c", outputSchema=_SCHEMA, maxAttempts=2, outputBindings={"a": bind("input", "raw")}),
        condition("c", "list.0", [], no="a", yes="s", inputBindings=_BINDINGS),
        script("s", "cat", _ROUTED, onFailure="route", timeoutMs=500),
        maxSteps=9,
    ),
    export(
        node("b", "batch", {"item": "s", "complete": "out"}, itemsPath="rows", maxItems=2),
        node("s", "switch", {"do": "a"}, batchId="b", path="n", cases=[{"port": "do", "equals": 1}]),
        agent("a", "b:end", batchId="b", inputBindings={"item": bind("itemInput", "n")}),
    ),
    export(
        node(
            "f",
            "fetch",
            "d",
            url="https://site.example/{{input.id}}",
            method="POST",
            query=_NOTE,
            headers=_NOTE,
        ),
        node("d", "wait", "u", timing={"kind": "duration", "ms": 1}),
        node("u", "wait", "p", timing={"kind": "until", "path": "$.at"}),
        node(
            "p", "wait", {"default": "out", "timeout": "out"}, timing=_POLL | {"timeoutMs": 50, "everyMs": 9}
        ),
    ),
    bundle(
        workflow(
            "root",
            definition(call("m", "leaf", "c", kind="map"), call("c", "leaf", _ROUTED, onFailure="route")),
        ),
        workflow(
            "leaf", definition(agent("a", unclaimedTimeoutMs=50, to={"default": "out", "timeout": "out"}))
        ),
    ),
]
