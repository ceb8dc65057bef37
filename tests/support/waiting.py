"""Waiting on a condition rather than for a time."""

import time


def wait_until(condition, timeout=30, pause=0.02):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(pause)
    return value
