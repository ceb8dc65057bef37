"""Hooks for schemathesis. Most of its calls are pointed at things that exist, and none of them waits."""

import json
import os
import zlib

import schemathesis

THINGS = json.loads(os.environ["TURNOUT_TEST_THINGS"])


@schemathesis.hook
def before_call(context, case, kwargs):
    known = THINGS[case.operation.definition.raw["operationId"]]
    parts = [part for part in (case.path_parameters, case.query, case.body) if isinstance(part, dict)]
    if zlib.crc32(ascii(parts).encode()) % 4:
        for part in parts:
            part.update({name: known[name] for name in part.keys() & known.keys() if part[name]})
        if case.operation.path.endswith("/artifacts"):
            case.headers["Turnout-Claim"] = known["token"]
    if case.operation.path == "/v1/cells":
        case.query.setdefault("wait", 0)
    for part in parts:
        _shorten_waits(part)


def _shorten_waits(part):
    try:
        if 0 < float(part["wait"]) <= 60:
            part["wait"] = 0.001
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    if isinstance(part.get("next"), dict):
        _shorten_waits(part["next"])
