"""Tells Sentry of a task's failures, if the user's code has set it up. Turnout never imports it first.

From version 3, its SDK makes no event of a line that is logged at ERROR, so logging is not enough.
"""

import sys
from typing import Any

from turnout.task_context import TaskContext

_process_scope: Any = None


def remember_scope() -> None:
    """Keep the tags that were set as the process started, which a task's thread would not see."""
    global _process_scope
    if sdk := _sdk():
        _process_scope = sdk.get_isolation_scope()


def isolate(task: str, ctx: TaskContext) -> None:
    """Give the present context a scope of its own, so that no two attempts share breadcrumbs or tags."""
    if sdk := _sdk():
        scope = (_process_scope or sdk.get_isolation_scope()).fork()
        scope.clear_breadcrumbs()
        scope.set_new_propagation_context()
        about = {"task": task, "run_id": ctx.run_id, "step_id": ctx.step_id, "attempt": str(ctx.attempt)}
        for name, value in about.items():
            scope.set_tag(f"turnout.{name}", value)
        sdk.Scope.set_isolation_scope(scope)
        sdk.Scope.set_current_scope(sdk.get_current_scope().fork())


def capture(error: BaseException) -> None:
    """The SDK drops a second event for the same exception, such as one from its logging integration."""
    if sdk := _sdk():
        sdk.capture_exception(error)


def _sdk() -> Any:
    sdk = sys.modules.get("sentry_sdk")
    # Version 1 has no such scopes, but sees what is logged. And another thread may still be importing it.
    return sdk if sdk and hasattr(sdk, "get_isolation_scope") else None
