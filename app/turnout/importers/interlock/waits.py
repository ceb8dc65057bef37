"""`wait` nodes. A poll becomes a child workflow, so that its checks cost the run a single step."""

from turnout import limits
from turnout.importers.interlock import formats as il
from turnout.importers.interlock import paths
from turnout.importers.templates import Code, duration, template
from turnout.values import Json

_MERGED = Code("run.input | merge(input) if run.input is object and input is object else input")


def pause(timing: il.Pause | il.Until) -> dict[str, Json]:
    if isinstance(timing, il.Pause):
        return {"kind": "wait", "duration": duration(timing.ms)}
    return {"kind": "wait", "until": template(Code(paths.lookup("input", timing.path)))}


def polling(poll: il.Poll, check: dict[str, Json]) -> dict[str, Json]:
    """A check that fails is tried again, and a result without the path fails the run."""
    nodes = {
        "check": check | {"input": template(Code("run.input")), "next": "passed", "on_failure": "pause"},
        "passed": {
            "kind": "condition",
            "cases": [paths.test(poll.path, poll.equals) | {"next": "done"}],
            "next": "pause",
        },
        "pause": {"kind": "wait", "duration": duration(poll.every_ms), "next": "check"},
        "done": {"kind": "exit", "input": template(_MERGED)},
    }
    return {
        "description": f"Checks every {duration(poll.every_ms)} until the result matches.",
        "limits": {"steps": limits.RUN_STEPS},
        "nodes": nodes,
    }
