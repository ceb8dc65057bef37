"""The attempt that the running code belongs to, so that what it logs can name its run and step."""

from contextvars import ContextVar

from turnout.tasks import TaskContext

current_attempt: ContextVar[TaskContext | None] = ContextVar("current_attempt", default=None)
