"""`wait` nodes. A poll becomes a child workflow, so that its checks cost the run a single step."""

from turnout import limits
from turnout.importers.interlock import formats as il
from turnout.importers.interlock import paths
from turnout.importers.templates import Code, duration, template
from turnout.values import Json


def pause(timing: il.Pause | il.Until) -> dict[str, Json]:
    if isinstance(timing, il.Pause):
        return {"kind": "wait", "duration": duration(timing.ms)}
    return {"kind": "wait", "until": template(Code(paths.lookup("input", timing.path)))}


def with_folder(call: dict[str, Json], folder: Json) -> dict[str, Json]:
    """Hand a poll its folder beside its input. A map of one item does so, and leaves `input` alone."""
    item = {"input": Code("input"), "cwd": folder}
    return {"kind": "map", "items": template([item]), "each": call, "output": template(Code("output[0]"))}


def polling(poll: il.Poll, check: dict[str, Json], given: str) -> dict[str, Json]:
    """A check that fails is tried again, and a result without the path fails the run.

    `given` is the expression for the wait's input.
    """
    merged = Code(f"{given} | merge(input) if {given} is object and input is object else input")
    nodes = {
        "check": check | {"input": template(Code(given)), "next": "passed", "on_failure": "pause"},
        "passed": {
            "kind": "condition",
            "cases": [paths.test(poll.path, poll.equals) | {"next": "done"}],
            "next": "pause",
        },
        "pause": {"kind": "wait", "duration": duration(poll.every_ms), "next": "check"},
        "done": {"kind": "exit", "input": template(merged)},
    }
    return {
        "description": f"Checks every {duration(poll.every_ms)} until the result matches.",
        "limits": {"steps": limits.RUN_STEPS},
        "nodes": nodes,
    }
