"""`enqueue`: starting a run inside the application's own transaction."""

from turnout.enqueueing.arguments import enqueue

__all__ = ["enqueue"]
