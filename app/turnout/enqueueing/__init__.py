"""`enqueue`: starting a run inside the application's own transaction."""

from turnout.enqueueing.calling import enqueue

__all__ = ["enqueue"]
