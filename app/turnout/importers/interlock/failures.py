"""What a `failed` or `timeout` route receives, built from what Turnout's `on_failure` gives."""

from typing import NamedTuple

from turnout.importers.interlock import formats as il
from turnout.importers.templates import Code, failure
from turnout.values import Json


class Route(NamedTuple):
    """The error codes that are routed, and the report that the route then carries."""

    codes: tuple[str, ...]
    report: Json


TIMEOUT = Route(("deadline",), Code("input.input"))


def of_operation(node: il.Node) -> Route:
    if isinstance(node, il.Call):
        cancelled = failure("The child run was cancelled.")
        child = Code(f"input.error.details.run_id if input.error.details.error else {cancelled}")
        return Route(("child_failed",), _report(node, Code("input.input"), "child", None, child))
    if isinstance(node, il.Fetch):
        answered = "input.error.details.headers is defined"
        category = Code(f"'http' if {answered} else 'execution'")
        response = Code(f"input.error.details if {answered} else null")
        codes = ("http_status", "timeout", "contract", "limit_exceeded")
        return Route(codes, _report(node, Code("input.input"), category, response))
    codes = ("script_exit", "timeout", "contract", "limit_exceeded")
    return Route(codes, _report(node, Code("input.input"), "execution", None))


def of_result(node: il.Node, input: Code) -> Route:
    """For the node that checks a result, whose own input is that result."""
    return Route(("contract",), _report(node, input, "output", Code("input.input")))


def _report(node: il.Node, input: Code, category: Json, output: Json, child: Json = None) -> dict[str, Json]:
    error = {
        "nodeId": node.id,
        "executionId": Code("step.id"),
        "kind": node.kind,
        "category": category,
        "message": Code("input.error.message"),
    }
    if isinstance(node, il.Call):
        error["child"] = {
            "runId": child,
            "workflowId": node.workflow_id,
            "version": node.version,
            "executionId": None,
        }
    return {"input": input, "error": error, "output": output}
